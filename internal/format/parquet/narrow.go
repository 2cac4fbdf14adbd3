package parquet

import (
	"bytes"
	"context"
	"slices"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// Narrow implements column.File.
func (f *File) Narrow(ctx context.Context, group int, path column.Path, test *predicate.Expr) (predicate.Verdict, []column.Range, error) {
	all := []column.Range{{End: f.groups[group].Rows}}
	n := f.Columns[path[0]]
	for _, index := range path[1:] {
		n = n.Children[index]
	}
	l := n.Leaf
	switch {
	case all[0].End == 0:
		return predicate.NoRows, nil, nil
	case l == nil || l.Repetition > 0 || !l.comparesAs(test.Column.Type.Kind):
		return predicate.SomeRows, all, nil
	}
	c := &f.Chunks[group][l.Index]
	bounds := f.chunkBounds(l, c)
	switch test.Judge(&bounds) {
	case predicate.NoRows:
		return predicate.NoRows, nil, nil
	case predicate.AllRows:
		return predicate.AllRows, all, nil
	}
	if test.Op == predicate.OpIn {
		if absent, err := f.bloomExcludes(ctx, l, c, test.Values); err != nil {
			return predicate.SomeRows, nil, err
		} else if absent {
			return predicate.NoRows, nil, nil
		}
	}
	verdict, rows, err := f.narrowByPages(ctx, group, l, test)
	if verdict == predicate.SomeRows && rows == nil {
		rows = all
	}
	return verdict, rows, err
}

func (t *StoredType) comparesAs(kind schema.Kind) bool {
	return t.Refusal == nil && t.Iceberg.Kind.Class() == kind.Class()
}

func (f *File) chunkBounds(l *Leaf, c *Chunk) (bounds predicate.Bounds) {
	var stats [spec.StatsNaNs + 1]thrift.Value
	c.Metadata.Field(spec.MetaStatistics).Unpack(stats[:])
	lower, upper := stats[spec.StatsMin], stats[spec.StatsMax]
	counts := predicate.Counts{
		Rows: c.Values, Values: c.Values, Nulls: stats[spec.StatsNulls].IntOr(-1), NaNs: stats[spec.StatsNaNs].IntOr(-1),
		HasBounds: len(upper.Bytes()) > 0 || len(stats[spec.StatsLegacyMax].Bytes()) > 0,
	}
	if !l.setCounts(&bounds, counts) {
		return bounds
	}
	var decoder ValueDecoder
	switch {
	case f.TrustsBounds(l) && lower.Exists() && upper.Exists():
		decoder.setBounds(&bounds, l, lower.Bytes(), upper.Bytes())
		if exact := stats[spec.StatsMaxIsExact]; exact.Exists() && !exact.Bool() && bytes.Equal(lower.Bytes(), upper.Bytes()) {
			bounds.AllowForCut(&l.Iceberg)
		}
	case l.isSignedNumber() && stats[spec.StatsLegacyMin].Exists() && stats[spec.StatsLegacyMax].Exists():
		decoder.setBounds(&bounds, l, stats[spec.StatsLegacyMin].Bytes(), stats[spec.StatsLegacyMax].Bytes())
	}
	return bounds
}

// setCounts adds what the file's schema says: a required leaf holds no null, whatever was counted.
func (l *Leaf) setCounts(b *predicate.Bounds, counts predicate.Counts) (believed bool) {
	stored := &predicate.Column{Field: schema.Field{Type: l.Iceberg}}
	if l.Defined > 0 {
		return b.SetCounts(counts, stored)
	}
	believed = counts.Nulls <= 0 && b.SetCounts(counts, stored)
	b.NoNulls = true
	return believed
}

// isSignedNumber reports whether the order of the old min and max fields is right for the type.
func (t *StoredType) isSignedNumber() bool {
	return t.Physical < spec.TypeByteArray && t.Physical != spec.TypeInt96 && !t.Unsigned
}

// TrustsBounds reports whether min_value, max_value and the column index follow the order of a leaf's values.
func (f *File) TrustsBounds(l *Leaf) bool {
	switch kind := l.Iceberg.Kind; {
	case l.Physical == spec.TypeInt96 || kind == schema.Geometry || kind == schema.Geography:
		return false
	case kind == schema.Decimal && l.Physical >= spec.TypeByteArray: // Arrow compared them wrongly until 4.0 (PARQUET-1655)
		return l.TypeOrdered && !bytes.HasPrefix(f.Footer[spec.FileCreatedBy].Bytes(), []byte("parquet-cpp version"))
	}
	return l.TypeOrdered || l.isSignedNumber()
}

func (d *ValueDecoder) setBounds(b *predicate.Bounds, l *Leaf, lower, upper []byte) {
	b.Lower, b.HasLower = d.bound(&l.StoredType, lower)
	b.Upper, b.HasUpper = d.bound(&l.StoredType, upper)
	if b.HasLower != b.HasUpper { // one that cannot be read casts doubt on the other
		b.HasLower, b.HasUpper = false, false
	}
	b.Restrict(&l.Iceberg)
}

// bound decodes a minimum or a maximum by the file's type.
func (d *ValueDecoder) bound(t *StoredType, plain []byte) (v schema.Value, ok bool) {
	class := t.Iceberg.Kind.Class()
	switch {
	case class == schema.ClassBytes || t.Physical == spec.TypeByteArray:
		return v, t.Iceberg.Kind.Decode(plain, &v)
	case len(plain) != max(t.Width, 1) || d.Decode(t, spec.EncodingPlain, plain, 1) != nil:
		return v, false
	case class == schema.ClassInt:
		v.Int = d.Ints[0]
	case class == schema.ClassFloat:
		v.Float = d.Floats[0]
	case class == schema.ClassDecimal:
		v.Decimal = d.Decimals[0]
	}
	return v, class != schema.ClassNone
}

// narrowByPages judges each page by the column index. Without one it returns SomeRows and no rows.
func (f *File) narrowByPages(ctx context.Context, group int, l *Leaf, test *predicate.Expr) (predicate.Verdict, []column.Range, error) {
	index, err := f.readIndex(ctx, f.Chunks[group][l.Index].ColumnIndex)
	count := index.Field(spec.IndexNullPages).Len()
	if err != nil || count < 2 || !f.TrustsBounds(l) {
		return predicate.SomeRows, nil, err
	}
	pages, err := f.PageLocations(ctx, group, l)
	if len(pages) != count {
		return predicate.SomeRows, nil, err
	}
	nullPages, nullCounts := elementsOf(index.Field(spec.IndexNullPages), count), elementsOf(index.Field(spec.IndexNullCounts), count)
	mins, maxes := elementsOf(index.Field(spec.IndexMins), count), elementsOf(index.Field(spec.IndexMaxes), count)
	if !addUp(nullCounts, f.Chunks[group][l.Index].Metadata.Field(spec.MetaStatistics).Field(spec.StatsNulls)) {
		return predicate.SomeRows, nil, nil
	}
	var decoder ValueDecoder
	var kept []column.Range
	verdict := predicate.AllRows
	for i, page := range pages {
		rows := column.Range{Start: page.FirstRow, End: f.groups[group].Rows}
		if i+1 < count {
			rows.End = pages[i+1].FirstRow
		}
		// Writers with statistics turned off have marked every page as null, so the count must agree.
		var bounds predicate.Bounds
		counts := predicate.Counts{Rows: rows.Len(), Values: rows.Len(), Nulls: nullCounts[i].IntOr(-1), NaNs: -1}
		if !l.setCounts(&bounds, counts) || nullPages[i].Bool() != bounds.NoValues {
			bounds = predicate.Bounds{}
		} else if !bounds.NoValues && mins[i].Exists() && maxes[i].Exists() {
			decoder.setBounds(&bounds, l, mins[i].Bytes(), maxes[i].Bytes())
		}
		judged := test.Judge(&bounds)
		verdict = min(verdict, max(judged, predicate.SomeRows))
		switch last := len(kept) - 1; {
		case judged == predicate.NoRows:
		case last >= 0 && kept[last].End == rows.Start:
			kept[last].End = rows.End
		default:
			kept = append(kept, rows)
		}
	}
	if kept == nil {
		verdict = predicate.NoRows
	}
	return verdict, slices.Clip(kept), nil
}

// addUp reports whether the pages' counts can be those of a chunk with that total. Any may be absent.
func addUp(counts []thrift.Value, total thrift.Value) bool {
	left := total.IntOr(-1)
	if left < 0 || slices.ContainsFunc(counts, func(count thrift.Value) bool { return count.IntOr(-1) < 0 }) {
		return true
	}
	for _, count := range counts {
		if left -= count.Int(); left < 0 {
			return false
		}
	}
	return left == 0
}

// elementsOf returns a list's elements, or absent ones if it does not have that many.
func elementsOf(list thrift.Value, count int) []thrift.Value {
	elements := make([]thrift.Value, count)
	if list.Len() == count {
		for i, element := range list.Elements() {
			elements[i] = element
		}
	}
	return elements
}

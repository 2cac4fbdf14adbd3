package funnel

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// A ColumnSummary adds up what the manifests say of one leaf, over a plan's files and before deletes.
type ColumnSummary struct {
	Name            string
	Type            *schema.Type
	manifest.Counts // of the files that give them

	Least, Greatest    schema.Value // null if no file has one
	FilesWithoutBounds int64        // not counting those in which it is all null

	id int32
}

// Columns summarises the leaves under those fields. It decodes the manifests again, since a plan keeps no counts.
func (p *Plan) Columns(ctx context.Context, fields []schema.Field) ([]*ColumnSummary, error) {
	return memo.Run(ctx, p.Table.env.Cache, func(ctx context.Context) ([]*ColumnSummary, error) { return p.summarise(ctx, fields) })
}

func (p *Plan) summarise(ctx context.Context, fields []schema.Field) ([]*ColumnSummary, error) {
	summaries := appendLeaves(nil, "", fields)
	columns := columnSet{counts: true}
	for _, s := range summaries {
		columns.ids = append(columns.ids, s.id)
	}
	slices.Sort(columns.ids)
	entries := make([][]uint32, len(p.sources))
	for _, r := range p.refs {
		entries[r.source] = append(entries[r.source], r.entry)
	}
	var adding sync.Mutex
	return summaries, forEach(ctx, len(p.sources), func(ctx context.Context, i int) error {
		m, err := p.Table.readManifest(ctx, &p.sources[i].info, columns)
		if err != nil {
			return err
		}
		adding.Lock()
		defer adding.Unlock()
		for _, s := range summaries {
			isRetyped := p.Table.IsRetypedIn(&p.sources[i].info, p.Revision.Snapshot, s.id, s.Type)
			for _, entry := range entries[i] {
				chunk, at := m.Entry(int(entry))
				counts, lower, upper := chunk.Stats(s.id).Counts(at)
				if isRetyped {
					lower, upper = nil, nil
				}
				s.add(counts, lower, upper)
			}
		}
		return nil
	})
}

func appendLeaves(summaries []*ColumnSummary, prefix string, fields []schema.Field) []*ColumnSummary {
	for i := range fields {
		if f := &fields[i]; f.Type.Kind.IsNested() {
			summaries = appendLeaves(summaries, prefix+f.Name+".", f.Type.Fields)
		} else {
			none := schema.Value{Null: true}
			unknown := manifest.Counts{Bytes: manifest.Unknown, Values: manifest.Unknown, Nulls: manifest.Unknown}
			summaries = append(summaries, &ColumnSummary{Name: prefix + f.Name, Type: &f.Type, Counts: unknown, Least: none, Greatest: none, id: f.ID})
		}
	}
	return summaries
}

func (s *ColumnSummary) add(c manifest.Counts, lower, upper []byte) {
	add := func(to *int64, n int64) {
		if n >= 0 {
			*to = max(*to, 0) + n
		}
	}
	add(&s.Bytes, c.Bytes)
	add(&s.Values, c.Values)
	add(&s.Nulls, c.Nulls)

	var b predicate.Bounds
	class := s.Type.Kind.Class()
	if class != schema.ClassNone {
		b.Decode(s.Type.Kind, lower, upper)
		b.Restrict(s.Type)
	}
	if b.HasLower && (s.Least.Null || class.Compare(&b.Lower, &s.Least) < 0) {
		s.Least = b.Lower
		s.Least.Bytes = bytes.Clone(b.Lower.Bytes) // or it would keep the manifest
	}
	if b.HasUpper && (s.Greatest.Null || class.Compare(&b.Upper, &s.Greatest) > 0) {
		s.Greatest = b.Upper
		s.Greatest.Bytes = bytes.Clone(b.Upper.Bytes)
	}
	if allNull := c.Nulls >= 0 && c.Nulls == c.Values; !allNull && (!b.HasLower || !b.HasUpper) {
		s.FilesWithoutBounds++
	}
}

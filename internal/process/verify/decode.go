package verify

import (
	"context"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/content/deletes"
	"icebergfs/internal/content/evolve"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// decode reads every value of a data file, or of a delete file if d is not nil. The readers check
// the checksums and the number of rows, and this holds the values to the manifest's statistics.
func decode(ctx context.Context, table *scan.Table, f funnel.File, d *scan.Delete) error {
	file, err := f.Scan(ctx)
	if err != nil {
		return err
	}
	if d != nil && d.Kind == scan.DeletionVector {
		set, err := deletes.Load(ctx, table, &scan.File{Path: "a data file", Deletes: []*scan.Delete{d}}, nil)
		if err == nil {
			set.Close()
		}
		return err
	}
	fields := table.Schema.Fields
	if d != nil {
		table, fields = asDataFile(table, file, d)
	}
	var limits []limit
	for i, field := range fields {
		for _, c := range predicate.Columns([]schema.Field{field}) {
			limits = append(limits, limit{index: i, column: c, bounds: f.Bounds(c)})
		}
	}
	return rows.Inspect(ctx, rows.Query{Table: table, Files: rows.These(file), Fields: fields}, func(vectors []*column.Vector) error {
		for i := range limits {
			if err := limits[i].check(vectors); err != nil {
				return err
			}
		}
		return nil
	})
}

// asDataFile returns the table and the columns under which a file of position or equality deletes reads as a data file.
func asDataFile(table *scan.Table, file *scan.File, d *scan.Delete) (_ *scan.Table, fields []schema.Field) {
	if file.Dispute == scan.Undisputed {
		file.Dispute = scan.DisputedBySummary // which is how a delete file's rows are always judged
	}
	file.Constants = nil
	if d.Kind == scan.PositionDeletes {
		table = new(*table)
		table.NameMapping = deletes.PositionMapping
		return table, deletes.PositionFields
	}
	for _, id := range d.EqualityIDs {
		for _, s := range append([]*schema.Schema{table.Schema}, table.Schemas...) {
			if c := predicate.ColumnByID(s.Fields, id); c != nil {
				fields = append(fields, evolve.Only(c.Parents, c.Field))
				break
			}
		}
	}
	return table, fields
}

// A limit is what a manifest says of one column of a file.
type limit struct {
	index  int // of its top-level column
	column *predicate.Column
	bounds predicate.Bounds
}

// check fails only where a filter that believed the manifest would get wrong rows.
func (l *limit) check(vectors []*column.Vector) error {
	v, fields := vectors[l.index], l.column.Parents
	for depth, parent := range fields {
		next := l.column.ID
		if depth+1 < len(fields) {
			next = fields[depth+1].ID
		}
		for i := range parent.Type.Fields {
			if parent.Type.Fields[i].ID == next {
				v = v.Children[i]
			}
		}
	}
	t, class := &l.column.Type, l.column.Type.Kind.Class()
	seen := summarize(v, class)
	lower, upper := l.bounds.Believed(t)
	switch {
	case seen.hasNull && l.bounds.NoNulls:
		return fault.Corrupt("altered: %s has a NULL, and its manifest says that it has none", l.column)
	case seen.hasNaN && l.bounds.NoNaNs:
		return fault.Corrupt("altered: %s has a NaN, and its manifest says that it has none", l.column)
	case !seen.hasValue:
		return nil
	case l.bounds.NoValues:
		return fault.Corrupt("altered: %s has values, and its manifest says that it has none", l.column)
	case lower != nil && class.Compare(&seen.least, lower) < 0:
		return fault.Corrupt("altered: %s has a value below the least that its manifest gives", l.column)
	case upper != nil && class.Compare(&seen.greatest, upper) > 0:
		return fault.Corrupt("altered: %s has a value above the greatest that its manifest gives", l.column)
	}
	return nil
}

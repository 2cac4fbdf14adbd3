package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// Schema writes schema.txt, with those of the schema's columns.
func Schema(w io.Writer, t *metadata.Table, s *schema.Schema, columns []schema.Field) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	out := newPage(table)
	out.linef("schema %d\n\nid\tcolumn\ttype", s.ID)
	writeFields(out, "", columns)
	for _, id := range slices.Sorted(maps.Keys(t.Specs)) {
		spec, role := t.Specs[id], ""
		if spec == t.Spec {
			role = " (current)"
		}
		if len(spec.Fields) == 0 {
			role += ": unpartitioned"
		}
		out.linef("\npartition spec %d%s", id, role)
		for _, f := range spec.Fields {
			source := fmt.Sprint("field ", f.SourceID)
			if column := predicate.ColumnByID(s.Fields, f.SourceID); column != nil {
				source = column.String()
			}
			out.linef("%d\t%s\t%s(%s)", f.ID, escape.Line(f.Name), escape.Line(f.Transform.Text), escape.Line(source))
		}
	}
	return cmp.Or(out.Flush(), table.Flush())
}

func writeFields(out page, prefix string, fields []schema.Field) {
	for _, f := range fields {
		name, about := prefix+escape.Line(f.Name), f.Type.Kind.String()
		if !f.Type.Kind.IsNested() {
			about = f.Type.String()
		}
		if f.Required {
			about += ", required"
		}
		if f.InitialDefault != nil {
			about += ", initial default " + string(f.InitialDefault)
		}
		if f.Doc != "" {
			about += "  # " + f.Doc
		}
		out.linef("%d\t%s\t%s", f.ID, name, escape.Line(about))
		writeFields(out, name+".", f.Type.Fields)
	}
}

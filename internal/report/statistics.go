package report

import (
	"context"
	"io"
	"slices"
	"strings"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// Manifests writes manifests.tsv.
func Manifests(_ context.Context, w io.Writer, p *funnel.Plan) error {
	out := newPage(w)
	out.linef("uri\tcontent\tspec_id\tbytes\tfiles\trows\tpartitions\topened")
	for _, m := range p.Report.Manifests {
		content := "data"
		if m.IsDeletes {
			content = "deletes"
		}
		out.linef("%s\t%s\t%d\t%s\t%s\t%s\t%s\t%t", escape.Line(p.Table.Locate(m.Path)), content, m.SpecID,
			Cell(m.Length), Cell(m.Files), Cell(m.Rows), partitionRange(p, m.Info), m.Opened)
	}
	return out.Flush()
}

// partitionRange is such as day=2026-08-01..2026-08-25/region=eu.
func partitionRange(p *funnel.Plan, info *manifest.Info) string {
	var ranges []string
	fields := p.Table.Specs[info.SpecID].Fields
	for i, f := range fields[:min(len(fields), len(info.Summaries))] {
		source := p.Table.TypeOf(f.SourceID, p.Revision.Schema)
		kind := f.Transform.ResultType(source).Kind
		var b predicate.Bounds
		b.Decode(kind, info.Summaries[i].Lower, info.Summaries[i].Upper)
		if !b.HasLower || !b.HasUpper || p.Table.IsRetypedIn(info, p.Revision.Snapshot, f.SourceID, &source) {
			continue
		}
		spell := func(v schema.Value) string {
			return escape.Name(f.Transform.Format(source, partition.Value{Value: v, Class: kind.Class()}))
		}
		ranges = append(ranges, escape.Name(f.Name)+"="+strings.Join(slices.Compact([]string{spell(b.Lower), spell(b.Upper)}), ".."))
	}
	return strings.Join(ranges, "/")
}

// Columns writes columns.tsv, for the leaves under those fields.
func Columns(ctx context.Context, w io.Writer, p *funnel.Plan, fields []schema.Field) error {
	summaries, err := p.Columns(ctx, fields)
	if err != nil {
		return err
	}
	out := newPage(w)
	out.linef("column\ttype\tbytes\tvalues\tnulls\tleast\tgreatest\tfiles_without_statistics")
	for _, s := range summaries {
		bound := func(v schema.Value) string {
			if v.Null {
				return ""
			}
			return TextCell(s.Type.Format(v))
		}
		out.linef("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%d", TextCell(s.Name), escape.Line(s.Type.String()),
			Cell(s.Bytes), Cell(s.Values), Cell(s.Nulls), bound(s.Least), bound(s.Greatest), s.FilesWithoutBounds)
	}
	return out.Flush()
}

package report

import (
	"fmt"
	"slices"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// An advice says why a column pruned little.
type advice struct {
	Column  string `json:"column"`
	Cause   string `json:"cause"`
	Finding string `json:"finding"`
	Remedy  string `json:"remedy"`
}

// advise names the columns that left most files of the last step undecided,
// unless the plan pruned well in spite of them.
func advise(p *funnel.Plan) []advice {
	found := []advice{}
	reached, listed := p.Report.Partitions.Files, p.Report.Bounds.Files
	for _, t := range p.Report.Tests {
		name := escape.Line(t.Test.Column.String())
		leftMostOpen, prunedWell := t.Undecided >= 2 && 2*t.Undecided >= reached, 4*listed < reached
		canHaveBounds := t.Test.Column.Type.Kind.Class() != schema.ClassNone && t.Test.Op != predicate.OpSample
		isNamed := slices.ContainsFunc(found, func(a advice) bool { return a.Column == name })
		if !leftMostOpen || prunedWell || !canHaveBounds || isNamed {
			continue
		}
		of := fmt.Sprintf("%s of %s", Count(t.Undecided), plural(reached, "file"))
		switch {
		case 2*t.WithoutBounds >= t.Undecided:
			found = append(found, advice{
				name, "no_statistics", fmt.Sprintf("%s of %s have no statistics for it", Count(t.WithoutBounds), plural(reached, "file")),
				fmt.Sprintf("Set the property write.metadata.metrics.column.%s to full, then run rewrite_data_files", name),
			})
		case 2*t.Partitioned < t.Undecided:
			found = append(found, advice{
				name, "not_a_partition_source", "it is not a partition source, and its bounds overlap the filter in " + of,
				fmt.Sprintf("Sort by it (rewrite_data_files with strategy => 'sort', sort_order => '%s'), or partition by it", name),
			})
		case 2*listed >= p.Report.Snapshot.Files:
			found = append(found, advice{
				name, "overlapping_bounds", "its partitions are too coarse for this filter, and its bounds overlap the filter in " + of,
				fmt.Sprintf("Sort by it (rewrite_data_files with strategy => 'sort', sort_order => '%s')", name),
			})
		}
	}
	return found
}

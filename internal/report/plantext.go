package report

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/scan"
)

const (
	barWidth     = 20
	maxResiduals = 5
	funnelSteps  = 4
)

// PlanText writes plan.txt. Without read it ends at step 4.
func PlanText(ctx context.Context, w io.Writer, p *funnel.Plan, read *scan.Stats) error {
	s, err := summarise(ctx, p)
	if err != nil {
		return err
	}
	out := newPage(w)
	if snapshot := p.Revision.Snapshot; snapshot != nil {
		out.linef("snapshot  %d, committed %s", snapshot.ID, snapshot.Time().Format(timeLayout))
	} else if p.Report.Retained > 0 {
		out.linef("snapshot  every one that the table has: %s", Count(p.Report.Retained))
	} else {
		out.linef("snapshot  none: nothing has been committed")
	}
	if s.Filter != nil {
		out.linef("where     %s", *s.Filter)
	}
	if s.Caveat != "" {
		out.linef("note      %s", escape.Line(s.Caveat))
	}
	s.writeFunnel(out, read)
	s.writeResiduals(out)
	for _, a := range s.Advice {
		out.linef("\n%s pruned little: %s.\n  %s.", a.Column, a.Finding, a.Remedy)
	}
	return out.Flush()
}

func (s *planSummary) writeFunnel(out page, read *scan.Stats) {
	all, left := s.Steps[0].Out, s.Steps[len(s.Steps)-1].Out
	whole := max(all.Files, s.Steps[1].Out.Files)
	table := [][]string{{"left after step", "manifests", "files", "rows", "bytes", ""}}
	for i, step := range s.Steps {
		label, c := "  "+step.Name, step.Out
		if i < funnelSteps {
			label = strconv.Itoa(i+1) + " " + step.Name
		}
		table = append(table, []string{label, Count(c.Manifests), Count(c.Files), Count(c.Rows), Size(c.Bytes), Bar(c.Files, whole)})
	}
	if read != nil {
		table = append(table, []string{
			"5 row groups and pages", "", Count(read.Files), Count(read.RowsKept), Size(read.BytesRead), Bar(read.RowsKept, max(all.Rows, read.Rows)),
		})
	}
	writeTable(out, table)
	out.linef("\nListed %s of %s, having opened %s of %s.", Count(left.Files), plural(all.Files, "file"),
		Count(s.Steps[1].Out.Manifests), plural(all.Manifests, "manifest"))
	if d := s.Deletes; d.DataFiles > 0 {
		out.linef("Deletes: %s on %s, from %d of %s.", plural(d.DeleteFiles, "delete file"), plural(d.DataFiles, "data file"),
			d.ManifestsOpened, plural(int64(d.Manifests), "delete manifest"))
	}
	if s.droppedWhole > 0 {
		out.linef("Step 4 dropped %s whole, by the least and greatest bounds in each.", plural(s.droppedWhole, "manifest"))
	}
	if read != nil {
		out.linef("Step 5 opened %s, skipped %s of %s, proved %s to match whole, and read %s in %s.",
			plural(read.Files, "file"), Count(read.RowGroups-read.RowGroupsKept), plural(read.RowGroups, "row group"),
			Count(read.RowGroupsWhole), plural(read.BytesRead, "byte"), plural(read.PagesRead, "page"))
	}
}

// writeTable aligns labels to the left and figures to the right. The last column is for bars.
func writeTable(out page, table [][]string) {
	widths := make([]int, len(table[0]))
	for _, row := range table {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	out.linef("")
	for _, row := range table {
		row[0] = fmt.Sprintf("%-*s", widths[0], row[0])
		for i := 1; i < len(row)-1; i++ {
			row[i] = fmt.Sprintf("%*s", widths[i], row[i])
		}
		out.linef("%s", strings.TrimRight(strings.Join(row, "  "), " "))
	}
}

func (s *planSummary) writeResiduals(out page) {
	if s.Filter == nil || len(s.Residuals) == 0 {
		return
	}
	out.linef("\nLeft to check row by row:")
	for _, r := range s.Residuals[:min(len(s.Residuals), maxResiduals)] {
		text := "nothing: every row matches"
		if r.Predicate != nil {
			text = *r.Predicate
		}
		out.linef("%15s  %s", plural(r.Files, "file"), text)
	}
	if more := len(s.Residuals) - maxResiduals; more > 0 {
		out.linef("%15s  and %d more, which plan.json lists", "", more)
	}
}

// Bar draws a share in eighths of a character, and never draws nothing for something.
func Bar(part, whole int64) string {
	if part < 0 {
		part = whole
	}
	part = min(part, whole)
	eighths := int((8*barWidth*part + whole - 1) / max(whole, 1))
	if part == 0 {
		eighths = 0
	}
	filled := []rune(strings.Repeat("█", eighths/8))
	if eighths%8 > 0 {
		filled = append(filled, []rune("▏▎▍▌▋▊▉")[eighths%8-1])
	}
	return string(filled) + strings.Repeat("·", barWidth-len(filled))
}

package report

import (
	"io"

	"icebergfs/internal/planning/delegated"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
)

// DelegatedPlanText writes plan.txt for a table that its catalog plans. read may be nil.
func DelegatedPlanText(w io.Writer, p *delegated.Plan, read *scan.Stats) error {
	out := newPage(w)
	if snapshot := p.Revision.Snapshot; snapshot != nil {
		out.linef("snapshot  %d, committed %s", snapshot.ID, snapshot.Time().Format(timeLayout))
	} else {
		out.linef("snapshot  none: nothing has been committed")
	}
	if p.Filter != predicate.True {
		out.linef("where     %s", p.Filter)
		out.linef("sent      %s", p.Sent)
	}
	var bytes, withDeletes int64
	var residuals []string
	files := map[string]int64{}
	for _, f := range p.Files {
		bytes, withDeletes = bytes+f.Size, withDeletes+int64(min(len(f.Deletes), 1))
		text := "nothing: every row matches"
		if f.Residual != predicate.True {
			text = f.Residual.String()
		}
		files[text]++
		if files[text] == 1 {
			residuals = append(residuals, text)
		}
	}
	out.linef("\nThe catalog planned this scan: %s of %s, %s with deletes.", plural(int64(len(p.Files)), "file"), Size(bytes), Count(withDeletes))
	if read != nil {
		out.linef("Reading them skipped %s of %s, and took %s.",
			Count(read.RowGroups-read.RowGroupsKept), plural(read.RowGroups, "row group"), plural(read.BytesRead, "byte"))
	}
	if len(residuals) > 0 {
		out.linef("\nLeft to check row by row:")
	}
	for _, text := range residuals {
		out.linef("%15s  %s", plural(files[text], "file"), text)
	}
	return out.Flush()
}

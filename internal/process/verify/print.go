package verify

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/report"
	"icebergfs/internal/report/health"
)

// A report names every fault if there are few, and else so many that it fits a screen.
const (
	fewFaults   = 20
	shownOfMany = 3
)

func plural[N int | int64](n N, noun string) string {
	return report.Count(n) + " " + english.PluralWord(int(n), noun, "")
}

func count(set *metadata.Set) int { return int(set.GetCardinality()) }

// writeText writes the report for a person. That of a whole table is one line.
func (r *findings) writeText(w io.Writer) error {
	out := bufio.NewWriter(w)
	line := func(format string, args ...any) { fmt.Fprintln(out, escape.Line(fmt.Sprintf(format, args...))) }
	line("%-7s  %s%s", [...]string{Whole: "whole", Unchecked: "UNKNOWN", Damaged: "DAMAGED"}[r.outcome()], r.name, r.headline())
	if r.faults > 0 {
		shown, err := r.shownFaults()
		if err != nil {
			return err
		}
		line("")
		for _, f := range shown {
			line("  %s", f.URI)
			for _, detail := range f.details() {
				line("      %s", detail)
			}
		}
		if more := r.faults - int64(len(shown)); more > 0 {
			line("  and %s more, which --json names", report.Count(more))
		}
		line("")
		for _, row := range r.overview() {
			line("  %-12s  %s", row[0], row[1])
		}
		if r.table != nil {
			line("")
		}
		for _, advice := range r.advice() {
			line("  %s", advice)
		}
	}
	for _, gap := range r.gaps() {
		line("  not checked: %s", gap)
	}
	for _, note := range r.allNotes() {
		line("  note: %s", note)
	}
	if r.faults > 0 {
		line("")
	}
	return out.Flush()
}

func (r *findings) headline() string {
	switch {
	case r.unloadable != nil:
		return ": its metadata cannot be read"
	case r.table == nil:
		return ""
	}
	files, snapshots := plural(len(r.files.files), "file"), plural(count(r.checked), "snapshot")
	switch r.outcome() {
	case Damaged:
		return fmt.Sprintf(": %s of %s bad, in %s of %s%s", report.Count(r.faults), files, report.Count(count(&r.damaged)), snapshots, r.ofCurrent())
	case Unchecked:
		if r.unchecked == 0 {
			return ": no damage was found, but not all could be checked"
		}
		return fmt.Sprintf(": no damage was found, but %s of %s could not be checked", report.Count(r.unchecked), files)
	}
	return fmt.Sprintf(": %s, %s", snapshots, files)
}

// ofCurrent ends the headline with what matters most.
func (r *findings) ofCurrent() string {
	switch current := r.table.Current; {
	case r.has(&r.damaged, current):
		return ", the current one included"
	case r.has(r.checked, current):
		return ", but not in the current one"
	}
	return ""
}

// overview returns labelled lines that sum up the faults, however many there are.
func (r *findings) overview() (rows [][2]string) {
	if r.table == nil {
		return nil
	}
	var found []string
	for kind, counts := range r.tally {
		for h, n := range counts {
			if n > 0 {
				found = append(found, plural(n, role(kind).String())+" "+harm(h).String())
			}
		}
	}
	rows = append(rows, [2]string{"found", strings.Join(found, ", ")})
	if refs := r.refsAt(&r.damaged); len(refs) > 0 {
		rows = append(rows, [2]string{"damaged refs", someOf(refs)})
	}
	if refs := r.refsAt(r.whole()); len(refs) > 0 {
		rows = append(rows, [2]string{"whole refs", someOf(refs)})
	}
	return rows
}

func someOf(names []string) string {
	const most = 6
	if len(names) > most+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// shownFaults puts those of the current snapshot first.
func (r *findings) shownFaults() ([]badFile, error) {
	most := fewFaults
	if r.faults > fewFaults {
		most = shownOfMany
	}
	var current, others []badFile
	for f, err := range r.eachFault() {
		switch {
		case err != nil:
			return nil, err
		case len(current) == most:
			return current, nil
		case f.hitsCurrent:
			current = append(current, f)
		case len(others) < most:
			others = append(others, f)
		}
	}
	return append(current, others[:min(len(others), most-len(current))]...), nil
}

func (f *badFile) details() []string {
	const mostNamed = 3
	if len(f.Snapshots) == 0 {
		return []string{f.Problem}
	}
	needers := english.PluralWord(len(f.Snapshots), "snapshot", "") + " " + strings.Join(f.Snapshots, ", ")
	if n := len(f.Snapshots); n > mostNamed {
		needers = fmt.Sprintf("%s, from %s to %s", plural(n, "snapshot"), f.Snapshots[0], f.Snapshots[n-1])
	}
	if len(f.Refs) > 0 {
		needers += " (" + someOf(f.Refs) + ")"
	}
	return []string{fmt.Sprintf("%s, %s", f.role, f.Problem), "needed by " + needers}
}

func (r *findings) advice() []string {
	if r.table == nil {
		return []string{"To look at an earlier state, give an older metadata file as SOURCE."}
	}
	good, back := r.lastGood()
	switch current := r.table.Current; {
	case current == nil:
		return nil
	case !r.has(r.checked, current):
		return []string{"The current snapshot was not checked."}
	case good == current:
		return []string{fmt.Sprintf("The current snapshot, %d, is whole, so no rollback is needed.", good.ID)}
	case !r.has(&r.unreadable, current) && r.has(&r.doubtful, current):
		return []string{"No damage was found to the rows of the current snapshot, but it could not all be checked."}
	case !r.has(&r.unreadable, current):
		return []string{"The current snapshot has all its rows. Only statistics are damaged, and they can be computed again."}
	case good == nil && count(r.checked) < len(r.table.Snapshots):
		return []string{"The current snapshot is damaged. Without --snapshot, this would look for a whole ancestor."}
	case good == nil:
		return []string{"The current snapshot is damaged, and no ancestor is known to be whole. Put the files back from a backup."}
	}
	return []string{
		fmt.Sprintf("The current snapshot is damaged. Its newest whole ancestor is %d, of %s.", good.ID, good.Time().Format(time.RFC3339)),
		fmt.Sprintf("Put the files back if you can. Or, to give up the %s since, run this in Spark:", plural(back, "commit")),
		fmt.Sprintf("    CALL system.rollback_to_snapshot(table => '%s', snapshot_id => %d)", health.NameInSQL(r.name), good.ID),
	}
}

func (r *findings) gaps() []string {
	gaps := append([]string{}, r.reasons...)
	if r.hidesFiles {
		gaps = append(gaps, "any file that only an unreadable manifest or list names")
	}
	return gaps
}

func (r *findings) allNotes() []string {
	if r.table != nil && r.table.Source.Caveat != "" {
		return append([]string{r.table.Source.Caveat}, r.notes...)
	}
	return r.notes
}

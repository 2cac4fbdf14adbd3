package verify

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"math/bits"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/report"
	"icebergfs/internal/report/health"
)

// A report names every fault if there are few, and else so many that it fits a screen.
const (
	fewFaults   = 20
	shownOfMany = 6
)

func plural[N int | int64](n N, noun string) string {
	return report.Count(n) + " " + english.PluralWord(int(n), noun, "")
}

func count(set *big.Int) (n int) {
	for _, word := range set.Bits() {
		n += bits.OnesCount(uint(word))
	}
	return n
}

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
			line("      %s", f.summary())
		}
		if more := r.faults - int64(len(shown)); more > 0 {
			line("  and %s more, which --json names", report.Count(more))
		}
		line("")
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
		return fmt.Sprintf(": %s bad of %s, needed by %s of %s", report.Count(r.faults), files, report.Count(count(&r.damaged)), snapshots)
	case Unchecked:
		return fmt.Sprintf(": no damage was found, but %s of %s could not be checked", report.Count(r.unchecked), files)
	}
	return fmt.Sprintf(": %s, %s", snapshots, files)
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

func (f *badFile) summary() string {
	const mostNamed = 3
	if len(f.Snapshots) == 0 {
		return f.Problem
	}
	needers := english.PluralWord(len(f.Snapshots), "snapshot", "") + " " + strings.Join(f.Snapshots, ", ")
	if n := len(f.Snapshots); n > mostNamed {
		needers = fmt.Sprintf("%s, from %s to %s", plural(n, "snapshot"), f.Snapshots[0], f.Snapshots[n-1])
	}
	if n := len(f.Refs); n > 2*mostNamed {
		needers += fmt.Sprintf(" (%s and %d more)", strings.Join(f.Refs[:mostNamed], ", "), n-mostNamed)
	} else if n > 0 {
		needers += " (" + strings.Join(f.Refs, ", ") + ")"
	}
	return fmt.Sprintf("%s, %s; needed by %s", f.role, f.Problem, needers)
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
		return []string{fmt.Sprintf("The current snapshot, %d, is whole.", good.ID)}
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

// writeJSON writes the report as one line, with every fault.
func (r *findings) writeJSON(w io.Writer) error {
	out := bufio.NewWriter(w)
	write := func(before string, value any) {
		text, _ := json.Marshal(value) // all are plain data
		out.WriteString(before)
		out.Write(text)
	}
	write(`{"table":`, r.name)
	write(`,"ok":`, [...]any{Whole: true, Unchecked: nil, Damaged: false}[r.outcome()])
	out.WriteString(`,"faults":[`)
	separator := ""
	for f, err := range r.eachFault() {
		if err != nil {
			return err
		}
		write(separator, f)
		separator = ","
	}
	var lastGood any
	if good, _ := r.lastGood(); good != nil {
		lastGood = report.SnapshotID(good)
	}
	write(`],"last_good":`, lastGood)
	write(`,"unchecked":`, r.gaps())
	out.WriteString("}\n")
	return out.Flush()
}

package verify

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"icebergfs/internal/report"
)

// writeJSON writes the report as one line, with every fault.
func (r *findings) writeJSON(w io.Writer) error {
	out := bufio.NewWriter(w)
	write := func(before string, value any) {
		text, _ := json.Marshal(value) // all are plain data
		fmt.Fprintf(out, "%s%s", before, text)
	}
	write(`{"table":`, r.name)
	write(`,"ok":`, [...]any{Whole: true, Unchecked: nil, Damaged: false}[r.outcome()])
	fmt.Fprint(out, `,"faults":[`)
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
	fmt.Fprintln(out, "}")
	return out.Flush()
}

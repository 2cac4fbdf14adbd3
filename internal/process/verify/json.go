package verify

import (
	"bufio"
	"encoding/json"
	"io"

	"icebergfs/internal/report"
)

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

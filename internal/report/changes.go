package report

import (
	"strings"

	"icebergfs/internal/planning/scan"
)

// ChangesRead explains a path of changes, by what was read of each side.
func ChangesRead(removed, added scan.Stats) string {
	var text strings.Builder
	out := newPage(&text)
	out.linef("Rows that only one side can have were read, and those equal to a row of the other side were left out.")
	table := [][]string{{"read", "files", "their rows", "rows read", "bytes read", ""}}
	for i, read := range []scan.Stats{removed, added} {
		table = append(table, []string{
			[]string{"before", "after"}[i], Count(read.Files), Count(read.Rows), Count(read.RowsGiven), Size(read.BytesRead), Bar(read.BytesRead, read.Bytes),
		})
	}
	writeTable(out, table)
	out.linef("\nEach bar is the share of those files' bytes that was read.")
	_ = out.Flush() // a Builder takes everything
	return text.String()
}

// Package report writes the generated files that describe a table or a view.
// Text from a table is escaped wherever it could forge a line or a cell.
package report

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/planning/metadata"
)

const timeLayout = "2006-01-02T15:04:05.000Z"

// A page is a buffered writer whose first error is returned by Flush.
type page struct{ *bufio.Writer }

func newPage(w io.Writer) page { return page{bufio.NewWriterSize(w, 32<<10)} }

func (p page) linef(format string, args ...any) { _, _ = fmt.Fprintf(p, format+"\n", args...) }

// SnapshotID is the text of a snapshot's id, which is empty for the empty table.
func SnapshotID(s *metadata.Snapshot) string {
	if s == nil {
		return ""
	}
	return strconv.FormatInt(s.ID, 10)
}

// Time is a time in TSV.
func Time(t time.Time) string { return t.UTC().Format(timeLayout) }

// Count is a number for people to read, where an unknown one is "?".
func Count[N int | int64](n N) string {
	if n < 0 {
		return "?"
	}
	return humanize.Comma(int64(n))
}

// Size is Count for bytes.
func Size(bytes int64) string {
	if bytes < 0 {
		return "?"
	}
	return humanize.Bytes(uint64(bytes))
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// known is a figure for JSON, where an unknown one is null.
func known(n int64) *int64 {
	if n < 0 {
		return nil
	}
	return &n
}

// Cell is a figure for TSV, where an unknown one is empty.
func Cell(n int64) string {
	if n < 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

// TextCell is text for TSV. A quote at its start would make many readers swallow the cells after it.
func TextCell(text string) string {
	if text = escape.Line(text); strings.HasPrefix(text, `"`) {
		return `\` + text
	}
	return text
}

package splice

import (
	"crypto/sha256"
	"encoding/binary"

	"icebergfs/internal/format/column"
)

// LiveRows are the rows that a row group keeps. They are held for as long as
// a file is open, so they take about two bytes for each gap.
type LiveRows struct {
	Count  int64
	Digest [sha256.Size]byte

	gaps int64  // runs of deleted rows
	end  int64  // of the last range
	runs []byte // by turns the rows skipped and the rows kept, as varints
}

// Add appends ranges that lie after all the earlier ones.
func (l *LiveRows) Add(live []column.Range) {
	for _, r := range live {
		l.runs = binary.AppendUvarint(binary.AppendUvarint(l.runs, uint64(r.Start-l.end)), uint64(r.Len()))
		l.Count, l.gaps, l.end = l.Count+r.Len(), l.gaps+min(r.Start-l.end, 1), r.End
	}
}

// Finish says how many rows the group has. Nothing changes after it.
func (l *LiveRows) Finish(rows int64) *LiveRows {
	l.gaps, l.Digest = l.gaps+min(rows-l.end, 1), sha256.Sum256(l.runs)
	return l
}

// Size is the memory that the rows take.
func (l *LiveRows) Size() int64 { return int64(cap(l.runs)) }

// Ranges unpacks the rows.
func (l *LiveRows) Ranges() []column.Range {
	ranges := make([]column.Range, 0, l.gaps+1)
	var end int64
	for rest := l.runs; len(rest) > 0; {
		skipped, n := binary.Uvarint(rest)
		kept, m := binary.Uvarint(rest[n:])
		start := end + int64(skipped)
		end, rest = start+int64(kept), rest[n+m:]
		ranges = column.AppendRange(ranges, column.Range{Start: start, End: end})
	}
	return ranges
}

// rangesMemory is the size of what Ranges returns.
func (l *LiveRows) rangesMemory() int64 { return 16 * (l.gaps + 1) }

package rewrite

import (
	"sync"
	"sync/atomic"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/scan"
)

// Edition must rise whenever a release would serve or write Parquet as other bytes. It is in the key of
// every segment, since those outlive the process, so what an earlier edition kept on disk is passed over.
const Edition = 3

// overflowed holds the files of which a chunk did not fit its slot. They are built whole from then on.
// An entry is never dropped, since that would change a file's bytes again.
var (
	overflowed    sync.Map
	anyOverflowed atomic.Bool
)

func fileKey(table *scan.Table, file *scan.File) memo.Key {
	return memo.KeyOf("overflowed", table.Key, file.Path)
}

// Overflowed reports whether a file has lost its slots. Open then gives other bytes than it did, so
// this belongs to the file's version: no reader may have parts of both.
func Overflowed(table *scan.Table, file *scan.File) bool {
	if !anyOverflowed.Load() { // which spares each stat a key
		return false
	}
	_, found := overflowed.Load(fileKey(table, file))
	return found
}

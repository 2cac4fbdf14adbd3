package column

import (
	"context"

	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// A File is an open data or delete file in its own terms: it knows nothing of
// the table's schema. It is safe for concurrent use.
type File interface {
	// Fields is the file's schema in the nearest Iceberg types, with
	// schema.NoID where it has no id. Millisecond and INT96 times are given as
	// microseconds. A field with no such type fails only when it is read.
	Fields() []schema.Field

	// Groups returns the row groups, stripes or runs of blocks, in order.
	Groups() []Group

	// Narrow judges a test on the field at path, in one group, by statistics,
	// bloom filters and page indexes. The test's column has the same unit as
	// that field, though it may be wider. With no proof the verdict is SomeRows,
	// for which rows holds those that may pass.
	Narrow(ctx context.Context, group int, path Path, test *predicate.Expr) (verdict predicate.Verdict, rows []Range, err error)

	// Read starts on one top-level field of one group, and fetches nothing
	// until the cursor is used. Only the wanted rows will be asked for.
	Read(group int, field Projection, wanted []Range) (Cursor, error)
}

// A Group is the unit of parallel work in a File.
type Group struct {
	FirstRow int64 // its position in the file
	Rows     int64
	Bytes    int64 // an estimate of its size once decompressed

	// PageBytes is an estimate of the most that one column's cursor holds without leasing it, or 0 if that is little.
	PageBytes int64
}

// A Path leads to a field of a File, by indexes into Fields at each level.
type Path []int

// A Projection picks a field of a File by its index among its siblings.
type Projection struct {
	Index int

	// Children picks from a nested field, and gives the order of the vector's
	// children. A list or a map names all of its own. A struct may name none,
	// and its vector still tells which rows are null.
	Children []Projection

	// Unshred asks for a variant as its metadata and its value, however it is
	// stored. Children then matters only if those are all that is stored.
	Unshred bool
}

// A Range is the rows of a group from Start up to End. A list of them is sorted
// and has no overlaps.
type Range struct {
	Start, End int64
}

// A Cursor reads one field from front to back, for one goroutine.
type Cursor interface {
	// Next returns exactly those rows, which lie after all that were read
	// before. The vector is valid until the next call. A file that holds fewer
	// rows than it says is an error.
	Next(ctx context.Context, rows Range) (*Vector, error)

	// Close gives back the cursor's buffers.
	Close()
}

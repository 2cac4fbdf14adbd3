// Package column holds rows column by column, and is the interface that the
// readers of Parquet, Avro and ORC have in common.
package column

import "icebergfs/internal/schema"

// A Vector holds one field for a run of rows. The slice of its type's class has
// an element for every row, whose value means nothing where the row is null.
// Whoever receives a Vector must not change it: parts of it may be shared.
type Vector struct {
	Len   int
	Nulls []bool // nil if no row is null

	Ints     []int64
	Floats   []float64
	Decimals []schema.Int128

	// Spans locates each row's bytes in Data. Spans may repeat and be in any
	// order, so that a dictionary or a page serves as Data without a copy.
	Spans []Span
	Data  []byte

	// Offsets has Len+1 elements for a list or a map: row i owns rows Offsets[i]
	// up to Offsets[i+1] of the children. It starts at 0, and a null row owns none.
	Offsets []int32

	// Children follow the type's Fields. Those of a struct have its length, and
	// are null wherever it is, even if they are required.
	Children []*Vector
}

// A Span is a range of bytes in a Vector's Data.
type Span struct {
	Start, End uint32
}

// IsNull reports whether row i is null.
func (v *Vector) IsNull(i int) bool { return v.Nulls != nil && v.Nulls[i] }

// Bytes returns row i of a string or a binary.
func (v *Vector) Bytes(i int) []byte { return v.Data[v.Spans[i].Start:v.Spans[i].End] }

package tablegen

import (
	"bytes"
	"math"

	"icebergfs/internal/schema"
)

// Content says what a file holds.
type Content int

// The contents, numbered as manifests number them. A deletion vector is position deletes.
const (
	Data Content = iota
	PositionDeletes
	EqualityDeletes
)

// A File is a manifest's description of a data or delete file. The Write methods
// return true ones. A caller may also make one up, with no file behind it.
type File struct {
	Content   Content
	Path      string
	Format    string // "PARQUET" by default
	SpecID    *int   // by default, that of the current spec
	Partition []schema.Value
	Rows      int64
	Size      int64
	Columns   []ColumnStats

	EqualityIDs    []int32
	ReferencedFile string // the only data file that position deletes name
	Offset, Length int64  // of a deletion vector
}

// ColumnStats are a file's statistics for one column. A negative count or a nil
// bound is left out of the manifest.
type ColumnStats struct {
	ID                        int32
	Size, Values, Nulls, NaNs int64
	Lower, Upper              []byte // in Iceberg's binary form
}

// Bounded describes a column whose rows lie between two values, with no null or NaN.
func Bounded(field schema.Field, rows int64, lower, upper schema.Value) ColumnStats {
	e := extremes{kind: field.Type.Kind}
	e.add(&lower)
	e.add(&upper)
	return e.stats(field.ID, rows, rows)
}

// extremes gathers the statistics of a column or of a partition field.
type extremes struct {
	kind         schema.Kind
	nulls, nans  int64
	any          bool
	lower, upper schema.Value
}

func (e *extremes) add(v *schema.Value) {
	switch {
	case v.Null:
		e.nulls++
	case math.IsNaN(v.Float):
		e.nans++
	case !e.any:
		e.any, e.lower, e.upper = true, cloneValue(v), cloneValue(v)
	case e.below(v, &e.lower):
		e.lower = cloneValue(v)
	case e.below(&e.upper, v):
		e.upper = cloneValue(v)
	}
}

// below puts -0.0 before +0.0, as bounds must.
func (e *extremes) below(a, b *schema.Value) bool {
	order := e.kind.Class().Compare(a, b)
	return order < 0 || order == 0 && math.Signbit(a.Float) && !math.Signbit(b.Float)
}

func (e *extremes) bounds() (lower, upper []byte) {
	if !e.any {
		return nil, nil
	}
	return e.kind.AppendBinary([]byte{}, e.lower), e.kind.AppendBinary([]byte{}, e.upper)
}

func (e *extremes) stats(id int32, size, rows int64) ColumnStats {
	s := ColumnStats{ID: id, Size: size, Values: rows, Nulls: e.nulls, NaNs: -1}
	if e.kind.Class() == schema.ClassFloat {
		s.NaNs = e.nans
	}
	s.Lower, s.Upper = e.bounds()
	return s
}

func cloneValue(v *schema.Value) schema.Value {
	clone := *v
	clone.Bytes = bytes.Clone(v.Bytes)
	return clone
}

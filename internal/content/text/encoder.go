// Package text writes vectors as CSV, TSV or JSON lines. docs/reference/rows.md gives the
// form of each type.
package text

import (
	"encoding/hex"
	"fmt"
	"strconv"

	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// A Format is a way to lay rows out as lines.
type Format uint8

// The formats.
const (
	CSV Format = iota
	TSV
	JSONL
)

// An Encoder writes rows of the same columns. It is safe for concurrent use.
type Encoder struct {
	Format Format
	Fields []schema.Field

	// Inert puts an apostrophe before any CSV or TSV text that a spreadsheet
	// would run as a formula.
	Inert bool
}

// A cell appends one row of the vector that it was made for.
type cell func(dst []byte, row int) []byte

// AppendHeader appends the line of column names, if the format has one.
func (e *Encoder) AppendHeader(dst []byte) []byte {
	if e.Format == JSONL {
		return dst
	}
	escape := e.escaper()
	for i, field := range e.Fields {
		if i > 0 {
			dst = append(dst, e.separator())
		}
		dst = escape(dst, []byte(field.Name))
	}
	return append(dst, '\n')
}

// AppendRows appends a line for each of n rows, given a vector for each field.
func (e *Encoder) AppendRows(dst []byte, vectors []*column.Vector, n int) ([]byte, error) {
	var c compiler
	if e.Format == JSONL {
		object := c.object(e.Fields, vectors)
		for row := 0; row < n && c.err == nil; row++ {
			dst = append(object(dst, row), '\n')
		}
		return dst, c.err
	}
	cells := make([]cell, len(vectors))
	for i, v := range vectors {
		cells[i] = e.delimited(&c, &e.Fields[i], v)
	}
	separator, null := e.separator(), e.null()
	for row := 0; row < n && c.err == nil; row++ {
		for i, cell := range cells {
			if i > 0 {
				dst = append(dst, separator)
			}
			if vectors[i].IsNull(row) {
				dst = append(dst, null...)
			} else {
				dst = cell(dst, row)
			}
		}
		dst = append(dst, '\n')
	}
	return dst, c.err
}

func (e *Encoder) separator() byte {
	if e.Format == TSV {
		return '\t'
	}
	return ','
}

func (e *Encoder) null() string {
	if e.Format == TSV {
		return `\N`
	}
	return ""
}

func (e *Encoder) escaper() func(dst, s []byte) []byte {
	switch {
	case e.Format == TSV && e.Inert:
		return appendInertTSV
	case e.Format == TSV:
		return appendTSV
	case e.Inert:
		return appendInertCSV
	default:
		return appendCSV
	}
}

// delimited returns the CSV or TSV cell of a column's rows that are not null.
func (e *Encoder) delimited(c *compiler, field *schema.Field, v *column.Vector) cell {
	escape := e.escaper()
	var unescaped cell
	switch kind := field.Type.Kind; {
	case kind == schema.String:
		return func(dst []byte, row int) []byte { return escape(dst, v.Bytes(row)) }
	case kind.Class() == schema.ClassNone:
		unescaped = c.json(field, v)
	case kind.Class() == schema.ClassBytes && kind != schema.UUID:
		unescaped = plain(&field.Type, v) // it may be empty, which must not read as null
	default:
		return plain(&field.Type, v)
	}
	var scratch []byte
	return func(dst []byte, row int) []byte {
		scratch = unescaped(scratch[:0], row)
		return escape(dst, scratch)
	}
}

// plain returns the cell of a primitive other than a string. No format needs to
// escape any of its characters.
func plain(t *schema.Type, v *column.Vector) cell {
	switch kind := t.Kind; kind {
	case schema.Boolean:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, v.Ints[row] != 0) }
	case schema.Int, schema.Long:
		return func(dst []byte, row int) []byte { return appendInt(dst, v.Ints[row]) }
	case schema.Float:
		return func(dst []byte, row int) []byte { return appendFloat(dst, v.Floats[row], 32) }
	case schema.Double:
		return func(dst []byte, row int) []byte { return appendFloat(dst, v.Floats[row], 64) }
	case schema.Decimal:
		return func(dst []byte, row int) []byte { return appendDecimal(dst, v.Decimals[row], t.Scale) }
	case schema.Date:
		var days calendar
		return func(dst []byte, row int) []byte { return days.appendDate(dst, v.Ints[row]) }
	case schema.Time:
		return func(dst []byte, row int) []byte { return appendTime(dst, v.Ints[row]) }
	case schema.Timestamp, schema.TimestampTZ, schema.TimestampNanos, schema.TimestampTZNanos:
		var days calendar
		return func(dst []byte, row int) []byte { return days.appendTimestamp(dst, v.Ints[row], kind) }
	case schema.UUID:
		return func(dst []byte, row int) []byte { return appendUUID(dst, v.Bytes(row)) }
	default:
		return func(dst []byte, row int) []byte { return hex.AppendEncode(dst, v.Bytes(row)) }
	}
}

// A compiler makes cells, and keeps the first error that any of them meets.
type compiler struct{ err error }

func (c *compiler) fail(field *schema.Field, err error) {
	if c.err == nil {
		c.err = fmt.Errorf("column %q: %w", field.Name, err)
	}
}

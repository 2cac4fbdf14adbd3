package changes

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"icebergfs/internal/encoding/variant"
	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// A record is a row as bytes. Two rows have equal records just when they are equal
// by value: NULL equals NULL and NaN equals NaN, the entries of a map may be in any
// order, and a variant may be encoded in any way. The two zeros differ.
//
// Each value is a 0 for NULL, or a 1 and then its form, which tells its own
// length. Numbers are big-endian, so records sort by a leading id.

const signBit = 1 << 63

// An encoder makes records. It is for one goroutine.
type encoder struct {
	variants variant.Canonizer
	err      error
}

func (e *encoder) appendRow(dst []byte, fields []schema.Field, vectors []*column.Vector, row int) []byte {
	for i, v := range vectors {
		dst = e.appendValue(dst, &fields[i].Type, v, row)
	}
	return dst
}

func (e *encoder) appendValue(dst []byte, t *schema.Type, v *column.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	switch {
	case len(v.Ints) > 0:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Ints[row])^signBit)
	case len(v.Spans) > 0:
		return appendBytes(dst, v.Bytes(row))
	case len(v.Floats) > 0 && math.IsNaN(v.Floats[row]):
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(math.NaN()))
	case len(v.Floats) > 0:
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Floats[row]))
	case len(v.Decimals) > 0:
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(v.Decimals[row].Hi)^signBit), v.Decimals[row].Lo)
	case t.Kind == schema.Struct:
		return e.appendRow(dst, t.Fields, v.Children, row)
	case t.Kind == schema.Variant:
		metadata, value, err := e.variants.Canonical(v.Children[0].Bytes(row), v.Children[1].Bytes(row))
		e.err = cmp.Or(e.err, err)
		return appendBytes(append(appendBytes(append(dst, 1), metadata), 1), value) // as a struct of the two
	}
	return e.appendRepeated(dst, t, v, row)
}

func appendBytes(dst, value []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

func (e *encoder) appendRepeated(dst []byte, t *schema.Type, v *column.Vector, row int) []byte {
	start, end := int(v.Offsets[row]), int(v.Offsets[row+1])
	dst = binary.AppendUvarint(dst, uint64(end-start))
	if t.Kind == schema.List || end-start < 2 {
		for i := start; i < end; i++ {
			dst = e.appendRow(dst, t.Fields, v.Children, i)
		}
		return dst
	}
	entries := make([][]byte, end-start)
	for i := range entries {
		entries[i] = e.appendRow(nil, t.Fields, v.Children, start+i)
	}
	slices.SortFunc(entries, bytes.Compare)
	return append(dst, slices.Concat(entries...)...)
}

// decodeRow appends a row to the vectors from the front of a record, and returns the rest.
func decodeRow(record []byte, fields []schema.Field, vectors []*column.Vector) []byte {
	for i := range fields {
		record = decodeValue(record, &fields[i].Type, vectors[i])
	}
	return record
}

func decodeValue(record []byte, t *schema.Type, v *column.Vector) []byte {
	value, size := schema.Value{Null: record[0] == 0}, 8
	record = record[1:]
	switch {
	case value.Null:
		size = 0
	case t.Kind.Class() == schema.ClassInt:
		value.Int = int64(binary.BigEndian.Uint64(record) ^ signBit)
	case t.Kind.Class() == schema.ClassFloat:
		value.Float = math.Float64frombits(binary.BigEndian.Uint64(record))
	case t.Kind.Class() == schema.ClassDecimal:
		value.Decimal, size = schema.Int128{Hi: int64(binary.BigEndian.Uint64(record) ^ signBit), Lo: binary.BigEndian.Uint64(record[8:])}, 16
	case t.Kind.Class() == schema.ClassBytes:
		length, prefix := binary.Uvarint(record)
		value.Bytes, size = record[prefix:][:length], prefix+int(length)
	default:
		count := uint64(1)
		if t.Kind == schema.List || t.Kind == schema.Map {
			count, size = binary.Uvarint(record)
			record = record[size:]
		}
		for range count {
			record = decodeRow(record, column.Parts(t), v.Children)
		}
		v.EndRow(false)
		return record
	}
	v.AppendValue(t, value)
	return record[size:]
}

func emptyVectors(fields []schema.Field) []*column.Vector {
	vectors := make([]*column.Vector, len(fields))
	for i := range fields {
		vectors[i] = column.Empty(&fields[i].Type)
	}
	return vectors
}

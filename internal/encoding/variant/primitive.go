// Package variant reads and builds values in Parquet's variant encoding, which
// VariantEncoding.md in the format's specification describes.
package variant

import (
	"encoding/binary"
	"fmt"
	"math"

	"icebergfs/internal/schema"
)

// The basic types, which are the low two bits of a value's first byte.
const (
	basicPrimitive = iota
	basicShortString
	basicObject
	basicArray
)

const maxShortString = 63

// A Type is a type of value. That of a primitive is its number in the encoding.
type Type uint8

// The types.
const (
	Null Type = iota
	True
	False
	Int8
	Int16
	Int32
	Int64
	Double
	Decimal4
	Decimal8
	Decimal16
	Date
	TimestampTZ
	Timestamp
	Float
	Binary
	String
	Time
	TimestampTZNanos
	TimestampNanos
	UUID

	Object
	Array
)

// widths has the bytes that follow the first, for each type of a fixed size.
var widths = [...]int{
	Int8: 1, Int16: 2, Int32: 4, Int64: 8, Date: 4, Time: 8,
	Timestamp: 8, TimestampTZ: 8, TimestampNanos: 8, TimestampTZNanos: 8,
	Float: 4, Double: 8, Decimal4: 5, Decimal8: 9, Decimal16: 17, UUID: 16,
}

// Primitive writes a value. True stands for either boolean, and only a decimal has a scale.
func (b *Builder) Primitive(t Type, scale int, v schema.Value) error {
	switch {
	case t == True && v.Int == 0:
		t = False
	case t == String && len(v.Bytes) <= maxShortString:
		b.out = append(append(b.out, byte(len(v.Bytes))<<2|basicShortString), v.Bytes...)
		return nil
	}
	b.out = append(b.out, byte(t)<<2) // above basicPrimitive, which is 0
	switch t {
	case Null, True, False:
	case Float:
		b.out = binary.LittleEndian.AppendUint32(b.out, math.Float32bits(float32(v.Float)))
	case Double:
		b.out = binary.LittleEndian.AppendUint64(b.out, math.Float64bits(v.Float))
	case Decimal4, Decimal8:
		b.out = appendNumber(append(b.out, byte(scale)), v.Decimal.Lo, widths[t]-1)
	case Decimal16:
		b.out = appendNumber(appendNumber(append(b.out, byte(scale)), v.Decimal.Lo, 8), uint64(v.Decimal.Hi), 8)
	case Binary, String:
		b.out = append(appendNumber(b.out, uint64(len(v.Bytes)), 4), v.Bytes...)
	case UUID:
		b.out = append(b.out, v.Bytes...)
	default:
		width := widths[t]
		if spare := 64 - 8*width; v.Int<<spare>>spare != v.Int {
			return fmt.Errorf("a variant's %d does not fit its type of %d bits", v.Int, 8*width)
		}
		b.out = appendNumber(b.out, uint64(v.Int), width)
	}
	return nil
}

// appendNumber appends the low bytes of n, least first.
func appendNumber(dst []byte, n uint64, width int) []byte {
	return binary.LittleEndian.AppendUint64(dst, n)[:len(dst)+width]
}

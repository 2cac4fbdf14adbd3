package variant

import (
	"encoding/binary"
	"math"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/schema"
)

// The offsets in a variant may overlap, so a few bytes can stand for a vast value.
// Whoever walks one stops at these limits, with ErrTooLarge.
const (
	MaxDepth  = 1000
	MaxGrowth = 1000 // bytes written for each byte of the variant
)

// ErrTooLarge is for a variant beyond MaxDepth or MaxGrowth.
var ErrTooLarge = fault.Corrupt("a variant is malformed: it is nested too deeply, or is too large when written out")

var (
	errShort       = fault.Corrupt("a variant is malformed: a length or an offset runs past its end")
	errUnknownType = fault.Corrupt("a variant is malformed: it holds a primitive of an unknown type")
)

// A reader cuts bytes off the front of a value. Once it has run short it gives zeros.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) take(size int) (front []byte) {
	if size > len(r.rest) {
		r.rest, r.short = nil, true
		return nil
	}
	front, r.rest = r.rest[:size], r.rest[size:]
	return front
}

func (r *reader) number(width int) int { return unsigned(r.take(width)) }

func (r *reader) numbers(count, width int) numbers { return numbers{r.take(count * width), width} }

// numbers is an array of unsigned numbers of one width.
type numbers struct {
	data  []byte
	width int
}

func (n numbers) at(i int) int { return unsigned(n.data[i*n.width:][:n.width]) }

func unsigned(littleEndian []byte) (n int) {
	for i, digit := range littleEndian {
		n |= int(digit) << (8 * i)
	}
	return n
}

func signed(littleEndian []byte) int64 {
	spare := 64 - 8*len(littleEndian)
	var word [8]byte
	copy(word[:], littleEndian)
	return int64(binary.LittleEndian.Uint64(word[:])) << spare >> spare
}

// Names is a variant's metadata: the names of its objects' fields, by id.
type Names struct {
	count   int
	offsets numbers
	text    []byte
}

// ParseNames reads a variant's metadata. It copies nothing.
func ParseNames(metadata []byte) (Names, error) {
	r := reader{rest: metadata}
	header := r.number(1)
	if version := header & 0x0f; version != 1 && !r.short {
		return Names{}, fault.Unsupported("a variant has version %d of the encoding; only 1 can be read", version)
	}
	width := header>>6 + 1
	count := r.number(width)
	offsets := r.numbers(count+1, width)
	if r.short {
		return Names{}, errShort
	}
	return Names{count, offsets, r.rest}, nil
}

// Name returns the name that has that id.
func (n *Names) Name(id int) ([]byte, error) {
	if id >= n.count {
		return nil, errShort
	}
	start, end := n.offsets.at(id), n.offsets.at(id+1)
	if end < start || end > len(n.text) {
		return nil, errShort
	}
	return n.text[start:end], nil
}

// A Value is one encoded value, known to be whole. Its Type says which methods apply.
type Value struct {
	Type Type
	size int    // of its encoding
	body []byte // a primitive's bytes, or the values of a container's members

	count        int
	ids, offsets numbers
}

// Parse reads the value that the bytes begin with, but not yet its members. Among
// other values, one that was cut short would otherwise run on into its neighbour.
func (v *Value) Parse(encoded []byte) error {
	r := reader{rest: encoded}
	first := r.number(1)
	switch header := first >> 2; first & 3 {
	case basicShortString:
		v.Type, v.body = String, r.take(header)
	case basicObject:
		v.Type = Object
		v.parseMembers(&r, header>>4&1 != 0, header>>2&3+1, header&3+1)
	case basicArray:
		v.Type = Array
		v.parseMembers(&r, header>>2&1 != 0, 0, header&3+1)
	case basicPrimitive:
		switch v.Type = Type(header); {
		case v.Type > UUID:
			return errUnknownType
		case v.Type == Binary || v.Type == String:
			v.body = r.take(r.number(4))
		default:
			v.body = r.take(widths[v.Type])
		}
	}
	if v.size = len(encoded) - len(r.rest); r.short {
		return errShort
	}
	return nil
}

func (v *Value) parseMembers(r *reader, isLarge bool, idWidth, offsetWidth int) {
	countWidth := 1
	if isLarge {
		countWidth = 4
	}
	v.count = r.number(countWidth)
	v.ids, v.offsets = r.numbers(v.count, idWidth), r.numbers(v.count, offsetWidth)
	v.body = r.take(r.number(offsetWidth))
}

// Int returns an integer, a date, a time or a timestamp.
func (v *Value) Int() int64 { return signed(v.body) }

// Float returns a float or a double.
func (v *Value) Float() float64 {
	if v.Type == Float {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(v.body)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(v.body))
}

// Decimal returns a decimal of any width.
func (v *Value) Decimal() (unscaled schema.Int128, scale int) {
	scale, digits := int(v.body[0]), v.body[1:]
	if v.Type == Decimal16 {
		return schema.Int128{Lo: binary.LittleEndian.Uint64(digits), Hi: signed(digits[8:])}, scale
	}
	return schema.Int128From64(signed(digits)), scale
}

// Bytes returns a string, a binary or a UUID.
func (v *Value) Bytes() []byte { return v.body }

// Len is the number of an object's fields, or of an array's elements.
func (v *Value) Len() int { return v.count }

// ID returns the id in Names of an object's ith field.
func (v *Value) ID(i int) int { return v.ids.at(i) }

// Member returns bytes that begin with the ith field or element. They are empty, and so fail to parse, if its offset is false.
func (v *Value) Member(i int) []byte { return v.body[min(v.offsets.at(i), len(v.body)):] }

package avro

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

var errMalformed = errors.New("an Avro value is malformed or runs past the end of its block")

// A Decoder reads values from a block. After a malformed value every read gives
// zero, so a caller need check Err only once a record.
type Decoder struct {
	data   []byte
	next   int
	failed bool
}

// NewDecoder returns a Decoder at the start of data.
func NewDecoder(data []byte) Decoder { return Decoder{data: data} }

// Err reports whether any value so far was malformed.
func (d *Decoder) Err() error {
	if d.failed {
		return errMalformed
	}
	return nil
}

// Remaining is the number of bytes not yet read.
func (d *Decoder) Remaining() int { return len(d.data) - d.next }

func (d *Decoder) fail() {
	d.next, d.failed = len(d.data), true
}

// Long reads an int, a long or an enum's index.
func (d *Decoder) Long() int64 {
	if d.Remaining() < 8 {
		return d.slowLong()
	}
	word := binary.LittleEndian.Uint64(d.data[d.next:])
	if word&0x80 == 0 {
		d.next++
		return unzigzag(word & 0x7f)
	}
	ends := ^word & 0x8080808080808080
	if ends == 0 {
		return d.slowLong()
	}
	// Lengths vary from value to value, so squeezing out the continuation bits
	// of a whole word beats a loop whose end the processor cannot predict.
	d.next += bits.TrailingZeros64(ends)/8 + 1
	word &= ends ^ (ends - 1)
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return unzigzag(word&0x000000000fffffff | word&0x0fffffff00000000>>4)
}

// Pair reads two longs. It is quick where each is one byte, as a field id and
// a length or a null count mostly are.
func (d *Decoder) Pair() (int64, int64) {
	rest := d.data[d.next:]
	if len(rest) < 2 || rest[0] >= 0x80 {
		return d.Long(), d.Long()
	}
	if rest[1] >= 0x80 {
		d.next++
		return unzigzag(uint64(rest[0])), d.Long()
	}
	d.next += 2
	return unzigzag(uint64(rest[0])), unzigzag(uint64(rest[1]))
}

func (d *Decoder) slowLong() int64 {
	n, size := binary.Varint(d.data[d.next:])
	if size <= 0 {
		d.fail()
		return 0
	}
	d.next += size
	return n
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// Bool reads a boolean.
func (d *Decoder) Bool() bool {
	b := d.Fixed(1)
	return len(b) == 1 && b[0] != 0
}

// Float reads a float.
func (d *Decoder) Float() float32 {
	if b := d.Fixed(4); len(b) == 4 {
		return math.Float32frombits(binary.LittleEndian.Uint32(b))
	}
	return 0
}

// Double reads a double.
func (d *Decoder) Double() float64 {
	if b := d.Fixed(8); len(b) == 8 {
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	}
	return 0
}

// Fixed returns the next size bytes, without copying them.
func (d *Decoder) Fixed(size int) []byte {
	if uint(size) > uint(d.Remaining()) {
		d.fail()
		return nil
	}
	d.next += size
	return d.data[d.next-size : d.next]
}

// Bytes returns a string or a bytes value, without copying it.
func (d *Decoder) Bytes() []byte { return d.Fixed(int(d.Long())) }

// Count reads how many items the next block of an array or a map has; 0 ends
// it. The count is never above Remaining, so it is safe to allocate by.
func (d *Decoder) Count() int {
	n := d.Long()
	if n < 0 {
		n = -n
		d.Long() // the block's size in bytes
	}
	if uint64(n) > uint64(d.Remaining()) {
		d.fail()
		return 0
	}
	return int(n)
}

// Branch returns the type of the value that follows: for a union the branch
// that it reads, and otherwise t itself.
func (d *Decoder) Branch(t *Type) *Type {
	if t.Kind != Union {
		return t
	}
	if i := d.Long(); uint64(i) < uint64(len(t.Branches)) && !d.failed {
		return t.Branches[i]
	}
	d.fail()
	return nullType
}

// Skip steps over one value.
func (d *Decoder) Skip(t *Type) {
	switch t = d.Branch(t); t.Kind {
	case Int, Long, Enum:
		d.Long()
	case Bytes, String:
		d.Bytes()
	case Boolean, Float, Double, Fixed:
		d.Fixed(t.Size)
	case Record:
		for i := range t.Fields {
			d.Skip(t.Fields[i].Type)
		}
	case Array, Map:
		d.skipItems(t)
	}
}

func (d *Decoder) skipItems(t *Type) {
	for n := d.Count(); n > 0; n = d.Count() {
		for ; n > 0 && !d.failed; n-- {
			before := d.next
			if t.Kind == Map {
				d.Bytes()
			}
			if d.Skip(t.Items); d.next == before {
				break // the items take no bytes, so none of them need be stepped over
			}
		}
	}
}

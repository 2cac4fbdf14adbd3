package avro

import (
	"encoding/binary"
	"errors"
	"iter"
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

const (
	continuations = 0x8080808080808080 // in each byte of a word, the bit that says that a long goes on
	notSmall      = 0x81               // in its first byte, the bits that only a long outside 0 to 63 has
)

// Long reads an int, a long or an enum's index.
func (d *Decoder) Long() int64 {
	if d.Remaining() < 8 {
		return d.slowLong()
	}
	word := binary.LittleEndian.Uint64(d.data[d.next : d.next+8])
	if word&0x80 == 0 {
		d.next++
		return unzigzag(word & 0x7f)
	}
	ends := ^word & continuations
	if ends == 0 {
		return d.slowLong()
	}
	d.next += bits.TrailingZeros64(ends)>>3 + 1
	return squeeze(word & (ends ^ (ends - 1)))
}

// squeeze decodes a long that is alone in a word. Lengths vary from value to
// value, so this beats a loop whose end the processor cannot predict.
func squeeze(word uint64) int64 {
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return unzigzag(word&0x000000000fffffff | word&0x0fffffff00000000>>4)
}

// Keys is a set of the keys from 0 to 63, which take one byte, as most field ids do.
type Keys uint64

// With returns the set with that key too, if it is one that the set can hold.
func (k Keys) With(key int32) Keys { return k | 1<<uint32(key) }

// hasEncoded takes the byte of a small key.
func (k Keys) hasEncoded(key uint64) bool { return k>>(key>>1&63)&1 != 0 }

// LongPairs reads n pairs of longs. It may leave out those whose first is unwanted.
func (d *Decoder) LongPairs(n int, unwanted Keys) iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		data, next := d.data, d.next
		for range n {
			word := uint64(continuations)
			if next+8 <= len(data) {
				word = binary.LittleEndian.Uint64(data[next : next+8])
			}
			var key, value int64
			if word&(notSmall<<8|notSmall) == 0 {
				if next += 2; unwanted.hasEncoded(word) {
					continue
				}
				key, value = int64(word&0x7f>>1), int64(word>>9&0x3f)
			} else if ends := ^word >> 8 & (continuations >> 8); word&notSmall == 0 && ends != 0 {
				if next += bits.TrailingZeros64(ends)>>3 + 2; unwanted.hasEncoded(word) {
					continue
				}
				key, value = int64(word&0x7f>>1), squeeze(word>>8&(ends^(ends-1)))
			} else {
				d.next = next
				key, value = d.Long(), d.Long()
				next = d.next
			}
			if !yield(key, value) {
				break
			}
		}
		d.next = next
	}
}

// BytesPairs is LongPairs for a long and bytes, which it does not copy.
func (d *Decoder) BytesPairs(n int, unwanted Keys) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		data, next := d.data, d.next
		for range n {
			var key int64
			var value []byte
			head := uint64(notSmall)
			if next+2+63 <= len(data) {
				head = uint64(binary.LittleEndian.Uint16(data[next : next+2]))
			}
			if start := next + 2; head&(notSmall<<8|notSmall) == 0 {
				if next = start + int(head>>9); unwanted.hasEncoded(head) {
					continue
				}
				key, value = int64(head&0x7f>>1), data[start:next]
			} else {
				d.next = next
				key, value = d.Long(), d.Bytes()
				next = d.next
			}
			if !yield(key, value) {
				break
			}
		}
		d.next = next
	}
}

// SkipLongs steps over n longs. It counts their last bytes, a word at a time.
func (d *Decoder) SkipLongs(n int) {
	data, next := d.data, d.next
	for ; next+8 <= len(data) && n > 0; next += 8 {
		const ones = continuations >> 7
		ends := ^binary.LittleEndian.Uint64(data[next:next+8]) >> 7 & ones
		soFar := ends * ones // each byte counts the ends up to itself
		if inWord := int(soFar >> 56); inWord < n {
			n -= inWord
			continue
		}
		reached := (soFar + uint64(0x80-n)*ones) & continuations
		d.next = next + bits.TrailingZeros64(reached)>>3 + 1
		return
	}
	for d.next = next; n > 0 && !d.failed; n-- {
		d.slowLong()
	}
}

// small reads a long if it is from 0 to 63. Unlike Long, it is inlined.
func (d *Decoder) small() (n int64, ok bool) {
	if uint(d.next) < uint(len(d.data)) && d.data[d.next]&notSmall == 0 {
		n, ok = int64(d.data[d.next]>>1), true
		d.next++
	}
	return n, ok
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

// Rest returns the bytes not yet read.
func (d *Decoder) Rest() []byte { return d.data[d.next:] }

// Bytes returns a string or a bytes value, without copying it.
func (d *Decoder) Bytes() []byte { return d.Fixed(int(d.Long())) }

// Count reads how many items the next block of an array or a map has; 0 ends
// it. The count is never above Remaining, so it is safe to allocate by.
func (d *Decoder) Count() int {
	n, ok := d.small()
	if !ok {
		n = d.Long()
	}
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
	return d.branch(t)
}

func (d *Decoder) branch(t *Type) *Type {
	i, ok := d.small()
	if !ok {
		i = d.Long()
	}
	if uint64(i) < uint64(len(t.Branches)) && !d.failed {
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

package writer

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/packed"
)

// The hashes are seeded so that no file can make them collide. Values are
// numbered in the order of their arrival, so the seeds do not show in the output.
var (
	bytesSeed      = maphash.MakeSeed()
	wordMultiplier = rand.Uint64() | 1
)

const firstDictionarySlots = 256

// A dictionary numbers the distinct values of a chunk.
type dictionary struct {
	values Values
	slots  []int32 // an open-addressed table of indexes plus one, at most half full
	shift  uint

	// recent spares hashing for values that come from another dictionary, and so repeat their spans.
	recent [256]struct {
		span  column.Span
		index int32 // plus one
	}
}

func (d *dictionary) reset() {
	d.values.Reset()
	d.rehash(firstDictionarySlots)
}

func hashWord(word int64) uint64 {
	high, low := bits.Mul64(uint64(word), wordMultiplier)
	return (high ^ low) * 0x9e3779b97f4a7c15
}

func (d *dictionary) rehash(size int) {
	d.slots, d.shift = packed.Resize(d.slots, size), uint(64-bits.TrailingZeros(uint(size)))
	clear(d.slots)
	place := func(hash uint64, index int) {
		slot := int(hash >> d.shift)
		for d.slots[slot] != 0 {
			slot = (slot + 1) & (size - 1)
		}
		d.slots[slot] = int32(index + 1)
	}
	for i, word := range d.values.Words {
		place(hashWord(word), i)
	}
	for i := range d.values.Spans {
		place(maphash.Bytes(bytesSeed, d.values.bytes(i)), i)
	}
}

// appendIndexes appends the index of each value, giving one to those that are new.
func (d *dictionary) appendIndexes(indexes []int32, t *parquet.StoredType, from *Values) []int32 {
	for 2*(d.values.len()+from.len()) > len(d.slots) {
		d.rehash(2 * len(d.slots))
	}
	slots, shift := d.slots, d.shift&63
	for _, word := range from.Words {
		slot := int(hashWord(word) >> shift)
		for slots[slot] != 0 && d.values.Words[slots[slot]-1] != word {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			d.values.Words = append(d.values.Words, word)
			slots[slot] = int32(len(d.values.Words))
		}
		indexes = append(indexes, slots[slot]-1)
	}
	if len(from.Spans) > 0 {
		clear(d.recent[:])
	}
	for _, span := range from.Spans {
		recent := &d.recent[span.Start*0x9e3779b1>>24]
		if recent.span != span || recent.index == 0 {
			recent.span, recent.index = span, d.findBytes(t, from.Data[span.Start:span.End])
		}
		indexes = append(indexes, recent.index-1)
	}
	return indexes
}

// findBytes returns a value's index plus one.
func (d *dictionary) findBytes(t *parquet.StoredType, value []byte) int32 {
	slot := int(maphash.Bytes(bytesSeed, value) >> d.shift)
	for d.slots[slot] != 0 && !bytes.Equal(d.values.bytes(int(d.slots[slot]-1)), value) {
		slot = (slot + 1) & (len(d.slots) - 1)
	}
	if d.slots[slot] == 0 {
		d.values.addBytes(t, value)
		d.slots[slot] = int32(len(d.values.Spans))
	}
	return d.slots[slot]
}

// indexWidth is at least 1, since some readers stumble over 0.
func (d *dictionary) indexWidth() uint { return uint(bits.Len(uint(max(d.values.len()-1, 1)))) }

// expand appends the values that the indexes stand for.
func (d *dictionary) expand(to *Values, t *parquet.StoredType, indexes []int32) {
	for _, index := range indexes {
		if len(d.values.Words) > 0 {
			to.Words = append(to.Words, d.values.Words[index])
		} else {
			to.addBytes(t, d.values.bytes(int(index)))
		}
	}
}

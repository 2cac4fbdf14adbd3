package deletes

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// appendKey appends one row of the key columns, in a form that is equal for two
// rows just when their keys are: null matches only null, and NaN matches NaN.
func appendKey(key []byte, columns []*column.Vector, classes []schema.Class, row int) []byte {
	for i, v := range columns {
		if v.IsNull(row) {
			key = append(key, 0)
			continue
		}
		key = append(key, 1)
		switch classes[i] {
		case schema.ClassInt:
			key = binary.AppendVarint(key, v.Ints[row])
		case schema.ClassFloat:
			x := v.Floats[row]
			if math.IsNaN(x) {
				x = math.NaN()
			}
			key = binary.LittleEndian.AppendUint64(key, math.Float64bits(x))
		case schema.ClassDecimal:
			key = binary.AppendVarint(binary.AppendVarint(key, v.Decimals[row].Hi), int64(v.Decimals[row].Lo))
		default:
			key = append(binary.AppendUvarint(key, uint64(len(v.Bytes(row)))), v.Bytes(row)...)
		}
	}
	return key
}

// A keySet is a hash set in two slices without pointers. Ten million long keys
// take about 180 MB. Fill it with add, and then call index.
type keySet struct {
	keys  []byte // back to back, each after its length
	count int

	// A slot holds the low half of a key's hash, and one more than the key's offset.
	// The hash spares nearly every absent key a look at keys.
	slots []uint64
}

var keySeed = maphash.MakeSeed()

func hashKey(key []byte) uint64 { return maphash.Bytes(keySeed, key) }

func (s *keySet) add(key []byte) {
	s.keys = append(binary.AppendUvarint(s.keys, uint64(len(key))), key...)
	s.count++
}

func (s *keySet) addAll(other *keySet) {
	s.keys = append(s.keys, other.keys...)
	s.count += other.count
}

// grow makes room for that many bytes of keys, and reserves it with the slots of count keys.
func (s *keySet) grow(ctx context.Context, room memo.Lease, bytes, count int) error {
	// The old keys are freed before the slots are made.
	if err := room.Resize(ctx, int64(bytes+max(cap(s.keys), 8*slotsFor(count)))); err != nil {
		return err
	} else if bytes >= math.MaxUint32 {
		return fault.Unsupported("its keys take more than the limit of 4 GiB")
	}
	s.keys = append(make([]byte, 0, bytes), s.keys...)
	return nil
}

func slotsFor(keys int) int { return keys + keys/2 + 1 }

// size returns the bytes that the set takes once it is indexed.
func (s *keySet) size() int64 { return int64(cap(s.keys)) + 8*int64(slotsFor(s.count)) }

func (s *keySet) index() {
	s.slots = make([]uint64, slotsFor(s.count))
	for offset := 0; offset < len(s.keys); {
		key, end := s.keyAt(offset)
		hash := hashKey(key)
		if slot := s.find(key, hash); *slot == 0 {
			*slot = hash<<32 | uint64(offset+1)
		}
		offset = end
	}
}

func (s *keySet) keyAt(offset int) (key []byte, end int) {
	length, size := binary.Uvarint(s.keys[offset:])
	end = offset + size + int(length)
	return s.keys[offset+size : end], end
}

func (s *keySet) contains(key []byte, hash uint64) bool { return *s.find(key, hash) != 0 }

// find returns the slot that holds key, or else the empty one that would.
func (s *keySet) find(key []byte, hash uint64) *uint64 {
	i, _ := bits.Mul64(hash, uint64(len(s.slots)))
	for ; ; i++ {
		if i == uint64(len(s.slots)) {
			i = 0
		}
		slot := &s.slots[i]
		if *slot == 0 {
			return slot
		}
		if uint32(*slot>>32) == uint32(hash) {
			if held, _ := s.keyAt(int(uint32(*slot)) - 1); bytes.Equal(held, key) {
				return slot
			}
		}
	}
}

package manifest

import (
	"encoding/binary"
	"slices"

	"icebergfs/internal/avro"
)

// denseIDs is how many field ids are looked up in an array. Only reserved ones are larger in practice.
const denseIDs = 1 << 14

// A columnReader reads the maps by field id of one entry.
type columnReader struct {
	kept     []int32
	slots    [denseIDs]int32 // one more than the index in kept
	measures []measure       // in the order of kept

	// The entry's column_sizes and value_counts, for all columns.
	sizedIDs []byte
	sizes    []int64
	values   [denseIDs]int64
	counted  []int32
}

func (r *columnReader) start(kept []int32) {
	for _, id := range r.kept {
		if uint32(id) < denseIDs {
			r.slots[id] = 0
		}
	}
	r.kept, r.measures = kept, slices.Grow(r.measures[:0], len(kept))[:len(kept)]
	for i, id := range kept {
		if uint32(id) < denseIDs {
			r.slots[id] = int32(i + 1)
		}
	}
}

func (r *columnReader) nextEntry() {
	for i := range r.measures {
		r.measures[i] = unmeasured
	}
	for _, id := range r.counted {
		r.values[id] = 0
	}
	r.sizedIDs, r.sizes, r.counted = r.sizedIDs[:0], r.sizes[:0], r.counted[:0]
}

// measureOf returns nil for a column that is not kept.
func (r *columnReader) measureOf(id int64) *measure {
	slot := 0
	if uint64(id) < denseIDs {
		slot = int(r.slots[id])
	} else if id == int64(int32(id)) {
		slot = slices.Index(r.kept, int32(id)) + 1
	}
	if slot == 0 {
		return nil
	}
	return &r.measures[slot-1]
}

func (r *columnReader) read(d *avro.Decoder, which role) {
	for n := d.Count(); n > 0; n = d.Count() {
		switch which {
		case columnSizes:
			for range n {
				id, size := d.Pair()
				r.sizedIDs = binary.LittleEndian.AppendUint32(r.sizedIDs, uint32(id))
				r.sizes = append(r.sizes, size)
			}
		case lowerBounds, upperBounds:
			r.readBounds(d, which, n)
		default:
			r.readCounts(d, which, n)
		}
	}
}

func (r *columnReader) readBounds(d *avro.Decoder, which role, n int) {
	for range n {
		id, size := d.Pair()
		bound := d.Fixed(int(size))
		if m := r.measureOf(id); m != nil && which == lowerBounds {
			m.lower = bound
		} else if m != nil {
			m.upper = bound
		}
	}
}

func (r *columnReader) readCounts(d *avro.Decoder, which role, n int) {
	for range n {
		id, count := d.Pair()
		if which == valueCounts && uint64(id) < denseIDs {
			r.values[id], r.counted = count, append(r.counted, int32(id))
		}
		switch m := r.measureOf(id); {
		case m == nil:
		case which == valueCounts:
			m.values = count
		case which == nullCounts:
			m.nulls = count
		default:
			m.nans = count
		}
	}
}

// totals returns the Values and Growth of scan.File.
func (r *columnReader) totals(rows int64) (values, growth int64) {
	const sane = 1 << 40 // keeps false statistics from overflowing
	for _, id := range r.counted {
		values += min(max(r.values[id], 0), sane)
	}
	for i, size := range r.sizes {
		count := rows
		if id := binary.LittleEndian.Uint32(r.sizedIDs[4*i:]); id < denseIDs {
			count = max(count, r.values[id])
		}
		growth += min(min(max(count, 0), sane)*3/2, min(max(size, 0), sane)*64)
	}
	return values, growth
}

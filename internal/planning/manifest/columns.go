package manifest

import (
	"encoding/binary"
	"slices"

	"icebergfs/internal/encoding/avro"
)

// denseIDs is how many field ids are looked up in an array. Only reserved ones are larger in practice.
const denseIDs = 1 << 14

// A columnReader reads the maps by field id of one entry.
type columnReader struct {
	kept     []int32
	measures []measure // in the order of kept
	byID     [denseIDs]*measure
	unkept   avro.Keys
	skims    bool // it leaves out what is only for totals

	// The entry's column_sizes and value_counts, for all columns.
	sizedIDs []byte
	sizes    []int64
	values   [denseIDs]int64
	counted  []int32
}

func (r *columnReader) start(kept []int32, skims bool) {
	r.skims = skims
	for _, id := range r.kept {
		if uint32(id) < denseIDs {
			r.byID[id] = nil
		}
	}
	r.kept, r.measures = kept, slices.Grow(r.measures[:0], len(kept))[:len(kept)]
	var keys avro.Keys
	for i, id := range kept {
		if keys = keys.With(id); uint32(id) < denseIDs {
			r.byID[id] = &r.measures[i]
		}
	}
	r.unkept = ^keys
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
	if uint64(id) < denseIDs {
		return r.byID[id]
	}
	for i, kept := range r.kept {
		if int64(kept) == id {
			return &r.measures[i]
		}
	}
	return nil
}

func (r *columnReader) read(d *avro.Decoder, which role) {
	for n := d.Count(); n > 0; n = d.Count() {
		switch {
		case which == lowerBounds || which == upperBounds:
			r.readBounds(d, which, n)
		case which == columnSizes && r.skims:
			d.SkipLongs(2 * n)
		case which == columnSizes:
			r.readSizes(d, n)
		case which == valueCounts && !r.skims:
			r.readValueCounts(d, n)
		default:
			r.readCounts(d, which, n)
		}
	}
}

func (r *columnReader) readSizes(d *avro.Decoder, n int) {
	for id, size := range d.LongPairs(n, 0) {
		r.sizedIDs = binary.LittleEndian.AppendUint32(r.sizedIDs, uint32(id))
		r.sizes = append(r.sizes, size)
		if m := r.measureOf(id); m != nil {
			m.bytes = size
		}
	}
}

func (r *columnReader) readValueCounts(d *avro.Decoder, n int) {
	for id, count := range d.LongPairs(n, 0) {
		if uint64(id) < denseIDs {
			r.values[id], r.counted = count, append(r.counted, int32(id))
		}
		if m := r.measureOf(id); m != nil {
			m.values = count
		}
	}
}

func (r *columnReader) readCounts(d *avro.Decoder, which role, n int) {
	for id, count := range d.LongPairs(n, r.unkept) {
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

func (r *columnReader) readBounds(d *avro.Decoder, which role, n int) {
	for id, bound := range d.BytesPairs(n, r.unkept) {
		if m := r.measureOf(id); m != nil && which == lowerBounds {
			m.lower = bound
		} else if m != nil {
			m.upper = bound
		}
	}
}

// totals returns the Values, PageBytes and Growth of scan.File.
func (r *columnReader) totals(rows int64) (values, pageBytes, growth int64) {
	for _, id := range r.counted {
		values += sane(r.values[id])
	}
	rows = sane(rows)
	for i, size := range r.sizes {
		count := rows
		if id := binary.LittleEndian.Uint32(r.sizedIDs[4*i : 4*i+4]); id < denseIDs && r.values[id] > rows {
			count = sane(r.values[id])
		}
		size = sane(size)
		pageBytes, growth = pageBytes+size, growth+min(max(count+count>>1-size, count>>2), max(size*64, count>>1))
	}
	return values, pageBytes, growth
}

// sane keeps false statistics from overflowing a sum.
func sane(n int64) int64 {
	const most = 1 << 40
	if uint64(n) <= most {
		return n
	}
	return min(max(n, 0), most)
}

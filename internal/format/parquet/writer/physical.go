package writer

import (
	"encoding/binary"
	"math"
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
)

// Values are values of a leaf as its pages hold them: numbers by their
// bits, or byte strings. Only one of the two is in use.
type Values struct {
	Words []int64
	Spans []column.Span
	Data  []byte
}

func (p *Values) len() int { return len(p.Words) + len(p.Spans) }

func (p *Values) bytes(i int) []byte { return p.Data[p.Spans[i].Start:p.Spans[i].End] }

// Reset drops the values, and keeps their room.
func (p *Values) Reset() { p.Words, p.Spans, p.Data = p.Words[:0], p.Spans[:0], p.Data[:0] }

// plainSize is about what appendPlain would add.
func (p *Values) plainSize(t *parquet.StoredType) int { return len(p.Words)*t.Width + len(p.Data) }

// addBytes keeps data in the plain encoding.
func (p *Values) addBytes(t *parquet.StoredType, value []byte) {
	if t.Physical == spec.TypeByteArray {
		p.Data = binary.LittleEndian.AppendUint32(p.Data, uint32(len(value)))
	}
	start := uint32(len(p.Data))
	p.Data = append(p.Data, value...)
	p.Spans = append(p.Spans, column.Span{Start: start, End: uint32(len(p.Data))})
}

// AddAll appends copies.
func (p *Values) AddAll(t *parquet.StoredType, from *Values) {
	p.Words = append(p.Words, from.Words...)
	for _, span := range from.Spans {
		p.addBytes(t, from.Data[span.Start:span.End])
	}
}

func (p *Values) appendPlain(dst []byte, t *parquet.StoredType) []byte {
	start := len(dst)
	dst = slices.Grow(dst, len(p.Words)*t.Width)[:start+len(p.Words)*t.Width]
	if room := dst[start:]; t.Width == 4 {
		for i, word := range p.Words {
			binary.LittleEndian.PutUint32(room[4*i:4*i+4], uint32(word))
		}
	} else {
		for i, word := range p.Words {
			binary.LittleEndian.PutUint64(room[8*i:8*i+8], uint64(word))
		}
	}
	return append(dst, p.Data...)
}

// A selection is some rows of a vector as physical values. Their bytes may still be the vector's.
type selection struct {
	Values
	digits []byte
}

func (s *selection) pick(t *parquet.StoredType, v *column.Vector, rows []int32) error {
	s.Words, s.Spans, s.Data = s.Words[:0], s.Spans[:0], nil
	switch class := t.Iceberg.Kind.Class(); {
	case len(rows) == 0:
	case t.IsConverted() || t.Refusal != nil:
		return fault.Unsupported("values of its Parquet type cannot be written")
	case class == schema.ClassInt:
		s.Words, _ = packed.Gather(s.Words, v.Ints, rows)
	case class == schema.ClassDecimal:
		return s.pickDecimals(t, v, rows)
	case t.Physical == spec.TypeFloat:
		s.Words = packed.Resize(s.Words, len(rows))
		for i, row := range rows {
			s.Words[i] = int64(math.Float32bits(float32(v.Floats[row])))
		}
	case t.Physical == spec.TypeDouble:
		s.Words = packed.Resize(s.Words, len(rows))
		for i, row := range rows {
			s.Words[i] = int64(math.Float64bits(v.Floats[row]))
		}
	default:
		s.Spans, _ = packed.Gather(s.Spans, v.Spans, rows)
		s.Data = v.Data
		if t.Physical == spec.TypeFixed && slices.ContainsFunc(s.Spans, func(s column.Span) bool { return int(s.End-s.Start) != t.Width }) {
			return fault.Corrupt("a value is not %d bytes long", t.Width)
		}
	}
	return nil
}

func (s *selection) pickDecimals(t *parquet.StoredType, v *column.Vector, rows []int32) error {
	s.digits = s.digits[:0]
	spare := 8 * max(16-t.Width, 0) // the bits that must only repeat the sign
	for _, row := range rows {
		n, start := v.Decimals[row], uint32(len(s.digits))
		fits := n.Hi<<spare>>spare == n.Hi
		if spare >= 64 {
			fits = n == schema.Int128From64(int64(n.Lo)<<(spare-64)>>(spare-64))
		}
		switch {
		case t.Physical == spec.TypeByteArray:
			s.digits = n.AppendMinimal(s.digits)
		case !fits || t.Width > 16:
			return fault.Corrupt("a value has more digits than %s", t.Iceberg)
		case t.Physical == spec.TypeFixed:
			digits := n.BigEndian()
			s.digits = append(s.digits, digits[16-t.Width:]...)
		default:
			s.Words = append(s.Words, int64(n.Lo))
			continue
		}
		s.Spans = append(s.Spans, column.Span{Start: start, End: uint32(len(s.digits))})
	}
	s.Data = s.digits
	return nil
}

package parquet

import (
	"bytes"
	"context"
	"math"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// MaxBoundSize is the longest minimum or maximum that a new chunk states.
const MaxBoundSize = 128

// statistics are exact for the values that they have seen.
type statistics struct {
	nulls        int64
	seen, hasNaN bool
	lower, upper schema.Value // by physical type, so a decimal is an Int or Bytes
}

func (s *statistics) observe(t *storedType, p *physicalValues) {
	switch {
	case p.len() == 0:
		return
	case t.physical >= typeByteArray:
		s.observeBytes(t, p)
	case t.physical == typeFloat || t.physical == typeDouble:
		s.observeFloats(t, p.words)
	default:
		lower, upper := p.words[0], p.words[0]
		if s.seen {
			lower, upper = s.lower.Int, s.upper.Int
		}
		for _, word := range p.words {
			lower, upper = min(lower, word), max(upper, word)
		}
		s.lower.Int, s.upper.Int = lower, upper
	}
	s.seen = true
}

func (s *statistics) observeFloats(t *storedType, words []int64) {
	lower, upper := math.Inf(1), math.Inf(-1)
	if s.seen {
		lower, upper = s.lower.Float, s.upper.Float
	}
	for _, word := range words {
		value := math.Float64frombits(uint64(word))
		if t.physical == typeFloat {
			value = float64(math.Float32frombits(uint32(word)))
		}
		if value < lower {
			lower = value
		}
		if value > upper {
			upper = value
		}
		if math.IsNaN(value) {
			s.hasNaN = true
		}
	}
	s.lower.Float, s.upper.Float = lower, upper
}

func (s *statistics) observeBytes(t *storedType, p *physicalValues) {
	compare := bytes.Compare
	if t.iceberg.Kind == schema.Decimal {
		compare = compareDecimals
	}
	lower, upper := p.bytes(0), p.bytes(0)
	if s.seen {
		lower, upper = s.lower.Bytes, s.upper.Bytes
	}
	for _, span := range p.spans {
		if value := p.data[span.Start:span.End]; compare(value, upper) > 0 {
			upper = value
		} else if compare(value, lower) < 0 {
			lower = value
		}
	}
	s.lower.Bytes, s.upper.Bytes = bytes.Clone(lower), bytes.Clone(upper)
}

// statisticsOf observes those rows of a stored chunk.
func (f *File) statisticsOf(ctx context.Context, group int, l *leaf, rows []column.Range) (*statistics, error) {
	s := new(statistics)
	var picked selection
	var counting []int32
	unbounded := l.iceberg.Kind == schema.Unknown // as a part of a variant may be, whose type we do not write
	err := f.eachRun(ctx, group, l, rows, func(r *run) {
		s.nulls += int64(r.entries - r.values.Len)
		for len(counting) < r.values.Len {
			counting = append(counting, int32(len(counting)))
		}
		if !unbounded {
			unbounded = picked.pick(&l.storedType, &r.values, counting[:r.values.Len]) != nil
		}
		if !unbounded {
			s.observe(&l.storedType, &picked.physicalValues)
		}
	})
	s.seen = s.seen && !unbounded
	return s, err
}

func compareDecimals(a, b []byte) int {
	if len(a) == len(b) && a[0]>>7 == b[0]>>7 {
		return bytes.Compare(a, b)
	}
	x, _ := schema.Int128FromBytes(a)
	y, _ := schema.Int128FromBytes(b)
	return x.Compare(y)
}

func (s *statistics) encode(t *storedType) thrift.Value {
	fields := thrift.Fields{statsNulls: thrift.I64(s.nulls)}
	// Readers that sort NaN above everything would lose it to bounds that leave it out.
	bounded := s.seen && !s.hasNaN && t.iceberg.Kind != schema.Geometry && t.iceberg.Kind != schema.Geography
	if bounded && max(len(s.lower.Bytes), len(s.upper.Bytes)) <= MaxBoundSize {
		lower, upper := s.lower, s.upper
		if lower.Float == 0 {
			lower.Float = math.Copysign(0, -1)
		}
		if upper.Float == 0 {
			upper.Float = 0
		}
		kind := physicalTypes[t.physical].kind
		fields[statsMin], fields[statsMax] = thrift.Binary(kind.AppendBinary(nil, lower)), thrift.Binary(kind.AppendBinary(nil, upper))
		fields[statsMinIsExact], fields[statsMaxIsExact] = thrift.Bool(true), thrift.Bool(true)
	}
	return thrift.Struct(fields)
}

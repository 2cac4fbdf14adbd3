package writer

import (
	"bytes"
	"context"
	"math"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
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

func (s *statistics) observe(t *parquet.StoredType, p *Values) {
	switch {
	case p.len() == 0:
		return
	case t.Physical >= spec.TypeByteArray:
		s.observeBytes(t, p)
	case t.Physical == spec.TypeFloat || t.Physical == spec.TypeDouble:
		s.observeFloats(t, p.Words)
	default:
		lower, upper := p.Words[0], p.Words[0]
		if s.seen {
			lower, upper = s.lower.Int, s.upper.Int
		}
		for _, word := range p.Words {
			lower, upper = min(lower, word), max(upper, word)
		}
		s.lower.Int, s.upper.Int = lower, upper
	}
	s.seen = true
}

func (s *statistics) observeFloats(t *parquet.StoredType, words []int64) {
	lower, upper := math.Inf(1), math.Inf(-1)
	if s.seen {
		lower, upper = s.lower.Float, s.upper.Float
	}
	for _, word := range words {
		value := math.Float64frombits(uint64(word))
		if t.Physical == spec.TypeFloat {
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

func (s *statistics) observeBytes(t *parquet.StoredType, p *Values) {
	compare := bytes.Compare
	if t.Iceberg.Kind == schema.Decimal {
		compare = compareDecimals
	}
	lower, upper := p.bytes(0), p.bytes(0)
	if s.seen {
		lower, upper = s.lower.Bytes, s.upper.Bytes
	}
	for _, span := range p.Spans {
		if value := p.Data[span.Start:span.End]; compare(value, upper) > 0 {
			upper = value
		} else if compare(value, lower) < 0 {
			lower = value
		}
	}
	s.lower.Bytes, s.upper.Bytes = bytes.Clone(lower), bytes.Clone(upper)
}

// StatisticsOf returns the exact statistics of those rows of a stored chunk, as a footer has them.
func StatisticsOf(ctx context.Context, f *parquet.File, group int, l *parquet.Leaf, rows []column.Range) (thrift.Value, error) {
	s := new(statistics)
	var picked selection
	var counting []int32
	unbounded := l.Iceberg.Kind == schema.Unknown // as a part of a variant may be, whose type we do not write
	err := f.EachRun(ctx, group, l, rows, func(r *parquet.Run) {
		s.nulls += int64(r.Entries - r.Values.Len)
		for len(counting) < r.Values.Len {
			counting = append(counting, int32(len(counting)))
		}
		if !unbounded {
			unbounded = picked.pick(&l.StoredType, &r.Values, counting[:r.Values.Len]) != nil
		}
		if !unbounded {
			s.observe(&l.StoredType, &picked.Values)
		}
	})
	s.seen = s.seen && !unbounded
	return s.encode(&l.StoredType), err
}

func compareDecimals(a, b []byte) int {
	if len(a) == len(b) && a[0]>>7 == b[0]>>7 {
		return bytes.Compare(a, b)
	}
	x, _ := schema.Int128FromBytes(a)
	y, _ := schema.Int128FromBytes(b)
	return x.Compare(y)
}

func (s *statistics) encode(t *parquet.StoredType) thrift.Value {
	fields := thrift.Fields{spec.StatsNulls: thrift.I64(s.nulls)}
	// Readers that sort NaN above everything would lose it to bounds that leave it out.
	bounded := s.seen && !s.hasNaN && t.Iceberg.Kind != schema.Geometry && t.Iceberg.Kind != schema.Geography
	if bounded && max(len(s.lower.Bytes), len(s.upper.Bytes)) <= MaxBoundSize {
		lower, upper := s.lower, s.upper
		if lower.Float == 0 {
			lower.Float = math.Copysign(0, -1)
		}
		if upper.Float == 0 {
			upper.Float = 0
		}
		kind := parquet.PhysicalTypes[t.Physical].Kind
		fields[spec.StatsMin], fields[spec.StatsMax] = thrift.Binary(kind.AppendBinary(nil, lower)), thrift.Binary(kind.AppendBinary(nil, upper))
		fields[spec.StatsMinIsExact], fields[spec.StatsMaxIsExact] = thrift.Bool(true), thrift.Bool(true)
	}
	return thrift.Struct(fields)
}

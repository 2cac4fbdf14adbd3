package verify

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// A summary is what one vector holds.
type summary struct {
	hasNull, hasNaN, hasValue bool
	least, greatest           schema.Value
}

func summarize(v *column.Vector, class schema.Class) summary {
	s := summary{hasNull: slices.Contains(v.Nulls, true)}
	first := 0
	for first < v.Len && v.IsNull(first) {
		first++
	}
	if first == v.Len {
		return s
	}
	s.hasValue = true
	switch class {
	case schema.ClassInt:
		s.least.Int, s.greatest.Int = intRange(v, first)
	case schema.ClassFloat:
		s.least.Float, s.greatest.Float, s.hasNaN = floatRange(v)
		s.hasValue = s.least.Float <= s.greatest.Float
	case schema.ClassDecimal:
		s.least.Decimal, s.greatest.Decimal = decimalRange(v, first)
	default:
		s.least.Bytes, s.greatest.Bytes = bytesRange(v, first)
	}
	return s
}

// intRange, like the others, takes the first row that is not null.
func intRange(v *column.Vector, first int) (least, greatest int64) {
	least, greatest, nulls := v.Ints[first], v.Ints[first], v.Nulls
	for i, x := range v.Ints[:v.Len] {
		if nulls == nil || !nulls[i] {
			least, greatest = min(least, x), max(greatest, x)
		}
	}
	return least, greatest
}

// floatRange ends before it begins if every value is NaN.
func floatRange(v *column.Vector) (least, greatest float64, hasNaN bool) {
	least, greatest = math.Inf(1), math.Inf(-1)
	for i, x := range v.Floats[:v.Len] {
		switch {
		case v.IsNull(i), least <= x && x <= greatest:
		case math.IsNaN(x):
			hasNaN = true
		default:
			least, greatest = min(least, x), max(greatest, x)
		}
	}
	return least, greatest, hasNaN
}

func decimalRange(v *column.Vector, first int) (least, greatest schema.Int128) {
	least, greatest = v.Decimals[first], v.Decimals[first]
	for i, x := range v.Decimals[:v.Len] {
		switch {
		case v.IsNull(i):
		case x.Compare(least) < 0:
			least = x
		case x.Compare(greatest) > 0:
			greatest = x
		}
	}
	return least, greatest
}

// bytesRange compares few values whole. Most differ from both ends in their first bytes, or are one of them in a dictionary.
func bytesRange(v *column.Vector, first int) (least, greatest []byte) {
	low, high := first, first
	lowKey, highKey := prefixOf(v.Data, v.Spans[first]), prefixOf(v.Data, v.Spans[first])
	for i, span := range v.Spans[:v.Len] {
		if v.IsNull(i) {
			continue
		}
		key := prefixOf(v.Data, span)
		if key <= lowKey && span != v.Spans[low] && bytes.Compare(v.Bytes(i), v.Bytes(low)) < 0 {
			low, lowKey = i, key
		} else if key >= highKey && span != v.Spans[high] && bytes.Compare(v.Bytes(i), v.Bytes(high)) > 0 {
			high, highKey = i, key
		}
	}
	return v.Bytes(low), v.Bytes(high)
}

// prefixOf returns a value's first eight bytes, filled with zeros, as a number. Of two values, the lesser never has the greater.
func prefixOf(data []byte, span column.Span) uint64 {
	rest := data[span.Start:]
	if len(rest) < 8 {
		rest = append(make([]byte, 0, 8), rest...)[:8]
	}
	return binary.BigEndian.Uint64(rest) &^ (math.MaxUint64 >> (8 * uint64(span.End-span.Start)))
}

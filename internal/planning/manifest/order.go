package manifest

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// An order compares the bounds of one type as plain numbers or text. It reads
// only the usual forms of a bound, and leaves the others to Stats.Bounds.
type order interface {
	// screen sets NoRows for the entries whose bounds plainly miss the test, and
	// SomeRows for the others. It sets nothing if it has no shortcut for the test.
	screen(s *Stats, test *predicate.Expr, start int, verdicts []predicate.Verdict) (ok bool)

	// measure returns the extent of the first n entries.
	measure(s *Stats, column *predicate.Column, n int) *extent

	// misses reports whether the test fails for every value of the extent.
	misses(e *extent, test *predicate.Expr) bool
}

type orderAs[T cmp.Ordered] struct {
	literal func(schema.Value) (T, bool)
	decode  func(lower, upper []byte) (T, T, bool)
	belief  func(lower, upper T) bool // nil if any two in order are believed
}

// orderOf returns nil for a type that has no order.
func orderOf(t *schema.Type) order {
	asInt := func(v schema.Value) (int64, bool) { return v.Int, true }
	asFloat := func(v schema.Value) (float64, bool) { return v.Float, true }
	switch kind := t.Kind; {
	case kind == schema.Int || kind == schema.Date:
		return orderAs[int64]{asInt, intBounds, nil}
	case kind == schema.Long:
		return orderAs[int64]{asInt, longBounds, nil}
	case kind == schema.Time:
		return orderAs[int64]{asInt, longBounds, func(lower, upper int64) bool {
			return predicate.CanBound(t, &schema.Value{Int: lower}) && predicate.CanBound(t, &schema.Value{Int: upper})
		}}
	case kind.IsTimestamp():
		milli := kind.TicksPerSecond() / 1000 // no less than Bounds may add
		return orderAs[int64]{asInt, func(lower, upper []byte) (int64, int64, bool) {
			least, greatest, ok := longBounds(lower, upper)
			return least, greatest + milli, ok && least <= greatest && greatest <= math.MaxInt64-milli
		}, nil}
	case kind == schema.Float:
		return orderAs[float64]{asFloat, floatBounds, nil}
	case kind == schema.Double:
		return orderAs[float64]{asFloat, doubleBounds, nil}
	case kind == schema.Decimal:
		asUnscaled := func(v schema.Value) (int64, bool) { return v.Decimal.Int64() }
		return orderAs[int64]{asUnscaled, decimalBounds, func(lower, upper int64) bool {
			return predicate.CanBound(t, &schema.Value{Decimal: schema.Int128From64(lower)}) &&
				predicate.CanBound(t, &schema.Value{Decimal: schema.Int128From64(upper)})
		}}
	case kind.Class() == schema.ClassBytes:
		asText := func(v schema.Value) (string, bool) { return text(v.Bytes), true }
		return orderAs[string]{asText, textBounds, func(lower, upper string) bool {
			least, greatest := bytesOf(lower), bytesOf(upper)
			return predicate.CanBound(t, &schema.Value{Bytes: least}) && predicate.CanBound(t, &schema.Value{Bytes: greatest}) &&
				!predicate.LooksCutAlike(least, greatest)
		}}
	}
	return nil
}

func (o orderAs[T]) believes(lower, upper T) bool {
	return lower <= upper && (o.belief == nil || o.belief(lower, upper))
}

func (o orderAs[T]) screen(s *Stats, test *predicate.Expr, start int, verdicts []predicate.Verdict) bool {
	screen, ok := predicate.NewScreen(test, o.literal)
	if !ok {
		return false
	}
	believed := s.extent.isOf(test.Column) && s.extent.holdsAll // then each was checked when it was measured
	allUsable := believed && len(s.extent.unbounded) == 0
	clear(verdicts)
	for i := range verdicts {
		lower, upper, ok := o.decode(s.lower.at(start+i), s.upper.at(start+i))
		misses := ok && (screen.IsOutside(lower, upper) || screen.FallsBetween(lower, upper))
		if !misses || !allUsable && !s.facts.at(start+i).hasUsableBounds(test.Column) || !believed && !o.believes(lower, upper) {
			verdicts[i] = predicate.SomeRows
		}
	}
	return true
}

func (o orderAs[T]) measure(s *Stats, column *predicate.Column, n int) *extent {
	e := &extent{form: formOf(column)}
	var least, greatest T
	var usable facts
	for i := range n {
		switch f := s.facts.at(i); {
		case f&(hasLower|hasUpper) == 0:
			if !slices.Contains(e.unbounded, f) {
				e.unbounded = append(e.unbounded, f)
			}
			continue
		case f != usable && !f.hasUsableBounds(column):
			return &extent{form: e.form}
		default:
			usable = f
		}
		lower, upper, ok := o.decode(s.lower.at(i), s.upper.at(i))
		if !ok || !o.believes(lower, upper) {
			return &extent{form: e.form}
		}
		if !e.hasBounds || lower < least {
			least, e.least = lower, s.lower.at(i)
		}
		if !e.hasBounds || upper > greatest {
			greatest, e.greatest = upper, s.upper.at(i)
		}
		e.hasBounds = true
	}
	e.holdsAll, e.least, e.greatest = true, slices.Clone(e.least), slices.Clone(e.greatest)
	return e
}

func (o orderAs[T]) misses(e *extent, test *predicate.Expr) bool {
	screen, exists := predicate.NewScreen(test, o.literal)
	least, greatest, ok := o.decode(e.least, e.greatest)
	return exists && ok && (screen.IsOutside(least, greatest) || screen.FallsBetween(least, greatest))
}

func intBounds(lower, upper []byte) (int64, int64, bool) {
	if len(lower) != 4 || len(upper) != 4 {
		return 0, 0, false
	}
	return int64(int32(binary.LittleEndian.Uint32(lower))), int64(int32(binary.LittleEndian.Uint32(upper))), true
}

func longBounds(lower, upper []byte) (int64, int64, bool) {
	if len(lower) != 8 || len(upper) != 8 {
		return 0, 0, false
	}
	return int64(binary.LittleEndian.Uint64(lower)), int64(binary.LittleEndian.Uint64(upper)), true
}

func floatBounds(lower, upper []byte) (float64, float64, bool) {
	least, greatest, ok := intBounds(lower, upper)
	return float64(math.Float32frombits(uint32(least))), float64(math.Float32frombits(uint32(greatest))), ok
}

func doubleBounds(lower, upper []byte) (float64, float64, bool) {
	least, greatest, ok := longBounds(lower, upper)
	return math.Float64frombits(uint64(least)), math.Float64frombits(uint64(greatest)), ok
}

func decimalBounds(lower, upper []byte) (int64, int64, bool) {
	if min(len(lower), len(upper)) == 0 || max(len(lower), len(upper)) > 8 {
		return 0, 0, false
	}
	return bigEndian(lower), bigEndian(upper), true
}

func bigEndian(b []byte) int64 {
	n := int64(int8(b[0]))
	for _, digit := range b[1:] {
		n = n<<8 | int64(digit)
	}
	return n
}

func textBounds(lower, upper []byte) (string, string, bool) { return text(lower), text(upper), true }

// text and bytesOf do not copy, since neither a manifest nor a predicate ever changes.
func text(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

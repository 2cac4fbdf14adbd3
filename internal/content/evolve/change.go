package evolve

import (
	"fmt"
	"math"
	"slices"

	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// A Change is how a stored type differs from the view's.
type Change uint8

// The changes.
const (
	// Same types, as far as Iceberg tells types apart.
	Same Change = iota

	// Retyped values are the same in a vector: an int as a long, a float as a
	// double, a decimal of more digits, bytes or a timestamp under another label.
	Retyped

	// Converted values are not: a date as a timestamp, a timestamp in another
	// unit, or the nulls of an unknown. The file's statistics do not apply.
	Converted

	// Narrowed types undo a promotion, as when a file is read under an older
	// schema. Each value must be shown to fit, and the statistics do not apply.
	Narrowed
)

// changeOf reports how a stored type is read as the view's, if it can be. Beside
// Iceberg's promotions it allows what imported files leave unsaid: whether a
// timestamp has a zone, and what bytes stand for.
func changeOf(stored, view *schema.Type) (Change, bool) {
	from, to := stored.Kind, view.Kind
	switch {
	case from == to && to == schema.Decimal && stored.Precision != view.Precision:
		if stored.Precision > view.Precision {
			return Narrowed, stored.Scale == view.Scale
		}
		return Retyped, stored.Scale == view.Scale
	case from == schema.Long && to == schema.Int, from == schema.Double && to == schema.Float:
		return Narrowed, true
	case from == to && to.IsNested():
		return Same, to == schema.Struct || len(stored.Fields) == len(view.Fields)
	case from == to:
		return Same, stored.Scale == view.Scale && stored.Length == view.Length
	case from == schema.Unknown:
		return Converted, true
	case from == schema.Date:
		return Converted, to.IsTimestamp() && !to.HasZone()
	case from.IsTimestamp() && from.TicksPerSecond() != to.TicksPerSecond():
		return Converted, to.IsTimestamp()
	case from.IsTimestamp():
		return Retyped, to.IsTimestamp()
	case from == schema.Binary:
		return Retyped, to.Class() == schema.ClassBytes
	case to == schema.Binary:
		return Retyped, from.Class() == schema.ClassBytes
	case from == schema.Fixed || from == schema.UUID:
		return Retyped, fixedLength(stored) == fixedLength(view)
	case from == schema.Int && to == schema.Long, from == schema.Float && to == schema.Double:
		return Retyped, true
	default:
		return Retyped, from == schema.Struct && to == schema.Variant
	}
}

// fixedLength returns the length that all values of the type have, or -1.
func fixedLength(t *schema.Type) int {
	switch t.Kind {
	case schema.Fixed:
		return t.Length
	case schema.UUID:
		return 16
	default:
		return -1
	}
}

// checkLengths checks binaries that the view reads as a fixed or a uuid.
func checkLengths(v *column.Vector, t *schema.Type) error {
	length := fixedLength(t)
	for i := 0; i < v.Len && length >= 0; i++ {
		if !v.IsNull(i) && len(v.Bytes(i)) != length {
			return fmt.Errorf("a value of %d bytes is no %s", len(v.Bytes(i)), t)
		}
	}
	return nil
}

// checkFit checks values that the view reads as a narrower type.
func checkFit(v *column.Vector, t *schema.Type) error {
	fits := func(i int) bool {
		switch t.Kind {
		case schema.Int:
			return v.Ints[i] == int64(int32(v.Ints[i]))
		case schema.Float:
			return v.Floats[i] == float64(float32(v.Floats[i])) || math.IsNaN(v.Floats[i])
		case schema.Decimal:
			return v.Decimals[i].HasAtMost(t.Precision)
		default:
			return true
		}
	}
	for i := range v.Len {
		if !v.IsNull(i) && !fits(i) {
			return fmt.Errorf("a value does not fit the older type %s; ask for a later schema, as in <snapshot-id>@<schema-id>", t)
		}
	}
	return nil
}

// rescale appends v's dates or timestamps to dst in the unit of the kind to.
func rescale(dst []int64, v *column.Vector, from, to schema.Kind) ([]int64, error) {
	dst = slices.Grow(dst, v.Len)
	factor := to.TicksPerSecond() / from.TicksPerSecond()
	if from == schema.Date {
		factor = to.TicksPerSecond() * schema.SecondsPerDay
	}
	if factor == 0 {
		for _, nanos := range v.Ints[:v.Len] {
			dst = append(dst, schema.FloorDiv(nanos, 1000))
		}
		return dst, nil
	}
	lowest, highest := math.MinInt64/factor, math.MaxInt64/factor
	for i, n := range v.Ints[:v.Len] {
		if (n < lowest || n > highest) && !v.IsNull(i) {
			return nil, fmt.Errorf("the %s %d is beyond the range of %s", from, n, to)
		}
		dst = append(dst, n*factor)
	}
	return dst, nil
}

package rows

import (
	"bytes"
	"context"
	"math"
	"slices"

	"icebergfs/internal/content/evolve"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// filter returns those of the rows that pass the task's residual. It reads only that one's columns.
func (t *task) filter(ctx context.Context, rows []column.Range) ([]column.Range, error) {
	f, e := t.file, t.residual
	if e == predicate.True {
		return rows, nil
	}
	columns := e.Columns()
	matches := make([]evolve.Match, len(columns))
	for i, c := range columns {
		matches[i] = f.tested[c.ID]
	}
	ev := evaluator{vectors: map[int32]*column.Vector{}}
	var passing []column.Range
	err := f.source.Scan(ctx, f, t.group, matches, rows, func(batch column.Range, vectors []*column.Vector) error {
		for i, c := range columns {
			ev.vectors[c.ID] = testedVector(c, vectors[i])
		}
		passing = column.AppendMask(passing, batch.Start, ev.evaluate(e, int(batch.Len()), 0))
		return t.ranges.Resize(ctx, column.RangesMemory(rows)+2*column.RangesMemory(passing)) // and their intersection
	})
	return column.Intersect(rows, passing), err
}

// An evaluator applies a predicate to a batch of rows.
type evaluator struct {
	vectors map[int32]*column.Vector // by field id
	masks   [][]bool                 // one for each depth of the predicate
}

// evaluate returns which of n rows pass. The mask is valid until the next call at that depth.
func (ev *evaluator) evaluate(e *predicate.Expr, n, depth int) []bool {
	if depth == len(ev.masks) {
		ev.masks = append(ev.masks, nil)
	}
	ev.masks[depth] = slices.Grow(ev.masks[depth][:0], n)
	mask := ev.masks[depth][:n]
	if e.Column != nil {
		apply(e, ev.vectors[e.Column.ID], mask)
		return mask
	}
	neutral := e.Op == predicate.OpAnd || e.Op == predicate.OpTrue
	fill(mask, neutral)
	for _, term := range e.Terms {
		for i, passes := range ev.evaluate(term, n, depth+1) {
			if passes != neutral {
				mask[i] = passes
			}
		}
	}
	return mask
}

func fill(mask []bool, value bool) {
	for i := range mask {
		mask[i] = value
	}
}

// apply sets mask to which rows of v pass a test.
func apply(test *predicate.Expr, v *column.Vector, mask []bool) {
	switch class := test.Column.Type.Kind.Class(); {
	case test.Op == predicate.OpIsNull || test.Op == predicate.OpNotNull:
		fill(mask, test.Op == predicate.OpNotNull)
	case test.Op == predicate.OpIsNaN || test.Op == predicate.OpNotNaN:
		for i := range mask {
			mask[i] = (class == schema.ClassFloat && math.IsNaN(v.Floats[i])) == (test.Op == predicate.OpIsNaN)
		}
	case test.Op == predicate.OpLike || test.Op == predicate.OpNotLike:
		for i := range mask {
			mask[i] = !v.IsNull(i) && test.Pattern.Match(v.Bytes(i)) == (test.Op == predicate.OpLike)
		}
	case test.Op == predicate.OpSample:
		for i := range mask {
			mask[i] = test.Samples(v.Value(i))
		}
	case class == schema.ClassInt:
		compareNumbers(test, v.Ints, mask, func(value *schema.Value) int64 { return value.Int })
	case class == schema.ClassFloat:
		compareNumbers(test, v.Floats, mask, func(value *schema.Value) float64 { return value.Float })
	case class == schema.ClassDecimal:
		compareRows(test, v, mask, func(row int, value *schema.Value) int { return v.Decimals[row].Compare(value.Decimal) })
	case class == schema.ClassBytes:
		compareRows(test, v, mask, func(row int, value *schema.Value) int { return bytes.Compare(v.Bytes(row), value.Bytes) })
	}
	nullPasses := test.PassesNull()
	for i, null := range v.Nulls {
		if null {
			mask[i] = nullPasses
		}
	}
}

// compareNumbers leans on Go's operators, which treat NaN and the two zeros as predicate.Op asks.
func compareNumbers[T int64 | float64](test *predicate.Expr, numbers []T, mask []bool, of func(*schema.Value) T) {
	if test.Op == predicate.OpIn || test.Op == predicate.OpNotIn {
		for i := range mask {
			at := search(test.Values, func(value *schema.Value) bool { return of(value) < numbers[i] })
			mask[i] = (at != nil && of(at) == numbers[i]) == (test.Op == predicate.OpIn)
		}
		return
	}
	bound := of(&test.Values[0])
	numbers = numbers[:len(mask)]
	switch test.Op {
	case predicate.OpLess:
		for i, x := range numbers {
			mask[i] = x < bound
		}
	case predicate.OpLessEqual:
		for i, x := range numbers {
			mask[i] = x <= bound
		}
	case predicate.OpGreater:
		for i, x := range numbers {
			mask[i] = x > bound
		}
	default:
		for i, x := range numbers {
			mask[i] = x >= bound
		}
	}
}

// passingOrders says which of below, equal and above pass each operator.
var passingOrders = map[predicate.Op][3]bool{
	predicate.OpLess:         {true, false, false},
	predicate.OpLessEqual:    {true, true, false},
	predicate.OpGreater:      {false, false, true},
	predicate.OpGreaterEqual: {false, true, true},
	predicate.OpIn:           {false, true, false},
	predicate.OpNotIn:        {true, false, true},
}

func compareRows(test *predicate.Expr, v *column.Vector, mask []bool, compare func(row int, value *schema.Value) int) {
	passes := passingOrders[test.Op]
	for row := range mask {
		if v.IsNull(row) {
			continue
		}
		order := 1
		if at := search(test.Values, func(value *schema.Value) bool { return compare(row, value) > 0 }); at != nil {
			order = compare(row, at)
		}
		mask[row] = passes[order+1]
	}
}

// search returns the only one of the sorted values that can equal a row: the
// first that is not below it, or else the last. It is nil if there are none.
func search(values []schema.Value, isBelow func(*schema.Value) bool) *schema.Value {
	for len(values) > 1 {
		if middle := (len(values) - 1) / 2; isBelow(&values[middle]) {
			values = values[middle+1:]
		} else {
			values = values[:middle+1]
		}
	}
	if len(values) == 0 {
		return nil
	}
	return &values[0]
}

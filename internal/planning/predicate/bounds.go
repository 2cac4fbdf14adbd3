package predicate

import (
	"bytes"
	"slices"

	"icebergfs/internal/schema"
)

// A Verdict says which of a set of rows pass a test. AND takes the lesser of two, OR the greater.
type Verdict uint8

// The verdicts. Only SomeRows needs no proof.
const (
	NoRows Verdict = iota
	SomeRows
	AllRows
)

// Bounds is what is known about one column in a set of rows: a manifest, a
// partition, a file, a row group or a page. The zero Bounds knows nothing.
// belief.go says how much of it is believed.
type Bounds struct {
	// Lower and Upper enclose the values that are neither null nor NaN. They
	// have the column's present type, and need not be values themselves.
	Lower, Upper       schema.Value
	HasLower, HasUpper bool

	// Widened bounds were worked out from believed ones, and may lie outside the type.
	Widened bool

	NoNulls  bool
	NoNaNs   bool // only floats and doubles need say so
	NoValues bool // every row is null or NaN
}

// Exactly returns the bounds of rows that all hold v.
func Exactly(v schema.Value) Bounds {
	if isNaN := v.Float != v.Float; v.Null || isNaN {
		return Bounds{NoNulls: !v.Null, NoNaNs: !isNaN, NoValues: true}
	}
	return Bounds{Lower: v, Upper: v, HasLower: true, HasUpper: true, NoNulls: true, NoNaNs: true}
}

// Judge answers the question behind every step of the funnel: can a row within
// these bounds pass the test, and must it?
func (e *Expr) Judge(b *Bounds) Verdict {
	if b.deniesRequired(e.Column) {
		return SomeRows
	}
	class := e.Column.Type.Kind.Class()
	var canPass, canFail bool
	if !b.NoNulls {
		canPass = e.PassesNull()
		canFail = !canPass
	}
	if class == schema.ClassFloat && !b.NoNaNs {
		passes := e.Op == OpNotNull || e.Op == OpIsNaN || e.Op == OpNotIn
		canPass, canFail = canPass || passes, canFail || !passes
	}
	if !b.NoValues {
		verdict := e.judgeValues(class, b)
		canPass, canFail = canPass || verdict != NoRows, canFail || verdict != AllRows
	}
	switch {
	case canPass == canFail: // neither, if the statistics contradict each other
		return SomeRows
	case canPass:
		return AllRows
	default:
		return NoRows
	}
}

// judgeValues judges the rows that are neither null nor NaN.
func (e *Expr) judgeValues(class schema.Class, b *Bounds) Verdict {
	switch e.Op {
	case OpIsNull, OpIsNaN:
		return NoRows
	case OpNotNull, OpNotNaN:
		return AllRows
	}
	lower, upper := b.Believed(&e.Column.Type)
	switch e.Op {
	case OpLess:
		return judgeBelow(class, lower, upper, &e.Values[0], 0)
	case OpLessEqual:
		return judgeBelow(class, lower, upper, &e.Values[0], 1)
	case OpGreater:
		return AllRows - judgeBelow(class, lower, upper, &e.Values[0], 1)
	case OpGreaterEqual:
		return AllRows - judgeBelow(class, lower, upper, &e.Values[0], 0)
	case OpIn:
		return judgeIn(class, lower, upper, e.Values)
	case OpNotIn:
		return AllRows - judgeIn(class, lower, upper, e.Values)
	case OpSample:
		return e.judgeSample(class, lower, upper)
	case OpLike:
		return judgeLike(lower, upper, e.Pattern)
	default:
		return AllRows - judgeLike(lower, upper, e.Pattern)
	}
}

// judgeBelow judges "x < v" with a slack of 0, and "x <= v" with a slack of 1.
func judgeBelow(class schema.Class, lower, upper, v *schema.Value, slack int) Verdict {
	switch {
	case lower != nil && class.Compare(lower, v) >= slack:
		return NoRows
	case upper != nil && class.Compare(upper, v) < slack:
		return AllRows
	}
	return SomeRows
}

func judgeIn(class schema.Class, lower, upper *schema.Value, values []schema.Value) Verdict {
	first, end := 0, len(values)
	for lower != nil && first < end { // the first value that is not below lower
		if middle := (first + end) / 2; class.Compare(&values[middle], lower) < 0 {
			first = middle + 1
		} else {
			end = middle
		}
	}
	switch {
	case first == len(values) || upper != nil && class.Compare(&values[first], upper) > 0:
		return NoRows
	case lower != nil && upper != nil && class.Compare(lower, upper) == 0:
		return AllRows
	}
	return SomeRows
}

func judgeLike(lower, upper *schema.Value, p *Pattern) Verdict {
	if lower != nil && upper != nil && slices.Equal(lower.Bytes, upper.Bytes) {
		if p.Match(lower.Bytes) {
			return AllRows
		}
		return NoRows
	}
	lowerSide, upperSide := -1, 1
	if lower != nil {
		lowerSide = bytes.Compare(lower.Bytes[:min(len(lower.Bytes), len(p.prefix))], p.prefix)
	}
	if upper != nil {
		upperSide = bytes.Compare(upper.Bytes[:min(len(upper.Bytes), len(p.prefix))], p.prefix)
	}
	switch {
	case lowerSide > 0 || upperSide < 0:
		return NoRows
	case lowerSide == 0 && upperSide == 0 && p.prefixOnly:
		return AllRows
	}
	return SomeRows
}

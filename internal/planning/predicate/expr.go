// Package predicate is the language of where=: it parses a filter, binds it to
// a schema, and judges it against what is known about a set of rows.
package predicate

import (
	"slices"

	"icebergfs/internal/schema"
)

// An Op is the operator of an Expr. There is no NOT: binding pushes it into the tests.
type Op uint8

// The operators. NULL fails every test but IsNull and NotNaN. NaN fails every
// test but NotNull, IsNaN and NotIn. The two zeros are equal.
const (
	OpTrue Op = iota
	OpFalse
	OpAnd
	OpOr
	OpIsNull
	OpNotNull
	OpIsNaN
	OpNotNaN
	OpLess
	OpLessEqual
	OpGreater
	OpGreaterEqual
	OpIn // "=" is OpIn with one value
	OpNotIn
	OpLike
	OpNotLike
	OpSample // its Values are two numbers, the range of buckets; NULL passes if that has bucket 0
)

// An Expr is a predicate bound to a schema. It is immutable.
type Expr struct {
	Op    Op
	Terms []*Expr // of OpAnd and OpOr: two or more, none of them constant

	Column  *Column        // of a test
	Values  []schema.Value // of the column's type, never null or NaN; sorted and distinct
	Pattern *Pattern       // of OpLike and OpNotLike
}

// The constant predicates. Compare an Expr with them by pointer.
var (
	True  = &Expr{Op: OpTrue}
	False = &Expr{Op: OpFalse}
)

// A Column is the field that a test reads. Only the null tests take one that is not primitive.
type Column struct {
	schema.Field

	// Parents are the structs around the field, outermost first. The field is
	// null wherever one of them is.
	Parents []schema.Field
}

// And returns the predicate that holds where all the terms do.
func And(terms ...*Expr) *Expr { return join(OpAnd, True, False, terms) }

// Or returns the predicate that holds where any term does.
func Or(terms ...*Expr) *Expr { return join(OpOr, False, True, terms) }

func join(op Op, neutral, decisive *Expr, terms []*Expr) *Expr {
	var kept []*Expr
	for _, term := range terms {
		switch {
		case term == decisive:
			return decisive
		case term.Op == op:
			kept = append(kept, term.Terms...)
		case term != neutral:
			kept = append(kept, term)
		}
	}
	switch len(kept) {
	case 0:
		return neutral
	case 1:
		return kept[0]
	}
	return &Expr{Op: op, Terms: kept}
}

// PassesNull reports whether NULL passes a test.
func (e *Expr) PassesNull() bool {
	return e.Op == OpIsNull || e.Op == OpNotNaN || e.Op == OpSample && e.Samples(schema.Value{Null: true})
}

// Tests returns the tests in e, from left to right.
func (e *Expr) Tests() []*Expr {
	if e.Column != nil {
		return []*Expr{e}
	}
	var tests []*Expr
	for _, term := range e.Terms {
		tests = append(tests, term.Tests()...)
	}
	return tests
}

// Columns returns the columns that e reads, each once.
func (e *Expr) Columns() []*Column {
	var columns []*Column
	for _, test := range e.Tests() {
		if !slices.ContainsFunc(columns, func(c *Column) bool { return c.ID == test.Column.ID }) {
			columns = append(columns, test.Column)
		}
	}
	return columns
}

// Verdict judges e, given a verdict on each test.
func (e *Expr) Verdict(judge func(test *Expr) Verdict) Verdict {
	switch e.Op {
	case OpTrue, OpAnd:
		verdict := AllRows
		for _, term := range e.Terms {
			verdict = min(verdict, term.Verdict(judge))
		}
		return verdict
	case OpFalse, OpOr:
		verdict := NoRows
		for _, term := range e.Terms {
			verdict = max(verdict, term.Verdict(judge))
		}
		return verdict
	default:
		return judge(e)
	}
}

// Residual returns what is left of e to check row by row, given a verdict on
// each test: False if no row can match, True if every row does.
func (e *Expr) Residual(judge func(test *Expr) Verdict) *Expr {
	if e.Column != nil {
		return [...]*Expr{NoRows: False, SomeRows: e, AllRows: True}[judge(e)]
	}
	if len(e.Terms) == 0 {
		return e
	}
	terms := make([]*Expr, len(e.Terms))
	for i, term := range e.Terms {
		terms[i] = term.Residual(judge)
	}
	if e.Op == OpAnd {
		return And(terms...)
	}
	return Or(terms...)
}

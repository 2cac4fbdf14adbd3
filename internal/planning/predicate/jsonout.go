package predicate

import (
	"math"
	"strings"
	"unicode/utf8"

	"icebergfs/internal/schema"
)

// jsonOps are the operators' names in Iceberg's JSON form of an expression.
var jsonOps = map[Op]string{
	OpAnd: "and", OpOr: "or", OpIsNull: "is-null", OpNotNull: "not-null", OpIsNaN: "is-nan", OpNotNaN: "not-nan",
	OpLess: "lt", OpLessEqual: "lt-eq", OpGreater: "gt", OpGreaterEqual: "gt-eq", OpIn: "in", OpNotIn: "not-in",
}

// Portable returns a predicate that holds wherever e does, and that every Iceberg
// server can be given to prune by. It leaves out the tests that a server might
// read otherwise, and those on a column that isShared refuses.
func (e *Expr) Portable(isShared func(*Column) bool) *Expr {
	return e.Residual(func(test *Expr) Verdict {
		if isShared(test.Column) && test.isPortable() {
			return SomeRows
		}
		return AllRows
	})
}

func (e *Expr) isPortable() bool {
	if e.Op == OpLike {
		return len(e.Pattern.prefix) > 0
	}
	if e.Column.Type.Kind.Class() == schema.ClassNone || jsonOps[e.Op] == "" {
		return false
	}
	for _, v := range e.Values {
		if _, ok := jsonLiteral(e.Column.Type, v); !ok {
			return false
		}
	}
	return true
}

// jsonLiteral refuses what Java, in which most servers are written, gets wrong: it orders
// the two zeros, has compared UUIDs with a sign, and may not take text for binary.
func jsonLiteral(t schema.Type, v schema.Value) (literal any, ok bool) {
	text := t.Format(v)
	switch t.Kind {
	case schema.Boolean:
		return v.Int != 0, true
	case schema.Int, schema.Long:
		return v.Int, true
	case schema.Float, schema.Double:
		return v.Float, v.Float != 0 && !math.IsInf(v.Float, 0)
	case schema.Decimal, schema.String:
		return text, utf8.ValidString(text)
	case schema.Time:
		return text, text != schema.EndOfDay
	case schema.Date, schema.Timestamp, schema.TimestampTZ, schema.TimestampNanos, schema.TimestampTZNanos:
		hasPlainYear := strings.IndexByte(text, '-') == len("2026")
		return strings.Replace(text, "Z", "+00:00", 1), hasPlainYear
	}
	return nil, false
}

// JSON returns a Portable predicate for encoding/json, in the older of Iceberg's two
// forms, which every server reads. It too may hold for more rows than e.
func (e *Expr) JSON() any {
	switch {
	case len(e.Terms) == 1:
		return e.Terms[0].JSON()
	case len(e.Terms) > 1:
		half := len(e.Terms) / 2 // parsers limit the depth
		left, right := &Expr{Op: e.Op, Terms: e.Terms[:half]}, &Expr{Op: e.Op, Terms: e.Terms[half:]}
		return map[string]any{"type": jsonOps[e.Op], "left": left.JSON(), "right": right.JSON()}
	case e.Column == nil:
		return e == True
	}
	test := map[string]any{"type": jsonOps[e.Op], "term": e.Column.FullName()}
	values := make([]any, len(e.Values))
	for i, v := range e.Values {
		values[i], _ = jsonLiteral(e.Column.Type, v)
	}
	switch {
	case e.Op == OpLike:
		test["type"], test["value"] = "starts-with", string(e.Pattern.prefix)
	case len(values) > 1:
		test["values"] = values
	case e.Op == OpIn:
		test["type"], test["value"] = "eq", values[0]
	case e.Op == OpNotIn:
		test["type"], test["value"] = "not-eq", values[0]
	case len(values) == 1:
		test["value"] = values[0]
	}
	return test
}

// FullName is the column's name as Iceberg spells it: with its parents and dots, and no quotes.
func (c *Column) FullName() string {
	var name strings.Builder
	for _, parent := range c.Parents {
		name.WriteString(parent.Name + ".")
	}
	return name.String() + c.Name
}

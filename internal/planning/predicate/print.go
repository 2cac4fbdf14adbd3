package predicate

import (
	"regexp"
	"slices"
	"strings"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/schema"
)

var spellings = map[Op]string{
	OpTrue: "true", OpFalse: "false", OpAnd: " AND ", OpOr: " OR ",
	OpIsNull: " IS NULL", OpNotNull: " IS NOT NULL", OpIsNaN: " IS NAN", OpNotNaN: " IS NOT NAN",
	OpLess: " < ", OpLessEqual: " <= ", OpGreater: " > ", OpGreaterEqual: " >= ",
	OpIn: " IN ", OpNotIn: " NOT IN ", OpLike: " LIKE ", OpNotLike: " NOT LIKE ",
}

// String writes e on one line, as text that can follow "where=" in a path.
// Under one schema, predicates with the same text mean the same.
func (e *Expr) String() string { return escape.Name(e.text()) }

func (e *Expr) text() string {
	if e.Op == OpSample {
		return e.sampleText()
	}
	if e.Column != nil {
		return e.Column.String() + e.testText()
	}
	if len(e.Terms) == 0 {
		return spellings[e.Op]
	}
	terms := make([]string, len(e.Terms))
	for i, term := range e.Terms {
		if terms[i] = term.text(); len(term.Terms) > 0 {
			terms[i] = "(" + terms[i] + ")"
		}
	}
	return strings.Join(terms, spellings[e.Op])
}

func (e *Expr) testText() string {
	if e.Pattern != nil {
		return spellings[e.Op] + quote(e.Pattern.text, "'")
	}
	values := make([]string, len(e.Values))
	for i, v := range e.Values {
		values[i] = e.Column.Type.Format(v)
		if e.Column.Type.Kind.Class() == schema.ClassBytes {
			values[i] = quote(values[i], "'")
		}
	}
	list := strings.Join(values, ", ")
	switch {
	case len(values) > 1:
		return spellings[e.Op] + "(" + list + ")"
	case e.Op == OpIn:
		return " = " + list
	case e.Op == OpNotIn:
		return " != " + list
	}
	return spellings[e.Op] + list
}

var (
	plainName     = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)
	reservedNames = []string{"not", "true", "false"}
)

// String writes the column's name as a predicate spells it.
func (c *Column) String() string {
	var parts []string
	for _, f := range append(slices.Clone(c.Parents), c.Field) {
		if plainName.MatchString(f.Name) && !slices.Contains(reservedNames, strings.ToLower(f.Name)) {
			parts = append(parts, f.Name)
		} else {
			parts = append(parts, quote(f.Name, `"`))
		}
	}
	return strings.Join(parts, ".")
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

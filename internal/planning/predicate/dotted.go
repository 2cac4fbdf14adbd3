package predicate

import (
	"cmp"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/pasted"
	"icebergfs/internal/schema"
)

var dottedOperators = map[string]Op{
	"eq": OpIn, "ne": OpNotIn, "lt": OpLess, "le": OpLessEqual, "gt": OpGreater, "ge": OpGreaterEqual,
	"in": OpIn, "like": OpLike, "null": OpIsNull, "notnull": OpNotNull,
}

// ParseDotted reads the text after "where.": a column, an operator and a value,
// with dots between them and no quotes. It splits before it decodes, so ~2C is
// a comma inside a member of an "in" list.
func ParseDotted(text string, scope Scope) (*Expr, error) {
	d, err := parseDotted(text, scope, time.Now())
	return d.expr, err
}

// A dotted is a test in the dotted spelling, and its pieces.
type dotted struct {
	expr *Expr
	term term

	column, word, value string // as typed, but for the case of the operator's word
	pinned              string // the whole text, with any date that was counted from today written out
}

func parseDotted(text string, scope Scope, now time.Time) (dotted, error) {
	if len(text) > MaxLength {
		return dotted{}, fault.Invalid("the predicate is longer than the limit of %d bytes", MaxLength)
	}
	parts := strings.Split(text, ".")
	var columnErr error
	for i := 1; i < len(parts) && i <= MaxDepth; i++ {
		word := strings.ToLower(pasted.Plain(parts[i]))
		if _, isOperator := dottedOperators[word]; !isOperator {
			continue
		}
		t, err := scope.dottedTerm(parts[:i])
		if err != nil {
			columnErr = cmp.Or(columnErr, err)
			continue
		}
		values := t.writeOutEach(parts[i+1:], now)
		e, err := t.dottedTest(word, values)
		if err != nil && t.column.Type.Kind == schema.Struct { // the word may be the name of one of its fields
			columnErr = cmp.Or(columnErr, err)
			continue
		} else if err != nil {
			return dotted{}, badPredicate(text, utf8.RuneCountInString(strings.Join(parts[:i+1], "."))+2, err)
		}
		return dotted{
			expr: e, term: t, column: strings.Join(parts[:i], "."), word: word, value: strings.Join(parts[i+1:], "."),
			pinned: strings.Join(append(parts[:i+1:i+1], values...), "."),
		}, nil
	}
	noOperator := errors.New("expected COLUMN.OP.VALUE, such as id.gt.4, where OP is eq, ne, lt, le, gt, ge, in, like, null or notnull")
	return dotted{}, badPredicate(text, 1, cmp.Or(columnErr, noOperator))
}

func (s Scope) dottedTerm(parts []string) (term, error) {
	name := make([]string, len(parts))
	for i, part := range parts {
		name[i] = escape.Decode(part)
	}
	t, err := s.term(name)
	if whole := strings.Join(name, "."); err != nil && strings.ContainsAny(whole, "(\"`“") {
		p := &parser{scanner: scanner{text: whole}, scope: s}
		t, err = p.term()
		if err == nil && p.rest() != "" {
			err = p.expected("an operator")
		}
	}
	return t, err
}

func (t term) dottedTest(word string, valueParts []string) (*Expr, error) {
	op, value := dottedOperators[word], strings.Join(valueParts, ".")
	texts := []string{value}
	switch takesNone := op == OpIsNull || op == OpNotNull; {
	case takesNone && value != "":
		return nil, errors.New(word + " takes no value")
	case takesNone:
		return t.test(op, false), nil
	case len(valueParts) == 0:
		return nil, errors.New("expected a dot and a value after " + word)
	case op == OpLike:
		return t.like(escape.Decode(value), false)
	case word == "in":
		texts = strings.Split(value, ",")
	}
	literals := make([]literal, len(texts))
	for i, text := range texts {
		l, err := t.literal(escape.Decode(text))
		if err != nil {
			return nil, err
		}
		literals[i] = l
	}
	if word == "in" {
		return t.in(literals, false)
	}
	return t.compare(op, literals[0], false)
}

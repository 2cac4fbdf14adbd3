package predicate

import (
	"errors"
	"fmt"

	"icebergfs/internal/schema"
)

// test reads what follows a term.
func (p *parser) test(t term, negated bool) (*Expr, error) {
	if p.symbol("<=>") {
		return p.notDistinct(t, negated)
	}
	if op, ok := p.operator(); ok {
		l, err := p.value(t)
		if err != nil {
			return nil, err
		}
		return t.compare(op, l, negated)
	}
	if p.keyword("is") {
		return p.is(t, negated != p.keyword("not"))
	}
	hasNot := p.keyword("not")
	switch {
	case p.keyword("in"):
		return p.in(t, negated != hasNot)
	case p.keyword("between"):
		return p.between(t, negated != hasNot)
	case p.keyword("like"):
		return p.like(t, negated != hasNot)
	case hasNot:
		return nil, p.expected("IN, BETWEEN or LIKE")
	case t.column.Type.Kind == schema.Boolean:
		return t.test(OpIn, negated, schema.Value{Int: 1}), nil
	case p.rest() == "":
		return nil, errors.New("no operator follows the column. A shell takes an unquoted > or < for a redirection: " +
			"quote the path, or write where." + t.column.String() + ".gt.VALUE")
	}
	return nil, p.expected("an operator such as =, <, IN, BETWEEN, LIKE or IS")
}

func (p *parser) value(t term) (literal, error) {
	w, err := p.word()
	if err != nil {
		return literal{}, err
	}
	return p.bind(t, w)
}

func (p *parser) bind(t term, w word) (literal, error) {
	text, err := w.textFor(t)
	if err != nil {
		return literal{}, err
	}
	p.noteDoubt(t, w, false)
	text, isRelative := t.writeOut(text, p.now)
	if isRelative {
		p.dates = append(p.dates, word{text: text, start: w.start, end: w.end})
	}
	return t.literal(text)
}

func (p *parser) like(t term, negated bool) (*Expr, error) {
	w, err := p.word()
	if err != nil {
		return nil, err
	}
	text, err := w.textFor(t)
	if err != nil {
		return nil, err
	}
	p.noteDoubt(t, w, true)
	return t.like(text, negated)
}

func (p *parser) is(t term, negated bool) (*Expr, error) {
	isBoolean := t.column.Type.Kind == schema.Boolean
	switch {
	case p.keyword("null"), isBoolean && p.keyword("unknown"):
		return t.test(OpIsNull, negated), nil
	case p.keyword("nan"):
		return t.isNaN(negated)
	case isBoolean && p.keyword("true"):
		return t.notDistinct(single(schema.Value{Int: 1}), negated)
	case isBoolean && p.keyword("false"):
		return t.notDistinct(single(schema.Value{}), negated)
	case p.keyword("distinct"):
		if !p.keyword("from") {
			return nil, p.expected("FROM")
		}
		return p.notDistinct(t, !negated)
	}
	return nil, p.expected("NULL, NAN, DISTINCT FROM, or TRUE or FALSE after a boolean")
}

func (p *parser) notDistinct(t term, negated bool) (*Expr, error) {
	w, err := p.word()
	if err != nil {
		return nil, err
	} else if w.isNull() {
		return t.test(OpIsNull, negated), nil
	}
	l, err := p.bind(t, w)
	if err != nil {
		return nil, err
	}
	return t.notDistinct(l, negated)
}

func (p *parser) in(t term, negated bool) (*Expr, error) {
	if !p.symbol("(") {
		return nil, p.expected(`"("`)
	}
	var literals []literal
	var previous word
	for more := true; more; more = p.symbol(",") {
		w, err := p.word()
		if err != nil {
			return nil, err
		} else if t.column.Type.Kind != schema.String && w.continues(previous) {
			return nil, fmt.Errorf("%s,%s may be one number or two; write %[1]s%[2]s, or put a space after the comma", previous.text, w.text)
		}
		l, err := p.bind(t, w)
		if err != nil {
			return nil, err
		}
		literals, previous = append(literals, l), w
	}
	if !p.symbol(")") {
		return nil, p.expected(`"," or ")"`)
	}
	return t.in(literals, negated)
}

func (p *parser) between(t term, negated bool) (*Expr, error) {
	low, err := p.value(t)
	if err != nil {
		return nil, err
	}
	if !p.keyword("and") {
		return nil, p.expected("AND")
	}
	high, err := p.value(t)
	if err != nil {
		return nil, err
	}
	return t.between(low, high, negated), nil
}

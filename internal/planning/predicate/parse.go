package predicate

import (
	"fmt"
	"strings"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/instant"
	"icebergfs/internal/base/pasted"
)

// Limits on a predicate. A name in a path is far below both.
const (
	MaxLength = 64 << 10
	MaxDepth  = 100
)

// Parse reads the text after "where=". Its errors give the position.
func Parse(text string, scope Scope) (*Expr, error) {
	return newParser(text, scope, time.Now()).predicate()
}

func newParser(text string, scope Scope, now time.Time) *parser {
	return &parser{scanner: scanner{text: escape.Decode(text)}, scope: scope, now: now}
}

func (p *parser) predicate() (*Expr, error) {
	if len(p.text) > MaxLength {
		return nil, fault.Invalid("the predicate is longer than the limit of %d bytes", MaxLength)
	}
	if _, err := p.scope.term([]string{"where"}); err != nil {
		p.reserved("where")
	}
	e, err := p.disjunction(false)
	if err == nil {
		if p.symbol(";"); p.rest() != "" {
			err = fmt.Errorf("%w (a value with spaces or any of , ( ) < > = ! needs single quotes)", p.expected("AND, OR or the end"))
		}
	}
	if err == nil {
		return e, nil
	}
	if odd := pasted.Find(p.text); odd != "" && !strings.Contains(err.Error(), odd) {
		err = fmt.Errorf("%w. The text holds %s; in plain characters it is: %s", err, odd, escape.Line(pasted.Plain(p.text)))
	}
	return nil, badPredicate(p.text, p.position(), err)
}

func badPredicate(text string, position int, cause error) error {
	return fault.Invalid("bad predicate %q at position %d: %v", text, position, cause)
}

// A parser binds as it reads. It carries NOT down to the tests as a flag,
// because negating "may match" afterwards would lose rows.
type parser struct {
	scanner
	scope Scope
	depth int

	now   time.Time
	dates []word // the literals that were counted from today, written out
	doubt string // see Doubt
}

func (p *parser) disjunction(negated bool) (*Expr, error) {
	terms, err := p.series("or", p.conjunction, negated)
	return all(!negated, terms...), err
}

func (p *parser) conjunction(negated bool) (*Expr, error) {
	terms, err := p.series("and", p.factor, negated)
	return all(negated, terms...), err
}

func (p *parser) series(separator string, item func(negated bool) (*Expr, error), negated bool) (terms []*Expr, _ error) {
	for more := true; more; more = p.keyword(separator) {
		e, err := item(negated)
		if err != nil {
			return nil, err
		}
		terms = append(terms, e)
	}
	return terms, nil
}

func (p *parser) factor(negated bool) (*Expr, error) {
	if p.depth++; p.depth > MaxDepth {
		return nil, fmt.Errorf("it is nested more than %d deep", MaxDepth)
	}
	defer func() { p.depth-- }()
	switch {
	case p.reserved("not"):
		return p.factor(!negated)
	case p.reserved("true"):
		return all(negated), nil
	case p.reserved("false"):
		return all(!negated), nil
	case p.symbol("("):
		e, err := p.disjunction(negated)
		if err == nil && !p.symbol(")") {
			err = p.expected(`AND, OR or ")"`)
		}
		return e, err
	}
	start := p.scanner
	t, err := p.term()
	if rest := start.rest(); typePrefix.MatchString(rest) || err != nil && strings.IndexAny(rest, "'‘’+-−–.0123456789") == 0 {
		p.scanner = start
		return p.literalFirst(negated)
	} else if err != nil {
		return nil, err
	}
	return p.test(t, negated)
}

// reserved reads a keyword, unless an operator follows and shows it to be a column.
func (p *parser) reserved(keyword string) bool {
	ahead := p.scanner
	if !ahead.keyword(keyword) || strings.IndexAny(ahead.rest(), "<>=!≤≥≠.") == 0 {
		return false
	}
	p.scanner = ahead
	return true
}

func (p *parser) term() (term, error) {
	name, err := p.name()
	if err != nil {
		return term{}, err
	}
	if !strings.HasPrefix(p.text[p.next:], "(") {
		return p.castOrColumn(name)
	}
	function := strings.TrimSuffix(strings.ToLower(strings.Join(name, ".")), "s")
	unit, known := periodFunctions[function]
	if !known {
		return term{}, fmt.Errorf("no function %q; there are year, month, day, date and hour", name[0])
	}
	p.next++
	if name, err = p.name(); err != nil {
		return term{}, err
	}
	t, err := p.scope.term(name)
	if err == nil && function == "cast" && (!p.keyword("as") || !p.keyword("date")) {
		err = p.expected("AS DATE, which is the only cast")
	}
	if err == nil {
		t, err = periodOf(t, unit)
	}
	if err == nil && !p.symbol(")") {
		err = p.expected(`")"`)
	}
	return t, err
}

// castOrColumn resolves a name, which may have run on into "::date".
func (p *parser) castOrColumn(name []string) (term, error) {
	t, err := p.scope.term(name)
	last := &name[len(name)-1]
	if column, cast, _ := strings.Cut(*last, "::"); err != nil && strings.EqualFold(cast, "date") {
		*last = column
		if t, err = p.scope.term(name); err == nil {
			return periodOf(t, instant.Day)
		}
	}
	return t, err
}

var mirrored = map[Op]Op{
	OpLess: OpGreater, OpGreater: OpLess, OpLessEqual: OpGreaterEqual, OpGreaterEqual: OpLessEqual, OpIn: OpIn, OpNotIn: OpNotIn,
}

func (p *parser) literalFirst(negated bool) (*Expr, error) {
	w, err := p.word()
	if err != nil {
		return nil, err
	}
	start := p.last
	op, ok := p.operator()
	if !ok {
		return nil, p.expected("an operator such as = or <")
	}
	t, err := p.term()
	if err != nil {
		return nil, err
	}
	p.last = start
	l, err := p.bind(t, w)
	if err != nil {
		return nil, err
	}
	return t.compare(mirrored[op], l, negated)
}

package predicate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"icebergfs/internal/schema"
)

// A Binder finds the column that an expression names, by its FullName or else by its field id.
type Binder func(name string, id int32) (*Column, error)

// FromJSON reads a predicate in either of Iceberg's JSON forms. It fails on whatever it cannot evaluate exactly.
//
// That logic has two values where SQL's has three: a comparison with NULL is false,
// and so its negation, such as not-eq, holds for NULL.
func FromJSON(text []byte, bind Binder) (*Expr, error) {
	var n node
	if err := json.Unmarshal(text, &n); err != nil {
		return nil, err
	}
	return n.predicate(bind, false)
}

// A node is any part of an expression: an object, or else a bare value.
type node struct {
	bare json.RawMessage
	object
}

type object struct {
	Type, Name, Transform string
	ID                    *int32
	DataType              string `json:"data-type"`

	Left, Right, Child, Term, Value, Values *node
}

func (n *node) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		n.bare = bytes.Clone(text)
		return nil
	}
	fields := json.NewDecoder(bytes.NewReader(text))
	fields.DisallowUnknownFields() // such as the arguments of a function
	return fields.Decode(&n.object)
}

// negations are the operators that Iceberg defines as the NOT of another.
var negations = map[string]string{"not-eq": "eq", "not-in": "in", "not-null": "is-null", "not-nan": "is-nan", "not-starts-with": "starts-with"}

func (n *node) predicate(bind Binder, negated bool) (*Expr, error) {
	if n == nil {
		return nil, errors.New("an operand is missing")
	}
	switch op := cmp.Or(n.Type, string(n.bare)); op {
	case "true", "false":
		return all(op == "false" != negated), nil // of no terms, AND is true and OR is false
	case "literal":
		return n.Value.predicate(bind, negated)
	case "not":
		return n.Child.predicate(bind, !negated)
	case "and", "or":
		left, leftErr := n.Left.predicate(bind, negated)
		right, rightErr := n.Right.predicate(bind, negated)
		if err := cmp.Or(leftErr, rightErr); err != nil {
			return nil, err
		}
		return all(op == "or" != negated, left, right), nil
	default:
		if positive, ok := negations[op]; ok {
			op, negated = positive, !negated
		}
		return n.test(op, bind, negated)
	}
}

var (
	orderings    = map[string]Op{"lt": OpLess, "lt-eq": OpLessEqual, "gt": OpGreater, "gt-eq": OpGreaterEqual}
	sidesSwapped = map[string]string{"eq": "eq", "lt": "gt", "lt-eq": "gt-eq", "gt": "lt", "gt-eq": "lt-eq"}
	likeText     = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)
)

func (n *node) test(op string, bind Binder, negated bool) (e *Expr, err error) {
	operand, constant := cmp.Or(n.Term, n.Child, n.Left), cmp.Or(n.Value, n.Values, n.Right)
	if n.Left != nil && n.Left.Type != "reference" { // in this form, bare text is a literal
		op, operand, constant = sidesSwapped[op], n.Right, n.Left
	}
	if operand == nil || operand != n.Term && operand.Type != "reference" {
		return nil, fmt.Errorf("%.40q is not a test of a column", n.Type)
	}
	t := term{}
	t.column, err = operand.column(bind)
	if err != nil {
		return nil, err
	}
	switch op {
	case "is-null":
		return t.test(OpIsNull, negated), nil
	case "is-nan":
		return t.isNaN(negated)
	}
	literals, err := constant.literals(t.column.Type)
	switch {
	case err != nil:
	case op == "in" || op == "eq" && len(literals) == 1:
		e, err = t.in(literals, negated)
	case op == "starts-with" && len(literals) == 1:
		e, err = t.like(likeText.Replace(string(literals[0].first.Bytes))+"%", negated)
	case orderings[op] != OpTrue && len(literals) == 1:
		e = t.order(orderings[op], literals[0], negated)
	default:
		err = fmt.Errorf("the operator %.40q with %d values is not known", n.Type, len(literals))
	}
	if err != nil || !negated {
		return e, err
	}
	return Or(e, t.test(OpIsNull, false)), nil
}

func (n *node) column(bind Binder) (*Column, error) {
	var name string
	switch {
	case n.Type == "" && json.Unmarshal(n.bare, &name) == nil:
		return bind(name, schema.NoID)
	case n.Term != nil && (n.Type == "reference" || n.Type == "transform" && n.Transform == "identity"):
		return n.Term.column(bind)
	case n.Type == "reference" && n.ID != nil:
		return bind("", *n.ID)
	case n.Type == "reference":
		return bind(n.Name, schema.NoID)
	}
	return nil, fmt.Errorf("the term %.40q is not a column", cmp.Or(n.Transform, n.Type))
}

// literals reads one constant, or a list of them.
func (n *node) literals(t schema.Type) (found []literal, _ error) {
	switch {
	case n == nil:
		return nil, errors.New("a value is missing")
	case n.Type == "literal" || n.Type == "literals":
		return cmp.Or(n.Value, n.Values).literals(t)
	case n.bare == nil:
		return nil, fmt.Errorf("%.40q is not a constant", n.Type)
	case n.bare[0] != '[':
		v, err := jsonValue(t, n.bare)
		return []literal{single(v)}, err
	}
	var list []*node
	if err := json.Unmarshal(n.bare, &list); err != nil {
		return nil, err
	}
	for _, item := range list {
		more, err := item.literals(t)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return found, nil
}

// belowMicros finds digits of a time that a column of microseconds would drop.
var belowMicros = regexp.MustCompile(`\.\d{6}0*[1-9]`)

func jsonValue(t schema.Type, text []byte) (v schema.Value, err error) {
	isText := text[0] == '"'
	hasMicros := t.Kind == schema.Time || t.Kind == schema.Timestamp || t.Kind == schema.TimestampTZ
	isExact := true
	switch {
	case !isText && (hasMicros || t.Kind == schema.Date): // Java writes days or microseconds where it has not bound the column
		v.Int, err = strconv.ParseInt(string(text), 10, 64)
	case !isText && (t.Kind.Class() == schema.ClassBytes || t.Kind.IsTimestamp()), hasMicros && belowMicros.Match(text):
		isExact = false
	default:
		v, err = schema.ValueFromJSON(t, text)
	}
	if err != nil || !isExact || v.Null || math.IsNaN(v.Float) {
		return v, fmt.Errorf("%.80s is not a value of type %s", text, t)
	}
	return v, nil
}

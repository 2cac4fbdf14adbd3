package parquet

import (
	"errors"
	"fmt"
	"math"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
)

// A Node is a field as Iceberg sees it: the repeated group inside a list or a
// map has no node of its own.
type Node struct {
	Field    schema.Field
	Children []*Node
	Leaf     *Leaf

	// The field has a row for each entry whose repetition level is at most
	// Repetition and whose definition level is at least exists. The row is null
	// below defined.
	Levels

	// Unusual is set where readers may not show the field as its Iceberg type.
	Unusual bool

	Element *Element
}

// Levels place a Node in the entries of the leaves under it.
type Levels struct{ Repetition, exists, Defined uint8 }

// Inside returns the levels of an element of the list that has these.
func (l Levels) Inside() Levels {
	return Levels{Repetition: l.Repetition + 1, exists: l.Defined + 1, Defined: l.Defined + 1}
}

// A Leaf is a column of pages.
type Leaf struct {
	Levels
	StoredType
	Index       int // among the chunks of a row group
	Path        []string
	TypeOrdered bool // the footer says that its bounds follow its type's order
}

// FirstLeaf returns the first at or under n.
func (n *Node) FirstLeaf() *Leaf {
	for n.Leaf == nil {
		n = n.Children[0]
	}
	return n.Leaf
}

// An Element is an entry of a footer's schema, with the entries under it.
type Element struct {
	Raw      thrift.Value
	fields   [spec.ElementLogical + 1]thrift.Value
	Children []*Element
}

func (e *Element) name() string     { return string(e.fields[spec.ElementName].Bytes()) }
func (e *Element) isRepeated() bool { return e.fields[spec.ElementRepetition].Int() == spec.Repeated }

// A Tree is the schema of a file.
type Tree struct {
	Columns []*Node
	Leaves  []*Leaf
}

// ParseSchema reads a footer's list of elements, which is depth first.
func ParseSchema(list thrift.Value) (*Tree, error) {
	if list.Len() == 0 || list.Len() > maxFields {
		return nil, fmt.Errorf("its schema has %d fields, and the limit is %d", list.Len(), maxFields)
	}
	elements := make([]Element, list.Len())
	for i, raw := range list.Elements() {
		elements[i].Raw = raw
		raw.Unpack(elements[i].fields[:])
	}
	if rest, err := link(elements, 0); err != nil {
		return nil, err
	} else if len(rest) > 0 {
		return nil, errors.New("its schema has fields outside the root")
	}
	t := new(Tree)
	var err error
	t.Columns, err = t.nodes(elements[0].Children, Levels{}, nil)
	return t, err
}

// link gives the first element its children, and returns the elements after them.
func link(elements []Element, depth int) (rest []Element, err error) {
	if depth > 2*schema.MaxDepth { // a list takes two levels
		return nil, fmt.Errorf("its schema is nested more than %d deep", 2*schema.MaxDepth)
	}
	parent, rest := &elements[0], elements[1:]
	for range parent.fields[spec.ElementChildren].Int() {
		if len(rest) == 0 {
			return nil, errors.New("its schema is cut short")
		}
		parent.Children = append(parent.Children, &rest[0])
		if rest, err = link(rest, depth+1); err != nil {
			return nil, err
		}
	}
	return rest, nil
}

func (t *Tree) nodes(elements []*Element, at Levels, path []string) (nodes []*Node, err error) {
	nodes = make([]*Node, len(elements))
	for i, e := range elements {
		if e.isRepeated() {
			nodes[i], err = t.bareList(e, at, path)
		} else {
			nodes[i], err = t.node(e, at, path)
		}
		if err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// bareList reads a repeated field that no list encloses: it is a required list of itself.
func (t *Tree) bareList(e *Element, at Levels, path []string) (*Node, error) {
	item, err := t.node(e, at.Inside(), path)
	if err != nil {
		return nil, err
	}
	list := &Node{Levels: at, Unusual: true, Element: e}
	list.Field = schema.Field{ID: item.Field.ID, Name: e.name(), Required: true}
	item.Field.ID = schema.NoID
	list.adopt(schema.List, []*Node{item})
	return list, nil
}

// Node reads one element. If it is repeated, the levels already say so.
func (t *Tree) node(e *Element, at Levels, path []string) (*Node, error) {
	n := &Node{Levels: at, Element: e}
	n.Field = schema.Field{ID: schema.NoID, Name: e.name(), Required: e.fields[spec.ElementRepetition].Int() != spec.Optional}
	if id := e.fields[spec.ElementID].IntOr(math.MinInt64); id == int64(int32(id)) {
		n.Field.ID = int32(id)
	}
	if !n.Field.Required {
		n.Defined++
	}
	path = append(path[:len(path):len(path)], e.name())
	if len(e.Children) > 0 {
		return n, t.group(n, path)
	}
	stored, err := parseType(e)
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", e.name(), err)
	}
	n.Leaf = &Leaf{Levels: n.Levels, StoredType: stored, Index: len(t.Leaves), Path: path}
	n.Field.Type, n.Unusual = stored.Iceberg, stored.unusual
	t.Leaves = append(t.Leaves, n.Leaf)
	return n, nil
}

// group follows the format's rules for lists and maps, those for old writers included.
func (t *Tree) group(n *Node, path []string) error {
	e, inner := n.Element, n.Element.Children[0]
	annotation, _ := e.annotation()
	wraps := len(e.Children) == 1 && inner.isRepeated()
	kind, members, at := schema.Struct, e.Children, n.Levels
	switch {
	case annotation == spec.LogicalVariant:
		kind = schema.Variant
	case !wraps || annotation != spec.LogicalList && annotation != spec.LogicalMap:
	case annotation == spec.LogicalMap && len(inner.Children) == 2:
		kind, members, at, path = schema.Map, inner.Children, at.Inside(), append(path, inner.name())
	case len(inner.Children) == 1 && !inner.Children[0].isRepeated() && inner.name() != "array" && inner.name() != e.name()+"_tuple":
		kind, members, at, path = schema.List, inner.Children, at.Inside(), append(path, inner.name())
	default: // two levels: the repeated field is the element
		item, err := t.node(inner, at.Inside(), path)
		if err == nil {
			n.Unusual = true
			n.adopt(schema.List, []*Node{item})
		}
		return err
	}
	children, err := t.nodes(members, at, path)
	if err == nil {
		n.adopt(kind, children)
		if kind == schema.Struct && isUnlabelledVariant(n) {
			n.Field.Type.Kind = schema.Variant
		}
	}
	return err
}

// adopt sets a node's children and type. A variant's type also lists its parts.
func (n *Node) adopt(kind schema.Kind, children []*Node) {
	switch kind {
	case schema.List:
		children[0].Field.Name = "element"
	case schema.Map:
		children[0].Field.Name, children[1].Field.Name = "key", "value"
	}
	n.Children, n.Field.Type = children, schema.Type{Kind: kind, Fields: fieldsOf(children)}
}

func fieldsOf(nodes []*Node) []schema.Field {
	fields := make([]schema.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = n.Field
	}
	return fields
}

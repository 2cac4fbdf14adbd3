package parquet

import (
	"context"
	"errors"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/schema"
)

// A cursor reads the leaves under one field, and assembles them.
type cursor struct {
	root     *assembler
	readers  []*leafReader
	variants []*assembler // those that have an unshredder
}

// An assembler builds the vectors of one node from the levels of a leaf under it.
type assembler struct {
	node       *Node
	reader     *leafReader
	children   []*assembler
	unshredder *unshredder

	vector column.Vector
	own    column.Vector // buffers, where the page's will not do
}

// Read implements column.File. A variant comes as a struct of all its parts,
// unless the projection names some or asks to unshred it.
func (f *File) Read(group int, field column.Projection, wanted []column.Range) (column.Cursor, error) {
	c := new(cursor)
	open := func(l *Leaf) (*leafReader, error) {
		r, err := f.newLeafReader(group, l, wanted)
		if err == nil {
			c.readers = append(c.readers, r)
		}
		return r, err
	}
	var err error
	if c.root, err = c.newAssembler(f, f.Columns[field.Index], field, open); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *cursor) newAssembler(f *File, n *Node, p column.Projection, open func(*Leaf) (*leafReader, error)) (a *assembler, err error) {
	a = &assembler{node: n}
	isVariant, picks := n.Field.Type.Kind == schema.Variant, p.Children
	if isVariant && p.Unshred && !n.isPlainVariant() {
		if a.unshredder, err = newUnshredder(n); err != nil {
			return nil, f.blameVariant(n, err)
		}
		c.variants, picks = append(c.variants, a), nil
	}
	if isVariant && len(picks) == 0 {
		picks = Everything(n.Children)
	}
	if len(picks) == 0 {
		a.reader, err = open(n.FirstLeaf())
		return a, err
	}
	for _, pick := range picks {
		child, err := c.newAssembler(f, n.Children[pick.Index], pick, open)
		if err != nil {
			return nil, err
		}
		a.children, a.own.Children = append(a.children, child), append(a.own.Children, &child.vector)
	}
	a.reader = a.children[0].reader
	return a, nil
}

// Everything projects the nodes and all that is under them.
func Everything(nodes []*Node) []column.Projection {
	picks := make([]column.Projection, len(nodes))
	for i, n := range nodes {
		picks[i] = column.Projection{Index: i, Children: Everything(n.Children)}
	}
	return picks
}

func (c *cursor) Next(ctx context.Context, rows column.Range) (*column.Vector, error) {
	for _, r := range c.readers {
		if rows.Start == rows.End {
			r.batch = Run{}
		} else if err := r.read(ctx, rows); err != nil {
			return nil, err
		}
	}
	if !c.root.assemble(int(rows.End - rows.Start)) {
		return nil, c.root.reader.fail(errors.New("its levels contradict each other or those of a column beside it"))
	}
	for _, a := range c.variants {
		if err := a.unshredder.unshred(&a.vector); err != nil {
			return nil, a.reader.stream.file.blameVariant(a.node, err)
		}
	}
	return &c.root.vector, nil
}

func (c *cursor) Close() {
	for _, r := range c.readers {
		r.release()
	}
	c.readers = nil
}

// assemble builds the vector, and reports whether it has as many rows as its parent expects.
func (a *assembler) assemble(rows int) bool {
	batch := &a.reader.batch
	if a.node.Leaf != nil && batch.Values.Len == batch.Entries && a.node.Field.Type.Kind != schema.Unknown {
		a.vector = batch.Values
		return a.vector.Len == rows
	}
	a.vector = column.Vector{Len: rows, Children: a.own.Children}
	if !a.findNulls(batch) {
		return false
	}
	switch a.node.Field.Type.Kind {
	case schema.Unknown:
		for i := range a.own.Nulls {
			a.own.Nulls[i] = true
		}
		a.vector.Nulls = a.own.Nulls
	case schema.List, schema.Map:
		if !a.findOffsets(batch) {
			return false
		}
		rows = int(a.vector.Offsets[rows])
	case schema.Struct, schema.Variant:
	default:
		return a.spreadValues(&batch.Values)
	}
	for _, child := range a.children {
		if !child.assemble(rows) {
			return false
		}
	}
	return true
}

func (a *assembler) findNulls(batch *Run) bool {
	at, nulls := a.node.Levels, packed.Resize(a.own.Nulls, batch.Entries)
	var seen uint8
	switch {
	case len(batch.Definitions) == 0:
		clear(nulls)
	case len(batch.Repetitions) == 0:
		for i, level := range batch.Definitions {
			nulls[i] = level < at.Defined
			seen |= packed.Bit(level < at.Defined)
		}
	default:
		nulls = nulls[:0]
		for i, level := range batch.Definitions {
			if level >= at.exists && batch.Repetitions[i] <= at.Repetition {
				nulls = append(nulls, level < at.Defined)
				seen |= packed.Bit(level < at.Defined)
			}
		}
	}
	if a.own.Nulls = nulls; seen != 0 {
		a.vector.Nulls = nulls
	}
	return len(nulls) == a.vector.Len
}

func (a *assembler) findOffsets(batch *Run) bool {
	at, inside := a.node.Levels, a.node.Inside()
	offsets, count, open := packed.Resize(a.own.Offsets, a.vector.Len+1)[:0], int32(0), false
	for i, level := range batch.Definitions {
		switch repetition := batch.Repetitions[i]; {
		case repetition <= at.Repetition:
			if open = level >= inside.exists; level >= at.exists {
				offsets = append(offsets, count)
			}
			count += int32(packed.Bit(open))
		case !open || level < inside.exists: // it goes on with a list that is null or empty
			return false
		case repetition == inside.Repetition:
			count++
		}
	}
	offsets = append(offsets, count)
	a.own.Offsets, a.vector.Offsets = offsets, offsets
	return true
}

// spreadValues puts each value at its row.
func (a *assembler) spreadValues(dense *column.Vector) (ok bool) {
	v, own := &a.vector, &a.own
	switch a.node.Field.Type.Kind.Class() {
	case schema.ClassInt:
		v.Ints, ok = spread(&own.Ints, dense.Ints, own.Nulls)
	case schema.ClassFloat:
		v.Floats, ok = spread(&own.Floats, dense.Floats, own.Nulls)
	case schema.ClassDecimal:
		v.Decimals, ok = spread(&own.Decimals, dense.Decimals, own.Nulls)
	default:
		v.Spans, ok = spread(&own.Spans, dense.Spans, own.Nulls)
		v.Data = dense.Data
	}
	return ok
}

func spread[T any](buffer *[]T, dense []T, nulls []bool) ([]T, bool) {
	spaced, next := packed.Resize(*buffer, len(nulls))[:len(nulls)], 0
	for i, null := range nulls {
		var value T
		if !null {
			if next >= len(dense) {
				return nil, false
			}
			value = dense[next]
			next++
		}
		spaced[i] = value
	}
	*buffer = spaced
	return spaced, next == len(dense)
}

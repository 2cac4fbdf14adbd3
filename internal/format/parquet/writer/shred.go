package writer

import (
	"icebergfs/internal/base/fault"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/schema"
)

// entries are the levels of some rows, as far as one node decides them.
type entries struct {
	repetitions []uint8 // empty outside lists
	definitions []uint8
	rows        []int32 // in the node's vector, of each entry that is defined so far
}

// A shredder takes the vectors of one node apart into levels and values.
type shredder struct {
	node     *parquet.Node
	children []*shredder // nil where no leaf below is wanted
	encoder  *chunkEncoder

	present, inner entries // buffers
}

// newShredder returns nil if encoderOf gives no encoder for any leaf under n.
func newShredder(n *parquet.Node, encoderOf func(*parquet.Leaf) *chunkEncoder) *shredder {
	s, wanted := &shredder{node: n}, false
	if n.Leaf != nil {
		s.encoder = encoderOf(n.Leaf)
		wanted = s.encoder != nil
	}
	for _, child := range n.Children {
		below := newShredder(child, encoderOf)
		s.children, wanted = append(s.children, below), wanted || below != nil
	}
	if !wanted {
		return nil
	}
	return s
}

// topLevel is the definition levels of a batch of rows before any node has seen them.
var topLevel [1024]uint8

// write adds those rows of a top-level field's vector, in steps after which a page may end.
func (s *shredder) write(v *column.Vector, rows []int32) error {
	step := min(max(v.Len*PageSize/(dataSize(v)+1), 1), len(topLevel))
	for len(rows) > 0 {
		n := min(step, len(rows))
		if err := s.shred(v, entries{definitions: topLevel[:n], rows: rows[:n]}); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

// dataSize estimates the bytes of a vector's values from a sample.
func dataSize(v *column.Vector) int {
	const stride = 16
	size := 8 * v.Len
	for i := 0; i < len(v.Spans); i += stride {
		if !v.IsNull(i) {
			size += min(stride, len(v.Spans)-i) * int(v.Spans[i].End-v.Spans[i].Start)
		}
	}
	for _, child := range v.Children {
		size += dataSize(child)
	}
	return size
}

func (s *shredder) shred(v *column.Vector, in entries) error {
	switch field := &s.node.Field; {
	case field.Type.Kind == schema.Unknown:
		in.rows = nil
	case !field.Required:
		in = s.dropNulls(v, in)
	case v.Nulls != nil:
		for _, row := range in.rows {
			if v.Nulls[row] {
				return fault.Corrupt("field %q is required, but holds a null", field.Name)
			}
		}
	}
	switch s.node.Field.Type.Kind {
	case schema.List, schema.Map:
		in = s.enterLists(v, in)
	}
	for i, child := range s.children {
		if child != nil {
			// A struct that was read for one leaf has only the child that leads there.
			if err := child.shred(v.Children[min(i, len(v.Children)-1)], in); err != nil {
				return err
			}
		}
	}
	if s.encoder != nil {
		return s.encoder.add(v, in)
	}
	return nil
}

// dropNulls raises the definition level of the entries that are not null here.
func (s *shredder) dropNulls(v *column.Vector, in entries) entries {
	defined, definitions := s.node.Defined, packed.Resize(s.present.definitions, len(in.definitions))
	s.present.definitions = definitions
	if v.Nulls == nil && len(in.rows) == len(definitions) {
		definitions[0] = defined
		for n := 1; n < len(definitions); n *= 2 {
			copy(definitions[n:], definitions[:n])
		}
		return entries{in.repetitions, definitions, in.rows}
	}
	rows, next, kept := packed.Resize(s.present.rows, len(in.rows)), 0, 0
	for i, level := range in.definitions {
		if level == defined-1 {
			row := in.rows[next]
			present := packed.Bit(!v.IsNull(int(row)))
			rows[kept] = row
			level, next, kept = level+present, next+1, kept+int(present)
		}
		definitions[i] = level
	}
	s.present.rows = rows
	return entries{in.repetitions, definitions, rows[:kept]}
}

// enterLists gives each element an entry of its own.
func (s *shredder) enterLists(v *column.Vector, in entries) entries {
	inside, out := s.node.Inside(), entries{s.inner.repetitions[:0], s.inner.definitions[:0], s.inner.rows[:0]}
	for i, level := range in.definitions {
		var repetition uint8
		var start, end int32
		if len(in.repetitions) > 0 {
			repetition = in.repetitions[i]
		}
		if level == s.node.Defined {
			start, end, in.rows = v.Offsets[in.rows[0]], v.Offsets[in.rows[0]+1], in.rows[1:]
		}
		if start == end {
			out.repetitions, out.definitions = append(out.repetitions, repetition), append(out.definitions, level)
		}
		for element := start; element < end; element++ {
			out.repetitions, out.definitions = append(out.repetitions, repetition), append(out.definitions, inside.Defined)
			out.rows, repetition = append(out.rows, element), inside.Repetition
		}
	}
	s.inner = out
	return out
}

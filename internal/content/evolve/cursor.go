package evolve

import (
	"context"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// Read is column.File's Read in the view's terms: the cursor gives vectors of the
// type of m.Field. The match is one that Match returned for this file.
func (s *Source) Read(file column.File, group int, m *Match, wanted []column.Range) (column.Cursor, error) {
	c := &cursor{file: s.Name, root: newShaper(m)}
	if m.Stored == nil {
		return c, nil
	}
	var err error
	c.stored, err = file.Read(group, m.Projection(), wanted)
	if err != nil {
		return nil, err
	}
	return c, nil
}

type cursor struct {
	file   string
	stored column.Cursor // nil for a constant
	root   *shaper
}

func (c *cursor) Next(ctx context.Context, rows column.Range) (*column.Vector, error) {
	if c.stored == nil {
		return c.root.repeat(int(rows.Len()), nil), ctx.Err()
	}
	v, err := c.stored.Next(ctx, rows)
	if err != nil {
		return nil, err
	}
	if v, err = c.root.shape(v); err != nil {
		return nil, fault.Unsupported("%s: column %q: %v", c.file, c.root.Field.Name, err)
	}
	return v, nil
}

func (c *cursor) Close() {
	if c.stored != nil {
		c.stored.Close()
	}
}

// A shaper turns the file's vectors of one field into the view's, and holds the
// memory for doing so.
type shaper struct {
	*Match
	children []*shaper
	out      column.Vector
	choices  *column.Vector // of a constant: its value, and then a null
	picks    []int32
}

func newShaper(m *Match) *shaper {
	s := &shaper{Match: m}
	for i := range m.Children {
		s.children = append(s.children, newShaper(&m.Children[i]))
	}
	if t := &m.Field.Type; m.Stored == nil || m.Stored.Type.Kind == schema.Unknown {
		s.choices = column.Empty(t)
		if m.Constant != nil {
			s.choices.Append(m.Constant, 0, 1)
		}
		s.choices.AppendValue(t, schema.Value{Null: true})
	}
	return s
}

func (s *shaper) shape(v *column.Vector) (_ *column.Vector, err error) {
	switch {
	case s.choices != nil:
		return s.repeat(v.Len, nil), nil
	case len(s.children) > 0:
		return s.shapeChildren(v)
	case s.Change == Converted:
		s.out.Len, s.out.Nulls = v.Len, v.Nulls
		s.out.Ints, err = rescale(s.out.Ints[:0], v, s.Stored.Type.Kind, s.Field.Type.Kind)
		return &s.out, err
	case s.Change == Narrowed:
		return v, checkFit(v, &s.Field.Type)
	case s.Change == Retyped && s.Stored.Type.Kind == schema.Binary:
		return v, checkLengths(v, &s.Field.Type)
	}
	return v, nil
}

func (s *shaper) shapeChildren(v *column.Vector) (*column.Vector, error) {
	s.out = column.Vector{Len: v.Len, Nulls: v.Nulls, Offsets: v.Offsets, Children: s.out.Children[:0]}
	stored := v.Children
	for _, child := range s.children {
		if child.Stored == nil {
			s.out.Children = append(s.out.Children, child.repeat(v.Len, v.Nulls))
			continue
		}
		shaped, err := child.shape(stored[0])
		if err != nil {
			return nil, err
		}
		s.out.Children, stored = append(s.out.Children, shaped), stored[1:]
	}
	return &s.out, nil
}

// repeat returns n rows of a constant, null where the struct around it is.
func (s *shaper) repeat(n int, parentNulls []bool) *column.Vector {
	if n > 0 && n == s.out.Len && parentNulls == nil && len(s.picks) == 0 {
		return &s.out // as the last call left it
	}
	s.picks = append(s.picks[:0], make([]int32, n)...)
	for i := range min(n, len(parentNulls)) {
		if parentNulls[i] {
			s.picks[i] = int32(s.choices.Len - 1)
		}
	}
	s.out.Reset()
	s.out.AppendRows(s.choices, s.picks)
	if parentNulls == nil {
		s.picks = s.picks[:0]
	}
	return &s.out
}

// Package splice lays out new Parquet files that reuse the pages of a stored one.
package splice

import (
	"fmt"
	"slices"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
)

// A Splice is the plan for a stored file under another schema: which of its
// chunks can be copied, and which must be encoded again. It is immutable.
type Splice struct {
	*parquet.Tree
	file      *parquet.File
	schema    thrift.Value
	sources   []source // by new leaf
	unchanged bool     // leaving aside field ids that the stored file lacks
	addsIDs   bool
}

// A source is the stored leaf behind a new one, if any.
type source struct {
	*parquet.Leaf
	sameValues bool     // its pages hold the values as the new leaf would
	levels     levelMap // nil if they hold its levels too
}

func (s source) copyable() bool { return s.sameValues && s.levels == nil }

// New plans a file of those fields. With nullsAsStored each is as nullable as it is stored, which spares changing pages.
func New(f *parquet.File, fields []schema.Field, origins []*writer.Origin, nullsAsStored bool) (*Splice, error) {
	s := &Splice{file: f, unchanged: true}
	var err error
	s.schema, s.Tree, err = writer.Describe(settle(f, schema.Type{Fields: fields}, f.Columns, origins, nullsAsStored), f.Columns, origins)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	s.sources = make([]source, len(s.Leaves))
	s.pair(s.Columns, f.Columns, origins, levelMap{0})
	for _, from := range s.sources {
		if from.Leaf != nil && from.Refusal != nil {
			return nil, f.Blame(from.Leaf, from.Refusal)
		}
	}
	return s, nil
}

// pair finds the source of each leaf.
func (s *Splice) pair(nodes, stored []*parquet.Node, origins []*writer.Origin, above levelMap) {
	s.unchanged = s.unchanged && len(nodes) == len(stored)
	for i, n := range nodes {
		old, below := writer.Locate(stored, origins, i)
		if old == nil || (old.Leaf == nil) != (n.Leaf == nil) {
			s.unchanged = false
			continue
		}
		s.unchanged = s.unchanged && old == stored[i] && looksAlike(n, old)
		s.addsIDs = s.addsIDs || old.Field.ID != n.Field.ID
		levels := above.under(n, old)
		switch {
		case n.Leaf != nil:
			s.sources[n.Leaf.Index] = source{old.Leaf, n.Repetition == old.Repetition && holdsPagesOf(&n.Leaf.StoredType, &old.Leaf.StoredType), levels.orNil()}
			s.unchanged = s.unchanged && s.sources[n.Leaf.Index].copyable()
		case writer.IsWholeVariant(old, below):
			s.pairAll(n, old, levels)
		default:
			s.pair(n.Children, old.Children, below, levels)
		}
	}
}

// pairAll pairs the leaves of a node with those of the one that it is a copy of.
func (s *Splice) pairAll(n, old *parquet.Node, levels levelMap) {
	if n.Leaf != nil {
		s.sources[n.Leaf.Index] = source{old.Leaf, true, levels.orNil()}
	}
	for i, child := range n.Children {
		s.pairAll(child, old.Children[i], levels.under(child, old.Children[i]))
	}
}

// looksAlike reports whether readers show two nodes alike, leaving their children aside.
func looksAlike(n, old *parquet.Node) bool {
	a, b := &n.Field, &old.Field
	sameID := a.ID == b.ID || b.ID == schema.NoID
	sameType := a.Type.Kind == b.Type.Kind && a.Type.Precision == b.Type.Precision
	return !old.Unusual && a.Name == b.Name && a.Required == b.Required && sameID && sameType
}

// holdsPagesOf reports whether pages of the old type, and their bounds, mean the same as t.
func holdsPagesOf(t, old *parquet.StoredType) bool {
	kind, oldKind := t.Iceberg.Kind, old.Iceberg.Kind
	return t.Physical == old.Physical && t.Width == old.Width && !old.IsConverted() &&
		kind.Class() == oldKind.Class() && kind.TicksPerSecond() == oldKind.TicksPerSecond() && t.Iceberg.Precision >= old.Iceberg.Precision
}

// Over returns the same plan on another handle of the stored file, or with nil on none.
func (s *Splice) Over(source storage.File) *Splice {
	over := *s
	over.file = s.file.Over(source)
	return &over
}

// ChangesNulls reports whether any field is more or less nullable than it is stored.
func (s *Splice) ChangesNulls() bool {
	return slices.ContainsFunc(s.sources, func(from source) bool { return from.levels != nil })
}

// AddsIDs reports whether the new file has field ids that the stored one does not.
func (s *Splice) AddsIDs() bool { return s.addsIDs }

// File returns the stored file.
func (s *Splice) File() *parquet.File { return s.file }

// A Layout is a file as pieces. Offsets in a footer are absolute, so any number
// of zeros may lie between the body and the footer.
type Layout struct {
	Body   []writer.Piece
	Footer writer.Piece
}

// Length returns the length of the file, with no zeros before its footer.
func (l Layout) Length() int64 { return writer.LengthOf(l.Body) + l.Footer.Length }

// AsStored lays a file out as it is.
func AsStored(f *parquet.File) Layout {
	footer := f.FooterSpan()
	return Layout{Body: []writer.Piece{writer.StoredPiece(parquet.Span{Offset: 0, Length: footer.Offset})}, Footer: writer.StoredPiece(footer)}
}

// WithoutProperties is AsStored with a footer that has no properties, and so is shorter.
func WithoutProperties(f *parquet.File, stash writer.Stash) (l Layout, err error) {
	fields := thrift.Fields{}
	for id, value := range f.Footer {
		fields[int16(id)] = value
	}
	delete(fields, spec.FileProperties)
	l = AsStored(f)
	l.Footer, err = writer.KeepFooter(stash, fields)
	return l, err
}

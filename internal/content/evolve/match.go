// Package evolve reads a data file under a schema other than the one it was
// written with. It matches the file's fields to the view's, and gives vectors
// of the view's types.
package evolve

import (
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// A Match says where one file holds a field of the view. It is immutable.
type Match struct {
	Field *schema.Field // the view's

	// Stored is the file's field, and Index its place among its siblings. Stored
	// is nil if the file lacks the field.
	Stored *schema.Field
	Index  int

	// Change compares the field's own type with Stored's, leaving Children aside.
	Change Change

	// Children follow column.Parts of the view's type, if the field is stored and is no shredded variant.
	Children []Match

	// Constant holds one row, the value of a field that is not stored. Rows in
	// which a struct around the field is null are null all the same.
	Constant *column.Vector
}

// A Source is a file, and what the table's metadata adds to it.
type Source struct {
	Name      string                 // for errors
	Fields    []schema.Field         // the file's own
	Mapping   []schema.MappedField   // the table's name mapping
	Constants map[int32]schema.Value // identity partition values by field id
	History   []*schema.Schema       // those that the file can have been written under
	Warn      func(message string)   // may be nil
}

// SourceOf describes one of a table's data files, which is open as data.
func SourceOf(table *scan.Table, file *scan.File, data column.File) Source {
	return Source{
		Name: file.Path, Fields: data.Fields(), Mapping: table.NameMapping, Constants: file.Constants,
		History: table.Written, Warn: table.Warn,
	}
}

// Match finds each of the view's fields in the file. A field that the file does
// not hold under its id is, in this order: its identity partition value, the
// field that the name mapping gives its id, its initial default, or null.
func (s *Source) Match(fields []schema.Field) ([]Match, error) {
	top := &level{parent: schema.NoID, stored: s.Fields, mapping: s.Mapping}
	hasID := func(id int32) bool { return id != schema.NoID }
	if len(fields) > 0 && len(s.Mapping) > 0 && lacksIDs(s.Fields) && !slices.ContainsFunc(s.idsOf(top), hasID) {
		return nil, fault.Unsupported("%s has no field ids, and the table's name mapping names none of its columns, such as %q; letter case counts",
			s.Name, s.Fields[0].Name)
	}
	return s.matchStruct(fields, top)
}

// matchStruct matches the view's fields at one level of the file.
func (s *Source) matchStruct(fields []schema.Field, l *level) ([]Match, error) {
	ids, stored := s.idsOf(l), l.stored
	const twice = -1
	places := make(map[int32]int, len(ids))
	for i, id := range ids {
		if _, taken := places[id]; taken {
			i = twice
		}
		places[id] = i
	}
	matches := make([]Match, len(fields))
	for i := range fields {
		field, name := &fields[i], l.prefix+fields[i].Name
		index, found := places[field.ID]
		_, isPartition := s.Constants[field.ID]
		mayBeStored := !isPartition && !schema.IsLineage(*field) && field.Type.Kind != schema.Unknown
		var err error
		switch {
		case index == twice:
			err = fault.Corrupt("%s: two columns have the id of %q, %d", s.Name, name, field.ID)
		case !found && mayBeStored && slices.ContainsFunc(stored, lacksID):
			if err = s.checkMiss(l, ids, field); err == nil {
				matches[i], err = s.matchAbsent(name, field)
			}
		case !found || field.Type.Kind == schema.Unknown || isPartition && stored[index].ID == schema.NoID:
			matches[i], err = s.matchAbsent(name, field)
		default:
			matches[i], err = s.matchStored(name, field, stored, index, mappingOf(l.mapping, field.ID).Fields)
		}
		if err != nil {
			return nil, err
		}
	}
	return matches, nil
}

func (s *Source) matchStored(name string, field *schema.Field, siblings []schema.Field, index int, mapping []schema.MappedField) (m Match, err error) {
	stored := &siblings[index]
	change, ok := changeOf(&stored.Type, &field.Type)
	if !ok {
		return m, fault.Unsupported("%s: column %q is stored as %s, which cannot be read as %s", s.Name, name, stored.Type, field.Type)
	}
	m = Match{Field: field, Stored: stored, Index: index, Change: change}
	if stored.Type.Kind == schema.Unknown {
		return m, nil
	}
	switch field.Type.Kind {
	case schema.Struct:
		m.Children, err = s.matchStruct(field.Type.Fields, &level{name + ".", field.ID, stored.Type.Fields, mapping})
	case schema.Variant:
		if column.IsShredded(&stored.Type) {
			m.Change = Retyped // the file's reader puts it together
		} else {
			m.Children, err = s.matchVariant(name, field, stored)
		}
	case schema.List, schema.Map:
		// These parts cannot be dropped or replaced, so their place identifies them.
		m.Children = make([]Match, len(field.Type.Fields))
		for i := 0; i < len(m.Children) && err == nil; i++ {
			part := &field.Type.Fields[i]
			m.Children[i], err = s.matchStored(name+"."+part.Name, part, stored.Type.Fields, i, mappingOf(mapping, part.ID).Fields)
		}
	}
	return m, err
}

// matchVariant finds the parts of a variant by name, since they have no ids. A
// file that does not list them gives them by itself.
func (s *Source) matchVariant(name string, field, stored *schema.Field) ([]Match, error) {
	if stored.Type.Kind == schema.Variant && len(stored.Type.Fields) == 0 {
		return nil, nil
	}
	parts := column.Parts(&field.Type)
	matches := make([]Match, len(parts))
	for i := range parts {
		index := slices.IndexFunc(stored.Type.Fields, func(f schema.Field) bool { return f.Name == parts[i].Name })
		if index < 0 || len(stored.Type.Fields) != len(parts) {
			return nil, fault.Unsupported("%s: column %q is stored as %s, which cannot be read as a variant", s.Name, name, stored.Type)
		}
		var err error
		if matches[i], err = s.matchStored(name+"."+parts[i].Name, &parts[i], stored.Type.Fields, index, nil); err != nil {
			return nil, err
		}
	}
	return matches, nil
}

func (s *Source) matchAbsent(name string, field *schema.Field) (Match, error) {
	constant := column.Empty(&field.Type)
	if err := s.appendConstant(constant, field, field.InitialDefault); err != nil {
		return Match{}, fault.Corrupt("%s lacks column %q, whose partition value or initial default is malformed: %v", s.Name, name, err)
	}
	if _, isPartition := s.Constants[field.ID]; field.Required && constant.IsNull(0) && !isPartition {
		return Match{}, fault.Corrupt("%s lacks column %q (id %d), which is required and has no initial default", s.Name, name, field.ID)
	}
	return Match{Field: field, Index: -1, Constant: constant}, nil
}

// Unchanged reports whether the field and all its parts are stored with the
// view's types. Their names and order may differ, and the file may hold more.
func (m *Match) Unchanged() bool {
	return m.Stored != nil && m.Change == Same &&
		!slices.ContainsFunc(m.Children, func(child Match) bool { return !child.Unchanged() })
}

// Projection returns what must be read of a stored field.
func (m *Match) Projection() column.Projection {
	p := column.Projection{Index: m.Index, Unshred: m.Stored.Type.Kind == schema.Variant && len(m.Stored.Type.Fields) > 0}
	for i := range m.Children {
		if child := &m.Children[i]; child.Stored != nil {
			p.Children = append(p.Children, child.Projection())
		}
	}
	return p
}

// Only returns a top-level column that holds nothing but leaf, given the structs
// around leaf, outermost first. Reading it costs no more than reading leaf.
func Only(parents []schema.Field, leaf schema.Field) schema.Field {
	for _, parent := range slices.Backward(parents) {
		parent.Type.Fields = []schema.Field{leaf}
		leaf = parent
	}
	return leaf
}

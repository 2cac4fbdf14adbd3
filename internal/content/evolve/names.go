package evolve

import (
	"fmt"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/schema"
)

// This file is about columns that carry no field id, and so are found by name.
// The danger is a miss: a column that is not found reads as NULL, with no error.

// A level is the columns of a file, or the fields of one of its structs.
type level struct {
	prefix  string // of their names in errors
	parent  int32  // the struct's id in the view, or schema.NoID at the top
	stored  []schema.Field
	mapping []schema.MappedField
}

// siblings returns every field that the level has had in any schema.
func (s *Source) siblings(l *level) (all []schema.Field) {
	for _, version := range s.History {
		if l.parent == schema.NoID {
			all = append(all, version.Fields...)
		} else if path := schema.Path(version.Fields, l.parent); path != nil {
			all = append(all, path[len(path)-1].Type.Fields...)
		}
	}
	return all
}

// inferMapping stands in for a mapping that the table lacks. It holds each name that only one field can ever have had.
func (s *Source) inferMapping(l *level) (mapping []schema.MappedField) {
	const several = schema.NoID
	owners := map[string]int32{}
	for _, f := range s.siblings(l) {
		if id, taken := owners[f.Name]; taken && id != f.ID {
			f.ID = several
		}
		owners[f.Name] = f.ID
	}
	forgotten := s.firstForgottenID()
	for name, id := range owners {
		if id != several && id < forgotten {
			mapping = append(mapping, schema.MappedField{ID: &id, Names: []string{name}})
		}
	}
	return mapping
}

// firstForgottenID returns the least id that no schema has. Ids are given in turn, so
// a field with that id went with a removed schema, and any later one may have taken its name.
func (s *Source) firstForgottenID() int32 {
	known := map[int32]bool{}
	var note func(fields []schema.Field)
	note = func(fields []schema.Field) {
		for _, f := range fields {
			known[f.ID] = true
			note(f.Type.Fields)
		}
	}
	for _, version := range s.History {
		note(version.Fields)
	}
	id := int32(1)
	for known[id] {
		id++
	}
	return id
}

// checkMiss is called for a field that the level does not hold, given the ids that were found for its columns.
// It fails if the field may be there all the same.
func (s *Source) checkMiss(l *level, ids []int32, field *schema.Field) error {
	siblings := append(s.siblings(l), *field)
	wasNamed := func(id int32, same func(a, b string) bool, name string) bool {
		return slices.ContainsFunc(siblings, func(f schema.Field) bool { return f.ID == id && same(f.Name, name) })
	}
	exactly := func(a, b string) bool { return a == b }
	for i, stored := range l.stored {
		name, isNamesake := l.prefix+stored.Name, wasNamed(field.ID, exactly, stored.Name)
		switch isMapped := ids[i] != schema.NoID; {
		case stored.ID != schema.NoID:
		case len(l.mapping) == 0 && !isMapped && (lacksIDs(l.stored) || wasNamed(field.ID, strings.EqualFold, stored.Name)):
			return fault.Unsupported("%s: column %q has no field id, and the table has no name mapping for it (%s); its schemas leave in doubt whether that is %q",
				s.Name, name, mappingProperty, l.prefix+field.Name)
		case isMapped && isNamesake && !wasNamed(ids[i], exactly, stored.Name):
			return fault.Corrupt("%s: the table's name mapping (%s) gives column %q the id %d, and its schema gives it %d: correct the mapping",
				s.Name, mappingProperty, name, ids[i], field.ID)
		case !isMapped && isNamesake:
			s.warn("column %q is stored, but is read as absent, since the table's name mapping (%s) does not name it", name, mappingProperty)
		case !isMapped && (wasNamed(field.ID, strings.EqualFold, stored.Name) || mapsIgnoringCase(l.mapping, field.ID, stored.Name)):
			s.warn("column %q is read as absent from files that store it as %q, since letter case counts: add that spelling to the table's name mapping (%s)",
				l.prefix+field.Name, name, mappingProperty)
		}
	}
	return nil
}

const mappingProperty = "schema.name-mapping.default"

func (s *Source) warn(format string, args ...any) {
	if s.Warn != nil {
		s.Warn(fmt.Sprintf(format, args...))
	}
}

func mapsIgnoringCase(mapping []schema.MappedField, id int32, name string) bool {
	return slices.ContainsFunc(mappingOf(mapping, id).Names, func(mapped string) bool { return strings.EqualFold(mapped, name) })
}

// mappingOf returns the zero MappedField for an id that the mapping lacks.
func mappingOf(mapping []schema.MappedField, id int32) schema.MappedField {
	for _, field := range mapping {
		if field.ID != nil && *field.ID == id {
			return field
		}
	}
	return schema.MappedField{}
}

func lacksID(f schema.Field) bool { return f.ID == schema.NoID }

// lacksIDs reports whether there are fields, and none has an id.
func lacksIDs(fields []schema.Field) bool {
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(f schema.Field) bool { return !lacksID(f) })
}

// idsOf returns the id of each stored field: its own, or else the one that its name gives it.
func (s *Source) idsOf(l *level) []int32 {
	ids := make([]int32, len(l.stored))
	for i := range l.stored {
		ids[i] = l.stored[i].ID
	}
	if !slices.Contains(ids, schema.NoID) {
		return ids
	}
	mapping := l.mapping
	if len(mapping) == 0 {
		mapping = s.inferMapping(l)
	}
	mapped := map[string]int32{}
	for _, field := range mapping {
		// A field that carries the id itself leaves none for the mapping to give.
		if field.ID != nil && !slices.Contains(ids, *field.ID) {
			for _, name := range field.Names {
				mapped[name] = *field.ID
			}
		}
	}
	for i := range l.stored {
		if id, ok := mapped[l.stored[i].Name]; ok && ids[i] == schema.NoID {
			ids[i] = id
		}
	}
	return ids
}

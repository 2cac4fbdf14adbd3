package metadata

import (
	"slices"

	"icebergfs/internal/planning/partition"
	"icebergfs/internal/schema"
)

// A field whose type was replaced
//
// CREATE OR REPLACE keeps the id of a column that keeps its name, whatever its new
// type. A manifest's bounds and partition values do not say which type they have, and
// the int 7 is a valid string or date too. So they are believed only under the type
// that their snapshot and its ancestors gave the field, or a promotion of it.

// A family is the types whose bounds and partition values can be read as one another's.
type family struct {
	kind  schema.Kind
	scale int
}

func familyOf(t *schema.Type) family {
	switch t.Kind {
	case schema.Int:
		return family{kind: schema.Long}
	case schema.Float:
		return family{kind: schema.Double}
	}
	return family{t.Kind, t.Scale}
}

// retypings are the fields that have had types of more than one family.
type retypings struct {
	families map[int32]map[int]family // by field id, and then by schema id
	lineages map[int64][]int          // by snapshot id, the schemas that it and its ancestors were committed with
	anywhere []int                    // those of all snapshots
}

func (t *Table) findRetypings() *retypings {
	r := &retypings{families: map[int32]map[int]family{}, lineages: map[int64][]int{}}
	if len(t.Schemas) == 1 {
		return r
	}
	latest := map[int32]family{}
	t.eachTypedLeaf(func(_ int, id int32, f family) {
		if other, seen := latest[id]; seen && other != f {
			r.families[id] = map[int]family{}
		}
		latest[id] = f
	})
	if len(r.families) == 0 {
		return r
	}
	t.eachTypedLeaf(func(schemaID int, id int32, f family) {
		if bySchema := r.families[id]; bySchema != nil {
			bySchema[schemaID] = f
		}
	})
	for _, s := range t.Snapshots {
		r.anywhere = union(r.anywhere, r.trace(t, s))
	}
	return r
}

// eachTypedLeaf passes over the type unknown, which has no values.
func (t *Table) eachTypedLeaf(visit func(schemaID int, id int32, f family)) {
	for _, s := range t.Schemas {
		for leaf := range schema.Leaves(s.Fields) {
			if leaf.Type.Kind != schema.Unknown {
				visit(s.ID, leaf.ID, familyOf(&leaf.Type))
			}
		}
	}
}

// trace fills in the lineage of s, and returns it.
func (r *retypings) trace(t *Table, s *Snapshot) []int {
	if s == nil {
		return nil
	}
	if _, known := r.lineages[s.ID]; !known {
		r.lineages[s.ID] = nil // in case the parents run in a circle
		r.lineages[s.ID] = union(r.trace(t, t.Parent(s)), t.schemaIDsOf(s))
	}
	return r.lineages[s.ID]
}

// schemaIDsOf returns them all if a snapshot does not say which it was committed with.
func (t *Table) schemaIDsOf(s *Snapshot) (ids []int) {
	if s.SchemaID != nil && t.SchemaByID(*s.SchemaID) != nil {
		return []int{*s.SchemaID}
	}
	for _, each := range t.Schemas {
		ids = append(ids, each.ID)
	}
	return ids
}

// union returns ids itself if it lacks nothing, so that most snapshots share one slice.
func union(ids, more []int) []int {
	for _, id := range more {
		if !slices.Contains(ids, id) {
			ids = append(slices.Clip(ids), id)
		}
	}
	return ids
}

// HasRetypedFields reports whether IsRetyped can be true of any field.
func (t *Table) HasRetypedFields() bool { return len(t.retypings().families) > 0 }

// IsRetyped reports whether files of a snapshot may have been written while the field had a
// type that is no promotion of this one, nor the reverse. A nil snapshot stands for them all.
func (t *Table) IsRetyped(s *Snapshot, id int32, typ *schema.Type) bool {
	r := t.retypings()
	if r.families[id] == nil {
		return false
	}
	schemas := r.anywhere
	if t.Holds(s) {
		schemas = r.lineages[s.ID]
	} else if s != nil {
		schemas = t.schemaIDsOf(s)
	}
	return slices.ContainsFunc(schemas, func(schemaID int) bool {
		written, hasField := r.families[id][schemaID]
		return hasField && written != familyOf(typ) && !t.isPromotedDate(id, written, typ)
	})
}

// isPromotedDate is for version 3's date that became a timestamp. Its bounds are told apart by their
// length, and its year, month or day is the same. Any other partition of it is not.
func (t *Table) isPromotedDate(id int32, written family, typ *schema.Type) bool {
	if written.kind != schema.Date || !typ.Kind.IsTimestamp() || typ.Kind.HasZone() {
		return false
	}
	for _, spec := range t.Specs {
		for _, f := range spec.Fields {
			if f.SourceID == id && f.Transform.Kind != partition.Period && f.Transform.Kind != partition.Void {
				return false
			}
		}
	}
	return true
}

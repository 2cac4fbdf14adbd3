package metadata

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// A Revision is a snapshot and the schema that it is read under.
type Revision struct {
	Snapshot *Snapshot // nil for the empty table
	Schema   *schema.Schema
}

// Revision resolves "current", a snapshot id, a branch or a tag, followed by a
// "^" for each step to the snapshot before. Branches have the current schema, and the
// others that of their snapshot.
func (t *Table) Revision(text string) (Revision, error) {
	name := text
	if _, isRef := t.Refs[name]; !isRef {
		name = strings.TrimRight(text, "^")
	}
	r, err := t.namedRevision(name)
	for steps := len(text) - len(name); steps > 0 && err == nil; steps-- {
		if t.IsFirst(r.Snapshot) {
			return r, fault.NotFound("%q goes back past the first snapshot; leave the left side of a range empty to start from the empty table", text)
		}
		r, err = t.before(r.Snapshot)
	}
	return r, err
}

func (t *Table) namedRevision(name string) (Revision, error) {
	if name == "current" {
		return Revision{t.Current, t.Schema}, nil
	}
	id, err := strconv.ParseInt(name, 10, 64)
	if _, isRef := t.Refs[name]; isRef && (err != nil || t.Snapshot(id) == nil) {
		return t.RefRevision(name)
	}
	if err == nil {
		return t.RevisionByID(id)
	}
	names := append(slices.Sorted(maps.Keys(t.Refs)), "current")
	return Revision{}, fault.NotFound("%q is not a snapshot id, a branch, a tag or current%s", name, predicate.Suggest(name, names))
}

// RefRevision resolves a branch or a tag that the table has.
func (t *Table) RefRevision(name string) (Revision, error) {
	ref := t.Refs[name]
	r, err := t.RevisionByID(ref.SnapshotID)
	if !ref.IsTag() {
		r.Schema = t.Schema
	}
	return r, err
}

// RevisionByID resolves a snapshot id.
func (t *Table) RevisionByID(id int64) (Revision, error) {
	if s := t.Snapshot(id); s != nil {
		return Revision{s, t.SchemaOf(s)}, nil
	}
	// Once any snapshot has expired, an id that is not here may be one of those.
	if t.hasLostSnapshots() {
		return Revision{}, fault.Stale("snapshot %d has expired, or never was; history.tsv lists those that the table has", id)
	}
	return Revision{}, fault.NotFound("the table has no snapshot %d; history.tsv lists those that it has", id)
}

// SchemasUpTo returns the schemas that were added no later than the revision's
// own, or than any in use when its snapshot was committed. That goes by their
// ids, since some catalogs list schemas in no order.
func (t *Table) SchemasUpTo(r Revision) []*schema.Schema {
	last := r.Schema.ID
	isLater := func(s *schema.Schema) bool { return s.ID > last }
	if !slices.ContainsFunc(t.Schemas, isLater) { // the usual case, which spares a look at every snapshot
		return t.Schemas
	}
	for _, s := range t.Snapshots {
		if r.Snapshot == nil || s.Millis > r.Snapshot.Millis {
			break
		} else if s.SchemaID == nil {
			return t.Schemas
		}
		last = max(last, *s.SchemaID)
	}
	return slices.DeleteFunc(slices.Clone(t.Schemas), isLater)
}

package grammar

import (
	"path"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
)

// A Source is the files that a query starts from.
type Source struct {
	Kind     SourceKind
	Table    memo.Key           // of the table, or for Retained of one state of it
	Revision metadata.Revision  // whose files they are
	Other    *metadata.Snapshot // the other end of a range; nil for the empty table
	Parent   *metadata.Snapshot // of the revision, whose counts bear witness to its own
}

// A SourceKind says which of a revision's files a Source has.
type SourceKind uint8

// The kinds of source.
const (
	Snapshot   SourceKind = iota // all
	Difference                   // those that the other end lacks, or has with other deletes
	Changes                      // as Difference, and read as the rows that changed
	Appended                     // those that were appended after the other end
	Retained                     // those of every snapshot
)

func newQuery(state *funnel.Table, kind SourceKind, r metadata.Revision, other *metadata.Snapshot, names ...string) Query {
	return Query{Source: Source{kind, state.Key(), r, other, state.Parent(r.Snapshot)}, Limit: -1, path: path.Join(names...)}
}

// OfSnapshot returns the query of snapshots/<name>.
func OfSnapshot(state *funnel.Table, r metadata.Revision, name string) Query {
	return newQuery(state, Snapshot, r, nil, "snapshots", name)
}

// OfRetained returns the query of retained/, which is of this one state of the table.
func OfRetained(state *funnel.Table) Query {
	q := newQuery(state, Retained, metadata.Revision{Schema: state.RetainedSchema()}, nil, "retained")
	q.Source.Table, q.Form.Raw = state.Version(), true
	return q
}

// A Range is two snapshots to compare. Both are read under the schema of its end.
type Range struct {
	From *metadata.Snapshot // nil for the empty table
	To   metadata.Revision
}

// Added returns the query of diff/<range>/added.
func (r Range) Added(state *funnel.Table) Query {
	return newQuery(state, Difference, r.To, r.From, "diff", r.String(), "added")
}

// Removed returns the query of diff/<range>/removed.
func (r Range) Removed(state *funnel.Table) Query {
	return newQuery(state, Difference, metadata.Revision{Snapshot: r.From, Schema: r.To.Schema}, r.To.Snapshot, "diff", r.String(), "removed")
}

// Appended returns the query of appended/<range>.
func (r Range) Appended(state *funnel.Table) Query {
	return newQuery(state, Appended, r.To, r.From, "appended", r.String())
}

// Changes returns the query of changes/<range>.
func (r Range) Changes(state *funnel.Table) Query {
	return newQuery(state, Changes, r.To, r.From, "changes", r.String())
}

package delegated

import (
	"fmt"
	"slices"

	"icebergfs/internal/catalog"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// names keeps both sides meaning the same column. The protocol goes by name, and a
// server may look a name up in the current schema or in the snapshot's, whichever it
// was told. After a rename those differ, so a name is used only where it cannot mislead.
type names struct {
	view       *schema.Schema
	isCurrent  bool                             // the view has the table's current schema
	candidates []map[string][]*predicate.Column // by full name, in each schema that a server may use
}

func newNames(table *metadata.Table, r metadata.Revision) *names {
	n := &names{view: r.Schema, isCurrent: r.Schema.ID == table.Schema.ID}
	schemas := []*schema.Schema{table.Schema}
	if r.Snapshot != nil {
		schemas = append(schemas, table.SchemaOf(r.Snapshot))
	}
	for _, s := range schemas {
		byName := map[string][]*predicate.Column{}
		index(byName, nil, s.Fields)
		n.candidates = append(n.candidates, byName)
	}
	return n
}

func index(byName map[string][]*predicate.Column, parents, fields []schema.Field) {
	for _, f := range fields {
		column := &predicate.Column{Field: f, Parents: parents}
		byName[column.FullName()] = append(byName[column.FullName()], column)
		if f.Type.Kind == schema.Struct {
			index(byName, append(slices.Clip(parents), f), f.Type.Fields)
		}
	}
}

// isShared reports whether a column of the view has the same name and type to any server.
func (n *names) isShared(column *predicate.Column) bool {
	return !slices.ContainsFunc(n.candidates, func(byName map[string][]*predicate.Column) bool {
		found := byName[column.FullName()]
		return len(found) != 1 || found[0].ID != column.ID || found[0].Type.Kind != column.Type.Kind
	})
}

// bind is the predicate.Binder of a residual.
func (n *names) bind(name string, id int32) (*predicate.Column, error) {
	for _, byName := range n.candidates {
		for _, found := range byName[name] {
			if id != schema.NoID && id != found.ID {
				return nil, fmt.Errorf("the name %q has stood for two columns", name)
			}
			id = found.ID
		}
	}
	if column := predicate.ColumnByID(n.view.Fields, id); column != nil {
		return column, nil
	}
	if name == "" {
		name = fmt.Sprint("#", id)
	}
	return nil, fmt.Errorf("the schema has no column %q", name)
}

// scan selects the filter's columns too, since a server may leave all others out of
// the files that it makes. If one of them has no shared name, it asks for all.
func (n *names) scan(r Request, filter *predicate.Expr) catalog.Scan {
	s := catalog.Scan{UseSnapshotSchema: !n.isCurrent}
	if r.Revision.Snapshot != nil {
		s.SnapshotID = &r.Revision.Snapshot.ID
	}
	if filter != predicate.True {
		s.Filter = filter.JSON()
	}
	needed := slices.Clone(r.Columns)
	for _, column := range r.Filter.Columns() {
		needed = append(needed, append(slices.Clip(column.Parents), column.Field)[0])
	}
	for _, f := range needed {
		if !n.isShared(&predicate.Column{Field: f}) {
			s.Select = nil
			break
		}
		if !slices.Contains(s.Select, f.Name) {
			s.Select = append(s.Select, f.Name)
		}
	}
	return s
}

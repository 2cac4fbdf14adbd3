package grammar

import (
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/content/changes"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/schema"
)

func chooseColumns(q Query, m Match, table *metadata.Table) (_ Query, err error) {
	choices, history := q.Fields(), table.Schemas
	if q.Columns != nil {
		history = nil // a column that an earlier select left out would pass for a dropped one
	}
	if m.Word == "except." {
		q.Columns, err = rows.Except(&schema.Schema{Fields: choices}, m.Argument, history...)
		return q, err
	}
	if q.Columns == nil {
		choices = withLineage(table, choices)
	}
	q.Columns, err = rows.Select(&schema.Schema{Fields: slices.Concat(choices, q.changeFields())}, m.Argument, history...)
	return q, err
}

func pairBy(q Query, m Match, table *metadata.Table) (_ Query, err error) {
	s := q.Source.Revision.Schema
	if m.Word == "key." {
		q.Form.Key, err = rows.Key(&schema.Schema{Fields: withLineage(table, s.Fields)}, m.Argument, table.Schemas...)
		return q, err
	}
	q.Form.Key = rows.WithIDs(s.Fields, s.Identifiers)
	if q.Form.Key == nil {
		return q, fault.Invalid("key: the table has no identifier fields, so name the columns, as in key.id")
	}
	return q, nil
}

// withLineage adds the columns that a version 3 table has besides its own.
func withLineage(table *metadata.Table, columns []schema.Field) []schema.Field {
	if table.FormatVersion < 3 {
		return columns
	}
	return slices.Concat(columns, schema.LineageFields)
}

// changeFields are the columns that follow the table's own in changed rows.
func (q Query) changeFields() []schema.Field {
	switch {
	case q.Source.Kind != Changes:
		return nil
	case q.Form.ByCommit:
		return []schema.Field{changes.TypeField, changes.OrdinalField, changes.SnapshotField}
	}
	return []schema.Field{changes.TypeField}
}

// RowFields returns the columns of rows.csv and the like: those that were chosen, and then any of a change that were not.
func (q Query) RowFields() ([]schema.Field, error) {
	all := slices.Clip(q.Fields())
	for _, added := range q.changeFields() {
		switch i := slices.IndexFunc(all, func(f schema.Field) bool { return strings.EqualFold(f.Name, added.Name) }); {
		case i < 0:
			all = append(all, added)
		case all[i].ID != added.ID:
			return nil, fault.Invalid("the table has a column %q of its own; leave it out with except.%[1]s", all[i].Name)
		}
	}
	return all, nil
}

// checkFileFields fails if Hive folders would give every column, and leave their files none.
func (q Query) checkFileFields() error {
	given := slices.Clone(q.Form.Hidden)
	for _, l := range q.Form.Levels {
		if l.IsColumn {
			given = append(given, l.SourceID)
		}
	}
	leavesThemOut := q.Modes()&^listable == 0 && (!q.Form.Raw || q.Form.Parts != "")
	if len(given) > 0 && leavesThemOut && len(rows.Without(q.Fields(), given)) == 0 {
		return fault.Invalid("the folders' names would give every column, and leave the files none; select another column, or name fewer levels with by=")
	}
	return nil
}

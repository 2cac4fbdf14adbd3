package snapshotview

import (
	"context"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/changes"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/report"
	"icebergfs/internal/schema"
	"icebergfs/internal/vfs"
)

// A changeRange makes a view one of changed rows. The view is then the added side of the
// range, with its filter and its columns, and resolves only the names that give rows.
type changeRange struct {
	from     *metadata.Snapshot
	key      []schema.Field // nil unless under key=
	byCommit bool
}

func changesRange(t *table, state *funnel.Table, r snapshotRange) (vfs.Node, error) {
	v := t.diffSide(state, r, true)
	v.path, v.changes = path.Join(t.path, "changes", r.name), &changeRange{from: r.from}
	return v, nil
}

// kindOf returns a name up to its first "=" or ".".
func kindOf(name string) string { return name[:strings.IndexAny(name+".", "=.")] }

// isChangesName reports whether a name that every view resolves has a meaning for changes too.
func isChangesName(name string) bool {
	return slices.Contains([]string{"where", "select", "except", "limit", "rows", "export", "count"}, kindOf(name)) || name == "schema.sql"
}

// lookupChanges resolves the names that only changes have. It returns nil for those that are as in any view.
func (v view) lookupChanges(ctx context.Context, name string) (_ vfs.Node, err error) {
	below := v
	below.changes, below.path, below.Recheck = new(*v.changes), v.path+"/"+name, false
	switch kind := kindOf(name); {
	case name == "README.txt":
		return fixedText(report.ChangesReadme, v.ModTime), nil
	case name == "summary.txt" && v.limit >= 0:
		return nil, fault.Invalid("summary.txt counts every change, so leave out the limit")
	case name == "summary.txt":
		return v.generate(ctx, memo.KeyOf(name), v.writeChangeSummary)
	case isChangesName(name):
		return nil, nil
	case isViewName(name):
		return nil, fault.Invalid("changes are rows and not files, so they have no %s; %s", name, insteadInChanges(name))
	case name != "by-commit" && kind != "key":
		return nil, v.missing(name)
	case v.limit >= 0:
		return nil, v.canNarrow()
	case kind == "key":
		below.changes.key, err = v.keyColumns(ctx, name)
		return below, err
	}
	state, err := v.table.latest(ctx)
	if err == nil {
		_, err = state.Between(v.changes.from, v.revision.Snapshot)
	}
	below.changes.byCommit, below.Recheck = true, true // the commits between may expire
	return below, err
}

// insteadInChanges says what to read in place of a name that only a view of files has.
func insteadInChanges(name string) string {
	switch {
	case name == "schema.txt" || name == "columns.tsv":
		return "schema.sql has their columns"
	case kindOf(name) == "plan":
		return "`icebergfs explain` on this directory shows what they read"
	case name == "snapshot.txt" || name == "log.tsv":
		return "`realpath` of this directory gives the two snapshots, and by-commit/ the commits between them"
	case kindOf(name) == "by":
		return "by-commit/ gives them commit by commit, and diff/ has the files"
	}
	return "read rows.csv or export.parquet, or see diff/ for the files"
}

func (v view) keyColumns(ctx context.Context, name string) ([]schema.Field, error) {
	s := v.revision.Schema
	if name == "key" {
		if key := rows.WithIDs(s.Fields, s.Identifiers); key != nil {
			return key, nil
		}
		return nil, fault.Invalid("key: the table has no identifier fields, so name the columns, as in key.id")
	}
	state, err := v.table.latest(ctx)
	if err != nil {
		return nil, err
	}
	return rows.Key(&schema.Schema{Fields: withLineage(state, s.Fields)}, name[len("key="):], state.Schemas...)
}

// columns are those that follow the table's own.
func (c *changeRange) columns() []schema.Field {
	if c.byCommit {
		return []schema.Field{changes.TypeField, changes.OrdinalField, changes.SnapshotField}
	}
	return []schema.Field{changes.TypeField}
}

// after adds the columns of a change to those that were chosen, which may name some of them already.
func (c *changeRange) after(chosen []schema.Field) ([]schema.Field, error) {
	all := slices.Clip(chosen)
	for _, added := range c.columns() {
		switch i := slices.IndexFunc(chosen, func(f schema.Field) bool { return strings.EqualFold(f.Name, added.Name) }); {
		case i < 0:
			all = append(all, added)
		case chosen[i].ID != added.ID:
			return nil, fault.Invalid("the table has a column %q of its own; leave it out with except.%[1]s", chosen[i].Name)
		}
	}
	return all, nil
}

func (v view) changesQuery(plan *funnel.Plan) changes.Query {
	compared := slices.Clip(v.revision.Schema.Fields)
	for _, f := range schema.LineageFields {
		if schema.Path(slices.Concat(v.fields, v.changes.key), f.ID) != nil {
			compared = append(compared, f)
		}
	}
	return changes.Query{
		Table: plan.Scan, Columns: compared, Key: v.changes.key,
		Steps: func(ctx context.Context) iter.Seq2[changes.Step, error] { return v.changeSteps(ctx, plan.Table) },
	}
}

func (v view) changeSteps(ctx context.Context, state *funnel.Table) iter.Seq2[changes.Step, error] {
	return func(yield func(changes.Step, error) bool) {
		if !v.changes.byCommit {
			yield(v.changeStep(ctx, state, v.changes.from, v.revision.Snapshot))
			return
		}
		commits, err := state.Between(v.changes.from, v.revision.Snapshot)
		if err != nil {
			yield(changes.Step{}, err)
			return
		}
		before, ordinal := v.changes.from, int64(0)
		for _, commit := range commits {
			if commit.Summary()["operation"] != "replace" { // a compaction changes no row, and as in Spark gets no number
				step, err := v.changeStep(ctx, state, before, commit)
				step.Constants = map[int32]schema.Value{changes.OrdinalField.ID: {Int: ordinal}, changes.SnapshotField.ID: {Int: commit.ID}}
				if !yield(step, err) || err != nil {
					return
				}
				ordinal++
			}
			before = commit
		}
	}
}

func (v view) changeStep(ctx context.Context, state *funnel.Table, from, to *metadata.Snapshot) (step changes.Step, err error) {
	r := newRange(from, metadata.Revision{Snapshot: to, Schema: v.revision.Schema})
	removed, added := v.table.diffSide(state, r, false).filtered(v.filter), v.table.diffSide(state, r, true).filtered(v.filter)
	step.Key = memo.KeyOf("step", removed.key, added.key)
	if step.Removed, err = removed.filesIn(ctx, state); err == nil {
		step.Added, err = added.filesIn(ctx, state)
	}
	return step, err
}

func (v view) writeChangeSummary(ctx context.Context, w io.Writer, plan *funnel.Plan) error {
	q := v.changesQuery(plan)
	for _, q.Only = range changes.Kinds {
		n, err := rows.Count(ctx, q.Rows())
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "%s\t%d\n", q.Only, n); err != nil {
			return err
		}
	}
	return nil
}

func (v view) explainChanges(ctx context.Context, plan *funnel.Plan) (string, error) {
	removed, added, err := v.changesQuery(plan).Measure(ctx)
	return report.ChangesRead(removed, added), err
}

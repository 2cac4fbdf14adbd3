package nodes

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/changes"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/report"
	"icebergfs/internal/schema"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/vfs"
)

// A changesDir is the rows that differ between two snapshots. It has no files.
type changesDir struct{ view }

func (changesDir) List(context.Context) (vfs.Listing, error) {
	return vfs.Entries{{Name: "README.txt"}, {Name: "rows.csv"}}, nil
}

func (d changesDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	return d.lookup(ctx, name, smallDir{}.Lookup)
}

func (changesDir) Export(context.Context, string) (*vfs.Export, error) { return nil, nil }

func (d changesDir) Explain(ctx context.Context) (string, error) {
	state, err := d.state(ctx)
	if err != nil {
		return "", err
	}
	removed, added, err := d.changes(state).Measure(ctx)
	return report.ChangesRead(removed, added), err
}

func (d changesDir) changes(state *funnel.Table) changes.Query {
	q := d.query
	compared := slices.Clip(q.Source.Revision.Schema.Fields)
	for _, f := range schema.LineageFields {
		if schema.Path(slices.Concat(q.Columns, q.Form.Key), f.ID) != nil {
			compared = append(compared, f)
		}
	}
	return changes.Query{
		Table: state.ScanRange(q.Source.Revision, q.Source.Other), Columns: compared, Key: q.Form.Key,
		Steps: func(ctx context.Context) iter.Seq2[changes.Step, error] { return d.steps(ctx, state) },
	}
}

func (d changesDir) steps(ctx context.Context, state *funnel.Table) iter.Seq2[changes.Step, error] {
	from, to := d.query.Source.Other, d.query.Source.Revision.Snapshot
	return func(yield func(changes.Step, error) bool) {
		if !d.query.Form.ByCommit {
			yield(d.step(ctx, state, from, to))
			return
		}
		commits, err := state.Between(from, to)
		if err != nil {
			yield(changes.Step{}, err)
			return
		}
		before, ordinal := from, int64(0)
		for _, commit := range commits {
			isCompaction, err := state.IsCompaction(ctx, before, commit)
			if err != nil {
				yield(changes.Step{}, err)
				return
			}
			if !isCompaction { // a compaction changes no row, and as in Spark gets no number
				step, err := d.step(ctx, state, before, commit)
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

func (d changesDir) step(ctx context.Context, state *funnel.Table, from, to *metadata.Snapshot) (step changes.Step, err error) {
	r := grammar.Range{From: from, To: metadata.Revision{Snapshot: to, Schema: d.query.Source.Revision.Schema}}
	filter := grammar.Step{Filter: d.query.Filter()}
	removed, added := d.selection.Of(r.Removed(state).Then(filter)), d.selection.Of(r.Added(state).Then(filter))
	step.Key = memo.KeyOf("step", removed.Key(), added.Key())
	step.Removed, err = removed.PlanIn(ctx, state)
	if err == nil {
		step.Added, err = added.PlanIn(ctx, state)
	}
	return step, err
}

func writeChangeSummary(ctx context.Context, w io.Writer, v view, state *funnel.Table) error {
	q := changesDir{v}.changes(state)
	for _, kind := range changes.Kinds {
		q.Only = kind
		n, err := rows.Count(ctx, q.Rows())
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "%s\t%d\n", kind, n); err != nil {
			return err
		}
	}
	return nil
}

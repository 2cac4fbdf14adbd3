package nodes

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report"
	"icebergfs/internal/report/audit"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/plans"
	"icebergfs/internal/vfs"
)

// reportNodes are the files that describe a view.
var reportNodes = map[string]viewNode{
	"plan.json":      planReport(report.PlanJSON),
	"partitions.tsv": planReport(report.Partitions),
	"manifests.tsv":  planReport(report.Manifests),
	"plan.txt":       orDelegated(planText, withDoubts(writeDelegatedPlan)),
	"uris.txt": planReport(func(ctx context.Context, w io.Writer, plan *funnel.Plan) error {
		return report.Lines(ctx, w, plan, func(f funnel.File) string { return plan.Table.Locate(f.Path()) })
	}),
	"files.jsonl": generated(withPlan(func(ctx context.Context, w io.Writer, v view, plan *funnel.Plan) error {
		return report.FilesJSONL(ctx, w, plan, v.query.Form.Parts)
	})),
	"columns.tsv": generated(withPlan(func(ctx context.Context, w io.Writer, v view, plan *funnel.Plan) error {
		return report.Columns(ctx, w, plan, v.query.Fields())
	})),
	"hits.tsv": hits,
	"files.txt": orDelegated(func(ctx context.Context, v view, m grammar.Match) (vfs.Node, error) {
		at := v.door.mount.Load()
		return v.generate(ctx, memo.KeyOf(m.Word, v.query, v.path(), at), withPlan(at.writePaths))
	}, writeDelegatedPaths),
	"summary.txt": generated(writeChangeSummary),
	"README.txt": func(_ context.Context, v view, _ grammar.Match) (vfs.Node, error) {
		return fixedText(report.ChangesReadme, v.ModTime), nil
	},
	"snapshot.txt": func(_ context.Context, v view, _ grammar.Match) (vfs.Node, error) {
		return fixedText(strings.TrimLeft(report.SnapshotID(v.query.Source.Revision.Snapshot)+"\n", "\n"), v.ModTime), nil
	},
	"schema.txt": stateReport(func(_ context.Context, w io.Writer, v view, state *funnel.Table) error {
		return report.Schema(w, state.Table, v.query.Source.Revision.Schema, v.query.Fields())
	}),
	"schema.sql": stateReport(writeCreateTable),
	"log.tsv": stateReport(func(_ context.Context, w io.Writer, v view, state *funnel.Table) error {
		return report.Log(w, state.Table, v.query.Source.Revision.Snapshot)
	}),
}

func withPlan(write func(context.Context, io.Writer, view, *funnel.Plan) error) viewWriter {
	return func(ctx context.Context, w io.Writer, v view, state *funnel.Table) error {
		plan, err := v.selection.PlanIn(ctx, state)
		if err != nil {
			return err
		}
		return write(ctx, w, v, plan)
	}
}

func planReport(write func(context.Context, io.Writer, *funnel.Plan) error) viewNode {
	return generated(withPlan(func(ctx context.Context, w io.Writer, _ view, plan *funnel.Plan) error { return write(ctx, w, plan) }))
}

func planText(ctx context.Context, v view, m grammar.Match) (vfs.Node, error) {
	write := withPlan(func(ctx context.Context, w io.Writer, _ view, plan *funnel.Plan) error {
		return report.PlanText(ctx, w, plan, nil)
	})
	return v.generate(ctx, memo.KeyOf(m.Word, v.query, v.query.Doubts), withDoubts(write))
}

// hits follows the listing of the table's location, which changes without a commit.
func hits(ctx context.Context, v view, m grammar.Match) (vfs.Node, error) {
	state, err := v.state(ctx)
	if err != nil {
		return nil, err
	}
	listing, survey := v.selection.Table.Survey(v.selection.Origin(state))
	return v.generate(ctx, memo.KeyOf(m.Word, v.query, listing), withPlan(func(ctx context.Context, w io.Writer, v view, plan *funnel.Plan) error {
		found, err := survey(ctx)
		if err != nil {
			return err
		}
		return audit.Hits(ctx, w, plan, v.selection.Origin(plan.Table), found)
	}))
}

// stateReport makes a small file that may change with the table, as schema.txt does with a new partition spec.
func stateReport(write viewWriter) viewNode {
	return func(_ context.Context, v view, m grammar.Match) (vfs.Node, error) {
		return liveFile(func(ctx context.Context) ([]byte, time.Time, error) {
			state, err := v.state(ctx)
			if err != nil {
				return nil, time.Time{}, err
			}
			key := memo.KeyOf(m.Word, v.query, state.Version(), v.selection.Table.Name)
			text, err := v.door.cachedText(ctx, key, func(ctx context.Context, w io.Writer) error { return write(ctx, w, v, state) })
			return text, v.ModTime, err
		}), nil
	}
}

func writeCreateTable(_ context.Context, w io.Writer, v view, state *funnel.Table) error {
	columns, err := v.query.RowFields()
	if err != nil {
		return err
	}
	if name := v.selection.Table.Name; len(name) > 0 {
		return report.CreateTable(w, name[len(name)-1], columns)
	}
	return report.CreateTable(w, path.Base(cmp.Or(state.Source.Dir, state.Location)), columns)
}

// path returns the view's place in the tree.
func (v view) path() string { return path.Join(v.selection.Table.Path, v.query.String()) }

// writePaths writes files.txt.
func (m *mount) writePaths(ctx context.Context, w io.Writer, v view, plan *funnel.Plan) error {
	own, _ := m.outside(v.path())
	if ending := v.query.Form.Parts; ending != "" { // no other directory has these files
		if plan.Len() == 0 {
			_, err := fmt.Fprintln(w, path.Join(own, emptyPart(ending)))
			return err
		}
		return report.Lines(ctx, w, plan, func(f funnel.File) string { return path.Join(own, plans.NameOf(f, ending)) })
	}
	dirs := map[*metadata.Snapshot]string{}
	return report.Lines(ctx, w, plan, func(f funnel.File) string {
		r := v.query.Source.Revision
		if v.query.Source.Kind == grammar.Appended { // each file belongs to the commit that added it
			r.Snapshot = plan.Table.Snapshot(f.AppendedBy())
		}
		if dirs[r.Snapshot] == "" {
			dirs[r.Snapshot] = cmp.Or(m.pinnedDir(v, r), own)
		}
		return dirs[r.Snapshot] + "/" + plans.NameOf(f, "")
	})
}

// pinnedDir returns where a program finds a revision's files with no filter in the way, if the mount shows that.
func (m *mount) pinnedDir(v view, r metadata.Revision) string {
	dir := path.Join(v.selection.Table.Path, "snapshots", grammar.Pinned(r))
	if v.query.Form.Raw {
		dir += "/raw"
	}
	if outside, shown := m.outside(dir); shown && r.Snapshot != nil {
		return outside
	}
	return ""
}

func (v view) Explain(ctx context.Context) (string, error) { return v.explain(ctx, nil) }

func (v view) explain(ctx context.Context, read *scan.Stats) (string, error) {
	v, err := v.holdingPlan(ctx)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	if held := v.selection.Held(); held != nil {
		err := report.DelegatedPlanText(&text, held, read)
		return text.String(), err
	}
	plan, err := v.selection.Plan(ctx)
	if err != nil {
		return "", err
	}
	err = report.PlanText(ctx, &text, plan, read)
	return text.String(), err
}

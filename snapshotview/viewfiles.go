package snapshotview

import (
	"context"
	"fmt"
	"io"
	"path"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/report"
	"icebergfs/internal/vfs"
)

// A viewFile makes one of the nodes that a view resolves without listing it.
type viewFile func(ctx context.Context, v view, name string) (vfs.Node, error)

var viewFiles = map[string]viewFile{
	"plan.txt": planFile(func(ctx context.Context, w io.Writer, plan *funnel.Plan) error {
		return report.PlanText(ctx, w, plan, nil)
	}),
	"plan.json":      planFile(report.PlanJSON),
	"files.jsonl":    planFile(report.FilesJSONL),
	"partitions.tsv": planFile(report.Partitions),
	"files.txt":      pathsFile,
	"snapshot.txt":   snapshotFile,
	"manifests.tsv":  planFile(report.Manifests),
	"columns.tsv":    columnsFile,
	"schema.txt": stateFile(func(w io.Writer, v view, state *funnel.Table) error {
		return report.Schema(w, state.Table, v.revision.Schema, v.columns())
	}),
	"schema.sql": stateFile(func(w io.Writer, v view, state *funnel.Table) error {
		columns, err := v.rowColumns()
		if err != nil {
			return err
		}
		return report.CreateTable(w, v.table.ownName(state), columns)
	}),
	"log.tsv": stateFile(func(w io.Writer, v view, state *funnel.Table) error {
		return report.Log(w, state.Table, v.revision.Snapshot)
	}),

	"count.txt":      exported(writeCount),
	"rows.csv":       streamed(rows.CSV),
	"rows.tsv":       streamed(rows.TSV),
	"rows.jsonl":     streamed(rows.JSONL),
	"export.csv":     exported(writeRows(rows.CSV)),
	"export.tsv":     exported(writeRows(rows.TSV)),
	"export.jsonl":   exported(writeRows(rows.JSONL)),
	"export.parquet": exported(writeRows(rows.Parquet)),
}

func planFile(write planWriter) viewFile {
	return func(ctx context.Context, v view, name string) (vfs.Node, error) {
		return v.generate(ctx, memo.KeyOf(name), write)
	}
}

func pathsFile(ctx context.Context, v view, name string) (vfs.Node, error) {
	own, _ := v.table.outside(v.path)
	key := memo.KeyOf(name, v.path, v.table.mount.Load())
	return v.generate(ctx, key, func(ctx context.Context, w io.Writer, plan *funnel.Plan) error {
		if v.isShaped() {
			return errShaped()
		}
		if v.parts != "" { // no other directory has these files
			if plan.Len() == 0 {
				_, err := fmt.Fprintln(w, path.Join(own, v.emptyPart()))
				return err
			}
			return report.Lines(ctx, w, plan, func(f funnel.File) string { return path.Join(own, nameWithEnding(f, v.parts)) })
		}
		dirs := map[*metadata.Snapshot]string{}
		return report.Lines(ctx, w, plan, func(f funnel.File) string {
			r := v.revision
			if v.appended {
				r.Snapshot = plan.Table.Snapshot(f.SnapshotID())
			}
			if dirs[r.Snapshot] == "" {
				dirs[r.Snapshot] = v.pinnedDir(r, own)
			}
			return dirs[r.Snapshot] + "/" + nameOf(f)
		})
	})
}

// pinnedDir returns where a program finds a revision's files with no filter in
// the way, or the view's own directory if the mount does not show that.
func (v view) pinnedDir(r metadata.Revision, own string) string {
	dir := path.Join(v.table.path, "snapshots", pinnedName(r))
	if v.raw {
		dir += "/raw"
	}
	if outside, shown := v.table.outside(dir); shown && r.Snapshot != nil {
		return outside
	}
	return own
}

func snapshotFile(_ context.Context, v view, _ string) (vfs.Node, error) {
	return liveFile(func(context.Context) (text []byte, _ time.Time, _ error) {
		if s := v.revision.Snapshot; s != nil {
			text = fmt.Appendln(nil, s.ID)
		}
		return text, v.ModTime, nil
	}), nil
}

func columnsFile(ctx context.Context, v view, name string) (vfs.Node, error) {
	return v.generate(ctx, memo.KeyOf(name), func(ctx context.Context, w io.Writer, plan *funnel.Plan) error {
		return report.Columns(ctx, w, plan, v.columns())
	})
}

// stateFile makes a small file that may change with the table, as schema.txt does with a new partition spec.
func stateFile(write func(io.Writer, view, *funnel.Table) error) viewFile {
	return func(_ context.Context, v view, name string) (vfs.Node, error) {
		return liveFile(func(ctx context.Context) ([]byte, time.Time, error) {
			state, err := v.table.latest(ctx)
			if err != nil {
				return nil, time.Time{}, err
			}
			key := memo.KeyOf(name, state.Version(), v.origin, v.changes, v.fields, v.table.name)
			text, err := cachedText(ctx, v.table.env.Cache, key, func(_ context.Context, w io.Writer) error { return write(w, v, state) })
			return text, v.ModTime, err
		}), nil
	}
}

package snapshotview

import (
	"context"
	"fmt"
	"io"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/vfs"
)

// A rowWriter runs step 5 and writes what comes of it.
type rowWriter func(context.Context, io.Writer, rows.Query) error

func writeCount(ctx context.Context, w io.Writer, q rows.Query) error {
	n, err := rows.Count(ctx, q)
	if err == nil {
		_, err = fmt.Fprintln(w, n)
	}
	return err
}

func writeRows(format rows.Format) rowWriter {
	return func(ctx context.Context, w io.Writer, q rows.Query) error { return rows.Write(ctx, w, q, format) }
}

// A rowSource is a view's rows in one form.
type rowSource struct {
	view  view
	write rowWriter
}

// rowColumns are the columns of rows.csv and the like.
func (v view) rowColumns() ([]schema.Field, error) {
	if v.changes != nil {
		return v.changes.after(v.columns())
	}
	return v.columns(), nil
}

func (v view) query(plan *funnel.Plan) (q rows.Query, err error) {
	if v.changes != nil {
		q = v.changesQuery(plan).Rows()
	} else {
		q = rows.Query{Table: plan.Scan, Files: plan.Scans, OneFile: plan.Len() == 1, AsStored: v.raw}
	}
	q.Limit, q.InertText = v.limit, v.table.InertText
	q.Fields, err = v.rowColumns()
	return q, err
}

func (s rowSource) run(ctx context.Context, w io.Writer, plan *funnel.Plan, stats *scan.Stats) error {
	q, err := s.view.query(plan)
	if err != nil {
		return err
	}
	q.Stats = stats
	return s.write(ctx, w, q)
}

// Explain reads the rows, since nothing else tells what step 5 skips.
func (s rowSource) Explain(ctx context.Context) (string, error) {
	plan, err := s.view.files(ctx)
	if err != nil {
		return "", err
	}
	if s.view.changes != nil {
		return s.view.explainChanges(ctx, plan)
	}
	var stats scan.Stats
	if err := s.run(ctx, io.Discard, plan, &stats); err != nil {
		return "", err
	}
	return s.view.explain(ctx, &stats)
}

// A rowStream is rows.csv or the like.
type rowStream struct {
	knownAttr
	rowSource
	format rows.Format
	name   string
}

func streamed(format rows.Format) viewFile {
	return func(_ context.Context, v view, name string) (vfs.Node, error) {
		return rowStream{knownAttr{ModTime: v.ModTime, Immutable: true}, rowSource{v, writeRows(format)}, format, name}, nil
	}
}

func (s rowStream) OpenStream(ctx context.Context) (vfs.StreamReader, error) {
	plan, err := s.view.files(ctx)
	if err != nil {
		return nil, err
	}
	q, err := s.view.query(plan)
	if err != nil {
		return nil, err
	}
	return newPipe(s.view.table.lifetime, s.view.table.env, rows.NewText(q, s.format).Write), nil
}

func (s rowStream) AsFile(ctx context.Context) (vfs.File, error) {
	node, err := exported(s.write)(ctx, s.view, s.name)
	file, _ := node.(vfs.File)
	return file, err
}

// exported makes a file that has a size, and so must be built whole before it is read.
func exported(write rowWriter) viewFile {
	return func(ctx context.Context, v view, name string) (vfs.Node, error) {
		source := rowSource{v, write}
		file, err := v.generate(ctx, memo.KeyOf(name), func(ctx context.Context, w io.Writer, plan *funnel.Plan) error {
			return source.run(ctx, w, plan, nil)
		})
		file.Explainer = source
		return file, err
	}
}

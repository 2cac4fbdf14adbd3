package nodes

import (
	"context"
	"fmt"
	"io"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/pipe"
	"icebergfs/internal/vfs"
)

// rowNodes are the files that hold a view's rows.
var rowNodes = map[string]viewNode{
	"count.txt":      exported(writeCount),
	"rows.csv":       streamed(rows.CSV, "export.csv"),
	"rows.tsv":       streamed(rows.TSV, "export.tsv"),
	"rows.jsonl":     streamed(rows.JSONL, "export.jsonl"),
	"export.csv":     exported(writeRows(rows.CSV)),
	"export.tsv":     exported(writeRows(rows.TSV)),
	"export.jsonl":   exported(writeRows(rows.JSONL)),
	"export.csv.gz":  exported(partWriters["csv.gz"]),
	"export.parquet": exported(writeRows(rows.Parquet)),
}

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

func (s rowSource) query(ctx context.Context, state *funnel.Table) (q rows.Query, _ error) {
	v := s.view
	files, err := v.selection.FilesIn(ctx, state)
	if err != nil {
		return q, err
	}
	if v.query.Source.Kind == grammar.Changes {
		q = changesDir{v}.changes(state).Rows()
	} else {
		q = rows.Query{Table: files.Table, Files: files.Scans, AsStored: v.query.Form.Raw}
	}
	q.Limit, q.InertText = v.query.Limit, v.door.inertText
	q.Fields, err = v.query.RowFields()
	return q, err
}

func (s rowSource) queryNow(ctx context.Context) (rows.Query, error) {
	state, err := s.view.state(ctx)
	if err != nil {
		return rows.Query{}, err
	}
	return s.query(ctx, state)
}

// Explain reads the rows, since nothing else tells what step 5 skips.
func (s rowSource) Explain(ctx context.Context) (string, error) {
	if s.view.query.Source.Kind == grammar.Changes {
		return s.view.dir().Explain(ctx)
	}
	q, err := s.queryNow(ctx)
	if err != nil {
		return "", err
	}
	q.Stats = new(scan.Stats)
	if err := s.write(ctx, io.Discard, q); err != nil {
		return "", err
	}
	return s.view.explain(ctx, q.Stats)
}

// file returns the rows as the file of that name, which has a size and so must be built whole before it is read.
func (s rowSource) file(ctx context.Context, name string) (vfs.File, error) {
	return s.view.planned(ctx, func(ctx context.Context, v view) (vfs.Versioned, error) {
		source := rowSource{v, s.write}
		file, err := v.generate(ctx, memo.KeyOf(name, v.query), func(ctx context.Context, w io.Writer, _ view, state *funnel.Table) error {
			q, err := source.query(ctx, state)
			if err != nil {
				return err
			}
			return s.write(ctx, w, q)
		})
		file.Explainer = s
		return file, err
	})
}

func exported(write rowWriter) viewNode {
	return func(ctx context.Context, v view, m grammar.Match) (vfs.Node, error) {
		return rowSource{v, write}.file(ctx, m.Word)
	}
}

// A rowStream is rows.csv or the like.
type rowStream struct {
	knownAttr
	rowSource
	format rows.Format
	export string // the file that has the same bytes
}

func streamed(format rows.Format, export string) viewNode {
	return func(_ context.Context, v view, _ grammar.Match) (vfs.Node, error) {
		return rowStream{knownAttr{ModTime: v.ModTime, Immutable: true}, rowSource{v, writeRows(format)}, format, export}, nil
	}
}

func (s rowStream) OpenStream(ctx context.Context) (vfs.StreamReader, error) {
	q, err := s.queryNow(ctx)
	if err != nil {
		return nil, err
	}
	return pipe.New(s.view.door.Lifetime, s.view.door.Env, rows.NewText(q, s.format).Write), nil
}

func (s rowStream) AsFile(ctx context.Context) (vfs.File, error) { return s.file(ctx, s.export) }

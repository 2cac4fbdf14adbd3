package snapshotview

import (
	"context"
	"errors"
	"io"
	"slices"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzip"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/rewrite"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// partWriters are the forms of a part, by the name of their directory, which is also their ending.
var partWriters = map[scan.Format]rowWriter{
	"parquet": writeRows(rows.Parquet),
	"csv":     writeRows(rows.CSV),
	"jsonl":   writeRows(rows.JSONL),
	"csv.gz": func(ctx context.Context, w io.Writer, q rows.Query) error {
		zipped, _ := gzip.NewWriterLevel(w, gzip.DefaultCompression) // fails only for a bad level
		if err := rows.Write(ctx, zipped, q, rows.CSV); err != nil {
			return err
		}
		return zipped.Close()
	},
}

// parts is the narrower of parquet/, csv/ and the like. Like rows.csv, they have all the columns of a Hive folder.
func parts(_ context.Context, v view, ending string) (view, error) {
	switch {
	case v.parts != "":
		return v, fault.Invalid("these are %s parts already; %s/ is beside this directory", v.parts, ending)
	case v.limit >= 0:
		return v, errLimitedParts()
	}
	v.parts, v.levels, v.hidden = scan.Format(ending), nil, nil
	return v, nil
}

func errLimitedParts() error {
	return fault.Invalid("limit= cannot be dealt out over parts; read export.csv or export.parquet under it")
}

// emptyPart names the one part of a view with no files, from which readers get the columns.
func (v view) emptyPart() string { return "empty." + string(v.parts) }

// A part holds exactly the matching rows of one data file. It has no padding, so its size is found by making it.
type part struct {
	view     view
	index    int        // in the plan
	file     *scan.File // nil for the empty part
	modified time.Time
	reading  memo.Key // the table's, when the part was looked up
	key      memo.Key // names the bytes
}

func (v view) part(ctx context.Context, name string) (vfs.Node, error) {
	if name == v.emptyPart() {
		plan, err := v.files(ctx)
		if err != nil {
			return nil, err
		} else if plan.Len() == 0 {
			return v.newPart(plan, 0, nil, v.ModTime), nil
		}
	}
	plan, i, err := v.indexOf(ctx, name)
	if err != nil {
		return nil, err
	}
	return v.partAt(ctx, plan, i)
}

func (v view) partAt(ctx context.Context, plan *funnel.Plan, i int) (*part, error) {
	f, err := plan.File(ctx, i)
	if err != nil {
		return nil, err
	}
	file, err := f.Scan(ctx)
	if err != nil {
		return nil, err
	}
	if v.raw {
		file.Deletes = nil
	}
	modified, err := lastChange(ctx, plan, f)
	return v.newPart(plan, i, file, modified), err
}

func (v view) newPart(plan *funnel.Plan, index int, file *scan.File, modified time.Time) *part {
	key := memo.KeyOf("part", plan.Scan.Reading, v.version(plan, file))
	return &part{view: v, index: index, file: file, modified: modified, reading: plan.Scan.Reading, key: key}
}

// version names the contents of a file or a part, in any process and in any snapshot that has them.
func (v view) version(plan *funnel.Plan, file *scan.File) memo.Key {
	return memo.KeyOf("contents", plan.Table.UUID, file, v.parts, v.raw, v.fileColumns(), plan.Scan.NameMapping, v.table.InertText)
}

func (p *part) Attr(ctx context.Context) (vfs.Attr, error) {
	p.view.workAhead(ctx, p.index)
	size, err := measure(ctx, p.view.table.env.Cache, p.key, p.Open)
	return vfs.Attr{Size: size, ModTime: p.modified, Immutable: true, Identity: p.reading.Digest()}, err
}

func (p *part) Open(ctx context.Context) (storage.File, error) {
	state, err := p.view.table.latest(ctx)
	if err != nil {
		return nil, err
	}
	table := state.ScanTable(p.view.revision)
	if table.Reading != p.reading {
		return nil, outdatedNode{}
	}
	p.view.workAhead(ctx, p.index)
	file, err := p.open(ctx, table)
	if errors.Is(err, syscall.ENOSPC) {
		p.view.partReader().stopWorkingAhead()
		return p.open(ctx, table)
	}
	return file, err
}

func (p *part) open(ctx context.Context, table *scan.Table) (storage.File, error) {
	if p.copiesPages() {
		return rewrite.OpenExact(ctx, table, p.file, p.view.fileColumns())
	}
	blob, err := table.Cache.Build(ctx, p.key, func(ctx context.Context, w io.Writer) error { return p.writeRows(ctx, w, table) })
	return storage.BlobFile(blob), err
}

// copiesPages reports whether the part is its stored file less some columns and its deleted rows.
func (p *part) copiesPages() bool {
	if p.file == nil || p.file.Format != scan.Parquet || p.view.parts != scan.Parquet {
		return false
	}
	return p.file.Residual == predicate.True && !slices.ContainsFunc(p.view.fields, schema.IsLineage)
}

func (p *part) writeRows(ctx context.Context, w io.Writer, table *scan.Table) error {
	q := rows.Query{Table: table, Files: rows.These(), OneFile: true, Fields: p.view.fileColumns(), Limit: -1, InertText: p.view.table.InertText}
	if p.file != nil {
		q.Files = rows.These(p.file)
	}
	return partWriters[p.view.parts](ctx, w, q)
}

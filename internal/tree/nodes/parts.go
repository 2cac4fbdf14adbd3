package nodes

import (
	"context"
	"errors"
	"io"
	"slices"
	"syscall"

	"github.com/klauspost/compress/gzip"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/rewrite"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report/filename"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/plans"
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

// A partsDir lists a part in place of each data file.
type partsDir struct{ view }

// emptyPart names the one part of a view with no files, from which readers get the columns.
func emptyPart(ending scan.Format) string { return "empty." + string(ending) }

func (d partsDir) List(ctx context.Context) (vfs.Listing, error) {
	list, err := d.listing(ctx)
	if err == nil && list.Len() == 0 {
		return vfs.Entries{{Name: emptyPart(list.ending)}}, nil
	}
	return list, err
}

func (d partsDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	return d.lookup(ctx, name, d.part)
}

func (d partsDir) part(ctx context.Context, name string) (vfs.Node, error) {
	if _, isPart := filename.HashIn(name); !isPart && name != emptyPart(d.query.Form.Parts) {
		return nil, grammar.NoSuchName(name)
	}
	return d.planned(ctx, func(ctx context.Context, v view) (vfs.Versioned, error) {
		p, err := partsDir{v}.find(ctx, name)
		if grammar.IsMiss(err) && v.selection.Held() != nil {
			return nil, errLeftThePlan(name)
		}
		return p, err
	})
}

func (d partsDir) find(ctx context.Context, name string) (*part, error) {
	if name == emptyPart(d.query.Form.Parts) {
		files, err := d.selection.Files(ctx)
		if err != nil {
			return nil, err
		} else if files.Len() == 0 {
			return d.newPart(files, entry{modified: d.ModTime}), nil
		}
	}
	files, e, err := d.entry(ctx, name)
	if err != nil {
		return nil, err
	}
	return d.newPart(files, e), nil
}

// Export has a part go straight to its writer, so that it takes no room in the cache.
func (d partsDir) Export(ctx context.Context, name string) (*vfs.Export, error) {
	return d.export(ctx, name, func(files plans.Files, e entry) vfs.WriteFunc {
		p := d.newPart(files, e)
		if p.copiesPages() {
			return copyOf(func(ctx context.Context) (storage.File, error) { return p.open(ctx, files.Table) })
		}
		return func(ctx context.Context, w io.Writer) error { return p.writeRows(ctx, w, files.Table) }
	})
}

// A part holds exactly the matching rows of one data file. It has no padding, so its size is found by making it.
type part struct {
	entry   // with no file for the empty part
	dir     partsDir
	reading memo.Key // the table's, when the part was looked up
	key     memo.Key // names the bytes
}

func (d partsDir) newPart(files plans.Files, e entry) *part {
	return &part{e, d, files.Table.Reading, memo.KeyOf("part", rewrite.Edition, files.Table.Reading, d.contents(files, e.file))}
}

func (p *part) Attr(ctx context.Context) (vfs.Attr, error) {
	p.makeNext()
	size, err := p.dir.door.measure(ctx, p.key, p.Open)
	return vfs.Attr{Size: size, ModTime: p.modified, Immutable: true, Identity: p.reading.Digest()}, err
}

func (p *part) Version() vfs.Version {
	return vfs.Version{Digest: p.key.String(), Portable: p.file != nil}
}

func (p *part) Open(ctx context.Context) (storage.File, error) {
	table, err := p.dir.stillReading(ctx, p.dir.query.Source.Revision, p.reading)
	if err != nil {
		return nil, err
	}
	if plan := p.dir.selection.Held(); plan != nil {
		table = plan.Table
	}
	p.makeNext()
	file, err := p.open(ctx, table)
	if errors.Is(err, syscall.ENOSPC) { // the disk is too small for parts that nobody has asked for
		p.dir.follower().Stop()
		return p.open(ctx, table)
	}
	return file, err
}

func (p *part) makeNext() {
	tree := p.dir.door
	p.dir.workAhead(p.index, parallel.Cores, parallel.Cores, func(_ context.Context, files plans.Files, e entry) {
		if files.Table.Cache.Wanted() {
			return
		}
		next := p.dir.newPart(files, e) // and finished even when the reader arrives, who then shares the work
		_, _ = tree.measure(tree.Lifetime, next.key, func(ctx context.Context) (storage.File, error) { return next.open(ctx, files.Table) })
	})
}

func (p *part) open(ctx context.Context, table *scan.Table) (storage.File, error) {
	if p.copiesPages() {
		return rewrite.OpenExact(ctx, table, p.file, p.dir.query.FileFields())
	}
	blob, err := table.Cache.Build(ctx, p.key, func(ctx context.Context, w io.Writer) error { return p.writeRows(ctx, w, table) })
	return storage.BlobFile(blob), err
}

// copiesPages reports whether the part is its stored file less some columns and its deleted rows.
func (p *part) copiesPages() bool {
	if p.file == nil || p.file.Format != scan.Parquet || p.dir.query.Form.Parts != scan.Parquet {
		return false
	}
	return p.file.Residual == predicate.True && !slices.ContainsFunc(p.dir.query.Columns, schema.IsLineage)
}

func (p *part) writeRows(ctx context.Context, w io.Writer, table *scan.Table) error {
	q := rows.Query{Table: table, Files: rows.These(), Fields: p.dir.query.FileFields(), Limit: -1, InertText: p.dir.door.inertText}
	if p.file != nil {
		q.Files = rows.These(p.file)
	}
	return partWriters[p.dir.query.Form.Parts](ctx, w, q)
}

// Package rewrite serves a data file as its view means it: without its deleted
// rows, and under the view's columns. It changes as little as it can.
package rewrite

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/serve/deletes"
	"icebergfs/internal/storage"
)

// Open returns the file as served. A Parquet file is padded to the promised
// size, and is longer only if it does not fit. Other formats cannot be padded,
// so they have their stored size. A file that needs neither change nor padding
// is the store's own.
func Open(ctx context.Context, table *scan.Table, file *scan.File, promised int64) (storage.File, error) {
	return request{table: table, file: file, columns: table.Schema.Fields, padded: true}.open(ctx, promised)
}

// OpenExact returns the file with no padding at all, for which it builds every
// changed chunk before it returns. The columns are the view's or some of them, in
// any order, and a struct may have only some of its fields. No page is decoded
// in a row group that loses no row, unless its column's type has changed.
func OpenExact(ctx context.Context, table *scan.Table, file *scan.File, columns []schema.Field) (storage.File, error) {
	return request{table: table, file: file, columns: columns}.open(ctx, 0)
}

func (r request) open(ctx context.Context, promised int64) (_ storage.File, err error) {
	table, file := r.table, r.file
	if file.Encrypted {
		return nil, fault.Unsupported("%s is encrypted, and encrypted files cannot be served", file.Path)
	}
	opened, err := openStored(ctx, table, file.Path, file.Format)
	if err != nil {
		return nil, err
	}
	stored := share(table.Store, file.Path, opened)
	defer func() {
		if err != nil {
			stored.Close()
		}
	}()
	defer fault.Recover(&err)
	if file.Format != scan.Parquet {
		if err := checkUnchanged(ctx, table, file, r.columns); err != nil {
			return nil, err
		}
		return opened, nil
	}
	p, err := r.plan(ctx, stored)
	if err != nil {
		return nil, err
	}
	storage.Hint(opened, slices.Clone(p.hints))
	if p.asStored && opened.Size() >= promised {
		return opened, nil
	}
	return newServed(builder{p, stored, table.Cache, table.Metrics}, promised), nil
}

// signatures are the ways in which a file of each format may begin.
var signatures = map[scan.Format][]string{
	scan.Parquet: {parquet.Magic, "PARE"},
	scan.Avro:    {"Obj\x01"},
	scan.ORC:     {"ORC"},
	scan.Puffin:  {"PFA1"},
}

// beginsAs reports whether the first bytes of a file are those of that format.
func beginsAs(format scan.Format, head string) bool {
	// Some writers give vectors no Puffin wrapper. The magic then follows their length, and in Delta Lake a version byte too.
	if format == scan.Puffin && strings.Index(head, deletes.VectorMagic) >= 4 {
		return true
	}
	return slices.ContainsFunc(signatures[format], func(s string) bool { return strings.HasPrefix(head, s) })
}

// OpenRaw returns a file as stored.
func OpenRaw(ctx context.Context, table *scan.Table, path string, format scan.Format) (storage.File, error) {
	stored, err := openStored(ctx, table, path, format)
	if _, readsAhead := stored.(storage.Hintable); readsAhead && format == scan.Parquet {
		_, _ = parquet.Open(ctx, stored, path) // only for its hint: a damaged file is served too
	}
	return stored, err
}

// openStored checks that a file begins as its format does, since a table may
// name any path, and must not lend its reader's rights to other files.
func openStored(ctx context.Context, table *scan.Table, path string, format scan.Format) (storage.File, error) {
	if signatures[format] == nil {
		return nil, fault.Unsupported("%s: files of the format %q cannot be served", path, format)
	}
	stored, err := table.Store.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	var buffer [9]byte
	n, err := stored.ReadAt(ctx, buffer[:], 0)
	if err == nil || errors.Is(err, io.EOF) {
		if beginsAs(format, string(buffer[:n])) {
			return stored, nil
		}
		err = fault.Corrupt("%s is not a %s file: it does not begin with %q", path, format, signatures[format][0])
	}
	stored.Close()
	return nil, err
}

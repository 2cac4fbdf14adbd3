// Package rewrite serves a data file as its view means it: without its deleted
// rows, and under the view's columns. It changes as little as it can.
package rewrite

import (
	"context"
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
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

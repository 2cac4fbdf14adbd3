// Package datafile is the one place that opens a table's data and delete files, whatever their format.
package datafile

import (
	"context"
	"sync/atomic"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/format/avrodata"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/orc"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/storage"
)

// A File is an open data or delete file.
type File struct {
	column.File
	stored *countedFile
}

// OpenData opens a data file.
func OpenData(ctx context.Context, table *scan.Table, file *scan.File) (*File, error) {
	return open(ctx, table, file.Path, file.Format, file.Encrypted, file.CheckRows)
}

// OpenDeletes opens a file of position or equality deletes.
func OpenDeletes(ctx context.Context, table *scan.Table, file *scan.Delete) (*File, error) {
	return open(ctx, table, file.Path, file.Format, file.Encrypted, file.CheckRows)
}

// OpenStored opens the bytes of a data or delete file. encrypted is what its manifest says.
func OpenStored(ctx context.Context, table *scan.Table, path string, encrypted bool) (storage.File, error) {
	if encrypted {
		return nil, fault.Unsupported("%s is encrypted, and encrypted files cannot be read", path)
	}
	return table.Store.Open(ctx, path)
}

// ReadFooter is OpenData for a Parquet file whose bytes are open already.
func ReadFooter(ctx context.Context, table *scan.Table, file *scan.File, stored storage.File) (*parquet.File, error) {
	decoded, err := decode(ctx, table, stored, file.Path, scan.Parquet, file.CheckRows)
	paged, _ := decoded.(*parquet.File)
	return paged, err
}

// A check holds a file against its manifest.
type check func(rows, size int64) error

func open(ctx context.Context, table *scan.Table, path string, format scan.Format, encrypted bool, check check) (*File, error) {
	stored, err := OpenStored(ctx, table, path, encrypted)
	if err != nil {
		return nil, err
	}
	f := &File{stored: &countedFile{File: stored}}
	f.File, err = decode(ctx, table, f.stored, path, format, check)
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// UseCache gives a Parquet file the table's cache, under the one key that lets all its readers share large pages.
func UseCache(file *parquet.File, table *scan.Table, path string) {
	file.UseCache(table.Cache, memo.KeyOf("file", table.Key, path))
}

func decode(ctx context.Context, table *scan.Table, stored storage.File, path string, format scan.Format, check check) (file column.File, err error) {
	defer fault.Recover(&err)
	switch format {
	case scan.Parquet:
		file, err = parquet.Open(ctx, stored, path)
	case scan.ORC:
		file, err = orc.Open(ctx, stored, path)
	case scan.Avro:
		file, err = avrodata.Open(ctx, stored, path)
	default:
		err = fault.Unsupported("%s: rows cannot be read from files of the format %q", path, format)
	}
	if err != nil {
		return nil, err
	}
	if paged, ok := file.(*parquet.File); ok {
		UseCache(paged, table, path)
	}
	return file, check(rowsOf(file), stored.Size())
}

// Rows returns the number of rows that the file itself says it holds.
func (f *File) Rows() int64 { return rowsOf(f) }

func rowsOf(file column.File) (rows int64) {
	for _, group := range file.Groups() {
		rows += group.Rows
	}
	return rows
}

// Size returns the file's length in storage.
func (f *File) Size() int64 { return f.stored.Size() }

// BytesRead returns how much has been asked of storage so far.
func (f *File) BytesRead() int64 { return f.stored.bytes.Load() }

// PagesRead returns how many pages have been decoded so far, in a format that has them.
func (f *File) PagesRead() int64 {
	if paged, ok := f.File.(interface{ PagesRead() int64 }); ok {
		return paged.PagesRead()
	}
	return 0
}

// Close releases the file. Nothing was written, so no failure matters.
func (f *File) Close() { _ = f.stored.Close() }

type countedFile struct {
	storage.File
	bytes atomic.Int64
}

func (f *countedFile) ReadAt(ctx context.Context, p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(ctx, p, offset)
	f.bytes.Add(int64(n))
	return n, err
}

func (f *countedFile) Hint(bounds []int64) { storage.Hint(f.File, bounds) }

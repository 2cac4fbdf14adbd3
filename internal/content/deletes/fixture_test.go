package deletes

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/local"
	"icebergfs/internal/tablegen"
)

// A fixture writes real files, and binds deletes to them by hand.
type fixture struct {
	testing.TB
	writer *tablegen.Table
	table  *scan.Table
	opens  atomic.Int64
}

type countingStore struct {
	storage.Store
	opens *atomic.Int64
}

func (s countingStore) Open(ctx context.Context, uri string) (storage.File, error) {
	s.opens.Add(1)
	return s.Store.Open(ctx, uri)
}

func newFixture(t testing.TB, fields ...schema.Field) *fixture {
	f := &fixture{TB: t}
	var err error
	f.writer, err = tablegen.Create(t.TempDir(), tablegen.Config{Version: 3, Fields: fields, RowGroupRows: 100})
	f.check(err)
	memory, err := cache.New(cache.Options{})
	f.check(err)
	t.Cleanup(func() { f.check(memory.Close()) })
	f.table = &scan.Table{Store: countingStore{local.Store{}, &f.opens}, Cache: memo.Unseal(memory)}
	f.setSchema(fields...)
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) setSchema(fields ...schema.Field) {
	f.table.Schema = &schema.Schema{Fields: fields}
	f.table.Schemas = slices.Insert(f.table.Schemas, 0, f.table.Schema)
}

// row makes a row of ints, floats, strings and nils.
func row(values ...any) (r tablegen.Row) {
	for _, value := range values {
		switch value := value.(type) {
		case int:
			r = append(r, schema.Value{Int: int64(value)})
		case float64:
			r = append(r, schema.Value{Float: value})
		case string:
			r = append(r, schema.Value{Bytes: []byte(value)})
		default:
			r = append(r, schema.Value{Null: true})
		}
	}
	return r
}

func (f *fixture) data(rows ...tablegen.Row) tablegen.File {
	file, err := f.writer.WriteData(nil, slices.Values(rows))
	f.check(err)
	return file
}

// counting writes a file whose one column counts from 0 up to n.
func (f *fixture) counting(n int) tablegen.File {
	rows := make([]tablegen.Row, n)
	for i := range rows {
		rows[i] = row(i)
	}
	return f.data(rows...)
}

func (f *fixture) asDelete(kind scan.DeleteKind, file tablegen.File, err error) *scan.Delete {
	f.check(err)
	return &scan.Delete{
		Kind: kind, Path: file.Path, Format: scan.Parquet, Size: file.Size, Rows: file.Rows,
		EqualityIDs: file.EqualityIDs, Offset: file.Offset, Length: file.Length,
	}
}

func (f *fixture) positions(data tablegen.File, positions ...int64) *scan.Delete {
	file, err := f.writer.WritePositionDeletes(data, positions...)
	return f.asDelete(scan.PositionDeletes, file, err)
}

func (f *fixture) vector(data tablegen.File, positions ...int64) *scan.Delete {
	file, err := f.writer.WriteVector(data, positions...)
	return f.asDelete(scan.DeletionVector, file, err)
}

func (f *fixture) keys(key []schema.Field, rows ...tablegen.Row) *scan.Delete {
	file, err := f.writer.WriteEqualityDeletes(nil, key, slices.Values(rows))
	return f.asDelete(scan.EqualityDeletes, file, err)
}

func (f *fixture) deleted(data tablegen.File, deletes ...*scan.Delete) (positions []int64, err error) {
	file := &scan.File{Path: data.Path, Format: scan.Parquet, Rows: data.Rows, Deletes: deletes}
	opened, err := datafile.OpenData(f.Context(), f.table, file)
	f.check(err)
	defer opened.Close()
	byGroup, err := Deleted(f.Context(), f.table, file, opened)
	for i, ranges := range byGroup {
		for _, r := range ranges {
			for row := r.Start; row < r.End; row++ {
				positions = append(positions, opened.Groups()[i].FirstRow+row)
			}
		}
	}
	return positions, err
}

func (f *fixture) expect(want []int64, data tablegen.File, deletes ...*scan.Delete) {
	f.Helper()
	if got, err := f.deleted(data, deletes...); err != nil || !slices.Equal(got, want) {
		f.Errorf("deleted %v, %v; want %v", got, err, want)
	}
}

// expectFailure wants an error that names the delete file and the cause.
func (f *fixture) expectFailure(cause string, data tablegen.File, d *scan.Delete) {
	f.Helper()
	if _, err := f.deleted(data, d); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), d.Path) {
		f.Errorf("got %v, want an error with %q", err, cause)
	}
}

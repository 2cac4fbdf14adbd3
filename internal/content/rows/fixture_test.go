package rows

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/local"
)

// A watchedStore counts the files that have been opened, and those that still are.
type watchedStore struct {
	local.Store
	opened, open atomic.Int64
}

func (s *watchedStore) Open(ctx context.Context, uri string) (storage.File, error) {
	file, err := s.Store.Open(ctx, uri)
	if err != nil {
		return nil, err
	}
	s.opened.Add(1)
	s.open.Add(1)
	return &watchedFile{file, s}, nil
}

type watchedFile struct {
	storage.File
	store *watchedStore
}

func (f *watchedFile) Close() error {
	f.store.open.Add(-1)
	return f.File.Close()
}

// A fixture is a table of files that parquet-go wrote, with no metadata around them.
type fixture struct {
	testing.TB
	store watchedStore
	table *scan.Table
	files []*scan.File
}

func newFixture(t testing.TB, fields ...schema.Field) *fixture {
	f := &fixture{TB: t}
	memory, err := cache.New(cache.Options{})
	f.check(err)
	f.table = &scan.Table{Store: &f.store, Cache: memo.Unseal(memory), Schema: &schema.Schema{Fields: fields}}
	t.Cleanup(func() {
		f.check(memory.Close())
		if open := f.store.open.Load(); open != 0 {
			t.Errorf("%d files were left open", open)
		}
	})
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func addFile[T any](f *fixture, rows []T, options ...peer.WriterOption) *scan.File {
	file := &scan.File{Path: filepath.Join(f.TempDir(), "data.parquet"), Format: scan.Parquet, Rows: int64(len(rows))}
	out, err := os.Create(file.Path)
	f.check(err)
	writer := peer.NewGenericWriter[T](out, options...)
	_, err = writer.Write(rows)
	f.check(err)
	f.check(writer.Close())
	f.check(out.Close())
	f.files = append(f.files, file)
	return file
}

func (f *fixture) parse(where string) *predicate.Expr {
	f.Helper()
	if where == "" {
		return predicate.True
	}
	e, err := predicate.Parse(where, predicate.Scope{Fields: f.table.Schema.Fields})
	f.check(err)
	return e
}

// query leaves the whole filter as every file's residual.
func (f *fixture) query(columns, where string) Query {
	f.Helper()
	fields, err := Select(f.table.Schema, columns)
	f.check(err)
	residual := f.parse(where)
	var files []*scan.File
	for _, file := range f.files {
		filtered := *file
		filtered.Residual, files = residual, append(files, &filtered)
	}
	return Query{Table: f.table, Fields: fields, Limit: -1, Stats: &scan.Stats{}, Files: These(files...)}
}

func (f *fixture) text(q Query, format Format) string {
	f.Helper()
	var out strings.Builder
	f.check(Write(f.Context(), &out, q, format))
	return out.String()
}

func (f *fixture) count(q Query) int64 {
	f.Helper()
	n, err := Count(f.Context(), q)
	f.check(err)
	return n
}

package snapshotview

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/vfs"
)

const sparkTables = "../testdata/spark/warehouse"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A testFS sees each commit at once.
type testFS struct {
	*FS
	t testing.TB
}

func open(t testing.TB, source string, options ...Options) testFS {
	t.Helper()
	fsys, err := Open(t.Context(), source, append(options, Options{Refresh: time.Nanosecond})[0])
	check(t, err)
	t.Cleanup(func() { check(t, fsys.Close()) })
	return testFS{fsys, t}
}

func (f testFS) text(name string) string {
	f.t.Helper()
	text, err := fs.ReadFile(f, name)
	check(f.t, err)
	return string(text)
}

func (f testFS) lines(name string) []string {
	f.t.Helper()
	return slices.Collect(strings.FieldsFuncSeq(f.text(name), func(r rune) bool { return r == '\n' }))
}

// names lists a directory in its own order.
func (f testFS) names(dir string) (names []string) {
	f.t.Helper()
	file, err := f.Open(dir)
	check(f.t, err)
	defer file.Close()
	list, err := file.(fs.ReadDirFile).ReadDir(-1)
	check(f.t, err)
	for _, e := range list {
		names = append(names, e.Name())
	}
	return names
}

func (f testFS) counter(name string) int64 { return f.root().Counters()[name] }

func (f testFS) root() vfs.Root { return must(vfs.RootOf(f.FS)) }

func (f testFS) expect(name, want string) {
	f.t.Helper()
	if got := f.text(name); got != want {
		f.t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func (f testFS) expectIn(name string, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if got := f.text(name); !strings.Contains(got, part) {
			f.t.Errorf("%s lacks %q:\n%s", name, part, got)
		}
	}
}

// expectFailure reads a file or lists a directory.
func (f testFS) expectFailure(name string, kind error, message string) {
	f.t.Helper()
	info, err := f.Stat(name)
	if err == nil && info.IsDir() {
		_, err = fs.ReadDir(f, name)
	} else if err == nil {
		_, err = fs.ReadFile(f, name)
	}
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), message) {
		f.t.Errorf("%s: got %v; want %v, saying %q", name, err, kind, message)
	}
}

var orderFields = []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "region", "string")}

// newOrders makes an empty table that is partitioned by region.
func newOrders(dir string) *tablegen.Table {
	return must(tablegen.Create(dir, tablegen.Config{
		Fields: orderFields, Spec: []tablegen.PartitionField{{SourceID: 2, Name: "region", Transform: "identity"}},
	}))
}

func writeOrders(table *tablegen.Table, region string, ids ...int64) tablegen.File {
	var rows []tablegen.Row
	partition := schema.Value{Bytes: []byte(region)}
	for _, id := range ids {
		rows = append(rows, tablegen.Row{{Int: id}, partition})
	}
	return must(table.WriteData([]schema.Value{partition}, slices.Values(rows)))
}

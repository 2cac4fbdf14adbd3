package audit_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/snapshotview"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

var fields = []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "region", "string")}

func write(table *tablegen.Table, ids ...int64) tablegen.File {
	var rows []tablegen.Row
	for _, id := range ids {
		rows = append(rows, tablegen.Row{{Int: id}, {Bytes: []byte("eu")}})
	}
	files, _, err := table.WriteRows(rows)
	return must(files, err)[0]
}

func open(t *testing.T, source string) fs.FS {
	fsys := must(snapshotview.Open(t.Context(), source, snapshotview.Options{Refresh: time.Nanosecond}))
	t.Cleanup(func() { _ = fsys.Close() })
	return fsys
}

// expect takes the start of each line after the header.
func expect(t *testing.T, fsys fs.FS, filter string, want ...string) {
	t.Helper()
	got := slices.Collect(strings.Lines(string(must(fs.ReadFile(fsys, "retained/"+filter+"/hits.tsv")))))[1:]
	slices.Sort(got)
	slices.Sort(want)
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("%s: got %q, want %q", filter, got, want)
	}
}

func TestFilesThatNoSnapshotNamesAreSearched(t *testing.T) {
	table := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: fields}))
	erased, kept := write(table, 1, 42, 42), write(table, 1)
	first := must(table.Append(erased))
	must(table.Commit(tablegen.Commit{Remove: []tablegen.File{erased}, Add: []tablegen.File{kept}}))
	check(t, table.Forget(first))

	dir, stored := table.Dir(), must(os.ReadFile(erased.Path))
	manifest := must(os.ReadFile(must(filepath.Glob(dir + "/metadata/*-m0.avro"))[0]))
	must(table.WritePositionDeletes(erased, 42))
	check(t, os.Mkdir(dir+"/_temporary", 0o700))
	for name, content := range map[string][]byte{
		"data/000000_0": stored, "_temporary/a.parquet": stored, "data/cut.parquet": stored[:50],
		"data/empty.parquet": nil, "notes.txt": []byte("42"), "data/copy-m0.avro": manifest,
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	cut, fsys := dir+"/data/cut.parquet\tnot searched: ", open(t, dir)
	expect(t, fsys, "where.id.eq.42", cut,
		erased.Path+"\tunreferenced\t2\t0\t\t\n", dir+"/data/000000_0\tunreferenced\t2\t0", dir+"/_temporary/a.parquet\tset aside\t2\t0")
	expect(t, fsys, "where.id.eq.7", cut)
}

func TestWhatCannotBeSearchedHasALine(t *testing.T) {
	table := must(tablegen.Create(t.TempDir(), tablegen.Config{
		Fields: fields, Spec: []tablegen.PartitionField{{SourceID: 2, Name: "region", Transform: "identity"}},
		Properties: map[string]string{"write.data.path": "/elsewhere"},
	}))
	must(table.Append(write(table, 1)))
	noRegion := must(table.WriteEqualityDeletes([]schema.Value{{Bytes: []byte("us")}}, fields[:1], slices.Values([]tablegen.Row{{{Int: 2}}})))
	const elsewhere = "/elsewhere\tnot searched: write.data.path"
	expect(t, open(t, table.Dir()), "where.region.eq.us", elsewhere, noRegion.Path+"\tnot searched: it does not store region")

	lost := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: fields, Location: t.TempDir() + "/gone"}))
	loose := t.TempDir() + "/v1.metadata.json"
	check(t, os.Rename(lost.MetadataPath(), loose))
	if got := string(must(fs.ReadFile(open(t, loose), "retained/hits.tsv"))); !strings.Contains(got, "/gone\tnot searched: it could not be listed") {
		t.Errorf("got %q", got)
	}
}

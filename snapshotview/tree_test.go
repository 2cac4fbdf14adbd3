package snapshotview

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/tree/grammar"
)

func TestTableLayout(t *testing.T) {
	f := open(t, sparkTables+"/db/sales")
	want := strings.Fields("README.txt current partitions about snapshots branches tags as-of diff appended changes history.tsv metadata.json")
	if got := f.names("."); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if got := fmt.Sprint(f.names("branches"), f.names("tags"), len(f.names("snapshots")), len(f.names("as-of"))); got != "[main staging] [audited] 6 5" {
		t.Errorf("got %s", got)
	}
	for _, name := range f.names("as-of") {
		if !slices.Contains(f.names("snapshots"), strings.TrimSpace(f.text("as-of/"+name+"/snapshot.txt"))) {
			t.Errorf("as-of/%s leads nowhere", name)
		}
	}
	if got := must(f.ReadLink("where=id>4")); got != "current/where=id>4" {
		t.Errorf("got %s", got)
	}
	check(t, fstest.TestFS(must(fs.Sub(f, "tags/audited")), f.names("tags/audited")...))
}

func TestReadmeExamplesWork(t *testing.T) {
	f := open(t, sparkTables)
	for _, table := range f.names("db") {
		_, examples, _ := strings.Cut(f.text("db/"+table+"/README.txt"), "Try, from this directory:\n\n")
		for _, line := range strings.Split(examples, "\n")[:4] {
			_, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			if _, err := f.Stat("db/" + table + "/" + strings.Trim(name, "'/")); err != nil && table != "empty" {
				t.Errorf("%s: %v", line, err)
			}
		}
	}
}

func TestCurrentFollowsCommitsAndPinsDoNot(t *testing.T) {
	table := newOrders(t.TempDir())
	f := open(t, table.Dir())
	f.expect("current/snapshot.txt", "")
	f.expect("rows.csv", "id,region\n")

	first := must(table.Append(writeOrders(table, "eu", 1, 2)))
	pinned := must(f.ReadLink("current"))
	held := must(f.Open("current"))
	defer held.Close()
	must(table.Append(writeOrders(table, "us", 3)))
	f.expect("count.txt", "3\n")
	f.expect(pinned+"/count.txt", "2\n")
	if list := must(held.(fs.ReadDirFile).ReadDir(-1)); len(list) != 1 || pinned != fmt.Sprint("snapshots/", first) {
		t.Errorf("the open directory %s has %d files", pinned, len(list))
	}
}

func TestARenameWithNoCommit(t *testing.T) {
	table := newOrders(t.TempDir())
	id := must(table.Append(writeOrders(table, "eu", 1)))
	check(t, table.Tag("a/b", id))
	f := open(t, table.Dir())
	name := f.names("current")[0]
	before := must(f.Stat("current/" + name))

	check(t, table.SetSchema([]schema.Field{orderFields[0], tablegen.Column(2, "area", "string")}))
	if got := must(f.ReadLink("branches/main")); got != fmt.Sprint("../snapshots/", id, "@1") {
		t.Errorf("got %s", got)
	}
	f.expect("rows.csv", "id,area\n1,eu\n")
	f.expect("tags/a~2Fb/rows.csv", "id,region\n1,eu\n")
	if after := must(f.Stat("current/" + name)); after.ModTime().Unix() == before.ModTime().Unix() {
		t.Error("the file has other bytes and the same time, so rsync could skip it")
	}
	if pinned := must(open(t, table.Dir()).Stat("tags/a~2Fb/" + name)); pinned.Size() != before.Size() || !pinned.ModTime().Equal(before.ModTime()) {
		t.Errorf("the pinned file changed from %v to %v", fs.FormatFileInfo(before), fs.FormatFileInfo(pinned))
	}
}

func TestASnapshotThatRecordsNoSchemaIsPinnedWithOne(t *testing.T) {
	s := &metadata.Snapshot{ID: 7}
	if got := grammar.Pinned(metadata.Revision{Snapshot: s, Schema: &schema.Schema{ID: 2}}); got != "7@2" {
		t.Errorf("got %s", got)
	}
}

func TestTimeTravel(t *testing.T) {
	table := newOrders(t.TempDir())
	must(table.Append(writeOrders(table, "eu", 1))) // at 00:01
	must(table.Append(writeOrders(table, "eu", 2)))
	f := open(t, table.Dir())
	for name, want := range map[string]string{
		"2026-01-02": "2\n", "2026-01-01 00:01:30": "1\n", "2026-01-01T0101+01:00": "1\n", "1767225720000": "2\n", "1767225719999": "1\n",
	} {
		f.expect("as-of/"+name+"/count.txt", want)
	}
	f.expectFailure("as-of/2026-01-01", fs.ErrNotExist, "before the first one, at 2026-01-01T00:01:00Z")
	f.expectFailure("as-of/01-02-2026", fs.ErrInvalid, "year first")
}

func TestExpiryIsStaleNotMissing(t *testing.T) {
	table := newOrders(t.TempDir())
	file := writeOrders(table, "eu", 1)
	old := must(table.Append(file))
	must(table.Commit(tablegen.Commit{Remove: []tablegen.File{file}}))
	f, pinned := open(t, table.Dir()), fmt.Sprint("snapshots/", old)
	name := f.names(pinned)[0]
	f.expectFailure("snapshots/1", fs.ErrNotExist, "no snapshot 1")

	check(t, table.Expire(old))
	f.expectFailure(pinned+"/"+name, syscall.ESTALE, "expired")
	f.names("snapshots")
	f.expectFailure(pinned, syscall.ESTALE, "expired")
	open(t, table.Dir()).expectFailure(pinned, syscall.ESTALE, "expired")
}

func TestAPinFromAnotherMachineResolvesAtOnce(t *testing.T) {
	table := newOrders(t.TempDir())
	f := open(t, table.Dir(), Options{})
	f.expect(fmt.Sprint("snapshots/", must(table.Append(writeOrders(table, "eu", 1))), "/count.txt"), "1\n")
}

func TestAReplacedTableIsAnError(t *testing.T) {
	warehouse := t.TempDir()
	dir := filepath.Join(warehouse, "db", "orders")
	newOrders(dir)
	alone, inCatalog := open(t, dir), open(t, warehouse)
	inCatalog.expect("db/orders/count.txt", "0\n")

	check(t, os.RemoveAll(dir))
	table := newOrders(dir)
	must(table.Append(writeOrders(table, "eu", 1)))
	alone.expectFailure("count.txt", syscall.ESTALE, "table-uuid changed")
	inCatalog.expectFailure("db/orders/count.txt", syscall.ESTALE, "table-uuid changed")
	alone.expectFailure("count.txt", syscall.ESTALE, "table-uuid changed")
	inCatalog.expect("db/orders/count.txt", "1\n")
}

func TestOneBadTableHidesNoOther(t *testing.T) {
	warehouse := t.TempDir()
	good, bad := newOrders(filepath.Join(warehouse, "good")), newOrders(filepath.Join(warehouse, "bad"))
	id := must(good.Append(writeOrders(good, "eu", 1)))
	check(t, os.WriteFile(bad.MetadataPath(), []byte(`{"format-version":4}`), 0o600))
	f := open(t, warehouse)
	for _, name := range f.names(".") {
		must(f.Stat(name))
	}
	if stats := f.text(".icebergfs/stats.json"); !strings.Contains(stats, `"tables": {}`) {
		t.Errorf("ls -l loaded a table: %s", stats)
	}
	f.expectFailure("bad", errors.ErrUnsupported, "format version 4")
	f.expect("good/count.txt", "1\n")

	// Nor does a damaged commit take away what is pinned.
	must(good.Append(writeOrders(good, "eu", 2)))
	check(t, os.Truncate(good.MetadataPath(), 100))
	f.expectFailure("good/count.txt", fault.ErrCorrupt, filepath.Base(good.MetadataPath()))
	f.expect(fmt.Sprint("good/snapshots/", id, "/count.txt"), "1\n")
}

func TestErrorsLog(t *testing.T) {
	f := open(t, sparkTables+"/db/sales")
	for _, name := range []string{"where=regoin=eu\nforged", ".git", "current/_SUCCESS", "current/where=id%3E4"} {
		_, err := f.Stat(name)
		f.root().Failed("lookup", name, err)
	}
	if lines := f.lines(".icebergfs/errors.log"); len(lines) != 1 || !strings.Contains(lines[0], `did you mean "region"`) {
		t.Errorf("got %q", lines)
	}
}

func FuzzPath(f *testing.F) {
	for _, seed := range []string{
		"current/where=id>4/shard=0-of-2/where.region.eq.eu/select=id/limit=3/rows.csv", "as-of/2030-01-01 10:15/raw/deletes",
		"diff/current^..main/added/plan.txt", "appended/..audited/files.txt", "snapshots/empty@0/count.txt", "tags/audited/raw/uris.txt",
	} {
		f.Add(seed)
	}
	fsys := open(f, sparkTables+"/db/sales", Options{})
	f.Fuzz(func(t *testing.T, name string) {
		_, err := fs.ReadFile(fsys, name)
		if errors.Is(err, fault.ErrCorrupt) || err != nil && strings.Contains(err.Error(), "internal error, please") {
			t.Errorf("%q: %v", name, err)
		}
	})
}

package snapshotview

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"icebergfs/cache"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/tamper"
)

// asCommand opens a tree as `icebergfs ls --cache dir` does, with nothing in memory.
func asCommand(t *testing.T, source, dir string, options Options) testFS {
	t.Helper()
	options.Cache, options.OneShot = must(cache.New(cache.Options{Dir: dir})), true
	t.Cleanup(func() { check(t, options.Cache.Close()) })
	return open(t, source, options)
}

// appendIDs commits a manifest of 40 files, with one id in each.
func appendIDs(table *tablegen.Table, first int64) {
	var files []tablegen.File
	for i := range int64(40) {
		files = append(files, writeOrders(table, []string{"eu", "us"}[i/30], first+i))
	}
	must(table.Append(files...))
}

func (f testFS) expectManifests(read, indexed int64) {
	f.t.Helper()
	if got, hits := f.counter("manifests_read"), f.counter("index_hits"); got != read || hits != indexed {
		f.t.Errorf("%d manifests were read and %d came from the index, want %d and %d", got, hits, read, indexed)
	}
}

func TestTheIndexServesAnyPredicate(t *testing.T) {
	t.Parallel()
	table, dir := newOrders(t.TempDir()), t.TempDir()
	for commit := range int64(3) {
		appendIDs(table, 100*commit)
	}
	first := asCommand(t, table.Dir(), dir, Options{})
	first.expectIn("where=id=105/plan.txt", "Listed 1 of 120 files, having opened 3 of 3 manifests.\nStep 4 dropped 2 manifests whole")
	first.expectManifests(3, 0)

	plain := open(t, table.Dir())
	for _, where := range []string{"id=205", "id>1000", "id<5 or id>235", "region=us and id>120", "id is null", "id!=7", "id>0 and id=50"} {
		command := asCommand(t, table.Dir(), dir, Options{})
		for _, name := range []string{"plan.txt", "plan.json", "files.jsonl", "rows.csv"} {
			command.expect("where="+where+"/"+name, plain.text("where="+where+"/"+name))
		}
		if read := command.counter("manifests_read"); read != 0 {
			t.Errorf("%s read %d manifests", where, read)
		}
	}

	appendIDs(table, 300)
	afterCommit := asCommand(t, table.Dir(), dir, Options{})
	afterCommit.expect("where=id>330/count.txt", "9\n")
	afterCommit.expectManifests(1, 3)

	withOtherRights := asCommand(t, table.Dir(), dir, Options{Confined: true})
	withOtherRights.expect("where=id>330/count.txt", "9\n")
	withOtherRights.expectManifests(4, 0)
}

func TestAReplacedTableIsNotServedFromTheIndex(t *testing.T) {
	t.Parallel()
	home, dir := t.TempDir()+"/orders", t.TempDir()
	manifest, list := home+"/metadata/m.avro", home+"/metadata/snap-1.avro"
	for _, id := range []int64{1, 2} {
		check(t, os.RemoveAll(home))
		table := newOrders(home)
		must(table.Append(writeOrders(table, "eu", id)))

		// Both tables get the same paths, and their manifests the same time.
		check(t, os.Rename(manifestsOf(home)[0], manifest))
		check(t, os.Chtimes(manifest, time.Unix(1, 0), time.Unix(1, 0)))
		check(t, os.Rename(must(filepath.Glob(home + "/metadata/snap-*"))[0], list))
		tamper.Avro(t, list, 100, func(entries []tamper.Record) []tamper.Record {
			entries[0]["manifest_path"] = manifest
			return entries
		})
		check(t, os.WriteFile(table.MetadataPath(), tamper.Metadata(t, table.MetadataPath(), func(m tamper.Record) {
			m["snapshots"].([]any)[0].(tamper.Record)["manifest-list"] = list
		}), 0o600))

		for _, indexed := range []int64{0, 1} {
			command := asCommand(t, home, dir, Options{})
			command.expect(fmt.Sprintf("where=id=%d/count.txt", id), "1\n")
			command.expectManifests(1-indexed, indexed)
		}
	}
}

func manifestsOf(home string) []string {
	return slices.DeleteFunc(must(filepath.Glob(home+"/metadata/*.avro")), func(name string) bool { return strings.HasPrefix(filepath.Base(name), "snap-") })
}

func TestTheIndexHidesNoDamageToALocalManifest(t *testing.T) {
	t.Parallel()
	table, dir := newOrders(t.TempDir()), t.TempDir()
	appendIDs(table, 0)
	asCommand(t, table.Dir(), dir, Options{}).expect("where=id>37/count.txt", "2\n")
	manifest := manifestsOf(table.Dir())[0]
	check(t, os.WriteFile(manifest, make([]byte, must(os.Stat(manifest)).Size()), 0o600))
	check(t, os.Chtimes(manifest, time.Time{}, time.Now().Add(time.Second))) // the clock may not have ticked
	asCommand(t, table.Dir(), dir, Options{}).expectFailure("where=id>37", fault.ErrCorrupt, "cannot be read")
	check(t, os.Remove(manifest))
	asCommand(t, table.Dir(), dir, Options{}).expectFailure("where=id>37", syscall.ESTALE, "still has snapshot")
}

func TestTheIndexFollowsAWidenedType(t *testing.T) {
	t.Parallel()
	table, dir := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: []schema.Field{tablegen.Column(1, "n", "int")}})), t.TempDir()
	var files []tablegen.File
	for i := range int64(40) {
		files = append(files, must(table.WriteData(nil, slices.Values([]tablegen.Row{{{Int: i}}}))))
	}
	old := fmt.Sprint("snapshots/", must(table.Append(files...)))
	asCommand(t, table.Dir(), dir, Options{}).expect("where=n>37/count.txt", "2\n")
	check(t, table.SetSchema([]schema.Field{tablegen.Column(1, "n", "long")}))
	plain := open(t, table.Dir())
	for _, name := range []string{"where=n>37/plan.txt", "where=n>99/plan.txt", old + "/where=n>37/plan.txt", old + "/where=n>99/plan.txt"} {
		asCommand(t, table.Dir(), dir, Options{}).expect(name, plain.text(name))
	}
}

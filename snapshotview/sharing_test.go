package snapshotview

import (
	"io/fs"
	"testing"
	"time"

	"icebergfs/cache"
	"icebergfs/internal/vfs"
)

func (f testFS) version(name string) vfs.Version {
	node, _, err := vfs.Walk(f.t.Context(), f.root(), name)
	check(f.t, err)
	if stream, ok := node.(vfs.Stream); ok {
		node = must(stream.AsFile(f.t.Context()))
	}
	return node.(vfs.Versioned).Version()
}

func TestOneQuestionHasOneVersionAndIsBuiltOnce(t *testing.T) {
	t.Parallel()
	f := sampleOrders(t)
	const first = "where.id.gt.1/where.id.lt.9/export.csv"
	want, text := f.version(first), f.text(first)
	built := f.counter("cache_built_misses")
	for _, name := range []string{"where=id>1 and id<9/export.csv", "csv/where.id.gt.1/partitions/where=id<9/export.csv"} {
		if f.text(name) != text || f.version(name) != want || f.counter("cache_built_misses") != built {
			t.Errorf("%s is not the same file as %s", name, first)
		}
	}
	if f.version("where=id>1 and id<9/rows.csv") != want {
		t.Error("rows.csv as a file is not export.csv")
	}
	for _, name := range []string{"where.id.gt.1/export.csv", "raw/" + first, "limit.9/export.csv", "tags/audited/" + first} {
		if f.version(name) == want {
			t.Errorf("%s has the version of %s", name, first)
		}
	}
}

func TestAFileKeepsItsVersionUntilItsRowsChange(t *testing.T) {
	t.Parallel()
	f := sampleOrders(t)
	for _, form := range []string{"", "csv/"} {
		for i, name := range f.names("tags/audited/" + form + "where.id.gt.0") {
			before, after := f.version("tags/audited/"+form+name), f.version("current/"+form+name)
			if gainedADelete := i < 2; !before.Portable || (before != after) != gainedADelete {
				t.Errorf("%s%s had the version %v, and has %v", form, name, before, after)
			}
		}
	}
}

func TestTheReadersOfTwoShardsBothHavePartsMadeAhead(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	for id := range int64(6) {
		must(table.Append(writeOrders(table, "eu", id)))
	}
	shared := must(cache.New(cache.Options{}))
	defer shared.Close()
	f := open(t, table.Dir(), Options{Cache: shared})
	for i := range 2 {
		for _, shard := range []string{"csv/shard.0-of-2", "csv/shard.1-of-2"} {
			must(fs.Stat(f, shard+"/"+f.names(shard)[i]))
		}
	}
	for deadline := time.Now().Add(time.Minute); f.counter("cache_built_misses") < 6; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("four parts were asked for, and %d of the six were made", f.counter("cache_built_misses"))
		}
	}
}

package snapshotview

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/tablegen"
	"icebergfs/internal/vfs"
)

// orders has three files, and then a delete of the id 2.
func orders(t *testing.T) testFS {
	table := newOrders(t.TempDir())
	first := writeOrders(table, "eu", 1, 2, 3)
	must(table.Append(first, writeOrders(table, "u\ts/a", 4, 5)))
	must(table.Append(writeOrders(table, "eu", 6, 7)))
	must(table.Append(must(table.WritePositionDeletes(first, 1))))
	return open(t, table.Dir())
}

func TestListingOpensNoDataFile(t *testing.T) {
	f := open(t, sparkTables+"/db/equality_deletes")
	files := 0
	check(t, fs.WalkDir(f, ".", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			_, err = entry.Info()
			files++
		}
		return err
	}))
	f.text("health.txt")
	if opened := f.counter("storage_files_opened"); opened != 0 || files < 50 {
		t.Errorf("%d files were opened to list %d", opened, files)
	}
	if f.text("current/" + f.names("current")[0]); f.counter("storage_files_opened") == 0 {
		t.Error("the counter does not count")
	}
}

func TestASecondPredicateReadsNoManifest(t *testing.T) {
	f := open(t, sparkTables+"/db/sales")
	f.names("where=id>100")
	reads := f.counter("manifests_read")
	if len(f.names("tags/audited/where=amount<0 and note is not null")) == 0 || reads != 5 || f.counter("manifests_read") != reads {
		t.Errorf("%d reads, and then %d", reads, f.counter("manifests_read"))
	}
}

func TestNarrowing(t *testing.T) {
	f := orders(t)
	all := f.names("current")
	for name, want := range map[string][]string{
		"where=id>5": all[2:], "where.region.eq.eu/where.id.lt.4": all[:1], "where=id>99": nil, "raw/where=id=4": all[1:2],
		"shard=0-of-2": all[:1], "shard.1-of-2": all[1:], "shard=1-of-2/where=id<5": all[1:2], "where=id>3/shard=1-of-2": all[2:],
	} {
		if got := f.names(name); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	f.expect("select=region,id/where=id>1/limit=9/limit.2/rows.csv", "region,id\neu,3\n\"u\ts/a\",4\n")
	f.expect("limit=2/count.txt", "2\n")
	f.expect("select=id/limit=1/export.csv", "id\n1\n")
	f.expect("select=region/limit=1/export.csv", "region\neu\n")

	f.expectFailure("where=idd>1", fs.ErrInvalid, `did you mean "id"`)
	f.expectFailure("select=id", errors.ErrUnsupported, "rows.csv")
	f.expectFailure("limit=ten", fs.ErrInvalid, "limit=100")
	f.expectFailure("limit=1/where=id>1", fs.ErrInvalid, "applies last")
	f.expectFailure("shard=8-of-8", fs.ErrInvalid, "shard=7-of-8")
	f.expectFailure("shard=0-of-4", fs.ErrInvalid, "at most 3")
	f.expectFailure("current/where=id>5/"+all[0], fs.ErrNotExist, all[0])
}

func TestReports(t *testing.T) {
	f := orders(t)
	_, funnel, _ := strings.Cut(f.text("where=region=eu and id<3/plan.txt"), "\n")
	for _, part := range []string{
		"where     region = 'eu' AND id < 3\n", "\n1 snapshot                     2      3     7",
		"\n3 partition values             2      2     5", "██████▊·············\n",
		"Listed 1 of 3 files, having opened 2 of 2 manifests.\nDeletes: 1 delete file on 1 data file", "1 file  id < 3\n",
	} {
		if !strings.Contains(funnel, part) {
			t.Errorf("plan.txt lacks %q:\n%s", part, funnel)
		}
	}
	var plan struct {
		Snapshot string
		Steps    []struct{ In, Out struct{ Files int } }
	}
	check(t, json.Unmarshal([]byte(f.text("where=id=4/plan.json")), &plan))
	if got := fmt.Sprint(plan.Steps); got != "[{{3} {3}} {{3} {3}} {{3} {3}} {{3} {1}}]" || plan.Snapshot+"\n" != f.text("snapshot.txt") {
		t.Errorf("got %+v", plan)
	}
	f.expectIn("where=id=3/files.jsonl", `"format":"parquet","partition":{"region":"eu"},"rows":3,`, `"residual":"id = 3","deletes":[{"kind":"position"`)
	f.expectIn("partitions.tsv", "partition\tfiles\trows\tbytes\tspec_id\nregion=eu\t2\t5\t", "\nregion=u~09s~2Fa\t1\t2\t")
	f.expectIn("schema.txt", "2   region  string", "identity(region)")
	f.expectIn("history.tsv", "\t\t2026-01-01T00:01:00.000Z\tappend\t2\t0\t5\t0\t\t", "\tdelete\t0\t0\t0\t1\tmain\t")
}

func TestPlanSaysWhyAColumnPrunedLittle(t *testing.T) {
	f := open(t, sparkTables+"/db")
	f.expectIn("sparse_statistics/where=cost>0/plan.txt", "cost pruned little: 4 of 4 files have no statistics", "write.metadata.metrics.column.cost")
	f.expectIn("position_deletes/where=region like '%a%'/plan.json", `"cause": "not_a_partition_source"`, "sort_order => 'region'")
	f.expectIn("hidden_partitions/where=user_id!=0 and kind like '%a%'/plan.json", `"column": "kind"`)
	f.expectIn("sales/where=id=5/plan.json", `"advice": []`)
}

func TestPathsForPrograms(t *testing.T) {
	f := orders(t)
	pinned, name := must(f.ReadLink("current")), f.names("where=id=3")[0]
	f.expect("where=id=3/files.txt", path.Join(pinned, name)+"\n")
	if f.text("where=id=3/"+name) != f.text(path.Join(pinned, name)) {
		t.Error("the pinned path gives other bytes")
	}
	filtered := pinned + "/where=id=3"
	for subtree, want := range map[string]string{".": path.Join("/mnt", pinned, "raw", name), pinned: "/mnt/raw/" + name, filtered: "/mnt/raw/" + name} {
		mounted := must(f.root().Mounted(t.Context(), "/mnt", subtree))
		must(f.root().Mounted(t.Context(), "/second", "."))
		file, _, err := vfs.Walk(t.Context(), mounted, strings.TrimPrefix(filtered+"/raw/files.txt", subtree+"/"))
		check(t, err)
		var got strings.Builder
		if err := vfs.Write(t.Context(), &got, file); err != nil || got.String() != want+"\n" {
			t.Errorf("with %s mounted: got %q, %v; want %s", subtree, got.String(), err, want)
		}
	}
	f.expect("where=id=3/files.txt", path.Join(pinned, name)+"\n")
}

func TestRaw(t *testing.T) {
	f := orders(t)
	name := f.names("raw")[0]
	if stored := string(must(os.ReadFile(f.lines("raw/uris.txt")[0]))); f.text("raw/"+name) != stored || f.text("current/"+name) == stored {
		t.Error("raw/ does not give the stored bytes, or the view does")
	}
	deletes := f.names("raw/deletes")
	if len(deletes) != 1 || !strings.HasPrefix(f.text("raw/deletes/"+deletes[0]), "PAR1") || f.names("where=id>3/raw/deletes") != nil {
		t.Errorf("got %v", deletes)
	}
	f.expectFailure("current/deletes", fs.ErrNotExist, "deletes")
}

func TestMixedFormatsAreNotListed(t *testing.T) {
	f := open(t, sparkTables+"/db/mixed_formats")
	f.expectFailure("current", errors.ErrUnsupported, "several formats")
	if len(f.names("raw")) != 3 {
		t.Errorf("got %v", f.names("raw"))
	}
}

func TestAFileThatIsListedTwice(t *testing.T) {
	table := newOrders(t.TempDir())
	file := writeOrders(table, "eu", 1)
	must(table.Append(file, file))
	f := open(t, table.Dir())
	f.expectFailure("current", errors.ErrUnsupported, "twice")
	f.expect("count.txt", "2\n")
}

func TestSizes(t *testing.T) {
	table := newOrders(t.TempDir())
	file := writeOrders(table, "eu", 1)
	file.Size -= 10
	must(table.Commit(tablegen.Commit{Add: []tablegen.File{file}}))
	for _, exact := range []bool{false, true} {
		f := open(t, table.Dir(), Options{ExactSizes: exact})
		name := "current/" + f.names("current")[0]
		before, read := must(f.Stat(name)).Size(), int64(len(f.text(name)))
		if read != file.Size+10 || must(f.Stat(name)).Size() != read || (before == read) != exact {
			t.Errorf("exact sizes %v: stat said %d, and %d were read", exact, before, read)
		}
		if logged := strings.Contains(f.text(".icebergfs/errors.log"), "size was corrected"); logged == exact {
			t.Errorf("exact sizes %v: logged %v", exact, logged)
		}
	}
}

func TestExplainRunsStep5(t *testing.T) {
	f := open(t, sparkTables+"/db/row_groups")
	node, _, err := vfs.Walk(t.Context(), f.root(), "where=id=100/count.txt")
	check(t, err)
	if got := must(node.(vfs.Explainer).Explain(t.Context())); !strings.Contains(got, "\n5 row groups and pages") || !strings.Contains(got, "opened 1 file") {
		t.Errorf("got\n%s", got)
	}
}

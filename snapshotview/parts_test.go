package snapshotview

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"icebergfs/cache"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

// texts returns the contents of a directory's files, in its own order.
func (f testFS) texts(dir string) (texts []string) {
	f.t.Helper()
	for _, name := range f.names(dir) {
		texts = append(texts, f.text(dir+"/"+name))
	}
	return texts
}

func (f testFS) expectTexts(dir string, want ...string) {
	f.t.Helper()
	if got := f.texts(dir); !slices.Equal(got, want) {
		f.t.Errorf("%s: got %q, want %q", dir, got, want)
	}
}

func (f testFS) expectNames(dir string, want ...string) {
	f.t.Helper()
	if got := f.names(dir); !slices.Equal(got, want) {
		f.t.Errorf("%s: got %q, want %q", dir, got, want)
	}
}

// parquetColumns returns the leaves of a Parquet file, and its rows.
func parquetColumns(text string) string {
	file := must(parquet.OpenFile(bytes.NewReader([]byte(text)), int64(len(text))))
	return fmt.Sprint(file.Schema().Columns(), file.NumRows())
}

func TestPartsHoldExactlyTheRows(t *testing.T) {
	table := newOrders(t.TempDir())
	eu := writeOrders(table, "eu", 1, 2, 5)
	must(table.Append(eu, writeOrders(table, "us", 3, 4)))
	must(table.Append(must(table.WritePositionDeletes(eu, 0))))
	f := open(t, table.Dir())
	f.expectTexts("where.id.eq.3/csv", "id,region\n", "id,region\n3,us\n")
	f.expectTexts("except.region/jsonl", "{\"id\":2}\n{\"id\":5}\n", "{\"id\":3}\n{\"id\":4}\n")
	f.expectTexts("raw/csv/select.id/where.region.eq.eu", "id\n1\n2\n5\n")
	f.expectTexts("diff/latest/removed/select.id/csv", "id\n1\n2\n5\n")
	f.expectTexts("shard.1-of-2/select.id/csv", "id\n3\n4\n")
	f.expectNames("where.id.eq.9/parquet", "empty.parquet")
	for dir, want := range map[string]string{"where.id.eq.9/parquet": "[[id] [region]] 0", "select.id/parquet": "[[id]] 2", "where.id.gt.2/parquet": "[[id] [region]] 1"} {
		if got := parquetColumns(f.texts(dir)[0]); got != want {
			t.Errorf("%s: got %s", dir, got)
		}
	}
	name := strings.TrimSuffix(f.names("current")[0], "parquet") + "csv.gz"
	if paths := f.lines("csv.gz/files.txt"); f.names("csv.gz")[0] != name || paths[0] != must(f.ReadLink("current"))+"/csv.gz/"+name {
		t.Errorf("files.txt has %q", paths)
	}
	f.expectFailure("limit.1/csv", fs.ErrInvalid, "limit= cannot")
	f.expectFailure("csv/limit.1", fs.ErrInvalid, "limit= cannot")
	f.expectFailure("csv/jsonl", fs.ErrInvalid, "csv parts already")
	f.expectFailure("csv/empty.csv", fs.ErrNotExist, "")
}

func TestAParquetPartThatLosesOnlyColumnsIsNotEncoded(t *testing.T) {
	table := newOrders(t.TempDir())
	must(table.Append(writeOrders(table, "eu", 1, 2)))
	f := open(t, table.Dir())
	if got := parquetColumns(f.texts("select.id/parquet")[0]); got != "[[id]] 2" || f.counter("columns_encoded") != 0 {
		t.Errorf("got %s, having encoded %d columns", got, f.counter("columns_encoded"))
	}
}

func TestPartsAreMadeOnceAndNeedNotAllFit(t *testing.T) {
	const files, rows = 12, 40_000
	table := newOrders(t.TempDir())
	ids := make([]int64, rows)
	var written []tablegen.File
	for i := range files {
		written = append(written, writeOrders(table, fmt.Sprint("a region with a long name, number ", i), ids...))
	}
	must(table.Append(written...))
	for _, disk := range []int64{0, 3 << 20} {
		c := must(cache.New(cache.Options{MaxMemory: 1 << 20, MaxDiskSize: disk}))
		defer c.Close()
		f := open(t, table.Dir(), Options{Cache: c})
		for _, name := range slices.Sorted(slices.Values(f.names("csv"))) {
			if size, text := must(f.Stat("csv/"+name)).Size(), f.text("csv/"+name); strings.Count(text, "\n") != rows+1 || size != int64(len(text)) {
				t.Fatalf("%s has %d bytes, and stat said %d", name, len(text), size)
			}
		}
		if made := f.counter("cache_built_misses"); disk == 0 && made != files {
			t.Errorf("%d parts were made", made)
		}
	}
}

var eventFields = []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "ts", "timestamp"), tablegen.Column(3, "region", "string")}

func addEvent(table *tablegen.Table, id int64, at, region string) {
	row := tablegen.Row{{Int: id}, {Int: must(time.Parse("2006-01-02T15", at)).UnixMicro()}, {Bytes: []byte(region), Null: region == "-"}}
	files, _, err := table.WriteRows([]tablegen.Row{row})
	must(0, err)
	must(table.Append(files...))
}

func TestHiveFoldersFollowAChangeOfSpec(t *testing.T) {
	hour, day := tablegen.PartitionField{SourceID: 2, Name: "ts_hour", Transform: "hour"}, tablegen.PartitionField{SourceID: 2, Name: "ts_day", Transform: "day"}
	table := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: eventFields, Spec: []tablegen.PartitionField{hour}}))
	addEvent(table, 1, "2026-08-25T09", "eu")
	addEvent(table, 2, "1969-12-31T23", "eu")
	check(t, table.SetSpec(day, tablegen.PartitionField{SourceID: 3, Name: "region", Transform: "identity"}))
	addEvent(table, 3, "2026-08-25T10", "us")
	addEvent(table, 4, "2026-09-01T00", "-")
	check(t, table.SetSchema([]schema.Field{eventFields[0], eventFields[1], tablegen.Column(3, "area", "string")}))
	f := open(t, table.Dir())

	f.expectNames("partitions", "ts_day=1969-12-31", "ts_day=2026-08-25", "ts_day=2026-09-01")
	f.expect("partitions/ts_day=2026-08-25/select.id,area/rows.csv", "id,area\n1,eu\n3,us\n")
	f.expect("partitions/ts_day=2026-08-25/where.id.gt.1/count.txt", "1\n")
	f.expectNames("by=month(ts)", "ts_month=1969-12", "ts_month=2026-08", "ts_month=2026-09")
	f.expectNames("where.id.le.2/by.ts_hour", "ts_hour=1969-12-31-23", "ts_hour=2026-08-25-09")
	f.expectFailure("by.area", fs.ErrInvalid, `2 files of partition spec 0 may hold rows of more than one "area", such as part-`)
	f.expectFailure("by.ts_hour", fs.ErrInvalid, "2 files of partition spec 1")
	f.expectFailure("by.aera", fs.ErrInvalid, `did you mean "area"`)
	f.expectFailure("by=month(id)", fs.ErrInvalid, "has no month")
	f.expectFailure("partitions/ts_day=2000-01-01", fs.ErrNotExist, "")

	// Without the older files, the renamed column is a level too, and its files leave it out.
	const folder = "where.id.ge.3/partitions/ts_day=2026-08-25/area=us"
	f.expectNames("where.id.ge.3/partitions/ts_day=2026-09-01", "area=__HIVE_DEFAULT_PARTITION__")
	if got := parquetColumns(f.texts(folder)[0]); got != "[[id] [ts]] 1" || f.counter("sizes_corrected") != 0 {
		t.Errorf("got %s", got)
	}
	f.expect(folder+"/except.ts/rows.csv", "id,area\n3,us\n")
	f.expectTexts("where.id.ge.3/except.ts/csv/by.region/area=us", "id\n3\n")
	f.expectFailure("where.id.ge.3/select.area/csv/by.area", fs.ErrInvalid, "leave the files none")
}

func TestEveryValueGetsAFolderOfItsOwnOrARefusal(t *testing.T) {
	table := newOrders(t.TempDir())
	folders := map[string]string{
		"a/b": "a%2Fb", "a%2Fb": "a%252Fb", "k=v": "k%3Dv", "..": "..", "two words": "two words", "東京": "東京", "": "",
		"NULL": "%4EULL", "line\nbreak": "line%0Abreak", "\xff": "%FF",
	}
	for value := range folders {
		must(table.Append(writeOrders(table, value, 1)))
	}
	f := open(t, table.Dir())
	for _, spelled := range folders {
		f.expect("partitions/region="+spelled+"/count.txt", "1\n")
	}
	for value, reason := range map[string]string{strings.Repeat("x", 300): "limit is 255", "__HIVE_DEFAULT_PARTITION__": "take for NULL"} {
		id := must(table.Append(writeOrders(table, value, 2)))
		f.expectFailure(fmt.Sprintf("appended/%d^..%[1]d/partitions", id), errors.ErrUnsupported, reason)
	}
}

func TestWhatPeopleClickOpensNoDataFile(t *testing.T) {
	f := open(t, sparkTables+"/db/sales")
	check(t, fs.WalkDir(f, ".", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			_, err = entry.Info()
		}
		return err
	}))
	if opened := f.counter("storage_files_opened"); opened != 0 {
		t.Errorf("%d files were opened", opened)
	}
	for _, name := range f.names("about") {
		if f.text("about/"+name) == "" {
			t.Errorf("about/%s is empty", name)
		}
	}
	if preview := f.lines("about/preview.csv"); len(preview) != 101 {
		t.Errorf("the preview has %d lines", len(preview))
	}
	f.expectNames("diff", "README.txt", "latest")
	f.expect("diff/latest/added/snapshot.txt", f.text("snapshot.txt"))
	open(t, sparkTables).expectIn("README.txt", "namespace or a table")
}

func TestMoreReports(t *testing.T) {
	table := newOrders(t.TempDir())
	first := must(table.Append(writeOrders(table, "eu", 1, 2), writeOrders(table, "fr", 7)))
	check(t, table.Branch("side", first))
	must(table.Commit(tablegen.Commit{Branch: "side", Add: []tablegen.File{writeOrders(table, "eu", 9)}}))
	unmeasured := writeOrders(table, "us", 3)
	unmeasured.Columns = nil
	last := must(table.Append(unmeasured))
	f := open(t, table.Dir())
	cells := func(name string, columns ...int) (picked []string) {
		for _, line := range f.lines(name) {
			for _, i := range columns {
				picked = append(picked, strings.Split(line, "\t")[i])
			}
		}
		return picked
	}
	for got, want := range map[string]string{
		fmt.Sprint(cells("log.tsv", 0, 8)):                                  fmt.Sprintf("[id refs %d  %d main]", first, last),
		fmt.Sprint(cells("where.region.eq.us/manifests.tsv", 1, 4, 6, 7)):   "[content files partitions opened data 2 region=eu..fr false data 1 region=us true]",
		fmt.Sprint(cells("select.id/columns.tsv", 0, 3, 4, 5, 6, 7)):        "[column values nulls least greatest files_without_statistics id 3 0 1 7 1]",
		fmt.Sprint(cells("where.region.eq.fr/columns.tsv", 0, 3, 5, 6)[4:]): "[id 1 7 7 region 1 fr fr]",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	f.expectIn("except.id/schema.sql", "(\n  \"region\" text\n);\n")
	if text := f.text("select.region/schema.txt"); strings.Contains(text, "long") {
		t.Errorf("got %s", text)
	}
	f.expect("export.tsv", f.text("rows.tsv"))
	f.expect("export.jsonl", f.text("rows.jsonl"))
	for _, name := range []string{"2026-01-01T00:01:30..now-1s", fmt.Sprintf("%d@0..%d@0", first, last), "today^..current"} {
		f.expect("appended/"+name+"/rows.csv", "id,region\n3,us\n")
	}
	f.expectFailure("diff/2026-13-01..current", fs.ErrNotExist, "nor is it a time")
}

func TestFoldersAndShardsShareTheirViewsPlan(t *testing.T) {
	f := sampleOrders(t)
	f.names("current")
	for _, subset := range []string{"partitions/region=eu", "shard.0-of-2"} {
		before := f.counter("plans")
		if f.names("current/" + subset); f.counter("plans") != before+1 {
			t.Errorf("%s took %d plans", subset, f.counter("plans")-before)
		}
	}
}

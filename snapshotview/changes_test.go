package snapshotview

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"icebergfs/cache"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/vfs"
)

var accountFields = []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "balance", "double")}

// writeAccounts takes an id and a balance for each row.
func writeAccounts(table *tablegen.Table, values ...float64) tablegen.File {
	var rows []tablegen.Row
	for pair := range slices.Chunk(values, 2) {
		rows = append(rows, tablegen.Row{{Int: int64(pair[0])}, {Float: pair[1], Null: pair[1] == -1}})
	}
	return must(table.WriteData(nil, slices.Values(rows)))
}

func TestChangesAreNet(t *testing.T) {
	table := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: accountFields}))
	old := writeAccounts(table, 1, 10, 2, math.NaN(), 3, -1, 4, 40, 5, 50, 5, 50, 6, 60)
	check(t, table.Tag("start", must(table.Append(old))))
	rewritten := writeAccounts(table, 7, 70, 6, 60, 5, 50, 4, 41, 3, -1, 2, math.Float64frombits(0xfff8000000000002))
	must(table.Commit(tablegen.Commit{Add: []tablegen.File{rewritten}, Remove: []tablegen.File{old}}))
	compacted := writeAccounts(table, 2, math.NaN(), 3, -1, 4, 41, 5, 50, 6, 60, 7, 70)
	must(table.Commit(tablegen.Commit{Operation: "replace", Add: []tablegen.File{compacted}, Remove: []tablegen.File{rewritten}}))
	last := must(table.Append(must(table.WritePositionDeletes(compacted, 5))))
	f := open(t, table.Dir())

	const header = "id,balance,_change_type\n"
	for name, want := range map[string]string{
		"start..current/rows.csv":                            header + "1,10.0,DELETE\n4,40.0,DELETE\n5,50.0,DELETE\n4,41.0,INSERT\n",
		"start..current/key.id/export.csv":                   header + "1,10.0,DELETE\n4,40.0,UPDATE_BEFORE\n4,41.0,UPDATE_AFTER\n5,50.0,DELETE\n",
		"start..current/key=id/summary.txt":                  "INSERT\t0\nDELETE\t2\nUPDATE_BEFORE\t1\nUPDATE_AFTER\t1\n",
		"start..current/where.balance.le.40/key.id/rows.csv": header + "1,10.0,DELETE\n4,40.0,DELETE\n",
		"start..current/select.id/limit.2/rows.csv":          "id,_change_type\n1,DELETE\n4,DELETE\n",
		"start..current/count.txt":                           "4\n",
		"current..start/select._change_type,id/rows.csv":     "_change_type,id\nDELETE,4\nINSERT,1\nINSERT,4\nINSERT,5\n",
		"current^^..current^/rows.csv":                       header,
		"latest/rows.csv":                                    header + "7,70.0,DELETE\n",
		"..start/summary.txt":                                "INSERT\t7\nDELETE\t0\nUPDATE_BEFORE\t0\nUPDATE_AFTER\t0\n",
		"start..current/by-commit/where.id.eq.7/select.id/rows.csv": fmt.Sprintf(
			"id,_change_type,_change_ordinal,_commit_snapshot_id\n7,INSERT,0,%s\n7,DELETE,1,%d\n", strings.Fields(f.lines("log.tsv")[2])[0], last),
	} {
		f.expect("changes/"+name, want)
	}
	for name, reason := range map[string]string{
		"..start/key.id/rows.csv":    `more than one inserted row has the key {"id":5}`,
		"latest/key":                 "no identifier fields",
		"latest/key.idd":             `key: no column "idd"`,
		"latest/select._row_id":      "no column",
		"latest/parquet":             "rows and not files",
		"latest/limit.1/key.id":      "limit= applies last",
		"latest/limit.1/summary.txt": "leave out the limit",
		"current..start/by-commit":   "not an ancestor",
	} {
		f.expectFailure("changes/"+name, fs.ErrInvalid, reason)
	}
	node, _, err := vfs.Walk(t.Context(), f.root(), "changes/latest/rows.csv")
	check(t, err)
	if text := strings.Join(strings.Fields(must(node.(vfs.Explainer).Explain(t.Context()))), " "); !strings.Contains(text, "before 1 6 1 ") || !strings.Contains(text, "after 0 0 0 ") {
		t.Errorf("got %s", text)
	}
}

func TestATableWithAChangeTypeOfItsOwn(t *testing.T) {
	fields := []schema.Field{accountFields[0], tablegen.Column(2, "_change_type", "double")}
	table := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: fields}))
	must(table.Append(writeAccounts(table, 1, 10)))
	f := open(t, table.Dir())
	f.expectFailure("changes/latest/rows.csv", fs.ErrInvalid, "except._change_type")
	f.expect("changes/latest/except._change_type/key.id/rows.csv", "id,_change_type\n1,INSERT\n")
}

// Rows in opposite orders cancel only in the merge of what was spilled.
func TestChangesThatSpillAreTheSame(t *testing.T) {
	const rows = 150_000
	table := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: accountFields}))
	var before, after []float64
	for i := range rows {
		id := float64(rows - 1 - i)
		before, after = append(before, float64(i), 1), append(after, id, max(1, 2-math.Mod(id, 1000)))
	}
	old := writeAccounts(table, before...)
	must(table.Append(old))
	must(table.Commit(tablegen.Commit{Add: []tablegen.File{writeAccounts(table, after...)}, Remove: []tablegen.File{old}}))
	small := must(cache.New(cache.Options{MaxMemory: 1 << 20}))
	defer small.Close()
	roomy, tight := open(t, table.Dir()), open(t, table.Dir(), Options{Cache: small})
	const name = "changes/latest/key.id/rows.csv"
	if lines := roomy.lines(name); len(lines) != 1+2*rows/1000 || lines[4] != "1000,2.0,UPDATE_AFTER" {
		t.Errorf("got %d lines: %q", len(lines), lines[:5])
	}
	if tight.expect(name, roomy.text(name)); tight.counter("cache_built_misses") <= roomy.counter("cache_built_misses") {
		t.Error("nothing was spilled")
	}
}

// rowBag counts a file's JSON rows, with a minus for those that are deleted.
func rowBag(f testFS, name string, bag map[string]int, sign int) {
	for _, line := range f.lines(name) {
		var row map[string]any
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		check(f.t, decoder.Decode(&row))
		change := sign
		if kind := row["_change_type"]; kind == "DELETE" || kind == "UPDATE_BEFORE" {
			change = -sign
		}
		maps.DeleteFunc(row, func(name string, _ any) bool { return strings.HasPrefix(name, "_c") })
		text := string(must(json.Marshal(row)))
		if bag[text] += change; bag[text] == 0 {
			delete(bag, text)
		}
	}
}

func TestChangesOfEachCommitAddUpToTheTable(t *testing.T) {
	f := open(t, sparkTables+"/db")
	for _, table := range f.names(".") {
		bag := map[string]int{}
		if _, err := f.Stat(table + "/changes/..current/by-commit"); err != nil {
			continue // its first commits have expired
		}
		rowBag(f, table+"/changes/..current/by-commit/rows.jsonl", bag, +1)
		if rowBag(f, table+"/rows.jsonl", bag, -1); len(bag) > 0 {
			t.Errorf("%s: %d rows are left over", table, len(bag))
		}
	}
}

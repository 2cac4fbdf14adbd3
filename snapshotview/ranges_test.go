package snapshotview

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/vfs"
)

// checkDiffs holds, for every two snapshots, that a's rows less removed/ plus added/ are b's.
func checkDiffs(t *testing.T, f testFS, table string) {
	snapshots := f.names(table + "/snapshots")
	schemaOf := func(id string) string {
		return "@" + strings.Fields(f.text(table + "/snapshots/" + id + "/schema.txt"))[1]
	}
	committed := func(id string) time.Time { return must(f.Stat(table + "/snapshots/" + id)).ModTime() }
	known := map[string][]string{} // each view is an end of many ranges
	rowsOf := func(view string) ([]string, error) {
		if rows, ok := known[view]; ok {
			return rows, nil
		}
		text, err := fs.ReadFile(f, table+"/snapshots/"+view+"/rows.jsonl")
		if err == nil {
			known[view] = strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
			slices.Sort(known[view])
		}
		return known[view], err
	}
	for _, b := range snapshots {
		for _, a := range snapshots {
			from, to := a+schemaOf(b), b
			if _, err := rowsOf(from); err != nil && committed(a).After(committed(b)) {
				// Going back over a widening, a's values may have no form in b's schema. Then only a's will do.
				f.expectFailure(table+"/diff/"+a+".."+b+"/removed/rows.jsonl", errors.ErrUnsupported, "does not fit the older type")
				from, to = a, b+schemaOf(a)
			}
			diff := table + "/diff/" + a + ".." + to
			if a == b && f.text(diff+"/added/rows.jsonl") != "" {
				t.Fatalf("%s is not empty", diff)
			}
			checkDiff(t, f, diff, must(rowsOf(from)), must(rowsOf(to)))
		}
	}
}

func checkDiff(t *testing.T, f testFS, diff string, from, want []string) {
	rows := map[string]int{}
	for _, row := range from {
		rows[row]++
	}
	for _, row := range f.lines(diff + "/removed/rows.jsonl") {
		if rows[row]--; rows[row] < 0 {
			t.Fatalf("%s removes a row that was not there: %s", diff, row)
		}
	}
	got := f.lines(diff + "/added/rows.jsonl")
	for row, n := range rows {
		got = append(got, slices.Repeat([]string{row}, n)...)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("%s gives %d rows, want %d", diff, len(got), len(want))
	}
}

func TestDiffOnSparkTables(t *testing.T) {
	f := open(t, sparkTables+"/db", Options{})
	for _, table := range f.names(".") {
		t.Run(table, func(t *testing.T) {
			t.Parallel()
			checkDiffs(t, testFS{f.FS, t}, table)
		})
	}
}

func TestDiffOnRandomHistories(t *testing.T) {
	for seed := range uint64(5) {
		r, warehouse := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		table := newOrders(warehouse + "/orders")
		var live []tablegen.File
		for range 10 {
			region, id := []string{"eu", "us", "apac"}[r.IntN(3)], r.Int64N(4)
			switch action, i := r.IntN(5), r.IntN(max(len(live), 1)); {
			case action < 2 || len(live) == 0:
				live = append(live, writeOrders(table, region, id, id+1, id+2))
				must(table.Append(live[len(live)-1]))
			case action == 2:
				must(table.Append(must(table.WritePositionDeletes(live[i], r.Int64N(3)))))
			case action == 3:
				keys := slices.Values([]tablegen.Row{{{Int: id}}})
				must(table.Append(must(table.WriteEqualityDeletes([]schema.Value{{Bytes: []byte(region)}}, orderFields[:1], keys))))
			default:
				must(table.Commit(tablegen.Commit{Remove: live[i : i+1]}))
				live = slices.Delete(live, i, i+1)
			}
		}
		checkDiffs(t, open(t, warehouse, Options{}), "orders")
	}
}

func TestRanges(t *testing.T) {
	table := newOrders(t.TempDir())
	one, two := writeOrders(table, "eu", 1), writeOrders(table, "eu", 2)
	first := must(table.Append(one))
	check(t, table.Tag("start", first))
	second := must(table.Append(two))
	merged := writeOrders(table, "eu", 1, 2)
	must(table.Commit(tablegen.Commit{Operation: "replace", Remove: []tablegen.File{one, two}, Add: []tablegen.File{merged}}))
	last := must(table.Append(writeOrders(table, "us", 3)))
	f := open(t, table.Dir())

	f.expect("appended/start..current/select=id/rows.csv", "id\n2\n3\n")
	f.expect("appended/..current^^/count.txt", "2\n")
	f.expect("appended/current..current/count.txt", "0\n")
	f.expect("appended/start..main/where=region=us/count.txt", "1\n")
	f.expect("diff/current^..current/added/rows.csv", "id,region\n3,us\n")
	f.expect("diff/..start/added/count.txt", "1\n")
	if got, want := must(f.ReadLink("diff/start..current")), fmt.Sprint(first, "..", last); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	// A file that was compacted away is found in the snapshot that added it.
	if path := f.lines("appended/start..current/files.txt")[0]; !strings.HasPrefix(path, fmt.Sprint("snapshots/", second, "/")) || f.text(path) == "" {
		t.Errorf("got %s", path)
	}

	f.expectFailure("appended/current..start", fs.ErrInvalid, "put the older one first")
	f.expectFailure("diff/start^..current", fs.ErrNotExist, "past the first snapshot")
	f.expectFailure("diff/stort..current", fs.ErrNotExist, `did you mean "start"`)
	f.expectFailure("current/changes", fs.ErrNotExist, "in the table's directory")
	f.expectFailure("rows.parquet", fs.ErrNotExist, "export.parquet")
	f.expectFailure("diff/current", fs.ErrInvalid, "current^..current")
	f.expectFailure("diff/start..", fs.ErrInvalid, "start..current")

	deleted := must(table.Append(must(table.WritePositionDeletes(merged, 0))))
	f.expectFailure("appended/start..current", fs.ErrInvalid, fmt.Sprint("snapshot ", deleted))
	check(t, table.Expire(second))
	f.expectFailure(fmt.Sprint("diff/", second, "..current"), syscall.ESTALE, "expired")
}

// A program that polls for new rows is mostly given such a range, and the kernel keeps its directory.
func TestRangeOfNoCommitsStaysEmptyAfterTheNextCommit(t *testing.T) {
	table := newOrders(t.TempDir())
	must(table.Append(writeOrders(table, "eu", 1)))
	last := must(table.Append(writeOrders(table, "eu", 2)))
	f := open(t, table.Dir())
	held := map[string]vfs.Node{}
	for dir, name := range map[string]string{"appended": "count.txt", "changes": "by-commit/count.txt"} {
		node, _, err := vfs.Walk(t.Context(), f.root(), fmt.Sprintf("%s/%d..%[2]d", dir, last))
		check(t, err)
		held[name] = node
	}
	must(table.Append(writeOrders(table, "eu", 3)))
	for name, dir := range held {
		var count strings.Builder
		file, _, err := vfs.Walk(t.Context(), dir.(vfs.Dir), name)
		if err == nil {
			err = vfs.Write(t.Context(), &count, file)
		}
		if count.String() != "0\n" || err != nil {
			t.Errorf("%s: got %q, %v", name, &count, err)
		}
	}
}

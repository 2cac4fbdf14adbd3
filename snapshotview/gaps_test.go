package snapshotview

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"testing"
	"time"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

// appendEach commits a row for each id, and returns the snapshots.
func appendEach(table *tablegen.Table, ids ...int64) (snapshots []int64) {
	for _, id := range ids {
		snapshots = append(snapshots, must(table.Append(writeOrders(table, "eu", id))))
	}
	return snapshots
}

func TestRangesDoNotStartAtAParentThatAnExpiryCleared(t *testing.T) {
	table := newOrders(t.TempDir())
	ids := appendEach(table, 1, 2, 3)
	hole := must(open(t, table.Dir()).Stat(fmt.Sprint("snapshots/", ids[1]))).ModTime()
	check(t, table.Forget(ids[1]))
	f := open(t, table.Dir())
	for _, name := range []string{
		"changes/latest/rows.csv", "diff/latest/added", "appended/latest", "appended/..current", "changes/..current/by-commit",
		fmt.Sprint("appended/", ids[0], "..current"), fmt.Sprint("snapshots/", ids[1]), "as-of/" + hole.UTC().Format(time.RFC3339),
	} {
		f.expectFailure(name, syscall.ESTALE, "expired")
	}
	f.expect("changes/..current/select.id/rows.csv", "id,_change_type\n1,INSERT\n2,INSERT\n3,INSERT\n")
	f.expect(fmt.Sprint("changes/", ids[0], "..current/select.id/rows.csv"), "id,_change_type\n2,INSERT\n3,INSERT\n")
	appendEach(table, 4)
	f.expect("appended/latest/select.id/rows.csv", "id\n4\n")
}

func TestAReplacementDeletesTheRowsBeforeIt(t *testing.T) {
	table := newOrders(t.TempDir())
	first := appendEach(table, 1)[0]
	second := must(table.Replace(writeOrders(table, "eu", 2)))
	f := open(t, table.Dir())
	f.expect("changes/latest/select.id/rows.csv", "id,_change_type\n1,DELETE\n2,INSERT\n")
	f.expect("diff/latest/removed/count.txt", "1\n")
	f.expect("changes/..current/by-commit/select.id/rows.csv",
		fmt.Sprintf("id,_change_type,_change_ordinal,_commit_snapshot_id\n1,INSERT,0,%d\n1,DELETE,1,%d\n2,INSERT,1,%[2]d\n", first, second))
	f.expectFailure("appended/latest", fs.ErrInvalid, "replaced the table")
	f.expectFailure("appended/..current", fs.ErrInvalid, "replaced the table")
}

func TestAFilterLosesNoRowOfAColumnThatWasReplaced(t *testing.T) {
	id, none := tablegen.Column(1, "id", "long"), schema.Value{Null: true}
	required := tablegen.Column(2, "code", "int")
	required.Required = true
	for name, c := range map[string]struct {
		now        schema.Field
		old, fresh schema.Value
		filter     string
		isRefused  bool
	}{
		"by a string":       {tablegen.Column(2, "code", "string"), schema.Value{Int: 7}, schema.Value{Bytes: []byte("x")}, "where.code.eq.7", true},
		"by a required one": {required, none, schema.Value{Int: 9}, "where.code.null", false},
	} {
		t.Run(name, func(t *testing.T) {
			table := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: []schema.Field{id, tablegen.Column(2, "code", "int")}}))
			must(table.Append(must(table.WriteData(nil, slices.Values([]tablegen.Row{{{Int: 1}, c.old}})))))
			check(t, table.SetSchema([]schema.Field{id, c.now}))
			must(table.Replace(must(table.WriteData(nil, slices.Values([]tablegen.Row{{{Int: 2}, c.fresh}})))))
			f := open(t, table.Dir())
			f.expect("retained/where.id.eq.1/select.id/rows.csv", "id\n1\n")
			for _, view := range []string{"retained/", "diff/latest/removed/", "changes/latest/"} {
				if c.isRefused {
					f.expectFailure(view+c.filter+"/count.txt", errors.ErrUnsupported, "code")
				} else {
					f.expect(view+c.filter+"/count.txt", "1\n")
				}
			}
		})
	}
}

func TestACommitCalledACompactionKeepsTheRowsThatItAdds(t *testing.T) {
	table := newOrders(t.TempDir())
	appendEach(table, 1)
	must(table.Commit(tablegen.Commit{Operation: "replace", Add: []tablegen.File{writeOrders(table, "eu", 2)}}))
	must(table.Commit(tablegen.Commit{Operation: "overwrite", Add: []tablegen.File{writeOrders(table, "eu", 3)}}))
	f := open(t, table.Dir())
	f.expect("appended/current^^..current/select.id/rows.csv", "id\n2\n3\n")
	f.expect("changes/current^^..current/by-commit/count.txt", "2\n")
}

func TestEveryNameAgreesThatAnIndexFileHoldsNoRows(t *testing.T) {
	table := newOrders(t.TempDir())
	data := writeOrders(table, "eu", 1, 2)
	must(table.Append(data, tablegen.File{Path: table.Dir() + "/data/index.puffin", Format: "PUFFIN", Partition: data.Partition, Rows: 2}))
	f := open(t, table.Dir())
	for _, view := range []string{"current", "raw", "retained", "partitions/region=eu", "shard.0-of-1", "appended/latest", "diff/latest/added", "changes/latest"} {
		f.expect(view+"/count.txt", "2\n")
		if rows := f.lines(view + "/rows.jsonl"); len(rows) != 2 {
			t.Errorf("%s has the rows %q", view, rows)
		}
	}
	f.expectIn("partitions.tsv", "region=eu\t1\t2\t")
}

package funnel

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

var idOnly = []schema.Field{tablegen.Column(1, "id", "long")}

func writeValues(table *tablegen.Table, values ...schema.Value) tablegen.File {
	var rows []tablegen.Row
	for _, v := range values {
		rows = append(rows, tablegen.Row{v})
	}
	files, _, err := table.WriteRows(rows)
	return must(files, err)[0]
}

func writeIDs(table *tablegen.Table, ids ...int64) tablegen.File {
	var values []schema.Value
	for _, id := range ids {
		values = append(values, schema.Value{Int: id})
	}
	return writeValues(table, values...)
}

func expectFiles(t *testing.T, what string, p *Plan, want ...tablegen.File) {
	t.Helper()
	var names []string
	for _, f := range want {
		names = append(names, path.Base(f.Path))
	}
	if got := baseNames(t, p); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(names))) {
		t.Errorf("%s: got %v, want %v", what, got, names)
	}
}

func TestAppendedGoesByEntriesAndNotByLabels(t *testing.T) {
	type files = []tablegen.File
	written := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: idOnly}))
	one, two, both, fresh := writeIDs(written, 1), writeIDs(written, 2), writeIDs(written, 1, 2), writeIDs(written, 3, 4)
	oldDelete, ownDelete := must(written.WritePositionDeletes(one, 0)), must(written.WritePositionDeletes(fresh, 0))
	start := must(written.Append(one, two))
	for name, c := range map[string]struct {
		tablegen.Commit
		want    files
		refused bool
	}{
		"inserts called an overwrite":     {Commit: tablegen.Commit{Operation: "overwrite", Add: files{fresh}}, want: files{fresh}},
		"inserts called a compaction":     {Commit: tablegen.Commit{Operation: "replace", Add: files{fresh}}, want: files{fresh}},
		"old files stamped as added":      {Commit: tablegen.Commit{Operation: "append", Remove: files{one, two}, Add: files{one, fresh, two}}, want: files{fresh}},
		"a delete of nothing":             {Commit: tablegen.Commit{Operation: "delete"}},
		"a compaction":                    {Commit: tablegen.Commit{Operation: "replace", Remove: files{one, two}, Add: files{both}}},
		"a removal called an append":      {Commit: tablegen.Commit{Operation: "append", Remove: files{one}, Add: files{fresh}}, refused: true},
		"a removal called a compaction":   {Commit: tablegen.Commit{Operation: "replace", Remove: files{one}}, refused: true},
		"deletes called an append":        {Commit: tablegen.Commit{Operation: "append", Add: files{oldDelete}}, refused: true},
		"deletes called a compaction":     {Commit: tablegen.Commit{Operation: "replace", Add: files{oldDelete}}, refused: true},
		"deletes of the commit's own row": {Commit: tablegen.Commit{Operation: "append", Add: files{fresh, ownDelete}}, refused: true},
	} {
		check(t, written.Branch("main", start))
		last := must(written.Commit(c.Commit))
		table := open(newEnv(t), written)
		p, err := table.PlanAppended(t.Context(), table.Snapshot(start), must(table.Revision("current")), predicate.True)
		if c.refused != errors.Is(err, fs.ErrInvalid) || !c.refused && err != nil {
			t.Errorf("%s: got %v", name, err)
		} else if err == nil {
			expectFiles(t, name, p, c.want...)
			if p.Len() > 0 && must(p.File(t.Context(), 0)).AppendedBy() != last {
				t.Errorf("%s: the file is not of the last commit", name)
			}
		}
	}
}

func TestBoundsOfAReplacedTypeAreNotBelieved(t *testing.T) {
	for _, c := range []struct {
		before, after  string
		old, near, far schema.Value
		where          string
	}{
		{"int", "string", schema.Value{Int: 7}, schema.Value{Bytes: []byte("7")}, schema.Value{Bytes: []byte("x")}, "code = 7"},
		{"int", "date", schema.Value{Int: 20260825}, schema.Value{Int: 1}, schema.Value{Int: 9}, "code = 1970-01-02"},
		{"long", "double", schema.Value{Int: 7}, schema.Value{Float: 7}, schema.Value{Float: 9}, "code = 7"},
		{"decimal(9, 0)", "decimal(9, 2)", schema.Value{Decimal: schema.Int128From64(7)}, schema.Value{Decimal: schema.Int128From64(700)}, schema.Value{}, "code = 7"},
		{"timestamp_ns", "timestamp", schema.Value{Int: 1e9}, schema.Value{Int: 1e6}, schema.Value{}, "code = 1970-01-01T00:00:01"},
	} {
		for _, spec := range [][]tablegen.PartitionField{nil, {{SourceID: 1, Name: "code", Transform: "identity"}}} {
			written := must(tablegen.Create(t.TempDir(), tablegen.Config{Version: 3, Fields: []schema.Field{tablegen.Column(1, "code", c.before)}, Spec: spec}))
			old := writeValues(written, c.old)
			first := must(written.Append(old))
			check(t, written.SetSchema([]schema.Field{tablegen.Column(1, "code", c.after)}))
			near, far := writeValues(written, c.near), writeValues(written, c.far)
			must(written.Replace(near, far))

			table, what := open(newEnv(t), written), c.before+" as "+c.after
			filter := must(predicate.Parse(c.where, table.Scope(table.Schema)))
			expectFiles(t, what+", now", must(planCurrent(t, table, c.where)), near)
			expectFiles(t, what+", retained", must(table.PlanRetained(t.Context(), metadata.Revision{Schema: table.RetainedSchema()}, filter)), old, near)
			removed := must(table.PlanDifference(t.Context(), metadata.Revision{Snapshot: table.Snapshot(first), Schema: table.Schema}, table.Current, filter))
			expectFiles(t, what+", removed", removed, old)
			f := must(removed.File(t.Context(), 0))
			if f.Residual == predicate.True || must(f.Scan(t.Context())).Constants != nil || !must(removed.Columns(t.Context(), table.Schema.Fields))[0].Least.Null {
				t.Errorf("%s: a value of the old type is shown under the new", what)
			}
		}
	}
}

func TestADateThatBecameATimestampStillPrunes(t *testing.T) {
	const day = schema.MicrosPerDay
	for transform, prunes := range map[string]bool{"day": true, "bucket[64]": false} {
		spec := []tablegen.PartitionField{{SourceID: 1, Name: "part", Transform: transform}}
		written := must(tablegen.Create(t.TempDir(), tablegen.Config{Version: 3, Fields: []schema.Field{tablegen.Column(1, "at", "date")}, Spec: spec}))
		near, far := writeIDs(written, 100), writeIDs(written, 200)
		must(written.Append(near, far))
		check(t, written.SetSchema([]schema.Field{tablegen.Column(1, "at", "timestamp")}))
		check(t, written.SetSpec(spec...))
		later := writeIDs(written, 300*day)
		must(written.Append(later))
		want := []tablegen.File{near, far, later}
		if prunes {
			want = want[:1]
		}
		expectFiles(t, transform, must(planCurrent(t, open(newEnv(t), written), "at = 1970-04-11T00:00:00")), want...)
	}
}

func TestPuffinFilesListedAsDataHoldNoRows(t *testing.T) {
	written := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: idOnly}))
	data := writeIDs(written, 1, 2, 3)
	must(written.Append(data, tablegen.File{Path: written.Dir() + "/data/index.puffin", Format: "PUFFIN", Rows: 3}))
	for _, oneShot := range []bool{false, true} {
		env := newEnv(t)
		env.OneShot = oneShot
		p := must(planCurrent(t, open(env, written), "id > 1"))
		expectFiles(t, "the plan", p, data)
		if p.Report.Bounds.Rows != 3 || !strings.Contains(strings.Join(p.Caveats(), ""), "Puffin") {
			t.Errorf("got %d rows, and the caveats %q", p.Report.Bounds.Rows, p.Caveats())
		}
	}
}

func TestFilesOfUnknownSizeArePlanned(t *testing.T) {
	written := must(tablegen.Create(t.TempDir(), tablegen.Config{Version: 3, Fields: idOnly}))
	data := writeIDs(written, 1, 2, 3)
	vector, size := must(written.WriteVector(data, 0)), data.Size
	data.Size, vector.Size = -1, -1
	must(written.Append(data, vector))
	f := must(must(planCurrent(t, open(newEnv(t), written), "true")).File(t.Context(), 0))
	if file := must(f.Scan(t.Context())); f.Size() != manifest.Unknown || file.Size != size || len(file.Deletes) != 1 {
		t.Errorf("got %+v", file)
	}
}

func TestAMissingFileIsBlamedOnExpiryOnlyIfItsSnapshotHasGone(t *testing.T) {
	written := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: idOnly}))
	old, kept := writeIDs(written, 1), writeIDs(written, 2)
	first := must(written.Append(old))
	must(written.Commit(tablegen.Commit{Remove: []tablegen.File{old}, Add: []tablegen.File{kept}}))
	polled := func() *Table {
		table := open(newEnv(t), written)
		table.Poll = func(context.Context) (*Table, error) { return open(newEnv(t), written), nil }
		return table
	}
	warm, cold := polled(), polled()
	current, before := must(warm.Revision("current")), must(warm.RevisionByID(first))
	difference := must(warm.PlanDifference(t.Context(), current, before.Snapshot, predicate.True))
	check(t, written.Expire(first))
	check(t, os.Remove(kept.Path))
	check(t, os.Remove(must(warm.Manifests(t.Context(), warm.Current))[1].Path))

	expect := func(isExpiry bool) func(any, error) {
		return func(_ any, err error) {
			t.Helper()
			if !errors.Is(err, syscall.ESTALE) || strings.Contains(err.Error(), "expired") != isExpiry || strings.Contains(err.Error(), "still has") == isExpiry {
				t.Errorf("got %v", err)
			}
		}
	}
	expect(true)(warm.ScanTable(before).Store.Open(t.Context(), old.Path))
	expect(true)(difference.Scan.Store.Open(t.Context(), old.Path))
	expect(true)(cold.Plan(t.Context(), before, predicate.True))
	expect(false)(warm.ScanTable(current).Store.Open(t.Context(), kept.Path))
	expect(false)(cold.Plan(t.Context(), current, predicate.True))
}

package metadata

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
	"testing"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/partition"
)

const version1 = `{"format-version":1,"location":"/t","properties":{"retries":4},
	"schema":{"type":"struct","fields":[{"id":1,"name":"a","type":"int"}]},
	"partition-spec":[{"name":"a","transform":"identity","source-id":1},{"name":"gone","transform":"Bucket[4]","source-id":9}],
	"current-snapshot-id":9007199254740993,
	"snapshots":[{"snapshot-id":9007199254740993,"timestamp-ms":5,"manifests":["/t/m.avro"]}]}`

// Snapshot 10 has expired; 30 was rolled back; schema 0 came back into use after schema 1.
const history = `{"format-version":3,"table-uuid":"u","current-schema-id":0,"default-spec-id":0,
	"schemas":[{"schema-id":0,"fields":[{"id":1,"name":"a","type":"int"}]},{"schema-id":1,"fields":[{"id":1,"name":"b","type":"int"}]},
		{"schema-id":2,"fields":[{"id":1,"name":"c","type":"int"}]}],
	"partition-specs":[{"spec-id":0,"fields":[{"field-id":1000,"name":"z","transform":"zorder","source-ids":[1,2]}]}],
	"current-snapshot-id":4,
	"refs":{"main":{"snapshot-id":4,"type":"branch"},"dev":{"snapshot-id":20,"type":"branch"},"v1":{"snapshot-id":20,"type":"tag"}},
	"snapshots":[
		{"snapshot-id":20,"parent-snapshot-id":10,"timestamp-ms":200,"schema-id":1,"manifest-list":"l","summary":{"operation":"append"}},
		{"snapshot-id":30,"parent-snapshot-id":20,"timestamp-ms":300,"schema-id":1,"manifest-list":"l","summary":{"operation":"delete"}},
		{"snapshot-id":7,"parent-snapshot-id":20,"timestamp-ms":500,"schema-id":0,"manifest-list":"l","summary":{"operation":"replace"}},
		{"snapshot-id":4,"parent-snapshot-id":7,"timestamp-ms":600,"schema-id":0,"manifest-list":"l","summary":{"operation":"append"}}],
	"snapshot-log":[{"snapshot-id":10,"timestamp-ms":100},{"snapshot-id":20,"timestamp-ms":200},{"snapshot-id":30,"timestamp-ms":300},
		{"snapshot-id":20,"timestamp-ms":400},{"snapshot-id":7,"timestamp-ms":500},{"snapshot-id":4,"timestamp-ms":600}]}`

func parse(t *testing.T, text string) *Table {
	t.Helper()
	table, err := Parse("v1.metadata.json", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestVersion1(t *testing.T) {
	table := parse(t, version1)
	if id := table.Refs[MainBranch].SnapshotID; id != 9007199254740993 || table.Current.ID != id {
		t.Errorf("main is at %d", id)
	}
	if f := table.Spec.Fields; f[0].ID != 1000 || f[1].ID != 1001 || f[1].Transform.Kind != partition.Bucket {
		t.Errorf("the spec is %+v", f)
	}
	if len(table.Current.Summary()) != 0 || table.SchemaOf(table.Current) != table.Schema || table.Properties["retries"] != "4" {
		t.Errorf("got %+v", table)
	}
}

func TestEmptyTables(t *testing.T) {
	for _, current := range []string{``, `,"current-snapshot-id":-1`, `,"current-snapshot-id":null,"snapshots":[]`} {
		table := parse(t, `{"format-version":2,"current-schema-id":0,"schemas":[{"fields":[]}]`+current+`}`)
		if table.Current != nil || len(table.Refs) != 0 {
			t.Errorf("%s: got %+v", current, table)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		text, message string
		kind          error
	}{
		{`{"schemas":[{"fields":[{"id":1,"type":"future"}]}],"format-version":4}`, "format version 4", errors.ErrUnsupported},
		{strings.Replace(history, `"current-snapshot-id":4`, `"current-snapshot-id":9223372036854775808`, 1), "its current-snapshot-id is 9223372036854775808, and Iceberg requires", fault.ErrCorrupt},
		{`{"format-version":2,"snapshots":{}}`, "snapshots cannot be a JSON object", fault.ErrCorrupt},
		{history[:200], "unexpected end", fault.ErrCorrupt},
		{`{"name":"package.json"}`, "no format-version", fault.ErrCorrupt},
		{strings.Replace(history, `"current-schema-id":0`, `"current-schema-id":8`, 1), "current schema", fault.ErrCorrupt},
		{strings.Replace(history, `"current-snapshot-id":4`, `"current-snapshot-id":7`, 1), "main branch is at 4", fault.ErrCorrupt},
		{strings.Replace(version1, `"snapshot-id":9007199254740993`, `"snapshot-id":1`, 1), "current snapshot", fault.ErrCorrupt},
	} {
		_, err := Parse("v7.metadata.json", []byte(c.text))
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.message) || !strings.Contains(err.Error(), "v7.metadata.json") {
			t.Errorf("got %v, want %q", err, c.message)
		}
	}
}

func TestRevisions(t *testing.T) {
	table := parse(t, history)
	for name, want := range map[string][2]int64{
		"current": {4, 0}, "dev": {20, 0}, "v1": {20, 1}, "20": {20, 1}, "current^": {7, 0}, "main^^": {20, 1},
	} {
		if r, err := table.Revision(name); err != nil || r.Snapshot.ID != want[0] || r.Schema.ID != int(want[1]) {
			t.Errorf("%s: got %+v, %v; want snapshot and schema %v", name, r, err, want)
		}
	}
	for name, want := range map[string]error{"v1^": syscall.ESTALE, "10": syscall.ESTALE, "mian": fs.ErrNotExist} {
		if _, err := table.Revision(name); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	if _, err := parse(t, version1).Revision("current^"); err == nil || !strings.Contains(err.Error(), "past the first") {
		t.Errorf("got %v", err)
	}
	if table.Spec.Fields[0].Transform.Kind != partition.Unknown || table.Spec.IsUnpartitioned() {
		t.Errorf("the spec is %+v", table.Spec)
	}
	if r, _ := table.Revision("current"); len(table.SchemasUpTo(r)) != 2 {
		t.Errorf("files of the current snapshot can have %d schemas, want 0 and 1", len(table.SchemasUpTo(r)))
	}
}

func TestTimeFollowsTheLog(t *testing.T) {
	table := parse(t, history)
	for millis, want := range map[int64]int64{200: 20, 399: 30, 450: 20, 9999: 4} {
		if s, err := table.AsOf(time.UnixMilli(millis)); err != nil || s.ID != want {
			t.Errorf("at %d: got %+v, %v; want %d", millis, s, err, want)
		}
	}
	for millis, want := range map[int64]error{99: fs.ErrNotExist, 150: syscall.ESTALE} {
		if _, err := table.AsOf(time.UnixMilli(millis)); !errors.Is(err, want) {
			t.Errorf("at %d: got %v, want %v", millis, err, want)
		}
	}
}

func TestBetween(t *testing.T) {
	table := parse(t, history)
	if got, err := table.Between(table.Snapshot(20), table.Current); err != nil || len(got) != 2 || got[0].ID != 7 || got[1].ID != 4 {
		t.Errorf("got %v, %v; want snapshots 7 and 4", got, err)
	}
	for between, want := range map[[2]int64]string{
		{4, 20}: "not an ancestor", {30, 4}: "not an ancestor", {0, 4}: "has expired",
	} {
		_, err := table.Between(table.Snapshot(between[0]), table.Snapshot(between[1]))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "diff/") {
			t.Errorf("%v: got %v, want %q", between, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(version1))
	f.Add([]byte(history))
	f.Fuzz(func(t *testing.T, text []byte) {
		table, err := Parse("fuzz", text)
		if err != nil {
			return
		}
		r, err := table.Revision("current")
		if err != nil || r.Schema == nil || len(table.SchemasUpTo(r)) == 0 {
			t.Fatalf("a table that loads has no current revision: %v", err)
		}
		table.Scope(r.Schema)
		for _, s := range table.Snapshots {
			_, _ = table.Between(nil, s)
			_, _ = table.Between(s, table.Current)
		}
	})
}

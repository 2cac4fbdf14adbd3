package manifest

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	hamba "github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/encoding/avro"
	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

type record = map[string]any

// A version 2 entry, as odd as writers have made it: primitives as objects, and equality ids as longs.
const entrySchema = `{"type":"record","name":"manifest_entry","fields":[
	{"name":"status","type":{"type":"int"},"field-id":0},
	{"name":"sequence_number","type":["null","long"],"default":null,"field-id":3},
	{"name":"file_sequence_number","type":"long","default":99,"field-id":4},
	{"name":"data_file","field-id":2,"type":{"type":"record","name":"r2","fields":[
		{"name":"content","type":"int","default":0,"field-id":134},
		{"name":"file_path","type":"string","field-id":100},
		{"name":"file_format","type":"string","default":"Parquet","field-id":101},
		{"name":"partition","field-id":102,"type":{"type":"record","name":"r102","fields":[{"name":"day","type":"int","field-id":1000}]}},
		{"name":"record_count","type":"long","default":10,"field-id":103},
		{"name":"file_size_in_bytes","type":"long","default":100,"field-id":104},
		{"name":"column_sizes","default":[],"field-id":108,"type":{"type":"array","items":{"type":"record","name":"k117",
			"fields":[{"name":"key","type":"int"},{"name":"value","type":"long"}]}}},
		{"name":"lower_bounds","default":[],"field-id":125,"type":{"type":"array","items":{"type":"record","name":"k126",
			"fields":[{"name":"key","type":"int"},{"name":"value","type":"bytes"}]}}},
		{"name":"equality_ids","default":[],"type":{"type":"array","items":"long"},"field-id":135}]}}]}`

var daySpec = &partition.Spec{Fields: []partition.Field{{ID: 1000, Name: "day", SourceID: 1, Transform: partition.ParseTransform("day")}}}

func write(tb testing.TB, schemaText string, records ...record) []byte {
	tb.Helper()
	parsed, err := hamba.ParseWithCache(schemaText, "", &hamba.SchemaCache{})
	if err != nil {
		tb.Fatal(err)
	}
	var file bytes.Buffer
	encoder, err := ocf.NewEncoderWithSchema(parsed, &file, ocf.WithBlockLength(100), ocf.WithSchemaMarshaler(ocf.FullSchemaMarshaler))
	for _, r := range records {
		if err == nil {
			err = encoder.Encode(r)
		}
	}
	if err != nil || encoder.Close() != nil {
		tb.Fatal(err)
	}
	return file.Bytes()
}

func entry(status int, sequence any, path string, more record) record {
	file := record{"file_path": path, "partition": record{"day": 20690}}
	maps.Copy(file, more)
	return record{"status": status, "sequence_number": sequence, "data_file": file}
}

func read(file []byte, info Info) (*Manifest, error) {
	return Read(context.Background(), file, Request{Info: &info, Spec: daySpec, Columns: []int32{1}, Memory: memo.Uncounted, PlanFor: Compile})
}

func describe(m *Manifest) (lines []string) {
	for _, c := range m.Chunks {
		for i := range c.Len {
			lines = append(lines, fmt.Sprintf("%s %s sequence=%d rows=%d day=%d", c.AppendPath(nil, i), c.Format(i),
				c.Number(Sequence, i), c.Number(Rows, i), c.Partition(i).Values(nil)[0].Int))
		}
	}
	return lines
}

func TestEntries(t *testing.T) {
	entries := []record{
		entry(1, nil, "/t/data/inherits", nil), entry(2, int64(1), "/t/data/deleted", nil),
		entry(0, int64(3), "/t/data/existing", record{"record_count": int64(-1), "file_format": "AVRO"}), entry(1, int64(2), "s3://late", nil),
	}
	want := []string{
		"/t/data/inherits parquet sequence=7 rows=10 day=20690", "/t/data/existing avro sequence=3 rows=-1 day=20690",
		"s3://late parquet sequence=2 rows=10 day=20690",
	}
	for name, text := range map[string]string{
		"by id":              entrySchema,
		"with no ids":        regexp.MustCompile(`,"field-id":\d+`).ReplaceAllString(entrySchema, ""),
		"another spec's ids": strings.Replace(entrySchema, `"field-id":1000`, `"field-id":1003`, 1),
	} {
		m, err := read(write(t, text, entries...), Info{Sequence: 7})
		if err != nil || !slices.Equal(describe(m), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestEqualityIDsAsLongs(t *testing.T) {
	file := write(t, entrySchema, entry(1, nil, "d", record{"content": 2, "equality_ids": []any{int64(4), int64(1)}}))
	m, err := read(file, Info{IsDeletes: true})
	if err != nil || !slices.Equal(m.Chunks[0].Delete(0).EqualityIDs, []int32{4, 1}) {
		t.Fatalf("got %v", err)
	}
}

// An entry whose bytes repeat those before it is not decoded again, and one that differs must leave nothing behind.
func TestNeighboursShareOnlyWhatIsEqual(t *testing.T) {
	ids := [][]int32{{4}, {4}, nil, {4, 1}, {4}}
	var entries []record
	for i, list := range ids {
		written := []any{}
		for _, id := range list {
			written = append(written, int64(id))
		}
		entries = append(entries, entry(1, int64(i/2), "d", record{"content": 2, "equality_ids": written, "partition": record{"day": i / 3}}))
	}
	m, err := read(write(t, entrySchema, entries...), Info{IsDeletes: true})
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range describe(m) {
		if want := fmt.Sprintf("d parquet sequence=%d rows=10 day=%d", i/2, i/3); line != want || !slices.Equal(m.Chunks[0].Delete(i).EqualityIDs, ids[i]) {
			t.Errorf("got %s with %v, want %s with %v", line, m.Chunks[0].Delete(i).EqualityIDs, want, ids[i])
		}
	}
}

func TestBadEntries(t *testing.T) {
	for want, e := range map[string]record{
		"no sequence number": entry(0, nil, "f", nil),
		"unknown status 3":   entry(3, int64(1), "f", nil),
		`unknown format "X"`: entry(1, nil, "f", record{"file_format": "X"}),
		"does not belong":    entry(1, nil, "f", record{"content": 1}),
	} {
		if _, err := read(write(t, entrySchema, e), Info{Sequence: 7}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func manyEntries(tb testing.TB, count int) []byte {
	tb.Helper()
	entries := make([]record, count)
	for i := range entries {
		entries[i] = entry(1, nil, fmt.Sprintf("/t/data/%0100d", i), record{
			"partition":    record{"day": i},
			"column_sizes": []any{record{"key": 1, "value": int64(9)}},
			"lower_bounds": []any{record{"key": 1, "value": schema.Long.AppendBinary(nil, schema.Value{Int: int64(i)})}},
		})
	}
	return write(tb, entrySchema, entries...)
}

func TestLargeManifestKeepsItsOrder(t *testing.T) {
	const count = 20_000
	m, err := read(manyEntries(t, count), Info{})
	if err != nil || len(m.Chunks) < 2 {
		t.Fatalf("got %v, or one chunk", err)
	}
	column := &predicate.Column{Field: schema.Field{ID: 1, Type: schema.Type{Kind: schema.Long}}}
	for i := range count {
		c, at := m.Entry(i)
		var b predicate.Bounds
		c.Stats(1).Bounds(at, column, &b)
		if path := string(c.AppendPath(nil, at)); path != fmt.Sprintf("/t/data/%0100d", i) || b.Lower.Int != int64(i) || b.HasUpper ||
			c.Format(at) != scan.Parquet || !slices.Equal(c.Columns(at), []int32{1}) {
			t.Fatalf("entry %d is %s, with bounds %+v", i, path, b)
		}
	}
}

func TestNoAllocationPerEntry(t *testing.T) {
	const count = 5000
	file := manyEntries(t, count)
	header, _ := avro.ReadHeader(file)
	plan, _ := Compile(header.SchemaText())
	request := Request{Info: &Info{}, Spec: daySpec, Columns: []int32{1}, Memory: memo.Uncounted, PlanFor: func([]byte) (*Plan, error) { return plan, nil }}
	allocations := testing.AllocsPerRun(5, func() {
		if _, err := Read(t.Context(), file, request); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > count/10 {
		t.Errorf("%v allocations for %d entries", allocations, count)
	}
}

const version1List = `{"type":"record","name":"manifest_file","fields":[
	{"name":"manifest_path","type":"string","field-id":500},
	{"name":"partition_spec_id","type":"int","field-id":502},
	{"name":"added_data_files_count","type":["null","int"],"default":null,"field-id":504},
	{"name":"existing_data_files_count","type":["null","int"],"default":null,"field-id":505}]}`

func TestVersion1List(t *testing.T) {
	for _, text := range []string{version1List, regexp.MustCompile(`,"field-id":\d+`).ReplaceAllString(version1List, "")} {
		list, err := ReadList(t.Context(), write(t, text,
			record{"manifest_path": "new", "partition_spec_id": 1, "added_data_files_count": 2, "existing_data_files_count": 3},
			record{"manifest_path": "old", "partition_spec_id": 0, "added_data_files_count": 0}), memo.Uncounted)
		if err != nil {
			t.Fatal(err)
		}
		old, recent := list.Manifests[0], list.Manifests[1]
		if old.Path != "old" || old.Files != Unknown || recent.Files != 5 || recent.SpecID != 1 || recent.Sequence != 0 || recent.IsDeletes {
			t.Errorf("got %+v", list.Manifests)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(manyEntries(f, 3))
	f.Add(write(f, version1List, record{"manifest_path": "m", "partition_spec_id": 0}))
	written, _ := filepath.Glob("../../../testdata/spark/warehouse/db/sales/metadata/*.avro")
	for _, path := range []string{written[0], written[len(written)-1]} {
		file, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		_, _ = ReadList(t.Context(), file, memo.Uncounted)
		if m, err := read(file, Info{}); err == nil {
			describe(m)
		} else if strings.Contains(err.Error(), "internal error") {
			t.Error(err)
		}
		skim := Request{Info: &Info{}, Spec: daySpec, Columns: []int32{1}, Memory: memo.Uncounted, PlanFor: Compile, Wants: func(_ *Chunk, start int) bool { return start > 0 }}
		if _, err := Read(t.Context(), file, skim); err != nil && strings.Contains(err.Error(), "internal error") {
			t.Error(err)
		}
	})
}

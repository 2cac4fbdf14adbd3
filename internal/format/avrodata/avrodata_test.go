package avrodata

import (
	"bytes"
	"context"
	"errors"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2/ocf"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/content/evolve"
	"icebergfs/internal/content/text"
	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

type memoryFile []byte

func (f memoryFile) Size() int64  { return int64(len(f)) }
func (f memoryFile) Close() error { return nil }

func (f memoryFile) ReadAt(_ context.Context, p []byte, offset int64) (int, error) {
	return bytes.NewReader(f).ReadAt(p, offset)
}

type record = map[string]any

// write has hamba/avro write a file.
func write(t testing.TB, fields string, codec ocf.CodecName, records ...record) []byte {
	t.Helper()
	var file bytes.Buffer
	encoder, err := ocf.NewEncoder(`{"type":"record","name":"row","fields":[`+fields+`]}`, &file,
		ocf.WithCodec(codec), ocf.WithSchemaMarshaler(ocf.FullSchemaMarshaler))
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range records {
		if err := encoder.Encode(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := encoder.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// lines reads a whole file as JSON, under its own schema unless a view is given.
func lines(ctx context.Context, data []byte, view ...schema.Field) (string, error) {
	f, err := Open(ctx, memoryFile(data), "data.avro")
	if err != nil {
		return "", err
	}
	if view == nil {
		view = f.Fields()
	}
	source, encoder := evolve.Source{Fields: f.Fields()}, text.Encoder{Format: text.JSONL, Fields: view}
	matches, err := source.Match(view)
	var out []byte
	for i := 0; i < len(f.Groups()) && err == nil; i++ {
		all := []column.Range{{End: min(f.Groups()[i].Rows, 1<<16)}}
		err = source.Scan(ctx, f, i, matches, all, func(rows column.Range, vectors []*column.Vector) (err error) {
			out, err = encoder.AppendRows(out, vectors, int(rows.Len()))
			return err
		})
	}
	return string(out), err
}

const everyType = `
	{"name":"flag","field-id":1,"type":"boolean"},
	{"name":"n","field-id":2,"type":["null","long"]},
	{"name":"x","field-id":3,"type":"float"},
	{"name":"price","field-id":4,"type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
	{"name":"day","field-id":5,"type":{"type":"int","logicalType":"date"}},
	{"name":"ms","field-id":6,"type":{"type":"long","logicalType":"timestamp-millis"}},
	{"name":"ns","field-id":7,"type":{"type":"long","logicalType":"timestamp-nanos","adjust-to-utc":false}},
	{"name":"id","field-id":8,"type":{"type":"fixed","name":"u","size":16,"logicalType":"uuid"}},
	{"name":"suit","field-id":9,"type":{"type":"enum","name":"e","symbols":["HEARTS","CLUBS"]}},
	{"name":"tags","field-id":10,"type":{"type":"array","element-id":11,"items":["string","null"]}},
	{"name":"byName","field-id":12,"type":{"type":"map","key-id":13,"value-id":14,"values":"double"}},
	{"name":"byInt","field-id":15,"type":{"type":"array","logicalType":"map","items":{"type":"record","name":"kv","fields":[
		{"name":"key","field-id":16,"type":"int"},{"name":"value","field-id":17,"type":"bytes"}]}}},
	{"name":"who","field-id":18,"type":["null",{"type":"record","name":"w","fields":[
		{"name":"name","field-id":19,"type":"string"},{"name":"age","field-id":20,"type":"int"}]}]},
	{"name":"v","field-id":21,"type":{"type":"record","name":"v","logicalType":"variant","fields":[
		{"name":"metadata","type":"bytes"},{"name":"value","type":"bytes"}]}}`

func everyValue(who any) record {
	return record{
		"flag": true, "n": nil, "x": float32(0.1), "price": big.NewRat(-5, 4), "day": time.Unix(-86400, 0), "ms": time.UnixMilli(-1),
		"ns": int64(1), "id": [16]byte{15: 1}, "suit": "CLUBS", "tags": []any{"a", nil}, "byName": record{"pi": 3.5},
		"byInt": []any{record{"key": 1, "value": []byte{255}}}, "who": who,
		"v": record{"metadata": []byte{1, 0, 0}, "value": []byte{0x0c, 7}},
	}
}

var someone = record{"w": record{"name": "n", "age": 3}}

func TestEveryType(t *testing.T) {
	got, err := lines(t.Context(), write(t, everyType, ocf.Deflate, everyValue(someone)))
	want := `{"flag":true,"n":null,"x":0.1,"price":"-1.25","day":"1969-12-31","ms":"1969-12-31T23:59:59.999000+00:00",` +
		`"ns":"1970-01-01T00:00:00.000000001","id":"00000000-0000-0000-0000-000000000001","suit":"CLUBS","tags":["a",null],` +
		`"byName":{"pi":3.5},"byInt":{"1":"ff"},"who":{"name":"n","age":3},"v":7}` + "\n"
	if got != want || err != nil {
		t.Errorf("got  %s%v\nwant %s", got, err, want)
	}
}

func TestPartOfAStruct(t *testing.T) {
	who := schema.Field{ID: 18, Name: "who", Type: schema.Type{Kind: schema.Struct, Fields: []schema.Field{
		{ID: 20, Name: "years", Type: schema.Type{Kind: schema.Long}},
	}}}
	got, err := lines(t.Context(), write(t, everyType, ocf.Snappy, everyValue(nil), everyValue(someone)), who)
	if want := `{"who":null}` + "\n" + `{"who":{"years":3}}` + "\n"; got != want || err != nil {
		t.Errorf("got %s%v", got, err)
	}
}

func TestGroupsAndSkippedRows(t *testing.T) {
	records := make([]record, 150_000)
	for i := range records {
		records[i] = record{"s": "text", "n": int64(i)}
	}
	f, err := Open(t.Context(), memoryFile(write(t, `{"name":"s","type":"string"},{"name":"n","type":"long"}`, ocf.Null, records...)), "data.avro")
	if err != nil || len(f.Groups()) != 3 {
		t.Fatalf("got %+v, %v", f, err)
	}
	for i, group := range f.Groups() {
		wanted := []column.Range{{Start: 5, End: 7}, {Start: group.Rows - 1, End: group.Rows}}
		cursor, _ := f.Read(i, column.Projection{Index: 1}, wanted)
		for _, rows := range wanted {
			if v, err := cursor.Next(t.Context(), rows); err != nil || v.Len != int(rows.Len()) || v.Ints[0] != group.FirstRow+rows.Start {
				t.Errorf("rows %v of group %d: %+v, %v", rows, i, v, err)
			}
		}
		cursor.Close()
	}
}

func TestUnionOfSeveralTypesFailsOnlyWhenRead(t *testing.T) {
	file := write(t, `{"name":"n","field-id":1,"type":"int"},{"name":"u","field-id":2,"type":["int","string"]}`, ocf.Null, record{"n": 1, "u": "x"})
	if got, err := lines(t.Context(), file, schema.Field{ID: 1, Name: "n", Type: schema.Type{Kind: schema.Int}}); got != `{"n":1}`+"\n" {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := lines(t.Context(), file, schema.Field{ID: 2, Name: "u", Type: schema.Type{Kind: schema.Int}}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestFileCutShortIsCorrupt(t *testing.T) {
	file := write(t, everyType, ocf.Null, everyValue(someone))
	for _, size := range []int{0, 3, 100, len(file) - 20, len(file) - 1} {
		if _, err := lines(t.Context(), file[:size]); !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), "data.avro") {
			t.Errorf("%d of %d bytes: %v", size, len(file), err)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add(write(f, everyType, ocf.Null, everyValue(nil), everyValue(someone)))
	f.Add(write(f, `{"name":"l","field-id":1,"type":{"type":"array","items":["null","int"]}}`, ocf.Null, record{"l": []any{1, nil}}))
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := lines(t.Context(), file); err != nil && !errors.Is(err, fault.ErrCorrupt) && !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("an error of no kind: %v", err)
		}
	})
}

package evolve

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"icebergfs/internal/content/text"
	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
)

// memoryFile is a file of one group, which can have fields that no writer would give it.
type memoryFile struct {
	column.File
	rows *column.Vector // a struct of its columns
}

func (f *memoryFile) Groups() []column.Group { return []column.Group{{Rows: int64(f.rows.Len)}} }

func (f *memoryFile) Read(_ int, p column.Projection, _ []column.Range) (column.Cursor, error) {
	return memoryCursor{project(f.rows, p)}, nil
}

func project(parent *column.Vector, p column.Projection) *column.Vector {
	v := *parent.Children[p.Index]
	v.Children = nil
	for _, child := range p.Children {
		v.Children = append(v.Children, project(parent.Children[p.Index], child))
	}
	return &v
}

type memoryCursor struct{ all *column.Vector }

func (c memoryCursor) Next(_ context.Context, rows column.Range) (*column.Vector, error) {
	return c.all.Slice(int(rows.Start), int(rows.End)), nil
}

func (memoryCursor) Close() {}

func leaf(id int32, name, typeName string) schema.Field {
	t, err := schema.ParsePrimitive(typeName)
	if err != nil {
		panic(err)
	}
	return schema.Field{ID: id, Name: name, Type: t}
}

func nest(id int32, name string, kind schema.Kind, parts ...schema.Field) schema.Field {
	return schema.Field{ID: id, Name: name, Type: schema.Type{Kind: kind, Fields: parts}}
}

func withDefault(f schema.Field, written string) schema.Field {
	f.InitialDefault = json.RawMessage(written)
	return f
}

func required(f schema.Field) schema.Field {
	f.Required = true
	return f
}

func withoutIDs(fields []schema.Field) (bare []schema.Field) {
	for _, f := range fields {
		f.ID, f.Type.Fields = schema.NoID, withoutIDs(f.Type.Fields)
		bare = append(bare, f)
	}
	return bare
}

type fields = []schema.Field

type evolution struct {
	stored    fields
	rows      string // as a list of structs in Iceberg's JSON form
	noIDs     bool
	mapping   string
	constants map[int32]schema.Value
	view      fields
	history   []fields
	warnings  []string
	want      string // JSON objects, one after another, or part of an error
}

func (e *evolution) read(t *testing.T) (string, error) {
	all := nest(-1, "", schema.List, nest(-2, "", schema.Struct, e.stored...))
	rows := column.Empty(&all.Type)
	if err := new(Source).appendConstant(rows, &all, json.RawMessage(e.rows)); err != nil {
		t.Fatal(err)
	}
	source := Source{Name: "data.parquet", Fields: e.stored, Constants: e.constants}
	source.Warn = func(message string) { e.warnings = append(e.warnings, message) }
	for _, version := range e.history {
		source.History = append(source.History, &schema.Schema{Fields: version})
	}
	if e.noIDs {
		source.Fields = withoutIDs(e.stored)
	}
	if err := json.Unmarshal([]byte(e.mapping), &source.Mapping); err != nil && e.mapping != "" {
		t.Fatal(err)
	}
	matches, err := source.Match(e.view)
	if err != nil {
		return "", err
	}
	var out []byte
	file, encoder := &memoryFile{rows: rows.Children[0]}, text.Encoder{Format: text.JSONL, Fields: e.view}
	err = source.Scan(t.Context(), file, 0, matches, []column.Range{{End: int64(file.rows.Len)}}, func(rows column.Range, vectors []*column.Vector) (err error) {
		out, err = encoder.AppendRows(out, vectors, int(rows.Len()))
		return err
	})
	return strings.ReplaceAll(string(out), "\n", ""), err
}

func TestEvolution(t *testing.T) {
	for name, e := range map[string]evolution{
		"fields go by id at every depth, and take the view's names": {
			stored: fields{leaf(1, "a_x2Eb", "int"), nest(2, "l", schema.List, nest(3, "", schema.Struct, leaf(4, "x", "int"), leaf(5, "y", "int")))},
			rows:   `[{"1":1,"2":[{"4":4,"5":5},null]}]`,
			view:   fields{nest(2, "m", schema.List, nest(3, "", schema.Struct, leaf(5, "x", "int"), leaf(4, "y", "long"))), leaf(1, "a.b", "int")},
			want:   `{"m":[{"x":5,"y":4},null],"a.b":1}`,
		},
		"a column dropped and added again is empty": {
			stored: fields{leaf(1, "a", "int")}, rows: `[{"1":1}]`, mapping: `[{"field-id":2,"names":["a"]}]`,
			view: fields{leaf(2, "a", "int")}, want: `{"a":null}`,
		},
		"row lineage and other extra columns are left out": {
			stored: fields{leaf(2147483540, "_row_id", "long"), leaf(1, "a", "int")}, rows: `[{"1":1,"2147483540":7}]`,
			view: fields{leaf(1, "a", "int")}, want: `{"a":1}`,
		},
		"partition value, then mapping, then default, then null": {
			stored: fields{leaf(1, "a", "int"), leaf(2, "b", "int")}, rows: `[{"1":10,"2":20}]`, noIDs: true,
			mapping:   `[{"field-id":1,"names":["a"]},{"field-id":2,"names":["b"]}]`,
			constants: map[int32]schema.Value{1: {Int: 11}, 5: {Null: true}},
			view: fields{
				withDefault(leaf(1, "a", "int"), "9"), withDefault(leaf(2, "b", "int"), "9"), withDefault(leaf(3, "c", "int"), "9"),
				leaf(4, "d", "int"), withDefault(leaf(5, "e", "int"), "9"),
			},
			want: `{"a":11,"b":20,"c":9,"d":null,"e":null}`,
		},
		"a mapping has several names, literal dots, and names for the parts of lists and maps": {
			stored: fields{leaf(1, "old.a", "int"), nest(2, "m", schema.Map, leaf(3, "k", "string"), nest(4, "v", schema.List, nest(5, "item", schema.Struct, leaf(6, "x", "int"))))},
			rows:   `[{"1":1,"2":{"keys":["k"],"values":[[{"6":6}]]}}]`, noIDs: true,
			mapping: `[{"field-id":1,"names":["a","old.a"]},{"field-id":2,"names":["m"],"fields":[{"field-id":3,"names":["key"]},
				{"field-id":4,"names":["value"],"fields":[{"field-id":5,"names":["element"],"fields":[{"field-id":6,"names":["x"]}]}]}]}]`,
			view: fields{leaf(1, "a", "int"), nest(2, "m", schema.Map, leaf(3, "key", "string"), nest(4, "value", schema.List, nest(5, "element", schema.Struct, leaf(6, "y", "int"))))},
			want: `{"a":1,"m":{"k":[{"y":6}]}}`,
		},
		"a struct whose fields were all replaced is null only where it was": {
			stored: fields{nest(1, "s", schema.Struct, leaf(2, "old", "int"))}, rows: `[{"1":{"2":2}},{"1":null}]`,
			view: fields{nest(1, "s", schema.Struct, withDefault(leaf(3, "new", "string"), `"x"`), leaf(4, "none", "int"))},
			want: `{"s":{"new":"x","none":null}}{"s":null}`,
		},
		"nested columns have defaults too": {
			stored: fields{leaf(1, "a", "int")}, rows: `[{}]`,
			view: fields{
				withDefault(nest(2, "s", schema.Struct, withDefault(leaf(3, "x", "int"), "3"), leaf(4, "y", "int")), `{}`),
				nest(5, "t", schema.Struct, required(withDefault(leaf(6, "x", "int"), "6"))),
				withDefault(nest(7, "l", schema.List, leaf(8, "", "date")), `["2026-08-25"]`),
			},
			want: `{"s":{"x":3,"y":null},"t":null,"l":["2026-08-25"]}`,
		},
		"a partition value inside a missing struct": {
			stored: fields{leaf(1, "a", "int")}, rows: `[{}]`, constants: map[int32]schema.Value{3: {Int: 3}},
			view: fields{nest(2, "s", schema.Struct, leaf(3, "x", "int"))}, want: `{"s":{"x":3}}`,
		},
		"promotions": {
			stored: fields{leaf(1, "f", "float"), leaf(2, "n", "decimal(4, 2)"), leaf(3, "d", "date"), leaf(4, "e", "date"), leaf(5, "u", "unknown")},
			rows:   `[{"1":0.5,"2":"-1.25","3":"1969-12-31","4":"1970-01-02"}]`,
			view:   fields{leaf(1, "f", "double"), leaf(2, "n", "decimal(38, 2)"), leaf(3, "d", "timestamp"), leaf(4, "e", "timestamp_ns"), leaf(5, "u", "string")},
			want:   `{"f":0.5,"n":"-1.25","d":"1969-12-31T00:00:00.000000","e":"1970-01-02T00:00:00.000000000","u":null}`,
		},
		"imported timestamps change unit, rounding down": {
			stored: fields{leaf(1, "a", "timestamp_ns"), leaf(2, "b", "timestamptz")}, rows: `[{"1":"1969-12-31T23:59:59.999999999","2":"1970-01-01T00:00:01Z"}]`,
			view: fields{leaf(1, "a", "timestamp"), leaf(2, "b", "timestamp_ns")}, want: `{"a":"1969-12-31T23:59:59.999999","b":"1970-01-01T00:00:01.000000000"}`,
		},
		"unknown is null, whatever is stored": {
			stored: fields{leaf(1, "a", "int")}, rows: `[{"1":1}]`, view: fields{leaf(1, "a", "unknown")}, want: `{"a":null}`,
		},
		"the parts of a variant go by name": {
			stored: fields{nest(1, "v", schema.Struct, leaf(2, "value", "binary"), leaf(3, "metadata", "binary"))},
			rows:   `[{"1":{"2":"0c07","3":"010000"}},{}]`, view: fields{leaf(1, "v", "variant")}, want: `{"v":7}{"v":null}`,
		},
	} {
		if got, err := e.read(t); got != e.want || err != nil {
			t.Errorf("%s:\ngot  %s, %v\nwant %s", name, got, err, e.want)
		}
	}
}

func TestFilesThatCannotBeReadRightlyFail(t *testing.T) {
	a := fields{leaf(1, "a", "long")}
	s := fields{nest(1, "s", schema.Struct, leaf(2, "x", "int"))}
	for _, e := range []evolution{
		{stored: a, noIDs: true, view: a, want: `column "a" has no field id, and the table has no name mapping`},
		{stored: a, noIDs: true, mapping: `[{"field-id":1,"names":["A"]}]`, view: a, want: "names none of its columns"},
		{stored: s, noIDs: true, mapping: `[{"field-id":1,"names":["s"]}]`, view: s, want: `column "s.x" has no field id`},
		{stored: a, view: fields{required(leaf(2, "b", "int"))}, want: `lacks column "b" (id 2), which is required`},
		{stored: a, view: fields{withDefault(leaf(2, "b", "int"), `"x"`)}, want: "initial default is malformed"},
		{stored: append(fields{leaf(1, "b", "long")}, a...), view: a, want: "two columns have the id"},
		{stored: a, rows: `[{"1":2147483648}]`, view: fields{leaf(1, "a", "int")}, want: "does not fit the older type int"},
		{stored: fields{leaf(1, "a", "double")}, rows: `[{"1":0.1}]`, view: fields{leaf(1, "a", "float")}, want: "does not fit the older type float"},
		{stored: fields{leaf(1, "a", "decimal(6, 2)")}, rows: `[{"1":"-100.00"}]`, view: fields{leaf(1, "a", "decimal(4, 2)")}, want: "does not fit"},
		{stored: a, view: fields{leaf(1, "a", "timestamp")}, want: "cannot be read as timestamp"},
		{stored: a, view: s, want: "cannot be read as struct"},
		{stored: fields{leaf(1, "a", "decimal(4, 2)")}, view: fields{leaf(1, "a", "decimal(6, 3)")}, want: "cannot be read as decimal(6, 3)"},
		{stored: fields{leaf(1, "a", "date")}, view: fields{leaf(1, "a", "timestamptz")}, want: "cannot be read as timestamptz"},
		{stored: fields{leaf(1, "a", "date")}, rows: `[{"1":"9999-01-01"}]`, view: fields{leaf(1, "a", "timestamp_ns")}, want: "beyond the range of timestamp_ns"},
		{stored: fields{leaf(1, "a", "binary")}, rows: `[{"1":"00"}]`, view: fields{leaf(1, "a", "uuid")}, want: "1 bytes is no uuid"},
		{
			stored: fields{nest(1, "v", schema.Struct, leaf(2, "metadata", "binary"), leaf(3, "value", "binary"), leaf(4, "typed_value", "int"))},
			view:   fields{leaf(1, "v", "variant")}, want: "cannot be read as a variant",
		},
	} {
		if e.rows == "" {
			e.rows = "[]"
		}
		if _, err := e.read(t); err == nil || !strings.Contains(err.Error(), e.want) || !strings.Contains(err.Error(), "data.parquet") {
			t.Errorf("got %v, want %s", err, e.want)
		}
	}
}

func TestColumnsWithNoIDsAreFoundOrRefused(t *testing.T) {
	a, b, newA := leaf(1, "a", "int"), leaf(2, "b", "int"), leaf(3, "a", "int")
	s := nest(3, "s", schema.Struct, leaf(4, "x", "int"))
	renamed := fields{leaf(1, "z", "int"), b, nest(3, "s", schema.Struct, leaf(4, "y", "int")), leaf(5, "new", "int")}
	for name, c := range map[string]struct {
		evolution
		warning string
	}{
		"each name has had one owner": {evolution: evolution{
			stored: fields{s, a}, view: renamed, history: []fields{renamed, {a, b, s}}, want: `{"z":1,"b":null,"s":{"y":4},"new":null}`,
		}},
		"a name was used again":     {evolution: evolution{stored: fields{a, b}, view: fields{b, newA}, history: []fields{{b, newA}, {a, b}}, want: "in doubt"}},
		"or may have been":          {evolution: evolution{stored: fields{a, b}, view: fields{b, newA}, history: []fields{{b, newA}}, want: "in doubt"}},
		"a name that no schema has": {evolution: evolution{stored: fields{a, leaf(2, "B", "int")}, view: fields{a, b}, history: []fields{{a, b}}, want: "in doubt"}},
		"a mapping with other ids": {evolution: evolution{
			stored: fields{a, b}, view: fields{a, b}, mapping: `[{"field-id":1,"names":["a"]},{"field-id":7,"names":["b"]}]`,
			want: `gives column "b" the id 7, and its schema gives it 2`,
		}},
		"a mapping that remembers a dropped column": {evolution: evolution{
			stored: fields{a}, view: fields{newA}, history: []fields{{newA}, {a}}, mapping: `[{"field-id":1,"names":["a"]}]`, want: `{"a":null}`,
		}},
		"a mapping in another case": {evolution{
			stored: fields{a, leaf(2, "B", "int")}, view: fields{a, b}, mapping: `[{"field-id":1,"names":["a"]},{"field-id":2,"names":["b"]}]`, want: `{"a":1,"b":null}`,
		}, `store it as "B", since letter case counts`},
		"a mapping that lacks a column": {evolution{
			stored: fields{a, b}, view: fields{a, b}, mapping: `[{"field-id":1,"names":["a"]}]`, want: `{"a":1,"b":null}`,
		}, "does not name it"},
	} {
		c.noIDs, c.rows = true, `[{"1":1,"2":2,"3":{"4":4}}]`
		got, err := c.read(t)
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
		if warned := strings.Join(c.warnings, ""); !strings.Contains(warned, c.warning) || c.warning == "" && warned != "" {
			t.Errorf("%s: the warning is %q, want %q", name, warned, c.warning)
		}
	}
}

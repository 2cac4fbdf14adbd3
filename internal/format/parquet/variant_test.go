package parquet_test

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"icebergfs/internal/content/text"
	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
	"icebergfs/internal/testing/pqtest"
)

// A piece is a part of a shredded variant, with its value in the only row.
type piece struct {
	schema.Field
	vector *column.Vector
}

// primitivePiece takes a value in Iceberg's JSON form, or "null".
func primitivePiece(name, typeName, written string) piece {
	f := pqtest.Field(schema.NoID, name, typeName)
	value, err := schema.ValueFromJSON(f.Type, []byte(written))
	if err != nil {
		panic(err)
	}
	return piece{f, column.Constant(&f.Type, value, 1)}
}

func encoded(digits string) piece          { return primitivePiece("value", "binary", digits) }
func typed(typeName, written string) piece { return primitivePiece("typed_value", typeName, written) }

func groupPiece(name string, parts ...piece) piece {
	p := piece{schema.Field{ID: schema.NoID, Name: name, Type: schema.Type{Kind: schema.Struct}}, &column.Vector{Len: 1}}
	for _, part := range parts {
		p.Type.Fields, p.vector.Children = append(p.Type.Fields, part.Field), append(p.vector.Children, part.vector)
	}
	return p
}

func arrayPiece(elements ...piece) piece {
	all := new(column.Vector)
	for _, element := range elements {
		all.Append(element.vector, 0, 1)
	}
	return piece{
		schema.Field{ID: schema.NoID, Name: "typed_value", Type: schema.Type{Kind: schema.List, Fields: []schema.Field{elements[0].Field}}},
		&column.Vector{Len: 1, Offsets: []int32{0, int32(all.Len)}, Children: []*column.Vector{all}},
	}
}

// unshredded writes a variant of those parts, whose metadata names "b" and "a", and reads it back whole.
func unshredded(t *testing.T, parts ...piece) (*column.Vector, error) {
	v := groupPiece("v", append(parts, primitivePiece("metadata", "binary", "01020001026261"))...)
	v.ID = 1
	c, err := pqtest.Open(t, pqtest.Write(t, []schema.Field{v.Field}, []*column.Vector{v.vector})).Read(0, column.Projection{Unshred: true}, nil)
	if err != nil {
		return nil, err
	}
	t.Cleanup(c.Close)
	return c.Next(t.Context(), column.Range{End: 1})
}

func TestShreddedPrimitivesAreEncodedAsSpecified(t *testing.T) {
	long := strings.Repeat("x", 64)
	for _, c := range [][3]string{
		{"boolean", "true", "04"}, {"boolean", "false", "08"}, {"int", "-2", "14feffffff"}, {"long", "1", "180100000000000000"},
		{"float", "1", "380000803f"}, {"double", "1", "1c000000000000f03f"}, {"decimal(9,2)", "-0.01", "2002ffffffff"},
		{"decimal(18,1)", "0.1", "24010100000000000000"}, {"decimal(38,0)", "-2", "2800fe" + strings.Repeat("ff", 15)},
		{"date", "1970-01-02", "2c01000000"}, {"time", "00:00:00.000001", "440100000000000000"},
		{"timestamptz", "1970-01-01T00:00:00.000001Z", "300100000000000000"}, {"timestamp", "1970-01-01T00:00:00.000001", "340100000000000000"},
		{"timestamptz_ns", "1970-01-01T00:00:00.000000001Z", "480100000000000000"}, {"timestamp_ns", "1970-01-01T00:00:00.000000001", "4c0100000000000000"},
		{"binary", "ff", "3c01000000ff"}, {"string", "n/a", "0d6e2f61"}, {"string", long, "4040000000" + hex.EncodeToString([]byte(long))},
		{"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "50f79c3e09677c4bbda4793f349cb785e7"}, {"int", "null", "00"},
	} {
		v, err := unshredded(t, typed(c[0], c[1]))
		check(t, err)
		if got := hex.EncodeToString(v.Children[1].Bytes(0)); got != c[2] {
			t.Errorf("%s %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestShreddedObjectsAndArrays(t *testing.T) {
	const onlyB = "02010000020c07" // {"b":7}
	object := func(fields ...piece) piece { return groupPiece("typed_value", fields...) }
	element := func(value, number string) piece { return groupPiece("element", encoded(value), typed("int", number)) }
	var many []piece
	var manyText []string
	for i := range 300 {
		many, manyText = append(many, groupPiece(fmt.Sprint(100+i), typed("int", "1"))), append(manyText, fmt.Sprintf(`"%d":1`, 100+i))
	}
	for _, c := range []struct {
		parts []piece
		want  string // JSON, or part of an error
	}{
		{[]piece{encoded("0c07"), typed("string", "null")}, `7`},
		{[]piece{encoded(onlyB), object(groupPiece("a", typed("int", "1")))}, `{"a":1,"b":7}`},
		{[]piece{object(groupPiece("b", encoded("00")), groupPiece("a", encoded("null"), typed("int", "null")))}, `{"b":null}`},
		{[]piece{object(groupPiece("a", encoded("null")))}, `{}`},
		{[]piece{arrayPiece(element("null", "1"), element("null", "null"), element(onlyB, "null"))}, `[1,null,{"b":7}]`},
		{[]piece{object(groupPiece("unlisted", arrayPiece(groupPiece("element", object(groupPiece("a", typed("string", "x")))))))}, `{"unlisted":[{"a":"x"}]}`},
		{[]piece{object(many...)}, "{" + strings.Join(manyText, ",") + "}"},

		{[]piece{encoded("0c07"), typed("int", "1")}, "both a value and a typed_value"},
		{[]piece{arrayPiece(element("0c07", "1"))}, "both a value and a typed_value"},
		{[]piece{encoded("0c07"), object(groupPiece("a", encoded("null")))}, "no object"},
		{[]piece{encoded(onlyB), object(groupPiece("b", encoded("null")))}, `field "b" is shredded, and is in its value`},
		{[]piece{arrayPiece(element("14", "null"), element("null", "1"))}, "runs past its end"},
		{[]piece{typed("fixed[2]", "00ff")}, "cannot be shredded as fixed[2]"},
		{[]piece{object(primitivePiece("a", "int", "1"))}, "neither a value nor a typed_value"},
	} {
		v, err := unshredded(t, c.parts...)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) || !strings.HasPrefix(err.Error(), `test.parquet: column "v": `) {
				t.Errorf("got %v, want %s", err, c.want)
			}
			continue
		}
		encoder := text.Encoder{Format: text.JSONL, Fields: []schema.Field{pqtest.Field(1, "v", "variant")}}
		if got, err := encoder.AppendRows(nil, []*column.Vector{v}, 1); err != nil || string(got) != `{"v":`+c.want+"}\n" {
			t.Errorf("got %s, %v; want %s", got, err, c.want)
		}
	}
}

func TestAShreddedVariantInsideAList(t *testing.T) {
	element := func(number string) piece {
		v := groupPiece("element", primitivePiece("metadata", "binary", "010000"), typed("int", number))
		v.ID = 2
		return v
	}
	list := arrayPiece(element("1"), element("null"))
	list.ID = 1
	f := pqtest.Open(t, pqtest.Write(t, []schema.Field{list.Field}, []*column.Vector{list.vector}))
	c, err := f.Read(0, column.Projection{Children: []column.Projection{{Unshred: true}}}, nil)
	check(t, err)
	defer c.Close()
	v, err := c.Next(t.Context(), column.Range{End: 1})
	check(t, err)
	if got, want := pqtest.Show(v, 0), `[{"\x01\x00\x00" "\x14\x01\x00\x00\x00"} {"\x01\x00\x00" "\x00"}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

package rows

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/schema"
)

func namesSchema() *schema.Schema {
	s := &schema.Schema{}
	for i, name := range []string{"id", "amount", "Key", "KEY", "a,b", `say "hi"`, "x/y", "p.q"} {
		s.Fields = append(s.Fields, schema.Field{ID: int32(i), Name: name})
	}
	return s
}

func TestSelect(t *testing.T) {
	for list, want := range map[string][]string{
		"amount,id":           {"amount", "id"},
		" ID , Amount ":       {"id", "amount"},
		"KEY,Key":             {"KEY", "Key"},
		"`a,b`,p.q":           {"a,b", "p.q"},
		`"say ""hi""" ,x~2Fy`: {`say "hi"`, "x/y"},
	} {
		fields, err := Select(namesSchema(), list)
		var got []string
		for _, f := range fields {
			got = append(got, f.Name)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", list, got, err)
		}
	}
}

func TestBadSelect(t *testing.T) {
	for list, want := range map[string]string{
		"":           "name is missing",
		"id,":        "name is missing",
		"id,,amount": "name is missing",
		"amont":      `no column "amont"; did you mean "amount"?`,
		"id.part":    `no column "id.part"`,
		"key":        `could be "Key" or "KEY"`,
		"id,ID":      "named twice",
		`"id`:        "not closed",
		`"id"amount`: "a comma must come",
	} {
		if _, err := Select(namesSchema(), list); !errors.Is(err, fs.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", list, err, want)
		}
	}
}

func FuzzSelect(f *testing.F) {
	f.Add("id, `a,b`,\"say \"\"hi\"\"\",x~2Fy")
	f.Fuzz(func(t *testing.T, list string) {
		if fields, err := Select(namesSchema(), list); len(fields) == 0 && !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("no columns, and the error is %v", err)
		}
	})
}

func TestFieldsInsideStructs(t *testing.T) {
	leaf := func(id int32, name string) schema.Field {
		return schema.Field{ID: id, Name: name, Type: schema.Type{Kind: schema.Int}}
	}
	nested := func(id int32, name string, kind schema.Kind, fields ...schema.Field) schema.Field {
		return schema.Field{ID: id, Name: name, Type: schema.Type{Kind: kind, Fields: fields}}
	}
	s := &schema.Schema{Fields: []schema.Field{
		leaf(1, "id"), nested(2, "ctx", schema.Struct, leaf(3, "ip"), leaf(4, "country"), nested(5, "geo", schema.Struct, leaf(6, "lat"))),
		leaf(7, "ctx.ip"), nested(8, "tags", schema.List, leaf(9, "element")),
	}}
	for text, want := range map[string]string{
		"select ctx.geo.lat,id,CTX.country": "struct<ctx: struct<geo: struct<lat: int>, country: int>, id: int>",
		"select ctx.ip":                     "struct<ctx.ip: int>",
		"except tags,ctx.geo.lat,ctx.ip":    "struct<id: int, ctx: struct<ip: int, country: int>>",
		"select ctx,ctx.country":            `select: column "ctx" is named twice`,
		"select tags.element":               `select: "tags" is a list, and a name cannot look inside one`,
		"except ctx.contry":                 `except: no column "ctx.contry"; did you mean "ctx.country"?`,
		"except id,ctx,ctx.ip,tags":         "except: that leaves no column",
	} {
		verb, list, _ := strings.Cut(text, " ")
		resolve := Select
		if verb == "except" {
			resolve = Except
		}
		fields, err := resolve(s, list)
		got := schema.Type{Kind: schema.Struct, Fields: fields}.String()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

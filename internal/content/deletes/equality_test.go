package deletes

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

type fields = []schema.Field

var (
	name  = tablegen.Column(2, "name", "string")
	other = tablegen.Column(3, "other", "string")
)

func TestNullMatchesOnlyNull(t *testing.T) {
	f := newFixture(t, id, name)
	data := f.data(row(nil, nil), row(0, nil), row(nil, ""), row(0, ""))
	f.expect([]int64{0}, data, f.keys(fields{id, name}, row(nil, nil)))
	f.expect([]int64{3}, data, f.keys(fields{id, name}, row(0, "")))
	f.expect([]int64{0, 1, 3}, data, f.keys(fields{id}, row(0)), f.keys(fields{name}, row(nil)))
}

func TestKeyColumnsDoNotRunTogether(t *testing.T) {
	f := newFixture(t, name, other)
	f.expect([]int64{1}, f.data(row("a", "bc"), row("ab", "c")), f.keys(fields{name, other}, row("ab", "c")))
}

func TestNaNKeysMatchAndZerosDiffer(t *testing.T) {
	x := tablegen.Column(1, "x", "double")
	f := newFixture(t, x)
	f.expect([]int64{0, 1}, f.data(row(math.NaN()), row(0.0), row(math.Copysign(0, -1))), f.keys(fields{x}, row(-math.NaN()), row(0.0)))
}

func TestOnlyKeyColumnsAreComparedByID(t *testing.T) {
	f := newFixture(t, id, name, other)
	data := f.data(row(1, "a", "x"), row(2, "a", "x"))
	d := f.keys(fields{other, name, id}, row("not x", "a", 2))
	d.EqualityIDs = []int32{2, 1}
	f.expect([]int64{1}, data, d)
}

func TestNestedKey(t *testing.T) {
	outer := func(parts ...schema.Field) schema.Field {
		return schema.Field{ID: 9, Name: "outer", Type: schema.Type{Kind: schema.Struct, Fields: parts}}
	}
	f := newFixture(t, outer(id, name))
	d := f.keys(fields{outer(name)}, row("b"))
	d.EqualityIDs = []int32{name.ID}
	f.expect([]int64{1}, f.data(row(1, "a"), row(2, "b")), d)
}

func TestKeysSinceRenamedWidenedOrDropped(t *testing.T) {
	narrow := tablegen.Column(1, "old", "int")
	f := newFixture(t, narrow, name)
	data := f.data(row(1, "a"), row(2, "b"), row(3, "c"))
	byID, byName := f.keys(fields{narrow}, row(1)), f.keys(fields{name}, row("c"))
	f.setSchema(id, tablegen.Column(4, "name", "string"))
	f.expect([]int64{0, 2}, data, byID, byName, f.keys(fields{id}, row(1<<32+2)))
}

func TestKeyThatAnOldFileLacks(t *testing.T) {
	f := newFixture(t, id)
	data := f.counting(2)
	withDefault := other
	withDefault.InitialDefault = json.RawMessage(`"x"`)
	f.setSchema(id, name, withDefault)
	f.expect([]int64{0, 1}, data, f.keys(fields{name}, row(nil)))
	f.expect([]int64{0, 1}, data, f.keys(fields{other}, row("x")))
	f.expect(nil, data, f.keys(fields{other}, row(nil)), f.keys(fields{name}, row("")))
}

func TestDoubtfulEqualityDeletesFail(t *testing.T) {
	f := newFixture(t, id, name, schema.Field{ID: 4, Name: "outer", Type: schema.Type{Kind: schema.Struct, Fields: fields{other}}})
	data := f.data(row(1, nil, nil))
	for cause, ids := range map[string][]int32{
		"names no key column":         {},
		"no schema of the table":      {77},
		`lacks its key column "name"`: {1, 2},
		"not a primitive column":      {4},
	} {
		d := f.keys(fields{id}, row(1))
		d.EqualityIDs = ids
		f.expectFailure(cause, data, d)
	}
}

func TestManyEqualityFilesMakeFewSets(t *testing.T) {
	f := newFixture(t, id)
	data := f.counting(200)
	var files []*scan.Delete
	var want []int64
	for i := range 45 {
		files, want = append(files, f.keys(fields{id}, row(3*i), row(-1))), append(want, int64(3*i))
	}
	for _, from := range []int{0, 1, 30} {
		f.expect(want[from:], data, files[from:]...)
	}
	if opens := f.opens.Load(); opens != 3+45 {
		t.Errorf("files were opened %d times", opens)
	}
}

func TestBundlesAreFewAndShared(t *testing.T) {
	files := make([]*scan.Delete, 1000)
	for i := range files {
		files[i] = &scan.Delete{Path: fmt.Sprint(i), Rows: 100}
	}
	distinct, merged := map[string]bool{}, 0
	for from := range files {
		bundles := bundle(files[from:], maxBundleKeys)
		if len(bundles) > 10 || !slices.Equal(slices.Concat(bundles...), files[from:]) {
			t.Fatalf("%d files make %d bundles", len(files[from:]), len(bundles))
		}
		for _, b := range bundles {
			if name := fmt.Sprint(b[0].Path, "+", len(b)); !distinct[name] {
				distinct[name], merged = true, merged+len(b)
			}
		}
	}
	if merged > 6*len(files) {
		t.Errorf("%d files are merged %d times in all", len(files), merged)
	}
}

func BenchmarkTenMillionKeys(b *testing.B) {
	k, v := key{classes: []schema.Class{schema.ClassInt}}, &column.Vector{Len: 10_000, Ints: make([]int64, 10_000)}
	for b.Loop() {
		var set keySet
		for batch := range 1000 {
			for i := range v.Ints {
				v.Ints[i] = int64(batch*v.Len + i)
			}
			k.each([]*column.Vector{v}, func(_ int, key []byte) { set.add(key) })
		}
		set.index()
		b.ReportMetric(float64(set.size())/1e6, "MB")
	}
}

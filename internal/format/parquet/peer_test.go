package parquet_test

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
	"icebergfs/internal/testing/pqtest"
)

// survivesRewriting checks that a file's rows are the same after our writer has had them.
func survivesRewriting(t *testing.T, f *parquet.File) {
	t.Helper()
	for i, field := range f.Fields() {
		want, err := pqtest.ReadColumn(t.Context(), f, i, 50)
		if errors.Is(err, errors.ErrUnsupported) || strings.Contains(field.Type.String(), "variant") {
			continue
		}
		check(t, err)
		got := pqtest.ReadAll(t, pqtest.Open(t, pqtest.Write(t, []schema.Field{field}, []*column.Vector{want})))[0]
		if int64(want.Len) != f.Rows() || !slices.Equal(pqtest.ShowAll(got), pqtest.ShowAll(want)) {
			t.Errorf("column %s changed", field.Name)
		}
	}
}

func TestFilesOfOtherWriters(t *testing.T) {
	for _, path := range pqtest.Corpus(t, "*.parquet") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			check(t, err)
			f := pqtest.Open(t, data)
			if len(data) > 1<<19 || f.Rows() > 10_000 {
				pqtest.ReadAll(t, f)
				return
			}
			pqtest.AgreeWithPeer(t, data)
			survivesRewriting(t, f)
			pqtest.NeverMisjudges(t, f)
		})
	}
}

func TestOldWaysToNest(t *testing.T) {
	for _, c := range []struct {
		file         string
		field, row   int
		kind, values string
	}{
		{"repeated_no_annotation.parquet", 1, 5, "struct<phone: list<struct<number: long, kind: string>>>", `{[{1111111111 "home"} {2222222222 null} {3333333333 "mobile"}]}`},
		{"nested_lists.snappy.parquet", 0, 0, "list<list<list<string>>>", `[[["a" "b"] ["c"]] [null ["d"]]]`},
		{"nested_maps.snappy.parquet", 0, 0, "map<string, map<int, boolean>>", `["a" [1 1 2 0]]`},
		{"alltypes_plain.parquet", 10, 0, "timestamptz", "1235865600000000"},
	} {
		data, err := os.ReadFile(pqtest.Corpus(t, c.file)[0])
		check(t, err)
		f := pqtest.Open(t, data)
		if kind, values := f.Fields()[c.field].Type.String(), pqtest.Show(pqtest.ReadAll(t, f)[c.field], c.row); kind != c.kind || values != c.values {
			t.Errorf("%s: got %s of type %s, want %s of type %s", c.file, values, kind, c.values, c.kind)
		}
	}
}

func TestInt96OutsideTheRangeOfNanoseconds(t *testing.T) {
	var d parquet.ValueDecoder
	const lastDay, lastNano = 5373484, 86399_999_999_000 // 9999-12-31T23:59:59.999999
	plain := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, lastNano), lastDay)
	check(t, d.Decode(&parquet.StoredType{Physical: spec.TypeInt96, Width: 12}, spec.EncodingPlain, plain, 1))
	if d.Ints[0] != 253402300799999999 {
		t.Errorf("got %d", d.Ints[0])
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

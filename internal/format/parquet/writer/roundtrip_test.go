package writer_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/schema"
	"icebergfs/internal/testing/pqtest"
)

// As the writer has them.
const pageRows, rowsPerGroup = 1 << 15, 1 << 20

func TestRandomRowsComeBackInAnyRanges(t *testing.T) {
	for seed := range 80 {
		r := pqtest.NewRandomizer(seed)
		fields, rows := []schema.Field{r.Field("c", 3)}, 1+r.IntN(300)
		if seed%8 == 0 {
			rows += 2 * pageRows
		}
		want := r.Vector(&fields[0], rows)
		data := pqtest.Write(t, fields, []*column.Vector{want})
		if !bytes.Equal(data, pqtest.Write(t, fields, []*column.Vector{want})) {
			t.Fatalf("seed %d: the same rows gave other bytes", seed)
		}
		f := pqtest.Open(t, data)
		if got := f.Fields()[0]; got.Type.String() != fields[0].Type.String() || got.ID != fields[0].ID || got.Required != fields[0].Required {
			t.Fatalf("seed %d: wrote %v, read %v", seed, fields[0], got)
		}
		var wanted []column.Range
		for start := r.IntN(rows); start < rows; start += r.IntN(rows) {
			end := min(rows, start+1+r.IntN(rows/2+1))
			wanted, start = column.AppendRange(wanted, column.Range{Start: int64(start), End: int64(end)}), end
		}
		c, err := f.Read(0, parquet.Everything(f.Columns)[0], wanted)
		check(t, err)
		for batch := range column.Batches(wanted, int64(1+r.IntN(rows))) {
			got, err := c.Next(t.Context(), batch)
			check(t, err)
			for i := range int(batch.Len()) {
				if got, want := pqtest.Show(got, i), pqtest.Show(want, int(batch.Start)+i); got != want {
					t.Fatalf("seed %d, %s, row %d: got %s, want %s", seed, fields[0].Type, int(batch.Start)+i, got, want)
				}
			}
		}
		c.Close()
		if rows < pageRows {
			pqtest.AgreeWithPeer(t, data)
		}
	}
}

func TestWriterEndsRowGroups(t *testing.T) {
	ids := &column.Vector{Len: rowsPerGroup / 2, Ints: make([]int64, rowsPerGroup/2)}
	batch := []*column.Vector{ids}
	f := pqtest.Open(t, pqtest.Write(t, []schema.Field{pqtest.Field(1, "id", "long")}, batch, batch, batch))
	if groups := f.Groups(); len(groups) != 2 || groups[1].FirstRow != rowsPerGroup || pqtest.ReadAll(t, f)[0].Len != 3*ids.Len {
		t.Errorf("groups are %v", groups)
	}
}

func TestStructWithNoChildrenPickedStillHasItsNulls(t *testing.T) {
	list := schema.Field{ID: 2, Name: "l", Type: schema.Type{Kind: schema.List, Fields: []schema.Field{pqtest.Field(3, "element", "int")}}}
	outer := schema.Field{ID: 1, Name: "s", Type: schema.Type{Kind: schema.Struct, Fields: []schema.Field{list}}}
	r := pqtest.NewRandomizer(0)
	r.Nulls = 30
	want := r.Vector(&outer, 100)
	c, err := pqtest.Open(t, pqtest.Write(t, []schema.Field{outer}, []*column.Vector{want})).Read(0, column.Projection{}, []column.Range{{End: 100}})
	check(t, err)
	got, err := c.Next(t.Context(), column.Range{End: 100})
	check(t, err)
	if !slices.Equal(got.Nulls, want.Nulls) || len(got.Children) > 0 {
		t.Errorf("got %v, want the nulls %v", got, want.Nulls)
	}
}

func TestWriterRefusesWhatParquetCannotHold(t *testing.T) {
	required := pqtest.Field(1, "c", "int")
	required.Required = true
	for _, c := range []struct {
		field  schema.Field
		vector column.Vector
		kind   error
		reason string
	}{
		{required, column.Vector{Len: 1, Ints: []int64{0}, Nulls: []bool{true}}, fault.ErrCorrupt, "required"},
		{pqtest.Field(1, "c", "decimal(9,0)"), column.Vector{Len: 1, Decimals: []schema.Int128{{Lo: 1 << 31}}}, fault.ErrCorrupt, "digits"},
		{pqtest.Field(1, "c", "decimal(20,0)"), column.Vector{Len: 1, Decimals: []schema.Int128{{Hi: 1 << 7}}}, fault.ErrCorrupt, "digits"},
		{pqtest.Field(1, "c", "uuid"), column.Vector{Len: 1, Spans: []column.Span{{}}}, fault.ErrCorrupt, "16 bytes"},
		{schema.Field{Name: "c", Type: schema.Type{Kind: schema.Struct}}, column.Vector{Len: 1}, errors.ErrUnsupported, "no fields"},
	} {
		w := writer.New(new(bytes.Buffer), []schema.Field{c.field})
		err := w.Write([]*column.Vector{&c.vector})
		if !errors.Is(err, c.kind) || !strings.Contains(fmt.Sprint(err), c.reason) || w.Close() == nil {
			t.Errorf("%s: got %v, want an error about %q that lasts", c.field.Type, err, c.reason)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

//go:build integration

package parquet_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"icebergfs/internal/content/text"
	"icebergfs/internal/format/column"
	"icebergfs/internal/schema"
	"icebergfs/internal/testing/pqtest"
	"icebergfs/internal/testing/servertest"
)

func TestVariantsThatDuckDBShreds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	servertest.Run(t, servertest.Python(t, "testdata/variants.py", dir))
	rowsOf := func(lines []byte) (rows []any) {
		for line := range bytes.Lines(lines) {
			var row any
			check(t, json.Unmarshal(line, &row))
			rows = append(rows, row)
		}
		return rows
	}
	for _, name := range []string{"chosen", "number", "array", "deep"} {
		data, err := os.ReadFile(filepath.Join(dir, name+".parquet"))
		check(t, err)
		want, err := os.ReadFile(filepath.Join(dir, name+".jsonl"))
		check(t, err)
		f := pqtest.Open(t, data)
		if !column.IsShredded(&f.Fields()[0].Type) {
			t.Fatalf("%s is not shredded", name)
		}
		c, err := f.Read(0, column.Projection{Unshred: true}, nil)
		check(t, err)
		t.Cleanup(c.Close)
		var got []byte
		encoder := text.Encoder{Format: text.JSONL, Fields: []schema.Field{pqtest.Field(1, "v", "variant")}}
		for rows := range column.Batches([]column.Range{{End: f.Rows()}}, 300) {
			v, err := c.Next(t.Context(), rows)
			check(t, err)
			got, err = encoder.AppendRows(got, []*column.Vector{v}, v.Len)
			check(t, err)
		}
		gotRows := rowsOf(got)
		for i, row := range rowsOf(want) {
			if !reflect.DeepEqual(gotRows[i], row) {
				t.Errorf("%s, row %d: got %v, want %v", name, i, gotRows[i], row)
				break
			}
		}
	}
}

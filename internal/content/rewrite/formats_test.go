package rewrite

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"icebergfs/internal/content/datafile"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
)

func TestOtherFormatsAreServedAsStoredOrNotAtAll(t *testing.T) {
	for format, pattern := range map[scan.Format]string{scan.Avro: "mixed_formats/data/*-00001.avro", scan.ORC: "orc_files/data/*/*-00001.orc"} {
		paths, err := filepath.Glob("../../../testdata/spark/warehouse/db/" + pattern)
		check(t, err)
		path, err := filepath.Abs(paths[0])
		check(t, err)
		table, file := newTable(t, orderColumns), &scan.File{Path: path, Format: format, Rows: -1, Size: 1000}
		data, err := datafile.OpenData(t.Context(), table, file)
		check(t, err)
		data.Close()
		fields := data.Fields()
		table.Schema = &schema.Schema{Fields: fields}
		f, err := Open(t.Context(), table, file, Size(table, file))
		check(t, err)
		if _, ok := f.(storage.Descriptor); !ok || Size(table, file) != file.Size {
			t.Errorf("%s: got a %T, promised at %d bytes", format, f, Size(table, file))
		}
		f.Close()

		narrower := *table
		narrower.Schema = &schema.Schema{Fields: fields[1:]}
		wantError(t, &narrower, file, errors.ErrUnsupported, path, "columns", "export.parquet")
		deleteRows(t, file, 0)
		wantError(t, table, file, errors.ErrUnsupported, path, "deleted")
	}
}

func TestVersion3Columns(t *testing.T) {
	stored := newTable(t, columns("1 v variant", "2147483540 _row_id long")).Schema.Fields
	variants := column.Empty(&stored[0].Type)
	for _, value := range []string{"\x0c\x01", "\x0c\x02"} {
		variants.Children[0].AppendValue(&schema.Type{Kind: schema.Binary}, schema.Value{Bytes: []byte("\x01\x00\x00")})
		variants.Children[1].AppendValue(&schema.Type{Kind: schema.Binary}, schema.Value{Bytes: []byte(value)})
		variants.EndRow(false)
	}
	variants.AppendValue(&stored[0].Type, schema.Value{Null: true})
	var out bytes.Buffer
	w := writer.New(&out, stored)
	check(t, errors.Join(w.Write([]*column.Vector{variants, {Len: 3, Ints: []int64{0, 1, 2}}}), w.Close()))
	file := &scan.File{Path: filepath.Join(t.TempDir(), "v3.parquet"), Format: scan.Parquet, Size: int64(out.Len()), Rows: 3}
	check(t, os.WriteFile(file.Path, out.Bytes(), 0o600))
	deleteRows(t, file, 0)

	type variant struct {
		Value []byte `parquet:"value"`
	}
	type row struct {
		Renamed *variant `parquet:"renamed"`
		Added   *variant `parquet:"added"`
	}
	data := serve(t, newTable(t, columns("1 renamed variant", "2 added variant", "3 nothing unknown")), file)
	f := openPeer(t, data)
	if got := f.Root().Columns(); len(got) != 3 || got[0].Type().String() != "VARIANT" || got[2].Type().String() != "NULL" {
		t.Errorf("the columns are %v", f.Schema())
	}
	wantRows(t, data, []row{{Renamed: &variant{[]byte("\x0c\x02")}}, {}})
}

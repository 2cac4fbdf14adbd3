package rewrite

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/content/deletes"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
)

type order struct {
	ID     *int32  `parquet:"id,id(1)"`
	Region *string `parquet:"region,dict,id(2)"`
}

var orderColumns = columns("1 id int", "2 region string")

func orders(n int) []order {
	rows := make([]order, n)
	for i := range rows {
		if rows[i].ID = new(int32(i)); i%7 != 0 {
			rows[i].Region = new(fmt.Sprint("region-", i%5))
		}
	}
	return rows
}

func TestUnchangedFileIsTheStoresOwn(t *testing.T) {
	table, file := newTable(t, orderColumns), store(t, orders(100))
	if size := Size(table, file); size != file.Size {
		t.Errorf("size is %d, want the stored %d", size, file.Size)
	}
	// Deletes that miss, as most equality deletes do, change nothing either.
	for range 2 {
		f, err := Open(t.Context(), table, file, file.Size)
		check(t, err)
		if _, ok := f.(storage.Descriptor); !ok {
			t.Errorf("with %d delete files, got a %T", len(file.Deletes), f)
		}
		f.Close()
		deleteRows(t, file, 100)
	}
}

func TestPaddingGoesBeforeTheStoredFooter(t *testing.T) {
	table, file := newTable(t, orderColumns), store(t, orders(100))
	stored, err := os.ReadFile(file.Path)
	check(t, err)
	file.Size += 5000 // the manifest is false, and a size never shrinks
	data := serve(t, table, file)
	wantRows(t, data, orders(100))
	if !bytes.Equal(bytes.Replace(data, make([]byte, 5000), nil, 1), stored) {
		t.Error("the served file is not the stored one and zeros")
	}
}

func TestNewFooterCopiesPagesIndexesAndFilters(t *testing.T) {
	type renamed struct {
		Area *string `parquet:"area"`
		Key  *int32  `parquet:"key"`
	}
	table := newTable(t, columns("2 area string", "1 key int"), orderColumns)
	file := store(t, orders(5000), peer.MaxRowsPerRowGroup(2000), peer.PageBufferSize(1000),
		peer.BloomFilters(peer.SplitBlockFilter(10, "id")), peer.KeyValueMetadata("org.apache.spark.sql.parquet.row.metadata", "old names"))
	var want []renamed
	for _, row := range orders(5000) {
		want = append(want, renamed{row.Region, row.ID})
	}
	data := serve(t, table, file)
	wantRows(t, data, want)
	wantEncoded(t, table, 0)
	f := openPeer(t, data)
	if len(f.Metadata().KeyValueMetadata) > 0 || f.Root().Column("area").ID() != 2 {
		t.Errorf("the footer has %v and %v", f.Metadata().KeyValueMetadata, f.Schema())
	}
	keys := f.RowGroups()[1].ColumnChunks()[1]
	if found, err := keys.BloomFilter().Check(peer.Int32Value(2500)); err != nil || !found {
		t.Errorf("the bloom filter gives %v, %v", found, err)
	}
	index, err := keys.ColumnIndex()
	check(t, err)
	_, err = keys.OffsetIndex()
	check(t, err)
	pages := keys.Pages()
	defer pages.Close()
	check(t, pages.SeekToRow(1500))
	page, err := pages.ReadPage()
	check(t, err)
	if first, _, _ := page.Bounds(); first.Int32() != 3500 || index.NumPages() < 3 || index.MinValue(0).Int32() != 2000 {
		t.Errorf("row 1500 of the second group is %v, and the index has %d pages", first, index.NumPages())
	}
}

func TestAbsentColumnsAreConstants(t *testing.T) {
	type wider struct {
		ID      *int32  `parquet:"id"`
		Region  *string `parquet:"region"` // dropped and added again
		Country *string `parquet:"country"`
		Rank    *int64  `parquet:"rank"`
		Open    bool    `parquet:"open"`
		Note    string  `parquet:"note"`
	}
	table := newTable(t, columns("1 id int", "3 region string", "4 country string")+
		`,{"id": 5, "name": "rank", "type": "long", "initial-default": 7, "write-default": 8},
		{"id": 6, "name": "open", "type": "boolean", "required": true, "initial-default": true},
		{"id": 7, "name": "note", "type": "string", "required": true, "initial-default": "none"}`, orderColumns)
	file := store(t, orders(300), peer.MaxRowsPerRowGroup(10), peer.Compression(&peer.Uncompressed))
	file.Constants = map[int32]schema.Value{4: {Bytes: []byte("NL")}}
	var want []wider
	for _, row := range orders(300) {
		want = append(want, wider{row.ID, nil, new("NL"), new(int64(7)), true, "none"})
	}
	data := serve(t, table, file)
	wantRows(t, data, want)
	wantEncoded(t, table, 0)
	if bytes.Contains(data, []byte("region-1")) {
		t.Error("the dropped column is still in the file")
	}
}

func TestDeletesCostOnlyTheirRowGroups(t *testing.T) {
	table, file := newTable(t, orderColumns), store(t, orders(1000), peer.MaxRowsPerRowGroup(100))
	positions := []int64{300, 399, 399}
	for row := range int64(100) {
		positions = append(positions, 700+row)
	}
	deleteRows(t, file, positions...)
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			if f, err := Open(t.Context(), table, file, 0); err == nil {
				f.Close()
			}
		})
	}
	readers.Wait()
	data := serve(t, table, file)
	wantRows(t, data, slices.DeleteFunc(orders(1000), func(o order) bool { return slices.Contains(positions, int64(*o.ID)) }))
	wantEncoded(t, table, 2)
	groups := openPeer(t, data).RowGroups()
	lower, upper, _ := groups[3].ColumnChunks()[0].(*peer.FileColumnChunk).Bounds()
	if len(groups) != 9 || lower.Int32() != 301 || upper.Int32() != 398 {
		t.Errorf("%d groups, the fourth from %v to %v", len(groups), lower, upper)
	}
	if !bytes.Equal(data, serve(t, newTable(t, orderColumns), file)) {
		t.Error("another mount gives other bytes")
	}
}

func TestFileThatLosesEveryRowKeepsItsColumns(t *testing.T) {
	table, file := newTable(t, orderColumns), store(t, orders(2))
	deleteRows(t, file, 0, 1)
	if f := openPeer(t, serve(t, table, file)); f.NumRows() != 0 || len(f.Root().Columns()) != 2 {
		t.Errorf("%d rows of %v", f.NumRows(), f.Schema())
	}
}

func TestOneFileDiffersByViewInOneCache(t *testing.T) {
	table, file := newTable(t, orderColumns), store(t, orders(3))
	deleteRows(t, file, 0)
	wantRows(t, serve(t, table, file), orders(3)[1:])
	deleteRows(t, file, 1)
	wantRows(t, serve(t, table, file), orders(3)[2:])
	later := newTable(t, columns("1 key int"), orderColumns)
	later.Cache = table.Cache
	if got := openPeer(t, serve(t, later, file)).Schema().Columns(); fmt.Sprint(got) != "[[key]]" {
		t.Errorf("the later view has the columns %v", got)
	}
}

func TestWideningEncodesOnlyThatColumn(t *testing.T) {
	type before struct {
		Count *int32   `parquet:"count,id(1)"`
		Day   int32    `parquet:"day,date,optional,id(2)"`
		Ratio *float32 `parquet:"ratio,id(3)"`
		Price int32    `parquet:"price,decimal(2:5),optional,id(4)"`
		Total int32    `parquet:"total,decimal(2:5),optional,id(5)"`
	}
	type after struct {
		Count *int64   `parquet:"count"`
		Day   *int64   `parquet:"day"`
		Ratio *float64 `parquet:"ratio"`
		Price *int32   `parquet:"price"`
		Total *int64   `parquet:"total"`
	}
	table := newTable(t, columns("1 count long", "2 day timestamp", "3 ratio double", "4 price decimal(9,2)", "5 total decimal(12,2)"),
		columns("1 count int", "2 day date", "3 ratio float", "4 price decimal(5,2)", "5 total decimal(5,2)"))
	data := serve(t, table, store(t, []before{{new(int32(-1)), -1, new(float32(0.1)), -5, -6}, {}}))
	wantRows(t, data, []after{{new(int64(-1)), new(int64(-86400e6)), new(float64(float32(0.1))), new(int32(-5)), new(int64(-6))}, {}})
	wantEncoded(t, table, 4) // the price has room in its pages
}

func TestStructKeepsItsNullsWhenAllItsFieldsAreReplaced(t *testing.T) {
	type inner struct {
		Old *int32 `parquet:"old,id(2)"`
	}
	type before struct {
		S *inner `parquet:"s,id(1)"`
	}
	type replaced struct {
		New *int32 `parquet:"new"`
	}
	type after struct {
		S *replaced `parquet:"s"`
	}
	table := newTable(t, columns("1 s "+structOf("3 new int")), columns("1 s "+structOf("2 old int")))
	data := serve(t, table, store(t, []before{{&inner{new(int32(1))}}, {nil}, {&inner{}}}))
	wantRows(t, data, []after{{&replaced{}}, {nil}, {&replaced{}}})
}

func TestRequiredColumnBecomesOptionalWhereTheSchemaRelaxedIt(t *testing.T) {
	type strict struct {
		ID int32 `parquet:"id,id(1)"`
	}
	file := store(t, []strict{{1}, {2}})
	for _, c := range []struct {
		table    *scan.Table
		optional bool
	}{
		{newTable(t, columns("1 id int"), `{"id": 1, "name": "id", "type": "int", "required": true}`), true},
		{newTable(t, columns("1 id int")), true}, // our footer is shorter, so it fits the stored size too
	} {
		data := serve(t, c.table, file)
		wantRows(t, data, []strict{{1}, {2}})
		if got := openPeer(t, data).Root().Column("id").Optional(); got != c.optional {
			t.Errorf("with %d schemas, optional is %v", len(c.table.Schemas), got)
		}
	}
}

func TestImportedFileGetsIDsAndIcebergsTypes(t *testing.T) {
	type imported struct {
		Small uint8   `parquet:"small"`
		Large uint32  `parquet:"large"`
		At    int64   `parquet:"at,timestamp(millisecond)"`
		Tags  []int32 `parquet:"tags"`
	}
	type served struct {
		Small *int32   `parquet:"small"`
		Large *int64   `parquet:"large"`
		At    *int64   `parquet:"at"`
		Tags  []*int32 `parquet:"tags,list,optional"`
	}
	view := columns("1 small int", "2 large long", "3 at timestamptz", `4 tags {"type": "list", "element-id": 5, "element": "int"}`)
	file := store(t, []imported{{200, 1 << 31, -1, []int32{1, 2}}})
	table := newTable(t, view)
	check(t, json.Unmarshal([]byte(`[{"field-id": 1, "names": ["small"]}, {"field-id": 2, "names": ["large"]},
		{"field-id": 3, "names": ["when", "at"]}, {"field-id": 4, "names": ["tags"]}]`), &table.NameMapping))
	data := serve(t, table, file)
	wantRows(t, data, []served{{new(int32(200)), new(int64(1 << 31)), new(int64(-1000)), []*int32{new(int32(1)), new(int32(2))}}})
	if id := openPeer(t, data).Root().Column("tags").Column("list").Column("element").ID(); id != 5 {
		t.Errorf("the element has the id %d", id)
	}
}

func TestFileThatLacksOnlyIDsGetsThemWhereStatCouldForeseeIt(t *testing.T) {
	type row struct {
		N *int64 `parquet:"n"`
	}
	file := store(t, []row{{new(int64(7))}})
	file.Columns = nil
	stored, err := os.ReadFile(file.Path)
	check(t, err)
	if !bytes.Equal(serve(t, newTable(t, columns("1 n long")), file), stored) {
		t.Error("with no name mapping, the served file is not the stored one")
	}
	mapped := newTable(t, columns("1 n long"))
	check(t, json.Unmarshal([]byte(`[{"field-id": 1, "names": ["n"]}]`), &mapped.NameMapping))
	if id := openPeer(t, serve(t, mapped, file)).Root().Column("n").ID(); id != 1 {
		t.Errorf("with a name mapping, the column has the id %d", id)
	}
}

func TestBadDataFilesAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(file *scan.File, data []byte) []byte
		kind   error
		reason string
	}{
		"other format": {func(*scan.File, []byte) []byte { return []byte("root:x:0:0\n") }, fault.ErrCorrupt, "not a parquet file"},
		"empty":        {func(*scan.File, []byte) []byte { return nil }, fault.ErrCorrupt, "not a parquet file"},
		"cut short":    {func(_ *scan.File, data []byte) []byte { return data[:len(data)-9] }, fault.ErrCorrupt, "cut short"},
		"other rows":   {func(f *scan.File, data []byte) []byte { f.Rows++; return data }, fault.ErrCorrupt, "manifest says 101"},
		"key metadata": {func(f *scan.File, data []byte) []byte { f.Encrypted = true; return data }, errors.ErrUnsupported, "encrypted"},
		"sealed footer": {func(_ *scan.File, data []byte) []byte { return bytes.ReplaceAll(data, []byte("PAR1"), []byte("PARE")) },
			errors.ErrUnsupported, "encrypted"},
		"flipped bit": {func(f *scan.File, data []byte) []byte {
			deleteRows(t, f, 1)
			data[openPeer(t, data).Metadata().RowGroups[0].Columns[0].MetaData.TotalCompressedSize] ^= 1
			return data
		}, fault.ErrCorrupt, "checksum"},
		"lost deletes": {func(f *scan.File, data []byte) []byte {
			deleteRows(t, f, 1)
			check(t, os.Remove(f.Deletes[0].Path))
			return data
		}, fs.ErrNotExist, "deletes"},
	} {
		t.Run(name, func(t *testing.T) {
			file := store(t, orders(100))
			data, err := os.ReadFile(file.Path)
			check(t, err)
			check(t, os.WriteFile(file.Path, c.spoil(file, data), 0o600))
			wantError(t, newTable(t, orderColumns), file, c.kind, file.Path, c.reason)
		})
	}
}

func TestStoredFileThatShrinksFailsTheRead(t *testing.T) {
	file := store(t, orders(100))
	f, err := Open(t.Context(), newTable(t, columns("1 key int"), orderColumns), file, 0)
	check(t, err)
	defer f.Close()
	check(t, os.Truncate(file.Path, 10))
	if _, err := f.ReadAt(t.Context(), make([]byte, 100), 0); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestOpenRawChecksHowAFileBegins(t *testing.T) {
	table, path := newTable(t, orderColumns), filepath.Join(t.TempDir(), "file")
	heads := map[string]scan.Format{
		"PAR1": scan.Parquet, "ORC": scan.ORC, "Obj\x01": scan.Avro, "PFA1": scan.Puffin,
		"\x00\x00\x00\x22" + deletes.VectorMagic: scan.Puffin, "\x01\x00\x00\x00\x22" + deletes.VectorMagic: scan.Puffin, "secret": "", "": "",
	}
	for head, own := range heads {
		check(t, os.WriteFile(path, []byte(head), 0o600))
		for _, format := range []scan.Format{scan.Parquet, scan.ORC, scan.Avro, scan.Puffin, "csv"} {
			f, err := OpenRaw(t.Context(), table, path, format)
			if (err == nil) != (format == own) {
				t.Errorf("%q as %s: %v", head, format, err)
			}
			if err == nil {
				f.Close()
			}
		}
	}
}

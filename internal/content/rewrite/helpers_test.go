package rewrite

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/local"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTable returns a view of the first of the schemas. Each is the JSON of its fields.
func newTable(t testing.TB, schemas ...string) *scan.Table {
	t.Helper()
	c, err := cache.New(cache.Options{Dir: t.TempDir()})
	check(t, err)
	t.Cleanup(func() { c.Close() })
	table := &scan.Table{Key: memo.KeyOf("table"), Store: local.Store{}, Cache: memo.Unseal(c), Metrics: new(metrics.Set)}
	for _, fields := range schemas {
		s := new(schema.Schema)
		check(t, json.Unmarshal([]byte(`{"fields": [`+fields+`]}`), s))
		table.Schemas = append(table.Schemas, s)
	}
	table.Schema, table.Written = table.Schemas[0], table.Schemas
	return table
}

// columns spells optional fields, each given as "id name type".
func columns(fields ...string) string {
	for i, field := range fields {
		parts := strings.SplitN(field, " ", 3)
		if !strings.HasPrefix(parts[2], "{") {
			parts[2] = `"` + parts[2] + `"`
		}
		fields[i] = fmt.Sprintf(`{"id": %s, "name": %q, "type": %s}`, parts[0], parts[1], parts[2])
	}
	return strings.Join(fields, ",")
}

func structOf(fields ...string) string {
	return `{"type": "struct", "fields": [` + columns(fields...) + `]}`
}

// store has parquet-go write rows, and describes the file as a manifest would.
func store[Row any](t testing.TB, rows []Row, options ...peer.WriterOption) *scan.File {
	t.Helper()
	var out bytes.Buffer
	check(t, peer.Write(&out, rows, append([]peer.WriterOption{peer.Compression(&peer.Zstd)}, options...)...))
	return describe(t, out.Bytes())
}

func describe(t testing.TB, data []byte) *scan.File {
	t.Helper()
	f := openPeer(t, data)
	file := &scan.File{Path: filepath.Join(t.TempDir(), "stored.parquet"), Format: scan.Parquet, Size: int64(len(data)), Rows: f.NumRows()}
	check(t, os.WriteFile(file.Path, data, 0o600))
	var walk func(*peer.Column)
	walk = func(c *peer.Column) {
		for _, child := range c.Columns() {
			walk(child)
		}
		if c.Leaf() && c.ID() != 0 {
			var size, values int64
			for _, group := range f.Metadata().RowGroups {
				meta := group.Columns[c.Index()].MetaData
				size, values = size+meta.TotalCompressedSize, values+meta.NumValues
			}
			file.Columns, file.Values, file.Growth = append(file.Columns, int32(c.ID())), file.Values+values, file.Growth+min(max(values*3/2-size, values/4), max(64*size, values/2))
			file.PageBytes += size
		}
	}
	walk(f.Root())
	slices.Sort(file.Columns)
	return file
}

func deleteRows(t testing.TB, file *scan.File, positions ...int64) {
	t.Helper()
	type position struct {
		Path string `parquet:"file_path,dict,id(2147483546)"`
		Row  int64  `parquet:"pos,id(2147483545)"`
	}
	rows := make([]position, len(positions))
	for i, row := range positions {
		rows[i] = position{file.Path, row}
	}
	stored := store(t, rows)
	file.Deletes = append(file.Deletes, &scan.Delete{Kind: scan.PositionDeletes, Path: stored.Path, Format: scan.Parquet, Size: stored.Size, Rows: stored.Rows})
}

func openPeer(t testing.TB, data []byte) *peer.File {
	t.Helper()
	f, err := peer.OpenFile(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	return f
}

func contents(t testing.TB, f storage.File) []byte {
	t.Helper()
	data := make([]byte, f.Size())
	for offset := 0; offset < len(data); offset += 1237 {
		_, err := f.ReadAt(t.Context(), data[offset:min(offset+1237, len(data))], int64(offset))
		check(t, err)
	}
	if n, err := f.ReadAt(t.Context(), make([]byte, 10), f.Size()-4); n != 4 || !errors.Is(err, io.EOF) {
		t.Fatalf("a read past the end gave %d, %v", n, err)
	}
	return data
}

// serve returns a file's bytes as a mount gives them. It must fit the size that stat promised.
func serve(t testing.TB, table *scan.Table, file *scan.File) []byte {
	t.Helper()
	promised := Size(table, file)
	f, err := Open(t.Context(), table, file, promised)
	check(t, err)
	defer f.Close()
	if f.Size() != promised {
		t.Fatalf("%d stored bytes were promised as %d, and served as %d", file.Size, promised, f.Size())
	}
	return contents(t, f)
}

func wantRows[Row any](t testing.TB, data []byte, want []Row) {
	t.Helper()
	got, err := peer.Read[Row](bytes.NewReader(data), int64(len(data)))
	check(t, err)
	gotText, _ := json.Marshal(got)
	wantText, _ := json.Marshal(want)
	if len(got) != len(want) || len(want) > 0 && !bytes.Equal(gotText, wantText) {
		t.Fatalf("got %d rows, %.400s\nwant %d rows, %.400s", len(got), gotText, len(want), wantText)
	}
}

func wantEncoded(t testing.TB, table *scan.Table, columns int64) {
	t.Helper()
	if got := table.Metrics.Counter(metrics.ColumnsEncoded).Load(); got != columns {
		t.Errorf("%d columns were encoded, want %d", got, columns)
	}
}

func wantError(t testing.TB, table *scan.Table, file *scan.File, kind error, words ...string) {
	t.Helper()
	f, err := Open(t.Context(), table, file, 0)
	if f != nil || !errors.Is(err, kind) {
		t.Fatalf("got %v, want an error of the kind %q", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
}

//go:build integration

package e2e_test

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

// heavyTables writes a warehouse of tables that each strain memory in another way. Every
// table has an id column and two commits. At scale 1, any one job fits the least budget.
type heavyTables struct {
	*testing.T
	dir   string
	scale int
}

var (
	soundTables = []string{"keys_a", "keys_b", "keys_c", "dense", "pages", "wide", "reordered", "fat"}

	// hopeless needs more memory than any test gives it, torn has lost a file's end, and future has an unknown version.
	unsoundTables = []string{"hopeless", "torn", "future"}
)

func writeHeavyTables(t *testing.T, scale int) (warehouse string) {
	h := heavyTables{t, t.TempDir(), scale}
	for _, name := range []string{"keys_a", "keys_b", "keys_c"} {
		h.withKeys(name, scale*22<<20)
	}
	h.withKeys("hopeless", 150<<20)
	h.ok(os.Truncate(h.withKeys("torn", 8<<20).Path, 1000))
	h.dense()
	h.pages()
	h.wide()
	h.reordered()
	h.withLongMetadata("fat")
	future := h.withLongMetadata("future").MetadataPath()
	text, err := os.ReadFile(future)
	h.ok(err)
	h.ok(os.WriteFile(future, bytes.Replace(text, []byte(`"format-version":`), []byte(`"format-version":9,"was":`), 1), 0o644))
	return h.dir
}

func (h heavyTables) ok(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h heavyTables) written(f tablegen.File, err error) tablegen.File {
	h.Helper()
	h.ok(err)
	return f
}

func (h heavyTables) commit(table *tablegen.Table, files ...tablegen.File) {
	h.Helper()
	_, err := table.Commit(tablegen.Commit{Add: files})
	h.ok(err)
}

// create makes a table of the id and then columns of those types.
func (h heavyTables) create(name string, properties map[string]string, types ...string) (*tablegen.Table, []schema.Field) {
	fields := []schema.Field{tablegen.Column(1, "id", "long")}
	for i, typeName := range types {
		fields = append(fields, tablegen.Column(int32(i+2), fmt.Sprint("c", i), typeName))
	}
	table, err := tablegen.Create(filepath.Join(h.dir, name), tablegen.Config{Fields: fields, Properties: properties})
	h.ok(err)
	return table, fields
}

// counted yields the rows from first up to end, by step. The strings have that length, and the numbers do not compress.
func counted(fields []schema.Field, first, end, step, length int) iter.Seq[tablegen.Row] {
	return func(yield func(tablegen.Row) bool) {
		row := make(tablegen.Row, len(fields))
		for id := first; id != end; id += step {
			for i, f := range fields {
				switch {
				case f.Name == "id":
					row[i].Int = int64(id)
				case f.Type.Kind == schema.String:
					row[i].Bytes = fmt.Appendf(make([]byte, 0, length), "%-*d", length, id)
				default:
					row[i].Int = grid{columns: len(fields)}.cell(id, i)
				}
			}
			if !yield(row) {
				return
			}
		}
	}
}

// withKeys has equality deletes of about that many bytes, and returns its second data file.
func (h heavyTables) withKeys(name string, bytes int) tablegen.File {
	const length, rows = 400, 8000
	table, fields := h.create(name, nil, "string", "long", "long", "long", "long")
	second := h.written(table.WriteData(nil, counted(fields, rows, 2*rows, 1, length)))
	h.commit(table, h.written(table.WriteData(nil, counted(fields, 0, rows, 1, length))), second)
	var deletes []tablegen.File
	for i := range 2 {
		deletes = append(deletes, h.written(table.WriteEqualityDeletes(nil, fields[1:2], counted(fields[1:2], i, i+bytes/2/length*10, 10, length))))
	}
	h.commit(table, deletes...)
	return second
}

// dense has lost every other row.
func (h heavyTables) dense() {
	rows := 200_000 * h.scale * h.scale
	table, fields := h.create("dense", nil)
	odd := make([]int64, rows/2)
	for i := range odd {
		odd[i] = int64(2*i + 1)
	}
	var data, deletes []tablegen.File
	for i := range 2 {
		data = append(data, h.written(table.WriteData(nil, counted(fields, i*rows, (i+1)*rows, 1, 0))))
		deletes = append(deletes, h.written(table.WritePositionDeletes(data[i], odd...)))
	}
	h.commit(table, data...)
	h.commit(table, deletes...)
}

// pages has one page of images, as pyarrow writes them.
func (h heavyTables) pages() {
	type row struct {
		ID    int64  `parquet:"id,optional,id(1)"`
		Image []byte `parquet:"c0,optional,plain,id(2)"`
	}
	table, _ := h.create("pages", nil, "binary")
	rows, noise := make([]row, 90+90*h.scale), rand.NewChaCha8([32]byte{})
	for i := range rows {
		rows[i] = row{int64(i + 1), make([]byte, 100_000)}
		_, _ = noise.Read(rows[i].Image) // which never fails
	}
	path := filepath.Join(table.Dir(), "images.parquet")
	h.ok(peer.WriteFile(path, rows, peer.PageBufferSize(1<<30), peer.Compression(&peer.Zstd), peer.DataPageVersion(1)))
	data := h.written(tablegen.Describe(path))
	h.commit(table, data)
	h.commit(table, h.written(table.WritePositionDeletes(data, 7)))
}

func (h heavyTables) wide() {
	table, fields := h.create("wide", nil, strings.Fields(strings.Repeat("long ", 150))...)
	data := h.written(table.WriteData(nil, counted(fields, 0, 6000*h.scale, 1, 0)))
	h.commit(table, data)
	h.commit(table, h.written(table.WritePositionDeletes(data, 3, 5000)))
}

// reordered was rewritten backwards, so its changes are few and netting them must spill.
func (h heavyTables) reordered() {
	rows := 30_000 * h.scale
	table, fields := h.create("reordered", nil, "string")
	before := h.written(table.WriteData(nil, counted(fields, 0, rows, 1, 400)))
	h.commit(table, before)
	after := h.written(table.WriteData(nil, counted(fields, rows, 0, -1, 400)))
	_, err := table.Commit(tablegen.Commit{Add: []tablegen.File{after}, Remove: []tablegen.File{before}})
	h.ok(err)
}

func (h heavyTables) withLongMetadata(name string) *tablegen.Table {
	table, fields := h.create(name, map[string]string{"note": strings.Repeat("x", 5<<20)})
	for i := range 2 {
		h.commit(table, h.written(table.WriteData(nil, counted(fields, 10*i, 10*i+10, 1, 0))))
	}
	return table
}

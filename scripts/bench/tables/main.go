// Command tables writes the benchmarks' tables of unusual shapes.
//
//	tables SHAPE N DIR
//
// Most shapes are metadata alone. In those, file i holds the ids from 1000i to 1000i+999.
// $LOCATION is where the table will be copied to.
package main

import (
	"encoding/binary"
	"fmt"
	"iter"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

const rowsPerFile = 1000

var shapes = map[string]func(dir string, n int) error{
	"files":     func(dir string, n int) error { return described(dir, 10, n, 1000) },
	"manifest":  func(dir string, n int) error { return described(dir, 10, n, n) },
	"manifests": func(dir string, n int) error { return described(dir, 10, n, 1) },
	"columns":   func(dir string, n int) error { return described(dir, n, 20_000, 1000) },
	"deletes":   deletes,
	"snapshots": snapshots,
	"megabytes": megabytes,
	"adopt":     adopt,
	"rewritten": rewritten,
	"crumbs":    crumbs,
}

func main() {
	if len(os.Args) != 4 || shapes[os.Args[1]] == nil {
		log.Fatal("usage: tables SHAPE N DIR")
	}
	n, err := strconv.Atoi(os.Args[2])
	if err == nil {
		err = shapes[os.Args[1]](os.Args[3], n)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// create makes an unpartitioned table of longs: id, c2, c3 and so on.
func create(dir string, columns int) (*tablegen.Table, error) {
	fields := []schema.Field{tablegen.Column(1, "id", "long")}
	for id := 2; id <= columns; id++ {
		fields = append(fields, tablegen.Column(int32(id), fmt.Sprint("c", id), "long"))
	}
	return tablegen.Create(dir, tablegen.Config{Fields: fields, Location: os.Getenv("LOCATION")})
}

func dataPath(table *tablegen.Table, i int) string {
	return fmt.Sprintf("%s/data/%08d-%016x.parquet", table.Dir(), i, uint64(i)*0x9E3779B97F4A7C15)
}

// files describes the files from first up to end, reusing its memory from each to the next.
func files(table *tablegen.Table, columns, first, end int) iter.Seq[tablegen.File] {
	return func(yield func(tablegen.File) bool) {
		random, stats := rand.New(rand.NewPCG(1, uint64(first))), make([]tablegen.ColumnStats, columns)
		for i := first; i < end; i++ {
			for c := range stats {
				lower := random.Uint64N(1 << 24)
				if c == 0 {
					lower = uint64(i) * rowsPerFile
				}
				stats[c] = tablegen.ColumnStats{
					ID: int32(c + 1), Size: 4000 + random.Int64N(4000), Values: rowsPerFile, NaNs: -1,
					Lower: binary.LittleEndian.AppendUint64(stats[c].Lower[:0], lower),
					Upper: binary.LittleEndian.AppendUint64(stats[c].Upper[:0], lower+rowsPerFile-1),
				}
			}
			if !yield(tablegen.File{Path: dataPath(table, i), Rows: rowsPerFile, Size: 8000 * int64(columns), Columns: stats}) {
				return
			}
		}
	}
}

func described(dir string, columns, count, perManifest int) error {
	table, err := create(dir, columns)
	if err != nil {
		return err
	}
	_, err = table.Commit(tablegen.Commit{Stream: files(table, columns, 0, count), FilesPerManifest: perManifest})
	return err
}

// deletes gives each of n data files one delete file, all in one partition: by turns,
// position deletes that name their file, and ones that only the bounds of their paths tie to it.
func deletes(dir string, n int) error {
	table, err := create(dir, 10)
	if err != nil {
		return err
	}
	if _, err := table.Commit(tablegen.Commit{Stream: files(table, 10, 0, n), FilesPerManifest: 1000}); err != nil {
		return err
	}
	all := make([]tablegen.File, n)
	for i := range all {
		data := dataPath(table, i)
		all[i] = tablegen.File{Content: tablegen.PositionDeletes, Path: strings.Replace(data, ".parquet", "-deletes.parquet", 1), Rows: 1, Size: 1000}
		if path := (schema.Value{Bytes: []byte(data)}); i%2 == 0 {
			all[i].ReferencedFile = data
		} else {
			all[i].Columns = []tablegen.ColumnStats{tablegen.Bounded(tablegen.Column(schema.DeleteFilePathID, "file_path", "string"), 1, path, path)}
		}
	}
	_, err = table.Commit(tablegen.Commit{Add: all, FilesPerManifest: 1000})
	return err
}

// snapshots makes n commits, each of which overwrites one file and keeps ten.
func snapshots(dir string, n int) error {
	table, err := create(dir, 10)
	if err != nil {
		return err
	}
	return table.Batch(func() error {
		_, err := table.Commit(tablegen.Commit{Stream: files(table, 10, 0, 10)})
		var last []tablegen.File
		for i := 10; i < n+9 && err == nil; i++ {
			next := slices.Collect(files(table, 10, i, i+1))
			_, err = table.Commit(tablegen.Commit{Add: next, Remove: last})
			last = next
		}
		return err
	})
}

// megabytes writes one real Parquet file of about n MB.
func megabytes(dir string, n int) error {
	table, err := tablegen.Create(dir, tablegen.Config{Fields: []schema.Field{tablegen.Column(1, "id", "long")}, RowGroupRows: 1 << 22})
	if err != nil {
		return err
	}
	file, err := table.WriteData(nil, func(yield func(tablegen.Row) bool) {
		row := tablegen.Row{{}}
		for range n * 1e6 / 8 {
			if row[0].Int = int64(rand.Uint64()); !yield(row) {
				return
			}
		}
	})
	if err == nil {
		_, err = table.Append(file)
	}
	return err
}

// crumbs writes n data files of one byte, for work that only looks whether they are there.
func crumbs(dir string, n int) error {
	table, err := create(dir, 10)
	if err == nil {
		err = os.MkdirAll(filepath.Join(dir, "data"), 0o777)
	}
	var all []tablegen.File
	for i := 0; i < n && err == nil; i++ {
		all = append(all, tablegen.File{Path: dataPath(table, i), Rows: 1, Size: 1})
		err = os.WriteFile(all[i].Path, []byte{0}, 0o666)
	}
	if err == nil {
		_, err = table.Commit(tablegen.Commit{Add: all, FilesPerManifest: 1000})
	}
	return err
}

// adopt makes a table of the files in dir/data, each of n rows with the columns that orc.py writes.
func adopt(dir string, n int) error {
	var fields []schema.Field
	for i, column := range []string{
		"id long", "date date", "ts timestamptz", "customer_id long", "region string", "sku string", "quantity int", "amount decimal(12, 2)",
	} {
		name, typeName, _ := strings.Cut(column, " ")
		fields = append(fields, tablegen.Column(int32(i+1), name, typeName))
	}
	table, err := tablegen.Create(dir, tablegen.Config{Fields: fields})
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(dir, "data"))
	if err != nil {
		return err
	}
	var adopted []tablegen.File
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		path := filepath.Join(table.Dir(), "data", entry.Name())
		adopted = append(adopted, tablegen.File{Path: path, Format: strings.ToUpper(filepath.Ext(path)[1:]), Rows: int64(n), Size: info.Size()})
	}
	_, err = table.Append(adopted...)
	return err
}

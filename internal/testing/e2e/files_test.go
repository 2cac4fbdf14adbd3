//go:build integration

package e2e_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

func filesCheck(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// filesColumns has a column for each way in which pages are encoded again.
func filesColumns(lastName, lastType string) []schema.Field {
	return []schema.Field{
		tablegen.Column(1, "id", "long"), tablegen.Column(2, "at", "timestamptz"), tablegen.Column(3, "price", "decimal(9, 2)"),
		tablegen.Column(4, "total", "decimal(18, 2)"), tablegen.Column(5, "huge", "decimal(30, 2)"), tablegen.Column(6, "ratio", "double"),
		tablegen.Column(7, "flag", "boolean"), tablegen.Column(8, "day", "date"), tablegen.Column(9, "text", "string"),
		tablegen.Column(10, lastName, lastType),
	}
}

func filesRows(count int64, keep func(id int64) bool) iter.Seq[tablegen.Row] {
	return func(yield func(tablegen.Row) bool) {
		random := rand.New(rand.NewPCG(1, 1))
		for id := range count {
			amount := schema.Value{Decimal: schema.Int128From64(id*37 - 5000)}
			row := tablegen.Row{
				{Int: id}, {Int: id * 1e9}, amount, amount, amount, {Float: random.Float64()}, {Int: id & 1}, {Int: id - 100},
				{Bytes: fmt.Append(nil, "text ", random.Int64N(id+1))}, {Int: id / 1000, Null: id%9 == 0},
			}
			if keep(id) && !yield(row) {
				return
			}
		}
	}
}

// filesTable writes a table of one file in three row groups, and has change commit to it.
func filesTable(t *testing.T, rows int64, change func(*tablegen.Table, tablegen.File) (tablegen.File, error)) (dir string, data, deletes tablegen.File) {
	t.Helper()
	table, err := tablegen.Create(t.TempDir(), tablegen.Config{Version: 3, Fields: filesColumns("old", "int"), RowGroupRows: rows / 3})
	filesCheck(t, err)
	data, err = table.WriteData(nil, filesRows(rows, func(int64) bool { return true }))
	filesCheck(t, err)
	_, err = table.Append(data)
	filesCheck(t, err)
	deletes, err = change(table, data)
	filesCheck(t, err)
	_, err = table.Append(deletes)
	filesCheck(t, err)
	return table.Dir(), data, deletes
}

// manyPages returns a table with deletes in two of three large row groups and a
// widened, renamed column, and a file of its right rows. The least and the greatest rows are among the deleted.
func manyPages(t *testing.T) (dir, right string) {
	const rows = 120_000
	keep := func(id int64) bool { return id%101 != 0 && id != rows-1 || id/(rows/3) == 1 }
	dir, _, _ = filesTable(t, rows, func(table *tablegen.Table, data tablegen.File) (tablegen.File, error) {
		filesCheck(t, table.SetSchema(filesColumns("new", "long")))
		var positions []int64
		for id := range int64(rows) {
			if !keep(id) {
				positions = append(positions, id)
			}
		}
		return table.WriteVector(data, positions...)
	})
	other, err := tablegen.Create(t.TempDir(), tablegen.Config{Fields: filesColumns("new", "long")})
	filesCheck(t, err)
	file, err := other.WriteData(nil, filesRows(rows, keep))
	filesCheck(t, err)
	return dir, file.Path
}

// wentThroughSlots fails unless a mount has filled slots, and all sizes held.
func wentThroughSlots(t *testing.T, m *mounttest.Mounted) {
	t.Helper()
	var stats struct {
		Built      int64 `json:"slots_built"`
		Overflowed int64 `json:"slots_overflowed"`
		Corrected  int64 `json:"sizes_corrected"`
	}
	filesCheck(t, json.Unmarshal([]byte(m.Read(t, ".icebergfs", "stats.json")), &stats))
	if stats.Built == 0 || stats.Overflowed > 0 || stats.Corrected > 0 {
		t.Errorf("%+v\n%s", stats, m.Read(t, ".icebergfs", "errors.log"))
	}
}

// currentViews returns, for each table, its current view and the file of Spark's rows.
func currentViews(t *testing.T, m *mounttest.Mounted, expected string, tables ...string) (paths []string) {
	for _, table := range tables {
		text, err := os.ReadFile(filepath.Join(expected, table+".jsonl"))
		filesCheck(t, err)
		var current struct{ Table, View, Rows string }
		filesCheck(t, json.NewDecoder(bytes.NewReader(text)).Decode(&current))
		paths = append(paths, m.Path(current.Table, current.View), filepath.Join(expected, current.Rows))
	}
	return paths
}

func TestPlainReadersGetSparksRows(t *testing.T) {
	t.Parallel()
	set := filepath.Join(servertest.Root(t), "testdata/spark")
	warehouse, expected := filepath.Join(set, "warehouse"), filepath.Join(set, "expected")
	dir, right := manyPages(t)
	large, small := mounttest.Mount(t, dir), mounttest.Mount(t, warehouse)
	slots := mounttest.MountInSlots(t, warehouse)

	// These are the tables whose files change. Spark is slow to start on each, so it gets fewer.
	some := []string{"position_deletes", "equality_deletes", "schema_evolution", "imported", "row_groups", "random_1"}
	all := append([]string{"deletion_vectors", "defaults", "odd_names", "sales", "upgraded", "maintained", "random_0", "random_2", "random_3"}, some...)
	views := func(inSlots, builtWhole []string) []string {
		return slices.Concat([]string{large.Path("current"), right}, currentViews(t, slots, expected, inSlots...), currentViews(t, small, expected, builtWhole...))
	}
	const script = "testdata/files_readers.py"
	for _, reader := range []string{"pyarrow", "pandas", "polars", "duckdb", "datafusion", "fastparquet"} {
		t.Run(reader, func(t *testing.T) {
			servertest.Run(t, servertest.Python(t, append([]string{script, reader}, views(all, some)...)...))
		})
	}
	t.Run("spark", func(t *testing.T) {
		servertest.Spark(t, script, append([]string{"spark"}, views(some, []string{"deletion_vectors", "defaults", "odd_names"})...)...)
	})
	t.Run("every view in slots", func(t *testing.T) {
		servertest.Run(t, servertest.Python(t, filepath.Join(servertest.Root(t), "scripts/conformance/check.py"), set, slots.Dir, "--checks", "files"))
	})
	wentThroughSlots(t, slots)
	wentThroughSlots(t, large)
}

func TestFilesOfOtherArrowTypesReadAsOneDataset(t *testing.T) {
	t.Parallel()
	const script = "testdata/files_arrow_types.py"
	dir, tag := t.TempDir(), tablegen.Column(5, "element", "string")
	servertest.Run(t, servertest.Python(t, script, "write", dir))
	table, err := tablegen.Create(dir, tablegen.Config{Fields: []schema.Field{
		tablegen.Column(1, "id", "long"), tablegen.Column(2, "name", "string"), tablegen.Column(3, "at", "timestamptz"),
		{ID: 4, Name: "tags", Type: schema.Type{Kind: schema.List, Fields: []schema.Field{tag}}},
	}})
	filesCheck(t, err)
	paths, err := filepath.Glob(filepath.Join(dir, "*.parquet"))
	filesCheck(t, err)
	files := make([]tablegen.File, len(paths))
	for i, path := range paths {
		files[i], err = tablegen.Describe(path)
		filesCheck(t, err)
	}
	_, err = table.Append(files...)
	filesCheck(t, err)
	servertest.Run(t, servertest.Python(t, script, "check", mounttest.Mount(t, dir).Path("current")))
}

func TestWhoeverGoesByAnOutgrownSizeGetsAnError(t *testing.T) {
	t.Parallel()
	table, err := tablegen.Create(t.TempDir(), tablegen.Config{Fields: filesColumns("old", "int")})
	filesCheck(t, err)
	data, err := table.WriteData(nil, filesRows(300, func(int64) bool { return true }))
	filesCheck(t, err)
	stored, err := os.ReadFile(data.Path)
	filesCheck(t, err)
	data.Size = (data.Size - 100) | 1 // the manifest is false
	_, err = table.Append(data)
	filesCheck(t, err)
	for program, fails := range map[string]bool{
		"tarfile.open(fileobj=io.BytesIO(), mode='w').add(path)":                      true,
		"size = os.stat(path).st_size; os.read(os.open(path, os.O_RDONLY), size)":     true,
		"with open(path, 'rb') as file: file.read(4)":                                 false,
		"with open(path, 'rb') as file: assert len(file.read()) == int(sys.argv[2])":  false,
		"import pyarrow.parquet; assert len(pyarrow.parquet.read_table(path)) == 300": false,
	} {
		path := onlyFile(t, mounttest.Mount(t, table.Dir()).Path("current"))
		run := func() mounttest.Result {
			return mounttest.Finish(t, servertest.Python(t, "-c", "import io, os, sys, tarfile\npath = sys.argv[1]\n"+program, path, fmt.Sprint(len(stored))))
		}
		if first := run(); (first.Status != 0) != fails || fails && (!strings.Contains(first.Stderr, "Input/output error") || run().Status != 0) {
			t.Errorf("%s: %+v", program, first)
		}
	}
}

func TestPaddingIsAHole(t *testing.T) {
	t.Parallel()
	dir, data, _ := filesTable(t, 30_000, deleteFirstRow)
	path, copied := onlyFile(t, mounttest.Mount(t, dir).Path("current")), filepath.Join(t.TempDir(), "copy")
	servertest.Run(t, exec.Command("cp", path, copied))
	served, err := os.ReadFile(path)
	filesCheck(t, err)
	if got, err := os.ReadFile(copied); err != nil || !bytes.Equal(got, served) {
		t.Errorf("the copy differs: %v", err)
	}
	for _, path := range []string{path, copied} {
		var stat syscall.Stat_t
		filesCheck(t, syscall.Stat(path, &stat))
		if used := stat.Blocks * 512; used > data.Size+data.Size/8 || stat.Size < data.Size+data.Size/4 {
			t.Errorf("%s: %d stored bytes are served as %d, and take %d", path, data.Size, stat.Size, used)
		}
	}
}

func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	filesCheck(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		filesCheck(t, err)
		files[entry.Name()] = string(data)
	}
	return files
}

func TestCopiesOfAViewAreTheView(t *testing.T) {
	t.Parallel()
	for _, table := range []string{"sales", "equality_deletes", "schema_evolution"} {
		source, copies := filepath.Join(servertest.Root(t), "testdata/spark/warehouse/db", table), t.TempDir()
		shell := func(script string) string {
			// Each tool meets a new mount, whose files have not been opened.
			command := exec.Command("bash", "-o", "pipefail", "-ec", script, "bash", mounttest.Mount(t, source).Path("current")+"/")
			command.Dir = copies
			result := mounttest.Finish(t, command)
			if result.Status != 0 || result.Stderr != "" {
				t.Fatalf("%s: %s: %+v", table, script, result)
			}
			return result.Stdout
		}
		shell(`cp -r --no-preserve=mode "$1" cp`)
		shell(`mkdir tar; tar -C "$1" -c . | tar -C tar -x; chmod u+w tar`)
		shell(`rsync -rt --chmod=u+w "$1" rsync`)
		if again := shell(`rsync -rt --omit-dir-times --itemize-changes "$1" rsync`); again != "" {
			t.Errorf("%s: a second rsync copied %s", table, again)
		}
		want := filesIn(t, mounttest.Mount(t, source).Path("current"))
		for _, tool := range []string{"cp", "tar", "rsync"} {
			if got := filesIn(t, filepath.Join(copies, tool)); len(want) == 0 || fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s: %s gave other files", table, tool)
			}
		}
	}
}

func deleteFirstRow(table *tablegen.Table, data tablegen.File) (tablegen.File, error) {
	return table.WriteVector(data, 0)
}

func onlyFile(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != 1 {
		t.Fatalf("%s lists %v, %v", dir, entries, err)
	}
	return filepath.Join(dir, entries[0].Name())
}

func TestExactSizesLeaveOutOnlyThePadding(t *testing.T) {
	t.Parallel()
	dir, _, _ := filesTable(t, 300, deleteFirstRow)
	padded, err := os.ReadFile(onlyFile(t, mounttest.Mount(t, dir).Path("current")))
	filesCheck(t, err)
	path := onlyFile(t, mounttest.Mount(t, dir, "--exact-sizes").Path("current"))
	info, err := os.Stat(path)
	filesCheck(t, err)
	exact, err := os.ReadFile(path)
	filesCheck(t, err)
	if gap := len(padded) - len(exact); int(info.Size()) != len(exact) || gap <= 0 || !bytes.Equal(bytes.Replace(padded, make([]byte, gap), nil, 1), exact) {
		t.Errorf("stat said %d; read %d exact bytes and %d padded ones", info.Size(), len(exact), len(padded))
	}
}

func TestFilesThatCannotBeServedFailWithAReason(t *testing.T) {
	t.Parallel()
	edit := func(path string, change func([]byte) []byte) string {
		data, err := os.ReadFile(path)
		filesCheck(t, err)
		filesCheck(t, os.WriteFile(path, change(data), 0o600))
		return path
	}
	for _, c := range []struct {
		reason string
		errno  syscall.Errno
		spoil  func(data, vector tablegen.File) (path string)
	}{
		{"", syscall.ESTALE, func(_, vector tablegen.File) string { filesCheck(t, os.Remove(vector.Path)); return vector.Path }},
		{"checksum", syscall.EIO, func(_, vector tablegen.File) string {
			return edit(vector.Path, func(b []byte) []byte { b[vector.Offset+vector.Length-1] ^= 1; return b })
		}},
		{"not a parquet file", syscall.EIO, func(data, _ tablegen.File) string {
			return edit(data.Path, func(b []byte) []byte { return b[1:] })
		}},
		{"cut short", syscall.EIO, func(data, _ tablegen.File) string {
			return edit(data.Path, func(b []byte) []byte { return b[:len(b)/2] })
		}},
		{`column "id"`, syscall.EIO, func(data, _ tablegen.File) string {
			return edit(data.Path, func(b []byte) []byte { clear(b[4:60]); return b })
		}},
	} {
		dir, data, vector := filesTable(t, 300, deleteFirstRow)
		culprit := c.spoil(data, vector)
		m := mounttest.Mount(t, dir)
		_, err := os.ReadFile(onlyFile(t, m.Path("current")))
		log := strings.ReplaceAll(m.Read(t, ".icebergfs", "errors.log"), `\"`, `"`)
		if !errors.Is(err, c.errno) || !strings.Contains(log, culprit) || !strings.Contains(log, c.reason) {
			t.Errorf("got %v, want %v and a log that names %s and %q:\n%s", err, c.errno, culprit, c.reason, log)
		}
	}
}

func TestChunkThatOutgrowsTheCacheFails(t *testing.T) {
	t.Parallel()
	dir, data, _ := filesTable(t, 300_000, func(table *tablegen.Table, data tablegen.File) (tablegen.File, error) {
		var positions []int64
		for row := int64(0); row < data.Rows; row += 100 {
			positions = append(positions, row)
		}
		return table.WriteVector(data, positions...)
	})
	m := mounttest.Mount(t, dir, "--max-memory", "1M", "--max-cache-size", "100K")
	_, err := os.ReadFile(onlyFile(t, m.Path("current")))
	if log := m.Read(t, ".icebergfs", "errors.log"); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(log, data.Path) {
		t.Errorf("got %v, and the log %s", err, log)
	}
}

//go:build integration

package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

// writeEvents writes a table whose partitions went from hours to days, with awkward regions and a deleted row.
func writeEvents(t *testing.T) string {
	fail := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	region := tablegen.PartitionField{SourceID: 3, Name: "region", Transform: "identity"}
	table, err := tablegen.Create(t.TempDir(), tablegen.Config{Fields: []schema.Field{
		tablegen.Column(1, "id", "long"), tablegen.Column(2, "ts", "timestamp"), tablegen.Column(3, "region", "string"),
	}})
	fail(err)
	for i, period := range []string{"hour", "day"} {
		fail(table.SetSpec(tablegen.PartitionField{SourceID: 2, Name: "ts_" + period, Transform: period}, region))
		var rows []tablegen.Row
		for j, name := range []string{"eu", "eu", "a/b=c 100%", "東京", "..", "NULL", "-", "us"} {
			at := time.Date(2026, 8, 25+j/7, 9, 0, 0, 0, time.UTC)
			rows = append(rows, tablegen.Row{{Int: int64(10*i + j)}, {Int: at.UnixMicro()}, {Bytes: []byte(name), Null: name == "-"}})
		}
		files, _, err := table.WriteRows(rows)
		fail(err)
		deletes, err := table.WritePositionDeletes(files[0], 0)
		fail(err)
		_, err = table.Append(append(files, deletes)...)
		fail(err)
	}
	return table.Dir()
}

func TestReadersTakeHiveFolders(t *testing.T) {
	t.Parallel()
	m := mounttest.Mount(t, writeEvents(t))
	script := filepath.Join(servertest.Root(t), "internal/testing/e2e/testdata/hive_readers.py")
	rows, stats := m.Path("rows.jsonl"), m.Path(".icebergfs", "stats.json")
	servertest.Run(t, servertest.Python(t, script, "pyarrow,pandas,duckdb,polars", m.Path("partitions"), rows, stats))
	servertest.Spark(t, script, "spark", m.Path("partitions"), rows, stats)
}

func TestSchemaAndRowsLoadIntoDatabases(t *testing.T) {
	t.Parallel()
	m := mounttest.Mount(t, filepath.Join(servertest.Root(t), "testdata/spark/warehouse/db/all_types"))
	servertest.Run(t, servertest.Python(t, "testdata/load_sql.py", m.Path("current"), "all_types", servertest.Postgres(t).URI))
}

func TestACopyToAFullDiskLeavesNoPartOfAFile(t *testing.T) {
	t.Parallel()
	dest := t.TempDir()
	// A user namespace lets anyone mount a small disk, which goes with the shell.
	const script = `mount -t tmpfs -o size=8k tmpfs "$1" && ! "$0" cp "$2" jsonl "$1" && find "$1" -type f ! -name lock`
	source := filepath.Join(servertest.Root(t), "testdata/spark/warehouse/db/all_types")
	result := mounttest.Finish(t, servertest.Command("unshare", "-rm", "sh", "-c", script, mounttest.Binary(t), dest, source))
	if result.Status != 0 || result.Stdout != "" || !strings.Contains(result.Stderr, "no space left") {
		t.Errorf("got %+v", result)
	}
}

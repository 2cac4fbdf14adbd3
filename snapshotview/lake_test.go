package snapshotview

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

func TestALakeAtAGlance(t *testing.T) {
	t.Parallel()
	lake := t.TempDir()
	orders := newOrders(filepath.Join(lake, "shop/orders"))
	must(orders.Append(writeOrders(orders, "eu", 1, 2), writeOrders(orders, "us", 3)))
	note := tablegen.Column(3, "a\tb", "string")
	note.Doc = "two\nlines"
	must(tablegen.Create(filepath.Join(lake, "shop/eu/tables.tsv"), tablegen.Config{
		Version: 3, Spec: []tablegen.PartitionField{{SourceID: 1, Name: "day", Transform: "day"}},
		Fields: []schema.Field{tablegen.Column(1, "at", "timestamptz"), {ID: 2, Name: "ctx", Type: schema.Type{Kind: schema.Struct, Fields: []schema.Field{note}}}},
	}))
	broken := newOrders(filepath.Join(lake, "broken"))
	check(t, os.Truncate(broken.MetadataPath(), 40))

	f := open(t, lake)
	tables, columns := f.lines("tables.tsv"), f.lines("all-columns.tsv")
	if f.counter("manifests_read") > 0 || !slices.Equal(f.names("."), []string{"broken", "shop"}) {
		t.Errorf("%d manifests were read, and the top lists %q", f.counter("manifests_read"), f.names("."))
	}
	_, reason, _ := strings.Cut(tables[1], "broken\ttable"+strings.Repeat("\t", 8))
	if !strings.Contains(reason, filepath.Base(broken.MetadataPath())) {
		t.Errorf("the line of the broken table is %q", tables[1])
	}
	var size int64
	for _, uri := range f.lines("shop/orders/raw/uris.txt") {
		size += must(os.Stat(strings.TrimPrefix(uri, "file://"))).Size()
	}
	for got, want := range map[*[]string][]string{
		&tables: {
			"table\tkind\trows\tfiles\tbytes\tsnapshots\tupdated\tformat_version\tpartitioned_by\terror",
			tables[1],
			"shop/eu/tables.tsv\ttable\t0\t0\t0\t0\t2026-01-01T00:00:00.000Z\t3\tday(at)\t",
			fmt.Sprintf("shop/orders\ttable\t3\t2\t%d\t1\t2026-01-01T00:01:00.000Z\t2\tregion\t", size),
		},
		&columns: {
			"table\tcolumn\ttype\tdoc\terror",
			"broken\t\t\t\t" + reason,
			"shop/eu/tables.tsv\tat\ttimestamptz\t\t",
			"shop/eu/tables.tsv\tctx\tstruct\t\t",
			"shop/eu/tables.tsv\tctx.a\\tb\tstring\ttwo\\nlines\t",
			"shop/orders\tid\tlong\t\t",
			"shop/orders\tregion\tstring\t\t",
		},
	} {
		if !slices.Equal(*got, want) {
			t.Errorf("got\n%q, want\n%q", *got, want)
		}
	}

	f.expect("shop/eu/tables.tsv/count.txt", "0\n") // a table of that name wins
	must(orders.Append(writeOrders(orders, "eu", 4)))
	newOrders(filepath.Join(lake, "shop/returns"))
	f.expectIn("shop/tables.tsv", "\neu/tables.tsv\t", "\norders\ttable\t4\t3\t", "\nreturns\t")
}

// A stat and the read after it must agree on the size.
func TestALakesReportLastsForARefresh(t *testing.T) {
	t.Parallel()
	lake := t.TempDir()
	orders := newOrders(filepath.Join(lake, "orders"))
	f := open(t, lake, Options{Refresh: time.Hour})
	before := f.text("tables.tsv")
	must(orders.Append(writeOrders(orders, "eu", 1)))
	f.expect("tables.tsv", before)
}

func TestALakesReportEndsThoughALinkLeadsInACircle(t *testing.T) {
	t.Parallel()
	lake := t.TempDir()
	newOrders(filepath.Join(lake, "shop/orders"))
	check(t, os.Symlink(".", filepath.Join(lake, "shop/again")))
	open(t, lake).expectIn("tables.tsv", "\nshop/orders\ttable\t", "\tnamespace\t", "a link may lead in a circle")
}

func TestAGzippedExportIsTheExport(t *testing.T) {
	t.Parallel()
	f := sampleOrders(t)
	for _, view := range []string{"current", "current/where.id.lt.0", "changes/latest"} {
		f.expect(view+"/export.csv", string(must(io.ReadAll(must(gzip.NewReader(strings.NewReader(f.text(view+"/export.csv.gz"))))))))
	}
}

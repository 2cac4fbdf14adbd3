package rows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/tablegen"
)

type writerFunc func(p []byte) error

func (w writerFunc) Write(p []byte) (int, error) { return len(p), w(p) }

// evens is the CSV of a padded fixture's first n ids.
func evens(n int) string {
	lines := []byte("id\n")
	for i := range n {
		lines = fmt.Appendln(lines, 2*i)
	}
	return string(lines)
}

func TestRowsComeInOrderUpToTheLimit(t *testing.T) {
	f := paddedFixture(t, 5, 9000, peer.MaxRowsPerRowGroup(5000))
	for limit, want := range map[int64]int{-1: 45_000, 0: 0, 1: 1, 4096: 4096, 9001: 9001, 45_000: 45_000, 1 << 62: 45_000} {
		for _, where := range []string{"", "id != 1"} {
			q := f.query("id", where)
			q.Limit = limit
			if got, n := f.text(q, CSV), f.count(q); got != evens(want) || n != int64(want) {
				t.Errorf("limit %d: %d lines written and %d rows counted", limit, strings.Count(got, "\n"), n)
			}
		}
	}
}

func TestNoRowsIsAHeader(t *testing.T) {
	f := paddedFixture(t, 1, 10)
	for format, want := range map[Format]string{CSV: "padding,id\n", TSV: "padding\tid\n", JSONL: ""} {
		if got := f.text(f.query("padding,id", "id < 0"), format); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCountOpensOnlyFilesThatItMust(t *testing.T) {
	f := paddedFixture(t, 3, 10)
	f.files[1].Rows = -1
	if n := f.count(f.query("id", "")); n != 30 || f.store.opened.Load() != 1 {
		t.Errorf("counted %d by opening %d files", n, f.store.opened.Load())
	}
}

func TestPositionsCountTheRowsThatPruningSkipped(t *testing.T) {
	f := paddedFixture(t, 1, 1000, peer.MaxRowsPerRowGroup(100))
	writer, err := tablegen.Create(t.TempDir(), tablegen.Config{Fields: f.table.Schema.Fields})
	f.check(err)
	positions, err := writer.WritePositionDeletes(tablegen.File{Path: f.files[0].Path}, 0, 996, 996, 998)
	f.check(err)
	keys, err := writer.WriteEqualityDeletes(nil, f.table.Schema.Fields[:1], slices.Values([]tablegen.Row{{{Int: 1998}}}))
	f.check(err)
	f.files[0].Deletes = []*scan.Delete{
		{Kind: scan.PositionDeletes, Path: positions.Path, Rows: positions.Rows, Format: scan.Parquet},
		{Kind: scan.EqualityDeletes, Path: keys.Path, Rows: keys.Rows, Format: scan.Parquet, EqualityIDs: keys.EqualityIDs},
	}
	if got, n := f.text(f.query("id", "id >= 1990"), CSV), f.count(f.query("id", "")); got != "id\n1990\n1994\n" || n != 996 {
		t.Errorf("wrote %q and counted %d", got, n)
	}
}

func TestAReaderThatStopsStopsTheWork(t *testing.T) {
	f := paddedFixture(t, 1, 100)
	f.files = slices.Repeat(f.files, 2000)
	err := Write(t.Context(), writerFunc(func([]byte) error { return io.ErrClosedPipe }), f.query("id", ""), CSV)
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a closed pipe gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	err = Write(ctx, writerFunc(func([]byte) error { cancel(); return nil }), f.query("id", ""), CSV)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("an ended context gives %v", err)
	}
	if _, err := Count(ctx, f.query("id", "")); !errors.Is(err, context.Canceled) {
		t.Errorf("counting in an ended context gives %v", err)
	}
	if opened := f.store.opened.Load(); opened > 200 {
		t.Errorf("%d files were opened", opened)
	}
}

func TestPausedReadersHoldUpNoOther(t *testing.T) {
	f := paddedFixture(t, 2, 30_000)
	var nest func(depth int) error
	nest = func(depth int) error {
		first := depth > 0
		return Write(t.Context(), writerFunc(func([]byte) error {
			if !first {
				return nil
			}
			first = false
			return nest(depth - 1)
		}), f.query("id,padding", ""), CSV)
	}
	f.check(nest(8))
	if opened := f.store.opened.Load(); opened != 9*2 {
		t.Errorf("%d files were opened", opened)
	}
}

func TestACorruptFileFailsAfterTheRowsBeforeIt(t *testing.T) {
	f := paddedFixture(t, 3, 5000)
	stored, err := os.ReadFile(f.files[1].Path)
	f.check(err)
	clear(stored[4:100])
	f.check(os.WriteFile(f.files[1].Path, stored, 0o600))
	var out strings.Builder
	err = Write(t.Context(), &out, f.query("id", ""), CSV)
	if !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), f.files[1].Path) || out.String() != evens(5000) {
		t.Errorf("wrote %d lines, and then: %v", strings.Count(out.String(), "\n"), err)
	}
}

func TestAFailedListingFailsTheRows(t *testing.T) {
	f := paddedFixture(t, 0, 0)
	q := f.query("id", "")
	q.Files = func(context.Context, int) iter.Seq2[*scan.File, error] {
		return func(yield func(*scan.File, error) bool) { yield(nil, io.ErrNoProgress) }
	}
	var out strings.Builder
	_, countErr := Count(t.Context(), q)
	if err := Write(t.Context(), &out, q, CSV); !errors.Is(err, io.ErrNoProgress) || !errors.Is(countErr, io.ErrNoProgress) || out.Len() > 0 {
		t.Errorf("wrote %q, with %v; counting gives %v", out.String(), err, countErr)
	}
}

func TestLongValuesInADictionaryMakeSmallBatches(t *testing.T) {
	type row struct {
		Text string `parquet:"text,dict,id(1)"`
	}
	f := newFixture(t, tablegen.Column(1, "text", "string"))
	addFile(f, slices.Repeat([]row{{strings.Repeat("x", 50_000)}}, 1000))
	var largest, total int
	f.check(Write(t.Context(), writerFunc(func(p []byte) error {
		largest, total = max(largest, len(p)), total+len(p)
		return nil
	}), f.query("text", ""), CSV))
	if largest > 4*batchBytes || total != len("text\n")+1000*50_001 {
		t.Errorf("wrote %d bytes, %d of them at once", total, largest)
	}
}

func TestParquetIsReadByAnotherLibrary(t *testing.T) {
	f := paddedFixture(t, 2, 6000)
	for where, want := range map[string]int{"id >= 2000": 11_000, "id < 0": 0} {
		file := []byte(f.text(f.query("id,padding", where), Parquet))
		rows, err := peer.Read[paddedRow](bytes.NewReader(file), int64(len(file)))
		if err != nil || len(rows) != want || want > 0 && (rows[0].ID != 2000 || rows[want-1].ID != 23_998) {
			t.Errorf("%s: read %d rows, %v", where, len(rows), err)
		}
	}
}

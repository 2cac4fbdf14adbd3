package rows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

type wideRow struct {
	A int64   `parquet:"a,id(1)"`
	B string  `parquet:"b,id(2),dict"`
	C float64 `parquet:"c,id(3)"`
	D int64   `parquet:"d,id(4)"`
}

func newWideFixture(t *testing.T, files, rows int, options ...peer.WriterOption) *fixture {
	f := newFixture(t, []schema.Field{
		tablegen.Column(1, "a", "long"), tablegen.Column(2, "b", "string"), tablegen.Column(3, "c", "double"), tablegen.Column(4, "d", "long"),
	}...)
	for file := range files {
		written := make([]wideRow, rows)
		for i := range written {
			written[i] = wideRow{int64(file*rows + i), fmt.Sprint(strings.Repeat("x", i%90), i%7), float64(i) / 4, int64(i % 1000)}
		}
		addFile(f, written, options...)
	}
	return f
}

// A balkingWriter takes a random number of bytes, and then fails.
type balkingWriter struct {
	strings.Builder
	left int
}

func (w *balkingWriter) Write(p []byte) (int, error) {
	n := min(len(p), w.left)
	w.Builder.Write(p[:n])
	if w.left -= n; n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}

func TestTextGoesOnFromAnyByte(t *testing.T) {
	f := newWideFixture(t, 3, 6000, peer.MaxRowsPerRowGroup(5000))
	random := rand.New(rand.NewPCG(1, 0))
	for _, c := range []struct {
		where string
		limit int64
	}{{"", -1}, {"d < 600", -1}, {"d > 5", 11_000}, {"a < 0", -1}} {
		q := f.query("a,b,c", c.where)
		q.Limit = c.limit
		text, out := NewText(q, CSV), new(balkingWriter)
		for err := text.Write(t.Context(), out); err != nil; err = text.Write(t.Context(), out) {
			if !errors.Is(err, io.ErrShortWrite) {
				t.Fatal(err)
			}
			if all := f.table.Cache.TryReserve(f.table.Cache.Limit() / 4 * 3); all == nil {
				t.Fatal("a text that has stopped holds memory")
			} else {
				all.Release()
			}
			out.left = random.IntN([]int{4, 100, 200_000}[random.IntN(3)])
		}
		if want := f.text(q, CSV); out.String() != want {
			t.Errorf("%+v: got %d bytes, want %d", c, out.Len(), len(want))
		}
	}
}

// A tightCache has little memory, and notes the most that was asked for at once.
type tightCache struct {
	memo.Cache
	largest int64
}

func (*tightCache) Limit() int64 { return 40 << 20 }

func (c *tightCache) Reserve(ctx context.Context, what string, bytes int64) (memo.Lease, error) {
	c.largest = max(c.largest, bytes)
	return c.Cache.Reserve(ctx, what, bytes)
}

func TestColumnsThatDoNotFitTogetherGiveTheSameRows(t *testing.T) {
	f := newWideFixture(t, 1, 150_000)
	queries := []Query{f.query("a,b,c,d", ""), f.query("d,b,a", "d < 300 or a > 140000")}
	want := []string{f.text(queries[0], CSV), f.text(queries[1], CSV)}
	tight := &tightCache{Cache: f.table.Cache}
	f.table.Cache = tight
	for i, q := range queries {
		pagesAtOnce := q.Stats.PagesRead
		if got := f.text(q, CSV); got != want[i] || q.Stats.PagesRead <= pagesAtOnce {
			t.Errorf("query %d: %d bytes from %d pages, and with room %d bytes from %d", i, len(got), q.Stats.PagesRead, len(want[i]), pagesAtOnce)
		}
	}
	export := f.text(queries[0], Parquet)
	file, err := peer.OpenFile(bytes.NewReader([]byte(export)), int64(len(export)))
	if f.check(err); file.NumRows() != 150_000 || len(file.RowGroups()) < 2 || tight.largest > tight.Limit() {
		t.Errorf("%d rows in %d groups, with %d bytes reserved", file.NumRows(), len(file.RowGroups()), tight.largest)
	}
}

package rows

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/planning/scan"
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
			release, ok := f.table.Cache.Spare(t.Context(), f.table.Cache.Limit()/4*3)
			if !ok {
				t.Fatal("a text that has stopped holds memory")
			}
			release()
			out.left = random.IntN([]int{4, 100, 200_000}[random.IntN(3)])
		}
		if want := f.text(q, CSV); out.String() != want {
			t.Errorf("%+v: got %d bytes, want %d", c, out.Len(), len(want))
		}
	}
}

// shrink gives the table the least budget that there can be.
func (f *fixture) shrink() *cache.Cache {
	small, err := cache.New(cache.Options{MaxMemory: 1})
	f.check(err)
	f.Cleanup(func() { f.check(small.Close()) })
	f.table.Cache = memo.Unseal(small)
	return small
}

func TestBytesDoNotDependOnMemoryOrCores(t *testing.T) {
	f := newWideFixture(t, 1, 150_000)
	queries := func() []Query { return []Query{f.query("a,b,c,d", ""), f.query("d,b,a", "d < 300 or a > 140000")} }
	roomy, want := queries(), map[Format][]string{}
	for _, q := range roomy {
		want[CSV], want[Parquet] = append(want[CSV], f.text(q, CSV)), append(want[Parquet], f.text(q, Parquet))
	}
	f.shrink()
	defer func(cores int) { parallel.Cores = cores }(parallel.Cores)
	parallel.Cores = 18
	taken, _ := f.table.Cache.Spare(t.Context(), 16<<20) // which leaves none for the writer
	defer taken()
	for i, q := range queries() {
		for format, texts := range want {
			if got := f.text(q, format); got != texts[i] {
				t.Errorf("query %d in format %d: %d bytes, and with room %d", i, format, len(got), len(texts[i]))
			}
		}
		if q.Stats.PagesRead <= roomy[i].Stats.PagesRead {
			t.Errorf("query %d: %d pages, so its columns were read all at once", i, q.Stats.PagesRead)
		}
	}
}

// A crowdingWriter has its own job give way, once it has taken some bytes.
type crowdingWriter struct {
	strings.Builder
	crowd func()
}

func (w *crowdingWriter) Write(p []byte) (int, error) {
	if w.Len() > 100_000 {
		w.crowd()
	}
	return w.Builder.Write(p)
}

func TestOutputIsWholeAfterItsJobGivesWay(t *testing.T) {
	f := newWideFixture(t, 4, 20_000)
	want := f.text(f.query("a,b,c", ""), CSV)
	small, q := f.shrink(), f.query("a,b,c", "")
	var job atomic.Pointer[context.Context]
	files := q.Files
	q.Files = func(ctx context.Context, first int) iter.Seq2[*scan.File, error] {
		job.Store(new(context.WithoutCancel(ctx))) // which would end with the last file
		return files(ctx, first)
	}
	out := &crowdingWriter{crowd: sync.OnceFunc(func() { _, _ = f.table.Cache.Reserve(*job.Load(), "the test", f.table.Cache.Limit()) })}
	f.check(Write(t.Context(), out, q, CSV))
	if restarts := small.Counters()["cache_restarts"]; out.String() != want || restarts != 1 {
		t.Errorf("got %d bytes after %d restarts, want %d", out.Len(), restarts, len(want))
	}
}

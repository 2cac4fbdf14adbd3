package changes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/catalog"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage/local"
	"icebergfs/internal/tablegen"
)

var fields = []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "note", "string")}

type row struct {
	id   int64
	note string // empty for NULL
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A history is a table whose second commit replaces all the rows of its first.
type history struct {
	table         *tablegen.Table
	before, after int64
}

func newHistory(t *testing.T, before, after []row) history {
	table := must(tablegen.Create(t.TempDir(), tablegen.Config{Fields: fields, RowGroupRows: 20_000}))
	write := func(all []row) (files []tablegen.File) {
		for some := range slices.Chunk(all, len(all)/2+1) {
			files = append(files, must(table.WriteData(nil, func(yield func(tablegen.Row) bool) {
				for _, r := range some {
					if !yield(tablegen.Row{{Int: r.id}, {Bytes: []byte(r.note), Null: r.note == ""}}) {
						return
					}
				}
			})))
		}
		return files
	}
	old := write(before)
	return history{table, must(table.Append(old...)), must(table.Commit(tablegen.Commit{Add: write(after), Remove: old}))}
}

// read returns the changes in that format, and the cache's figures afterwards.
func (h history) read(ctx context.Context, options cache.Options, key []schema.Field, format rows.Format) (string, map[string]int64, error) {
	memory := must(cache.New(options))
	defer memory.Close()
	source := &catalog.Table{Metadata: must(os.ReadFile(h.table.MetadataPath())), Dir: h.table.Dir(), Store: local.Store{}}
	table := must(funnel.NewTable(funnel.Env{Cache: memo.Unseal(memory), Metrics: new(metrics.Set)}, "test", source))
	before, after := must(table.Revision(fmt.Sprint(h.before))), must(table.Revision(fmt.Sprint(h.after)))
	step := Step{
		Removed: must(table.PlanDifference(ctx, before, after.Snapshot, predicate.True)),
		Added:   must(table.PlanDifference(ctx, after, before.Snapshot, predicate.True)),
	}
	steps := func(context.Context) iter.Seq2[Step, error] {
		return func(yield func(Step, error) bool) { yield(step, nil) }
	}
	q := Query{Table: step.Added.Scan, Steps: steps, Columns: fields, Key: key}.Rows()
	q.Fields = append(slices.Clip(fields), TypeField)
	var out bytes.Buffer
	err := rows.Write(ctx, &out, q, format)
	return out.String(), memory.Counters(), err
}

func TestChangesAreTheDifferenceOfTwoHeapsOfRows(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		var sides [2][]row
		counts := map[string]int{}
		for i, sign := range []int{-1, +1} {
			for range 1 + random.IntN(40) {
				r := row{random.Int64N(5) - 2, []string{"", "a", "b"}[random.IntN(3)]}
				sides[i] = append(sides[i], r)
				counts[fmt.Sprint(r.id, ",", r.note)] += sign
			}
		}
		var want []string
		for _, line := range slices.Sorted(maps.Keys(counts)) {
			want = append(want, slices.Repeat([]string{line + ",DELETE"}, max(-counts[line], 0))...)
			want = append(want, slices.Repeat([]string{line + ",INSERT"}, max(counts[line], 0))...)
		}
		text, _, err := newHistory(t, sides[0], sides[1]).read(t.Context(), cache.Options{}, nil, rows.CSV)
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.Sorted(slices.Values(strings.Fields(text)[1:])); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("seed %d: got %v, want %v", seed, got, want)
		}
		if first := strings.Index(text, "INSERT"); first >= 0 && strings.Contains(text[first:], "DELETE") {
			t.Errorf("seed %d: a delete follows an insert:\n%s", seed, text)
		}
	}
}

func TestKeyPairsRows(t *testing.T) {
	h := newHistory(t, []row{{1, "same"}, {2, "old"}, {3, "gone"}}, []row{{4, "new"}, {2, ""}, {1, "same"}})
	const want = "id,note,_change_type\n2,old,UPDATE_BEFORE\n2,,UPDATE_AFTER\n3,gone,DELETE\n4,new,INSERT\n"
	if got, _, err := h.read(t.Context(), cache.Options{}, fields[:1], rows.CSV); got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	h = newHistory(t, []row{{1, "a"}}, []row{{2, "b"}, {2, "c"}})
	if _, _, err := h.read(t.Context(), cache.Options{}, fields[:1], rows.CSV); !errors.Is(err, fs.ErrInvalid) || !strings.Contains(err.Error(), `{"id":2}`) {
		t.Errorf("a key that is not unique gave %v", err)
	}
}

func TestSpillingChangesNoByteAndLeavesNoRun(t *testing.T) {
	const n = 60_000
	before := make([]row, n)
	for i := range before {
		before[i] = row{int64(i), strings.Repeat("x", 300+i%7)}
	}
	after := slices.Clone(before)
	after[7].note = "changed"
	slices.Reverse(after) // so that the balance must hold nearly all the rows
	h := newHistory(t, before, after)
	want, _, err := h.read(t.Context(), cache.Options{}, nil, rows.Parquet)
	if err != nil {
		t.Fatal(err)
	}
	for _, ctx := range []context.Context{t.Context(), parallel.Serial(t.Context())} {
		got, left, err := h.read(ctx, cache.Options{MaxMemory: 32 << 20}, nil, rows.Parquet)
		if got != want || err != nil {
			t.Errorf("got %d bytes and %v, and with room %d bytes", len(got), err, len(want))
		}
		if left["cache_reserved_bytes"]+left["cache_built_disk_bytes"] > 0 || left["cache_built_memory_bytes"] > 4<<10 {
			t.Errorf("what is left is %v", left)
		}
	}
	if _, _, err := h.read(t.Context(), cache.Options{MaxMemory: 32 << 20, MaxDiskSize: 1}, nil, rows.CSV); err == nil {
		t.Error("it needs no disk, so it cannot have spilled")
	}
}

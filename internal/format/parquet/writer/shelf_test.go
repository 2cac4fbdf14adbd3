package writer_test

import (
	"bytes"
	"context"
	"testing"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/schema"
	"icebergfs/internal/testing/pqtest"
)

// A fickleCache has memory to spare only so many times.
type fickleCache struct {
	memo.Cache
	left int
}

func (c *fickleCache) Spare(ctx context.Context, bytes int64) (func(), bool) {
	c.left--
	if c.left < 0 {
		return nil, false
	}
	return c.Cache.Spare(ctx, bytes)
}

func TestBytesAreTheSameWheneverMemoryRunsOut(t *testing.T) {
	small, err := cache.New(cache.Options{MaxMemory: 1})
	check(t, err)
	defer small.Close()
	for seed := range 40 {
		r := pqtest.NewRandomizer(seed)
		fields := []schema.Field{r.Field("a", 3), r.Field("b", 1), r.Field("c", 2)}
		batches := make([][]*column.Vector, 1+r.IntN(6))
		for i := range batches {
			rows := 1 + r.IntN([]int{20, 300, pageRows / 3}[seed%3])
			for _, f := range fields {
				batches[i] = append(batches[i], r.Vector(&f, rows))
			}
		}
		var got bytes.Buffer
		memory := &fickleCache{memo.Unseal(small), r.IntN(5)}
		check(t, memory.Run(t.Context(), func(ctx context.Context) error {
			w := writer.New(&got, fields)
			w.Within(ctx, memory)
			for _, batch := range batches {
				check(t, w.Write(batch))
			}
			err := w.Close()
			if left := small.Counters(); left["cache_reserved_bytes"]+left["cache_built_memory_bytes"] > 0 {
				t.Errorf("seed %d: a closed writer leaves %v", seed, left)
			}
			return err
		}))
		if want := pqtest.Write(t, fields, batches...); !bytes.Equal(got.Bytes(), want) {
			t.Errorf("seed %d: %d bytes, and with no limit %d others", seed, got.Len(), len(want))
		}
	}
}

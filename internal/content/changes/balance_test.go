package changes

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
)

func TestRunsThatTheBudgetCannotReadAtOnceAreMerged(t *testing.T) {
	small := must(cache.New(cache.Options{MaxMemory: 1}))
	defer small.Close()
	const runs, longest = 70, 800 << 10
	var got []int64
	err := memo.Unseal(small).Run(t.Context(), func(ctx context.Context) error {
		counts := must(newBalance(ctx, memo.Unseal(small)))
		defer counts.close()
		counts.add(bytes.Repeat([]byte("z"), longest), -1)
		for i := range runs { // each takes back the row of the one before
			counts.add([]byte{'b', byte(i)}, -1)
			counts.add([]byte{'b', byte(i + 1)}, +1)
			counts.add([]byte("a"), +1)
			if err := counts.spill(ctx); err != nil {
				return err
			}
		}
		if err := counts.finish(ctx); err != nil {
			return err
		}
		return mergeRuns(counts.runs, func(_ []byte, count int64) error {
			got = append(got, count)
			return nil
		})
	})
	if want := []int64{runs, -1, +1, -1}; !slices.Equal(got, want) || err != nil {
		t.Errorf("the counts are %v, with %v; want %v", got, err, want)
	}
}

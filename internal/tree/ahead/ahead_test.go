package ahead

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

// A bench holds each file until its work is cancelled.
type bench struct {
	mu   sync.Mutex
	held map[int]bool
}

func (b *bench) work(most int) Work {
	set := func(change func()) {
		b.mu.Lock()
		defer b.mu.Unlock()
		change()
	}
	return Work{
		Guess: func(_ context.Context, last, index int) []int {
			if index != last+1 {
				return nil
			}
			return []int{index + 1, index + 2}
		},
		Do: func(ctx context.Context, i int) {
			set(func() { b.held[i] = true })
			<-ctx.Done()
			set(func() { delete(b.held, i) })
		},
		Most: most,
	}
}

func (b *bench) expect(t *testing.T, want ...int) {
	t.Helper()
	synctest.Wait()
	if got := slices.Sorted(maps.Keys(b.held)); !slices.Equal(got, want) {
		t.Fatalf("working on %v, want %v", got, want)
	}
}

func TestWorkFollowsAReaderThatGoesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, f := &bench{held: map[int]bool{}}, new(Follower)
		for _, step := range [][]int{{1}, {2, 3, 4}, {2, 3, 4}, {3, 4, 5}, {9}, {10, 11, 12}} {
			f.Opened(t.Context(), step[0], b.work(4))
			b.expect(t, step[1:]...)
		}
		f.Stop()
		f.Opened(t.Context(), 11, b.work(4))
		b.expect(t)
	})
}

func TestASlowGuessHoldsNobodyUpAndWorkIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, f := &bench{held: map[int]bool{}}, new(Follower)
		slow, answer := b.work(1), make(chan []int)
		slow.Guess = func(context.Context, int, int) []int { return <-answer }
		f.Opened(t.Context(), 0, slow)
		f.Opened(t.Context(), 1, slow)
		f.Opened(t.Context(), 2, b.work(1))
		b.expect(t, 3)
		answer <- []int{2} // too late
		b.expect(t, 3)
	})
}

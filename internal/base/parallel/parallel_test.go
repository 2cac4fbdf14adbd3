package parallel

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestResultsAreInOrderAndWorkIsWithinItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int64
		var crowds [7]int64
		squares, err := Map(t.Context(), len(crowds), 3, func(_ context.Context, i int) (int, error) {
			crowds[i] = running.Add(1)
			defer running.Add(-1)
			time.Sleep(time.Duration(10-i) * time.Second)
			return i * i, nil
		})
		if want := []int{0, 1, 4, 9, 16, 25, 36}; !slices.Equal(squares, want) || err != nil {
			t.Errorf("got %v, %v; want %v", squares, err, want)
		}
		if most := slices.Max(crowds[:]); most != 3 {
			t.Errorf("%d ran at once, want 3", most)
		}
	})
}

func TestAPanicIsAnErrorAndEndsTheRest(t *testing.T) {
	var begun atomic.Int64
	err := Each(t.Context(), 100, 2, func(ctx context.Context, i int) error {
		if begun.Add(1); i == 1 {
			panic("out of range")
		}
		<-ctx.Done()
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "out of range") || begun.Load() > 2 {
		t.Errorf("got %v after %d calls", err, begun.Load())
	}
}

func TestWorkThatWasCancelledIsNoSuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := Each(ctx, 2, 1, func(context.Context, int) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Package parallel runs a loop on several goroutines.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"icebergfs/internal/base/fault"
)

// Cores is how many goroutines can compute at once. It is read before a mount raises GOMAXPROCS.
var Cores = runtime.GOMAXPROCS(0)

type serialKey struct{}

// Serial returns a context under which every loop does one thing at a time, which takes the least memory.
func Serial(ctx context.Context) context.Context { return context.WithValue(ctx, serialKey{}, true) }

// IsSerial reports whether the context comes from Serial.
func IsSerial(ctx context.Context) bool { return ctx.Value(serialKey{}) != nil }

// Each calls work for every index below n, at most limit at once, and begins them
// in order. The first error, or panic, cancels the rest and is returned.
func Each(ctx context.Context, n, limit int, work func(ctx context.Context, i int) error) error {
	if IsSerial(ctx) {
		limit = 1
	}
	workers, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(n, max(limit, 1)) {
		workers.Go(func() (err error) {
			defer fault.Recover(&err)
			for {
				i := int(taken.Add(1)) - 1
				if i >= n {
					return nil
				}
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := work(ctx, i); err != nil {
					return err
				}
			}
		})
	}
	return workers.Wait()
}

// Map is Each for work that has a result. The results are in the order of their indexes.
func Map[T any](ctx context.Context, n, limit int, work func(ctx context.Context, i int) (T, error)) ([]T, error) {
	results := make([]T, n)
	err := Each(ctx, n, limit, func(ctx context.Context, i int) (err error) {
		results[i], err = work(ctx, i)
		return err
	})
	return results, err
}

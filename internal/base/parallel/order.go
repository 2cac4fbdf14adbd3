package parallel

import (
	"context"
	"sync"

	"icebergfs/internal/base/fault"
)

// A Stream hands its items to emit, and stops at the first error, emit's included.
type Stream[T any] func(ctx context.Context, emit func(T) error) error

// InOrder runs work on up to width items of source at once, and is the stream of
// all that work emits, in the order of source. An error comes in its place in
// that order, after all that precedes it.
//
// Each worker may be ahead of the consumer by that many results, and then waits.
// When the stream returns, all its goroutines have. Under Serial it starts none.
func InOrder[In, Out any](source Stream[In], width, ahead int, work func(context.Context, In, func(Out) error) error) Stream[Out] {
	type worker struct {
		results chan Out
		err     error // set before results is closed
	}
	return func(ctx context.Context, emit func(Out) error) (err error) {
		if IsSerial(ctx) {
			defer fault.Recover(&err)
			return source(ctx, func(item In) error {
				if err := ctx.Err(); err != nil {
					return err
				}
				return work(ctx, item, emit)
			})
		}
		var goroutines sync.WaitGroup
		defer goroutines.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		workers := make(chan *worker, width-1) // one more is with the consumer
		var sourceErr error
		goroutines.Go(func() {
			defer close(workers)
			defer fault.Recover(&sourceErr)
			sourceErr = source(ctx, func(item In) error {
				w := &worker{results: make(chan Out, ahead)}
				if err := send(ctx, workers, w); err != nil {
					return err
				}
				goroutines.Go(func() {
					defer close(w.results)
					defer fault.Recover(&w.err)
					w.err = work(ctx, item, func(result Out) error { return send(ctx, w.results, result) })
				})
				return nil
			})
		})

		for w := range workers {
			for result := range w.results {
				if err := emit(result); err != nil {
					return err
				}
			}
			if w.err != nil {
				return w.err
			}
		}
		return sourceErr
	}
}

// Indexes is the stream of the numbers below n.
func Indexes(n int) Stream[int] {
	return func(_ context.Context, emit func(int) error) error {
		for i := range n {
			if err := emit(i); err != nil {
				return err
			}
		}
		return nil
	}
}

func send[T any](ctx context.Context, to chan<- T, item T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case to <- item:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

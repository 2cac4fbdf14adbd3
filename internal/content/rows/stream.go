package rows

import (
	"context"
	"sync"

	"icebergfs/internal/base/fault"
)

// A stream hands its items to emit, and stops at the first error, emit's included.
type stream[T any] func(ctx context.Context, emit func(T) error) error

// inOrder runs work on up to width items of source at once, and is the stream of
// all that work emits, in the order of source. An error comes in its place in
// that order, after all that precedes it.
//
// Each worker may be ahead of the consumer by that many results, and then waits.
// That bounds memory without a budget that streams share, so a reader that
// pauses holds up no other. When the stream returns, all its goroutines have.
func inOrder[In, Out any](source stream[In], width, ahead int, work func(context.Context, In, func(Out) error) error) stream[Out] {
	type job struct {
		results chan Out
		err     error // set before results is closed
	}
	return func(ctx context.Context, emit func(Out) error) error {
		var goroutines sync.WaitGroup
		defer goroutines.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		jobs := make(chan *job, width-1) // one more is with the consumer
		var sourceErr error
		goroutines.Go(func() {
			defer close(jobs)
			defer fault.Recover(&sourceErr)
			sourceErr = source(ctx, func(item In) error {
				j := &job{results: make(chan Out, ahead)}
				if err := send(ctx, jobs, j); err != nil {
					return err
				}
				goroutines.Go(func() {
					defer close(j.results)
					defer fault.Recover(&j.err)
					j.err = work(ctx, item, func(result Out) error { return send(ctx, j.results, result) })
				})
				return nil
			})
		})

		for j := range jobs {
			for result := range j.results {
				if err := emit(result); err != nil {
					return err
				}
			}
			if j.err != nil {
				return j.err
			}
		}
		return sourceErr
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

// Package poll keeps an answer from a catalog fresh, by asking again only when
// someone wants it, and goes on giving the last one while the catalog is down.
package poll

import (
	"context"
	"errors"
	"sync"
	"time"

	"icebergfs/internal/base/fault"
)

// patience is how long a caller waits for a new answer when there is an old one.
const patience = 3 * time.Second

// errorLife is how long a failure is repeated when there is no old answer.
const errorLife = time.Second

// A Value is one answer. It is safe for concurrent use.
type Value[T any] struct {
	lifetime context.Context
	ask      func(ctx context.Context, previous T) (T, error)

	mu      sync.Mutex
	status  Status[T]
	asked   time.Time     // when the last finished question began, or ended if it failed
	pending chan struct{} // closed when the question under way is answered
	gaveUp  time.Time     // when that question last outlasted a caller's patience; zero if it has not
}

// A Status is what a Value knows without asking.
type Status[T any] struct {
	Value T
	Good  time.Time // when Value was last confirmed; zero if there is none
	Err   error     // of the last question
}

// New returns a Value that has not asked yet. Questions run under lifetime,
// since one caller giving up must not fail the others.
func New[T any](lifetime context.Context, ask func(ctx context.Context, previous T) (T, error)) *Value[T] {
	return &Value[T]{lifetime: lifetime, ask: ask}
}

// Get returns an answer that is at most maxAge old. If the last question is older
// than that it asks again, even if that one failed. When the catalog is down, or
// does not answer in time, it gives the last answer. It gives that with any other error too.
func (v *Value[T]) Get(ctx context.Context, maxAge time.Duration) (value T, err error) {
	now := time.Now()
	for {
		v.mu.Lock()
		s, pending := v.status, v.pending
		known := !s.Good.IsZero()
		if !known {
			maxAge = min(maxAge, errorLife)
		}
		fresh := !v.asked.IsZero() && !v.asked.Before(now.Add(-maxAge))
		if !fresh && pending == nil {
			pending = v.start()
		}
		// Giving up counts as a failure: the next callers are spared the wait, but only for a while.
		outwaited := v.gaveUp.After(now.Add(-max(maxAge, patience)))
		v.mu.Unlock()

		// A refusal stands until the catalog has taken it back.
		lastWillDo := known && (s.Err == nil || errors.Is(s.Err, fault.ErrTransient))
		switch {
		case lastWillDo && (fresh || outwaited):
			return s.Value, nil
		case fresh:
			return s.Value, s.Err
		}
		select {
		case <-pending:
		case <-ctx.Done():
			return value, ctx.Err()
		case <-time.After(patience):
			v.mu.Lock()
			if v.pending != nil {
				v.gaveUp = time.Now()
			}
			v.mu.Unlock()
		}
	}
}

func (v *Value[T]) start() chan struct{} {
	pending, previous, began := make(chan struct{}), v.status.Value, time.Now()
	v.pending = pending
	go func() {
		defer close(pending)
		value, err := v.askSafely(previous)
		v.mu.Lock()
		defer v.mu.Unlock()
		v.asked, v.pending, v.gaveUp = began, nil, time.Time{}
		// An outage does not take back a refusal, or it would let the last answer serve again.
		wasRefused := !v.status.Good.IsZero() && v.status.Err != nil && !errors.Is(v.status.Err, fault.ErrTransient)
		if !wasRefused || !errors.Is(err, fault.ErrTransient) {
			v.status.Err = err
		}
		if err == nil {
			v.status.Value, v.status.Good = value, began
		} else {
			v.asked = time.Now() // or a catalog that is slow to fail would be asked without a pause
		}
	}()
	return pending
}

func (v *Value[T]) askSafely(previous T) (_ T, err error) {
	defer fault.Recover(&err)
	return v.ask(v.lifetime, previous)
}

// Status returns what is known now.
func (v *Value[T]) Status() Status[T] {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.status
}

// Set records an answer that was learnt in another way.
func (v *Value[T]) Set(value T) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.asked = time.Now()
	v.status = Status[T]{Value: value, Good: v.asked}
}

// Forget drops the answer to free its memory.
func (v *Value[T]) Forget() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.status, v.asked = Status[T]{}, time.Time{}
}

package cache

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
)

// linger is how long work goes on with nobody waiting. Any signal interrupts a
// FUSE request, and the caller usually asks again at once.
const linger = time.Second

// work makes a value. If the value must be freed, free does so.
type work func(context.Context) (value any, free func(), err error)

// flights runs one piece of work a key, however many callers want it.
//
// # Shared loads
//
// Twenty programs that open one file should cause one download. So the first
// caller's work runs in a goroutine of its own, and the others wait for it.
//
// The work does not run under that caller's context. Any signal to a program
// interrupts its FUSE request, and that must not fail the other nineteen. It
// runs until everyone has gone, which x/sync/singleflight cannot tell, and then
// lingers, since an interrupted program usually asks again at once.
//
// A result is shared, and a failure is not. The work is the first caller's
// closure, which reads through that caller's store, and its tree may have been
// closed or its keys may have expired. So a caller that only joined tries once more.
//
// The work's memory is charged to the first caller's job. If that job gives way, or
// is refused because of what else it holds, this says nothing about those who joined.
// They try again as often as it takes.
type flights struct {
	mu      sync.Mutex
	running map[memo.Key]*flight
}

// sharing is the flights of one kind of work, for callers with and without a job.
//
// Those without share a job, which joins the work as any other job does. The two
// must be apart, since a job that has given way waits in line: no job may wait for that.
type sharing struct{ jobs, work flights }

// join is that of flights.
func (s *sharing) join(ctx context.Context, b *budget, key memo.Key, do work) (value any, leave func(), err error) {
	if a := b.accountOf(ctx); a != nil {
		return s.work.join(ctx, a, key, do)
	}
	return s.jobs.joinUnder(ctx, b.lifetime, nil, key, func(ctx context.Context) (value any, leave func(), err error) {
		err = b.Run(ctx, func(ctx context.Context) error {
			found, leaveWork, err := s.work.join(ctx, b.accountOf(ctx), key, do)
			if err != nil {
				leaveWork()
				return err
			}
			value, leave = found, leaveWork
			return nil
		})
		return value, leave, err
	})
}

type flight struct {
	payer  *account // nil if the work is a job itself
	cancel context.CancelFunc
	done   chan struct{}

	// Set before done is closed.
	value any
	free  func()
	err   error

	// Guarded by flights.mu.
	waiters   int
	landed    bool
	abandoned *time.Timer
}

// join waits for the work under key, starting it if need be. The value is not
// freed before leave is called, which the caller must do even after an error.
func (fs *flights) join(ctx context.Context, a *account, key memo.Key, do work) (value any, leave func(), err error) {
	return fs.joinUnder(ctx, a.ctx, a, key, do)
}

func (fs *flights) joinUnder(ctx, parent context.Context, payer *account, key memo.Key, do work) (value any, leave func(), err error) {
	for triedAgain := false; ; {
		f, started := fs.board(parent, payer, key, do)
		leave = func() { fs.leave(key, f) }
		select {
		case <-f.done:
		case <-ctx.Done():
			return nil, leave, ctx.Err()
		}
		if f.err == nil || started || ctx.Err() != nil || parent.Err() != nil {
			return f.value, leave, f.err
		}
		if !f.failedForItsPayer() {
			if triedAgain {
				return nil, leave, f.err
			}
			triedAgain = true
		}
		leave()
	}
}

func (f *flight) failedForItsPayer() bool {
	return f.payer != nil && (errors.Is(f.err, syscall.ENOMEM) || f.payer.nextTerms() != nil)
}

func (fs *flights) board(parent context.Context, payer *account, key memo.Key, do work) (f *flight, started bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f = fs.running[key]
	started = f == nil
	if started {
		f = fs.start(parent, payer, key, do)
	}
	f.waiters++
	if f.abandoned != nil {
		f.abandoned.Stop()
	}
	return f, started
}

func (fs *flights) start(parent context.Context, payer *account, key memo.Key, do work) *flight {
	ctx, cancel := context.WithCancel(parent)
	f := &flight{payer: payer, cancel: cancel, done: make(chan struct{}), waiters: 1} // the work is a waiter too
	if fs.running == nil {
		fs.running = map[memo.Key]*flight{}
	}
	fs.running[key] = f
	keepsAccount := payer != nil && payer.stay()
	go func() {
		defer fs.land(key, f)
		if keepsAccount {
			defer payer.leave()
		}
		defer fault.Recover(&f.err)
		f.value, f.free, f.err = do(ctx)
	}()
	return f
}

func (fs *flights) land(key memo.Key, f *flight) {
	fs.mu.Lock()
	f.landed = true
	fs.forget(key, f)
	fs.mu.Unlock()
	fs.leave(key, f)
	close(f.done)
}

func (fs *flights) leave(key memo.Key, f *flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.waiters--
	switch {
	case f.waiters == 0 && f.free != nil:
		f.free()
	case f.waiters == 1 && !f.landed && f.payer != nil: // no signal interrupts a job
		fs.forget(key, f)
	case f.waiters == 1 && !f.landed:
		f.abandoned = time.AfterFunc(linger, func() {
			fs.mu.Lock()
			defer fs.mu.Unlock()
			if f.waiters == 1 {
				fs.forget(key, f)
			}
		})
	}
}

// forget ends a flight's context, and makes the next caller start afresh.
func (fs *flights) forget(key memo.Key, f *flight) {
	if fs.running[key] == f {
		delete(fs.running, key)
	}
	f.cancel()
}

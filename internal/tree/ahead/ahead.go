// Package ahead follows a reader through a directory, and works on the files that it is likely to want next.
//
// Programs such as cat, ls -l and rsync take one file after another, and wait for
// each: for two round trips to storage, or for a part to be made while the other
// cores are idle. So once two files have been opened in order, the next are begun.
package ahead

import (
	"context"
	"slices"
	"sync"

	"icebergfs/internal/base/fault"
)

// Work is what may be done ahead in one directory. Only speed depends on it, so its errors are left to the reader.
type Work struct {
	Guess func(ctx context.Context, last, index int) []int // the files that follow those two
	Do    func(ctx context.Context, index int)             // its context ends once that file is no longer ahead
	Most  int                                              // of Do at once
}

// A Follower is how one directory has been read so far. The zero value is ready.
type Follower struct {
	mu      sync.Mutex
	last    int
	started map[int]context.CancelFunc // nil until a file has been opened
	running int
	stopped bool
	work    sync.WaitGroup
}

// Opened notes that the reader is at a file. It does not wait, and the work that it starts ends with lifetime.
func (f *Follower) Opened(lifetime context.Context, index int, w Work) {
	f.mu.Lock()
	defer f.mu.Unlock()
	last := f.last
	f.last = index
	if f.started == nil {
		f.started = map[int]context.CancelFunc{}
	} else if index != last && !f.stopped {
		f.spawn(func() { f.begin(lifetime, index, w.Guess(lifetime, last, index), w) })
	}
}

func (f *Follower) begin(lifetime context.Context, from int, guesses []int, w Work) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopped || f.last != from {
		return
	}
	for i, cancel := range f.started {
		if !slices.Contains(guesses, i) {
			cancel()
			delete(f.started, i)
		}
	}
	for _, i := range guesses {
		if f.started[i] != nil || f.running >= w.Most {
			continue
		}
		ctx, cancel := context.WithCancel(lifetime)
		f.started[i] = cancel
		f.running++
		f.spawn(func() {
			defer f.ended(cancel)
			w.Do(ctx, i)
		})
	}
}

func (f *Follower) ended(cancel context.CancelFunc) {
	cancel()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running--
}

func (f *Follower) spawn(work func()) {
	f.work.Go(func() {
		defer fault.Recover(new(error))
		work()
	})
}

// Stop ends working ahead for good, and returns once what is under way has ended.
func (f *Follower) Stop() {
	f.mu.Lock()
	f.stopped = true
	for _, cancel := range f.started {
		cancel()
	}
	f.mu.Unlock()
	f.work.Wait()
}

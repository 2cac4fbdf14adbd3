package cache

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
)

// A budget is the memory that work and cached values share.
//
// # One budget, and one account for each job
//
// Go cannot refuse an allocation, so the bound is kept by asking first. Whatever
// grows with its input takes a lease before it allocates: a manifest in flight,
// a row group being decoded, a set of deleted keys. Cached values fill whatever is
// not leased, and are dropped as leases grow. So an idle mount has the whole budget
// as cache, and a busy one has it for work.
//
// A job is what one reader asked for: a plan, an export, a turn of a stream. Its
// context carries its account, and all its leases are charged to that, those of
// the loads that it starts included. What it still has when it ends is taken back.
//
// # Why no job waits for ever
//
// A job learns its needs as it goes, so it must ask for more while it holds some.
// It holds other things too: a load that others have joined, a turn at the
// decoders. We do not trace who waits for whom. One rule covers them all:
//
//	No job waits long for memory with anything in its hands.
//
// A job that has waited out its patience gives way. Its context ends, so it lets go of
// everything, and whoever had joined its loads starts them afresh. Then it waits in
// line, with empty hands, for a claim: more than it has ever needed, all at once. With
// that it runs again, and it need not ask for anything that its claim covers.
//
//  1. There is no deadlock. A circle of waits that involves memory has a job in it
//     that waits for memory and holds something. That job gives way.
//  2. The line moves. Running jobs end or give way, a stream whose reader pauses
//     ends its job, and what is merely retained is dropped. A new job passes a request
//     only if all who came after that request leave room for it, so none is starved.
//  3. A job gives way only so many times. Each claim is twice the last, or else
//     halves what the last left of the budget. A job that claims it all waits for nobody.
//  4. A refusal is true of the job alone. If a job's own leases outgrow the budget,
//     that may be because it does many things at once. So it gives way once more, and runs
//     serially. If it outgrows the budget then, it is refused at once, by name.
//
// The line is the one place where memory is awaited for long, so the argument needs this
// of every caller: no job waits for a goroutine that may be in line for another job. Shared
// loads keep to that (see sharing), and so does the loading of a table (see retained.Use).
//
// Giving way wastes work, so it is the last resort. Reading ahead never joins the line,
// and stops while anyone is in it. A job that is under way is served before a new one.
type budget struct {
	limit    int64
	lifetime context.Context // the parent of all shared work
	logger   *slog.Logger
	restarts *atomic.Int64

	// makeRoom is called, with no lock held, after used has grown.
	makeRoom func()

	// used is the accounts' charges, the held values and what is retained. It is written under mu.
	used atomic.Int64

	mu       sync.Mutex
	accounts []*account // the oldest first
	opened   int64      // how many there have been
	line     []*request // the oldest first
	watching bool       // watch is due
	loggedAt time.Time

	retained      []*retained // those that have any memory
	retainedBytes int64
}

// A request waits for a lease to grow.
type request struct {
	lease  *lease
	more   int64
	since  time.Time
	after  int64 // budget.opened when it was made
	logged bool
	answer chan error
}

func (b *budget) Limit() int64 { return b.limit }

func (b *budget) Wanted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.line) > 0
}

func (b *budget) figures() (reserved, retained int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used.Load() - b.retainedBytes, b.retainedBytes
}

// serve grants the requests that can be granted. It needs b.mu, and is called after every change that may allow one.
func (b *budget) serve() {
	passing := b.limit // what a new job may take without delaying those that it passes
	b.line = slices.DeleteFunc(b.line, func(r *request) bool {
		a := r.lease.account
		cost := a.cost(r.more)
		isUnderWay := a.served && a.holds() > 0 // a job may hold a cached value without ever having asked
		if cost == 0 || (isUnderWay || cost <= passing) && b.free(cost) {
			a.served = true
			r.lease.grow(r.more)
			r.answer <- nil
			passing -= cost
			return true
		}
		if need := a.holds() + r.more; need <= b.limit {
			passing = min(passing, b.limit-need-b.heldByLaterThan(r))
		}
		return false
	})
}

// free reports whether that much is free, and drops what is retained if that makes it so. It needs b.mu.
func (b *budget) free(bytes int64) bool {
	lacking := b.used.Load() + bytes - b.limit
	if lacking > b.retainedBytes {
		return false
	}
	b.trimRetained(b.retainedBytes-lacking, nil)
	return true
}

// heldByLaterThan returns the memory of the jobs that began after a request was made.
func (b *budget) heldByLaterThan(r *request) (bytes int64) {
	for _, a := range slices.Backward(b.accounts) {
		if a.number <= r.after {
			break
		}
		bytes += a.charge() + a.shared
	}
	return bytes
}

// dismiss takes requests out of the line, and answers them with an error. It needs b.mu.
func (b *budget) dismiss(err error, which func(*request) bool) {
	b.line = slices.DeleteFunc(b.line, func(r *request) bool {
		if !which(r) {
			return false
		}
		r.answer <- err
		return true
	})
	b.serve()
}

func inUnits(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

package rows

import (
	"context"
	"slices"
	"sync"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/planning/scan"
)

const (
	// bytesPerColumn is what a cursor holds: a read buffer, a dictionary, and a page before and after decoding.
	bytesPerColumn = 4 << 20

	// bytesOnTheWayOut is a task's batches and their text.
	bytesOnTheWayOut = 14 << 20

	// bytesPerCore is what the cursors of a run may hold for each core. More tasks would add no speed.
	bytesPerCore = 32 << 20

	bytesPerValue = 8
	smallestTask  = 256 << 10
)

// admit waits for a task's memory.
func (r *run) admit(ctx context.Context, t *task) (err error) {
	group, limit := t.file.Groups()[t.group], r.Table.Cache.Limit()
	columns := max(r.leaves, int64(len(t.file.tested)), 1)
	// Rows are clamped since a footer may claim any number.
	decoded := max(min(group.Bytes, limit), 0) + min(group.Rows, maxTaskRows)*columns*bytesPerValue
	cursors := min(columns*bytesPerColumn, 2*decoded)
	if r.exports && r.exportMemory == 0 {
		r.exportMemory = writer.Memory(r.leaves, limit/3)
		r.memory.kept = r.exportMemory
		if r.OneFile && len(t.file.Groups()) == 1 {
			r.memory.kept = min(r.exportMemory, 8*decoded)
		}
	}
	if room := max((limit-t.file.deletes.Size())/2-bytesOnTheWayOut, 2*bytesPerColumn); cursors > room {
		t.room, cursors = room, room
	}
	bytes := smallestTask + cursors
	if r.leaves > 0 {
		bytes += min(bytesOnTheWayOut, 4*decoded)
	}
	t.giveBack, err = r.memory.take(ctx, "reading "+t.file.source.Name, bytes, min(cursors, max(group.Bytes, 0)))
	return err
}

// hasFewDeletes reports whether a file's deletes are small enough to be loaded ahead of their turn.
func (r *run) hasFewDeletes(file *scan.File) bool {
	const bytesPerDelete = 64
	room := r.Table.Cache.Limit() / (4 * openFiles) / bytesPerDelete
	for _, d := range slices.Concat(file.Deletes, file.OnlyDeletedBy) {
		if room -= d.Rows; room < 0 || d.Rows < 0 {
			return false
		}
	}
	return true
}

// An allowance is the memory of one run. Its oldest task waits in line for the
// budget. Those that work ahead of it start only on memory that nobody else wants.
type allowance struct {
	budget memo.Budget
	freed  chan struct{} // signals that a task has given its memory back

	// kept is needed from the first task to the end. Runs that held it and asked for
	// their tasks apart could all wait for each other, so base covers the oldest task too.
	kept     int64
	base     memo.Lease
	baseSize int64

	mu     sync.Mutex
	shares map[*share]bool
	busy   int64 // the sum of their weights
}

// A share is the memory of one task. Its lease is nil if base covers it.
type share struct{ lease memo.Lease }

func newAllowance(budget memo.Budget) allowance {
	return allowance{budget: budget, freed: make(chan struct{}, 1), shares: map[*share]bool{}}
}

// take is for one goroutine. weight is how much of the run's bytesPerCore the task takes.
func (a *allowance) take(ctx context.Context, what string, bytes, weight int64) (giveBack func(), err error) {
	s := new(share)
	for {
		a.mu.Lock()
		isOldest, hasCores := len(a.shares) == 0, a.busy+weight <= int64(parallel.Cores)*bytesPerCore
		a.mu.Unlock()
		if isOldest {
			if s.lease, err = a.wait(ctx, what, bytes); err != nil {
				return nil, err
			}
			break
		} else if hasCores {
			if s.lease = a.budget.TryReserve(bytes); s.lease != nil {
				break
			}
		}
		select {
		case <-a.freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.shares[s], a.busy = true, a.busy+weight
	return func() { a.giveBack(s, weight) }, nil
}

func (a *allowance) wait(ctx context.Context, what string, bytes int64) (_ memo.Lease, err error) {
	switch need := a.kept + bytes; {
	case a.kept == 0:
		return a.budget.Reserve(ctx, what, bytes)
	case a.base == nil:
		a.base, err = a.budget.Reserve(ctx, what, need)
		a.baseSize = need
	case need > a.baseSize:
		err = a.base.Resize(ctx, need)
		a.baseSize = need
	}
	return nil, err
}

func (a *allowance) giveBack(s *share, weight int64) {
	if s.lease != nil {
		s.lease.Release()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.shares, s)
	a.busy -= weight
	select {
	case a.freed <- struct{}{}:
	default:
	}
}

// close frees what abandoned tasks still have.
func (a *allowance) close() {
	for s := range a.shares {
		a.giveBack(s, 0)
	}
	if a.base != nil {
		a.base.Release()
	}
}

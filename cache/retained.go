package cache

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"icebergfs/internal/base/memo"
)

// retainedFraction of the budget is the most that is retained, beside the one thing that grew last.
const retainedFraction = 4

// A retained is a memo.Retained.
type retained struct {
	budget *budget
	what   string
	drop   func()

	bytes  atomic.Int64 // written under budget.mu
	usedAt atomic.Int64
}

// Retain implements memo.Budget.
func (b *budget) Retain(what string, drop func()) memo.Retained {
	return &retained{budget: b, what: what, drop: drop}
}

// Use overdraws the budget rather than wait long. A job that holds memory may be waiting for
// this very thing, which cannot give way as a job does. The next request then drops it or waits.
func (r *retained) Use(ctx context.Context, bytes int64) error {
	r.usedAt.Store(time.Now().UnixNano())
	b, more := r.budget, bytes-r.bytes.Load()
	if more == 0 {
		return nil
	} else if bytes > b.limit {
		return b.refusal(r.what, bytes, "")
	}
	a := b.open(terms{})
	defer a.leave()
	room := a.newLease(r.what)
	brief, cancel := context.WithTimeout(ctx, leastPatience)
	defer cancel()
	if err := room.Add(brief, more); err != nil && ctx.Err() != nil {
		return err
	}
	defer b.makeRoom()
	a.update(func() {
		room.end()
		r.set(bytes)
		b.trimRetained(b.limit/retainedFraction+bytes, r)
	})
	return nil
}

// set needs budget.mu.
func (r *retained) set(bytes int64) {
	b, before := r.budget, r.bytes.Swap(bytes)
	b.retainedBytes += bytes - before
	b.used.Add(bytes - before)
	if bytes == 0 {
		b.retained = slices.DeleteFunc(b.retained, func(other *retained) bool { return other == r })
	} else if before == 0 {
		b.retained = append(b.retained, r)
	}
}

// trimRetained drops what was used longest ago until the rest fit, sparing one. It needs b.mu.
func (b *budget) trimRetained(room int64, spared *retained) {
	for b.retainedBytes > room {
		others := slices.DeleteFunc(slices.Clone(b.retained), func(r *retained) bool { return r == spared })
		oldest := slices.MinFunc(others, func(x, y *retained) int { return cmp.Compare(x.usedAt.Load(), y.usedAt.Load()) })
		oldest.set(0)
		go oldest.drop()
	}
}

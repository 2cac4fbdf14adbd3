package cache

import (
	"context"
	"fmt"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
)

// A lease is a memo.Lease.
type lease struct {
	account *account
	what    string
	leave   func() // if not nil, closes an account that was opened for this lease alone

	// Guarded by budget.mu.
	bytes int64
	ended bool
}

func (a *account) newLease(what string) *lease { return &lease{account: a, what: what} }

// Reserve implements memo.Budget.
func (b *budget) Reserve(ctx context.Context, what string, bytes int64) (memo.Lease, error) {
	a, leave := b.enter(ctx)
	l := &lease{account: a, what: what, leave: leave}
	if err := l.Resize(ctx, bytes); err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

// Spare leaves a quarter of the budget alone, for cached values and for work that cannot wait.
func (b *budget) Spare(ctx context.Context, bytes int64) (release func(), ok bool) {
	if a := b.accountOf(ctx); a != nil && a.terms.serial {
		return nil, false
	}
	a, leave := b.enter(ctx)
	b.mu.Lock()
	ok = len(b.line) == 0 && bytes <= b.limit-b.limit/4-b.used.Load()
	if ok {
		a.adjust(func() { a.spare += bytes })
	}
	b.mu.Unlock()
	if !ok {
		leave()
		return nil, false
	}
	b.makeRoom()
	giveBack := a.own(func() { a.update(func() { a.spare -= bytes }) })
	return func() { giveBack(); leave() }, true
}

func (l *lease) Resize(ctx context.Context, bytes int64) error {
	return l.change(ctx, func() int64 { return bytes - l.bytes })
}

func (l *lease) Add(ctx context.Context, bytes int64) error {
	return l.change(ctx, func() int64 { return bytes })
}

func (l *lease) Release() {
	l.account.update(l.end)
	if l.leave != nil {
		l.leave()
	}
}

func (l *lease) change(ctx context.Context, more func() int64) error {
	b := l.account.budget
	b.mu.Lock()
	r, err := l.ask(max(more(), -l.bytes))
	b.mu.Unlock()
	if r == nil {
		return err
	}
	select {
	case err = <-r.answer:
	case <-ctx.Done():
		b.mu.Lock()
		b.dismiss(ctx.Err(), func(other *request) bool { return other == r })
		b.mu.Unlock()
		err = <-r.answer
	}
	b.makeRoom()
	if err == nil {
		collectFor(r.more)
	}
	return err
}

// The methods below need budget.mu.

// ask puts a request in line, unless it can be settled without one.
func (l *lease) ask(more int64) (*request, error) {
	a, b := l.account, l.account.budget
	switch {
	case more <= 0 || l.ended:
		l.grow(more)
		b.serve()
		return nil, nil
	case more > b.limit-l.bytes:
		return nil, b.refusal(l.what, l.bytes+more, "")
	case a.next != nil:
		return nil, a.gaveWay()
	case a.terms.serial && more > b.limit-a.needs():
		return nil, b.refusal(l.what, l.bytes+more, fmt.Sprintf(" beside %s for the rest of the same work (%s)", inUnits(a.needs()-l.bytes), a.describe(l)))
	}
	r := &request{lease: l, more: more, since: time.Now(), after: b.opened, answer: make(chan error, 1)}
	b.line = append(b.line, r)
	b.serve()
	b.watchLine()
	return r, nil
}

func (b *budget) refusal(what string, bytes int64, beside string) error {
	return fault.NoMemory("%s needs %s of memory%s, and --max-memory leaves %s for work: raise it", what, inUnits(bytes), beside, inUnits(b.limit))
}

func (l *lease) grow(more int64) {
	if a := l.account; !l.ended && a.users > 0 {
		a.adjust(func() { a.leased += more })
		l.bytes, a.leases[l] = l.bytes+more, true
	}
}

// end is for use within account.adjust.
func (l *lease) end() {
	l.account.leased -= l.bytes
	l.bytes, l.ended = 0, true
	delete(l.account.leases, l)
}

package cache

import (
	"context"
	"slices"
	"sync"
	"time"

	"icebergfs/internal/base/parallel"
)

// terms are how a job is run. They change each time that it gives way.
type terms struct {
	claim  int64  // reserved before it starts, and until it ends
	reason string // what it was waiting for, which names the claim
	serial bool
}

// An account is the memory of one run of a job.
type account struct {
	budget *budget
	terms  terms
	number int64

	// ctx is the parent of the job's loads, which may outlast it. It ends if the job gives way.
	ctx    context.Context
	cancel context.CancelFunc

	// Guarded by budget.mu.
	users   int       // the job, and the loads that it has started
	started time.Time // zero while it waits for its claim, and for a lease outside any job
	moved   time.Time // when it last got or gave back memory
	next    *terms    // set when it gives way
	stop    func()    // ends the job's own context
	served  bool      // it has had its turn in line

	claim, leased, spare int64
	shared               int64 // the held values that it uses, for which the budget is charged only once

	leases map[*lease]bool
	values map[*heldValue]int // how many times it holds each
	owned  map[*func()]bool
}

type accountKey struct{ *budget }

// Run implements memo.Budget.
func (b *budget) Run(ctx context.Context, job func(context.Context) error) error {
	if b.accountOf(ctx) != nil {
		return job(ctx)
	}
	for t := new(terms); ; {
		a := b.open(*t)
		err := a.run(ctx, job)
		t = a.nextTerms()
		if err == nil || t == nil || ctx.Err() != nil {
			return err
		}
		b.restarts.Add(1)
	}
}

func (a *account) run(ctx context.Context, job func(context.Context) error) error {
	defer a.leave()
	claim := a.newLease(a.terms.reason)
	if err := claim.Add(ctx, a.terms.claim); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(a.attach(ctx))
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	a.update(func() {
		a.started, a.claim, a.stop = time.Now(), a.terms.claim, cancel
		claim.end()
	})
	return job(ctx)
}

func (b *budget) open(t terms) *account {
	a := &account{budget: b, terms: t, users: 1, leases: map[*lease]bool{}, values: map[*heldValue]int{}, owned: map[*func()]bool{}}
	a.ctx, a.cancel = context.WithCancel(a.attach(b.lifetime))
	a.stop = a.cancel
	b.mu.Lock()
	defer b.mu.Unlock()
	b.opened++
	a.number, b.accounts = b.opened, append(b.accounts, a)
	return a
}

func (a *account) attach(ctx context.Context) context.Context {
	if a.terms.serial {
		ctx = parallel.Serial(ctx)
	}
	return context.WithValue(ctx, accountKey{a.budget}, a)
}

// accountOf returns the account of the context's job, or nil if it has none that is still open.
func (b *budget) accountOf(ctx context.Context) *account {
	a, _ := ctx.Value(accountKey{b}).(*account)
	if a == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.users == 0 {
		return nil
	}
	return a
}

// enter is accountOf for a caller that needs one. Outside any job it opens one, until leave is called.
func (b *budget) enter(ctx context.Context) (_ *account, leave func()) {
	if a := b.accountOf(ctx); a != nil {
		return a, func() {}
	}
	a := b.open(terms{serial: true})
	return a, sync.OnceFunc(a.leave)
}

// stay keeps the account open until a matching leave. It fails if the account is closed already.
func (a *account) stay() bool {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	if a.users == 0 {
		return false
	}
	a.users++
	return true
}

// leave closes the account after its last user, and takes back all that it has.
func (a *account) leave() {
	b, isLast := a.budget, false
	var owned map[*func()]bool
	a.update(func() {
		a.users--
		isLast = a.users == 0
		if isLast {
			for l := range a.leases {
				l.end()
			}
			owned, a.owned, a.claim = a.owned, nil, 0
			b.accounts = slices.DeleteFunc(b.accounts, func(other *account) bool { return other == a })
		}
	})
	if isLast {
		a.cancel()
	}
	for free := range owned {
		(*free)()
	}
}

// own has free called once: by the function that it returns, or else when the account is closed.
func (a *account) own(free func()) func() {
	free = sync.OnceFunc(free)
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	if a.owned != nil {
		a.owned[&free] = true
	}
	return func() {
		a.budget.mu.Lock()
		delete(a.owned, &free)
		a.budget.mu.Unlock()
		free()
	}
}

func (a *account) nextTerms() *terms {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return a.next
}

// update makes a change to the account under budget.mu, and serves whoever that makes room for.
func (a *account) update(change func()) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	a.adjust(change)
	b.serve()
}

// The methods below need budget.mu.

// adjust makes a change to the account's figures, and charges the budget for it.
func (a *account) adjust(change func()) {
	before := a.charge()
	change()
	a.budget.used.Add(a.charge() - before)
	a.moved = time.Now()
}

// charge is what the account adds to budget.used.
func (a *account) charge() int64 { return max(a.leased, a.claim-a.shared) + a.spare }

// cost is what it would add to lease that much more.
func (a *account) cost(more int64) int64 {
	return max(a.leased+more, a.claim-a.shared) + a.spare - a.charge()
}

// needs is the memory that the job cannot do without.
func (a *account) needs() int64 { return a.leased + a.shared }

// holds is all the memory that others cannot have because of the job.
func (a *account) holds() int64 { return a.charge() + a.shared }

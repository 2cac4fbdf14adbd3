package cache

import (
	"sync"

	"icebergfs/internal/base/memo"
)

// heldValues are the results of Hold that some job is using. The budget is charged
// once for each. When its last user lets go, a value goes on as a cached one.
type heldValues struct {
	budget *budget
	values *values

	mu    sync.Mutex
	byKey map[memo.Key]*heldValue
}

type heldValue struct {
	entry
	what     string
	accounts int // that use it; guarded by heldValues.mu
}

// find has a job use the value under key, if it is held or cached. That needs no wait, since it is in memory already.
func (h *heldValues) find(a *account, key memo.Key, what string) (_ *entry, release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	held := h.byKey[key]
	if held == nil {
		cached := h.values.take(key)
		if cached == nil {
			return nil, nil
		}
		held = &heldValue{entry: *cached, what: what}
	}
	h.values.hits.Add(1)
	return &held.entry, h.use(a, held, nil)
}

// add has a job use a value that was just loaded. It takes the place of the lease that covered it, if there is one.
func (h *heldValues) add(a *account, e entry, what string, covering *lease) (release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	held := h.byKey[e.key]
	if held == nil {
		h.values.take(e.key)
		held = &heldValue{entry: e, what: what}
	}
	return h.use(a, held, covering)
}

// use needs h.mu.
func (h *heldValues) use(a *account, held *heldValue, covering *lease) (release func()) {
	h.byKey[held.key] = held
	a.update(func() {
		if covering != nil {
			covering.end()
		}
		a.values[held]++
		if a.values[held] > 1 {
			return
		}
		if held.accounts == 0 {
			h.budget.used.Add(held.size)
		}
		held.accounts++
		a.shared += held.size
	})
	return a.own(func() { h.release(a, held) })
}

func (h *heldValues) release(a *account, held *heldValue) {
	h.mu.Lock()
	defer h.mu.Unlock()
	a.update(func() {
		a.values[held]--
		if a.values[held] > 0 {
			return
		}
		delete(a.values, held)
		held.accounts--
		a.shared -= held.size
		if held.accounts == 0 {
			h.budget.used.Add(-held.size)
		} else { // no memory came back, so the claim cannot have it again
			a.claim = max(a.claim-held.size, 0)
		}
	})
	if held.accounts == 0 {
		delete(h.byKey, held.key)
		h.values.putBack(held.entry)
	}
}

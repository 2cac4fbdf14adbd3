package cache

import (
	"cmp"
	"sync/atomic"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
)

const (
	// entryOverhead covers a key, the maps that hold it and the box of its value.
	entryOverhead = 320

	// A value above this fraction of the capacity is large.
	largeFraction = 32

	// windowFraction of the capacity is for small values that are not popular yet.
	windowFraction = 10

	// largeLife is how long an unused large value has the better claim to memory than small ones.
	largeLife = time.Minute
)

// values holds the results of Load, in whatever memory work has not leased.
//
// Small values, such as manifests, are kept by how often they are used. Once
// that cache is full it admits a value only after many misses, so those that it
// refuses wait in a small window: otherwise a delete file would be decoded again
// for each data file that it covers. Large values, such as the plan of a million
// files, are few and dear to make. They are always admitted, and go last.
type values struct {
	capacity               int64
	budget                 *budget
	hits, misses, refusals *atomic.Int64

	popular       *popular
	window, large recent
}

type entry struct {
	key   memo.Key
	value any
	size  int64
}

func (e *entry) cost() int64 { return max(e.size, 0) + entryOverhead }

func newValues(capacity int64, b *budget, counters *metrics.Set) (v *values, err error) {
	v = &values{
		capacity: capacity, budget: b,
		hits:     counters.Counter(metrics.CacheHits),
		misses:   counters.Counter(metrics.CacheMisses),
		refusals: counters.Counter(metrics.CacheRefusals),
	}
	v.popular, err = newPopular()
	return v, err
}

func (v *values) get(key memo.Key) (any, bool) {
	e := v.popular.get(key)
	if e == nil {
		e = cmp.Or(v.large.get(key), v.window.get(key))
		if e == nil {
			return nil, false
		}
	}
	v.hits.Add(1)
	return e.value, true
}

func (v *values) put(e entry) {
	switch room := v.room(); {
	case e.size > v.capacity-entryOverhead:
		v.refusals.Add(1)
	case e.cost() > v.capacity/largeFraction:
		v.large.put(e)
	default:
		v.large.trim(room-v.popular.size()-v.capacity/windowFraction-e.cost(), largeLife)
		if !v.popular.put(&e, room-room/windowFraction-v.large.size()) {
			v.window.put(e)
			v.window.trim(v.capacity/windowFraction, 0)
		}
	}
	v.makeRoom()
}

// putBack keeps a value that was held. It was in use a moment ago, so it counts as large.
func (v *values) putBack(e entry) {
	v.large.put(e)
	v.makeRoom()
}

// take undoes putBack.
func (v *values) take(key memo.Key) *entry { return v.large.take(key) }

func (v *values) room() int64 { return min(v.capacity, v.budget.limit-v.budget.used.Load()) }

// makeRoom drops values until they fit beside the leases.
func (v *values) makeRoom() {
	room := v.room()
	if v.size() <= room {
		return
	}
	v.large.trim(room-v.popular.size()-v.window.size(), largeLife)
	v.popular.trim(room - v.large.size() - v.window.size())
	v.window.trim(max(room-v.large.size(), room/windowFraction), 0)
	v.large.trim(room-v.window.size(), 0)
}

func (v *values) size() int64 { return v.popular.size() + v.window.size() + v.large.size() }

func (v *values) close() {
	v.popular.close()
	v.window.trim(0, 0)
	v.large.trim(0, 0)
}

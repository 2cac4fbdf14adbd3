package rewrite

import (
	"cmp"
	"context"
	"slices"

	"icebergfs/internal/base/metrics"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/format/parquet/splice"
	"icebergfs/internal/format/parquet/writer"
)

// What is built at open
//
// A changed chunk is either built when the file is opened, which gives it exact
// bounds and no padding, or is left as a slot until it is read (see slot.go in
// the splice package). These are built at open:
//
//   - all of a small file, since reading its footer has fetched much of it
//   - a chunk for which no slot can be worked out, such as a new field of a struct
//   - the smallest chunks of a large file, within a small share of its bytes.
//     Those are the dates, flags and sorted keys by whose bounds readers prune,
//     and the regular series whose slots are the hardest to guess
//   - as many more as it takes for the file to fit the size that stat promised,
//     starting with the slots that have the most to spare
//
// The choice depends on metadata alone, so a path always gives the same bytes.

const (
	smallFile = 1 << 20

	// openShare is the share of a large file that open may read for chunks of at most
	// smallChunk. Each counts as that much, since it is the block of remote storage.
	openShare, smallChunk = 200, 64 << 10

	// tailGap is kept clear before the footer if it can be. Readers fetch the last
	// 64 KiB to find the footer, and a mapped file is read from 64 KiB before that.
	tailGap = 132 << 10

	// offsetGrowth is what gaps may add to a chunk's offsets in the footer.
	offsetGrowth = 8

	// remoteWorkers is how many chunks are at work at once, at the least. They mostly wait for storage.
	remoteWorkers = 8
)

// An arranger settles each change of a draft, and lays the file out.
type arranger struct {
	*builder
	draft *splice.Draft
	bound *splice.Splice // to the stored file
}

// arrange fills in the plan's layout. With room it aims at that length, and with none it leaves no padding.
func (a *arranger) arrange(ctx context.Context, room int64, mayRepeat bool) error {
	a.changes, a.built = a.draft.Changes, make([]*segment, len(a.draft.Changes))
	var stored []int // indexes of the changes that come from stored pages
	for i, c := range a.changes {
		if a.matches[c.Path[0]].Constant == nil {
			stored = append(stored, i)
		} else if err := a.includeConstant(ctx, c); err != nil {
			return err
		}
	}
	now, slots := stored, []int(nil)
	if room > 0 && (a.stored.Size() > smallFile || slotsAlways) {
		if err := a.probe(ctx); err != nil {
			return err
		}
		now, slots = a.divide(stored)
	}
	if err := a.buildWhole(ctx, now, splice.Whole); err != nil {
		return err
	}
	if err := a.inParallel(ctx, slots, a.deferChange); err != nil {
		return err
	}
	constants := len(a.own)
	lay := func(spare int64) (err error) {
		a.own = a.own[:constants]
		a.layout, err = a.draft.Lay(ctx, a.stash, spare)
		return err
	}
	slices.SortStableFunc(slots, func(i, j int) int { return cmp.Compare(a.spareShare(j), a.spareShare(i)) })
	err := lay(0)
	for err == nil && a.layout.Length() > room && len(slots) > 0 {
		n := 0
		for excess := a.layout.Length() - room; n < len(slots) && excess > 0; n++ {
			excess -= (a.changes[slots[n]].Slot - a.changes[slots[n]].Stored) / 2
		}
		if err = a.buildWhole(ctx, slots[:n], splice.Whole); err == nil {
			slots, err = slots[n:], lay(0)
		}
	}
	switch spare := room - a.layout.Length() - tailGap - offsetGrowth*int64(a.leaves*len(a.bound.File().Groups())); {
	case err != nil:
	case len(slots) > 0 && spare > 0:
		err = lay(spare)
	case a.layout.Length() > room && room > 0 && mayRepeat && len(stored) > 0:
		a.counts.Counter(metrics.RewritesRepeated).Add(1)
		if err = a.buildWhole(ctx, stored, splice.Tight); err == nil {
			err = lay(0)
		}
	}
	return err
}

func (a *arranger) probe(ctx context.Context) error {
	memory := room{cache: a.cache, path: a.path}
	defer memory.release()
	return a.draft.Probe(ctx, func(bytes int64) error { return memory.need(ctx, bytes) })
}

// spareShare is the part of a slot that its stored length does not account for.
func (a *arranger) spareShare(i int) float64 {
	return 1 - float64(a.changes[i].Stored)/float64(a.changes[i].Slot)
}

// divide says which changes to build now, and which to leave as slots.
func (a *arranger) divide(changes []int) (now, slots []int) {
	budget := a.stored.Size() / openShare
	if slotsAlways {
		budget = 0
	}
	for _, i := range slices.SortedStableFunc(slices.Values(changes), func(i, j int) int { return cmp.Compare(a.changes[i].Stored, a.changes[j].Stored) }) {
		switch c := a.changes[i]; {
		case c.Slot == 0:
			now = append(now, i)
		case c.Stored <= smallChunk && smallChunk <= budget:
			now, budget = append(now, i), budget-smallChunk
		default:
			slots = append(slots, i)
		}
	}
	return now, slots
}

func (a *arranger) includeConstant(ctx context.Context, c *splice.Change) error {
	built, err := a.bound.Encode(c, splice.Whole, false, a.stash, func(e *writer.LeafEncoder) error { return a.feed(ctx, e, nil, c) })
	if err == nil {
		a.draft.Include(c, built)
	}
	return err
}

func (a *arranger) buildWhole(ctx context.Context, changes []int, goal splice.Goal) error {
	return a.inParallel(ctx, changes, func(ctx context.Context, i int) error {
		built, err := a.segment(ctx, recipe{change: a.changes[i], goal: goal})
		if err == nil {
			a.draft.Refer(a.changes[i], built.Segment)
			a.built[i], built.Whole = built, nil // the footer has it now
		}
		return err
	})
}

func (a *arranger) deferChange(ctx context.Context, i int) error {
	memory := room{cache: a.cache, path: a.path}
	defer memory.release()
	if c := a.changes[i]; a.bound.ReadsToDefer(c) {
		if err := memory.need(ctx, a.bound.Memory(c, false)); err != nil {
			return err
		}
	}
	return a.draft.Defer(ctx, a.changes[i])
}

// inParallel works on changes in the order of the file, so that reads of storage follow one another.
func (a *arranger) inParallel(ctx context.Context, changes []int, work func(context.Context, int) error) error {
	changes = slices.Sorted(slices.Values(changes))
	return parallel.Each(ctx, len(changes), a.workers(), func(ctx context.Context, i int) error { return work(ctx, changes[i]) })
}

func (b *builder) workers() int {
	if b.stored.isRemote() {
		return max(2*parallel.Cores, remoteWorkers)
	}
	return parallel.Cores + 1
}

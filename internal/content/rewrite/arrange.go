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
//   - all of a file in which a slot has overflowed
//   - a chunk for which no slot can be worked out, such as a new field of a struct
//   - the smallest chunks of a large file, within a small share of its bytes.
//     Those are the dates, flags and sorted keys by whose bounds readers prune
//   - as many more as it takes for the file to fit the size that stat promised,
//     starting with the slots that have the most to spare
//
// The choice depends on metadata alone, so a path always gives the same bytes.

const (
	smallFile = 1 << 20

	// openShare is the share of a large file that open may read for chunks of at most
	// smallChunk. Each counts as that much, since it is the block of remote storage.
	openShare, smallChunk = 200, 64 << 10

	// tailGap is kept clear before the footer if it can be, since readers fetch the last 64 KiB to find it.
	tailGap = 64<<10 + kernelPage

	// kernelPage is the least that a mount is asked for. A slot that shared one with
	// its neighbour would be built for whoever reads that. It is the same on every machine, as the bytes must be.
	kernelPage = 4 << 10

	// mostLoosening is how many times its stored length a slot may gain, to be spared compression.
	mostLoosening = 3

	// offsetGrowth is what longer slots may add to a chunk's numbers in the footer.
	offsetGrowth = 12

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
func (a *arranger) arrange(ctx context.Context, room int64, hasSlots bool) error {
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
	if hasSlots {
		if err := a.draft.Probe(ctx); err != nil {
			return err
		}
		now, slots = a.divide(stored)
	}
	if err := a.buildWhole(ctx, now, splice.Whole); err != nil {
		return err
	}
	if err := a.inParallel(ctx, slots, func(ctx context.Context, i int) error { return a.draft.Defer(ctx, a.changes[i]) }); err != nil {
		return err
	}
	constants := len(a.own)
	lay := func() (err error) {
		a.own = a.own[:constants]
		a.layout, err = a.draft.Lay(ctx, a.stash)
		return err
	}
	slices.SortStableFunc(slots, func(i, j int) int { return cmp.Compare(a.spareShare(j), a.spareShare(i)) })
	err := lay()
	for err == nil && a.layout.Length() > room && len(slots) > 0 {
		n := 0
		for excess := a.layout.Length() - room; n < len(slots) && excess > 0; n++ {
			excess -= (a.changes[slots[n]].Slot - a.changes[slots[n]].Stored) / 2
		}
		err = a.buildWhole(ctx, slots[:n], splice.Whole)
		if err == nil {
			slots, err = slots[n:], lay()
		}
	}
	switch spare := room - a.layout.Length() - tailGap - offsetGrowth*int64(a.leaves*len(a.bound.File().Groups())); {
	case err != nil:
	case len(slots) > 0 && spare > 0:
		a.spend(spare, slots)
		err = lay()
	case a.layout.Length() > room && room > 0 && len(stored) > 0:
		a.counts.Counter(metrics.RewritesRepeated).Add(1)
		err = a.buildWhole(ctx, stored, splice.Tight)
		if err == nil {
			err = lay()
		}
	}
	return err
}

// spend gives what a file has to spare to its slots: first pages of their own, the longest slots
// first, and then room to do without compression, starting where that takes the least.
func (a *arranger) spend(spare int64, indexes []int) {
	var slots []*splice.Change
	for _, i := range indexes {
		slots = append(slots, a.changes[i])
	}
	slices.SortStableFunc(slots, func(a, b *splice.Change) int { return cmp.Compare(b.Slot, a.Slot) })
	for _, c := range slots[:min(int64(len(slots)), spare/(2*kernelPage))] {
		c.Align, spare = kernelPage, spare-2*kernelPage
	}
	cost := func(c *splice.Change) float64 { return float64(c.Loosening()) / float64(c.Stored) }
	slices.SortStableFunc(slots, func(a, b *splice.Change) int { return cmp.Compare(cost(a), cost(b)) })
	for _, c := range slots {
		if cost(c) <= mostLoosening {
			spare = c.Loosen(spare)
		}
	}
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
	built, err := a.bound.Encode(ctx, c, splice.Whole, a.stash, func(e *writer.LeafEncoder) error { return a.feed(ctx, e, nil, c) })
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

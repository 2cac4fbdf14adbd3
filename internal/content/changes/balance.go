package changes

import (
	"bufio"
	"cmp"
	"context"
	"maps"
	"slices"

	"icebergfs/internal/base/memo"
)

const (
	// memoryStep is how much a balance asks for at a time.
	memoryStep = 4 << 20

	// A balance waits for up to the first of these fractions of the budget, and takes up to the second.
	ownFraction, mostFraction = 16, 4

	// bytesPerEntry is a record's share of the map, and of the list that sorts it.
	bytesPerEntry = 80
)

// A balance counts each distinct record: up when it is added, and down when it is removed.
//
// A record whose count returns to zero is forgotten at once. A rewrite mostly
// keeps its rows in order, so while the two sides are read in step, the balance holds
// little but the true changes. When it outgrows its memory all the same, it is
// sorted and spilled as a run. Merging the runs adds up what they hold of each
// record. Whole records are compared throughout, and the result is in their order,
// so neither a hash nor the amount of memory has any say in it.
type balance struct {
	cache   memo.Cache
	counts  map[string]int64
	bytes   int64
	longest int64 // of all the records

	// A balance waits for its first memory, so that its runs are not too many. The rest is what others can spare.
	own    memo.Lease
	spare  []func() // each gives back a memoryStep
	leased int64

	runs []memo.Blob
}

func newBalance(ctx context.Context, cache memo.Cache) (*balance, error) {
	lease, err := cache.Reserve(ctx, "comparing rows", memoryStep)
	return &balance{cache: cache, counts: map[string]int64{}, own: lease, leased: memoryStep}, err
}

func (b *balance) add(record []byte, change int64) {
	switch count := b.counts[string(record)]; count {
	case -change:
		delete(b.counts, string(record))
		b.bytes -= int64(len(record)) + bytesPerEntry
	case 0:
		b.bytes += int64(len(record)) + bytesPerEntry
		b.longest = max(b.longest, int64(len(record)))
		fallthrough
	default:
		b.counts[string(record)] = count + change
	}
}

// fit finds memory for what has been added, or else spills it.
func (b *balance) fit(ctx context.Context) error {
	if len(b.spare) > 0 && b.cache.Wanted() {
		return b.spill(ctx)
	}
	for ; b.bytes > b.leased; b.leased += memoryStep {
		if b.leased < b.cache.Limit()/ownFraction {
			if err := b.own.Add(ctx, memoryStep); err != nil {
				return err
			}
			continue
		}
		if b.leased >= b.cache.Limit()/mostFraction {
			return b.spill(ctx)
		}
		release, ok := b.cache.Spare(ctx, memoryStep)
		if !ok {
			return b.spill(ctx)
		}
		b.spare = append(b.spare, release)
	}
	return nil
}

// spill writes the counts as a run, and gives back the spare memory.
func (b *balance) spill(ctx context.Context) error {
	defer b.releaseSpare()
	counts := b.counts
	b.counts, b.bytes = map[string]int64{}, 0
	run := b.addRun(ctx)
	for _, record := range slices.Sorted(maps.Keys(counts)) {
		run.begin(len(record), counts[record])
		_, _ = run.WriteString(record)
	}
	return run.finish()
}

// finish spills what is left, and keeps only the memory to merge the runs. If they
// are too many to merge at once, it first merges some into longer ones.
func (b *balance) finish(ctx context.Context) error {
	if err := b.spill(ctx); err != nil {
		return err
	}
	perRun := runBuffer + b.longest
	atOnce := int(max(b.cache.Limit()/ownFraction/perRun, 2))
	if err := b.own.Resize(ctx, int64(min(len(b.runs), atOnce))*perRun); err != nil {
		return err
	}
	for len(b.runs) > atOnce {
		some, run := b.runs[:atOnce], b.addRun(ctx)
		err := mergeRuns(some, func(record []byte, count int64) error {
			run.begin(len(record), count)
			_, err := run.Write(record)
			return err
		})
		if err := cmp.Or(err, run.finish()); err != nil {
			return err
		}
		closeRuns(some)
		b.runs = b.runs[atOnce:]
	}
	return nil
}

func (b *balance) addRun(ctx context.Context) runWriter {
	run := b.cache.Scratch(ctx)
	b.runs = append(b.runs, run)
	return runWriter{bufio.NewWriterSize(run, runBuffer), run}
}

func (b *balance) releaseSpare() {
	for _, release := range b.spare {
		release()
	}
	b.leased, b.spare = b.leased-int64(len(b.spare))*memoryStep, nil
}

func (b *balance) close() {
	b.releaseSpare()
	b.own.Release()
	closeRuns(b.runs)
}

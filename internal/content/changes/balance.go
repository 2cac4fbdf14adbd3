package changes

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"io"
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

	runBuffer = 32 << 10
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
	run := b.cache.Scratch(ctx)
	b.runs = append(b.runs, run)
	out := bufio.NewWriterSize(run, runBuffer)
	for _, record := range slices.Sorted(maps.Keys(b.counts)) {
		_, _ = out.Write(binary.AppendUvarint(binary.AppendVarint(out.AvailableBuffer(), b.counts[record]), uint64(len(record))))
		_, _ = out.WriteString(record) // Flush tells of any failure
	}
	b.counts, b.bytes = map[string]int64{}, 0
	b.releaseSpare()
	return cmp.Or(out.Flush(), run.Finish())
}

// finish spills what is left, and keeps only the memory to merge the runs.
func (b *balance) finish(ctx context.Context) error {
	if err := b.spill(ctx); err != nil {
		return err
	}
	return b.own.Resize(ctx, int64(len(b.runs))*(runBuffer+b.longest))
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
	for _, run := range b.runs {
		run.Close()
	}
}

// merge visits each record of the runs whose count is not zero, in order. It is valid until visit returns.
func (b *balance) merge(visit func(record []byte, count int64) error) error {
	var open runHeap
	for _, run := range b.runs {
		open = append(open, &runReader{in: bufio.NewReaderSize(io.NewSectionReader(run, 0, run.Size()), runBuffer)})
	}
	// Each reader starts on an empty record with a count of zero, which sorts first.
	var record []byte
	for len(open) > 0 {
		var count int64
		for record = append(record[:0], open[0].record...); len(open) > 0 && bytes.Equal(open[0].record, record); {
			count += open[0].count
			if err := open[0].next(); errors.Is(err, io.EOF) {
				heap.Pop(&open)
			} else if err != nil {
				return err
			} else {
				heap.Fix(&open, 0)
			}
		}
		if count != 0 {
			if err := visit(record, count); err != nil {
				return err
			}
		}
	}
	return nil
}

type runReader struct {
	in     *bufio.Reader
	record []byte
	count  int64
}

func (r *runReader) next() (err error) {
	r.count, err = binary.ReadVarint(r.in)
	if err != nil {
		return err
	}
	length, err := binary.ReadUvarint(r.in)
	if err != nil {
		return err
	}
	r.record = slices.Grow(r.record[:0], int(length))[:length]
	_, err = io.ReadFull(r.in, r.record)
	return err
}

// A runHeap has the reader with the least record first.
type runHeap []*runReader

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return bytes.Compare(h[i].record, h[j].record) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h runHeap) Push(any)           {}

func (h *runHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

package changes

import (
	"bufio"
	"bytes"
	"container/heap"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"

	"icebergfs/internal/base/memo"
)

const (
	// memoryStep is how much a tally asks for at a time.
	memoryStep = 4 << 20

	// bytesPerEntry is a record's share of the map, and of the list that sorts it.
	bytesPerEntry = 80

	runBuffer = 32 << 10
)

// A tally counts each distinct record: up when it is added, and down when it is removed.
//
// A record whose count returns to zero is forgotten at once. A rewrite mostly
// keeps its rows in order, so while the two sides are read in step, the tally holds
// little but the true changes. When it outgrows its memory all the same, it is
// sorted and spilled as a run. Merging the runs adds up what they hold of each
// record. Whole records are compared throughout, and the result is in their order,
// so neither a hash nor the amount of memory has any say in it.
type tally struct {
	cache  memo.Cache
	counts map[string]int64
	bytes  int64
	leases []memo.Lease // of a memoryStep each

	runs    []memo.Blob
	spilled int64 // bytes
}

func newTally(ctx context.Context, cache memo.Cache) (*tally, error) {
	lease, err := cache.Reserve(ctx, "comparing rows", memoryStep)
	return &tally{cache: cache, counts: map[string]int64{}, leases: []memo.Lease{lease}}, err
}

func (t *tally) add(record []byte, change int64) {
	switch count := t.counts[string(record)]; count {
	case -change:
		delete(t.counts, string(record))
		t.bytes -= int64(len(record)) + bytesPerEntry
	case 0:
		t.bytes += int64(len(record)) + bytesPerEntry
		fallthrough
	default:
		t.counts[string(record)] = count + change
	}
}

// fit finds memory for what has been added, or else spills it.
func (t *tally) fit(ctx context.Context) error {
	for t.bytes > int64(len(t.leases))*memoryStep {
		var lease memo.Lease
		if t.bytes < t.cache.Limit()/4 {
			lease = t.cache.TryReserve(memoryStep)
		}
		if lease == nil {
			return t.spill(ctx)
		}
		t.leases = append(t.leases, lease)
	}
	return nil
}

// spill writes the counts as a run, and gives back all the memory that it can.
func (t *tally) spill(ctx context.Context) error {
	counts := t.counts
	run, err := t.cache.Build(ctx, memo.KeyOf("run of changes", rand.Text()), func(_ context.Context, w io.Writer) error {
		out := bufio.NewWriterSize(w, runBuffer)
		for _, record := range slices.Sorted(maps.Keys(counts)) {
			_, _ = out.Write(binary.AppendUvarint(binary.AppendVarint(out.AvailableBuffer(), counts[record]), uint64(len(record))))
			_, _ = out.WriteString(record) // Flush tells of any failure
		}
		return out.Flush()
	})
	if err != nil {
		return err
	}
	t.runs, t.spilled, t.counts, t.bytes = append(t.runs, run), t.spilled+run.Size(), map[string]int64{}, 0
	t.release(1)
	return nil
}

func (t *tally) release(kept int) {
	for _, lease := range t.leases[kept:] {
		lease.Release()
	}
	t.leases = t.leases[:kept]
}

func (t *tally) close() {
	t.release(0)
	for _, run := range t.runs {
		run.Close()
	}
}

// merge visits each record of the runs whose count is not zero, in order. It is valid until visit returns.
func (t *tally) merge(visit func(record []byte, count int64) error) error {
	var open runHeap
	for _, run := range t.runs {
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
	if r.count, err = binary.ReadVarint(r.in); err != nil {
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

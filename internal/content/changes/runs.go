package changes

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"icebergfs/internal/base/memo"
)

// A run is records in order, on scratch. Each follows its count and its length.

const runBuffer = 32 << 10

// A runWriter keeps its first failure for finish.
type runWriter struct {
	*bufio.Writer
	run memo.Scratch
}

// begin writes what comes before a record.
func (w runWriter) begin(length int, count int64) {
	_, _ = w.Write(binary.AppendUvarint(binary.AppendVarint(w.AvailableBuffer(), count), uint64(length)))
}

func (w runWriter) finish() error { return cmp.Or(w.Flush(), w.run.Finish()) }

func closeRuns(runs []memo.Blob) {
	for _, run := range runs {
		run.Close()
	}
}

// mergeRuns visits each record of the runs whose count is not zero, in order. It is valid until visit returns.
func mergeRuns(runs []memo.Blob, visit func(record []byte, count int64) error) error {
	var open runHeap
	for _, run := range runs {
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

package rewrite

import (
	"context"
	"sync"

	"icebergfs/internal/format/parquet/writer"
)

// Building ahead
//
// A read builds only the segments that it touches, which alone would keep one
// core busy and leave storage idle in between. So what has been read is taken as
// a sign of what will be:
//
//   - A reader that is deeper into a chunk than read-ahead strays wants all of it.
//   - So does one that jumps to a remote chunk, all of which is being fetched.
//   - One that has read several neighbours whole may want those that follow. It
//     gets a quarter as much again, so that about a fifth of the work may be wasted.
//   - One that has read every column of a row group is copying or scanning, and gets mostAhead.
//
// This work gives way to all other: it starts only while memory is free, and its
// failures are dropped, since the read that needs the chunk will meet them itself.

const (
	mostAhead = 64 << 20

	// A reader that has taken this many parts, and bytes, in a row is not picking a column.
	sweepParts, sweepBytes = 4, 2 << 20

	// mostStrayed is how far the kernel reads past what a program asked for, where it does.
	mostStrayed = 256<<10 + kernelPage

	// mostLooked bounds the parts that are looked at, either way, when one is finished.
	mostLooked = 1024

	// aheadMemory is what must be free for a worker to take a chunk.
	aheadMemory = 16 << 20
)

// An ahead builds the slots of one open file before they are read.
type ahead struct {
	file   *served
	ctx    context.Context
	cancel context.CancelFunc // nil if the file has no slots

	mu      sync.Mutex
	read    []int64 // bytes, by part
	queued  []bool
	queue   []*part
	working int
}

func (a *ahead) start(file *served) {
	if file.hasSlots {
		a.file, a.read, a.queued = file, make([]int64, len(file.parts)), make([]bool, len(file.parts))
		a.ctx, a.cancel = context.WithCancel(context.Background())
	}
}

func (a *ahead) stop() {
	if a.cancel != nil {
		a.cancel()
	}
}

// isRead allows for some of a part having come through another handle, or from the kernel's cache.
func (a *ahead) isRead(i int) bool {
	part := &a.file.parts[i]
	return part.From == writer.Zeros || a.read[i] >= part.Length-part.Length/8
}

// observe notes that some bytes of a part are being read.
func (a *ahead) observe(i int, bytes int64) {
	if a.cancel == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	wasRead := a.isRead(i)
	a.read[i] += bytes
	if a.read[i] > mostStrayed || a.file.stored.isRemote() && a.hasJumpedTo(i) {
		a.enqueue(i)
	}
	if !wasRead && a.isRead(i) {
		parts := a.file.parts
		limit := parts[i].end + a.window(i)
		for next := i + 1; next < min(len(parts), i+mostLooked) && parts[next].end-parts[next].Length < limit; next++ {
			a.enqueue(next)
		}
	}
	for range min(len(a.queue), a.file.workers()-a.working) {
		a.working++
		go a.work()
	}
}

// hasJumpedTo is false of the first chunk, into which a look at the magic strays.
func (a *ahead) hasJumpedTo(i int) bool {
	before := i - 1
	for before > 0 && a.file.parts[before].From == writer.Zeros {
		before--
	}
	return before > 0 && a.read[before] <= kernelPage
}

// window returns how far to build beyond a part that has been read.
func (a *ahead) window(last int) int64 {
	var chunks int
	var bytes int64
	for i := last; i >= max(last-mostLooked, 0) && a.isRead(i); i-- {
		if part := &a.file.parts[i]; part.From == writer.Changed || part.From == writer.Stored {
			chunks, bytes = chunks+1, bytes+part.Length
		}
	}
	switch {
	case bytes < sweepBytes:
		return 0
	case chunks >= a.file.leaves:
		return mostAhead
	case chunks >= sweepParts:
		return min(bytes/4, mostAhead)
	}
	return 0
}

func (a *ahead) enqueue(i int) {
	if part := &a.file.parts[i]; !a.queued[i] && part.chunk != nil {
		a.queued[i], a.queue = true, append(a.queue, part)
	}
}

func (a *ahead) work() {
	for {
		a.mu.Lock()
		if len(a.queue) == 0 {
			a.working--
			a.mu.Unlock()
			return
		}
		next := a.queue[0]
		a.queue = a.queue[1:]
		a.mu.Unlock()
		a.build(next)
	}
}

// build goes a segment at a time, so that it stops soon when memory is wanted.
func (a *ahead) build(p *part) {
	for offset := int64(0); offset < p.Length && a.ctx.Err() == nil; {
		release, ok := a.file.cache.Spare(a.ctx, aheadMemory)
		if !ok {
			return
		}
		release() // the work leases what its pages turn out to need
		_, _, end, err := a.file.segmentAt(a.ctx, p.chunk, offset)
		if err != nil {
			return
		}
		offset = end
	}
}

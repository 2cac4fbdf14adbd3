package cache

import (
	"bytes"
	"cmp"
	"container/list"
	"context"
	"io"
	"sync"
	"sync/atomic"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
)

const (
	pageSize = 256 << 10

	// memoryPages is how much of one blob may stay in memory while the disk has room.
	memoryPages = 32

	// maxIdleBlobs bounds the keys and page lists, which no budget counts.
	maxIdleBlobs = 1 << 15
)

// blobs holds the results of Build, as pages in memory or in the spill file. A
// blob that nobody has open is idle, and is dropped when its room is needed.
type blobs struct {
	memoryLimit  int64
	spill        *spill
	hits, misses *atomic.Int64

	mu     sync.Mutex
	memory int64
	byKey  map[memo.Key]*blob
	idle   list.List // of *blob, the longest idle first
}

type blob struct {
	key       memo.Key
	isScratch bool // it has no key, so it is never idle
	size      int64
	pages     []page

	// Guarded by blobs.mu.
	readers int
	idle    *list.Element
}

// A page is pageSize bytes of a blob, or its last bytes.
type page struct {
	data []byte // nil if the page is in the spill file
	slot int64
}

func newBlobs(memory int64, spill *spill, counters *metrics.Set) *blobs {
	return &blobs{
		memoryLimit: memory,
		spill:       spill,
		hits:        counters.Counter(metrics.CacheBuiltHits),
		misses:      counters.Counter(metrics.CacheBuiltMisses),
		byKey:       map[memo.Key]*blob{},
	}
}

func (bs *blobs) find(key memo.Key) *blobReader {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b := bs.byKey[key]
	if b == nil {
		return nil
	}
	bs.hits.Add(1)
	return bs.open(b)
}

// open needs bs.mu.
func (bs *blobs) open(b *blob) *blobReader {
	if b.idle != nil {
		bs.idle.Remove(b.idle)
		b.idle = nil
	}
	b.readers++
	return &blobReader{blobs: bs, blob: b}
}

func (bs *blobs) build(ctx context.Context, key memo.Key, write func(context.Context, io.Writer) error) (built *blobReader, err error) {
	bs.misses.Add(1)
	w := &blobWriter{ctx: ctx, blobs: bs, blob: &blob{key: key}}
	pending := pendingPages.Get().(*[pageSize]byte)
	defer pendingPages.Put(pending)
	w.pending = pending[:0]
	defer func() {
		if built == nil { // after a panic too
			bs.mu.Lock()
			defer bs.mu.Unlock()
			bs.drop(w.blob)
		}
	}()
	if err := write(ctx, w); err != nil {
		return nil, err
	}
	if err := cmp.Or(w.flush(), ctx.Err()); err != nil {
		return nil, err
	}
	bs.mu.Lock()
	defer bs.mu.Unlock()
	bs.byKey[key] = w.blob
	return bs.open(w.blob), nil
}

// place finds a home for a copy of data. It drops idle blobs only when neither
// memory nor disk has room.
func (bs *blobs) place(data []byte, preferMemory bool) (page, error) {
	if preferMemory && bs.takeMemory(len(data)) {
		return page{data: bytes.Clone(data)}, nil
	}
	if bs.spill.crowdsDisk() {
		bs.dropOldest()
	}
	for {
		slot, err := bs.spill.write(data)
		switch {
		case err == nil:
			return page{slot: slot}, nil
		case bs.takeMemory(len(data)):
			return page{data: bytes.Clone(data)}, nil
		case !bs.dropOldest():
			return page{}, err
		}
	}
}

func (bs *blobs) takeMemory(size int) bool {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	if bs.memory+int64(size) > bs.memoryLimit {
		return false
	}
	bs.memory += int64(size)
	return true
}

func (bs *blobs) dropOldest() bool {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	if bs.idle.Len() == 0 {
		return false
	}
	bs.drop(bs.idle.Front().Value.(*blob))
	return true
}

// drop needs bs.mu.
func (bs *blobs) drop(b *blob) {
	if b.idle != nil {
		bs.idle.Remove(b.idle)
	}
	if bs.byKey[b.key] == b {
		delete(bs.byKey, b.key)
	}
	for _, p := range b.pages {
		if p.data == nil {
			bs.spill.free(p.slot)
		}
		bs.memory -= int64(len(p.data))
	}
}

func (bs *blobs) release(b *blob) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b.readers--
	if b.isScratch {
		bs.drop(b)
	} else if b.readers == 0 {
		b.idle = bs.idle.PushBack(b)
	}
	if bs.idle.Len() > maxIdleBlobs {
		bs.drop(bs.idle.Front().Value.(*blob))
	}
}

func (bs *blobs) size() (memory, disk int64) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	return bs.memory, bs.spill.size()
}

func (bs *blobs) close() error {
	err := bs.spill.close()
	for bs.dropOldest() {
		continue
	}
	return err
}

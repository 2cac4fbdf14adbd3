package fusefs

import (
	"maps"
	"slices"
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// A handle is an open directory, file or stream.
type handle interface {
	release()
}

// A handleTable holds the open handles, by the number that the kernel was given.
type handleTable struct {
	mu   sync.RWMutex
	open map[uint64]handle
	last uint64
}

func (t *handleTable) add(h handle) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		t.open = map[uint64]handle{}
	}
	t.last++
	t.open[t.last] = h
	return t.last
}

func (t *handleTable) get(number uint64) handle {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.open[number]
}

func (t *handleTable) remove(number uint64) handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.open[number]
	delete(t.open, number)
	return h
}

func (t *handleTable) removeAll() []handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := slices.Collect(maps.Values(t.open))
	clear(t.open)
	return all
}

func (t *handleTable) len() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.open)
}

func (f *fileSystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	f.handles.remove(in.Fh).release()
}

func (f *fileSystem) ReleaseDir(in *fuse.ReleaseIn) {
	f.handles.remove(in.Fh).release()
}

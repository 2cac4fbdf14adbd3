package fusefs

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// A reader is the handle of a file or a stream.
type reader interface {
	handle

	// read returns 0 only at the end.
	read(ctx context.Context, p []byte, offset int64) (int, error)
}

func (f *fileSystem) Open(interrupt <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if in.Flags&syscall.O_ACCMODE != syscall.O_RDONLY {
		return fuse.EROFS
	}
	ctx, end := f.begin(interrupt, &in.InHeader)
	defer end()
	inode, node, err := f.inodes.resolve(ctx, in.NodeId)
	var opened reader
	switch node := node.(type) {
	case vfs.Stream:
		opened, err = f.openStream(ctx, inode, node, f.caller(&in.InHeader), out)
	case vfs.File:
		opened, err = f.openFile(ctx, inode, node, out)
	}
	if err != nil {
		return f.failedOnContents(ctx, "open", inode, err)
	}
	if watchOf(opened) == nil {
		out.OpenFlags |= fuse.FOPEN_NOFLUSH
	}
	out.Fh = f.handles.add(opened)
	return fuse.OK
}

func (f *fileSystem) Read(interrupt <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	ctx, end := f.begin(interrupt, &in.InHeader)
	defer end()
	opened := f.handles.get(in.Fh).(reader)
	if _, isStream := opened.(*streamHandle); isStream && isForPageCache(in) {
		return nil, fuse.EINVAL // see exposeSplices
	}
	if file, ok := opened.(*fileHandle); ok && isForPageCache(in) {
		file.state.readsPages.Store(true)
	}
	var n int
	var err error
	if w := watchOf(opened); w != nil && !isForPageCache(in) {
		buffer, err = w.limit(buffer, int64(in.Offset))
	}
	if err == nil {
		n, err = opened.read(ctx, buffer, int64(in.Offset))
	}
	if err != nil {
		inode, _ := f.inodes.get(in.NodeId)
		return nil, f.failedOnContents(ctx, "read", inode, err)
	}
	return fuse.ReadResultData(buffer[:n]), fuse.OK
}

// An openState is what the handles of one file's inode share.
type openState struct {
	size  atomic.Int64 // of the contents last opened
	grown atomic.Pointer[growth]

	// Either ends a first pass: a handle of it has built something and been closed, or the kernel has read for its cache.
	isPassed, readsPages atomic.Bool

	mu      sync.Mutex
	handles int
	backing int32 // the kernel's id of the file that it reads by itself, or 0
}

// promise records and returns the size to tell the kernel: the one that the
// last open found, or before any open the node's own. It is stored before the
// look at n.opened, so that a concurrent open either is seen here, or sees this
// size and corrects it.
func (n *inode) promise(size int64) int64 {
	n.promised.Store(size)
	if state := n.opened.Load(); state != nil {
		size = state.size.Load()
		n.promised.Store(size)
	}
	return size
}

type fileHandle struct {
	files    *fileSystem
	contents storage.File
	state    *openState
	watch    *watch     // set if the file has just outgrown its size
	first    *firstPass // set for a handle of that
}

func (f *fileSystem) openFile(ctx context.Context, n *inode, file vfs.File, out *fuse.OpenOut) (reader, error) {
	contents, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	fresh := new(openState)
	fresh.size.Store(contents.Size())
	n.opened.CompareAndSwap(nil, fresh)
	state := n.opened.Load()
	state.size.Store(contents.Size())
	if promised := n.promised.Swap(contents.Size()); promised != contents.Size() {
		if n.immutable && promised > 0 && promised < contents.Size() {
			state.grown.Store(&growth{promised, time.Now()})
		}
		// The kernel would stop reading at the old size. A negative offset drops attributes alone.
		f.server.InodeNotify(n.id, -1, 0)
	}

	state.mu.Lock()
	defer state.mu.Unlock()
	// The kernel requires all the handles of an inode to agree on passthrough, so the first decides.
	state.handles++
	watch := state.grown.Load().watch()
	if state.handles == 1 && n.immutable && watch == nil && !f.passthroughRefused.Load() {
		state.backing = f.registerBacking(contents)
	}
	h := &fileHandle{files: f, contents: contents, state: state, watch: watch}
	switch {
	case state.backing != 0:
		out.OpenFlags, out.BackingID = fuse.FOPEN_PASSTHROUGH, state.backing
		f.metrics.Counter(metrics.FusePassthroughOpens).Add(1)
	case n.immutable && watch == nil:
		out.OpenFlags, h.first = fuse.FOPEN_KEEP_CACHE, f.beginFirstPass(n, state, contents)
		if h.first != nil {
			out.OpenFlags |= fuse.FOPEN_DIRECT_IO
		}
	default:
		out.OpenFlags = fuse.FOPEN_DIRECT_IO
	}
	return h, nil
}

// read fails rather than return less than the size allows, since the kernel
// takes a short read for the end of the file.
func (h *fileHandle) read(ctx context.Context, p []byte, offset int64) (int, error) {
	size := h.contents.Size()
	if offset >= size {
		return 0, nil
	}
	p = p[:min(int64(len(p)), size-offset)]
	if h.first != nil && h.first.Ready(offset, int64(len(p))) < int64(len(p)) {
		h.first.hasBuilt.Store(true)
	}
	n, err := h.contents.ReadAt(ctx, p, offset)
	switch {
	case n == len(p) && (err == nil || errors.Is(err, io.EOF)):
		if h.first != nil {
			h.keep(ctx, p, offset)
		}
		return n, nil
	case err == nil || errors.Is(err, io.EOF):
		return 0, fault.Corrupt("the file ends at byte %d of %d", offset+int64(n), size)
	}
	return 0, err
}

func (h *fileHandle) release() {
	h.contents.Close()
	h.state.mu.Lock()
	defer h.state.mu.Unlock()
	if h.first != nil && h.first.hasBuilt.Load() {
		h.state.isPassed.Store(true)
	}
	if h.state.handles--; h.state.handles == 0 && h.state.backing != 0 {
		h.files.unregisterBacking(h.state.backing)
		h.state.backing = 0
	}
}

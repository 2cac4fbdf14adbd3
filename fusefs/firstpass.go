package fusefs

// The first pass over a file that is built as it is read
//
// The kernel reads ahead of a program, and does not say which bytes the program asked for. In a
// columnar file that runs into the next column, which we would build for nobody. So such a file is
// first opened direct, and then the kernel passes on exactly the program's reads. We put each answer
// in the page cache ourselves. Once a reader has had something built and is done, opens are cached as
// usual, and the same query finds all its pages there.
//
// Storing a page waits while the kernel is reading it from us. Were we killed just then, that wait
// would last until someone forced an unmount. So storing ends with the first read for the page cache,
// which a mapping makes.

import (
	"context"
	"os"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"

	"icebergfs/internal/storage"
)

var pageSize = int64(os.Getpagesize())

// A firstPass is the state of a handle that was opened direct for that reason.
type firstPass struct {
	storage.Lazy
	node     uint64
	hasBuilt atomic.Bool
	keptEdge atomic.Int64 // the end of the last page that was read only to be stored
}

// beginFirstPass returns nil unless the handle is to be direct.
func (f *fileSystem) beginFirstPass(n *inode, state *openState, contents storage.File) *firstPass {
	lazy, ok := contents.(storage.Lazy)
	if !ok || !f.mapsDirectFiles || state.isPassed.Load() || state.readsPages.Load() || lazy.Ready(0, contents.Size()) == contents.Size() {
		return nil
	}
	return &firstPass{Lazy: lazy, node: n.id}
}

// mapsDirectFiles is true from Linux 6.6 on.
func mapsDirectFiles(server *fuse.Server) bool {
	return server.KernelSettings().Flags64()&fuse.CAP_DIRECT_IO_ALLOW_MMAP != 0
}

// keep stores the pages that a read has touched. The kernel takes only whole ones.
func (h *fileHandle) keep(ctx context.Context, data []byte, offset int64) {
	if h.state.readsPages.Load() {
		return
	}
	end := offset + int64(len(data))
	first, last := (offset+pageSize-1)/pageSize*pageSize, end/pageSize*pageSize
	if first > offset {
		h.keepEdge(ctx, first-pageSize)
	}
	if first < last {
		h.files.server.InodeNotifyStoreCache(h.first.node, first, data[first-offset:last-offset])
	}
	if last < end {
		h.keepEdge(ctx, last)
	}
}

func (h *fileHandle) keepEdge(ctx context.Context, start int64) {
	length := min(pageSize, h.contents.Size()-start)
	if h.first.keptEdge.Load() == start+length || h.first.Ready(start, length) < length {
		return
	}
	page := make([]byte, length)
	if n, _ := h.contents.ReadAt(ctx, page, start); n == len(page) { // or else the kernel will ask for it
		h.files.server.InodeNotifyStoreCache(h.first.node, start, page)
		h.first.keptEdge.Store(start + length)
	}
}

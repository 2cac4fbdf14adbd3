package fusefs

import (
	"slices"

	"github.com/hanwen/go-fuse/v2/fuse"

	"icebergfs/internal/vfs"
)

const pruneBatch = 512

// startPruning asks the kernel to forget the oldest inodes. Left to itself it
// forgets only when the whole machine is short of memory. The work cannot be
// done inside a lookup, since it waits for the lock that the lookup holds.
func (f *fileSystem) startPruning() {
	if !f.pruning.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer f.pruning.Store(false)
		for batch := range slices.Chunk(f.inodes.oldest(), pruneBatch) {
			f.prune(batch)
		}
	}()
}

// prune is only a request: an inode that is in use stays.
func (f *fileSystem) prune(batch []*inode) {
	ids := make([]uint64, len(batch))
	for i, n := range batch {
		ids[i] = n.id
	}
	if f.server.PruneNotify(ids) != fuse.ENOSYS {
		return
	}
	// Before Linux 6.18 there is only invalidation. That would break getcwd for
	// a process inside a directory, so directories stay.
	for _, n := range batch {
		if n.kind != vfs.KindDir {
			f.server.EntryNotify(n.parent.id, n.name)
		}
	}
}

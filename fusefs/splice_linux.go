package fusefs

import "github.com/hanwen/go-fuse/v2/fuse"

// beyondAnyStream is an offset that no stream reaches.
const beyondAnyStream = 1 << 50

// exposeSplices keeps sendfile and splice from finding an opened stream empty.
//
// They go through the page cache even for a file opened direct, and stop at the
// size that the kernel holds without asking us. Storing a byte far out raises
// that size, so they do ask, and get the EINVAL after which programs fall back
// on read. Invalidating the attributes during a request has the kernel pass the
// reply's size of 0 to stat but not adopt it, so every such reply needs a call.
func (f *fileSystem) exposeSplices(n *inode) {
	if n.streamed.Load() {
		f.server.InodeNotifyStoreCache(n.id, beyondAnyStream, []byte{0})
		f.server.InodeNotify(n.id, -1, 0)
	}
}

// isForPageCache tells such a read from a direct one, which names its caller's lock owner.
func isForPageCache(in *fuse.ReadIn) bool {
	return in.ReadFlags&fuse.READ_LOCKOWNER == 0
}

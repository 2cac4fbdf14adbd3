package fusefs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"icebergfs/internal/storage"
)

// registerBacking offers the kernel a local file to read by itself, and returns
// its id, or 0 if reads must come to us.
func (f *fileSystem) registerBacking(contents storage.File) int32 {
	local, ok := contents.(storage.Descriptor)
	if !ok {
		return 0
	}
	fd := int(local.Fd())
	var stat syscall.Stat_t
	if syscall.Fstat(fd, &stat) != nil || stat.Size != contents.Size() {
		return 0
	}
	id, errno := f.server.RegisterBackingFd(&fuse.BackingMap{Fd: int32(fd)})
	switch errno {
	case 0:
		return id
	case syscall.EPERM, syscall.ENOTTY, syscall.EOPNOTSUPP: // other refusals concern this file alone
		if !f.passthroughRefused.Swap(true) {
			f.logger.Info("reading local files without passthrough, which needs CAP_SYS_ADMIN and Linux 6.9", "error", errno)
		}
	}
	return 0
}

func (f *fileSystem) unregisterBacking(id int32) {
	_ = f.server.UnregisterBackingFd(id) // fails only once the connection is gone, and the id with it
}

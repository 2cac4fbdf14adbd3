//go:build !linux

package fusefs

import (
	"github.com/hanwen/go-fuse/v2/fuse"

	"icebergfs/internal/storage"
)

// Only Linux has passthrough and splice.

func (*fileSystem) registerBacking(storage.File) int32 { return 0 }
func (*fileSystem) unregisterBacking(int32)            {}
func (*fileSystem) exposeSplices(*inode)               {}
func isForPageCache(*fuse.ReadIn) bool                 { return false }

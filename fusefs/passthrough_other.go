//go:build !linux

package fusefs

import "icebergfs/internal/storage"

// Only Linux has passthrough.

func (*fileSystem) registerBacking(storage.File) int32 { return 0 }
func (*fileSystem) unregisterBacking(int32)            {}

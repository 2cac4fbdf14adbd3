// Package cache keeps the results of work within stated bounds of memory and
// disk: decoded manifests and plans, the built parts of served files, and bytes
// fetched from remote storage. Give one Cache to several trees and planners, and
// they share both the results and the bounds.
package cache

import (
	"cmp"
	"log/slog"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
)

const (
	defaultMaxMemory   = 2 << 30
	defaultMaxDiskSize = 50 << 30
)

// Options are the bounds of a Cache. A zero field means its default.
type Options struct {
	// MaxMemory is the memory of the whole process in bytes, of which the Cache
	// hands out about three quarters, to work and to cached values. The default is 2 GiB.
	MaxMemory int64

	// Dir keeps remote bytes from one run to the next, and holds what spills
	// from memory. Without it nothing is kept, and spills go to os.TempDir.
	Dir string

	// MaxDiskSize bounds the bytes on disk. The default is 50 GiB.
	MaxDiskSize int64

	// Logger is told of work that has waited long for memory. The default logs nothing.
	Logger *slog.Logger
}

// A Cache is safe for concurrent use.
type Cache struct {
	sealed
	store *store
}

// sealed lets memo.Unseal reach the store, which so stays out of the public API.
type sealed = memo.Sealed

// New returns an empty Cache.
func New(options Options) (*Cache, error) {
	if options.MaxMemory < 0 || options.MaxDiskSize < 0 {
		return nil, fault.Invalid("the size of a cache cannot be negative")
	}
	options.MaxMemory = cmp.Or(options.MaxMemory, defaultMaxMemory)
	options.MaxDiskSize = cmp.Or(options.MaxDiskSize, defaultMaxDiskSize)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s, err := newStore(options)
	if err != nil {
		return nil, err
	}
	return &Cache{memo.Seal(s), s}, nil
}

// Counters returns the figures that docs/reference/cache.md lists.
func (c *Cache) Counters() map[string]int64 { return c.store.Counters() }

// Close ends the work in flight and frees memory and spilled bytes.
func (c *Cache) Close() error { return c.store.Close() }

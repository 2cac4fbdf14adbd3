// Package cache keeps the results of work within stated bounds of memory and
// disk: decoded manifests and plans, the built parts of served files, and bytes
// fetched from remote storage.
//
// Any result may be refused or dropped, so a key must name everything that its
// result depends on. Callers that ask for one key at once share one run of the
// work. That run has its own context, which ends shortly after the last caller
// has given up. A panic in it becomes an error, and errors are not kept.
package cache

import (
	"cmp"
	"context"
	"io"
	"sync"

	"golang.org/x/sync/semaphore"

	"icebergfs/internal/fault"
	"icebergfs/internal/metrics"
	"icebergfs/internal/storage/disk"
)

const (
	defaultMaxMemory   = 2 << 30
	defaultMaxDiskSize = 50 << 30
)

// The shares of MaxMemory, in percent. The last quarter is for the garbage
// collector, stacks and inodes.
const (
	valuesShare  = 40
	workingShare = 20
	blocksShare  = 10
	builtShare   = 5
)

// Options are the bounds of a Cache. A zero field means its default.
type Options struct {
	// MaxMemory is the memory of the whole process in bytes, of which the Cache
	// hands out three quarters. The default is 2 GiB.
	MaxMemory int64

	// Dir keeps remote bytes from one run to the next, and holds what spills
	// from memory. Without it nothing is kept, and spills go to os.TempDir.
	Dir string

	// MaxDiskSize bounds the bytes on disk. The default is 50 GiB.
	MaxDiskSize int64
}

// A Cache is safe for concurrent use.
type Cache struct {
	maxMemory int64
	values    *values
	blobs     *blobs
	kept      *disk.Store // nil without a Dir
	working   *semaphore.Weighted
	loads     flights
	builds    flights
	counters  metrics.Set
	stop      context.CancelFunc
}

// New returns an empty Cache.
func New(options Options) (*Cache, error) {
	if options.MaxMemory < 0 || options.MaxDiskSize < 0 {
		return nil, fault.Invalid("the size of a cache cannot be negative")
	}
	c := &Cache{maxMemory: cmp.Or(options.MaxMemory, defaultMaxMemory)}
	maxDiskSize := cmp.Or(options.MaxDiskSize, defaultMaxDiskSize)

	var err error
	if options.Dir != "" {
		if c.kept, err = disk.Open(options.Dir, maxDiskSize, &c.counters); err != nil {
			return nil, err
		}
	}
	if c.values, err = newValues(c.share(valuesShare), &c.counters); err != nil {
		return nil, err
	}
	c.blobs = newBlobs(c.share(builtShare), &spill{dir: options.Dir, limit: maxDiskSize, lender: c.kept}, &c.counters)
	c.working = semaphore.NewWeighted(c.share(workingShare))
	ctx, stop := context.WithCancel(context.Background())
	c.loads.ctx, c.builds.ctx, c.stop = ctx, ctx, stop
	return c, nil
}

func (c *Cache) share(percent int64) int64 { return max(c.maxMemory/100*percent, 64) }

// Load returns the immutable value under key, calling load for it and for its
// size in bytes if it is not in memory.
func (c *Cache) Load(ctx context.Context, key string, load func(context.Context) (any, int64, error)) (any, error) {
	if value, ok := c.values.get(key); ok {
		return value, nil
	}
	value, leave, err := c.loads.join(ctx, key, func(ctx context.Context) (any, func(), error) {
		// Another flight may have landed since the miss.
		if value, ok := c.values.get(key); ok {
			return value, nil, nil
		}
		c.values.misses.Add(1)
		value, size, err := load(ctx)
		if err != nil {
			return nil, nil, err
		}
		c.values.put(key, value, size)
		return value, nil, nil
	})
	leave()
	return value, err
}

// Build returns the bytes under key, calling write if they are not at hand.
// They spill to disk when they are large, and stay readable until Close.
func (c *Cache) Build(ctx context.Context, key string, write func(context.Context, io.Writer) error) (interface {
	io.ReaderAt
	io.Closer
	Size() int64
}, error) {
	if found := c.blobs.find(key); found != nil {
		return found, nil
	}
	built, leave, err := c.builds.join(ctx, key, func(ctx context.Context) (any, func(), error) {
		built := c.blobs.find(key)
		if built == nil {
			var err error
			if built, err = c.blobs.build(ctx, key, write); err != nil {
				return nil, nil, err
			}
		}
		return built, built.release, nil
	})
	defer leave()
	if err != nil {
		return nil, err
	}
	return built.(*blobReader).reopen(), nil
}

// Reserve waits until that much working memory is free. A request above the
// whole budget waits for all of it. Never reserve while holding a reservation.
func (c *Cache) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes <= 0 {
		return func() {}, nil
	}
	bytes = min(bytes, c.share(workingShare))
	if err := c.working.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	reserved := c.counters.Counter("cache_reserved_bytes")
	reserved.Add(bytes)
	return sync.OnceFunc(func() {
		reserved.Add(-bytes)
		c.working.Release(bytes)
	}), nil
}

// Capacity is the number of bytes that Load may keep.
func (c *Cache) Capacity() int64 { return c.values.capacity }

// BlockCapacity is the memory that blocks of remote files may fill, read-ahead included.
func (c *Cache) BlockCapacity() int64 { return c.share(blocksShare) }

// Disk returns the blocks that are kept from one run to the next, or nil if
// there is no Dir. A block is at most 64 KiB.
func (c *Cache) Disk() interface {
	Get(key string, index int64, p []byte) (n int, ok bool)
	Put(key string, index int64, data []byte)
	Delete(key string)
} {
	if c.kept == nil {
		return nil
	}
	return c.kept
}

// Counters returns the figures that docs/cache.md lists.
func (c *Cache) Counters() map[string]int64 {
	figures := c.counters.Values()
	figures["cache_bytes"] = c.values.size()
	figures["cache_built_memory_bytes"], figures["cache_built_disk_bytes"] = c.blobs.size()
	return figures
}

// Close ends the work in flight and frees memory and spilled bytes.
func (c *Cache) Close() error {
	c.stop()
	c.values.close()
	return c.blobs.close()
}

// Package memo is what the internal packages need of a cache and of the memory
// budget. The public package cache provides both.
package memo

import (
	"context"
	"io"
)

// A Cache keeps the results of work within a bound. It may refuse or drop any
// result, so a key must name everything that its result depends on: see [Key].
//
// Callers that ask for one key at once share one run of the work. That run has
// its own context, which ends shortly after the last caller has given up. A
// panic in it becomes an error, and errors are not kept. The work is part of its
// caller's job, or else a job itself, so it may be run again: see [Budget].
type Cache interface {
	Budget

	// Load returns the immutable value under key, calling load for it and for
	// its size in bytes if it is not in memory.
	Load(ctx context.Context, key Key, load func(context.Context) (any, int64, error)) (any, error)

	// Hold is Load for a value that is large and is used for long. The value
	// counts against the budget from its first byte, since load grows the lease
	// before it allocates, and it is not dropped until release is called or the job ends.
	Hold(ctx context.Context, key Key, what string, load func(context.Context, Lease) (any, int64, error)) (value any, release func(), err error)

	// Build returns the bytes under key, calling write if they are not at hand.
	// They spill to disk when they are large, and stay readable until Close.
	Build(ctx context.Context, key Key, write func(context.Context, io.Writer) error) (Blob, error)

	// Keep is Build for bytes that are worth keeping from one run to the next,
	// if there is a directory for that. The key must include a format version.
	Keep(ctx context.Context, key Key, write func(context.Context, io.Writer) error) (Blob, error)

	// Scratch returns room for bytes that only this job will read. They go when
	// it is closed, or else when the job ends.
	Scratch(ctx context.Context) Scratch

	// Capacity is the number of bytes that Load may keep while no work needs them.
	Capacity() int64
}

// A Blob is the result of Build.
type Blob interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// A Scratch is written, then finished, and then read. It spills to disk as the result of Build does.
type Scratch interface {
	io.Writer
	Finish() error
	Blob
}

// A Store is a Cache that also has room for the bytes of remote files.
type Store interface {
	Cache

	// BlockCapacity is the memory that blocks of remote files may fill, read-ahead included.
	BlockCapacity() int64

	// BlockPool returns the one pool of those blocks, so that the trees that share
	// this Store share the bound. The first call makes it, of BlockCapacity bytes.
	BlockPool(create func(bytes int64) any) any

	// Disk returns the blocks that are kept from one run to the next, or nil if none are.
	Disk() Blocks
}

// Blocks keeps numbered blocks of at most 64 KiB under a key.
type Blocks interface {
	Get(key string, index int64, p []byte) (n int, ok bool)
	Put(key string, index int64, data []byte)
	Delete(key string)
}

// Sealed carries a Store inside a public type without adding to its methods.
type Sealed struct{ store Store }

// Seal wraps a Store for embedding.
func Seal(store Store) Sealed { return Sealed{store} }

func (s Sealed) unseal() Store { return s.store }

// Unseal returns the Store of a *cache.Cache.
func Unseal(c interface{ unseal() Store }) Store { return c.unseal() }

// Load is Cache.Load with a type.
func Load[T any](ctx context.Context, c Cache, key Key, load func(context.Context) (T, int64, error)) (T, error) {
	value, err := c.Load(ctx, key, func(ctx context.Context) (any, int64, error) { return load(ctx) })
	typed, _ := value.(T)
	return typed, err
}

// Hold is Cache.Hold with a type.
func Hold[T any](ctx context.Context, c Cache, key Key, what string, load func(context.Context, Lease) (T, int64, error)) (T, func(), error) {
	value, release, err := c.Hold(ctx, key, what, func(ctx context.Context, lease Lease) (any, int64, error) { return load(ctx, lease) })
	typed, _ := value.(T)
	return typed, release, err
}

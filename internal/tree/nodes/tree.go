// Package nodes is the tree of docs/reference/semantics.md, with a type for each kind of directory.
// Nodes are small values that each lookup makes anew. What is costly lives in the cache.
package nodes

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/tree/ahead"
	"icebergfs/internal/tree/tables"
	"icebergfs/internal/vfs"
)

// What a tree remembers outside the cache is bounded by count. Each can be learnt again.
const (
	maxFollowers      = 1000
	maxEditions       = 1000
	maxCorrectedSizes = 50_000
)

// Options are the settings of a tree. See snapshotview.Options.
type Options struct {
	tables.Config // less Failed
	ExactSizes    bool
	InertText     bool
	CacheCounters func() map[string]int64
}

// A Tree is what all the nodes of one source share.
type Tree struct {
	Options
	Tables *tables.Set

	opened    time.Time
	failures  failureLog
	followers *lru.Cache[memo.Key, *ahead.Follower]
	doubts    *lru.Cache[memo.Key, struct{}] // that have been logged
	editions  *lru.Cache[memo.Key, edition]
	sizes     *lru.Cache[memo.Key, int64] // what Open corrected a file's size to
}

// NewTree returns a tree that has loaded nothing yet.
func NewTree(options Options) *Tree {
	t := &Tree{Options: options, opened: time.Now()}
	t.Failed = t.failed
	t.Tables = tables.NewSet(t.Config)
	t.followers, _ = lru.New[memo.Key, *ahead.Follower](maxFollowers) // fails only for a size below 1
	t.editions, _ = lru.New[memo.Key, edition](maxEditions)
	t.sizes, _ = lru.New[memo.Key, int64](maxCorrectedSizes)
	t.doubts, _ = lru.New[memo.Key, struct{}](maxDoubts)
	return t
}

// knownAttr gives a node attributes that are known when it is made.
type knownAttr vfs.Attr

func (f knownAttr) Attr(context.Context) (vfs.Attr, error) { return vfs.Attr(f), nil }

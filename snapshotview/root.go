package snapshotview

import (
	"context"
	"errors"
	"maps"
	"path"
	"strings"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/vfs"
)

const statusDirName = ".icebergfs"

// A root is the top of a tree or of a mount: a directory that also resolves .icebergfs.
type root struct {
	vfs.Dir
	tree *tree
}

// A mount is where the tree's directory subtree is shown.
type mount struct {
	point, subtree string
}

func (r *root) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	if name == statusDirName {
		return r.tree.statusDir(), nil
	}
	return r.Dir.Lookup(ctx, name)
}

func (r *root) Explain(ctx context.Context) (string, error) {
	if explainer, ok := r.Dir.(vfs.Explainer); ok {
		return explainer.Explain(ctx)
	}
	return "", fault.Invalid("this is not a table or a view, so it has no plan")
}

func (r *root) Mounted(ctx context.Context, mountPoint, subtree string) (vfs.Dir, error) {
	node, _, err := vfs.Walk(ctx, r.Dir, subtree)
	if err != nil {
		return nil, err
	}
	dir, ok := node.(vfs.Dir)
	if !ok {
		return nil, fault.Invalid("%s is not a directory, so it cannot be mounted", subtree)
	}
	r.tree.mount.Store(&mount{mountPoint, subtree})
	return &root{Dir: dir, tree: r.tree}, nil
}

func (r *root) Failed(operation, path string, err error) {
	_, isMiss := errors.AsType[noSuchName](err)
	isRetried := errors.Is(err, outdatedNode{}) || errors.Is(err, context.Canceled)
	if !isMiss && !isRetried {
		r.tree.failed(operation, path, err)
	}
}

// Lag is short enough to be lost in the time that a refresh takes.
func (r *root) Lag() time.Duration {
	if r.tree.Refresh < time.Second {
		return 0
	}
	return 10 * time.Millisecond
}

func (r *root) Counters() map[string]int64 { return r.tree.counters() }

func (t *tree) counters() map[string]int64 {
	counters := t.env.Metrics.Values(metrics.OfTree)
	maps.Copy(counters, t.Cache.Counters())
	return counters
}

// outside returns how a program reaches a path of the tree, if it can.
func (t *tree) outside(inside string) (string, bool) {
	m := t.mount.Load()
	switch {
	case m == nil:
		return inside, true
	case m.subtree == ".":
		return path.Join(m.point, inside), true
	}
	below, ok := strings.CutPrefix(inside+"/", m.subtree+"/")
	return path.Join(m.point, below), ok
}

package nodes

import (
	"context"
	"errors"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/tables"
	"icebergfs/internal/vfs"
)

// A door is one way into a tree. Every node that was reached through it carries it, so two mounts do not affect each other.
type door struct {
	*Tree
	top     tables.Address
	isTable bool
	mount   atomic.Pointer[mount] // nil if it is not mounted
	only    vfs.Shows             // nil if it shows every table; see restrict.go

	inertText bool
}

// another returns a door to the same tables.
func (d *door) another(at *mount) *door {
	other := &door{Tree: d.Tree, top: d.top, isTable: d.isTable, only: d.only, inertText: d.inertText}
	other.mount.Store(at)
	return other
}

// A mount is where the tree's directory subtree is shown.
type mount struct {
	point, subtree string
}

// outside returns how a program reaches a path of the tree, if it can.
func (m *mount) outside(inside string) (string, bool) {
	switch {
	case m == nil:
		return inside, true
	case m.subtree == ".":
		return path.Join(m.point, inside), true
	}
	below, ok := strings.CutPrefix(inside+"/", m.subtree+"/")
	return path.Join(m.point, below), ok
}

func (d *door) dirAt(at tables.Address, isTable bool) vfs.Dir {
	if isTable {
		return tableDir{d, at}
	}
	return namespaceDir{d, at}
}

// A root is the top of a tree or of a mount: a directory that also resolves .icebergfs.
type root struct {
	vfs.Dir
	door    *door
	subtree string
}

// Root returns the top of the tree, which is that table or namespace.
func (t *Tree) Root(top tables.Address, isTable bool) vfs.Root {
	d := &door{Tree: t, top: top, isTable: isTable, inertText: t.InertText}
	return &root{d.dirAt(top, isTable), d, "."}
}

func (r *root) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	switch {
	case name != tables.StatusDir:
		return r.Dir.Lookup(ctx, name)
	case r.door.isRestricted():
		return nil, grammar.NoSuchName(name)
	}
	return r.door.statusDir(), nil
}

func (r *root) Explain(ctx context.Context) (string, error) {
	if explainer, ok := r.Dir.(vfs.Explainer); ok {
		return explainer.Explain(ctx)
	}
	return "", fault.Invalid("this is not a table or a view, so it has no plan")
}

func (r *root) Mounted(ctx context.Context, mountPoint, subtree string) (vfs.Dir, error) {
	return r.door.another(&mount{mountPoint, subtree}).rootAt(ctx, subtree)
}

func (d *door) rootAt(ctx context.Context, subtree string) (vfs.Root, error) {
	node, _, err := vfs.Walk(ctx, d.dirAt(d.top, d.isTable), subtree)
	if err != nil {
		return nil, err
	}
	dir, ok := node.(vfs.Dir)
	if !ok {
		return nil, fault.Invalid("%s is not a directory, so it cannot be mounted", subtree)
	}
	return &root{dir, d, subtree}, nil
}

// MountedInWrapper implements vfs.Wrappable.
func (r *root) MountedInWrapper(ctx context.Context, mountPoint, subtree string) {
	if _, err := r.Mounted(ctx, mountPoint, subtree); err == nil {
		r.door.mount.Store(&mount{mountPoint, subtree})
	}
}

func (r *root) Failed(operation, path string, err error) {
	isRetried := errors.Is(err, outdatedNode{}) || errors.Is(err, context.Canceled)
	if !grammar.IsMiss(err) && !isRetried {
		r.door.failed(operation, path, err)
	}
}

// Lag is short enough to be lost in the time that a refresh takes.
func (r *root) Lag() time.Duration {
	if r.door.Refresh < time.Second {
		return 0
	}
	return 10 * time.Millisecond
}

func (r *root) Counters() map[string]int64 { return r.door.counters() }

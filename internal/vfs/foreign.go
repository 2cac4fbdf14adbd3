package vfs

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path"
	"time"

	"icebergfs/internal/base/fault"
)

// FromFS returns any file system as a tree. For one of ours that is the tree
// behind it. Of any other, nothing is taken to be immutable, and the reasons
// for its failures go to logger.
func FromFS(fsys fs.FS, logger *slog.Logger) (Root, error) {
	info, err := fs.Stat(fsys, ".")
	if err != nil {
		return nil, err
	}
	if top, ok := info.(topInfo); ok && top.of == fsys {
		return top.Sys().(Root), nil
	}
	// A wrapper around one of ours may hide or change files, so it is not bypassed.
	wrapped, _ := info.Sys().(Root)
	return foreignRoot{foreignDir{foreignNode{fsys, "."}}, wrapped, logger}, nil
}

type foreignRoot struct {
	foreignDir
	wrapped Root // the tree of ours that it wraps, or nil
	logger  *slog.Logger
}

func (r foreignRoot) Mounted(ctx context.Context, mountPoint, subtree string) (Dir, error) {
	if wrapped, ok := r.wrapped.(Wrappable); ok {
		wrapped.MountedInWrapper(ctx, mountPoint, subtree)
	}
	return foreignDir{foreignNode{r.fsys, subtree}}, nil
}

func (foreignRoot) Lag() time.Duration { return 0 }

func (r foreignRoot) Failed(operation, path string, err error) {
	switch {
	case r.wrapped != nil:
		r.wrapped.Failed(operation, path, err)
	case !errors.Is(err, fs.ErrNotExist):
		r.logger.Warn("failed", "operation", operation, "path", path, "error", err)
	}
}

func (foreignRoot) Counters() map[string]int64 { return nil }

// A foreignNode is a path in a file system that is not one of our trees.
type foreignNode struct {
	fsys fs.FS
	path string
}

func (n foreignNode) Attr(context.Context) (Attr, error) {
	info, err := fs.Lstat(n.fsys, n.path)
	if err != nil {
		return Attr{}, err
	}
	return Attr{Size: info.Size(), ModTime: info.ModTime()}, nil
}

type foreignDir struct{ foreignNode }

func (d foreignDir) Lookup(_ context.Context, name string) (Node, error) {
	child := foreignNode{d.fsys, path.Join(d.path, name)}
	info, err := fs.Lstat(d.fsys, child.path)
	if err != nil {
		return nil, err
	}
	switch _, isStream := info.Sys().(Stream); {
	case info.IsDir():
		return foreignDir{child}, nil
	case info.Mode().Type() == fs.ModeSymlink:
		return foreignLink{child}, nil
	case isStream:
		return foreignStream{child}, nil
	}
	return foreignFile{child}, nil
}

func (d foreignDir) List(ctx context.Context) (Listing, error) {
	entries, err := fs.ReadDir(d.fsys, d.path)
	if err != nil {
		return nil, err
	}
	listing := make(Entries, len(entries))
	for i, entry := range entries {
		listing[i].Name = entry.Name()
		switch entry.Type() {
		case fs.ModeDir:
			listing[i].Kind = KindDir
		case fs.ModeSymlink:
			// A file system with no Lstat follows its links, and a listing must agree with a lookup.
			listing[i].Kind = KindLink
			if node, err := d.Lookup(ctx, entry.Name()); err == nil {
				listing[i].Kind = KindOf(node)
			}
		}
	}
	return listing, nil
}

type foreignLink struct{ foreignNode }

func (l foreignLink) Target(context.Context) (string, error) {
	if links, ok := l.fsys.(fs.ReadLinkFS); ok {
		return links.ReadLink(l.path)
	}
	// A zip archive keeps a link's target as its contents.
	const maxTarget = 4096
	if info, err := fs.Stat(l.fsys, l.path); err == nil && info.Size() >= maxTarget {
		return "", fault.Invalid("the link's target has %d bytes", info.Size())
	}
	target, err := fs.ReadFile(l.fsys, l.path)
	return string(target), err
}

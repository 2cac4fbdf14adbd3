package fusefs

import (
	"context"
	"io/fs"
	"path"

	"github.com/hanwen/go-fuse/v2/fuse"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/vfs"
)

// A fixedLink is a link as one lookup found it. The kernel keeps an inode's
// target for good, so a link that moves must become another inode. That spares
// ls -l current/ three requests for each file.
type fixedLink struct {
	attr   vfs.Attr
	target string
}

func fix(ctx context.Context, link vfs.Link) (l fixedLink, err error) {
	if l.attr, err = link.Attr(ctx); err != nil {
		return l, err
	}
	l.target, err = link.Target(ctx)
	l.attr.Identity, l.attr.Size = l.target, int64(len(l.target)) // some kernels cut the target to the size
	return l, err
}

func (l fixedLink) Attr(context.Context) (vfs.Attr, error) { return l.attr, nil }
func (l fixedLink) Target(context.Context) (string, error) { return l.target, nil }

func (f *fileSystem) Readlink(interrupt <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	ctx, end := f.begin(interrupt, in)
	defer end()
	inode, node := f.inodes.get(in.NodeId)
	target := node.(fixedLink).target
	if leavesMount(inode, target) {
		// The kernel would follow it into whatever lies beside the mount point.
		err := fault.Unsupported("the link leads to %q, outside the directory that is mounted", target)
		return nil, f.failed(ctx, "readlink", inode.path(), err)
	}
	return []byte(target), fuse.OK
}

// leavesMount reports whether a relative target climbs above the mount point.
func leavesMount(link *inode, target string) bool {
	return !path.IsAbs(target) && !fs.ValidPath(path.Join(link.parent.pathInMount(), target))
}

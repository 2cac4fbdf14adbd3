package fusefs

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"icebergfs/internal/base/metrics"
	"icebergfs/internal/process/mountpoint"
	"icebergfs/internal/vfs"
)

const (
	blockSize     = 128 << 10 // what programs take as the best size for a read
	maxNameLength = 1024      // the least that any kernel passes on

	// briefly is how long the kernel may trust a name that can change.
	briefly = time.Second
)

// A fileSystem answers the kernel's requests from a tree.
type fileSystem struct {
	readOnly

	root    vfs.Root
	server  *fuse.Server
	logger  *slog.Logger
	owner   fuse.Owner
	inodes  *inodeTable
	handles handleTable

	// seesCallers is false where another process made the mount: the pids in
	// requests may then belong to another namespace.
	seesCallers bool

	mapsDirectFiles bool

	pruning, passthroughRefused atomic.Bool
	metrics                     metrics.Set
}

var _ fuse.RawFileSystem = (*fileSystem)(nil)

func newFileSystem(root vfs.Root, mountPoint string, options Options) (*fileSystem, error) {
	ctx := context.Background()
	top, topPath, err := subtree(ctx, root, mountPoint, options.Path)
	if err != nil {
		return nil, err
	}
	attr, err := top.Attr(ctx)
	if err != nil {
		return nil, err
	}
	return &fileSystem{
		readOnly:    readOnly{fuse.NewDefaultRawFileSystem()},
		root:        root,
		logger:      options.Logger,
		owner:       fuse.Owner{Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid())},
		inodes:      newInodeTable(top, topPath, attr, options.MaxInodes),
		seesCallers: !mountpoint.IsDescriptor(mountPoint),
	}, nil
}

func (f *fileSystem) Init(server *fuse.Server) {
	f.server, f.mapsDirectFiles = server, mapsDirectFiles(server)
}

// OnUnmount closes what was still open when the connection was cut.
func (f *fileSystem) OnUnmount() {
	for _, open := range f.handles.removeAll() {
		open.release()
	}
}

func (f *fileSystem) panicked(cause any) fuse.Status {
	f.root.Failed("serve", ".", fmt.Errorf("internal error, please report it: %v\n%s", cause, debug.Stack()))
	return fuse.EIO
}

func (f *fileSystem) Lookup(interrupt <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	ctx, end := f.begin(interrupt, in)
	defer end()
	parent, node := f.inodes.get(in.NodeId)
	err := f.lookup(ctx, f.caller(in), parent, node.(vfs.Dir), name, out)
	if err != nil {
		return f.failed(ctx, "lookup", path.Join(parent.path(), name), err)
	}
	return fuse.OK
}

// lookup gives the kernel one more reference to the inode of that name.
func (f *fileSystem) lookup(ctx context.Context, who caller, parent *inode, dir vfs.Dir, name string, out *fuse.EntryOut) error {
	node, err := dir.Lookup(ctx, name)
	if err == nil {
		node, err = shownTo(ctx, who, node)
	}
	if err != nil {
		return err
	}
	if link, ok := node.(vfs.Link); ok {
		if node, err = fix(ctx, link); err != nil {
			return err
		}
	}
	attr, err := node.Attr(ctx)
	if err != nil {
		return err
	}
	child, full := f.inodes.remember(parent, name, node, attr)
	if full {
		f.startPruning()
	}
	f.exposeSplices(child)
	out.NodeId = child.id
	switch {
	case child.kind == vfs.KindLink && !child.immutable:
		out.SetEntryTimeout(f.root.Lag())
	case attr.Recheck:
		out.SetEntryTimeout(min(child.lifetime(), briefly))
	default:
		out.SetEntryTimeout(child.lifetime())
	}
	out.SetAttrTimeout(child.lifetime())
	f.fillAttr(&out.Attr, child, attr)
	return nil
}

func (f *fileSystem) Forget(id, lookups uint64) {
	f.inodes.forget(id, lookups)
}

func (f *fileSystem) GetAttr(interrupt <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	ctx, end := f.begin(interrupt, &in.InHeader)
	defer end()
	inode, node, err := f.inodes.resolve(ctx, in.NodeId)
	var attr vfs.Attr
	if err == nil {
		attr, err = node.Attr(ctx)
	}
	if err != nil {
		return f.failed(ctx, "stat", inode.path(), err)
	}
	if _, isStream := node.(vfs.Stream); isStream && f.caller(&in.InHeader).need() == needsSizeHint {
		attr.Size = hintedSize
	}
	f.exposeSplices(inode)
	out.SetTimeout(inode.lifetime())
	f.fillAttr(&out.Attr, inode, attr)
	return fuse.OK
}

// lifetime is how long the kernel may trust an inode's name and attributes.
// Changing directories get a moment, which spares a request for each step of
// every path. That hides no commit, since their listings are never cached.
func (n *inode) lifetime() time.Duration {
	switch {
	case n.dependsOnCaller:
		return 0
	case n.immutable:
		return 365 * 24 * time.Hour
	case n.kind == vfs.KindFile:
		return 0
	}
	return briefly
}

func (f *fileSystem) fillAttr(out *fuse.Attr, n *inode, attr vfs.Attr) {
	size := uint64(n.promise(attr.Size))
	*out = fuse.Attr{
		Ino:     n.number,
		Mode:    unixType(n.kind) | uint32(n.kind.Mode().Perm()),
		Size:    size,
		Blocks:  (size - min(uint64(attr.Padding), size) + 511) / 512, // with fewer than the size needs, cp and tar look for holes
		Blksize: blockSize,
		Nlink:   1, // on a directory, tells find that subdirectories are not counted
		Owner:   f.owner,
	}
	if n.dependsOnCaller { // the kernel reads no stream ahead, so each of a program's reads is a request
		out.Blksize = maxRead
	}
	if !attr.ModTime.IsZero() {
		out.SetTimes(&attr.ModTime, &attr.ModTime, &attr.ModTime)
	}
}

func unixType(kind vfs.Kind) uint32 {
	switch kind {
	case vfs.KindDir:
		return syscall.S_IFDIR
	case vfs.KindLink:
		return syscall.S_IFLNK
	}
	return syscall.S_IFREG
}

func (f *fileSystem) Access(_ <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	inode, _ := f.inodes.get(in.NodeId)
	switch {
	case in.Mask&fuse.W_OK != 0:
		return fuse.EROFS
	case in.Mask&fuse.X_OK != 0 && inode.kind == vfs.KindFile:
		return fuse.EACCES
	}
	return fuse.OK
}

func (f *fileSystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	*out = fuse.StatfsOut{Bsize: blockSize, Frsize: blockSize, NameLen: maxNameLength}
	return fuse.OK
}

package s3server

import (
	"context"
	"fmt"
	"path"
	"strings"
	"syscall"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// etagLength is that of an MD5 sum in hex, which some clients expect.
const etagLength = 32

// An object is one version of a file. To find one builds nothing.
type object struct {
	shown
	file     vfs.File
	snapshot string

	taggable bool // it has this version in every snapshot that has its bytes
	isPinned bool // no other version can have its real path
	isNamed  bool // nor its key, which carries the version

	// These are set by measure.
	size     int64
	modified time.Time
}

// etag ends as that of an upload in parts does, or rclone would take it for an MD5 sum.
func (o *object) etag() string { return `"` + o.version + `-1"` }

func (o *object) mayChangeAt(key string) bool { return !o.isNamed && (o.real != key || !o.isPinned) }

// objectAt returns what a path leads to now.
func (c *call) objectAt(ctx context.Context, key string) (*object, error) {
	dir, name := path.Split(key)
	parent, err := c.folderAt(ctx, dir)
	if err != nil {
		return nil, err
	}
	return c.objectIn(ctx, parent, name)
}

func (c *call) objectIn(ctx context.Context, parent folder, name string) (*object, error) {
	if name == "" {
		return nil, errFolder(parent.key, strings.TrimSuffix(parent.real, "/"))
	}
	key, realPath := parent.key+name, parent.real+name
	node, err := parent.Lookup(ctx, name)
	if err == nil && vfs.KindOf(node) == vfs.KindLink {
		node, realPath, err = vfs.Walk(ctx, c.top, realPath)
	}
	if err != nil {
		return nil, err
	}
	if vfs.KindOf(node) == vfs.KindDir {
		return nil, errFolder(key, realPath)
	}
	if dir, _ := path.Split(realPath); dir != parent.real {
		parent, err = c.folderAt(ctx, dir)
	}
	if err != nil {
		return nil, vanished(err)
	}
	o, err := newObject(ctx, parent, node, realPath)
	return o, vanished(err)
}

func newObject(ctx context.Context, parent folder, node vfs.Node, realPath string) (*object, error) {
	around, err := parent.Attr(ctx)
	if err != nil {
		return nil, err
	}
	file, err := pin(ctx, node)
	if err != nil {
		return nil, err
	}
	version := file.Version()
	return &object{
		shown: shown{version.Digest[:etagLength], realPath}, file: file, snapshot: vfs.SnapshotOf(parent.Dir), size: unknownSize,
		taggable: version.Portable, isNamed: version.Named,
		// A report may follow its table, and so may any file of a table that its catalog plans.
		isPinned: version.Portable && around.Immutable,
	}, nil
}

// A folderError is the failure to read a folder as an object.
type folderError struct{ key, real string }

func (e folderError) Error() string { return fmt.Sprintf("%q is a folder: list it as a prefix", e.key) }
func (folderError) Unwrap() error   { return syscall.EISDIR }

func errFolder(key, realPath string) error { return &refusal{folderError{key, realPath}, noSuchKey} }

// measure may have to build the file.
func (o *object) measure(ctx context.Context) error {
	attr, err := o.file.Attr(ctx)
	if err != nil {
		return vanished(err)
	}
	o.size, o.modified = attr.Size, attr.ModTime.Truncate(time.Second)
	return nil
}

// date makes the time of a key that can change follow the key and not its bytes, whose time a rollback would take back.
func (c *call) date(ctx context.Context, key string, o *object, u *use) {
	if o.real != key {
		o.modified = later(o.modified, c.lastUpdate(ctx, o.real).Truncate(time.Second))
	}
	o.modified = u.date(o.modified)
}

// lastUpdate is the time of the last directory on a real path that can change, which is that of its table's state.
func (c *call) lastUpdate(ctx context.Context, realPath string) (at time.Time) {
	dir := c.top
	for name := range strings.SplitSeq(realPath, "/") {
		attr, err := dir.Attr(ctx)
		if err != nil || attr.Immutable {
			break
		}
		at = attr.ModTime
		node, _ := dir.Lookup(ctx, name)
		next, isDir := node.(vfs.Dir)
		if !isDir {
			break
		}
		dir = next
	}
	return at
}

// open returns the contents, whose size is the one that was measured.
func (o *object) open(ctx context.Context) (storage.File, error) {
	contents, err := o.file.Open(ctx)
	if err != nil {
		return nil, vanished(err)
	}
	if size := contents.Size(); size != o.size {
		contents.Close()
		return nil, fault.Stale("it has %d bytes, and not the %d that its metadata promised; list it again", size, o.size)
	}
	return contents, nil
}

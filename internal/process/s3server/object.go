package s3server

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"regexp"
	"strings"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// An object is one version of a file.
type object struct {
	file     vfs.File
	real     string // its path, with no link in it
	size     int64
	modified time.Time

	// version is 32 hex digits that name the bytes.
	version string

	// portable is set if every snapshot that has these bytes gives them this version.
	portable bool

	// fixed is set if the file always has these bytes, and replaceable if real may still pass to another file.
	fixed, replaceable bool
}

// etag ends as that of an upload in parts does, or rclone would take it for an MD5 sum.
func (o *object) etag() string { return `"` + o.version + `-1"` }

// tagLength is how much of its version a key can carry.
const tagLength = 12

var taggedName = regexp.MustCompile(`^([^.]+)\.v([0-9a-f]{12})(\..+)$`)

// tagged puts the version before the first dot of a name, so that the name keeps its ending and its place in the order.
func (o *object) tagged(name string) string {
	stem, ending, _ := strings.Cut(name, ".")
	return stem + ".v" + o.version[:tagLength] + "." + ending
}

// objectAt returns what a path leads to now.
func (s *Server) objectAt(ctx context.Context, key string) (*object, error) {
	dir, name := path.Split(key)
	parent, err := s.folderAt(ctx, dir)
	if err != nil {
		return nil, err
	}
	return s.objectIn(ctx, parent, name)
}

func (s *Server) objectIn(ctx context.Context, parent folder, name string) (*object, error) {
	if name == "" {
		return nil, errFolder(parent.key)
	}
	node, err := parent.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	o := &object{real: parent.real + name}
	exporter, _ := parent.Dir.(vfs.Exporter)
	if vfs.KindOf(node) == vfs.KindLink {
		if node, o.real, err = vfs.Walk(ctx, s.top, o.real); err != nil {
			return nil, err
		}
		exporter = nil
	}
	switch node := node.(type) {
	case vfs.File:
		o.file = node
	case vfs.Stream: // clients would believe its size of 0
		o.file, err = node.AsFile(ctx)
	default:
		return nil, errFolder(parent.key + name)
	}
	if err == nil {
		err = o.describe(ctx, exporter, name)
	}
	return o, vanished(err)
}

func errFolder(key string) error {
	return noSuchKey.because("%q is a folder: list it as a prefix", key)
}

// describe finds the size and the version. The exporter is the file's directory, or nil.
func (o *object) describe(ctx context.Context, exporter vfs.Exporter, name string) error {
	attr, err := o.file.Attr(ctx)
	if err != nil {
		return err
	}
	o.size, o.modified, o.fixed = attr.Size, attr.ModTime.Truncate(time.Second), attr.Immutable
	o.replaceable = attr.Recheck
	if !attr.Immutable {
		contents, err := o.open(ctx)
		if err != nil {
			return err
		}
		return contents.Close()
	}
	contents := o.real
	if exporter != nil {
		export, err := exporter.Export(ctx, name)
		if err != nil {
			return err
		} else if export != nil && export.Version != "" {
			contents, o.portable = export.Version, strings.Contains(name, ".")
		}
	}
	o.version = memo.KeyOf("object", contents, attr.Identity, attr.Size).String()[:32]
	return nil
}

// open returns the contents, whose size is the object's.
func (o *object) open(ctx context.Context) (storage.File, error) {
	contents, err := o.file.Open(ctx)
	if err != nil {
		return nil, vanished(err)
	}
	if !o.fixed { // it may have changed already
		err = o.measure(ctx, contents)
	} else if size := contents.Size(); size != o.size {
		err = fault.Stale("it has %d bytes, and not the %d that its metadata promised; list it again", size, o.size)
	}
	if err != nil {
		contents.Close()
		return nil, err
	}
	return contents, nil
}

// measure takes the size and the version from the bytes, for a file that may change at any time. Such files are small.
func (o *object) measure(ctx context.Context, contents storage.File) error {
	digest := sha256.New()
	err := vfs.WriteContents(ctx, digest, keptOpen{contents})
	o.size, o.version = contents.Size(), hex.EncodeToString(digest.Sum(nil)[:16])
	return err
}

type keptOpen struct{ storage.File }

func (keptOpen) Close() error { return nil }

// find returns the version that a key carries, from whichever snapshot has it, or else what the key leads to now.
func (s *Server) find(ctx context.Context, key string) (_ *object, carriesVersion bool, err error) {
	dir, name := path.Split(key)
	match := taggedName.FindStringSubmatch(name)
	if match == nil {
		o, err := s.objectAt(ctx, key)
		return o, false, err
	}
	plain, tag := dir+match[1]+match[3], match[2]
	var failure error
	for candidate := range s.listed.places(plain) {
		o, err := s.objectAt(ctx, candidate)
		if err == nil && strings.HasPrefix(o.version, tag) {
			return o, true, nil
		} else if code := codeOf(err); err != nil && code != noSuchKey && code != preconditionFailed {
			failure = err
		}
	}
	if failure != nil {
		return nil, true, failure
	}
	return nil, true, fault.Stale("the table has changed since this key was listed, and that version is no longer at hand; list %q again", dir)
}

// Package copying copies files out of a tree, so that a second run copies only what changed.
package copying

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// Options say how to copy.
type Options struct {
	// Delete removes what an earlier copy wrote and the source no longer has.
	Delete bool

	// Split, unless 0, packs the rows of a directory of parts into files of at most that many bytes.
	Split int64

	// Checksums, unless empty, is a file for sha256sum -c. It exists only while the copy is whole.
	Checksums string
}

// Progress is how far a copy has come. Work is in the units of vfs.Export's Weight.
type Progress struct {
	Files, FilesDone atomic.Int64 // Files is 0 if it is not known ahead
	Work, WorkDone   atomic.Int64
	Written          atomic.Int64
}

// A Result counts the files of a copy.
type Result struct {
	Copied, Unchanged, Deleted int

	// Outdated were written by an earlier copy, are not in the source, and are still there.
	Outdated int

	// Doubtful are the paths of such files that may have been changed since, and so are never deleted.
	Doubtful []string
}

// A Copy is one run, to one destination.
type Copy struct {
	Progress Progress

	options     Options
	destination string
}

// Begin refuses a destination that is no place for files, and removes the checksums of the last copy.
// Call it before the source is opened, so that no failure leaves them behind.
func Begin(destination string, options Options) (*Copy, error) {
	if err := checkLocal(destination); err != nil {
		return nil, err
	}
	if file := options.Checksums; file != "" {
		if err := checkLocal(file); err != nil {
			return nil, err
		}
		if isDirectory(file) || samePath(file, destination) {
			return nil, fault.Invalid("--checksums needs a file of its own, such as out/SHA256SUMS, and not %q", file)
		}
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return &Copy{options: options, destination: destination}, nil
}

var scpTarget = regexp.MustCompile(`^[\w.-]+@[\w.-]+:`)

// checkLocal refuses what another tool would take for a server or a stream. As a path it would work, and deliver nothing.
func checkLocal(name string) error {
	info, err := os.Stat(name)
	isSpecial := err == nil && !info.IsDir() && (!info.Mode().IsRegular() || filepath.Dir(name) == "/dev")
	switch {
	case name == "":
		return fault.Invalid("the destination is empty: name a directory or a file")
	case name == "-" || isSpecial:
		return fault.Invalid("cp writes only plain files, and not to %q; to print a file, use `icebergfs cat SOURCE PATH`", name)
	case len(storage.Scheme(name)) > 1 || scpTarget.MatchString(name): // one letter is a drive
		return fault.Invalid("cp writes only to a path on this machine, and %q is not one; copy to a directory, "+
			"and send that on with `aws s3 sync`, rclone or rsync", storage.Redact(name))
	}
	return nil
}

func isDirectory(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir() || strings.HasSuffix(filepath.ToSlash(name), "/")
}

func samePath(a, b string) bool {
	a, errA := filepath.Abs(a)
	b, errB := filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}

// Run copies a file or a directory of a tree. The path's links are followed once, so all of it is of one snapshot.
func (c *Copy) Run(ctx context.Context, root vfs.Dir, source string) (Result, error) {
	node, realPath, err := vfs.Walk(ctx, root, source)
	if err != nil {
		return Result{}, err
	}
	dir, isDir := node.(vfs.Dir)
	switch {
	case isDir && realPath == ".":
		return Result{}, fault.Invalid("name a view to copy, such as current or where.region.eq.eu/parquet")
	case isDir:
		return c.copyDir(ctx, dir)
	case c.options.Delete:
		return Result{}, fault.Invalid("--delete is for a directory, and %q is a file", source)
	case c.options.Split > 0:
		return Result{}, errNotParts()
	}
	parent, _, err := vfs.Walk(ctx, root, path.Dir(realPath))
	if err != nil {
		return Result{}, err
	}
	destination := c.destination
	if isDirectory(destination) {
		destination = filepath.Join(destination, path.Base(source))
	}
	return Result{Copied: 1}, c.copyFile(ctx, item{dir: parent.(vfs.Dir), path: path.Base(realPath)}, destination)
}

func (c *Copy) copyFile(ctx context.Context, it item, destination string) error {
	file, err := it.export(ctx)
	if err != nil {
		return err
	}
	c.Progress.Files.Store(1)
	c.Progress.Work.Store(file.Weight)
	if err := c.writeAlone(ctx, destination, file, &c.Progress); err != nil {
		return err
	}
	return c.writeChecksums(ctx, filepath.Dir(destination), []string{filepath.Base(destination)})
}

func openRoot(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

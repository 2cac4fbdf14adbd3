// Package copying copies files out of a tree, so that a second run copies only what changed.
package copying

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/vfs"
)

// Options say how to copy a directory.
type Options struct {
	// Delete removes what an earlier copy wrote and the source no longer has.
	Delete bool

	// Progress, unless nil, is kept up to date.
	Progress *Progress
}

// Progress is how far a copy has come. Work is in the units of vfs.Export's Weight.
type Progress struct {
	Files, FilesDone atomic.Int64
	Work, WorkDone   atomic.Int64
	Written          atomic.Int64
}

// A Result counts the files of a copy.
type Result struct {
	Copied, Unchanged, Deleted int

	// Outdated were written by an earlier copy, are not in the source, and are still there.
	Outdated int
}

// An item is a file to copy. Its contents are found again when their turn comes, so a million take little memory.
type item struct {
	dir  vfs.Dir
	path string // below the destination, with slashes
}

// Copy copies a file or a directory of a tree. The path's links are followed once, so all of it is of one snapshot.
func Copy(ctx context.Context, root vfs.Dir, source, destination string, options Options) (Result, error) {
	options.Progress = cmp.Or(options.Progress, new(Progress))
	node, realPath, err := vfs.Walk(ctx, root, source)
	if err != nil {
		return Result{}, err
	}
	if dir, ok := node.(vfs.Dir); ok {
		if realPath == "." {
			return Result{}, fault.Invalid("name a view to copy, such as current or where.region.eq.eu/parquet")
		}
		return copyDir(ctx, dir, destination, options)
	}
	if options.Delete {
		return Result{}, fault.Invalid("--delete is for a directory, and %q is a file", source)
	}
	parent, _, err := vfs.Walk(ctx, root, path.Dir(realPath))
	if err != nil {
		return Result{}, err
	}
	if info, err := os.Stat(destination); err == nil && info.IsDir() || strings.HasSuffix(filepath.ToSlash(destination), "/") {
		destination = filepath.Join(destination, path.Base(source))
	}
	return Result{Copied: 1}, copyFile(ctx, parent.(vfs.Dir), path.Base(realPath), destination, options.Progress)
}

func copyFile(ctx context.Context, dir vfs.Dir, name, destination string, progress *Progress) error {
	file, err := export(ctx, dir, name)
	if err != nil {
		return err
	}
	to, err := openRoot(filepath.Dir(destination))
	if err != nil {
		return err
	}
	defer to.Close()
	progress.Files.Store(1)
	progress.Work.Store(file.Weight)
	return write(ctx, to, temporaryName(), filepath.Base(destination), file, progress, nil)
}

func copyDir(ctx context.Context, dir vfs.Dir, destination string, options Options) (result Result, err error) {
	// Everything is listed first, so a source that cannot be copied leaves the destination as it was.
	items, err := list(ctx, nil, dir, ".")
	if err != nil {
		return result, err
	}
	to, err := openRoot(destination)
	if err != nil {
		return result, err
	}
	defer to.Close()
	log, err := openLedger(to)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, log.close()) }()

	wanted := make(map[string]bool, len(items))
	var changed []item
	for _, it := range items {
		file, err := export(ctx, it.dir, path.Base(it.path))
		if err != nil {
			return result, err
		}
		if wanted[it.path] = true; file.Version == "" || log.versionOf(it.path) != file.Version {
			changed = append(changed, it)
			options.Progress.Work.Add(file.Weight)
		}
	}
	options.Progress.Files.Store(int64(len(changed)))
	if err := copyAll(ctx, to, log, changed, options.Progress); err != nil {
		return result, err
	}
	result = Result{Copied: len(changed), Unchanged: len(items) - len(changed)}
	outdated := log.written(func(path string) bool { return !wanted[path] })
	if !options.Delete {
		result.Outdated = len(outdated)
		return result, nil
	}
	result.Deleted = len(outdated)
	return result, remove(to, outdated)
}

func openRoot(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// list appends the files below a directory.
func list(ctx context.Context, items []item, dir vfs.Dir, below string) ([]item, error) {
	listing, err := dir.List(ctx)
	if err != nil {
		return nil, err
	}
	for i := range listing.Len() {
		entry, err := listing.Entry(ctx, i)
		if err != nil {
			return nil, err
		}
		name := path.Join(below, entry.Name)
		switch entry.Kind {
		case vfs.KindLink:
			return nil, fault.Invalid("%q is a link, which a copy cannot hold; name a view, such as current or tags/audited", name)
		case vfs.KindFile:
			items = append(items, item{dir: dir, path: name})
		case vfs.KindDir:
			child, err := dir.Lookup(ctx, entry.Name)
			if err == nil {
				items, err = list(ctx, items, child.(vfs.Dir), name)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return items, nil
}

func export(ctx context.Context, dir vfs.Dir, name string) (*vfs.Export, error) {
	if exporter, ok := dir.(vfs.Exporter); ok {
		if file, err := exporter.Export(ctx, name); file != nil || err != nil {
			return file, err
		}
	}
	node, err := dir.Lookup(ctx, name)
	return &vfs.Export{Write: func(ctx context.Context, w io.Writer) error { return vfs.Write(ctx, w, node) }}, err
}

func copyAll(ctx context.Context, to *os.Root, log *ledger, items []item, progress *Progress) error {
	workers := max(2*parallel.Cores, 8) // some of them wait for storage
	err := parallel.Each(ctx, len(items), workers, func(ctx context.Context, i int) error {
		it := items[i]
		file, err := export(ctx, it.dir, path.Base(it.path))
		if err != nil {
			return err
		}
		return write(ctx, to, path.Join(stateDir, temporaryName()), it.path, file, progress, log)
	})
	return cmp.Or(err, ctx.Err())
}

// remove deletes files, and the folders that they leave empty.
func remove(to *os.Root, paths []string) error {
	for _, name := range paths {
		if err := to.Remove(name); err != nil {
			return err
		}
		for dir := path.Dir(name); dir != "." && to.Remove(dir) == nil; dir = path.Dir(dir) {
			continue
		}
	}
	return nil
}

// Package allow confines the local files that a table may name to the
// directories that the user has allowed.
package allow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage/local"
)

var errNotAllowed = fault.Denied("this table may not name local files there; to let it, give --allow-path with their directory")

// Dirs is a set of allowed directories. An empty one allows nothing.
type Dirs struct {
	roots []*os.Root // each named by its real path
}

// Open opens the directories, which are paths or file: URIs.
func Open(dirs []string) (*Dirs, error) {
	d := &Dirs{}
	for _, dir := range dirs {
		root, err := openRoot(dir)
		if err != nil {
			d.Close()
			return nil, fault.Invalid("--allow-path %s: %v", dir, err)
		}
		d.roots = append(d.roots, root)
	}
	return d, nil
}

func openRoot(dir string) (*os.Root, error) {
	path, err := local.Path(dir)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	return os.OpenRoot(resolve(path))
}

// Store returns the store of the allowed files.
func (d *Dirs) Store() local.Store { return local.Store{OpenFile: d.openFile} }

// Close closes the directories.
func (d *Dirs) Close() {
	for _, root := range d.roots {
		root.Close()
	}
}

// Covers reports whether a path lies under one of the directories.
func (d *Dirs) Covers(path string) bool {
	return slices.ContainsFunc(d.roots, func(root *os.Root) bool {
		return strings.HasPrefix(asPrefix(path), withSlash(root.Name()))
	})
}

// openFile resolves a path only to choose a root. The root opens it, and
// refuses to leave its directory even if a link has been swapped in since.
func (d *Dirs) openFile(path string, flags int) (*os.File, error) {
	resolved := asPrefix(path)
	for _, root := range d.roots {
		inside, found := strings.CutPrefix(resolved, withSlash(root.Name()))
		if !found {
			continue
		}
		file, err := root.OpenFile("./"+strings.TrimSuffix(inside, "/"), flags, 0)
		if !isEscape(err) {
			return file, err
		}
	}
	return nil, errNotAllowed
}

// isEscape tells the only failure of a root that is not the system's.
func isEscape(err error) bool {
	_, fromSystem := errors.AsType[syscall.Errno](err)
	return err != nil && !fromSystem && !errors.Is(err, fs.ErrClosed)
}

// resolve makes a path absolute and follows its links and dots as far as it
// exists. It does not clean the path first: link/.. is not the link's directory.
func resolve(path string) string {
	if !filepath.IsAbs(path) {
		dir, _ := os.Getwd()
		path = dir + "/" + path
	}
	const longestPath = 4096
	for end := len(path); end > 0 && end <= longestPath; end = strings.LastIndexByte(path[:end], '/') {
		if resolved, err := filepath.EvalSymlinks(path[:end]); err == nil {
			return strings.Replace(resolved+path[end:], "//", "/", 1)
		}
	}
	return path
}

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

var errNotItsOwn = fault.Denied("under --keys or --path, a table may name local files only in its own directory, " +
	"or under an --allow-path and in no other table's directory")

// Apart is Store for a table whose readers may not see the other tables. It opens only what lies in own, which
// may be empty, or under one of shared. It opens nothing in another table's directory, which is any that has a metadata/.
func (d *Dirs) Apart(own string, shared []string) local.Store {
	var dirs []string
	for _, uri := range shared {
		path, _ := local.Path(uri) // Open has checked it
		dirs = append(dirs, asPrefix(path))
	}
	if own != "" {
		own = asPrefix(own)
		dirs = append(dirs, own)
	}
	return local.Store{OpenFile: func(path string, flags int) (*os.File, error) {
		path = asPrefix(path)
		if !slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path, dir) }) {
			return nil, errNotItsOwn
		}
		for _, root := range d.roots {
			if top := withSlash(root.Name()); strings.HasPrefix(path, top) {
				return openApart(root, top, path[len(top):], own, flags)
			}
		}
		return nil, errNotAllowed
	}}
}

func asPrefix(path string) string { return withSlash(resolve(path)) }

func withSlash(path string) string { return strings.TrimSuffix(filepath.ToSlash(path), "/") + "/" }

// openApart opens what is below a directory, whose real path is at. Each directory on the way
// becomes a root in turn, so that a link which has been swapped in cannot lead sideways.
func openApart(dir *os.Root, at, below, own string, flags int) (*os.File, error) {
	leadsToOwn := strings.HasPrefix(own, at) && strings.HasPrefix(at+below, own)
	if !leadsToOwn && isTable(dir) {
		return nil, errNotItsOwn
	}
	name, rest, _ := strings.Cut(below, "/")
	info, err := dir.Lstat("./" + name)
	switch {
	case err != nil:
		return nil, refuseEscape(err)
	case below == "" || rest == "" && !info.IsDir():
		file, err := dir.OpenFile("./"+name, flags, 0)
		return file, refuseEscape(err)
	case !info.IsDir():
		return nil, syscall.ENOTDIR
	}
	next, err := dir.OpenRoot(name)
	if err != nil {
		return nil, refuseEscape(err)
	}
	defer next.Close()
	return openApart(next, at+name+"/", rest, own, flags)
}

func isTable(dir *os.Root) bool {
	info, err := dir.Lstat("metadata")
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return !info.Mode().IsRegular()
}

func refuseEscape(err error) error {
	if isEscape(err) {
		return errNotItsOwn
	}
	return err
}

package s3server

import (
	"context"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/vfs"
)

// A folder is a directory, by the prefix of its keys and by that of its real path. Both are empty or end in a slash.
type folder struct {
	vfs.Dir
	key, real string
	names     string // the digest of the listing that a page is walking, if that has one
}

// moves reports whether a link leads to the folder.
func (f folder) moves() bool { return f.key != f.real }

// identity tells the folder from another that had its real path, and is empty if the tree does not.
func (f folder) identity(ctx context.Context) (string, error) {
	attr, err := f.Attr(ctx)
	if attr.Identity == "" {
		return "", err
	}
	return memo.KeyOf("folder", attr.Identity).String()[:tagLength], err
}

// folderAt resolves a prefix that is empty or ends in a slash.
func (c *call) folderAt(ctx context.Context, prefix string) (folder, error) {
	if strings.Contains("/"+prefix, "//") {
		return folder{}, fault.NotFound("%q holds an empty name", prefix)
	}
	node, realPath, err := vfs.Walk(ctx, c.top, prefix)
	if err != nil {
		return folder{}, err
	}
	if realPath == "." {
		return folder{Dir: node.(vfs.Dir), key: prefix}, nil
	}
	return folder{Dir: node.(vfs.Dir), key: prefix, real: realPath + "/"}, nil // Walk has checked the kind, for the last slash
}

// child takes the name of a folder that is no link, with its slash.
func (f folder) child(ctx context.Context, name string) (folder, error) {
	node, _, err := vfs.Walk(ctx, f.Dir, name)
	if err != nil {
		return folder{}, err
	}
	return folder{Dir: node.(vfs.Dir), key: f.key + name, real: f.real + name}, nil
}

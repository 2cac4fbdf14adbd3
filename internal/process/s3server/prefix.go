package s3server

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"

	"icebergfs/internal/vfs"
)

// In S3 a prefix is only text, and one that no key has lists as empty. But `sync --delete` would then take
// a missing tag or a misspelt filter for a table with no rows. So only what is not a mistake lists as empty.

// probed are the folders that readers look for beside any path, to tell what kind of table it holds.
var probed = []string{"_spark_metadata", "_delta_log", ".hoodie"}

// failedAt returns the error of a new listing whose folder could not be found, or nil if it is to be empty.
func (p *page) failedAt(ctx context.Context, dir string, err error) error {
	if isMissing(err) && (p.asksIfItExists() || errors.Is(err, vfs.ErrNoRows) || p.isProbe(ctx, dir)) {
		return nil
	}
	if isGone(err) {
		return invalidArgument.because("%q cannot be listed: %w", dir, err)
	}
	return err
}

// asksIfItExists knows the listing that stands in for stat. Hadoop's asks for two keys, since one may be a folder's marker.
func (l listRequest) asksIfItExists() bool {
	return l.maxKeys == 1 || l.maxKeys == 2 && l.delimiter == "/"
}

// isProbe reports whether a prefix fails at a name that only a program would try: a key with a slash after it, or a hidden folder.
func (c *call) isProbe(ctx context.Context, prefix string) bool {
	parent := folder{Dir: c.top}
	for name := range strings.SplitSeq(prefix, "/") {
		f, err := c.folderAt(ctx, parent.key+name+"/")
		if err == nil {
			parent = f
			continue
		}
		if errors.Is(err, syscall.ENOTDIR) || taggedName.MatchString(name) {
			rest := prefix[len(parent.key+name+"/"):]
			return rest == "" || isHidden(rest)
		}
		attr, _ := parent.Attr(ctx) // where names come and go, a table or a tag may have one that looks hidden
		return slices.Contains(probed, name) || isHidden(name) && attr.Immutable
	}
	return false
}

func isHidden(name string) bool { return strings.IndexAny(name, "._") == 0 }

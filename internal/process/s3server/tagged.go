package s3server

import (
	"context"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"icebergfs/internal/base/fault"
)

// Under a link, a data file or a part is listed as <stem>.v<version>.<ending>. The version names the bytes
// and not the snapshot, so a file that a commit leaves alone keeps its key, and a sync does not fetch it again.

const (
	// tagLength is how much of its version a key can carry.
	tagLength = 12

	maxListedDirs = 1024
)

var taggedName = regexp.MustCompile(`^([^.]+)\.v([0-9a-f]{12})(\..+)$`)

// tag puts the version before the first dot of a name, so that the name keeps its ending and its place in the order.
func (o *object) tag(name string) string {
	o.isNamed = true
	stem, ending, _ := strings.Cut(name, ".")
	return stem + ".v" + o.version[:tagLength] + "." + ending
}

// untag returns a name as it is, and no version, if it carries none.
func untag(name string) (plain, version string) {
	if match := taggedName.FindStringSubmatch(name); match != nil {
		return match[1] + match[3], match[2]
	}
	return name, ""
}

// find returns the version that a key carries, from whichever snapshot has it, or else what the key leads to now.
func (c *call) find(ctx context.Context, key string) (*object, error) {
	dir, name := path.Split(key)
	plain, version := untag(name)
	if version == "" {
		return c.objectAt(ctx, key)
	}
	var failure error
	for candidate := range c.listed.places(dir + plain) {
		o, err := c.objectAt(ctx, candidate)
		if err == nil && strings.HasPrefix(o.version, version) {
			o.isNamed = true
			return o, nil
		}
		if err != nil && !isGone(err) {
			failure = err
		}
	}
	if failure != nil {
		return nil, failure
	}
	return nil, fault.Stale("the table has changed since this key was listed, and that version is no longer at hand; list %q again", dir)
}

// listedDirs remembers where the moving prefixes that were listed lately led.
type listedDirs struct {
	recent *lru.Cache[listedDir, struct{}]
}

type listedDir struct{ key, real string }

func newListedDirs() listedDirs {
	recent, _ := lru.New[listedDir, struct{}](maxListedDirs) // fails only for a size below 1
	return listedDirs{recent}
}

func (l listedDirs) add(f folder) { l.recent.Add(listedDir{f.key, f.real}, struct{}{}) }

// places yields a key, and then the paths that it had in listings, the latest first.
func (l listedDirs) places(key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(key) {
			return
		}
		for _, dir := range slices.Backward(l.recent.Keys()) {
			if rest, ok := strings.CutPrefix(key, dir.key); ok && !yield(dir.real+rest) {
				return
			}
		}
	}
}

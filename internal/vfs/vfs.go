// Package vfs describes a read-only tree whose operations take a context.
// snapshotview builds such a tree; fusefs and the commands walk it.
package vfs

import (
	"context"
	"errors"
	"io"
	"time"

	"icebergfs/internal/storage"
)

// A Node is a Dir, a Link, a File or a Stream. Nodes are small and are made
// anew by each lookup; what is costly lives in a cache. All are safe for
// concurrent use, and a context covers one call only.
type Node interface {
	Attr(ctx context.Context) (Attr, error)
}

// Attr is what stat shows of a node.
type Attr struct {
	Size    int64
	ModTime time.Time

	// Padding is about how much of a File's Size is holes. Its contents may then be a storage.Sparse.
	Padding int64

	// Immutable promises that a node of this name and Identity always has the
	// same contents or listing. The size may still grow at Open.
	Immutable bool

	// Identity, if set, tells this node from an earlier one at the same path,
	// as a uuid does for a table that was dropped and made again. A File that
	// another has replaced fails to open with ESTALE, on which the kernel looks
	// its name up again.
	Identity string

	// Recheck is set on an Immutable node whose name may vanish, or pass to a
	// node of another Identity. The kernel then keeps the contents, but trusts
	// the name only briefly, so that stat too sees the change.
	Recheck bool
}

// A Dir may resolve names that it does not list.
type Dir interface {
	Node
	Lookup(ctx context.Context, name string) (Node, error)
	List(ctx context.Context) (Listing, error)
}

// A Listing is a directory's entries at one moment, in a fixed order.
type Listing interface {
	Len() int

	// Entry is cheapest when called in order. It can fail only where a huge
	// listing has to read again what the cache has dropped.
	Entry(ctx context.Context, i int) (Entry, error)
}

// Entries is a Listing that is held whole.
type Entries []Entry

// Len implements Listing.
func (e Entries) Len() int { return len(e) }

// Entry implements Listing.
func (e Entries) Entry(_ context.Context, i int) (Entry, error) { return e[i], nil }

// An Entry is a name in a Listing.
type Entry struct {
	Name string
	Kind Kind
}

// A Kind is the type of an entry.
type Kind uint8

// The kinds of entry. A Stream counts as a file.
const (
	KindFile Kind = iota
	KindDir
	KindLink
)

// A Link is a symbolic link. Its target may change between calls.
type Link interface {
	Node
	Target(ctx context.Context) (string, error)
}

// A File has a size and can be read at any offset.
type File interface {
	Node

	// Open returns contents that stay the same until Close. Their Size is the
	// true one: it can differ from Attr's for a file that is not Immutable, and
	// exceed it for one that is. They may be a storage.Descriptor.
	Open(ctx context.Context) (storage.File, error)
}

// A Versioned is a File that can name its bytes without making them. Every Immutable file of our own trees is one.
type Versioned interface {
	File
	Version() Version
}

// A Version names the bytes of a file. Two files of one Digest have the same bytes, in any process.
type Version struct {
	Digest   string // 64 hex digits
	Portable bool   // the file has this version in each snapshot that leaves it unchanged
	Named    bool   // a file of this name has this version in every snapshot, so the name needs nothing added
}

// A Stream has size 0 and can be read only from start to end.
type Stream interface {
	Node
	OpenStream(ctx context.Context) (StreamReader, error)

	// AsFile returns the same bytes with a size, for a reader that needs one.
	// The File's Attr may have to produce them all.
	AsFile(ctx context.Context) (File, error)
}

// A StreamReader is one pass over a Stream, for one goroutine at a time.
type StreamReader interface {
	// Read is io.Reader with a context. A cancelled call loses no bytes. Any
	// other error is returned by every later call too.
	Read(ctx context.Context, p []byte) (int, error)

	// Close stops the work behind the stream.
	Close() error
}

// An Explainer is a node that can show the funnel behind it.
type Explainer interface {
	Explain(ctx context.Context) (string, error)
}

// An OfSnapshot is a Dir that shows one snapshot, or a range that ends at one.
type OfSnapshot interface {
	SnapshotID() string
}

// SnapshotOf returns the id of a directory's snapshot, and is empty if it has none.
func SnapshotOf(dir Dir) string {
	if of, ok := dir.(OfSnapshot); ok {
		return of.SnapshotID()
	}
	return ""
}

// ErrNoRows is in the miss of a Hive folder whose name is sound, and whose value no row has.
var ErrNoRows = errors.New("there are folders only for the values that are listed here")

// A Root is the top of a tree.
type Root interface {
	Dir

	// Mounted returns one of the tree's directories (a path with no links in it,
	// "." for itself) as it is to be shown at a mount point. The tree does not change.
	Mounted(ctx context.Context, mountPoint, subtree string) (Dir, error)

	// Failed records a failed operation for errors.log, since the kernel passes
	// on only an errno. It leaves out what is not worth a line.
	Failed(operation, path string, err error)

	// Lag is how long a link's target may go on being used without asking again.
	Lag() time.Duration

	// Counters returns the counters and gauges of stats.json.
	Counters() map[string]int64
}

// A Wrappable is a Root that may be mounted from behind someone's own fs.FS. Calls that come through such
// a wrapper do not say which mount they serve, so the paths in files.txt are those of the latest.
type Wrappable interface {
	// MountedInWrapper does nothing if the subtree is the wrapper's own.
	MountedInWrapper(ctx context.Context, mountPoint, subtree string)
}

// An Exporter is a Dir that can hand some of its files to a copy more cheaply
// than through stat and Open, which may have to build and keep them.
type Exporter interface {
	// Export returns nil for a name that is not such a file.
	Export(ctx context.Context, name string) (*Export, error)
}

// An Export is a file on its way out of the tree.
type Export struct {
	// Version, unless empty, is the same in any process just when the contents are.
	Version string

	Weight  int64 // about how much work it is, in stored bytes
	ModTime time.Time

	// Write writes the contents with no padding.
	Write WriteFunc
}

// A WriteFunc writes a whole file.
type WriteFunc = func(context.Context, io.Writer) error

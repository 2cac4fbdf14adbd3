package fusefs

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"
	"math"
	"path"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/hanwen/go-fuse/v2/fuse"

	"icebergfs/internal/vfs"
)

// The life of an inode.
//
// The kernel does not send paths. It looks a name up in a directory, gets an
// id, and uses that for stat, open and read. It also caches under that id: the
// name for as long as the reply allows, the attributes likewise, and the pages
// of a file until it needs the memory. So an id must never come to stand for
// other bytes than the kernel may be holding. All below follows from that.
//
// Birth. Only a lookup makes an inode; a listing does not. The id is a hash of
// the parent's id, the name and the node's Identity (see vfs.Attr). The same
// name with another Identity, such as a table dropped and made again, is thus
// another inode with no cached pages, and so is everything below it. The number
// that stat shows is a separate hash, the same on every mount.
//
// Trust. What the kernel may keep depends on the node:
//
//	node                    name      attributes  contents
//	Immutable               a year    a year      kept
//	Immutable and Recheck   a second  a year      kept
//	changing dir            a second  a second    asked for each time
//	changing link           Root.Lag  a second    kept: see link.go
//	changing file           never     never       asked for each time
//	stream                  never     never       asked for each time
//
// A changing file gets a new inode at the first lookup after each open, so that
// fstat goes on describing the bytes that each opener reads. A stream's name is
// not trusted because the answer depends on who asks: see programs.go.
//
// Replacement. An Immutable file can be outdated while the kernel still trusts
// its name, as export.csv is when the table's name mapping is corrected. To
// serve the new bytes under the old id would mix them with cached pages. So the
// old node fails to open with ESTALE. Linux takes that to mean that a cached
// name misled it, and walks the path once more with every name looked up anew.
// That finds the new Identity and so a new inode, and the program sees only an
// open that worked. Whoever has the old file open goes on reading it. A plain
// stat never reaches us while the name is trusted, which is what Recheck is
// for. If the second open fails with ESTALE too, as for a file that has
// expired, the program gets the error.
//
// Death. Each lookup that succeeds gives the kernel one reference, and it hands
// them back with FORGET when it drops the name and nobody has the file open.
// At none, the inode leaves the table. The kernel does that unasked only when
// the machine is short of memory, so above Options.MaxInodes we ask it to
// forget the oldest: see prune.go.

// An inode is a name that the kernel has looked up and not yet forgotten.
type inode struct {
	parent    *inode
	name      string // at the root, the path of the mounted subtree
	id        uint64 // the kernel's handle on it, valid for this mount only
	number    uint64 // what stat shows, the same on every mount
	seed      uint64 // number and identity, from which the children's numbers come
	kind      vfs.Kind
	immutable bool

	dependsOnCaller bool // a stream, or the file that stands in its place

	promised atomic.Int64              // the size that the kernel was last told
	opened   atomic.Pointer[openState] // nil until a file's first open
	streamed atomic.Bool               // set at a stream's first open

	// Guarded by the table's lock.
	node    vfs.Node // from the latest lookup; of an immutable file, nil until it is needed
	lookups uint64   // references that the kernel holds
	used    uint64   // the table's clock at the latest lookup
}

// path is the inode's place in the tree.
func (n *inode) path() string {
	if n.parent == nil {
		return n.name
	}
	return path.Join(n.parent.path(), n.name)
}

func (n *inode) pathInMount() string {
	if n.parent == nil {
		return "."
	}
	return path.Join(n.parent.pathInMount(), n.name)
}

// childNumber needs no lookup, so a listing shows the same number as stat.
func (n *inode) childNumber(name string) uint64 {
	return mix(n.seed, name)
}

// mix hashes to 63 bits, since some programs keep inode numbers signed, and
// never to 0, which marks a deleted entry.
func mix(seed uint64, text string) uint64 {
	var buffer [128]byte
	input := append(binary.LittleEndian.AppendUint64(buffer[:0], seed), text...)
	return max(xxhash.Sum64(input)>>1, 1)
}

// An inodeTable holds the inodes that the kernel knows, by id. An id is a hash
// of the parent and the name, so that one map serves lookups by either.
type inodeTable struct {
	limit    int
	hashSeed maphash.Seed

	mu    sync.RWMutex
	byID  map[uint64]*inode
	clock uint64 // counts lookups
	swept uint64 // the clock at the latest call of oldest
}

func newInodeTable(top vfs.Dir, topPath string, attr vfs.Attr, limit int) *inodeTable {
	number := mix(0, topPath)
	root := &inode{
		name: topPath, id: fuse.FUSE_ROOT_ID, number: number, seed: mix(number, attr.Identity),
		kind: vfs.KindDir, immutable: attr.Immutable, node: top, lookups: math.MaxInt64, used: math.MaxUint64,
	}
	return &inodeTable{limit: limit, hashSeed: maphash.MakeSeed(), byID: map[uint64]*inode{root.id: root}}
}

// get returns an inode that the kernel holds a reference to, and its node.
func (t *inodeTable) get(id uint64) (*inode, vfs.Node) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	n := t.byID[id]
	return n, n.node
}

// resolve is get for an inode that may be a file, and so may not hold its node
// yet. It then looks the node up and keeps it for good, so that every page that
// the kernel caches comes from the same node.
func (t *inodeTable) resolve(ctx context.Context, id uint64) (*inode, vfs.Node, error) {
	t.mu.RLock()
	n := t.byID[id]
	node, parent := n.node, cmp.Or(n.parent, n).node
	t.mu.RUnlock()
	if node != nil {
		return n, node, nil
	}
	node, err := parent.(vfs.Dir).Lookup(ctx, n.name)
	if err != nil {
		return n, nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if n.node == nil {
		n.node = node
	}
	return n, n.node, nil
}

// remember counts a lookup, making the inode if need be, and reports whether it
// is time to prune.
func (t *inodeTable) remember(parent *inode, name string, node vfs.Node, attr vfs.Attr) (n *inode, full bool) {
	number := parent.childNumber(name)
	seed := mix(number, attr.Identity)
	kind := vfs.KindOf(node)
	// The shift keeps clear of the ids that go-fuse and the kernel reserve.
	id := maphash.Comparable(t.hashSeed, [2]uint64{parent.id, seed})>>2 + fuse.FUSE_ROOT_ID + 1

	t.mu.Lock()
	defer t.mu.Unlock()
	for n = t.byID[id]; n != nil; n = t.byID[id] {
		same := n.parent == parent && n.name == name && n.seed == seed && n.kind == kind && n.immutable == attr.Immutable
		belongsToAnOpener := !n.immutable && n.opened.Load() != nil
		if same && !belongsToAnOpener {
			break
		}
		id++ // taken, so try the next
	}
	if n == nil {
		n = &inode{parent: parent, name: name, id: id, number: number, seed: seed, kind: kind, immutable: attr.Immutable}
		n.dependsOnCaller = dependsOnCaller(node)
		t.byID[id] = n
	}
	n.keep(node)
	t.clock++
	n.used = t.clock
	n.lookups++
	// Inodes in use cannot be pruned, and may keep the table full. The pause saves a sweep at every lookup then.
	rested := t.clock-t.swept > uint64(t.limit/4)
	return n, len(t.byID) > t.limit && rested
}

// keep stores the node of a lookup, unless resolve can find the same one later.
// Most immutable files are never opened, and a node is several times the size of an inode.
func (n *inode) keep(node vfs.Node) {
	isImmutableFile := n.immutable && n.kind == vfs.KindFile
	canFindAgain := n.parent.immutable && !n.dependsOnCaller
	if !isImmutableFile || n.node == nil && !canFindAgain {
		n.node = node
	}
}

func (t *inodeTable) forget(id, lookups uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := t.byID[id]; n != nil {
		if n.lookups -= min(lookups, n.lookups); n.lookups == 0 {
			delete(t.byID, id)
		}
	}
}

// oldest returns all but the inodes of the latest lookups, which number half the limit.
func (t *inodeTable) oldest() []*inode {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.swept = t.clock
	cutoff := t.clock - min(t.clock, uint64(t.limit/2))
	var old []*inode
	for _, n := range t.byID {
		if n.used <= cutoff {
			old = append(old, n)
		}
	}
	return old
}

func (t *inodeTable) len() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.byID)
}

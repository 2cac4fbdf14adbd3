package tables

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/poll"
)

// StatusDir is the one name that the top of a tree keeps for itself.
const StatusDir = ".icebergfs"

// Spell returns the name in the tree of a namespace or a table.
func Spell(name string) string {
	if name == StatusDir {
		return "~2E" + name[1:]
	}
	return escape.Name(name)
}

// minMemberLife lets a long "ls -l" finish on the listing that it began with.
const minMemberLife = time.Minute

// A Namespace holds tables and namespaces. It loads none of them.
type Namespace struct {
	Address
	set     *Set
	listing *poll.Value[[]catalog.Entry]
	members sync.Map // from a name in the catalog to its *poll.Value[catalog.Entry]
}

// Namespace returns the namespace at an address, without listing it.
func (s *Set) Namespace(at Address) *Namespace {
	if known, ok := s.namespaces.Get(at.Path); ok {
		return known
	}
	n := &Namespace{Address: at, set: s}
	n.listing = poll.New(s.Lifetime, n.list)
	s.namespaces.Add(at.Path, n)
	return n
}

// Members returns what the namespace holds, in the order of their names in the tree.
func (n *Namespace) Members(ctx context.Context) ([]catalog.Entry, error) {
	return n.listing.Get(ctx, n.set.Refresh)
}

func (n *Namespace) list(ctx context.Context, previous []catalog.Entry) ([]catalog.Entry, error) {
	found, err := n.set.Catalog.List(ctx, n.Name)
	if err != nil {
		return nil, err
	}
	// A table hides a namespace of its name.
	byName := map[string]catalog.Entry{}
	for _, e := range found {
		if e.Name != "" && !byName[e.Name].IsTable {
			byName[e.Name] = e
			n.member(e.Name).Set(e)
		}
	}
	for _, e := range previous {
		if _, remains := byName[e.Name]; !remains {
			n.members.Delete(e.Name)
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b catalog.Entry) int { return cmp.Compare(Spell(a.Name), Spell(b.Name)) }), nil
}

// Find tells what a name in the namespace stands for.
func (n *Namespace) Find(ctx context.Context, name string) (catalog.Entry, error) {
	member := n.member(name)
	found, err := member.Get(ctx, max(n.set.Refresh, minMemberLife))
	if err != nil {
		n.members.CompareAndDelete(name, member) // so that invented names take no memory
	}
	return found, err
}

func (n *Namespace) member(name string) *poll.Value[catalog.Entry] {
	known, _ := n.members.LoadOrStore(name, poll.New(n.set.Lifetime, func(ctx context.Context, _ catalog.Entry) (catalog.Entry, error) {
		return n.set.Catalog.Find(ctx, n.Child(name).Name)
	}))
	return known.(*poll.Value[catalog.Entry])
}

// Package tables follows a catalog: which namespaces and tables it has, and the
// state of each table. It asks the catalog only when someone looks.
package tables

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/poll"
	"icebergfs/internal/planning/funnel"
)

// What is remembered outside the cache is bounded by count. Each can be learnt again.
const (
	maxTables     = 10_000
	maxNamespaces = 10_000
)

// Config is what all the tables of a Set share.
type Config struct {
	Catalog  catalog.Catalog
	Env      funnel.Env
	Refresh  time.Duration   // how old an answer of the catalog may be
	Lifetime context.Context // of work that outlives a call

	// Failed is told of a failure that no caller will see.
	Failed func(operation, path string, err error)
}

// An Address is a namespace or a table: its name in the catalog, and its path in the tree.
type Address struct {
	Name catalog.Name
	Path string
}

// Child returns the address of a member of this namespace.
func (a Address) Child(name string) Address {
	return Address{append(slices.Clip(a.Name), name), path.Join(a.Path, Spell(name))}
}

// A Set is the tables and namespaces that have been looked into most recently.
type Set struct {
	Config

	mu         sync.Mutex // makes finding and adding one step
	tables     *lru.Cache[string, *Table]
	namespaces *lru.Cache[string, *Namespace]
}

// NewSet returns a Set that has asked nothing yet.
func NewSet(config Config) *Set {
	s := &Set{Config: config}
	s.tables, _ = lru.NewWithEvict(maxTables, func(_ string, t *Table) { t.release() }) // fails only for a size below 1
	s.namespaces, _ = lru.New[string, *Namespace](maxNamespaces)
	return s
}

// Table returns the table at an address, without loading it.
func (s *Set) Table(at Address) *Table {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, known := s.tables.Get(at.Path)
	if !known {
		t = &Table{Address: at, set: s}
		t.state = poll.New(s.Lifetime, t.load)
		t.memory = s.Env.Cache.Retain(strings.TrimSpace("the metadata of the table "+strings.Join(at.Name, ".")), t.state.Forget)
		s.tables.Add(at.Path, t)
	}
	return t
}

// All returns the tables that are remembered.
func (s *Set) All() []*Table { return s.tables.Values() }

// Close gives back the memory of the tables' states.
func (s *Set) Close() { s.tables.Purge() }

// retire makes the next look at a table's path start afresh.
func (s *Set) retire(t *Table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, _ := s.tables.Peek(t.Path); known == t {
		s.tables.Remove(t.Path)
	}
	t.release()
}

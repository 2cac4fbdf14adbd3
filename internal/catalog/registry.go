package catalog

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
)

// A Registry is a service that keeps only a pointer to each table's metadata
// file. Its methods are given only names that are Valid.
type Registry interface {
	// List is Catalog.List.
	List(ctx context.Context, namespace Name) ([]Entry, error)

	// Locate returns the URI of an Iceberg table's current metadata file, or a *ViewError.
	Locate(ctx context.Context, table Name) (string, error)

	// CheckNamespace fails if there is no such namespace. For the empty name it
	// fails if the service is out of reach or does not know the user.
	CheckNamespace(ctx context.Context, namespace Name) error

	Close() error
}

// FromRegistry makes a Catalog that reads each table through the Store that
// storeFor gives for its metadata file.
func FromRegistry(r Registry, storeFor func(location string) storage.Store) Catalog {
	return registered{r, storeFor}
}

type registered struct {
	Registry
	storeFor func(location string) storage.Store
}

func (r registered) List(ctx context.Context, namespace Name) ([]Entry, error) {
	if !namespace.Valid() {
		return nil, NoSuch(namespace)
	}
	entries, err := r.Registry.List(ctx, namespace)
	return Distinct(entries), err
}

func (r registered) Find(ctx context.Context, name Name) (Entry, error) {
	if !name.Valid() {
		return Entry{}, NoSuch(name)
	}
	if len(name) == 0 {
		return Entry{}, r.CheckNamespace(ctx, name)
	}
	entry := Entry{Name: name[len(name)-1]}
	_, err := r.Locate(ctx, name)
	_, isView := errors.AsType[*ViewError](err)
	if !isView && !errors.Is(err, fs.ErrNotExist) {
		entry.IsTable = true
		return entry, err
	}
	if namespaceErr := r.CheckNamespace(ctx, name); !errors.Is(namespaceErr, fs.ErrNotExist) {
		return entry, namespaceErr
	}
	if isView {
		entry.IsTable, entry.IsView = true, true
		return entry, nil
	}
	return entry, err
}

func (r registered) Load(ctx context.Context, name Name, previous *Table) (*Table, error) {
	if len(name) == 0 || !name.Valid() {
		return nil, NoSuch(name)
	}
	location, err := r.Locate(ctx, name)
	if view, ok := errors.AsType[*ViewError](err); ok && view.MetadataLocation != "" {
		_, readErr := ReadMetadata(ctx, r.storeFor(view.MetadataLocation), view.MetadataLocation)
		if stored, ok := errors.AsType[*ViewError](readErr); ok {
			view.SQL = stored.SQL
		}
	}
	switch {
	case err != nil:
		return nil, err
	case location == "":
		return nil, fault.Corrupt("the catalog has no metadata_location for the table %q", name)
	case previous != nil && previous.MetadataLocation == location:
		return previous, nil
	}
	store := r.storeFor(location)
	text, err := ReadMetadata(ctx, store, location)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Stale("the catalog has the table %q, but its metadata file is gone: %v", name, err)
	}
	if err != nil {
		return nil, err
	}
	return &Table{Metadata: text, MetadataLocation: location, Store: store}, nil
}

// String joins the levels with dots, for messages.
func (n Name) String() string { return strings.Join(n, ".") }

// Valid reports whether a service could hold the name. The kernel may look up any bytes.
func (n Name) Valid() bool {
	return !slices.ContainsFunc(n, func(level string) bool {
		return level == "" || level == "." || level == ".." || !utf8.ValidString(level) || strings.Contains(level, "\x00")
	})
}

// NoSuch is the error for a name that a catalog does not hold.
func NoSuch(name Name) error {
	return fault.NotFound("the catalog has no table or namespace %q", name)
}

// Distinct sorts entries and keeps one of each name: a table before a namespace, and that before a view.
func Distinct(entries []Entry) []Entry {
	rank := func(e Entry) int {
		switch {
		case e.IsView:
			return 2
		case e.IsTable:
			return 0
		}
		return 1
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(strings.Compare(a.Name, b.Name), rank(a)-rank(b)) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Name == b.Name })
}

// Child returns the namespace directly in parent that leads to descendant.
func Child(parent, descendant Name) (Entry, bool) {
	if len(descendant) <= len(parent) || !slices.Equal(descendant[:len(parent)], parent) {
		return Entry{}, false
	}
	return Entry{Name: descendant[len(parent)]}, descendant[len(parent)] != ""
}

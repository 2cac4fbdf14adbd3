// Package directory finds tables by path, with no catalog service: a metadata
// file, a table's directory, or a warehouse of namespaces, in any Store.
package directory

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/catalog"
	"icebergfs/internal/storage"
)

// parallelProbes bounds the requests that one listing has in flight.
const parallelProbes = 32

// A Catalog is the tables at or under one path. If the path is itself a table,
// that table has the empty name.
type Catalog struct {
	store storage.Store
	root  string
	table *tableDir // nil for a warehouse

	// tables holds the directories known to be tables, so that listing a
	// namespace again costs one request and not one for each table.
	tables sync.Map
}

var _ catalog.Catalog = (*Catalog)(nil)

// IsTable reports whether the path is one table and not a warehouse.
func (c *Catalog) IsTable() bool { return c.table != nil }

// List returns the directories in a namespace, other than hidden ones.
func (c *Catalog) List(ctx context.Context, namespace catalog.Name) ([]catalog.Entry, error) {
	if c.table != nil {
		return nil, fault.NotFound("%s is a table, not a namespace", c.root)
	}
	dir, err := c.resolve(namespace)
	if err != nil {
		return nil, err
	}
	children, err := c.store.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	children = slices.DeleteFunc(children, func(child storage.Entry) bool { return !isMember(child) })

	return parallel.Map(ctx, len(children), parallelProbes, func(ctx context.Context, i int) (entry catalog.Entry, err error) {
		entry.Name = children[i].Name
		if _, entry.IsTable = c.tables.Load(join(dir, entry.Name)); !entry.IsTable {
			entry.IsTable, err = c.classify(ctx, join(dir, entry.Name))
		}
		return entry, err
	})
}

// Find tells a table's directory from any other.
func (c *Catalog) Find(ctx context.Context, name catalog.Name) (catalog.Entry, error) {
	if len(name) == 0 {
		return catalog.Entry{IsTable: c.IsTable()}, nil
	}
	dir, err := c.resolve(name)
	if err != nil {
		return catalog.Entry{}, err
	}
	entry := catalog.Entry{Name: name[len(name)-1]}
	if entry.IsTable, err = c.classify(ctx, dir); err != nil || entry.IsTable {
		return entry, err
	}
	info, err := c.store.Stat(ctx, dir)
	if err == nil && !info.IsDir {
		err = fault.NotFound("%s is a file, not a table or a namespace", dir)
	}
	return entry, err
}

// Load reads the table's current metadata file, unless previous is still it.
func (c *Catalog) Load(ctx context.Context, name catalog.Name, previous *catalog.Table) (*catalog.Table, error) {
	if len(name) == 0 && c.table != nil {
		return c.table.load(ctx, previous)
	}
	dir, err := c.resolve(name)
	if err != nil {
		return nil, err
	}
	return tableAt(c.store, dir).load(ctx, previous)
}

// Close does nothing: the Store is the caller's.
func (c *Catalog) Close() error { return nil }

func (c *Catalog) resolve(name catalog.Name) (string, error) {
	dir := c.root
	for _, level := range name {
		if c.table != nil || !isMemberName(level) {
			return "", fault.NotFound("%s holds no table or namespace %q", dir, level)
		}
		dir = join(dir, level)
	}
	return dir, nil
}

// classify reports whether a directory is a table. One that we may not read counts
// as a table: the listing then succeeds, and whoever enters it is told why not.
func (c *Catalog) classify(ctx context.Context, dir string) (bool, error) {
	found, err := isTable(ctx, c.store, dir)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return true, nil
	case found:
		c.tables.Store(dir, true)
	case err == nil:
		c.tables.Delete(dir)
	}
	return found, err
}

// isTable looks inside metadata/, as a table or a namespace may have that name.
// Manifest lists count too: a table that lost its metadata files is to fail
// with that reason, not to pass for a namespace.
func isTable(ctx context.Context, store storage.Store, dir string) (bool, error) {
	metadataDir := join(dir, "metadata")
	if _, err := store.Stat(ctx, join(metadataDir, hintName)); err == nil {
		return true, nil
	}
	files, err := store.List(ctx, metadataDir)
	if isAbsent(err) {
		return false, nil
	}
	return slices.ContainsFunc(files, func(file storage.Entry) bool {
		return isMetadataFile(file) || strings.HasPrefix(file.Name, "snap-") && strings.HasSuffix(file.Name, ".avro")
	}), err
}

func isMember(entry storage.Entry) bool { return entry.IsDir && isMemberName(entry.Name) }

func isMemberName(name string) bool {
	return name != "" && name[0] != '.' && !strings.ContainsAny(name, "/\x00"+string(filepath.Separator))
}

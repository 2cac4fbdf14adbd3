// Package catalog is the interface through which tables are found. Its
// subpackages implement it for directories and for each catalog service.
package catalog

import (
	"context"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/base/retry"
	"icebergfs/internal/storage"
)

// A Name is the path to a namespace or a table, one level an element. Levels
// are the catalog's own text, unescaped. The empty Name is the root.
type Name []string

// An Entry is a member of a namespace.
type Entry struct {
	Name    string
	IsTable bool
	IsView  bool // it then counts as a table too, whose Load gives a *ViewError
}

// ErrRestricted is in the error for a table whose rows or columns this user may
// see only in part. No earlier state of that table may be served either.
var ErrRestricted = fault.Unsupported("has read-restrictions")

// A Catalog finds tables and never changes them. A name that it does not hold
// gives an error that matches fs.ErrNotExist. It is safe for concurrent use.
type Catalog interface {
	// List returns the namespaces, Iceberg tables and views directly in a
	// namespace, in no set order. It loads no table.
	List(ctx context.Context, namespace Name) ([]Entry, error)

	// Find tells what a name stands for without listing its neighbours, which
	// the user may not be allowed to see. A table hides a namespace of its name.
	Find(ctx context.Context, name Name) (Entry, error)

	// Load returns a table's current state. Given the result of an earlier
	// call, it returns that same pointer if nothing was committed since.
	Load(ctx context.Context, name Name, previous *Table) (*Table, error)

	Close() error
}

// A Table is one committed state of a table. It is immutable.
type Table struct {
	// Metadata is the text of the metadata file, unzipped.
	Metadata []byte

	// MetadataLocation is that file's URI. A REST catalog may leave it empty.
	MetadataLocation string

	// Dir is the directory that holds metadata/, for a table that was opened
	// by path and so may have moved. It is empty for a catalog service.
	Dir string

	// Caveat says why this state may not be the committed one, if it was chosen
	// without a catalog or a hint.
	Caveat string

	// Store reads the table's files, with its credentials and under --allow-path.
	Store storage.Store

	// Planner is set if the catalog alone may say which files hold the table's rows.
	// Store then refuses every file.
	Planner Planner

	// StoreUntried says that the catalog sent Metadata itself, so nothing has yet shown that Store works.
	StoreUntried bool

	// Version is the catalog's own token for this state, such as an ETag.
	Version string
}

// RetryPolicy is how the clients of catalogs retry. They soon give up on one that
// takes no connections, since a mount can go on serving the last state that it saw.
func RetryPolicy(counters *metrics.Set) retry.Policy {
	return retry.Policy{Counter: counters.Counter(metrics.CatalogRetries), UnreachableAttempts: 6}
}

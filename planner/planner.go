// Package planner finds the data files of an Iceberg table that can hold rows
// matching a filter. It is the funnel behind a "where=" directory, for programs
// that want the files and not a tree. It reads only metadata.
package planner

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"icebergfs/cache"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/catalog/source"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
)

// Options say how to reach a table. The zero value serves most programs.
type Options struct {
	// Properties configure catalogs and storage, under PyIceberg's names. They
	// come before PYICEBERG_* variables and the configuration file.
	Properties map[string]string

	// ConfigFile is read in place of the .pyiceberg.yaml that PyIceberg would find.
	ConfigFile string

	// AllowPaths are the local directories whose files a remote table may name.
	AllowPaths []string

	// Confined holds a local table to its own directory and AllowPaths. Set it
	// when the table is someone else's.
	Confined bool

	// Cache is closed by its owner. By default the table has one of its own.
	// With a shared one, opening the table again reads only the new manifests.
	Cache *cache.Cache
}

// A Table is a table as it was when it was opened. It is safe for concurrent use.
type Table struct {
	state   *funnel.Table
	closers []func() error
}

// Open loads a table from its directory, its metadata file, or its name in a
// catalog, such as "prod:shop.orders".
func Open(ctx context.Context, name string, options Options) (*Table, error) {
	t := new(Table)
	if err := t.load(ctx, name, options); err != nil {
		_ = t.Close() // the first error says more
		return nil, err
	}
	return t, nil
}

func (t *Table) load(ctx context.Context, name string, options Options) (err error) {
	if options.Cache == nil {
		if options.Cache, err = cache.New(cache.Options{}); err != nil {
			return err
		}
		t.closers = append(t.closers, options.Cache.Close)
	}
	store := memo.Unseal(options.Cache)
	found, err := source.Open(ctx, name, source.Options{
		Properties: options.Properties, ConfigFile: options.ConfigFile, AllowPaths: options.AllowPaths,
		Confined: options.Confined, Cache: store,
	})
	if err != nil {
		return err
	}
	t.closers = append(t.closers, found.Catalog.Close)
	if !found.IsTable {
		return fault.Invalid("%s holds tables, but is not one; name one of them", name)
	}
	state, err := found.Catalog.Load(ctx, found.Root, nil)
	if err == nil {
		t.state, err = funnel.NewTable(funnel.Env{Cache: store, Index: store.Disk(), Rights: found.Rights}, strings.Join(found.Root, "."), state)
	}
	return err
}

// Close frees the table. Its plans cannot be used afterwards.
func (t *Table) Close() (err error) {
	for _, closer := range t.closers {
		err = errors.Join(err, closer())
	}
	return err
}

// A Query picks a snapshot and filters it.
type Query struct {
	// Snapshot is a snapshot id, a branch or a tag, with a "^" for each step to
	// a parent. The default is "current".
	Snapshot string

	// Where is a predicate as docs/reference/predicates.md describes it. By default every row matches.
	Where string
}

// Plan runs the funnel. A mistake in the predicate gives an error that matches [io/fs.ErrInvalid].
func (t *Table) Plan(ctx context.Context, q Query) (*Plan, error) {
	revision, err := t.state.Revision(cmp.Or(q.Snapshot, "current"))
	if err != nil {
		return nil, err
	}
	filter, err := predicate.Parse(cmp.Or(q.Where, "true"), t.state.Scope(revision.Schema))
	if err != nil {
		return nil, err
	}
	plan, err := t.state.Plan(ctx, revision, filter)
	if err != nil {
		return nil, err
	}
	return &Plan{plan}, nil
}

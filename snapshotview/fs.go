// Package snapshotview shows Iceberg tables as a tree of directories, in which
// each snapshot is a directory of data files and a name such as "where=id>4"
// narrows it. docs/reference/semantics.md describes the tree. The package knows no FUSE:
// the tree is an [io/fs.FS], which package fusefs can mount.
package snapshotview

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"syscall"
	"time"

	"icebergfs/cache"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/catalog/source"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/tree/nodes"
	"icebergfs/internal/tree/tables"
	"icebergfs/internal/vfs"
)

const defaultRefresh = 10 * time.Second

// Options are the settings of a tree. The zero value serves most programs.
type Options struct {
	// Properties configure catalogs and storage, under PyIceberg's names. They
	// come before PYICEBERG_* variables and the configuration file.
	Properties map[string]string

	// ConfigFile is read in place of the .pyiceberg.yaml that PyIceberg would find.
	ConfigFile string

	// AllowPaths are the local directories whose files a remote table may name.
	AllowPaths []string

	// Confined holds a local table to its own directory and AllowPaths. Set it
	// when others will read through this process.
	Confined bool

	// Isolated is Confined, and also keeps each table of a warehouse or a catalog from
	// the local files of the others. Set it when a reader may see only some tables.
	Isolated bool

	// ExactSizes makes stat open each data file, so that none is padded.
	ExactSizes bool

	// InertText keeps spreadsheets from running text cells of CSV and TSV as formulas.
	InertText bool

	// Refresh is how old the view of a catalog may be. The default is 10 seconds.
	Refresh time.Duration

	// OneShot saves time and memory where only one predicate will be asked.
	OneShot bool

	// Cache is closed by its owner. By default the tree has one of its own.
	Cache *cache.Cache

	// Logger gets failures and warnings. By default they are not logged.
	Logger *slog.Logger
}

// An FS is the tree of a table, or of the tables in a warehouse or a catalog.
// It is safe for concurrent use.
type FS struct {
	files   *vfs.FS
	closers *[]func() error // to be called from last to first; a pointer keeps the type comparable
}

// Open loads a source: a table's directory or metadata file, a warehouse
// directory, or a catalog such as "prod:" or "prod:shop.orders". The context
// covers this call only.
func Open(ctx context.Context, name string, options Options) (*FS, error) {
	f := &FS{closers: new([]func() error)}
	if err := f.open(ctx, name, options); err != nil {
		_ = f.Close() // the first error says more
		return nil, err
	}
	return f, nil
}

func (f *FS) open(ctx context.Context, name string, o Options) (err error) {
	if o.Cache == nil {
		o.Cache, err = cache.New(cache.Options{Logger: o.Logger})
		if err != nil {
			return err
		}
		*f.closers = append(*f.closers, o.Cache.Close)
	}
	store, counters := memo.Unseal(o.Cache), new(metrics.Set)
	from, err := source.Open(ctx, name, source.Options{
		Properties: o.Properties, ConfigFile: o.ConfigFile, AllowPaths: o.AllowPaths, Confined: o.Confined || o.Isolated, Isolated: o.Isolated,
		Cache: store, Metrics: counters,
	})
	if err != nil {
		return err
	}
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	tree := nodes.NewTree(nodes.Options{
		ExactSizes: o.ExactSizes, InertText: o.InertText, CacheCounters: o.Cache.Counters,
		Config: tables.Config{
			Catalog: from.Catalog, Refresh: cmp.Or(o.Refresh, defaultRefresh), Lifetime: lifetime,
			Env: funnel.Env{
				Cache: store, Index: store.Disk(), Metrics: counters, Rights: from.Rights, OneShot: o.OneShot,
				Logger: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
			},
		},
	})
	*f.closers = append(*f.closers, func() error {
		end()
		tree.Tables.Close()
		return from.Catalog.Close()
	})
	top := tables.Address{Name: from.Root, Path: "."}
	f.files = vfs.NewFSWithin(f, tree.Root(top, from.IsTable))
	if !from.IsTable {
		return nil
	}
	state, err := tree.Tables.Table(top).FreshOrFail(ctx)
	if err == nil && state.Source.StoreUntried && !o.OneShot {
		return tryStore(ctx, state)
	}
	return err
}

// tryStore fails if storage refuses or cannot be reached, so that a mount says so
// at once. A manifest list that is lost or damaged spoils only its own snapshot.
func tryStore(ctx context.Context, state *funnel.Table) error {
	_, err := state.Manifests(ctx, state.Current)
	if errors.Is(err, syscall.ESTALE) || errors.Is(err, fault.ErrCorrupt) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOMEM) {
		return nil
	}
	return err
}

// Open opens a file or a directory, following links.
func (f *FS) Open(name string) (fs.File, error) { return f.files.Open(name) }

// Stat describes what a name leads to.
func (f *FS) Stat(name string) (fs.FileInfo, error) { return f.files.Stat(name) }

// Lstat describes a name without following it if it is a link.
func (f *FS) Lstat(name string) (fs.FileInfo, error) { return f.files.Lstat(name) }

// ReadLink returns the target of a link, such as "current".
func (f *FS) ReadLink(name string) (string, error) { return f.files.ReadLink(name) }

// Close ends the work in flight. Unmount the tree and close its files first.
func (f *FS) Close() (err error) {
	for _, closer := range slices.Backward(*f.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

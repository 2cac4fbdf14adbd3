// Package source turns the SOURCE of a command line into a catalog, whose
// tables read their files with the right credentials and under --allow-path.
package source

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/directory"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/local"
	"icebergfs/internal/storage/router"
)

// Options are the flags that bear on finding and reading tables.
type Options struct {
	Properties map[string]string // -p
	ConfigFile string            // --config
	AllowPaths []string          // --allow-path
	Confined   bool              // --allow-other
	Isolated   bool              // with Confined: no table may name another's local files
	Cache      memo.Store        // needed for remote files only
	Metrics    *metrics.Set
}

// A Source is a catalog and the namespace or table in it that the user named.
// Closing the Catalog releases all that Open took.
type Source struct {
	Catalog catalog.Catalog
	Root    catalog.Name // empty for a path
	IsTable bool

	// Rights stands for the settings that decide what may be read. Sources with
	// other rights share nothing in a cache, since no server is asked about a hit.
	Rights memo.Key
}

// Open finds what text names: the path or URI of a table, a metadata file or a
// warehouse, or else catalog:namespace.table. It loads no table.
func Open(ctx context.Context, text string, options Options) (*Source, error) {
	if text == "" {
		return nil, fault.Invalid("the source is empty: give a table, a warehouse or a catalog")
	}
	if options.Isolated {
		return openIsolated(ctx, text, options)
	}
	if name, rest, ok := cutCatalog(text); ok {
		return openCatalog(ctx, name, rest, options)
	}
	return openPath(ctx, text, options)
}

func openPath(ctx context.Context, uri string, options Options) (_ *Source, err error) {
	isLocal := router.IsLocal(uri)
	if isLocal {
		if uri, err = absolute(uri); err != nil {
			return nil, err
		}
		if _, err := (local.Store{}).Stat(ctx, uri); err != nil {
			return nil, err
		}
		if options.Confined {
			options.AllowPaths = append(slices.Clone(options.AllowPaths), topDirectory(uri))
		}
	}

	properties := settings.Properties(nil).With(options.Properties)
	// A mistake in a file that the user never asked for must not stop a local table.
	if configured, err := settings.Load(options.ConfigFile); err == nil {
		properties = configured.Properties(configured.DefaultCatalog(), properties)
	} else if !isLocal || options.ConfigFile != "" {
		return nil, err
	}

	rights := rightsOf("path", properties, options, isLocal)
	stores, err := newRouter(options, rights)
	if err != nil {
		return nil, err
	}
	storeFor := stores.Store
	if isLocal && !options.Confined {
		storeFor = stores.TrustedStore
	}
	tables, err := directory.Open(ctx, storeFor(storage.Access{Properties: properties, Location: uri}), uri)
	if err != nil {
		stores.Close()
		return nil, err
	}
	return &Source{Catalog: owning{tables, stores}, IsTable: tables.IsTable(), Rights: rights}, nil
}

func openCatalog(ctx context.Context, name, rest string, options Options) (*Source, error) {
	root, err := parseName(rest)
	if err != nil {
		return nil, err
	}
	configured, err := settings.Load(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	name = cmp.Or(name, configured.DefaultCatalog())
	properties, err := configured.Catalog(name, options.Properties)
	if err != nil {
		return nil, err
	}
	rights := rightsOf("catalog", properties, options, false)
	stores, err := newRouter(options, rights)
	if err != nil {
		return nil, err
	}
	service, err := connect(ctx, name, properties, stores, options)
	if err != nil {
		stores.Close()
		return nil, err
	}
	tables := owning{service, stores}
	entry, err := tables.Find(ctx, root)
	if err != nil {
		tables.Close()
		return nil, err
	}
	return &Source{Catalog: tables, Root: root, IsTable: entry.IsTable, Rights: rights}, nil
}

// rightsOf includes the kind of source, since only a catalog is vended credentials,
// and the variables from which the clouds' own libraries take theirs.
func rightsOf(kind string, properties settings.Properties, options Options, isLocal bool) memo.Key {
	logins := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return !slices.ContainsFunc(loginVariables, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	slices.Sort(logins)
	return memo.KeyOf("rights", kind, properties, logins, options.AllowPaths, options.Confined, isLocal)
}

var loginVariables = []string{"AWS_", "AZURE_", "GOOGLE_", "HADOOP_", "KRB5", "PGUSER="}

func newRouter(options Options, rights memo.Key) (*router.Router, error) {
	return router.New(router.Options{Cache: options.Cache, Metrics: options.Metrics, AllowPaths: options.AllowPaths, Rights: rights})
}

// absolute starts from the real working directory, as the kernel does: $PWD may
// pass through a link, and then its parent is not where .. leads.
func absolute(uri string) (string, error) {
	path, err := local.Path(uri)
	if err != nil || filepath.IsAbs(path) {
		return filepath.Clean(path), err
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return filepath.Join(dir, path), err
}

// topDirectory is what a local source covers: for a metadata file, its table.
func topDirectory(path string) string {
	top := directory.Top(path)
	if info, err := os.Stat(top); err == nil && !info.IsDir() { // a metadata file under some other name
		return directory.Top(filepath.Dir(top))
	}
	return top
}

// owning is a catalog that closes its storage with it.
type owning struct {
	catalog.Catalog
	stores *router.Router
}

func (o owning) Close() error { return errors.Join(o.Catalog.Close(), o.stores.Close()) }

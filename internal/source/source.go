// Package source turns the SOURCE of a command line into a catalog.
package source

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/directory"
	"icebergfs/internal/fault"
	"icebergfs/internal/memo"
	"icebergfs/internal/metrics"
	"icebergfs/internal/storage/local"
)

// Options are the flags that bear on finding and reading tables.
type Options struct {
	Properties map[string]string // -p
	ConfigFile string            // --config
	AllowPaths []string          // --allow-path
	Confined   bool              // --allow-other
	Cache      memo.Cache
	Metrics    *metrics.Set
}

// A Source is a catalog and the namespace or table in it that the user named.
// Closing the Catalog releases all that Open took.
type Source struct {
	Catalog catalog.Catalog
	Root    catalog.Name // empty for a path
	IsTable bool
}

// Open finds what text names: a table, a metadata file or a warehouse.
func Open(ctx context.Context, text string, _ Options) (*Source, error) {
	if text == "" {
		return nil, fault.Invalid("the source is empty: give a table, a warehouse or a catalog")
	}
	path := text
	if rest, found := strings.CutPrefix(text, "file:/"); found {
		path = "/" + rest
	}
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(dir, path)
	}
	tables, err := directory.Open(ctx, local.Store{}, filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	return &Source{Catalog: tables, IsTable: tables.IsTable()}, nil
}

package source

import (
	"context"
	"path/filepath"

	"icebergfs/internal/catalog"
	"icebergfs/internal/storage/local"
	"icebergfs/internal/storage/router"
)

func openIsolated(ctx context.Context, text string, options Options) (*Source, error) {
	options.Isolated = false
	s, err := Open(ctx, text, options)
	if err == nil && !s.IsTable { // a lone table has no neighbours
		s.Catalog = isolated{s.Catalog.(owning), options.AllowPaths}
	}
	return s, err
}

// isolated is a catalog in which no table can name another's local files.
type isolated struct {
	owning
	allowPaths []string
}

func (c isolated) Load(ctx context.Context, name catalog.Name, previous *catalog.Table) (*catalog.Table, error) {
	loaded, err := c.owning.Load(ctx, name, previous)
	if err != nil || loaded == previous {
		return loaded, err
	}
	table, own := *loaded, ownDirectory(loaded.MetadataLocation)
	table.Store, err = c.stores.Apart(loaded.Store, own, c.allowPaths)
	if err == nil && own != "" && !table.StoreUntried { // the metadata file may itself be a link to another's
		table.Metadata, err = catalog.ReadMetadata(ctx, table.Store, table.MetadataLocation)
	}
	if err != nil {
		return nil, err
	}
	return &table, nil
}

// ownDirectory goes by where the metadata file is, and not by what it says. It is empty for a remote table.
func ownDirectory(metadataFile string) string {
	if metadataFile == "" || !router.IsLocal(metadataFile) {
		return ""
	}
	path, _ := local.Path(metadataFile) // one that names a host cannot be read at all
	dir := filepath.Dir(path)
	if filepath.Base(dir) == "metadata" {
		return filepath.Dir(dir)
	}
	return dir
}

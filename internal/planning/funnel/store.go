package funnel

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/catalog"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/storage"
)

// A tableStore reads the files that a table's metadata names. It knows where
// a moved table's files are, and calls a missing file stale.
type tableStore struct {
	storage.Store
	from, to string // both end in "/"; empty if the table has not moved
}

func newTableStore(source *catalog.Table, meta *metadata.Table) *tableStore {
	s := &tableStore{Store: source.Store}
	if source.Dir == "" || len(meta.Snapshots) == 0 {
		return s
	}
	// Only the newest snapshot tells: older ones stay behind when a table is given a new location.
	newest := meta.Snapshots[len(meta.Snapshots)-1]
	recorded := newest.ManifestList
	if recorded == "" && len(newest.Manifests) > 0 {
		recorded = newest.Manifests[0]
	}
	recorded = canonical(recorded)
	from, inMetadata := strings.CutSuffix(recorded[:strings.LastIndexByte(recorded, '/')+1], "metadata/")
	to := strings.TrimSuffix(source.Dir, "/") + "/"
	if inMetadata && strings.HasSuffix(from, "/") && from != canonical(to) {
		s.from, s.to = from, to
	}
	return s
}

var localPrefixes = [][2]string{{"file:///", "/"}, {"file:/", "/"}, {"./", ""}}

// canonical picks one of the spellings that writers use for the same place.
func canonical(uri string) string {
	for _, prefix := range localPrefixes {
		if rest, ok := strings.CutPrefix(uri, prefix[0]); ok {
			return prefix[1] + rest
		}
	}
	return storage.WithUsualScheme(uri)
}

func (s *tableStore) locate(path string) string {
	if s.from != "" {
		if rest, ok := strings.CutPrefix(canonical(path), s.from); ok {
			return s.to + rest
		}
	}
	return path
}

func (s *tableStore) Open(ctx context.Context, uri string) (storage.File, error) {
	file, err := s.Store.Open(ctx, uri)
	return file, s.staleIfMissing(uri, err)
}

func (s *tableStore) ReadFile(ctx context.Context, uri string, scratch []byte, limit int64) ([]byte, error) {
	file, err := s.Store.ReadFile(ctx, uri, scratch, limit)
	return file, s.staleIfMissing(uri, err)
}

func (s *tableStore) staleIfMissing(uri string, err error) error {
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case s.from != "" && !strings.HasPrefix(uri, s.to):
		return fault.Stale("%v; the table has moved from %s to %s, and this file lay outside it, so it is looked for where it was", err, s.from, s.to)
	}
	return missingFile{err.Error()}
}

// SizeOf returns the size that a manifest gives a file. Where that is unknown it asks storage, which opens nothing.
func (t *Table) SizeOf(ctx context.Context, path string, listed int64) (int64, error) {
	if listed != manifest.Unknown {
		return listed, nil
	}
	uri := t.Locate(path)
	return memo.Load(ctx, t.env.Cache, memo.KeyOf("stored size", t.Key(), uri), func(ctx context.Context) (int64, int64, error) {
		entry, err := t.store.Stat(ctx, uri)
		return entry.Size, 8, t.store.staleIfMissing(uri, err)
	})
}

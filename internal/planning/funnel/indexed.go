package funnel

import (
	"context"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/planning/index"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/storage"
)

// maxIndexedColumns is the widest table of which every column is indexed at once.
// Writers keep statistics for the first 100, so a wider one would be mostly blanks.
const maxIndexedColumns = 128

// An indexed is the place of one manifest in the index, whether or not it is there yet.
//
// The index must never change an answer, so its key has all that decoding depends
// on: the table and the reader's rights, what the list says of the manifest, its
// spec, and the columns with their types. A local manifest is also looked at each
// time, since one that was replaced, cut or removed must be found to be so. Only
// a manifest that passed checkManifest under that same key is ever written.
type indexed struct {
	*Table
	info *manifest.Info
	key  memo.Key
	ids  []int32 // of the columns that the record holds
}

// inIndex returns nil if there is no index, or the manifest is not for it.
func (t *Table) inIndex(ctx context.Context, info *manifest.Info, columns columnSet) *indexed {
	if t.env.Index == nil || info.IsDeletes || len(columns.ids) > index.MaxColumns {
		return nil
	}
	if len(t.leaves) <= maxIndexedColumns && !slices.ContainsFunc(columns.ids, func(id int32) bool { return !slices.Contains(t.leaves, id) }) {
		columns = t.everyColumn
	}
	var size, modified int64
	if uri := t.Locate(info.Path); storage.Scheme(uri) == "" || storage.Scheme(uri) == "file" {
		file, err := t.store.Stat(ctx, uri)
		if err != nil {
			return nil // reading it will say why
		}
		size, modified = file.Size, file.ModTime.UnixNano()
	}
	key := memo.KeyOf("indexed manifest", t.Key(), info, t.Specs[info.SpecID], columns.key, t.typedKey, size, modified)
	return &indexed{t, info, key, columns.ids}
}

// use has read work on the record, and reports whether all that it needed was there.
func (x *indexed) use(ctx context.Context, read func(*index.Record) error) bool {
	memory, err := x.env.Cache.Reserve(ctx, "the manifest "+x.Locate(x.info.Path), 0)
	if err != nil {
		return false
	}
	defer memory.Release()
	record, err := index.Open(ctx, x.env.Index, x.key, memory)
	if err != nil {
		return false
	}
	defer record.Close()
	if read(record) != nil {
		return false
	}
	x.env.Metrics.Counter(metrics.IndexHits).Add(1)
	return true
}

// load returns the manifest from the index, or else reads it and puts it there.
func (x *indexed) load(ctx context.Context, columns columnSet) (m *manifest.Manifest, err error) {
	if x.use(ctx, func(r *index.Record) error { m = r.Manifest; return r.Complete(ctx, columns.ids) }) {
		return m, nil
	}
	m, err = x.readManifest(ctx, x.info, columnSet{ids: x.ids})
	if err != nil {
		return nil, err
	}
	// A file of another length than its list says may be an old one that a cache still holds.
	if m.Length == x.info.Length || x.info.Length <= 0 {
		if release, ok := x.env.Cache.Spare(ctx, 2*m.Footprint()); ok {
			defer release()
			index.Write(x.env.Index, x.key, m)
			x.env.Metrics.Counter(metrics.IndexWrites).Add(1)
		}
	}
	m.KeepOnly(columns.ids)
	return m, nil
}

// siftIndexed runs steps 3 and 4 on a manifest, and leaves it in memory only if a file survives.
func (t *Table) siftIndexed(ctx context.Context, p *pruner, info *manifest.Info, columns columnSet) (s *sieve, m *manifest.Manifest, err error) {
	s, m = t.siftOutline(ctx, p, info, columns)
	if s == nil {
		m, err = t.findManifest(ctx, info, columns)
		if err != nil {
			return nil, nil, err
		}
		s = p.newSieve(info)
		s.sift(m)
	}
	if len(s.survivors) > 0 {
		// The plan will ask the cache for it. If that fails, the plan reads it again.
		_, _ = t.env.Cache.Load(ctx, t.manifestKey(info, columns), func(context.Context) (any, int64, error) { return m, m.Footprint(), nil })
	}
	return s, m, nil
}

// siftOutline runs steps 3 and 4 on as little of a kept manifest as it can: a
// column's statistics are read only if its extent leaves a test open, and the
// paths only if a file survives. It returns a nil sieve if the index falls short.
// The manifest is whole only if the sieve has survivors.
func (t *Table) siftOutline(ctx context.Context, p *pruner, info *manifest.Info, columns columnSet) (s *sieve, m *manifest.Manifest) {
	x := t.inIndex(ctx, info, columns)
	if x == nil || !x.use(ctx, func(r *index.Record) error {
		s, m = p.newSieve(info), r.Manifest
		for _, test := range p.tests {
			if slices.ContainsFunc(m.Chunks, func(c *manifest.Chunk) bool { return !c.RulesOut(test) }) {
				if err := r.ReadStats(ctx, test.Column.ID); err != nil {
					return err
				}
			}
		}
		s.sift(m)
		if len(s.survivors) == 0 {
			return nil
		}
		return r.Complete(ctx, columns.ids)
	}) {
		return nil, nil
	}
	return s, m
}

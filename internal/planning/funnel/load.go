package funnel

import (
	"context"
	"errors"
	"slices"
	"sync"
	"syscall"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
)

const (
	maxManifestSize = 1 << 30

	// Enough requests at once to hide the latency of an object store.
	manifestsInFlight = 64
	bytesInFlight     = 64 << 20
)

var fileBuffers = sync.Pool{New: func() any { return new([]byte) }}

// fetch reads a manifest or a list of about that length, and has decode work on
// its bytes, all within the memory budget.
func (t *Table) fetch(ctx context.Context, what, path string, length int64, decode func([]byte, memo.Lease) error) error {
	// A table has a small share of the budget in flight, so that one whose store has stalled holds up no other.
	expected := min(max(length, 1), t.inFlightLimit())
	if err := t.inFlight.Acquire(ctx, expected); err != nil {
		return err
	}
	defer t.inFlight.Release(expected)
	memory, err := t.env.Cache.Reserve(ctx, "the "+what+" "+t.Locate(path), expected)
	if err != nil {
		return err
	}
	defer memory.Release()

	file := fileBuffers.Get().(*[]byte)
	defer fileBuffers.Put(file)
	*file, err = t.store.ReadFile(ctx, t.Locate(path), *file, min(maxManifestSize, t.env.Cache.Limit()/2))
	if err != nil {
		return err
	}
	err = memory.Resize(ctx, int64(len(*file)))
	if err == nil {
		err = decode(*file, memory)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, syscall.ENOMEM) {
		return t.unreadable(what, path, *file, err)
	}
	return err
}

func (t *Table) inFlightLimit() int64 { return min(bytesInFlight, t.env.Cache.Limit()/8) }

// A listing is a snapshot's manifests, once its witnesses have been heard.
type listing struct {
	manifests []manifest.Info
	caveats   []string
}

// Manifests returns a snapshot's manifests. A nil snapshot has none.
func (t *Table) Manifests(ctx context.Context, s *metadata.Snapshot) ([]manifest.Info, error) {
	list, err := t.list(ctx, s)
	return list.manifests, err
}

func (t *Table) list(ctx context.Context, s *metadata.Snapshot) (listing, error) {
	if s == nil {
		return listing{}, nil
	}
	key := memo.KeyOf("manifest list", t.Key(), s, t.Parent(s), s.ParentID == nil && t.FollowsLostCommit(s))
	return memo.Load(ctx, t.env.Cache, key, func(ctx context.Context) (listing, int64, error) {
		list, err := t.readList(ctx, s)
		if err != nil {
			return listing{}, 0, t.explainMissing(ctx, err, s)
		}
		caveats, err := t.checkList(ctx, s, list)
		return listing{list.Manifests, caveats}, list.Footprint(), err
	})
}

func (t *Table) readList(ctx context.Context, s *metadata.Snapshot) (list *manifest.List, _ error) {
	switch {
	case s.KeyID != "":
		return nil, fault.Unsupported("snapshot %d is encrypted, and encrypted tables are not supported", s.ID)
	case s.ManifestList == "":
		return t.readUnlisted(ctx, s)
	}
	err := t.fetch(ctx, "manifest list", s.ManifestList, 0, func(file []byte, memory memo.Lease) (err error) {
		t.env.Metrics.Counter(metrics.ManifestListsRead).Add(1)
		list, err = manifest.ReadList(ctx, file, memory)
		return err
	})
	return list, err
}

func (t *Table) readUnlisted(ctx context.Context, s *metadata.Snapshot) (*manifest.List, error) {
	list := &manifest.List{Manifests: make([]manifest.Info, len(s.Manifests))}
	err := forEach(ctx, len(s.Manifests), func(ctx context.Context, i int) error {
		return t.fetch(ctx, "manifest", s.Manifests[i], 0, func(file []byte, _ memo.Lease) (err error) {
			list.Manifests[i], err = manifest.Unlisted(s.Manifests[i], file)
			return err
		})
	})
	slices.Reverse(list.Manifests)
	return list, err
}

// encryptedMagic begins a file in Iceberg's AES-GCM stream format.
const encryptedMagic = "AGS1"

func (t *Table) unreadable(what, path string, file []byte, cause error) error {
	if string(file[:min(len(file), len(encryptedMagic))]) == encryptedMagic {
		return t.encrypted(path)
	}
	return fault.Corrupt("the %s %s cannot be read: %v", what, t.Locate(path), cause)
}

func (t *Table) encrypted(path string) error {
	return fault.Unsupported("%s is encrypted, and encrypted tables are not supported", t.Locate(path))
}

// manifestKey has the list's entry, since entries inherit from it and are checked against it.
func (t *Table) manifestKey(info *manifest.Info, columns columnSet) memo.Key {
	return memo.KeyOf("manifest", t.Key(), info, columns.key)
}

func (t *Table) loadManifest(ctx context.Context, info *manifest.Info, columns columnSet) (*manifest.Manifest, error) {
	return memo.Load(ctx, t.env.Cache, t.manifestKey(info, columns), func(ctx context.Context) (*manifest.Manifest, int64, error) {
		m, err := t.findManifest(ctx, info, columns)
		if err != nil {
			return nil, 0, err
		}
		return m, m.Footprint(), nil
	})
}

// findManifest looks in the index, and then in storage.
func (t *Table) findManifest(ctx context.Context, info *manifest.Info, columns columnSet) (*manifest.Manifest, error) {
	if x := t.inIndex(ctx, info, columns); x != nil {
		return x.load(ctx, columns)
	}
	return t.readManifest(ctx, info, columns)
}

func (t *Table) readManifest(ctx context.Context, info *manifest.Info, columns columnSet) (m *manifest.Manifest, _ error) {
	if info.Encrypted {
		return nil, t.encrypted(info.Path)
	}
	spec := t.Specs[info.SpecID]
	if spec == nil { // a plan can outlive its snapshot
		return nil, fault.Stale("the partition spec of %s has been removed from the table", info.Path)
	}
	planFor := func(text []byte) (*manifest.Plan, error) {
		return memo.Load(ctx, t.env.Cache, memo.KeyOf("decoder", text), func(context.Context) (*manifest.Plan, int64, error) {
			plan, err := manifest.Compile(text)
			return plan, 8 * int64(len(text)), err
		})
	}
	err := t.fetch(ctx, "manifest", info.Path, info.Length, func(file []byte, memory memo.Lease) (err error) {
		t.env.Metrics.Counter(metrics.ManifestsRead).Add(1)
		request := manifest.Request{Info: info, Spec: spec, Columns: columns.ids, Typed: t.typed, Counts: columns.counts, Memory: memory, PlanFor: planFor}
		if columns.skimFor != nil {
			request.Wants = func(skimmed *manifest.Chunk, start int) bool { return columns.skimFor.keepsAny(info, skimmed, start) }
		}
		m, err = manifest.Read(ctx, file, request)
		if err != nil {
			return err
		}
		return checkManifest(m, info)
	})
	return m, err
}

// forEach calls work for each index below n, many at once, until one fails.
func forEach(ctx context.Context, n int, work func(ctx context.Context, i int) error) error {
	return parallel.Each(ctx, n, manifestsInFlight, work)
}

package funnel

import (
	"context"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
)

// Reading every snapshot at once
//
// Snapshots share most of their manifests, and manifests that were merged share most of their
// files. So the lists are read first, which gives each distinct manifest and the set of snapshots
// that name it. Then each manifest is read once. A file is kept by all the snapshots of all the
// manifests that hold it. Files and manifests are met from the newest snapshot back, always in
// the same order, so the entry that stands for a file is the same on every run.

// A HeldManifest is one of the distinct manifests of all snapshots.
type HeldManifest struct {
	*manifest.Info
	Keepers *metadata.Set
}

// heldManifests are the distinct manifests of all snapshots.
type heldManifests struct {
	infos   []manifest.Info
	keepers []*metadata.Set // for each
}

func (t *Table) heldManifests(ctx context.Context) (*heldManifests, error) {
	return memo.Load(ctx, t.env.Cache, memo.KeyOf("held manifests", t.Version()), func(ctx context.Context) (*heldManifests, int64, error) {
		memory, err := t.env.Cache.Reserve(ctx, "the manifests of every snapshot of "+t.Location, 0)
		if err != nil {
			return nil, 0, err
		}
		defer memory.Release()
		held, index := new(heldManifests), map[string]int{}
		newest, size := len(t.Snapshots)-1, int64(0)
		const listsInFlight = 16
		err = inTurn(ctx, len(t.Snapshots), listsInFlight, func(int) int64 { return 1 },
			func(ctx context.Context, i int) ([]manifest.Info, error) {
				return t.Manifests(ctx, t.Snapshots[newest-i])
			},
			func(i int, list []manifest.Info) error {
				for _, info := range list {
					at, known := index[info.Path]
					if !known {
						at, index[info.Path] = len(held.infos), len(held.infos)
						held.infos, held.keepers = append(held.infos, info), append(held.keepers, new(metadata.Set))
						size += sourceSize + metadata.SetSize(held.keepers[at])
					}
					size += metadata.Include(held.keepers[at], newest-i)
				}
				return memory.Resize(ctx, size)
			})
		return held, size, err
	})
}

// PlanRetained plans every data file that any snapshot holds, each once and with no deletes.
// The revision has no snapshot, and the filter is bound to its schema.
func (t *Table) PlanRetained(ctx context.Context, r metadata.Revision, filter *predicate.Expr) (*Plan, error) {
	return memo.Run(ctx, t.env.Cache, func(ctx context.Context) (*Plan, error) { return t.planRetained(ctx, r, filter) })
}

func (t *Table) planRetained(ctx context.Context, r metadata.Revision, filter *predicate.Expr) (*Plan, error) {
	held, err := t.heldManifests(ctx)
	if err != nil {
		return nil, err
	}
	memory, err := t.env.Cache.Reserve(ctx, "the files of every snapshot of "+t.Location, 0)
	if err != nil {
		return nil, err
	}
	defer memory.Release()
	seen := map[FileID]struct{}{}
	var isFirst []bool // by entry of the manifest whose turn it is
	p, err := t.run(ctx, input{
		revision: r, filter: filter,
		listing: listing{manifests: slices.DeleteFunc(slices.Clone(held.infos), func(info manifest.Info) bool { return info.IsDeletes })},
		prepare: func(m *manifest.Manifest) error {
			before := len(seen)
			isFirst = isFirst[:0]
			for _, chunk := range m.Chunks {
				for i := range chunk.Len {
					known := len(seen)
					seen[IDOf(t.Locate(chunk.Path(i)))] = struct{}{}
					isFirst = append(isFirst, len(seen) > known)
				}
			}
			return memory.Add(ctx, BytesPerID*int64(len(seen)-before))
		},
		admits: func(_ *manifest.Info, chunk *manifest.Chunk, i int) bool { return isFirst[chunk.First+i] },
	})
	if err != nil {
		return nil, err
	}
	p.Report.Retained = len(t.Snapshots)
	if all := &p.Report.Snapshot; all.Bytes == manifest.Unknown { // unopened manifests may repeat files
		all.Files, all.Rows = manifest.Unknown, manifest.Unknown
	}
	return p, nil
}

// EachHeldManifest visits the manifests of all snapshots, each once and one at a time.
// A manifest comes as nil if it is empty, or is of data and can hold no match.
func (t *Table) EachHeldManifest(ctx context.Context, filter *predicate.Expr, visit func(HeldManifest, *manifest.Manifest) error) error {
	held, err := t.heldManifests(ctx)
	if err != nil {
		return err
	}
	pruner := t.newPruner(filter, nil)
	var opened []*manifest.Info
	var keepers []*metadata.Set
	for i := range held.infos {
		info := &held.infos[i]
		keep, err := pruner.mayMatch(info)
		if err != nil {
			return err
		}
		if keep || info.IsDeletes && info.Files != 0 {
			opened, keepers = append(opened, info), append(keepers, held.keepers[i])
		} else if err := visit(HeldManifest{info, held.keepers[i]}, nil); err != nil {
			return err
		}
	}
	columns := t.columnsFor(filter.Columns(), total(held.infos).Files) // those of PlanRetained, to share what it decoded
	return t.eachManifest(ctx, opened, columns, true, func(i int, m *manifest.Manifest) error {
		return visit(HeldManifest{opened[i], keepers[i]}, m)
	})
}

// eachManifest visits manifests: many at once, or if ordered one after the other.
func (t *Table) eachManifest(ctx context.Context, infos []*manifest.Info, columns columnSet, ordered bool, visit func(int, *manifest.Manifest) error) error {
	load := func(ctx context.Context, i int) (*manifest.Manifest, error) {
		return t.loadManifest(ctx, infos[i], columns)
	}
	if ordered {
		limit := t.inFlightLimit() / 4 // they wait decoded
		return inTurn(ctx, len(infos), limit, func(i int) int64 { return max(infos[i].Length, limit/manifestsInFlight) }, load, visit)
	}
	return forEach(ctx, len(infos), func(ctx context.Context, i int) error {
		m, err := load(ctx, i)
		if err != nil {
			return err
		}
		return visit(i, m)
	})
}

// inTurn visits n values in order. It loads as many at once as weigh about the limit.
func inTurn[T any](ctx context.Context, n int, limit int64, weight func(int) int64,
	load func(context.Context, int) (T, error), visit func(int, T) error,
) error {
	for start, end := 0, 0; start < n; start = end {
		for sum := int64(0); end < n && (end == start || sum < limit); end++ {
			sum += weight(end)
		}
		values := make([]T, end-start)
		err := forEach(ctx, len(values), func(ctx context.Context, i int) (err error) {
			values[i], err = load(ctx, start+i)
			return err
		})
		for i := 0; i < len(values) && err == nil; i++ {
			err = visit(start+i, values[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package funnel

import (
	"cmp"
	"context"
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
)

// What a commit appended
//
// A commit's operation is only a label: some writers call plain inserts an overwrite,
// and some stamp every file as added again when they write their manifests anew. So a
// commit is held against the snapshot before it. If it kept all that one's manifests,
// the lists alone say what is new. Otherwise the entries of those that differ do.

// An addition is a manifest that has files which its commit, Info.SnapshotID, appended.
type addition struct {
	manifest.Info
	entries []uint32 // of those files, rising; nil for all
}

// CheckAppends fails unless the commits after a, up to b, only appended rows or compacted them.
func (t *Table) CheckAppends(ctx context.Context, a, b *metadata.Snapshot) error {
	_, err := t.additions(ctx, a, b)
	return err
}

// PlanAppended plans the files that were appended after a snapshot, up to a revision.
func (t *Table) PlanAppended(ctx context.Context, after *metadata.Snapshot, r metadata.Revision, filter *predicate.Expr) (*Plan, error) {
	additions, err := t.additions(ctx, after, r.Snapshot)
	if err != nil {
		return nil, err
	}
	in := input{revision: r, since: after, filter: filter, listing: listing{manifests: make([]manifest.Info, len(additions))}}
	wanted := map[*manifest.Info][]uint32{}
	for i, added := range additions {
		in.manifests[i] = added.Info
		if added.entries != nil {
			wanted[&in.manifests[i]] = added.entries
		}
	}
	in.admits = func(info *manifest.Info, chunk *manifest.Chunk, i int) bool {
		entries, isPartial := wanted[info]
		_, found := slices.BinarySearch(entries, uint32(chunk.First+i))
		return found || !isPartial
	}
	return t.run(ctx, in)
}

func (t *Table) additions(ctx context.Context, a, b *metadata.Snapshot) ([]addition, error) {
	commits, err := t.Between(a, b)
	if err != nil {
		return nil, err
	}
	return memo.Load(ctx, t.env.Cache, memo.KeyOf("additions", t.Key(), a, b), func(ctx context.Context) ([]addition, int64, error) {
		befores := slices.Concat([]*metadata.Snapshot{a}, commits)
		byCommit, refusals := make([][]addition, len(commits)), make([]error, len(commits))
		err := forEach(ctx, len(commits), func(ctx context.Context, i int) error {
			added, onlyAppends, err := t.additionsOf(ctx, befores[i], commits[i])
			byCommit[i] = added
			if !onlyAppends {
				refusals[i] = errMoreThanAppends(commits[i])
			}
			return err
		})
		if err := cmp.Or(err, cmp.Or(refusals...)); err != nil { // the same commit is named on every run
			return nil, 0, err
		}
		all := slices.Concat(byCommit...)
		size := int64(len(all)) * sourceSize
		for _, added := range all {
			size += 4 * int64(cap(added.entries))
		}
		return all, size, nil
	})
}

func errMoreThanAppends(s *metadata.Snapshot) error {
	const remedy = "so the range does more than append; use diff/ for its files, or changes/ for its rows"
	if s.ParentID == nil {
		return fault.Invalid("snapshot %d has no parent, and replaced the table or deleted rows, %s", s.ID, remedy)
	}
	return fault.Invalid("snapshot %d, whose operation is %q, removes files or deletes rows, %s", s.ID, s.Summary()["operation"], remedy)
}

func (t *Table) additionsOf(ctx context.Context, before, commit *metadata.Snapshot) (added []addition, onlyAppends bool, _ error) {
	old, now, err := t.bothLists(ctx, before, commit)
	if err != nil || compacts(commit, old, now) {
		return nil, true, err
	}
	fresh := onlyIn(now, old)
	for _, info := range fresh {
		added = append(added, addition{Info: info})
	}
	if len(onlyIn(old, now)) > 0 || slices.ContainsFunc(fresh, func(info manifest.Info) bool { return info.IsDeletes }) {
		added, onlyAppends, err = t.additionsByEntry(ctx, before, commit)
		if !onlyAppends || err != nil {
			return nil, false, err
		}
	}
	for i := range added {
		added[i].SnapshotID = commit.ID
	}
	return added, true, nil
}

func (t *Table) additionsByEntry(ctx context.Context, before, commit *metadata.Snapshot) (added []addition, onlyAppends bool, _ error) {
	removed, err := t.PlanDifference(ctx, metadata.Revision{Snapshot: before, Schema: t.Schema}, commit, predicate.True)
	if err != nil || removed.Len() > 0 {
		return nil, false, err
	}
	p, err := t.PlanDifference(ctx, metadata.Revision{Snapshot: commit, Schema: t.Schema}, before, predicate.True)
	if err != nil {
		return nil, false, err
	}
	if deletes, err := p.DeleteLoad(ctx); err != nil || deletes.DataFiles > 0 {
		return nil, false, err
	}
	entries := map[string][]uint32{}
	for _, r := range p.refs {
		path := p.sources[r.source].info.Path
		entries[path] = append(entries[path], r.entry)
	}
	for _, listed := range p.Report.Manifests {
		if own := entries[listed.Path]; own != nil {
			slices.Sort(own)
			added = append(added, addition{*listed.Info, own})
		}
	}
	return added, true, nil
}

// IsCompaction reports whether a commit only rewrote the rows of the snapshot before it.
func (t *Table) IsCompaction(ctx context.Context, before, commit *metadata.Snapshot) (bool, error) {
	old, now, err := t.bothLists(ctx, before, commit)
	return err == nil && compacts(commit, old, now), err
}

// compacts believes the operation "replace" unless the lists contradict it. Only the rows themselves could prove it.
func compacts(commit *metadata.Snapshot, old, now []manifest.Info) bool {
	if commit.Summary()["operation"] != "replace" {
		return false
	}
	had, has := dataContent.listed(old).rows, dataContent.listed(now).rows
	isDisputed := func(info manifest.Info) bool { return info.RowsDisputed }
	switch {
	case min(had, has) == manifest.Unknown || slices.ContainsFunc(old, isDisputed) || slices.ContainsFunc(now, isDisputed):
		return len(onlyIn(old, now)) > 0
	case deleteContent.listed(old).files != 0:
		return has <= had // it may have applied them
	}
	return has == had && deleteContent.listed(now).files == 0
}

// onlyIn returns the manifests of one list that the other lacks, less those that are empty.
func onlyIn(list, other []manifest.Info) []manifest.Info {
	others := make(map[string]int, len(other))
	for i := range other {
		others[other[i].Path]++
	}
	var only []manifest.Info
	for _, info := range list {
		others[info.Path]--
		if others[info.Path] < 0 && info.Files != 0 {
			only = append(only, info)
		}
	}
	return only
}

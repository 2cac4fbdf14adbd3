package stored

import (
	"maps"
	"slices"

	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/manifest"
)

// An Amount is some stored files. Bytes is manifest.Unknown if any size is.
type Amount struct{ Files, Bytes int64 }

// Plus returns the sum of amounts.
func (a Amount) Plus(others ...Amount) Amount {
	sum := funnel.Counts{Files: a.Files, Bytes: a.Bytes}
	for _, other := range others {
		sum.Add(funnel.Counts{Files: other.Files, Bytes: other.Bytes})
	}
	return Amount{sum.Files, sum.Bytes}
}

// A Usage says why each of a table's files is kept. But for Expirable, each file counts once.
type Usage struct {
	// Of the current snapshot.
	LiveData, LiveDeletes Amount

	// The other data and delete files: in the snapshot of just one branch or tag, of several, or of none.
	ByRef       map[string]Amount
	SeveralRefs Amount
	Old         Amount

	Metadata Amount

	// Expirable is what only the OldSnapshots keep, which are those that no branch or tag points at.
	Expirable    [MetadataFile]Amount
	OldSnapshots int
}

// Usage adds up an inventory of t, by the sizes in its metadata. That has none for manifest lists,
// statistics and metadata files, which are left out.
func (v *Inventory) Usage(t *funnel.Table) Usage {
	return v.usage(t, func(uint32) (int64, bool) { return manifest.Unknown, false })
}

func (v *Inventory) usage(t *funnel.Table, measure func(file uint32) (size int64, counts bool)) Usage {
	place := map[int64]int{}
	for i, s := range t.Snapshots {
		place[s.ID] = i
	}
	u, heads := Usage{ByRef: map[string]Amount{}}, map[int64]bool{}
	if t.Current != nil {
		heads[t.Current.ID] = true
	}
	refs := slices.DeleteFunc(slices.Collect(maps.Keys(t.Refs)), func(name string) bool { return t.Snapshot(t.Refs[name].SnapshotID) == nil })
	for _, name := range refs {
		heads[t.Refs[name].SnapshotID] = true
	}
	u.OldSnapshots = len(place) - len(heads)

	bySet := map[uint32]*[MetadataFile + 1]Amount{}
	for i, f := range v.files {
		counts := true
		if f.size < 0 && f.role > DeleteFile {
			f.size, counts = measure(uint32(i))
		}
		if bySet[f.keepers] == nil {
			bySet[f.keepers] = new([MetadataFile + 1]Amount)
		}
		if sum := &bySet[f.keepers][f.role]; counts {
			*sum = sum.Plus(Amount{1, f.size})
		}
	}
	for set, amounts := range bySet {
		holds := func(id int64) bool { return v.sets[set].ContainsInt(place[id]) }
		holders := slices.DeleteFunc(slices.Clone(refs), func(name string) bool { return !holds(t.Refs[name].SnapshotID) })
		content := amounts[DataFile].Plus(amounts[DeleteFile])
		u.Metadata = u.Metadata.Plus(amounts[ManifestFile:]...)
		switch {
		case t.Current != nil && holds(t.Current.ID):
			u.LiveData, u.LiveDeletes = u.LiveData.Plus(amounts[DataFile]), u.LiveDeletes.Plus(amounts[DeleteFile])
		case len(holders) == 1:
			u.ByRef[holders[0]] = u.ByRef[holders[0]].Plus(content)
		case len(holders) > 1:
			u.SeveralRefs = u.SeveralRefs.Plus(content)
		case !v.sets[set].IsEmpty():
			u.Old = u.Old.Plus(content)
			for role := range u.Expirable {
				u.Expirable[role] = u.Expirable[role].Plus(amounts[role])
			}
		}
	}
	return u
}

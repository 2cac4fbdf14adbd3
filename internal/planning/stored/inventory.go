// Package stored audits a table's storage: which files its metadata names, which
// snapshots keep each, and what else lies in its location.
package stored

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// A Role is what a file is to its table.
type Role uint8

// The roles.
const (
	DataFile Role = iota
	DeleteFile
	ManifestFile
	ManifestListFile
	StatisticsFile
	MetadataFile
)

// An Inventory is the files that a state of a table names, and the snapshots that keep each.
// It holds few paths, so that a million files fit. funnel/retained.go has the design. It is immutable.
type Inventory struct {
	// Suspects are the delete files that have values of the table's columns, and whose bounds allow a match.
	Suspects []scan.Delete

	files   []heldFile
	index   map[funnel.FileID]uint32
	sets    []*metadata.Set   // the first is empty
	unsized map[uint32]string // the URIs of the files whose size no metadata gives
}

type heldFile struct {
	size    int64
	name    uint64 // see nameHash
	keepers uint32 // an index in sets
	role    Role
}

// nameHash stands for the last element of a URI, with or without % escapes.
func nameHash(uri string) uint64 {
	name := path.Base(uri)
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	return xxhash.Sum64String(name)
}

// TakeInventory reads the manifests of every snapshot. A filter leaves out the data manifests that can
// hold no match. With none, which is nil, there are no Suspects.
func TakeInventory(ctx context.Context, t *funnel.Table, filter *predicate.Expr) (*Inventory, error) {
	return memo.Load(ctx, t.Cache(), memo.KeyOf("inventory", t.Version(), filter), func(ctx context.Context) (*Inventory, int64, error) {
		memory, err := t.Cache().Reserve(ctx, "the files of every snapshot of "+t.Location, 0)
		if err != nil {
			return nil, 0, err
		}
		defer memory.Release()
		s := stocktaking{table: t, filter: filter, memory: memory, Inventory: &Inventory{
			index: map[funnel.FileID]uint32{}, sets: []*metadata.Set{{}}, unsized: map[uint32]string{},
		}}
		if err := s.addMetadata(); err != nil {
			return nil, 0, err
		}
		err = s.addManifests(ctx)
		return s.Inventory, s.footprint(), err
	})
}

// A stocktaking fills an Inventory.
type stocktaking struct {
	*Inventory
	table    *funnel.Table
	filter   *predicate.Expr
	memory   memo.Lease
	setsSize int64

	// The files being added are kept by the set adding. unions has what that makes of each set that they had.
	adding uint32
	unions map[uint32]uint32
}

func (s *stocktaking) footprint() int64 {
	const perPath = 400
	return int64(cap(s.files))*int64(unsafe.Sizeof(heldFile{})) + int64(len(s.files))*funnel.BytesPerID +
		int64(len(s.unsized)+len(s.Suspects))*perPath + s.setsSize
}

// keptBy says which snapshots keep the files that are added next.
func (s *stocktaking) keptBy(snapshots *metadata.Set) {
	s.adding = s.addSet(snapshots)
	s.unions = map[uint32]uint32{s.adding: s.adding}
}

func (s *stocktaking) addSet(snapshots *metadata.Set) uint32 {
	s.sets, s.setsSize = append(s.sets, snapshots), s.setsSize+metadata.SetSize(snapshots)
	return uint32(len(s.sets) - 1)
}

// add reports whether the file is new.
func (s *stocktaking) add(recorded string, role Role, size int64) bool {
	if recorded == "" {
		return false
	}
	id := funnel.IDOf(s.table.Locate(recorded))
	i, known := s.index[id]
	if !known {
		i = uint32(len(s.files))
		if size < 0 && role > DeleteFile {
			s.unsized[i] = s.table.Locate(recorded)
		}
		s.index[id], s.files = i, append(s.files, heldFile{size, nameHash(recorded), s.adding, role})
		return true
	}
	f := &s.files[i]
	union, known := s.unions[f.keepers]
	if !known {
		union = s.addSet(metadata.Union(s.sets[f.keepers], s.sets[s.adding]))
		s.unions[f.keepers] = union
	}
	f.keepers = union
	return false
}

func (s *stocktaking) addMetadata() error {
	t := s.table
	side, err := metadata.ParseSideFiles(t.Source.Metadata)
	if err != nil {
		return fault.Corrupt("the metadata of %s does not say plainly which files it uses: %v", t.Location, err)
	}
	s.keptBy(new(metadata.Set))
	s.add(t.Source.MetadataLocation, MetadataFile, manifest.Unknown)
	for _, earlier := range side.Earlier {
		s.add(earlier.Path, MetadataFile, manifest.Unknown)
	}
	statistics := map[int64][]string{}
	for _, file := range slices.Concat(side.Statistics, side.PartitionStatistics) {
		s.add(file.Path, StatisticsFile, manifest.Unknown) // its snapshot may have gone
		statistics[file.SnapshotID] = append(statistics[file.SnapshotID], file.Path)
	}
	for i, snapshot := range t.Snapshots {
		s.keptBy(metadata.SetOf(i))
		s.add(snapshot.ManifestList, ManifestListFile, manifest.Unknown)
		for _, file := range statistics[snapshot.ID] {
			s.add(file, StatisticsFile, manifest.Unknown)
		}
	}
	return nil
}

func (s *stocktaking) addManifests(ctx context.Context) error {
	var leased int64
	return s.table.EachHeldManifest(ctx, cmp.Or(s.filter, predicate.True), func(held funnel.HeldManifest, m *manifest.Manifest) error {
		s.keptBy(held.Keepers)
		s.add(held.Path, ManifestFile, held.Length)
		if m != nil {
			s.addEntries(held.Info, m)
		}
		grown := s.footprint() - leased
		leased += grown
		return s.memory.Add(ctx, grown)
	})
}

func (s *stocktaking) addEntries(info *manifest.Info, m *manifest.Manifest) {
	role := DataFile
	if info.IsDeletes {
		role = DeleteFile
	}
	for _, chunk := range m.Chunks {
		for i := range chunk.Len {
			recorded := chunk.Path(i)
			if s.add(recorded, role, chunk.Number(manifest.Size, i)) && info.IsDeletes && s.filter != nil {
				s.suspect(info, recorded, chunk, i)
			}
		}
	}
}

// suspect goes by bounds alone, since writers file some deletes under the wrong partition.
func (s *stocktaking) suspect(info *manifest.Info, recorded string, chunk *manifest.Chunk, i int) {
	kind := scan.EqualityDeletes
	if !chunk.Delete(i).IsEquality {
		// Position deletes may carry the rows that they delete.
		ids := chunk.Columns(i)
		onlyPositions := len(ids) > 0 && ids[0] >= schema.DeletePositionID
		if onlyPositions || chunk.Format(i) == scan.Puffin {
			return
		}
		kind = scan.PositionDeletes
	}
	verdict := s.filter.Verdict(func(test *predicate.Expr) predicate.Verdict {
		verdicts := []predicate.Verdict{predicate.SomeRows}
		if stats := chunk.Stats(test.Column.ID); stats != nil && !s.table.IsRetypedIn(info, nil, test.Column.ID, &test.Column.Type) {
			stats.Judge(test, i, verdicts)
		}
		return verdicts[0]
	})
	if verdict != predicate.NoRows {
		s.Suspects = append(s.Suspects, scan.Delete{
			Kind: kind, Path: s.table.Locate(recorded), Format: chunk.Format(i), Encrypted: chunk.Encrypted(i),
			Size: chunk.Number(manifest.Size, i), Rows: chunk.Number(manifest.Rows, i),
		})
	}
}

// KeepersOf returns the snapshots that hold the file at a URI, the oldest first. The inventory is t's.
func (v *Inventory) KeepersOf(t *funnel.Table, uri string) (keepers []*metadata.Snapshot) {
	if at, known := v.index[funnel.IDOf(uri)]; known {
		for _, i := range v.sets[v.files[at].keepers].ToArray() {
			keepers = append(keepers, t.Snapshots[i])
		}
	}
	return keepers
}

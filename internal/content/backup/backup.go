// Package backup shows one snapshot as an Iceberg table's directory: the files that it needs,
// as stored and under their own paths, and a metadata file that has no other snapshot.
package backup

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/rewrite"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/storage"
)

// The files that are made, and not copied. Hadoop's catalog, DuckDB and PyIceberg all follow such a hint.
const (
	MetadataPath = "metadata/v1.metadata.json"
	HintPath     = "metadata/version-hint.text"
	Hint         = "1"
)

// A File is one file of a backup.
type File struct {
	Path   string // below the table's location
	Size   int64
	Format scan.Format // empty for the files that are made

	SnapshotID int64 // of the commit that added it
}

// Files are those of one backup, by path. They are immutable.
type Files []File

// List reads a snapshot's manifests. It fails unless a copy of the files would be the whole snapshot.
func List(ctx context.Context, t *funnel.Table, r metadata.Revision) (Files, error) {
	if t.Source.Planner != nil {
		return nil, fault.Unsupported("no backup can be made, since the table's catalog plans all reads of it, and lets no client read its manifests")
	}
	statistics, err := statisticsOf(ctx, t, r.Snapshot)
	if err != nil {
		return nil, err
	}
	return memo.Load(ctx, t.Cache(), memo.KeyOf("backup", t.Key(), t.Location, r.Snapshot, statistics), func(ctx context.Context) (Files, int64, error) {
		memory, err := t.Cache().Reserve(ctx, "the list of a backup of "+t.Location, 0)
		if err != nil {
			return nil, 0, err
		}
		defer memory.Release()
		l := &lister{table: t, memory: memory, files: Files{{Path: MetadataPath}, {Path: HintPath}}}
		for _, f := range statistics {
			if err := l.add(ctx, File{f.Path, f.Size, f.Format(), f.SnapshotID}); err != nil {
				return nil, 0, err
			}
		}
		if err := l.addSnapshot(ctx, r); err != nil {
			return nil, 0, err
		}
		slices.SortFunc(l.files, func(a, b File) int {
			return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.SnapshotID, b.SnapshotID))
		})
		files := slices.CompactFunc(l.files, func(a, b File) bool { return a.Path == b.Path && a.Format == b.Format })
		return files, l.footprint, files.checkDistinct()
	})
}

func statisticsOf(ctx context.Context, t *funnel.Table, s *metadata.Snapshot) ([]metadata.StatisticsFile, error) {
	return memo.Load(ctx, t.Cache(), memo.KeyOf("statistics files", t.Version(), s), func(context.Context) ([]metadata.StatisticsFile, int64, error) {
		side, err := metadata.ParseSideFiles(t.Source.Metadata)
		if err != nil {
			return nil, 0, fault.Corrupt("the metadata of %s does not say plainly which statistics files it has: %v", t.Location, err)
		}
		all := slices.Concat(side.Statistics, side.PartitionStatistics)
		return slices.Clone(slices.DeleteFunc(all, func(f metadata.StatisticsFile) bool { return s == nil || f.SnapshotID != s.ID })), 1024, nil
	})
}

type lister struct {
	table  *funnel.Table
	memory memo.Lease

	mu        sync.Mutex
	files     Files
	footprint int64
}

func (l *lister) addSnapshot(ctx context.Context, r metadata.Revision) error {
	manifests, err := l.table.Manifests(ctx, r.Snapshot)
	if err != nil || r.Snapshot == nil {
		return err
	}
	telling := r.Snapshot.ManifestList
	if telling != "" {
		if err := l.add(ctx, File{telling, manifest.Unknown, scan.Avro, r.Snapshot.ID}); err != nil {
			return err
		}
	} else if len(r.Snapshot.Manifests) > 0 {
		telling = r.Snapshot.Manifests[0]
	}
	// A copy is known for a moved table by this file's place. Otherwise it would read the original's files, and seem whole.
	if below, ok := funnel.Below(l.table.Location, telling); ok && path.Dir(below) != "metadata" {
		return fault.Unsupported("no backup can be made, since %s is not in the table's metadata/ folder, and a copy could not be opened", telling)
	}
	const manifestsAtOnce = 16
	return parallel.Each(ctx, len(manifests), manifestsAtOnce, func(ctx context.Context, i int) error {
		entries, err := l.table.ReadEntries(ctx, r, &manifests[i], nil)
		if err != nil {
			return err
		}
		err = l.add(ctx, File{manifests[i].Path, entries.Length, scan.Avro, manifests[i].SnapshotID})
		for n := 0; n < entries.Len() && err == nil; n++ {
			f := entries.File(n)
			err = l.add(ctx, File{f.Path(), f.Size(), f.Format(), f.SnapshotID()})
		}
		return err
	})
}

// add takes a file under its recorded path, and asks storage for a size that was not recorded.
func (l *lister) add(ctx context.Context, f File) error {
	below, ok := funnel.Below(l.table.Location, f.Path)
	if !ok {
		return fault.Unsupported("no whole backup can be made, since %s lies outside the table's location, %s; "+
			"a copy of the view itself has the same rows, as plain files", storage.Redact(f.Path), storage.Redact(l.table.Location))
	}
	f.Path = strings.Clone(below)
	if f.Size <= 0 {
		stored, err := openStored(ctx, l.table, f)
		if err != nil {
			return err
		}
		f.Size = stored.Size()
		stored.Close()
	}
	footprint := 2*int64(unsafe.Sizeof(f)) + int64(len(f.Path)) // twice, as the slice grows by copying
	l.mu.Lock()
	l.files, l.footprint = append(l.files, f), l.footprint+footprint
	l.mu.Unlock()
	return l.memory.Add(ctx, footprint)
}

// checkDistinct fails for names that a bucket can hold and a directory cannot.
func (files Files) checkDistinct() error {
	for i, f := range files {
		if i > 0 && files[i-1].Path == f.Path || len(files.Below(f.Path+"/")) > 0 {
			return fault.Unsupported("no whole backup can be made, since %q would be the name of two things in it", f.Path)
		}
	}
	return nil
}

func (files Files) search(path string) (int, bool) {
	return slices.BinarySearchFunc(files, path, func(f File, path string) int { return cmp.Compare(f.Path, path) })
}

// Find returns the file at a path.
func (files Files) Find(path string) (_ File, ok bool) {
	if i, found := files.search(path); found {
		return files[i], true
	}
	return File{}, false
}

// Below returns the files below a folder, at any depth. Its path ends in a slash, or is empty for the top.
func (files Files) Below(folder string) Files {
	if folder == "" {
		return files
	}
	start, _ := files.search(folder)
	end, _ := files.search(strings.TrimSuffix(folder, "/") + string('/'+rune(1)))
	return files[start:end]
}

// Open returns a file that is copied, as it is stored. A backup of one that has another size would only seem whole.
func Open(ctx context.Context, t *funnel.Table, f File) (storage.File, error) {
	stored, err := openStored(ctx, t, f)
	if err == nil && stored.Size() != f.Size {
		defer stored.Close()
		return nil, fault.Corrupt("%s has %d bytes, and should have %d: it was cut short or replaced; `icebergfs verify` finds all such files",
			uriOf(t, f), stored.Size(), f.Size)
	}
	return stored, err
}

func openStored(ctx context.Context, t *funnel.Table, f File) (storage.File, error) {
	return rewrite.OpenRaw(ctx, t.ScanTable(metadata.Revision{Schema: t.Schema}), uriOf(t, f), f.Format)
}

func uriOf(t *funnel.Table, f File) string {
	return t.Locate(strings.TrimSuffix(t.Location, "/") + "/" + f.Path)
}

package verify

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/encoding/avro"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/manifest"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
)

// A heldManifest is one of the distinct manifests of the snapshots.
type heldManifest struct {
	info     manifest.Info
	neededBy *metadata.Set

	// revision is the oldest that has it. Its schema has every column that any snapshot reads from its files.
	revision metadata.Revision
}

const (
	listsAtOnce      = 16
	bytesPerManifest = 512
)

// checkLists returns the manifests of the lists that are whole, the oldest first.
func (e *examiner) checkLists(ctx context.Context) ([]*heldManifest, error) {
	var indexes []int
	for i := range e.table.Snapshots {
		if e.checked.ContainsInt(i) {
			indexes = append(indexes, i)
		}
	}
	var held []*heldManifest
	byPath := map[string]*heldManifest{}
	for window := range slices.Chunk(indexes, listsAtOnce) {
		lists := make([][]manifest.Info, len(window))
		for n, i := range window {
			e.queueList(i, &lists[n])
		}
		if err := e.runQueue(ctx, listsAtOnce); err != nil {
			return nil, err
		}
		var grown int64
		for n, i := range window {
			s := e.table.Snapshots[i]
			for _, info := range lists[n] {
				m := byPath[info.Path]
				if m == nil {
					info.Summaries = nil
					m = &heldManifest{info, new(metadata.Set), metadata.Revision{Snapshot: s, Schema: e.table.SchemaOf(s)}}
					byPath[info.Path], held = m, append(held, m)
					grown += bytesPerManifest
					e.options.Progress.Entries.Add(max(info.Files, 0))
				}
				grown += metadata.Include(m.neededBy, i)
			}
		}
		if err := e.files.memory.Add(ctx, grown); err != nil {
			return nil, err
		}
	}
	return held, nil
}

func (e *examiner) queueList(index int, list *[]manifest.Info) {
	s := e.table.Snapshots[index]
	if s.ManifestList == "" { // in version 1, a snapshot may name its manifests itself
		e.queueUnlisted(index, list)
		return
	}
	uri := e.table.Locate(s.ManifestList)
	number, _ := e.files.add(uri, manifestList, e.files.newSet(metadata.SetOf(index)))
	e.queue = append(e.queue, check{number: number, uri: uri, read: func(ctx context.Context) error {
		manifests, err := e.table.Manifests(ctx, s)
		if err == nil {
			err = e.checkListIsOf(ctx, s, uri)
		}
		if err == nil {
			*list = manifests
		}
		return err
	}})
}

// queueUnlisted reads each manifest as if it were a snapshot's only one, so that a bad one hides no other.
func (e *examiner) queueUnlisted(index int, list *[]manifest.Info) {
	s, set := e.table.Snapshots[index], e.files.newSet(metadata.SetOf(index))
	for _, path := range s.Manifests {
		uri := e.table.Locate(path)
		number, _ := e.files.add(uri, manifestFile, set)
		e.queue = append(e.queue, check{number: number, uri: uri, read: func(ctx context.Context) error {
			one, err := e.table.Manifests(ctx, &metadata.Snapshot{ID: s.ID, Manifests: []string{path}})
			e.unlisted.Lock()
			defer e.unlisted.Unlock()
			*list = append(*list, one...)
			return err
		}})
	}
}

// checkListIsOf finds a list that another has replaced. No size is recorded for a list, but writers put the snapshot's id in its header.
func (e *examiner) checkListIsOf(ctx context.Context, s *metadata.Snapshot, uri string) error {
	file, err := e.table.Source.Store.Open(ctx, uri)
	if err != nil {
		return err
	}
	defer file.Close()
	start := make([]byte, min(file.Size(), 64<<10))
	if _, err := file.ReadAt(ctx, start, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var named string
	if header, err := avro.ReadHeader(start); err == nil {
		named = string(header.Metadata["snapshot-id"])
	}
	if id, err := strconv.ParseInt(named, 10, 64); err == nil && id != s.ID {
		if other := e.table.Snapshot(id); other == nil || other.ManifestList != s.ManifestList {
			return fault.Corrupt("replaced: it is the list of snapshot %d", id)
		}
	}
	return nil
}

// checkManifests reads each once, a few megabytes of them at a time, and checks their files.
func (e *examiner) checkManifests(ctx context.Context, held []*heldManifest) error {
	room := min(e.options.Cache.Limit()/64, 16<<20)
	for len(held) > 0 {
		n, size := 0, int64(0)
		for ; n < len(held) && size < room; n++ {
			size += max(held[n].info.Length, room/requestsAtOnce)
		}
		if err := e.checkWindow(ctx, held[:n]); err != nil {
			return err
		}
		held = held[n:]
	}
	return nil
}

func (e *examiner) checkWindow(ctx context.Context, held []*heldManifest) error {
	read, sets := make([]*funnel.Entries, len(held)), make([]uint32, len(held))
	for i, m := range held {
		uri := e.table.Locate(m.info.Path)
		sets[i] = e.files.newSet(m.neededBy)
		number, _ := e.files.add(uri, manifestFile, sets[i])
		e.queue = append(e.queue, check{number, uri, m.info.Length, func(ctx context.Context) (err error) {
			read[i], err = e.readManifest(ctx, m)
			return err
		}})
	}
	if err := e.runQueue(ctx, requestsAtOnce); err != nil {
		return err
	}
	for i, entries := range read {
		for n := 0; entries != nil && n < entries.Len(); n++ {
			if err := e.meet(ctx, held[i], entries, n, sets[i]); err != nil {
				return err
			}
		}
	}
	return e.runQueue(ctx, e.filesAtOnce())
}

func (e *examiner) readManifest(ctx context.Context, m *heldManifest) (*funnel.Entries, error) {
	var bounded []*predicate.Column
	if e.deep {
		bounded = predicate.Columns(m.revision.Schema.Fields)
	}
	entries, err := e.table.ReadEntries(ctx, m.revision, &m.info, bounded)
	if err != nil {
		return nil, err
	}
	isAnothers := m.info.AddedFiles > 0 && m.info.SnapshotID != manifest.Unknown && entries.Len() > 0
	for i := range entries.Len() {
		isAnothers = isAnothers && entries.File(i).SnapshotID() != m.info.SnapshotID
		if m.info.IsDeletes {
			if _, err := entries.Delete(i); err != nil {
				return nil, err
			}
		}
	}
	if isAnothers {
		return nil, fault.Corrupt("replaced: it should have files that snapshot %d added, and has none", m.info.SnapshotID)
	}
	return entries, nil
}

// A vectorID tells a deletion vector from the others of its file.
type vectorID struct {
	file   uint32
	offset int64
}

// meet queues the check of a manifest's nth file, unless it has had one.
func (e *examiner) meet(ctx context.Context, m *heldManifest, entries *funnel.Entries, n int, set uint32) error {
	f, r := entries.File(n), dataFile
	var d *scan.Delete
	if m.info.IsDeletes {
		d, _ = entries.Delete(n) // readManifest has tried it
		r = deleteFile
	}
	uri := e.table.Locate(f.Path())
	number, isNew := e.files.add(uri, r, set)
	if e.deep && d != nil && d.Kind == scan.DeletionVector {
		id := vectorID{number, d.Offset}
		isNew, e.vectors[id] = !e.vectors[id], true
	}
	if !isNew {
		e.options.Progress.EntriesDone.Add(1)
		return nil
	}
	c := check{number: number, uri: uri, size: f.Size()}
	if e.deep {
		c.read = func(ctx context.Context) error { return decode(ctx, e.table.ScanTable(m.revision), f, d) }
	}
	return e.enqueue(ctx, c, e.filesAtOnce())
}

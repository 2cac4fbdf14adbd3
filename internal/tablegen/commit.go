package tablegen

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
)

// A Commit is one new snapshot.
type Commit struct {
	ID     int64     // by default, a random one
	Time   time.Time // by default, a minute after the last commit
	Branch string    // "main" by default

	// Operation is by default "append", "delete" or "overwrite", whichever fits.
	// A compaction sets "replace".
	Operation string

	Add    []File // data and delete files
	Remove []File // matched by path and offset

	// Stream adds files that are not kept in memory, and so can never be removed.
	// It may reuse the slices of one file for the next.
	Stream iter.Seq[File]

	FilesPerManifest int               // by default there is no limit
	Summary          map[string]string // the writer's own properties
}

// Append commits files to the main branch, and returns the snapshot's id.
func (t *Table) Append(files ...File) (int64, error) { return t.Commit(Commit{Add: files}) }

// Commit writes a snapshot and returns its id. It keeps every manifest of the
// parent that loses no file.
func (t *Table) Commit(c Commit) (int64, error) {
	branch := cmp.Or(c.Branch, mainBranch)
	snapshot := snapshotJSON{
		Sequence: t.meta.LastSequence + 1,
		ID:       cmp.Or(c.ID, 1+rand.Int64N(math.MaxInt64)),
		Parent:   t.meta.Refs[branch].SnapshotID,
		Time:     cmp.Or(c.Time, time.UnixMilli(t.meta.LastUpdated).Add(time.Minute)).UnixMilli(),
		SchemaID: t.meta.CurrentSchemaID,
	}
	snapshot.ManifestList = filepath.Join(t.dir, "metadata", fmt.Sprintf("snap-%d-1-%s.avro", snapshot.ID, uuid.NewString()))

	w := &snapshotWriter{table: t, snapshot: &snapshot, counters: map[string]int64{}, inheritedBytes: t.bytesIn(snapshot.Parent)}
	if err := w.add(slices.Values(c.Add), c.FilesPerManifest, true); err != nil {
		return 0, err
	}
	if c.Stream != nil {
		if err := w.add(c.Stream, c.FilesPerManifest, false); err != nil {
			return 0, err
		}
	}
	if err := w.inherit(t.manifests[snapshot.Parent], c.Remove); err != nil {
		return 0, err
	}
	snapshot.Summary = w.summary(c.Operation)
	maps.Copy(snapshot.Summary, c.Summary)
	w.assignRowIDs()
	if err := t.writeManifestList(&snapshot, w.manifests); err != nil {
		return 0, err
	}
	t.manifests[snapshot.ID], snapshot.ManifestList = w.manifests, t.recorded(snapshot.ManifestList)
	t.meta.Snapshots = append(t.meta.Snapshots, snapshot)
	t.meta.LastSequence, t.meta.LastUpdated = snapshot.Sequence, snapshot.Time
	return snapshot.ID, t.Branch(branch, snapshot.ID)
}

func (t *Table) bytesIn(snapshotID int64) (size int64) {
	for _, s := range slices.Backward(t.meta.Snapshots) {
		if s.ID == snapshotID {
			size, _ = strconv.ParseInt(s.Summary["total-files-size"], 10, 64)
			break
		}
	}
	return size
}

// A snapshotWriter gathers the manifests and the summary of one commit.
type snapshotWriter struct {
	table     *Table
	snapshot  *snapshotJSON
	manifests []*manifest
	counters  map[string]int64

	inheritedBytes int64 // in the files of the parent
}

// A manifestKind is what the files of one manifest must share.
type manifestKind struct {
	specID  int
	deletes bool
}

func (w *snapshotWriter) add(files iter.Seq[File], perManifest int, remember bool) error {
	open := map[manifestKind]*manifestWriter{}
	var order []manifestKind
	for f := range files {
		kind := manifestKind{w.table.meta.DefaultSpecID, f.Content != Data}
		if f.SpecID != nil {
			kind.specID = *f.SpecID
		}
		if open[kind] == nil {
			m, err := w.table.newManifest(kind, w.snapshot, remember)
			if err != nil {
				return err
			}
			open[kind], order = m, append(order, kind)
		}
		if err := open[kind].write(statusAdded, entry{f, w.snapshot.ID, w.snapshot.Sequence}); err != nil {
			return err
		}
		w.count(&f, addedCounters)
		if m := open[kind]; m.AddedFiles == perManifest {
			delete(open, kind)
			order = slices.DeleteFunc(order, func(k manifestKind) bool { return k == kind })
			if err := w.finish(m); err != nil {
				return err
			}
		}
	}
	for _, kind := range order {
		if err := w.finish(open[kind]); err != nil {
			return err
		}
	}
	return nil
}

func (w *snapshotWriter) finish(m *manifestWriter) error {
	w.manifests = append(w.manifests, m.manifest)
	return m.close()
}

type fileKey struct {
	path   string
	offset int64
}

// inherit carries the parent's manifests over, less the removed files.
func (w *snapshotWriter) inherit(parent []*manifest, remove []File) error {
	pending := map[fileKey]bool{}
	for _, f := range remove {
		pending[fileKey{f.Path, f.Offset}] = true
	}
	isRemoved := func(e entry) bool { return pending[fileKey{e.file.Path, e.file.Offset}] }
	for _, old := range parent {
		if len(pending) == 0 || !slices.ContainsFunc(old.live, isRemoved) {
			if old.AddedFiles+old.ExistingFiles > 0 {
				w.manifests = append(w.manifests, old)
			}
			continue
		}
		m, err := w.table.newManifest(manifestKind{old.SpecID, old.Content != 0}, w.snapshot, true)
		if err != nil {
			return err
		}
		for _, e := range old.live {
			status := statusExisting
			if isRemoved(e) {
				status, e.snapshotID = statusDeleted, w.snapshot.ID
				delete(pending, fileKey{e.file.Path, e.file.Offset})
				w.count(&e.file, removedCounters)
			}
			if err := m.write(status, e); err != nil {
				return err
			}
		}
		if err := w.finish(m); err != nil {
			return err
		}
	}
	for key := range pending {
		return fmt.Errorf("%s cannot be removed: it is not in the snapshot", key.path)
	}
	return nil
}

// counterNames holds a summary's keys for a change in one direction.
type counterNames struct {
	files, rows [3]string // by Content
	bytes       string
}

var (
	addedCounters = &counterNames{
		[3]string{"added-data-files", "added-delete-files", "added-delete-files"},
		[3]string{"added-records", "added-position-deletes", "added-equality-deletes"},
		"added-files-size",
	}
	removedCounters = &counterNames{
		[3]string{"deleted-data-files", "removed-delete-files", "removed-delete-files"},
		[3]string{"deleted-records", "removed-position-deletes", "removed-equality-deletes"},
		"removed-files-size",
	}
)

func (w *snapshotWriter) count(f *File, names *counterNames) {
	w.counters[names.files[f.Content]]++
	w.counters[names.rows[f.Content]] += f.Rows
	w.counters[names.bytes] += f.Size
}

func (w *snapshotWriter) summary(operation string) map[string]string {
	removes := w.counters["deleted-data-files"]+w.counters["added-delete-files"]+w.counters["removed-delete-files"] > 0
	fitting := "append"
	if removes && w.counters["added-data-files"] > 0 {
		fitting = "overwrite"
	} else if removes {
		fitting = "delete"
	}
	var dataFiles, deleteFiles, rows int64
	for _, m := range w.manifests {
		if files := int64(m.AddedFiles + m.ExistingFiles); m.Content != 0 {
			deleteFiles += files
		} else {
			dataFiles, rows = dataFiles+files, rows+m.AddedRows+m.ExistingRows
		}
	}
	maps.Copy(w.counters, map[string]int64{"total-data-files": dataFiles, "total-delete-files": deleteFiles, "total-records": rows})
	w.counters["total-files-size"] = w.inheritedBytes + w.counters[addedCounters.bytes] - w.counters[removedCounters.bytes]
	summary := map[string]string{"operation": cmp.Or(operation, fitting)}
	for name, n := range w.counters {
		summary[name] = strconv.FormatInt(n, 10)
	}
	return summary
}

// assignRowIDs gives each new data manifest the row lineage that version 3 requires.
func (w *snapshotWriter) assignRowIDs() {
	next := w.table.meta.NextRowID
	if next == nil {
		return
	}
	first := *next
	for _, m := range w.manifests {
		if m.Content == 0 && m.FirstRowID == nil {
			m.FirstRowID = new(*next)
			*next += m.AddedRows + m.ExistingRows
		}
	}
	w.snapshot.FirstRowID, w.snapshot.AddedRows = &first, new(*next-first)
}

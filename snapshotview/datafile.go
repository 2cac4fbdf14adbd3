package snapshotview

import (
	"context"
	"fmt"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/content/rewrite"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// forgottenCommit is the time of a commit whose snapshot has expired. Any real
// time that is left would move with each expiry, and make rsync copy again.
var forgottenCommit = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// A storedFile is a data or delete file. Its size comes from metadata alone.
type storedFile struct {
	table    *table
	revision metadata.Revision
	attr     vfs.Attr
	path     string   // in the manifest
	reading  memo.Key // the table's, when the file was looked up
	key      memo.Key // names the bytes

	// open serves no less than the promised size where it can pad. 0 promises nothing.
	open func(ctx context.Context, table *scan.Table, promised int64) (storage.File, error)
}

func (v view) dataFile(ctx context.Context, name string) (vfs.Node, error) {
	plan, f, err := v.find(ctx, name)
	if err != nil {
		return nil, err
	}
	if v.raw {
		return v.rawFile(plan, f.Path(), f.Format(), f.Size(), f.SnapshotID()), nil
	}
	file, err := f.Scan(ctx)
	if err != nil {
		return nil, err
	}
	modified, err := lastChange(ctx, plan, f)
	reading, size := plan.Scan.Reading, rewrite.Size(plan.Scan, file)
	return &storedFile{
		table: v.table, revision: v.revision, path: file.Path,
		attr:    vfs.Attr{Size: size, Padding: size - file.Size, ModTime: modified, Immutable: true, Identity: reading.Digest()},
		reading: reading, key: memo.KeyOf("served", reading, file.Path, file.Deletes),
		open: func(ctx context.Context, table *scan.Table, promised int64) (storage.File, error) {
			if isRemote(file.Path) && !v.table.ExactSizes { // with exact sizes, stat opens files too
				defer v.openAhead(ctx, name)
			}
			if v.table.ExactSizes {
				return rewrite.OpenExact(ctx, table, file, table.Schema.Fields)
			}
			return rewrite.Open(ctx, table, file, promised)
		},
	}, err
}

func committed(state *funnel.Table, snapshotID int64) time.Time {
	if s := state.Snapshot(snapshotID); s != nil {
		return s.Time()
	}
	return forgottenCommit
}

// lastChange is when the file or its latest delete was committed. rsync takes
// a file of the same size and second for unchanged, while a rename has no time
// and two deletes may share a second: so those set the time back by a little.
func lastChange(ctx context.Context, plan *funnel.Plan, f funnel.File) (time.Time, error) {
	at, mark := committed(plan.Table, f.SnapshotID()), int64(plan.Revision.Schema.ID)
	deletes, err := f.Deletes(ctx)
	for _, d := range deletes {
		if deleted := committed(plan.Table, d.SnapshotID); deleted.After(at) {
			at = deleted
		}
		mark += max(d.Rows, 1)
	}
	return at.Add(-time.Duration(mark%3600) * time.Second), err
}

func (f *storedFile) Attr(ctx context.Context) (_ vfs.Attr, err error) {
	attr := f.attr
	if f.table.ExactSizes {
		attr.Padding = 0
		attr.Size, err = measure(ctx, f.table.env.Cache, f.key, f.Open)
	} else if corrected, ok := f.table.sizes.Get(f.key); ok {
		attr.Size = corrected
	}
	return attr, err
}

func (f *storedFile) Open(ctx context.Context) (storage.File, error) {
	state, err := f.table.latest(ctx)
	if err != nil {
		return nil, err
	}
	table := state.ScanTable(f.revision)
	if table.Reading != f.reading {
		return nil, outdatedNode{}
	} else if f.table.ExactSizes {
		return f.open(ctx, table, 0)
	}
	attr, _ := f.Attr(ctx)
	file, err := f.open(ctx, table, attr.Size)
	if err == nil && file.Size() != attr.Size {
		f.table.sizes.Add(f.key, file.Size())
		f.table.env.Metrics.Counter(metrics.SizesCorrected).Add(1)
		f.table.failed("open", f.path, fmt.Errorf("its size was corrected from %d to %d bytes, so a reader that had called stat may need a retry; "+
			"--exact-sizes avoids this", attr.Size, file.Size()))
	}
	return file, err
}

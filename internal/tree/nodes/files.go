package nodes

import (
	"context"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/content/rewrite"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/router"
	"icebergfs/internal/tree/plans"
	"icebergfs/internal/vfs"
)

// A filesDir lists a view's data files, as they are served: less their deleted rows, and under the view's columns.
type filesDir struct{ view }

func (d filesDir) List(ctx context.Context) (vfs.Listing, error) {
	list, err := d.listing(ctx)
	if list.mixed {
		return nil, fault.Unsupported("this view has files of several formats, so *.parquet would skip rows; " +
			"use parquet/, rows.*, export.* or raw/, or filter down to one format")
	}
	return list, err
}

func (d filesDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	return d.lookup(ctx, name, d.file)
}

func (d filesDir) file(ctx context.Context, name string) (vfs.Node, error) {
	files, e, err := d.entry(ctx, name)
	if err != nil {
		return nil, err
	}
	revision, file := d.query.FileRevision(), e.file
	table := files.State.ScanTable(revision)
	size, overflowed := rewrite.Size(table, file), rewrite.Overflowed(table, file)
	identity, key := table.Reading.Digest(), memo.KeyOf("served", rewrite.Edition, table.Reading, file.Path, file.Deletes, overflowed)
	if overflowed { // it now has other bytes, so the kernel must take it for another file
		identity = key.Digest()
	}
	return &storedFile{
		view: d.view, revision: revision, path: file.Path,
		attr:    vfs.Attr{Size: size, Padding: size - file.Size, ModTime: e.modified, Immutable: true, Identity: identity},
		reading: table.Reading, key: key,
		open: func(ctx context.Context, table *scan.Table, promised int64) (storage.File, error) {
			if d.door.ExactSizes { // stat opens files too, so nothing is opened ahead
				return rewrite.OpenExact(ctx, table, file, table.Schema.Fields)
			} else if !router.IsLocal(file.Path) {
				defer d.workAhead(e.index, 1, 4, holdOpen)
			}
			if rewrite.Overflowed(table, file) != overflowed {
				return nil, outdatedNode{}
			}
			return rewrite.Open(ctx, table, file, promised)
		},
	}, nil
}

func (d filesDir) Export(ctx context.Context, name string) (*vfs.Export, error) {
	return d.export(ctx, name, func(files plans.Files, e entry) vfs.WriteFunc {
		return copyOf(func(ctx context.Context) (storage.File, error) {
			return rewrite.OpenExact(ctx, files.Table, e.file, d.query.FileFields())
		})
	})
}

const (
	// firstRead is the least that storage takes for the start of a copy, and not a look at the magic.
	firstRead = 4 << 10

	// aheadLife is how long a file that was opened ahead waits for its reader.
	aheadLife = 30 * time.Second
)

// holdOpen begins to read a remote file, and keeps it open, since read-ahead stops at the last close. Storage
// makes of that what it would of the reader's own first read: it fetches on only if the last file was read whole.
func holdOpen(ctx context.Context, files plans.Files, e entry) {
	if router.IsLocal(e.file.Path) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, aheadLife)
	defer cancel()
	file, err := datafile.OpenStored(ctx, files.Table, e.file.Path, e.file.Encrypted)
	if err != nil {
		return
	}
	defer file.Close()
	// The magic first, as the real open will: storage then fetches each file's head along with its footer.
	head := make([]byte, firstRead)
	_, _ = file.ReadAt(ctx, head[:4], 0)
	_, _ = file.ReadAt(ctx, head, 0)
	<-ctx.Done()
}

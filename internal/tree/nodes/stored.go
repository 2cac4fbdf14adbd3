package nodes

import (
	"context"
	"fmt"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// A storedFile is a data or delete file. Its size comes from metadata alone.
type storedFile struct {
	view     view
	revision metadata.Revision
	attr     vfs.Attr
	path     string   // in the manifest
	reading  memo.Key // the table's, when the file was looked up
	key      memo.Key // names the bytes, less any padding

	// open serves no less than the promised size where it can pad. 0 promises nothing.
	open func(ctx context.Context, table *scan.Table, promised int64) (storage.File, error)
}

func (f *storedFile) Attr(ctx context.Context) (_ vfs.Attr, err error) {
	attr, tree := f.attr, f.view.door
	if tree.ExactSizes {
		attr.Padding = 0
		attr.Size, err = tree.measure(ctx, f.key, f.Open)
	} else {
		attr.Size = f.promised()
	}
	return attr, err
}

func (f *storedFile) promised() int64 {
	if f.view.door.ExactSizes {
		return 0
	} else if corrected, ok := f.view.door.sizes.Get(f.key); ok {
		return corrected
	}
	return f.attr.Size
}

func (f *storedFile) Version() vfs.Version {
	return vfs.Version{Digest: memo.KeyOf("padded", f.key, f.promised()).String(), Portable: true}
}

func (f *storedFile) Open(ctx context.Context) (storage.File, error) {
	table, err := f.view.stillReading(ctx, f.revision, f.reading)
	if err != nil {
		return nil, err
	}
	tree, promised := f.view.door, f.promised()
	file, err := f.open(ctx, table, promised)
	if err == nil && !tree.ExactSizes && file.Size() != promised {
		tree.sizes.Add(f.key, file.Size())
		tree.Env.Metrics.Counter(metrics.SizesCorrected).Add(1)
		tree.failed("open", f.path, fmt.Errorf("its size was corrected from %d to %d bytes, so a reader that had called stat may need a retry; "+
			"--exact-sizes avoids this", promised, file.Size()))
	}
	return file, err
}

// stillReading returns the means to read a file now, unless its rows have come to mean something else since its lookup.
func (v view) stillReading(ctx context.Context, r metadata.Revision, reading memo.Key) (*scan.Table, error) {
	state, err := v.state(ctx)
	if err != nil {
		return nil, err
	}
	table := state.ScanTable(r)
	if table.Reading != reading {
		return nil, outdatedNode{}
	}
	return table, nil
}

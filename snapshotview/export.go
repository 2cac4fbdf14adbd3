package snapshotview

import (
	"context"
	"io"

	"icebergfs/internal/content/rewrite"
	"icebergfs/internal/report/filename"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

var _ vfs.Exporter = view{}

// Export hands out a data file or a part. A part goes straight to its writer, and takes no room in the cache.
func (v view) Export(ctx context.Context, name string) (*vfs.Export, error) {
	if _, isFile := filename.HashIn(name); !isFile {
		return nil, nil
	}
	plan, i, err := v.indexOf(ctx, name)
	if err != nil {
		return nil, err
	}
	p, err := v.partAt(ctx, plan, i)
	if err != nil {
		return nil, err
	}
	if v.parts == "" {
		p.file.Residual = nil // a whole file is the same under any filter
	}
	write := func(ctx context.Context, w io.Writer) (err error) {
		var contents storage.File
		switch {
		case v.parts != "" && !p.copiesPages():
			return p.writeRows(ctx, w, plan.Scan)
		case v.parts == "" && v.raw:
			contents, err = rewrite.OpenRaw(ctx, plan.Scan, p.file.Path, p.file.Format)
		default:
			contents, err = rewrite.OpenExact(ctx, plan.Scan, p.file, v.fileColumns())
		}
		if err != nil {
			return err
		}
		return vfs.WriteContents(ctx, w, contents)
	}
	return &vfs.Export{Version: v.version(plan, p.file).String(), Weight: p.file.Size, ModTime: p.modified, Write: write}, nil
}

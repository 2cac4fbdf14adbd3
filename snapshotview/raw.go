package snapshotview

import (
	"context"
	"io"
	"slices"
	"strings"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/rewrite"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report"
	"icebergfs/internal/report/filename"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// rawNames resolve only under raw/.
var rawNames = map[string]viewFile{
	"deletes": func(_ context.Context, v view, _ string) (vfs.Node, error) { return deletesDir{v.knownAttr, v}, nil },
	"uris.txt": planFile(func(ctx context.Context, w io.Writer, plan *funnel.Plan) error {
		return report.Lines(ctx, w, plan, func(f funnel.File) string { return plan.Table.Locate(f.Path()) })
	}),
}

func (v view) rawFile(plan *funnel.Plan, path string, format scan.Format, size, snapshotID int64) *storedFile {
	path = plan.Table.Locate(path)
	return &storedFile{
		table: v.table, revision: v.revision, path: path, reading: plan.Scan.Reading, key: memo.KeyOf("raw", plan.Scan.Key, path),
		attr: vfs.Attr{Size: size, ModTime: committed(plan.Table, snapshotID), Immutable: true, Identity: plan.Scan.Reading.Digest()},
		open: func(ctx context.Context, table *scan.Table, _ int64) (storage.File, error) {
			return rewrite.OpenRaw(ctx, table, path, format)
		},
	}
}

// A deletesDir lists the delete files that apply to a view's files.
type deletesDir struct {
	knownAttr
	view view
}

// deleteFiles is sorted by name.
type deleteFiles []namedDelete

type namedDelete struct {
	name string
	*funnel.Delete
}

func (d deleteFiles) Len() int { return len(d) }

func (d deleteFiles) Entry(_ context.Context, i int) (vfs.Entry, error) {
	return vfs.Entry{Name: d[i].name}, nil
}

func (d deletesDir) files(ctx context.Context) (*funnel.Plan, deleteFiles, error) {
	plan, err := d.view.files(ctx)
	if err != nil {
		return nil, nil, err
	}
	files, err := memo.Load(ctx, d.view.table.env.Cache, memo.KeyOf("delete files", d.view.key), func(ctx context.Context) (files deleteFiles, size int64, _ error) {
		load, err := plan.DeleteLoad(ctx)
		for _, file := range load.Files {
			files = append(files, namedDelete{filename.Of([]byte(file.Path), file.Format), file})
			size += 256 + 3*int64(len(file.Path))
		}
		slices.SortStableFunc(files, func(a, b namedDelete) int { return strings.Compare(a.name, b.name) })
		// Many vectors share one file.
		return slices.CompactFunc(files, func(a, b namedDelete) bool { return a.name == b.name }), size, err
	})
	return plan, files, err
}

func (d deletesDir) List(ctx context.Context) (vfs.Listing, error) {
	_, files, err := d.files(ctx)
	return files, err
}

func (d deletesDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	plan, files, err := d.files(ctx)
	if err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(files, name, func(f namedDelete, name string) int { return strings.Compare(f.name, name) })
	if !found {
		return nil, noSuchName(name)
	}
	return d.view.rawFile(plan, files[i].Path, files[i].Format, files[i].Size, files[i].SnapshotID), nil
}

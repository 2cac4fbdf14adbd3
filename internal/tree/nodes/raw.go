package nodes

import (
	"context"
	"slices"
	"strings"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/rewrite"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report/filename"
	"icebergfs/internal/storage"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/plans"
	"icebergfs/internal/vfs"
)

// A rawDir lists a view's data files as they are stored.
type rawDir struct{ view }

func (d rawDir) List(ctx context.Context) (vfs.Listing, error) { return d.listing(ctx) }

func (d rawDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	return d.lookup(ctx, name, d.file)
}

// file binds no deletes, so it works even where they are damaged.
func (d rawDir) file(ctx context.Context, name string) (vfs.Node, error) {
	files, i, err := d.indexOf(ctx, name)
	if err != nil {
		return nil, err
	}
	plan, err := d.selection.PlanIn(ctx, files.State)
	if err != nil {
		return nil, err
	}
	f, err := plan.File(ctx, i)
	if err != nil {
		return nil, err
	}
	return d.rawFile(ctx, plan, f.Path(), f.Format(), f.Size(), f.SnapshotID())
}

func (d rawDir) Export(ctx context.Context, name string) (*vfs.Export, error) {
	return d.export(ctx, name, func(files plans.Files, e entry) vfs.WriteFunc {
		return copyOf(func(ctx context.Context) (storage.File, error) {
			return rewrite.OpenRaw(ctx, files.Table, e.file.Path, e.file.Format)
		})
	})
}

func (v view) rawFile(ctx context.Context, plan *funnel.Plan, path string, format scan.Format, listed, snapshotID int64) (vfs.Node, error) {
	size, err := plan.Table.SizeOf(ctx, path, listed)
	path = plan.Table.Locate(path)
	return &storedFile{
		view: v, revision: v.query.Source.Revision, path: path, reading: plan.Scan.Reading, key: memo.KeyOf("raw", plan.Scan.Key, path),
		attr: vfs.Attr{Size: size, ModTime: plans.Committed(plan.Table, snapshotID), Immutable: true, Identity: plan.Scan.Reading.Digest()},
		open: func(ctx context.Context, table *scan.Table, _ int64) (storage.File, error) {
			return rewrite.OpenRaw(ctx, table, path, format)
		},
	}, err
}

// A deletesDir lists the delete files that apply to a view's files.
type deletesDir struct {
	knownAttr
	view view
}

func deletes(_ context.Context, v view, _ grammar.Match) (vfs.Node, error) {
	return deletesDir{v.knownAttr, v}, nil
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
	plan, err := d.view.selection.Plan(ctx)
	if err != nil {
		return nil, nil, err
	}
	files, err := memo.Load(ctx, plan.Scan.Cache, memo.KeyOf("delete files", d.view.selection.Key()), func(ctx context.Context) (files deleteFiles, size int64, _ error) {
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
		return nil, grammar.NoSuchName(name)
	}
	return d.view.rawFile(ctx, plan, files[i].Path, files[i].Format, files[i].Size, files[i].SnapshotID)
}

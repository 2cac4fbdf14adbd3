package snapshotview

import (
	"context"
	"io"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// A planWriter writes a file from a view's plan.
type planWriter func(context.Context, io.Writer, *funnel.Plan) error

// A generatedFile has a size, so it is written whole on first use and kept in the cache.
type generatedFile struct {
	vfs.Explainer
	view  view
	name  memo.Key // what the file is, among those of its view
	key   memo.Key // what its bytes were made from when it was looked up
	write planWriter
}

func (v view) generate(ctx context.Context, name memo.Key, write planWriter) (generatedFile, error) {
	state, err := v.table.latest(ctx)
	if err != nil {
		return generatedFile{}, err
	}
	f := generatedFile{Explainer: v, view: v, name: name, write: write}
	f.key = f.keyIn(state)
	return f, nil
}

func (f generatedFile) keyIn(state *funnel.Table) memo.Key {
	v := f.view
	return memo.KeyOf("generated", f.name, v.key, v.raw, v.changes, v.fields, v.limit, v.table.InertText,
		state.Settings(), state.ScanTable(v.revision).Reading, state.CaveatOn(v.revision))
}

func (f generatedFile) Attr(ctx context.Context) (vfs.Attr, error) {
	size, err := measure(ctx, f.view.table.env.Cache, f.key, f.Open)
	return vfs.Attr{Size: size, ModTime: f.view.ModTime, Immutable: true, Identity: f.key.Digest(), Recheck: true}, err
}

func (f generatedFile) Open(ctx context.Context) (storage.File, error) {
	state, err := f.view.table.latest(ctx)
	if err != nil {
		return nil, err
	} else if f.keyIn(state) != f.key {
		return nil, outdatedNode{}
	}
	blob, err := f.view.table.env.Cache.Build(ctx, f.key, func(ctx context.Context, w io.Writer) error {
		plan, err := f.view.filesIn(ctx, state)
		if err != nil {
			return err
		}
		return f.write(ctx, w, plan)
	})
	return storage.BlobFile(blob), err
}

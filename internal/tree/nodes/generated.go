package nodes

import (
	"context"
	"io"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/rewrite"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/storage"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/vfs"
)

// A viewWriter writes a file about a view, on one state of its table.
type viewWriter func(ctx context.Context, w io.Writer, v view, state *funnel.Table) error

// A generatedFile has a size, so it is written whole on first use and kept in the cache.
type generatedFile struct {
	vfs.Explainer
	view  view
	name  memo.Key // what the file is, whatever the table's state
	key   memo.Key // what its bytes were made from when it was looked up
	write viewWriter
}

func generated(write viewWriter) viewNode {
	return func(ctx context.Context, v view, m grammar.Match) (vfs.Node, error) {
		return v.generate(ctx, memo.KeyOf(m.Word, v.query), write)
	}
}

func (v view) generate(ctx context.Context, name memo.Key, write viewWriter) (generatedFile, error) {
	state, err := v.state(ctx)
	if err != nil {
		return generatedFile{}, err
	}
	f := generatedFile{Explainer: v.dir(), view: v, name: name, write: write}
	f.key = f.keyIn(state)
	return f, nil
}

func (f generatedFile) keyIn(state *funnel.Table) memo.Key {
	r := f.view.query.Source.Revision
	key := memo.KeyOf("generated", rewrite.Edition, f.name, f.view.door.inertText, state.Settings(), state.ScanTable(r).Reading, state.CaveatOn(r))
	if plan := f.view.selection.Held(); plan != nil {
		return memo.KeyOf("delegated", key, plan.Key)
	}
	return key
}

func (f generatedFile) Attr(ctx context.Context) (vfs.Attr, error) {
	size, err := f.view.door.measure(ctx, f.key, f.Open)
	return vfs.Attr{Size: size, ModTime: f.view.ModTime, Immutable: true, Identity: f.key.Digest(), Recheck: true}, err
}

func (f generatedFile) Version() vfs.Version { return vfs.Version{Digest: f.key.String()} }

func (f generatedFile) Open(ctx context.Context) (storage.File, error) {
	state, err := f.view.state(ctx)
	if err != nil {
		return nil, err
	} else if f.keyIn(state) != f.key {
		return nil, outdatedNode{}
	}
	blob, err := f.view.door.Env.Cache.Build(ctx, f.key, func(ctx context.Context, w io.Writer) error { return f.write(ctx, w, f.view, state) })
	return storage.BlobFile(blob), err
}

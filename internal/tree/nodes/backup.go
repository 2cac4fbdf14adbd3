package nodes

import (
	"context"
	"io"
	"strings"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/backup"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/storage"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/plans"
	"icebergfs/internal/vfs"
)

// A backupDir is backup/ or a folder in it. It is not immutable, since statistics may be added to a snapshot.
type backupDir struct {
	view   view
	folder string // ends in a slash, or is empty at the top
}

func backupOf(ctx context.Context, v view, _ grammar.Match) (vfs.Node, error) {
	if v.query.Source.Kind != grammar.Snapshot {
		return nil, grammar.ErrPartialBackup(v.query)
	}
	d := backupDir{view: v}
	_, _, err := d.files(ctx)
	return d, err
}

func (d backupDir) Attr(context.Context) (vfs.Attr, error) {
	return vfs.Attr{ModTime: d.view.ModTime}, nil
}

func (d backupDir) files(ctx context.Context) (*funnel.Table, backup.Files, error) {
	state, err := d.view.state(ctx)
	if err != nil {
		return nil, nil, err
	}
	files, err := backup.List(ctx, state, d.view.query.Source.Revision)
	return state, files.Below(d.folder), err
}

func (d backupDir) List(ctx context.Context) (vfs.Listing, error) {
	_, files, err := d.files(ctx)
	var list vfs.Entries
	for len(files) > 0 {
		name, _, isFolder := strings.Cut(files[0].Path[len(d.folder):], "/")
		if isFolder {
			list, files = append(list, vfs.Entry{Name: name, Kind: vfs.KindDir}), files[len(files.Below(d.folder+name+"/")):]
		} else {
			list, files = append(list, vfs.Entry{Name: name}), files[1:]
		}
	}
	return list, err
}

func (d backupDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	state, files, err := d.files(ctx)
	if err != nil {
		return nil, err
	}
	switch f, isFile := files.Find(d.folder + name); {
	case f.Path == backup.MetadataPath:
		return liveFile(d.metadata), nil
	case f.Path == backup.HintPath:
		return fixedText(backup.Hint, d.view.ModTime), nil
	case isFile:
		return backupFile{f, d.view, plans.Committed(state, f.SnapshotID), memo.KeyOf("backed up", state.UUID, state.Location, f.Path, f.Size)}, nil
	case len(files.Below(d.folder+name+"/")) > 0:
		return backupDir{d.view, d.folder + name + "/"}, nil
	}
	return nil, grammar.NoSuchName(name)
}

func (d backupDir) metadata(ctx context.Context) ([]byte, time.Time, error) {
	state, err := d.view.state(ctx)
	if err != nil {
		return nil, time.Time{}, err
	}
	r, modified := d.view.query.Source.Revision, updated(state)
	text, err := d.view.door.cachedText(ctx, memo.KeyOf("backup's metadata", state.Version(), r), func(ctx context.Context, w io.Writer) error {
		return backup.WriteMetadata(ctx, w, state, r)
	})
	// Every snapshot's has this name, and rsync takes a file of the same size and second for unchanged.
	if s := r.Snapshot; s != nil && (state.Current == nil || s.ID != state.Current.ID) {
		modified = modified.Add(-time.Duration(1+uint64(s.ID)%3600) * time.Second)
	}
	return text, modified, err
}

// Export lets a second backup to one place copy only what is new.
func (d backupDir) Export(ctx context.Context, name string) (*vfs.Export, error) {
	node, err := d.Lookup(ctx, name)
	switch f := node.(type) {
	case backupFile:
		return &vfs.Export{Version: f.version.String(), Weight: f.Size, ModTime: f.modified, Write: copyOf(f.Open)}, nil
	case liveFile:
		text, modified, err := f(ctx)
		return &vfs.Export{Version: memo.KeyOf("text", text).String(), ModTime: modified, Write: copyOf(fixedText(string(text), modified).Open)}, err
	}
	return nil, err
}

// A backupFile is a file as it is stored.
type backupFile struct {
	backup.File
	view     view
	modified time.Time
	version  memo.Key
}

func (f backupFile) Attr(context.Context) (vfs.Attr, error) {
	return vfs.Attr{Size: f.Size, ModTime: f.modified, Immutable: true, Identity: f.version.Digest()}, nil
}

// Version is not Portable, since a front end would then put it in a name that the manifests fix.
func (f backupFile) Version() vfs.Version {
	return vfs.Version{Digest: f.version.String(), Named: true}
}

func (f backupFile) Open(ctx context.Context) (storage.File, error) {
	state, err := f.view.state(ctx)
	if err != nil {
		return nil, err
	}
	return backup.Open(ctx, state, f.File)
}

package nodes

import (
	"context"
	"strings"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/report/hive"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/vfs"
)

// inFolders is partitions/ and by.<fields>/.
func inFolders(ctx context.Context, v view, m grammar.Match) (_ vfs.Node, err error) {
	var names []string
	if m.Word == "by." {
		names, err = rows.SplitNames("by", m.Argument)
		if err != nil {
			return nil, err
		}
	}
	levels, err := v.selection.Levels(ctx, names)
	if err != nil {
		return nil, err
	}
	v.query, err = v.query.WithLevels(m.Typed, levels)
	// The levels follow the table's spec, which may change.
	v.Identity, v.Recheck = memo.KeyOf("levels", v.Identity, v.query.Form.Levels).Digest(), true
	return v.dir(), err
}

// A foldersDir lists one level of Hive folders. In all else it is the directory whose files they hold.
type foldersDir struct {
	viewDir
	view view
}

func (d foldersDir) level() *hive.Level { return &d.view.query.Form.Levels[0] }

func (d foldersDir) List(ctx context.Context) (vfs.Listing, error) {
	if err := d.view.query.CheckListable(); err != nil {
		return nil, err
	}
	folders, err := d.view.selection.Folders(ctx, d.level())
	if err == nil && len(folders) == 0 {
		return d.viewDir.List(ctx)
	}
	return folderListing(folders), err
}

// Lookup tries the folders first, since a field may be called "where" or "limit".
func (d foldersDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	if !strings.HasPrefix(name, d.level().Prefix()) {
		return d.viewDir.Lookup(ctx, name)
	}
	if _, err := d.view.selection.Folder(ctx, d.level(), name); err != nil {
		return nil, err
	}
	q, err := d.view.query.InFolder(name)
	return d.view.with(q).dir(), err
}

type folderListing []hive.Folder

func (l folderListing) Len() int { return len(l) }

func (l folderListing) Entry(_ context.Context, i int) (vfs.Entry, error) {
	return vfs.Entry{Name: l[i].Name, Kind: vfs.KindDir}, nil
}

package nodes

import (
	"context"
	"errors"
	"io/fs"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/report"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/tables"
	"icebergfs/internal/vfs"
)

// A namespaceDir is a directory of tables and namespaces.
type namespaceDir struct {
	*door
	at tables.Address
}

func (d namespaceDir) Attr(context.Context) (vfs.Attr, error) {
	return vfs.Attr{ModTime: d.opened}, nil
}

func (d namespaceDir) List(ctx context.Context) (vfs.Listing, error) {
	members, err := d.Tables.Namespace(d.at).Members(ctx)
	list := make(vfs.Entries, len(members))
	for i, m := range members {
		list[i] = vfs.Entry{Name: tables.Spell(m.Name), Kind: vfs.KindDir}
	}
	return list, err
}

func (d namespaceDir) Lookup(ctx context.Context, spelled string) (vfs.Node, error) {
	name := escape.Decode(spelled)
	found, err := d.Tables.Namespace(d.at).Find(ctx, name)
	switch {
	case err == nil:
		return d.dirAt(d.at.Child(name), found.IsTable), nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case grammar.Find(spelled, grammar.InNamespace).Name != nil:
		return d.lakeFile(spelled), nil
	case d.at.Path == "." && spelled == "README.txt":
		return fixedText(report.CatalogReadme, d.opened), nil
	}
	return nil, grammar.NoSuchName(spelled)
}

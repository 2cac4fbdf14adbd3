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
	list := make(vfs.Entries, 0, len(members))
	for _, m := range members {
		if d.shows(d.at.Child(m.Name).Path, m.IsTable) {
			list = append(list, vfs.Entry{Name: tables.Spell(m.Name), Kind: vfs.KindDir})
		}
	}
	return list, d.withhold(ctx, "list", d.at, err)
}

func (d namespaceDir) Lookup(ctx context.Context, spelled string) (vfs.Node, error) {
	member, err := d.member(ctx, escape.Decode(spelled))
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return member, err
	case grammar.Find(spelled, grammar.InNamespace).Name != nil:
		return d.lakeFile(spelled), nil
	case d.at.Path == "." && spelled == "README.txt":
		return fixedText(report.CatalogReadme, d.opened), nil
	}
	return nil, grammar.NoSuchName(spelled)
}

// member does not ask the catalog for a name that could not be shown, so not even the time tells whether it exists.
func (d namespaceDir) member(ctx context.Context, name string) (vfs.Node, error) {
	at := d.at.Child(name)
	mayBeTable := d.shows(at.Path, true)
	if !mayBeTable && !d.shows(at.Path, false) {
		return nil, fs.ErrNotExist
	}
	found, err := d.Tables.Namespace(d.at).Find(ctx, name)
	switch {
	case err == nil && d.shows(at.Path, found.IsTable):
		return d.dirAt(at, found.IsTable), nil
	case err == nil || errors.Is(err, fs.ErrNotExist):
		return nil, fs.ErrNotExist
	case mayBeTable:
		return nil, err
	}
	return nil, d.withhold(ctx, "lookup", at, err)
}

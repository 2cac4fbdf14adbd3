package nodes

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/catalog"
	"icebergfs/internal/report/lake"
	"icebergfs/internal/tree/tables"
)

// lakeWriters are the files that describe all the tables below a namespace.
var lakeWriters = map[string]func(lake.Lake, context.Context, io.Writer) error{
	"tables.tsv":      lake.Lake.WriteTables,
	"all-columns.tsv": lake.Lake.WriteColumns,
}

// An edition is one writing of such a file. It lasts for a refresh from when it was finished,
// so that a stat and the read after it share one, however long it took.
type edition struct{ begun, finished time.Time }

func (d namespaceDir) lakeFile(name string) liveFile {
	return func(ctx context.Context) ([]byte, time.Time, error) {
		members, err := lake.Find(ctx, d.visible, d.at.Name)
		if err != nil {
			return nil, time.Time{}, err
		}
		// Doors that see other tables have other members, and so share nothing.
		described := make([]string, len(members))
		for i, m := range members {
			described[i] = fmt.Sprintf("%q %v %v", []string(m.Name), m.IsView, m.ListingError)
		}
		key := memo.KeyOf(name, d.Env.Rights, d.at, described)
		e, known := d.editions.Get(key)
		if !known || !e.finished.IsZero() && time.Since(e.finished) > d.Refresh {
			e = edition{begun: time.Now()}
			d.editions.Add(key, e)
		}
		text, err := d.cachedText(ctx, memo.KeyOf("edition", key, e.begun.UnixNano()), func(ctx context.Context, w io.Writer) error {
			path := func(member catalog.Name) string { return d.below(tables.Address{}, member).Path }
			err := lakeWriters[name](lake.Lake{Members: members, Catalog: d.Catalog, Memory: d.Env.Cache, Path: path}, ctx, w)
			d.editions.Add(key, edition{e.begun, time.Now()})
			return err
		})
		return text, e.begun, err
	}
}

// below returns the address of a name in the catalog, were this namespace at that one.
func (d namespaceDir) below(at tables.Address, name catalog.Name) tables.Address {
	for _, level := range name[len(d.at.Name):] {
		at = at.Child(level)
	}
	return at
}

// visible returns the members of a namespace below this one that its directory lists.
func (d namespaceDir) visible(ctx context.Context, name catalog.Name) ([]catalog.Entry, error) {
	at := d.below(d.at, name)
	listing, err := namespaceDir{d.door, at}.List(ctx)
	if err != nil {
		return nil, err
	}
	isListed := map[string]bool{}
	for i := range listing.Len() {
		entry, err := listing.Entry(ctx, i)
		if err != nil {
			return nil, err
		}
		isListed[entry.Name] = true
	}
	members, err := d.Tables.Namespace(at).Members(ctx)
	return slices.DeleteFunc(slices.Clone(members), func(m catalog.Entry) bool { return !isListed[tables.Spell(m.Name)] }), err
}

// Package delegated plans a table whose catalog does the planning, as one with row or
// column policies does. It is the funnel's counterpart, and also gives scan.Files.
//
// A row is served if it passes both the reader's filter and the server's residual.
// The residual may hold a policy, so it is never dropped. The filter is never left to
// the server, which is sent only as much of it as every server reads as we do.
package delegated

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/catalog"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/storage"
)

// A Request names rows. It is plain data.
type Request struct {
	Revision metadata.Revision
	Filter   *predicate.Expr
	Columns  []schema.Field // top-level columns of the revision's schema
}

// A Plan is the server's whole answer to a Request. It is immutable.
type Plan struct {
	Request
	Table *scan.Table
	Files []*scan.File // by path, since a server's order may vary

	// Key names the rows. Two plans share it only if the server said the same in both.
	Key memo.Key

	Sent *predicate.Expr // as much of the filter as the server was given
}

// ask grows room as the plan does, and returns the plan's size.
func ask(ctx context.Context, state *funnel.Table, r Request, room memo.Lease) (*Plan, int64, error) {
	if slices.ContainsFunc(r.Columns, schema.IsLineage) {
		return nil, 0, fault.Unsupported("the catalog plans this table itself, and its plans do not give the rows' lineage: select only the table's own columns")
	}
	names := newNames(state.Table, r.Revision)
	p := &Plan{Request: r, Table: new(*state.ScanTable(r.Revision)), Sent: r.Filter.Portable(names.isShared)}
	tasks := newCollector(state.Table, r, names.bind)
	// A table may show no snapshot and still have rows, so only the server can tell that it is empty now.
	if r.Revision.Snapshot != nil || state.Current == nil {
		store, err := state.Source.Planner.Plan(ctx, names.scan(r, p.Sent), func(page *catalog.Tasks) error {
			if err := tasks.add(page); err != nil {
				return err
			}
			return room.Resize(ctx, tasks.footprint)
		})
		if err != nil {
			return nil, 0, err
		}
		p.Table.Store = plannedStore{store}
	}
	p.Files = tasks.files
	slices.SortFunc(p.Files, func(a, b *scan.File) int { return strings.Compare(a.Path, b.Path) })
	p.Key = memo.KeyOf("delegated plan", p.Table.Reading)
	for i, f := range p.Files {
		if i > 0 && f.Path == p.Files[i-1].Path {
			return nil, 0, fault.Corrupt("the catalog's plan has the file %s twice", storage.Redact(f.Path))
		}
		p.Key = memo.KeyOf("delegated file", p.Key, f)
	}
	return p, tasks.footprint, nil
}

// A plannedStore calls a missing file stale: ENOENT would let Spark skip it.
type plannedStore struct{ storage.Store }

func (s plannedStore) Open(ctx context.Context, uri string) (storage.File, error) {
	file, err := s.Store.Open(ctx, uri)
	return file, staleIfMissing(err)
}

func (s plannedStore) ReadFile(ctx context.Context, uri string, scratch []byte, limit int64) ([]byte, error) {
	file, err := s.Store.ReadFile(ctx, uri, scratch, limit)
	return file, staleIfMissing(err)
}

func staleIfMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Stale("%v; the catalog's plan or the snapshot may have expired", err)
	}
	return err
}

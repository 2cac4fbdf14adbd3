package nodes

import (
	"context"

	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/tables"
	"icebergfs/internal/vfs"
)

// What follow and cp --split need of the tree, beyond its files.

// Table returns the table that the source names, or nil if it names a namespace.
func (r *root) Table() *tables.Table {
	if dir, isTable := r.Dir.(tableDir); isTable {
		return dir.table()
	}
	return nil
}

// Changes returns a range's directory under changes/. The source must name a table.
func (r *root) Changes(state *funnel.Table, of grammar.Range) vfs.Dir {
	return r.Dir.(tableDir).view(state, of.Changes(state)).dir()
}

// Parts returns the rows of all the directory's parts together, and their ending.
func (d partsDir) Parts(ctx context.Context) (rows.Query, string, error) {
	q, err := rowSource{view: d.view}.queryNow(ctx)
	q.Fields = d.query.FileFields()
	return q, string(d.query.Form.Parts), err
}

// Parts is that of the directory whose files the folders hold. It gives no ending if those are not parts.
func (d foldersDir) Parts(ctx context.Context) (rows.Query, string, error) {
	if parts, isParts := d.viewDir.(partsDir); isParts {
		return parts.Parts(ctx)
	}
	return rows.Query{}, "", nil
}

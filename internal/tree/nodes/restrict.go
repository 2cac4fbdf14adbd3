package nodes

// A tree with fewer tables
//
// A table is reached only through the directory of its namespace, and nothing under one table leads to
// another. So namespaceDir asks its door before it lists or looks up a member, and reports on many
// tables find them through its listing. That leaves .icebergfs, which speaks of every table and of
// other people's paths, so a restricted tree has none.

import (
	"context"
	"fmt"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/tables"
	"icebergfs/internal/vfs"
)

var errNothingShown = fault.Denied("this key is to none of the tables that are served here")

// Restricted implements vfs.Restrictable.
func (r *root) Restricted(ctx context.Context, shows vfs.Shows) (vfs.Root, error) {
	d := r.door.another(r.door.mount.Load())
	d.only = func(path string, isTable bool) bool { return r.door.shows(path, isTable) && shows(path, isTable) }
	if !d.shows(d.top.Path, d.isTable) {
		return nil, errNothingShown
	}
	restricted, err := d.rootAt(ctx, r.subtree)
	if grammar.IsMiss(err) {
		return nil, errNothingShown
	}
	return restricted, err
}

func (d *door) isRestricted() bool { return d.only != nil }

func (d *door) shows(path string, isTable bool) bool {
	return !d.isRestricted() || d.only(path, isTable)
}

// A withheld error keeps the kind of a catalog's, and none of its words, which may name any table.
type withheld struct {
	path  string
	cause error
}

func (w withheld) Error() string {
	return fmt.Sprintf("the catalog failed at %q, and the server's log says why", w.path)
}

func (w withheld) Unwrap() error { return w.cause }

// withhold returns a failure at a namespace as the door may show it.
func (d *door) withhold(ctx context.Context, operation string, at tables.Address, err error) error {
	if err == nil || !d.isRestricted() {
		return err
	}
	if ctx.Err() == nil {
		d.failed(operation, at.Path, err)
	}
	return withheld{at.Path, err}
}

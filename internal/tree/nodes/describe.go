package nodes

import (
	"context"

	"icebergfs/internal/report"
	"icebergfs/internal/vfs"
)

// This file has what nodes tell front ends about themselves.

func (v view) SnapshotID() string       { return report.SnapshotID(v.query.Source.Revision.Snapshot) }
func (d deletesDir) SnapshotID() string { return d.view.SnapshotID() }
func (d backupDir) SnapshotID() string  { return d.view.SnapshotID() }
func (r *root) SnapshotID() string      { return vfs.SnapshotOf(r.Dir) }

func (v view) Describe() vfs.Description {
	s := v.query.Source.Revision.Schema
	return vfs.Description{Columns: s.Fields, Chosen: v.query.Fields(), HasKey: len(s.Identifiers) > 0, Doubts: v.query.Doubts}
}

// Top implements vfs.Showable.
func (r *root) Top(forSpreadsheet bool) vfs.Dir {
	d := r.door.another(nil)
	d.inertText = d.inertText || forSpreadsheet
	return d.dirAt(d.top, d.isTable)
}

func (d tableDir) Rollbacks(ctx context.Context) (rollbacks []vfs.Rollback, _ error) {
	state, err := d.table().FreshOrFail(ctx)
	if err != nil {
		return nil, err
	}
	for r := range state.Rollbacks() {
		rollbacks = append(rollbacks, vfs.Rollback{At: r.At, From: report.SnapshotID(r.From), To: report.SnapshotID(r.To)})
	}
	return rollbacks, nil
}

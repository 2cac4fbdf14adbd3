package nodes

import (
	"icebergfs/internal/report"
	"icebergfs/internal/vfs"
)

// The directories of a view are each a vfs.OfSnapshot.

func (v view) SnapshotID() string { return report.SnapshotID(v.query.Source.Revision.Snapshot) }

func (d foldersDir) SnapshotID() string { return d.view.SnapshotID() }
func (d deletesDir) SnapshotID() string { return d.view.SnapshotID() }
func (d backupDir) SnapshotID() string  { return d.view.SnapshotID() }
func (r *root) SnapshotID() string      { return vfs.SnapshotOf(r.Dir) }

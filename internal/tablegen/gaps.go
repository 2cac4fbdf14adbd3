package tablegen

import (
	"slices"

	"icebergfs/internal/schema"
)

// Replace commits files as CREATE OR REPLACE does: in a snapshot with no parent, beside the old ones.
func (t *Table) Replace(files ...File) (int64, error) {
	delete(t.meta.Refs, mainBranch)
	return t.Append(files...)
}

// Forget expires snapshots as PyIceberg does. It removes no file, clears the
// parent of a snapshot that survives its own, and leaves holes in the log.
func (t *Table) Forget(ids ...int64) error {
	t.meta.Snapshots = slices.DeleteFunc(t.meta.Snapshots, func(s snapshotJSON) bool { return slices.Contains(ids, s.ID) })
	t.meta.SnapshotLog = slices.DeleteFunc(t.meta.SnapshotLog, func(e logJSON) bool { return slices.Contains(ids, e.SnapshotID) })
	for i := range t.meta.Snapshots {
		if s := &t.meta.Snapshots[i]; slices.Contains(ids, s.Parent) {
			s.Parent = 0
		}
	}
	for _, id := range ids {
		delete(t.manifests, id)
	}
	return t.publish()
}

// Redo commits as Paimon does after a rollback: in place of the current snapshot, and under its id.
func (t *Table) Redo(c Commit) (id int64, _ error) {
	c.ID = t.meta.CurrentSnapshotID
	undone := t.meta.Snapshots[slices.IndexFunc(t.meta.Snapshots, func(s snapshotJSON) bool { return s.ID == c.ID })]
	return c.ID, t.Batch(func() error {
		t.meta.Refs[mainBranch] = refJSON{undone.Parent, "branch"}
		if err := t.Forget(c.ID); err != nil {
			return err
		}
		_, err := t.Commit(c)
		return err
	})
}

// RedoSchema gives the current schema other fields, under the same id.
func (t *Table) RedoSchema(fields []schema.Field) error {
	t.meta.Schemas = t.meta.Schemas[:t.meta.CurrentSchemaID]
	return t.SetSchema(fields)
}

package funnel

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"syscall"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/storage"
)

// A missingFile is one that metadata names and storage lacks. It is stale, since ENOENT would let Spark skip it.
type missingFile struct{ message string }

func (e missingFile) Error() string { return e.message }
func (missingFile) Unwrap() error   { return syscall.ESTALE }

// explainMissing says why a file of those snapshots is missing: an expiry, which is routine, or
// damage. An expiry may be newer than this state, so it asks for the latest. Other errors pass.
func (t *Table) explainMissing(ctx context.Context, err error, snapshots ...*metadata.Snapshot) error {
	snapshots = slices.DeleteFunc(slices.Clone(snapshots), func(s *metadata.Snapshot) bool { return s == nil })
	if _, isMissing := errors.AsType[missingFile](err); !isMissing || len(snapshots) == 0 {
		return err
	}
	latest := t
	if t.Poll != nil {
		polled, pollErr := t.Poll(ctx)
		if pollErr != nil {
			return err
		}
		latest = polled
	}
	for _, s := range snapshots {
		if !latest.Holds(s) {
			return fault.Stale("%v; snapshot %d has expired", err, s.ID)
		}
	}
	return fault.Stale("%v, though %s still has snapshot %d, which needs it; `icebergfs verify` says what else is missing",
		err, cmp.Or(latest.Source.MetadataLocation, "the table"), snapshots[0].ID)
}

// A snapshotStore reads the data and delete files of some snapshots.
type snapshotStore struct {
	storage.Store
	table     *Table
	snapshots []*metadata.Snapshot
}

func (t *Table) storeFor(snapshots ...*metadata.Snapshot) storage.Store {
	return snapshotStore{t.store, t, snapshots}
}

func (s snapshotStore) Open(ctx context.Context, uri string) (storage.File, error) {
	file, err := s.Store.Open(ctx, uri)
	if err != nil {
		return nil, s.table.explainMissing(ctx, err, s.snapshots...)
	}
	return file, nil
}

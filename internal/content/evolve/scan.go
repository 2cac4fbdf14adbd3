package evolve

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/format/column"
)

// Scan reads several columns of one group side by side, and calls visit with
// each batch. The batches cover the wanted rows, and may hold rows between
// them. The vectors are valid until visit returns.
func (s *Source) Scan(ctx context.Context, file column.File, group int, matches []Match, wanted []column.Range,
	visit func(rows column.Range, vectors []*column.Vector) error,
) (err error) {
	if len(wanted) == 0 {
		return nil
	}
	wanted = column.Cover(wanted)
	cursors := make([]column.Cursor, len(matches))
	for i := range matches {
		if cursors[i], err = s.Read(file, group, &matches[i], wanted); err != nil {
			return err
		}
		defer cursors[i].Close()
	}
	vectors := make([]*column.Vector, len(matches))
	for rows := range column.Batches(wanted, file.Groups()[group].BatchRows()) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := nextOfEach(ctx, cursors, rows, vectors); err != nil {
			return err
		}
		if err := visit(rows, vectors); err != nil {
			return err
		}
	}
	return nil
}

// parallelColumns is how many cursors work at once. That lets one large row group
// use several cores, and overlaps its waits for remote storage.
const parallelColumns = 8

// nextOfEach fills vectors. If several cursors fail, it returns the first one's error.
func nextOfEach(ctx context.Context, cursors []column.Cursor, rows column.Range, vectors []*column.Vector) error {
	failures := make([]error, len(cursors))
	var taken atomic.Int64
	next := func(i int64) {
		defer fault.Recover(&failures[i])
		vectors[i], failures[i] = cursors[i].Next(ctx, rows)
	}
	work := func() {
		for i := taken.Add(1) - 1; i < int64(len(cursors)); i = taken.Add(1) - 1 {
			next(i)
		}
	}
	var others sync.WaitGroup
	for range min(len(cursors), parallelColumns) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	return cmp.Or(failures...)
}

package rewrite

import (
	"context"

	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/deletes"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/splice"
)

const (
	// parallelGroups is how many row groups may be reading the keys of equality deletes at once.
	parallelGroups = 4

	// liveStep is how many rows are settled at a time, and perGap is what a run of deleted ones takes meanwhile.
	liveStep, perGap = 1 << 20, 96
)

// liveRows finds the rows that each row group keeps. Their memory is the job's until it ends, and then the plan's.
func (r request) liveRows(ctx context.Context, data *parquet.File) ([]*splice.LiveRows, error) {
	deleted, err := deletes.Load(ctx, r.table, r.file, data)
	if err != nil {
		return nil, err
	}
	defer deleted.Close()
	return parallel.Map(ctx, len(data.Groups()), parallelGroups, func(ctx context.Context, group int) (*splice.LiveRows, error) {
		live, rows := new(splice.LiveRows), data.Groups()[group].Rows
		working := perGap * mostDeleted(r.file, min(rows, liveStep)/2)
		memory, err := r.table.Cache.Reserve(ctx, "the live rows of "+r.file.Path, working)
		if err != nil {
			return nil, err
		}
		for step := range column.Batches([]column.Range{{End: rows}}, liveStep) {
			ranges, err := deleted.Live(ctx, data, group, []column.Range{step})
			if err != nil {
				return nil, err
			}
			live.Add(ranges)
			if err := memory.Resize(ctx, working+live.Size()); err != nil {
				return nil, err
			}
		}
		return live.Finish(rows), memory.Resize(ctx, live.Size())
	})
}

package changes

import (
	"context"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/scan"
)

// patience is how long the side that is behind is waited for, before asking whether it lacks memory.
const patience = 50 * time.Millisecond

// A side is the removed or the added rows, on their way to the tally.
type side struct {
	change  int64
	batches chan *records // closed at the end
	rows    int
}

// records are those of a batch of rows, back to back.
type records struct {
	data []byte
	ends []int
}

var spareRecords = sync.Pool{New: func() any { return new(records) }}

// net writes a step's changes as a Parquet file.
func (q Query) net(ctx context.Context, w io.Writer, step Step, read *[2]scan.Stats) error {
	counts, err := newTally(ctx, q.Table.Cache)
	if err != nil {
		return err
	}
	defer counts.close()
	workers, working := errgroup.WithContext(ctx)
	sides := [2]*side{{change: -1}, {change: +1}}
	for i, plans := range [2][2]*funnel.Plan{{step.Removed, step.Added}, {step.Added, step.Removed}} {
		sides[i].batches = make(chan *records, 1)
		workers.Go(func() error {
			defer close(sides[i].batches)
			return q.encode(working, plans[0], plans[1], sides[i].batches, &read[i])
		})
	}
	workers.Go(func() (err error) {
		defer fault.Recover(&err)
		return count(working, counts, slices.Clone(sides[:]))
	})
	if err := workers.Wait(); err != nil {
		return err
	}
	if err := counts.spill(ctx); err != nil {
		return err
	}
	counts.release(0)
	return q.write(ctx, w, counts)
}

// encode sends the records of the rows that a plan has and the other lacks. Each begins with its key, so that pairs sort together.
func (q Query) encode(ctx context.Context, plan, other *funnel.Plan, to chan<- *records, read *scan.Stats) error {
	var e encoder
	fields := slices.Concat(q.Key, q.Columns)
	files := func(ctx context.Context, _ int) iter.Seq2[*scan.File, error] { return plan.Unshared(ctx, other) }
	query := rows.Query{Table: plan.Scan, Files: files, Fields: fields, Limit: -1, Stats: read}
	return rows.Scan(ctx, query, func(vectors []*column.Vector, n int) error {
		batch := spareRecords.Get().(*records)
		batch.data, batch.ends = batch.data[:0], batch.ends[:0]
		for row := range n {
			batch.data = e.appendRow(batch.data, fields, vectors, row)
			batch.ends = append(batch.ends, len(batch.data))
		}
		if e.err != nil {
			return fault.Corrupt("comparing rows: %v", e.err)
		}
		select {
		case to <- batch:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// count adds both sides to the tally, keeping them in step.
func count(ctx context.Context, counts *tally, open []*side) error {
	check := time.NewTicker(patience)
	defer check.Stop()
	for len(open) > 0 && ctx.Err() == nil {
		behind := slices.MinFunc(open, func(a, b *side) int { return a.rows - b.rows })
		select {
		case batch, more := <-behind.batches:
			if !more {
				open = slices.DeleteFunc(open, func(s *side) bool { return s == behind })
				continue
			}
			behind.rows += len(batch.ends)
			start := 0
			for _, end := range batch.ends {
				counts.add(batch.data[start:end], behind.change)
				start = end
			}
			spareRecords.Put(batch)
			if err := counts.fit(ctx); err != nil {
				return err
			}
		case <-check.C:
			if !counts.cache.Wanted() {
				continue
			}
			// It may be waiting for the memory of the other side, or of the tally. So let both go.
			if behind.rows += rowsPerTurn; len(counts.leases) > 1 {
				if err := counts.spill(ctx); err != nil {
					return err
				}
			}
		}
	}
	return ctx.Err()
}

// rowsPerTurn is how far one side may go on while the other waits for memory.
const rowsPerTurn = 1 << 20

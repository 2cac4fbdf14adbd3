package changes

import (
	"context"
	"io"
	"iter"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/scan"
)

// A side is the removed or the added rows, on their way to the balance.
type side struct {
	plan, other *funnel.Plan
	change      int64
	read        *scan.Stats

	batches chan *records // closed at the end
	rows    int           // counted so far
}

// records are those of a batch of rows, back to back.
type records struct {
	data []byte
	ends []int
}

var spareRecords = sync.Pool{New: func() any { return new(records) }}

// net writes a step's changes as a Parquet file. It is part of the caller's job.
func (q Query) net(ctx context.Context, w io.Writer, step Step, read *[2]scan.Stats) error {
	counts, err := newBalance(ctx, q.Table.Cache)
	if err != nil {
		return err
	}
	defer counts.close()
	sides := []*side{
		{plan: step.Removed, other: step.Added, change: -1, read: &read[0]},
		{plan: step.Added, other: step.Removed, change: +1, read: &read[1]},
	}
	count := q.countInStep
	if parallel.IsSerial(ctx) {
		count = q.countInTurn
	}
	if err := count(ctx, counts, sides); err != nil {
		return err
	}
	if err := counts.finish(ctx); err != nil {
		return err
	}
	return q.write(ctx, w, counts)
}

// countInTurn reads one side at a time, which takes less memory and spills more.
func (q Query) countInTurn(ctx context.Context, counts *balance, sides []*side) error {
	for _, s := range sides {
		if err := q.encode(ctx, s, func(batch *records) error { return s.count(ctx, counts, batch) }); err != nil {
			return err
		}
	}
	return nil
}

// countInStep reads both sides at once, and always counts the one that is behind.
func (q Query) countInStep(ctx context.Context, counts *balance, sides []*side) error {
	workers, ctx := errgroup.WithContext(ctx)
	for _, s := range sides {
		s.batches = make(chan *records, 1)
		workers.Go(func() error {
			defer close(s.batches)
			return q.encode(ctx, s, func(batch *records) error {
				select {
				case s.batches <- batch:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			})
		})
	}
	workers.Go(func() (err error) {
		defer fault.Recover(&err)
		for open := slices.Clone(sides); len(open) > 0 && err == nil; {
			behind := slices.MinFunc(open, func(a, b *side) int { return a.rows - b.rows })
			if batch, more := <-behind.batches; more {
				err = behind.count(ctx, counts, batch)
			} else {
				open = slices.DeleteFunc(open, func(s *side) bool { return s == behind })
			}
		}
		return err
	})
	return workers.Wait()
}

func (s *side) count(ctx context.Context, counts *balance, batch *records) error {
	defer spareRecords.Put(batch)
	s.rows += len(batch.ends)
	start := 0
	for _, end := range batch.ends {
		counts.add(batch.data[start:end], s.change)
		start = end
	}
	return counts.fit(ctx)
}

// encode emits the records of the rows that a side has and the other lacks. Each begins with its key, so that pairs sort together.
func (q Query) encode(ctx context.Context, s *side, emit func(*records) error) error {
	var e encoder
	fields := slices.Concat(q.Key, q.Columns)
	files := func(ctx context.Context, _ int) iter.Seq2[*scan.File, error] { return s.plan.Unshared(ctx, s.other) }
	query := rows.Query{Table: s.plan.Scan, Files: files, Fields: fields, Limit: -1, Stats: s.read}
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
		return emit(batch)
	})
}

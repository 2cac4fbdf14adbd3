// Package rows counts and writes the rows of a view: the funnel's fifth step.
//
// The work is a chain of ordered, parallel streams. Files are opened and cut
// into tasks, which leave out the row groups and pages that cannot match. A task
// reads the filter's columns, applies deletes, and then reads the other columns
// where rows survive. The batches that it gives are written out as text or Parquet.
package rows

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// Files yields data files in listing order, from the one at that index on. It is ranged over on another goroutine.
type Files func(ctx context.Context, first int) iter.Seq2[*scan.File, error]

// These returns Files that are at hand.
func These(files ...*scan.File) Files {
	return func(_ context.Context, first int) iter.Seq2[*scan.File, error] {
		return func(yield func(*scan.File, error) bool) {
			for _, f := range files[first:] {
				if !yield(f, nil) {
					return
				}
			}
		}
	}
}

// A Query names rows.
type Query struct {
	Table  *scan.Table
	Files  Files
	Fields []schema.Field // top-level columns of the table's schema; Count ignores them
	Limit  int64          // negative for none

	// AsStored gives deleted rows too.
	AsStored bool

	// InertText makes CSV and TSV cells safe to open in a spreadsheet.
	InertText bool

	// NoPruning ignores the files' statistics, indexes and bloom filters, which
	// must change no row.
	NoPruning bool

	// Stats, unless nil, is filled in by the time the query returns.
	Stats *scan.Stats
}

// Opening a file or reading a small one is mostly waiting for storage, so more
// run at once than there may be cores. A run's memory holds large tasks to fewer.
const (
	openFiles = 8
	mostTasks = 16
)

// errEnough ends a stream that has reached its limit.
var errEnough = errors.New("the limit is reached")

// Scan calls visit with each batch of the rows, in order. The vectors follow the
// query's fields, and are valid until visit returns.
func Scan(ctx context.Context, q Query, visit func(vectors []*column.Vector, rows int) error) error {
	var given int64
	return q.Table.Cache.Run(ctx, func(ctx context.Context) (err error) {
		defer fault.Recover(&err)
		r := newRun(q, position{})
		defer r.finish()
		return r.batches(ctx, func(b *batch) error {
			defer r.recycle(b)
			r.mu.Lock()
			r.stats.RowsGiven += int64(b.rows)
			read := r.stats.RowsGiven
			r.mu.Unlock()
			fresh := int(min(read-given, int64(b.rows))) // an earlier run of the job gave the others
			if fresh <= 0 {
				return nil
			} else if fresh < b.rows {
				b.keep(b.rows-fresh, b.rows)
			}
			given = read
			return visit(b.vectors, b.rows)
		})
	})
}

// Inspect calls visit with the vectors of every stored row as they are decoded, which saves Scan's copying. It may
// make several calls at once, in any order, and give a row twice. The query's files must have no residual.
func Inspect(ctx context.Context, q Query, visit func(vectors []*column.Vector) error) error {
	q.AsStored, q.NoPruning = true, true
	return q.Table.Cache.Run(ctx, func(ctx context.Context) error {
		r := newRun(q, position{})
		defer r.finish()
		inspect := func(ctx context.Context, t *task, _ func(struct{}) error) error {
			defer r.end(t)
			return t.scan(ctx, t.rows, func(_ column.Range, vectors []*column.Vector) error { return visit(vectors) })
		}
		return parallel.InOrder(r.tasks(r.files), mostTasks, 0, inspect)(ctx, nil)
	})
}

// Count returns the number of rows, up to the limit. It does not open a file
// that has no residual and no deletes.
func Count(ctx context.Context, q Query) (int64, error) {
	if q.Limit == 0 {
		return 0, nil
	}
	q.Fields = nil
	return memo.Run(ctx, q.Table.Cache, q.count)
}

func (q Query) count(ctx context.Context) (int64, error) {
	r := newRun(q, position{})
	defer r.finish()
	var total atomic.Int64
	add := func(rows int64) error {
		if sum := total.Add(rows); q.Limit >= 0 && sum >= q.Limit {
			return errEnough
		}
		return nil
	}
	uncounted := func(ctx context.Context, emit func(listedFile) error) error {
		return r.files(ctx, func(f listedFile) error {
			if rows, known := f.KnownRows(); known && f.Residual == predicate.True && len(f.Deletes)+len(f.OnlyDeletedBy) == 0 {
				return add(rows)
			}
			return emit(f)
		})
	}
	counts := parallel.InOrder(r.tasks(uncounted), mostTasks, 1, func(ctx context.Context, t *task, emit func(int64) error) error {
		defer r.end(t)
		rows, err := t.matching(ctx)
		if err != nil {
			return err
		}
		return emit(column.Count(rows))
	})
	switch err := counts(ctx, add); {
	case errors.Is(err, errEnough):
		return q.Limit, nil
	case err != nil:
		return 0, err
	}
	return total.Load(), nil
}

package rows

import (
	"cmp"
	"context"
	"sync"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/content/datafile"
	"icebergfs/internal/content/deletes"
	"icebergfs/internal/content/evolve"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// Huge row groups are cut up, and more finely if rows may be missing, since a task lists the ranges that are left.
const maxTaskRows, maxSiftedRows = 1 << 22, 1 << 20

// A run is one execution of a Query.
type run struct {
	Query
	from   position
	leaves int64         // of the query's fields
	spare  sync.Pool     // of *batch
	ended  chan struct{} // signals that a task has given its memory back

	mu     sync.Mutex
	memory taskMemory
	users  map[*openFile]int // the tasks of each open file, and one for whoever is making them
	stats  scan.Stats
}

// A position is a row of one of a query's files.
type position struct {
	file int
	row  int64
}

// A listedFile is a data file and its index among the query's.
type listedFile struct {
	*scan.File
	index int
}

// An openFile is a data file, ready for its tasks.
type openFile struct {
	*datafile.File
	listed  listedFile
	source  evolve.Source
	output  []evolve.Match         // of the query's fields
	tested  map[int32]evolve.Match // of the residual's columns, each under its top-level column
	deletes *deletes.Set
	only    *deletes.Set // those of OnlyDeletedBy, if there are any
}

// A task is the rows of one row group that pruning has left.
type task struct {
	file     *openFile
	group    int
	rows     []column.Range
	residual *predicate.Expr

	room     int64      // if not 0, all that decoding may take, which is too little for every column at once
	weight   int64      // how much of the run's bytesPerCore it takes
	giveBack func()     // frees its memory
	ranges   memo.Lease // for the list of its matching rows
}

func newRun(q Query, from position) *run {
	r := &run{Query: q, from: from, users: map[*openFile]int{}, ended: make(chan struct{}, 1)}
	for range schema.Leaves(q.Fields) {
		r.leaves++
	}
	return r
}

// finish closes the files whose tasks were abandoned. All streams have returned.
func (r *run) finish() {
	for f := range r.users {
		r.users[f] = 1
		r.release(f)
	}
	r.memory.close()
	if r.Stats != nil {
		*r.Stats = r.stats
	}
}

func (r *run) retain(f *openFile) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.users[f]++
}

func (r *run) release(f *openFile) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.users[f]--
	if r.users[f] > 0 {
		return
	}
	delete(r.users, f)
	r.stats.Files++
	r.stats.Bytes += f.Size()
	r.stats.BytesRead += f.BytesRead()
	r.stats.PagesRead += f.PagesRead()
	f.Close()
	if f.deletes != nil {
		f.deletes.Close()
	}
	if f.only != nil {
		f.only.Close()
	}
}

// files is the stream of the query's files.
func (r *run) files(ctx context.Context, emit func(listedFile) error) error {
	index := r.from.file
	for f, err := range r.Files(ctx, index) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if r.AsStored {
			f = new(*f)
			f.Deletes = nil
		}
		if err := emit(listedFile{f, index}); err != nil {
			return err
		}
		index++
	}
	return ctx.Err()
}

// tasks returns the stream of the files' tasks. Whoever takes one ends it, once its last row has left.
func (r *run) tasks(files parallel.Stream[listedFile]) parallel.Stream[*task] {
	return func(ctx context.Context, emit func(*task) error) error {
		return parallel.InOrder(files, openFiles, 1, r.cut)(ctx, func(t *task) error {
			// Memory is taken in order, so the task that the reader waits for never waits for a later one.
			if err := r.loadDeletes(ctx, t.file); err != nil {
				return err
			}
			if err := r.admit(ctx, t); err != nil {
				return err
			}
			return emit(t)
		})
	}
}

func (r *run) loadDeletes(ctx context.Context, f *openFile) (err error) {
	if f.deletes == nil {
		f.deletes, err = deletes.Load(ctx, r.Table, f.listed.File, f)
	}
	if other := *f.listed.File; other.OnlyDeletedBy != nil && f.only == nil && err == nil {
		other.Deletes = other.OnlyDeletedBy
		f.only, err = deletes.Load(ctx, r.Table, &other, f)
	}
	return err
}

// cut opens a file and emits its tasks.
func (r *run) cut(ctx context.Context, file listedFile, emit func(*task) error) error {
	data, err := datafile.OpenData(ctx, r.Table, file.File)
	if err != nil {
		return err
	}
	f := &openFile{File: data, listed: file, source: evolve.SourceOf(r.Table, file.File, data)}
	r.retain(f)
	defer r.release(f)
	f.output, err = f.source.Match(r.Fields)
	if err != nil {
		return err
	}
	f.tested, err = matchTested(&f.source, file.Residual)
	if err != nil {
		return err
	}
	loadsEarly := r.hasFewDeletes(file.File)
	for i := range f.Groups() {
		residual, rows, err := r.candidates(ctx, f, i)
		if err != nil {
			return err
		} else if len(rows) == 0 {
			continue
		}
		if loadsEarly {
			if err := r.loadDeletes(ctx, f); err != nil {
				return err
			}
		}
		length := int64(maxTaskRows)
		if residual != predicate.True || len(file.Deletes)+len(file.OnlyDeletedBy) > 0 {
			length = maxSiftedRows
		}
		for span := range column.Batches([]column.Range{{Start: rows[0].Start, End: rows[len(rows)-1].End}}, length) {
			r.retain(f)
			if err := emit(&task{file: f, group: i, rows: column.Intersect(rows, []column.Range{span}), residual: residual}); err != nil {
				return err
			}
		}
	}
	return nil
}

// candidates returns the rows of a group that may match, and what is left to check on them.
func (r *run) candidates(ctx context.Context, f *openFile, i int) (residual *predicate.Expr, rows []column.Range, err error) {
	group := f.Groups()[i]
	unread := column.Range{End: group.Rows}
	if f.listed.index == r.from.file {
		unread.Start = max(r.from.row-group.FirstRow, 0)
	}
	residual, rows = f.listed.Residual, column.AppendRange(nil, unread)
	if !r.NoPruning && len(rows) > 0 {
		residual, rows, err = f.prune(ctx, i, residual)
		if err != nil {
			return nil, nil, err
		}
		rows = column.Intersect(rows, []column.Range{unread})
	}
	r.countGroup(group, rows, residual)
	return residual, rows, nil
}

func (r *run) countGroup(group column.Group, kept []column.Range, residual *predicate.Expr) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stats.RowGroups++
	r.stats.Rows += group.Rows
	r.stats.RowsKept += column.Count(kept)
	if len(kept) > 0 {
		r.stats.RowGroupsKept++
		if residual == predicate.True {
			r.stats.RowGroupsWhole++
		}
	}
}

// matching returns the task's rows that pass its residual and are not deleted.
func (t *task) matching(ctx context.Context) ([]column.Range, error) {
	rows := t.rows
	if t.file.only != nil { // first, since that usually leaves few
		spared, err := t.file.only.Live(ctx, t.file, t.group, rows)
		if err != nil {
			return nil, err
		}
		rows = column.Subtract(rows, spared)
		if err := t.ranges.Resize(ctx, column.RangesMemory(rows)); err != nil {
			return nil, err
		}
	}
	rows, err := t.filter(ctx, rows)
	if err != nil {
		return nil, err
	}
	rows, err = t.file.deletes.Live(ctx, t.file, t.group, rows)
	if err != nil {
		return nil, err
	}
	return rows, t.ranges.Resize(ctx, column.RangesMemory(rows))
}

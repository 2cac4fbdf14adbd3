package rows

import (
	"context"
	"errors"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

const (
	// A batch is handed on once it reaches either size.
	batchRows  = 4096
	batchBytes = 1 << 20

	batchesAhead = 4

	// largeBatch is the most that a task's memory allows for. A row of very long values can exceed it.
	largeBatch = 4 * batchBytes
)

// A batch is rows on their way out. It owns its memory, so that one goroutine
// can write it out while another decodes on.
type batch struct {
	file    string   // for errors
	start   position // of its first row
	vectors []*column.Vector
	rows    int
	size    int64
	isCut   bool // its vectors are slices, which cannot be filled again

	lastOf *task      // set if it is the last of a task, and then it may have no rows
	memory memo.Lease // for a large batch and its text; otherwise nil
}

func (r *run) newBatch(file string) *batch {
	b, _ := r.spare.Get().(*batch)
	if b == nil {
		b = &batch{vectors: make([]*column.Vector, len(r.Fields))}
		for i := range b.vectors {
			b.vectors[i] = column.Empty(&r.Fields[i].Type)
		}
	}
	for _, v := range b.vectors {
		v.Reset()
	}
	*b = batch{file: file, vectors: b.vectors}
	return b
}

// keep drops the rows outside that range.
func (b *batch) keep(start, end int) {
	b.rows, b.isCut = end-start, true
	for i, v := range b.vectors {
		b.vectors[i] = v.Slice(start, end)
	}
}

func (r *run) recycle(b *batch) {
	if b.memory != nil {
		b.memory.Release()
	} else if !b.isCut {
		r.spare.Put(b)
	}
}

// batches is the stream of the query's rows, up to its limit. Whoever takes a batch recycles it afterwards.
func (r *run) batches(ctx context.Context, emit func(*batch) error) error {
	left := r.Limit
	if left == 0 {
		return nil
	}
	err := parallel.InOrder(r.tasks(r.files), mostTasks, batchesAhead, r.read)(ctx, func(b *batch) error {
		if b.lastOf != nil {
			defer r.end(b.lastOf)
		}
		if b.rows == 0 {
			r.recycle(b)
			return nil
		} else if left < 0 || int64(b.rows) < left {
			left -= int64(b.rows)
			return emit(b)
		}
		b.keep(0, int(left))
		if err := emit(b); err != nil {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// read emits the matching rows of a task.
func (r *run) read(ctx context.Context, t *task, emit func(*batch) error) error {
	rows, err := t.matching(ctx)
	if err != nil {
		return err
	}
	if r.Limit >= 0 {
		rows = firstRows(rows, r.Limit)
	}
	c := collector{run: r, emit: emit, wanted: rows, batch: r.newBatch(t.file.source.Name)}
	c.group = position{t.file.listed.index, t.file.Groups()[t.group].FirstRow}
	if slices.ContainsFunc(r.Fields, schema.IsLineage) {
		c.lineage = t.file.listed.Lineage
	}
	collect := func(read column.Range, vectors []*column.Vector) error { return c.collect(ctx, read, vectors) }
	if err := t.scan(ctx, rows, collect); err != nil {
		return err
	}
	c.batch.lastOf = t
	return emit(c.batch)
}

// scan decodes the query's fields, for at least those rows.
func (t *task) scan(ctx context.Context, rows []column.Range, visit func(column.Range, []*column.Vector) error) error {
	if t.room > 0 {
		return t.scanWide(ctx, rows, visit)
	}
	return t.file.source.Scan(ctx, t.file, t.group, t.file.output, rows, visit)
}

func firstRows(rows []column.Range, n int64) []column.Range {
	for i, r := range rows {
		if r.Len() >= n {
			return append(rows[:i:i], column.Range{Start: r.Start, End: r.Start + n})
		}
		n -= r.Len()
	}
	return rows
}

// A collector copies the wanted rows out of what cursors give, into batches.
type collector struct {
	run     *run
	emit    func(*batch) error
	wanted  []column.Range // those still to come
	batch   *batch
	picks   []int32
	lineage *scan.Lineage // nil unless it is known and wanted

	group position // of the row group's first row
	first int64    // the row of the group at which the vectors begin
}

func (c *collector) collect(ctx context.Context, read column.Range, vectors []*column.Vector) error {
	c.first = read.Start
	c.picks, c.wanted = column.Pick(c.picks[:0], c.wanted, read)
	if c.lineage != nil {
		vectors = inheritLineage(c.run.Fields, vectors, c.lineage, c.group.row+read.Start)
	}
	return c.add(ctx, vectors, c.picks)
}

func (c *collector) add(ctx context.Context, vectors []*column.Vector, picks []int32) error {
	if len(picks) == 0 {
		return nil
	}
	start, end := int(picks[0]), int(picks[len(picks)-1])+1
	var size int64
	for _, v := range vectors {
		size += v.Size(start, end)
	}
	// A dictionary can hold a long value once for thousands of rows, where text cannot.
	if half := len(picks) / 2; size > 2*batchBytes && half > 0 {
		if err := c.add(ctx, vectors, picks[:half]); err != nil {
			return err
		}
		return c.add(ctx, vectors, picks[half:])
	}
	b := c.batch
	if size > largeBatch {
		const copies = 3 // the values, and their text at up to two bytes for one
		memory, err := c.run.Table.Cache.Reserve(ctx, "a row of "+b.file, copies*size)
		if err != nil {
			return err
		}
		b.memory = memory
	}
	if b.rows == 0 {
		b.start = position{c.group.file, c.group.row + c.first + int64(start)}
	}
	for i, v := range vectors {
		if end-start == len(picks) {
			b.vectors[i].Append(v, start, end)
		} else {
			b.vectors[i].AppendRows(v, picks)
		}
	}
	b.rows += len(picks)
	b.size += size
	if b.rows < batchRows && b.size < batchBytes {
		return nil
	}
	c.batch = c.run.newBatch(b.file)
	return c.emit(b)
}

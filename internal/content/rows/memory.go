package rows

import (
	"context"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/scan"
)

const (
	// bytesOnTheWayOut is a task's batches and their text.
	bytesOnTheWayOut = 14 << 20

	// bytesPerCore is what the cursors of a run may hold for each core. More tasks would add no speed.
	bytesPerCore = 32 << 20

	bytesPerValue = 8
	smallestTask  = 256 << 10
)

// taskMemory is the memory of a run's tasks. The oldest waits in line for the
// budget. Those that work ahead of it start only on memory that nobody else wants.
type taskMemory struct {
	admitted map[*task]bool
	busy     int64 // the sum of their weights

	// base is for one task at a time, and is kept from each to the next. Otherwise
	// a long export could lose its place to other jobs, and have to begin again.
	base      memo.Lease
	baseSize  int64
	baseInUse bool
}

// measure returns the memory that a task needs, and sets its weight and its room.
func (r *run) measure(t *task) int64 {
	group, limit := t.file.Groups()[t.group], r.Table.Cache.Limit()
	columns := max(r.leaves, int64(len(t.file.tested)), 1)
	// Rows are clamped since a footer may claim any number.
	decoded := max(min(group.Bytes, limit), 0) + min(group.Rows, maxTaskRows)*columns*bytesPerValue
	cursors := min(columns*group.CursorMemory(), 2*decoded)
	if room := max((limit-t.file.deletes.Size()-t.file.only.Size())/2-bytesOnTheWayOut, 2*column.UsualCursorMemory); cursors > room {
		t.room, cursors = room, room
	}
	t.weight = min(cursors, max(group.Bytes, 0))
	if r.leaves == 0 {
		return smallestTask + cursors
	}
	return smallestTask + cursors + min(bytesOnTheWayOut, 4*decoded)
}

// admit waits for a task's memory. It is for one goroutine.
func (r *run) admit(ctx context.Context, t *task) (err error) {
	what, bytes := "reading "+t.file.source.Name, r.measure(t)
	t.ranges, err = r.Table.Cache.Reserve(ctx, "the matching rows of "+t.file.source.Name, 0)
	if err != nil {
		return err
	}
	for {
		r.mu.Lock()
		isOldest := len(r.memory.admitted) == 0
		if isOldest {
			r.memory.admitted = map[*task]bool{t: true}
			r.memory.busy = t.weight
		}
		r.mu.Unlock()
		if isOldest {
			return r.reserveBase(ctx, t, what, bytes)
		} else if r.admitAhead(ctx, t, bytes) {
			return nil
		}
		select {
		case <-r.ended:
		case <-ctx.Done():
			t.ranges.Release()
			return ctx.Err()
		}
	}
}

// reserveBase gives the oldest task its memory, while no other is at work.
func (r *run) reserveBase(ctx context.Context, t *task, what string, bytes int64) (err error) {
	m := &r.memory
	if m.base == nil {
		m.base, err = r.Table.Cache.Reserve(ctx, what, bytes)
	} else {
		err = m.base.Resize(ctx, bytes)
	}
	if err != nil {
		return err
	}
	if parallel.IsSerial(ctx) { // whatever comes between two tasks may need it
		t.giveBack, m.base = m.base.Release, nil
		return nil
	}
	m.baseSize = bytes
	m.lendBase(t)
	return nil
}

func (m *taskMemory) lendBase(t *task) {
	m.baseInUse, t.giveBack = true, func() { m.baseInUse = false }
}

// admitAhead reports whether a task may start beside older ones.
func (r *run) admitAhead(ctx context.Context, t *task, bytes int64) (ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := &r.memory
	if m.busy+t.weight > int64(parallel.Cores)*bytesPerCore {
		return false
	}
	ok = !m.baseInUse && bytes <= m.baseSize
	if ok {
		m.lendBase(t)
	} else {
		t.giveBack, ok = r.Table.Cache.Spare(ctx, bytes)
	}
	if ok {
		m.admitted[t], m.busy = true, m.busy+t.weight
	}
	return ok
}

// end gives back a task's memory, and its share of its file.
func (r *run) end(t *task) {
	r.release(t.file)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.memory.free(t)
	select {
	case r.ended <- struct{}{}:
	default:
	}
}

func (m *taskMemory) free(t *task) {
	t.ranges.Release()
	if t.giveBack != nil {
		t.giveBack()
	}
	delete(m.admitted, t)
	m.busy -= t.weight
}

// close frees the base, and what abandoned tasks still have.
func (m *taskMemory) close() {
	for t := range m.admitted {
		m.free(t)
	}
	if m.base != nil {
		m.base.Release()
	}
}

// textEncoders returns how many batches may become text at once. A task's memory covers the first two.
func (r *run) textEncoders(ctx context.Context) (n int, release func()) {
	const bytesPerEncoder, budgetShare = 4 << 20, 16
	for n = min(2*parallel.Cores, 32, int(r.Table.Cache.Limit()/budgetShare/bytesPerEncoder)); n > 2; n /= 2 {
		if release, ok := r.Table.Cache.Spare(ctx, int64(n-2)*bytesPerEncoder); ok {
			return n, release
		}
	}
	return 2, func() {}
}

// hasFewDeletes reports whether a file's deletes are small enough to be loaded ahead of their turn.
func (r *run) hasFewDeletes(file *scan.File) bool {
	const bytesPerDelete = 64
	room := r.Table.Cache.Limit() / (4 * openFiles) / bytesPerDelete
	for _, d := range slices.Concat(file.Deletes, file.OnlyDeletedBy) {
		room -= d.Rows
		if room < 0 || d.Rows < 0 {
			return false
		}
	}
	return true
}

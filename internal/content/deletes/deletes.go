// Package deletes finds the rows of a data file that its position deletes,
// deletion vector and equality deletes remove. Each delete file is decoded once,
// and shared through the cache by all the data files that it covers.
package deletes

import (
	"context"
	"fmt"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/scan"
)

const parallelLoads = 8

// A Set is all the deletes of one data file. It is safe for concurrent use.
type Set struct {
	budget    memo.Budget
	path      string            // of the data file
	positions *roaring64.Bitmap // may be shared with the cache
	equality  []*equalityTest

	mu       sync.Mutex
	size     int64
	releases []func()
}

// A decoded is a delete file, or several, in memory.
type decoded interface{ size() int64 }

// hold returns decoded deletes, and keeps them within the memory budget until the set is closed.
func hold[T decoded](ctx context.Context, s *Set, table *scan.Table, key memo.Key, path string, read func(context.Context, memo.Lease) (T, error)) (T, error) {
	value, release, err := memo.Hold(ctx, table.Cache, key, "the delete file "+path, func(ctx context.Context, room memo.Lease) (T, int64, error) {
		value, err := read(ctx, room)
		if err != nil {
			return value, 0, err
		}
		return value, value.size(), nil
	})
	if err == nil {
		s.keep(value.size(), release)
	}
	return value, err
}

func (s *Set) keep(size int64, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size, s.releases = s.size+size, append(s.releases, release)
}

// Size is the memory that the set holds. A nil set holds none.
func (s *Set) Size() int64 {
	if s == nil {
		return 0
	}
	return s.size
}

// Close lets the cache drop what the set holds.
func (s *Set) Close() {
	for _, release := range s.releases {
		release()
	}
}

// Load reads the deletes of a data file, which is open as data. The caller closes the set.
func Load(ctx context.Context, table *scan.Table, file *scan.File, data column.File) (*Set, error) {
	var positional, equality []*scan.Delete
	for _, d := range file.Deletes {
		switch d.Kind {
		case scan.PositionDeletes, scan.DeletionVector:
			positional = append(positional, d)
		case scan.EqualityDeletes:
			equality = append(equality, d)
		default:
			return nil, fault.Unsupported("%s holds deletes of an unknown kind, %q", d.Path, d.Kind)
		}
	}
	s := &Set{budget: table.Cache, path: file.Path}
	var err error
	s.positions, err = s.loadPositions(ctx, table, file.RecordedPath(), positional)
	if err == nil {
		s.equality, err = s.loadEquality(ctx, table, file, data, equality)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("the deletes of %s: %w", file.Path, err)
	}
	return s, nil
}

// Live returns those of the rows, in one group of the data file, that are not
// deleted. Equality deletes make it read the key columns of those rows.
func (s *Set) Live(ctx context.Context, data column.File, group int, rows []column.Range) ([]column.Range, error) {
	if len(rows) == 0 || s.positions.IsEmpty() && len(s.equality) == 0 {
		return rows, nil
	}
	room, err := s.budget.Reserve(ctx, "applying the deletes of "+s.path, 0)
	if err != nil {
		return nil, err
	}
	defer room.Release()
	rows, err = without(ctx, rows, s.positions, data.Groups()[group].FirstRow, room)
	for _, test := range s.equality {
		if err == nil {
			rows, err = test.live(ctx, data, group, rows, room)
		}
	}
	return rows, err
}

// Deleted returns the deleted rows of each group of a data file, which is open as data.
func Deleted(ctx context.Context, table *scan.Table, file *scan.File, data column.File) ([][]column.Range, error) {
	return memo.Run(ctx, table.Cache, func(ctx context.Context) ([][]column.Range, error) { return deleted(ctx, table, file, data) })
}

func deleted(ctx context.Context, table *scan.Table, file *scan.File, data column.File) ([][]column.Range, error) {
	s, err := Load(ctx, table, file, data)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	groups := data.Groups()
	return parallel.Map(ctx, len(groups), parallelLoads, func(ctx context.Context, i int) ([]column.Range, error) {
		all := column.AppendRange(nil, column.Range{End: groups[i].Rows})
		live, err := s.Live(ctx, data, i, all)
		return column.Subtract(all, live), err
	})
}

// without returns the rows less the positions, in a group that begins at firstRow.
func without(ctx context.Context, rows []column.Range, positions *roaring64.Bitmap, firstRow int64, room memo.Lease) (live []column.Range, _ error) {
	if positions.IsEmpty() {
		return rows, nil
	}
	next, leased := positions.Iterator(), 0
	for _, r := range rows {
		next.AdvanceIfNeeded(uint64(firstRow + r.Start))
		for next.HasNext() && next.PeekNext() < uint64(firstRow+r.End) {
			deleted := int64(next.Next()) - firstRow
			live, r.Start = column.AppendRange(live, column.Range{Start: r.Start, End: deleted}), deleted+1
			if cap(live) > leased {
				leased = cap(live)
				if err := room.Resize(ctx, 2*column.RangesMemory(live)); err != nil { // a list is copied as it grows
					return nil, err
				}
			}
		}
		live = column.AppendRange(live, r)
	}
	return live, nil
}

// cursorMemory is what reading that many columns of a group takes, but for pages that lease their own memory.
func cursorMemory(group column.Group, columns int) int64 {
	const bytesPerValue = 16
	most := group.CursorMemory()
	return int64(columns) * max(min(most, 2*group.Bytes+bytesPerValue*min(group.Rows, most)), 0)
}

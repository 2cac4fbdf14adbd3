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
		s.mu.Lock()
		defer s.mu.Unlock()
		s.size, s.releases = s.size+value.size(), append(s.releases, release)
	}
	return value, err
}

// Size is the memory that the set holds.
func (s *Set) Size() int64 { return s.size }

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
	s := &Set{}
	var err error
	if s.positions, err = s.loadPositions(ctx, table, file.RecordedPath(), positional); err == nil {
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
func (s *Set) Live(ctx context.Context, data column.File, group int, rows []column.Range) (_ []column.Range, err error) {
	if len(rows) == 0 {
		return nil, nil
	}
	if !s.positions.IsEmpty() {
		span := column.Range{Start: rows[0].Start, End: rows[len(rows)-1].End}
		rows = column.Subtract(rows, within(s.positions, data.Groups()[group].FirstRow, span))
	}
	for _, test := range s.equality {
		if rows, err = test.live(ctx, data, group, rows); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// Deleted returns the deleted rows of each group of a data file, which is open as data.
func Deleted(ctx context.Context, table *scan.Table, file *scan.File, data column.File) ([][]column.Range, error) {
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

// within returns the positions that lie in a span of the group that begins at firstRow.
func within(positions *roaring64.Bitmap, firstRow int64, span column.Range) (rows []column.Range) {
	next := positions.Iterator()
	next.AdvanceIfNeeded(uint64(firstRow + span.Start))
	for next.HasNext() {
		position := next.Next()
		if position >= uint64(firstRow+span.End) {
			break
		}
		row := int64(position) - firstRow
		rows = column.AppendRange(rows, column.Range{Start: row, End: row + 1})
	}
	return rows
}

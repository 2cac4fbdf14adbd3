package splice

import (
	"context"
	"errors"
	"fmt"

	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/writer"
)

// Encode builds a change whose Thins is not set, from the rows that feed writes. That is for a chunk whose
// type changes, or that is not stored at all. If it is too long for a slot, the error matches ErrOverflow.
func (s *Splice) Encode(ctx context.Context, c *Change, goal Goal, stash writer.Stash, feed func(*writer.LeafEncoder) error) (*Segment, error) {
	built, err := s.encode(ctx, c, goal, goal == Tight, stash, feed)
	if errors.Is(err, ErrOverflow) {
		return s.encode(ctx, c, goal, true, stash, feed)
	}
	return built, err
}

func (s *Splice) encode(ctx context.Context, c *Change, goal Goal, thorough bool, stash writer.Stash, feed func(*writer.LeafEncoder) error) (*Segment, error) {
	memory, err := s.reserve(ctx, c, s.memory(c, thorough))
	if err != nil {
		return nil, err
	}
	defer memory.Release()
	var stored *parquet.Chunk
	if c.Source >= 0 {
		stored = s.stored(c)
	}
	encoder := writer.NewLeafEncoder(s.Columns[c.Path[0]], s.Leaves[c.Leaf], stored, thorough, stash)
	if err := feed(encoder); err != nil {
		return nil, err
	}
	built, err := encoder.Finish()
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", s.file.Name, err)
	case goal != NextSegment:
		return segmentOf(built), nil
	case built.Values != c.values:
		return nil, s.miscounted(c, built.Values)
	}
	pieces, err := s.pad(c, built.Pieces, 0, built.Last, stash)
	return &Segment{Pieces: pieces}, err
}

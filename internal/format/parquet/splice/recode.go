package splice

import (
	"fmt"

	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/writer"
)

// Encode builds a change whose Thins is not set, from the rows that feed writes. That is for a chunk whose
// type changes, or that is not stored at all. If it is too long for a slot, the error matches ErrOverflow.
func (s *Splice) Encode(c *Change, goal Goal, thorough bool, stash writer.Stash, feed func(*writer.LeafEncoder) error) (*Segment, error) {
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

// Memory estimates the bytes that it takes to decode a change's column, and to encode the change.
func (s *Splice) Memory(c *Change, thorough bool) int64 {
	bytes, buffers := 2*c.Live.rangesMemory(), int64(8*writer.PageSize) // a request, two dictionaries, and the open and finished pages
	if thorough {
		buffers *= writer.ThoroughFactor
	}
	sources := s.sourcesOf(c.Path[0])
	if c.Thins {
		sources = s.sources[c.Leaf : c.Leaf+1]
	}
	for _, from := range sources {
		bytes += writer.PageSize / 4
		if from.Leaf != nil {
			// A stored page is held whole, and some writers make one of the entire chunk.
			stored := &s.file.Chunks[c.Group][from.Index]
			pages, _ := stored.CountPages()
			decoded := 2*stored.PlainSize + 16*min(stored.Values, parquet.MaxRows)
			bytes += min(2*decoded, buffers) + min(decoded/max(pages, 1), 4*s.file.PageLimit())
		}
	}
	return bytes
}

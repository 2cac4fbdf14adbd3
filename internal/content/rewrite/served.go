package rewrite

import (
	"context"
	"errors"
	"io"
	"sort"
	"sync"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/format/parquet/splice"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/storage"
)

// A served file is a plan being read: ranges of the stored file, of the plan's
// own bytes and of changed chunks, with zeros before the footer.
type served struct {
	builder
	parts []part
	ahead ahead
}

// A part is a piece of the layout in its place.
type part struct {
	writer.Piece
	end   int64 // in the served file
	chunk *changedChunk
}

// A changedChunk is the segments of a change that are known so far.
type changedChunk struct {
	change *splice.Change

	mu       sync.Mutex
	segments []*segment
	ends     []int64 // of each, in the chunk
}

func newServed(b builder, promised int64) *served {
	s := &served{builder: b}
	var end int64
	add := func(piece writer.Piece) {
		end += piece.Length
		p := part{Piece: piece, end: end}
		if piece.From == writer.Changed {
			p.chunk = &changedChunk{change: b.changes[piece.Offset]}
			if whole := b.built[piece.Offset]; whole != nil {
				p.chunk.segments, p.chunk.ends = []*segment{whole}, []int64{piece.Length}
			}
			p.Offset = 0
		}
		s.parts = append(s.parts, p)
	}
	for _, piece := range b.layout.Body {
		add(piece)
	}
	if gap := promised - b.layout.Length(); gap > 0 {
		add(writer.Piece{From: writer.Zeros, Length: gap})
	}
	add(b.layout.Footer)
	s.ahead.start(s)
	return s
}

func (s *served) Size() int64 { return s.parts[len(s.parts)-1].end }

func (s *served) partAt(offset int64) int {
	return sort.Search(len(s.parts), func(i int) bool { return s.parts[i].end > offset })
}

func (s *served) ReadAt(ctx context.Context, p []byte, offset int64) (int, error) {
	p, atEnd := storage.Clip(p, offset, s.Size())
	done := 0
	for i := s.partAt(offset); done < len(p); i++ {
		part := &s.parts[i]
		left := part.end - offset - int64(done)
		into, from := p[done:][:min(int64(len(p)-done), left)], part.Offset+part.Length-left
		s.ahead.observe(i, int64(len(into)))
		var err error
		switch part.From {
		case writer.Changed:
			err = s.readChunk(ctx, part.chunk, into, from)
		case writer.Stashed:
			copy(into, s.own[from:])
		default:
			err = s.readUnbuilt(ctx, part.From, into, from)
		}
		if err != nil {
			return done, err
		}
		done += len(into)
	}
	return done, atEnd
}

func (s *served) readUnbuilt(ctx context.Context, from writer.Place, p []byte, offset int64) error {
	if from == writer.Zeros {
		clear(p)
		return nil
	}
	switch n, err := s.stored.ReadAt(ctx, p, offset); {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF): // which a reader would take for the end of the served file
		return fault.Corrupt("%s was cut short after it was opened", s.path)
	default:
		return err
	}
}

func (s *served) readChunk(ctx context.Context, c *changedChunk, p []byte, offset int64) error {
	for len(p) > 0 {
		found, start, end, err := s.segmentAt(ctx, c, offset)
		if err != nil {
			return err
		}
		n := min(int64(len(p)), end-offset)
		if err := s.readSegment(ctx, found, p[:n], offset-start); err != nil {
			return err
		}
		p, offset = p[n:], offset+n
	}
	return nil
}

// segmentAt returns the segment that holds an offset of a chunk, with its
// place. It builds that segment and those before it, if no one has yet.
func (s *served) segmentAt(ctx context.Context, c *changedChunk, offset int64) (_ *segment, start, end int64, _ error) {
	for {
		c.mu.Lock()
		segments, ends := c.segments, c.ends
		c.mu.Unlock()
		i := sort.Search(len(ends), func(i int) bool { return ends[i] > offset })
		next := recipe{change: c.change}
		if i > 0 {
			start, next.from = ends[i-1], segments[i-1].Next
		}
		if i < len(ends) {
			return segments[i], start, ends[i], nil
		}
		built, err := s.segment(ctx, next)
		if err != nil {
			return nil, 0, 0, err
		}
		c.mu.Lock()
		if len(c.segments) == i {
			c.segments, c.ends = append(c.segments, built), append(c.ends, start+writer.LengthOf(built.Pieces))
		}
		c.mu.Unlock()
		start = 0
	}
}

func (s *served) readSegment(ctx context.Context, from *segment, p []byte, offset int64) error {
	for _, piece := range from.Pieces {
		if offset >= piece.Length {
			offset -= piece.Length
			continue
		}
		into := p[:min(int64(len(p)), piece.Length-offset)]
		var err error
		if piece.From == writer.Stashed {
			err = s.readBuilt(ctx, from, into, piece.Offset+offset)
		} else {
			err = s.readUnbuilt(ctx, piece.From, into, piece.Offset+offset)
		}
		if p, offset = p[len(into):], 0; err != nil || len(p) == 0 {
			return err
		}
	}
	return nil
}

// readBuilt holds a blob only for the read, so that a file may be larger than the cache.
func (s *served) readBuilt(ctx context.Context, from *segment, p []byte, offset int64) error {
	blob, err := s.blob(ctx, from)
	if err != nil {
		return err
	}
	defer blob.Close()
	if blob.Size() != from.size {
		return fault.Stale("%s changed after it was opened", s.path)
	}
	_, err = blob.ReadAt(p, offset)
	return err
}

// Ready implements storage.Lazy.
func (s *served) Ready(offset, limit int64) int64 {
	for i := s.partAt(offset); i < len(s.parts); i++ {
		part := &s.parts[i]
		start := part.end - part.Length
		if start >= offset+limit {
			break
		}
		if part.chunk != nil {
			if built := part.chunk.built(); built < part.Length {
				return min(max(start+built-offset, 0), limit)
			}
		}
	}
	return limit
}

func (c *changedChunk) built() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.ends) == 0 {
		return 0
	}
	return c.ends[len(c.ends)-1]
}

// Holes implements storage.Sparse. The padding inside a slot is not among them, since only building it would tell.
func (s *served) Holes() (holes []storage.Range) {
	for _, p := range s.parts {
		if last := len(holes) - 1; p.From == writer.Zeros && last >= 0 && holes[last].End == p.end-p.Length {
			holes[last].End = p.end
		} else if p.From == writer.Zeros {
			holes = append(holes, storage.Range{Start: p.end - p.Length, End: p.end})
		}
	}
	return holes
}

func (s *served) Close() error {
	s.ahead.stop()
	return s.stored.Close()
}

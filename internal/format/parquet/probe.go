package parquet

import (
	"context"

	"icebergfs/internal/format/parquet/codec"
)

// The better a chunk compresses, the more a writer's effort tells. On JSON logs
// that shrink 25 times, zstd at level 19 beats our best by 35%, which is more than
// a slot's margin. No footer states a level, and to give every such chunk a
// wide margin would make the usual ones, at level 3, outgrow their size. So one
// page of the file is compressed again, to see what kind of writer it had.

const (
	// riskyRatio is the compression from which a writer's effort is worth a probe.
	riskyRatio = 6

	// largestProbe is the longest page that is tried, decompressed.
	largestProbe = 8 << 20

	// smallestProbe is the shortest stored page that tells anything.
	smallestProbe = 1 << 10
)

func (c *chunk) isRisky() bool {
	return c.plainSize/riskyRatio >= c.length && (c.codec == codec.Zstd || c.codec == codec.Gzip || c.codec == codec.Brotli)
}

// Probe widens the slots of chunks that are highly compressed, if their writer
// compressed harder than we usually do. It reads at most one page.
func (d *Draft) Probe(ctx context.Context, room func(bytes int64) error) error {
	s := d.splice
	var risky []*Change
	for _, c := range d.Changes {
		if c.Slot > 0 && s.stored(c).isRisky() {
			risky = append(risky, c)
		}
	}
	if len(risky) == 0 {
		return nil
	}
	if usual, err := s.file.hasUsualEffort(ctx, room); usual || err != nil {
		return err
	}
	for _, c := range risky {
		c.margin.doubt = c.Stored
		if c.Slot += c.margin.doubt; c.Slot > maxSlot {
			c.Slot = 0
		}
	}
	return nil
}

// hasUsualEffort tries the longest of the risky chunks, whichever rows are deleted, so that every view agrees.
func (f *File) hasUsualEffort(ctx context.Context, room func(int64) error) (bool, error) {
	w := pageWalker{file: f}
	w.chunk, w.leaf = f.longestRisky()
	var p foundPage
	const mostHeaders = 3 // a dictionary may be small, and so may the first page after it
	offset := w.chunk.offset
	for range mostHeaders {
		if offset >= w.chunk.end() || p.length >= smallestProbe {
			break
		}
		w.until = offset + headerPeek
		if err := w.find(ctx, offset, &p); err != nil {
			return false, err
		}
		offset = p.end()
	}
	if !p.isWorthProbing() { // then only a chunk that shrank far more than most is doubted
		return w.chunk.plainSize/(2*riskyRatio) < w.chunk.length, nil
	}
	e := pageEditor{page: &p}
	e.start(w.leaf, w.chunk.codec)
	if err := room(e.memory()); err != nil {
		return false, err
	}
	w.until = p.end()
	if err := w.load(ctx, &p); err != nil {
		return false, err
	}
	if err := e.open(); err != nil {
		return false, f.blame(w.leaf, err)
	}
	return int64(len(codec.AppendZstd(nil, e.data, codec.Usual))) <= p.length+p.length/8, nil
}

func (f *File) longestRisky() (longest *chunk, of *leaf) {
	longest = new(chunk)
	for _, group := range f.chunks {
		for i := range group {
			if c := &group[i]; c.isRisky() && c.length > longest.length {
				longest, of = c, f.leaves[i]
			}
		}
	}
	return longest, of
}

func (p *foundPage) isWorthProbing() bool {
	holdsValues := p.isData() || p.kind == pageDictionary
	return holdsValues && p.length >= smallestProbe && p.header[headerPlainSize].Int() <= largestProbe
}

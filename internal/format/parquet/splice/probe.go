package splice

import (
	"context"

	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/spec"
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

func isRisky(c *parquet.Chunk) bool {
	return c.PlainSize/riskyRatio >= c.Length && (c.Codec == codec.Zstd || c.Codec == codec.Gzip || c.Codec == codec.Brotli)
}

// Probe widens the slots of chunks that are highly compressed, if their writer
// compressed harder than we usually do. It reads at most one page.
func (d *Draft) Probe(ctx context.Context) error {
	s := d.splice
	var risky []*Change
	for _, c := range d.Changes {
		if c.Slot > 0 && c.margin.raw == 0 && !onlyPrefixes(c, s.stored(c)) && isRisky(s.stored(c)) {
			risky = append(risky, c)
		}
	}
	if len(risky) == 0 {
		return nil
	}
	if usual, err := hasUsualEffort(ctx, s.file); usual || err != nil {
		return err
	}
	for _, c := range risky {
		c.margin.doubt = c.Stored
		c.Slot += c.margin.doubt
		if c.Slot > maxSlot {
			c.Slot = 0
		}
	}
	return nil
}

// hasUsualEffort tries the longest of the risky chunks, whichever rows are deleted, so that every view agrees.
func hasUsualEffort(ctx context.Context, f *parquet.File) (bool, error) {
	w := parquet.PageWalker{File: f}
	w.Chunk, w.Leaf = longestRisky(f)
	var p parquet.Page
	const mostHeaders = 3 // a dictionary may be small, and so may the first page after it
	offset := w.Chunk.Offset
	for range mostHeaders {
		if offset >= w.Chunk.End() || p.Length >= smallestProbe {
			break
		}
		w.Until = offset + parquet.HeaderPeek
		if err := w.Find(ctx, offset, &p); err != nil {
			return false, err
		}
		offset = p.End()
	}
	if !isWorthProbing(&p) { // then only a chunk that shrank far more than most is doubted
		return w.Chunk.PlainSize/(2*riskyRatio) < w.Chunk.Length, nil
	}
	e := pageEditor{page: &p}
	e.start(source{Leaf: w.Leaf}, w.Chunk.Codec)
	memory, err := f.Reserve(ctx, w.Leaf, "a page")
	if err != nil {
		return false, err
	}
	defer memory.Release()
	if err := memory.Resize(ctx, e.memory()+codec.Usual.Memory()); err != nil {
		return false, err
	}
	w.Until = p.End()
	if err := w.Load(ctx, &p); err != nil {
		return false, err
	}
	if err := e.open(); err != nil {
		return false, f.Blame(w.Leaf, err)
	}
	return int64(len(codec.AppendZstd(nil, e.Data, codec.Usual))) <= p.Length+p.Length/8, nil
}

func longestRisky(f *parquet.File) (longest *parquet.Chunk, of *parquet.Leaf) {
	longest = new(parquet.Chunk)
	for _, group := range f.Chunks {
		for i := range group {
			if c := &group[i]; isRisky(c) && c.Length > longest.Length {
				longest, of = c, f.Leaves[i]
			}
		}
	}
	return longest, of
}

func isWorthProbing(p *parquet.Page) bool {
	holdsValues := p.IsData() || p.Kind == spec.PageDictionary
	return holdsValues && p.Length >= smallestProbe && p.Header[spec.HeaderPlainSize].Int() <= largestProbe
}

package splice

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
)

// Slots
//
// A reader starts at the footer, and the footer states where each column chunk
// lies and how long it is. The length of a chunk that loses rows is known only
// once it has been compressed again, so it seems that all of a file must be built
// before any of it is read. A slot breaks that: it is a length chosen in advance,
// from the stored footer and the live rows alone. The chunk is built when a read
// first touches it, and is then padded to exactly that length.
//
//	| dictionary | page | page | header  zstd frame  skippable frame 000000 | gap
//	|<------------------------- total_compressed_size -------------------->|
//
// The padding is a zstd skippable frame inside the last page, which zstd's
// decoders pass over. pyarrow, DuckDB, Polars, Spark, DataFusion and fastparquet
// all accept it. Zeros or an index page after the last page make DataFusion
// fail, and a long field in a page header makes fastparquet fail. No other codec
// has such a frame, so every new chunk is zstd.
//
// The footer cannot say what only the pages know. So a chunk in a slot has no
// bounds (a stored one may be a deleted row's value), no page index, and no
// dictionary offset: readers then find the dictionary as the first page, as old
// Java writers left it. Its count of values is exact, since readers stop by it.
//
// A chunk that is not compressed has a known length, and that bounds its slot. The
// bound is the only length to trust for a series, whose stored size rests on a
// regularity that deleted rows break or that our compressor may miss: see needsBound.
// If the file has no room for it, the chunk is built at open.
//
// Text and noisy numbers have bounds too, but seldom room for them. Their slot is
// the stored length and a margin. Thin keeps each page's boundaries and encoding, so
// the new pages differ from the old only by the compressor and by the breaks that
// deleted rows make. The margin allows for each, and Thin compresses a page harder
// whenever the chunk falls behind its share of it. What room is left over goes to
// taking these slots to their bounds too, which saves compressing them at all.
//
// A chunk that still overflows fails that read, and its file has no slots from then on.
//
// This file chooses the length, slotchunk.go describes the chunk for the footer, and slotpad.go pads it.

const (
	// compressorShare is for a writer that compressed harder than we can: a
	// quarter of the stored length. That holds prose and source code from zstd at
	// level 22 and Brotli at 11. probe.go deals with data that compresses better still.
	compressorShare = 4

	// valuesPerByte adds a bit for each value. Short values that repeat leave
	// little in a page but the compressor's own choices, which differ by more than a share.
	valuesPerByte = 8

	// BreakAllowance is for each run of deleted rows. Evenly spaced timestamps take
	// almost no room, and one missing row widens a whole block of their deltas.
	// With half the rows gone such a column grew 59 times, to about a byte a value,
	// so the allowance stops where the chunk would take a byte and a half for each. One
	// that takes that much already has little regularity to lose, and gets a quarter of a byte.
	BreakAllowance = 24

	// seriesRatio is the compression from which numbers are taken for a series.
	seriesRatio = 4

	// An incompressible page still gains a frame and a checksum.
	pageAllowance, chunkAllowance = 32, 128

	// maxSlot keeps a padded page's size well inside its 32 bits.
	maxSlot = 1 << 30
)

// A margin is what a slot has beyond the stored length.
type margin struct {
	bytes  int64 // earned as the stored bytes go by
	breaks int64 // earned as the gaps in the rows go by
	raw    int64 // there from the start, for pages that are not compressed
	doubt  int64 // for a writer that compressed hard: see probe.go
}

func (s *Splice) stored(c *Change) *parquet.Chunk { return &s.file.Chunks[c.Group][c.Source] }

// measure finds a change's slot, from nothing but the stored chunk and its live rows.
func (s *Splice) measure(c *Change) {
	from, to := s.sources[c.Leaf], s.Leaves[c.Leaf]
	if from.Leaf == nil {
		return
	}
	c.Source = from.Index
	stored := s.stored(c)
	c.Thins = c.Thins && (to.Physical != spec.TypeByteArray || !stored.HasHugePages()) // the reader can spill those to disk
	c.Stored, c.margin = stored.Length, marginOf(c, stored, from, to)
	if from.Repetition != to.Repetition || from.Iceberg.Kind == schema.Unknown {
		return
	}
	c.Slot = stored.Length + c.margin.bytes + c.margin.breaks + padOverhead
	values, listed := min(stored.Values, parquet.MaxRows), stored.Encodings()
	pages, indexed := stored.CountPages()
	hasDeltas := slices.Contains(listed, spec.EncodingDelta) && to.Width > 0 && !onlyPrefixes(c, stored)
	switch {
	case hasDeltas || !from.sameValues && indexed < max(pages, 1):
		c.unpacked = max(values*int64(to.Width)-stored.Length*3/4, 0) + values/4*int64(to.Defined+to.Repetition)
	case c.Thins && rewritesMost(c, stored):
		c.unpacked = max(stored.PlainSize-stored.Length, 0)
	case c.Thins && to.Width > 0 && c.Live.gaps > 0:
		opened := min(2*c.Live.gaps+1, pages) // two for each gap, and the last for the padding
		if indexed > 0 {
			opened = pages // a dictionary that loses an entry changes them all
		}
		c.unpacked = max(stored.PlainSize-stored.Length, 0) / pages * opened
	}
	if hasDeltas || to.Width > 0 && needsBound(stored, to.Width) {
		c.Loosen(math.MaxInt64)
	}
	if c.Slot > maxSlot {
		c.Slot = 0
	}
}

// needsBound reports whether the stored length of fixed-width values says little of what we can reach. So it is
// for a series, and where the writer's compressor may have used repeats of three bytes, which ours cannot see.
func needsBound(stored *parquet.Chunk, width int) bool {
	shortRepeats := stored.Codec == codec.Gzip || stored.Codec == codec.Brotli || stored.Codec == codec.Zstd && width < 8
	return shortRepeats || stored.PlainSize/seriesRatio > stored.Length
}

// rewritesMost is false if most of a thinned chunk's pages are copied.
func rewritesMost(c *Change, stored *parquet.Chunk) bool {
	pages, _ := stored.CountPages()
	return stored.Codec != codec.Zstd || 4*c.Live.gaps > pages || len(c.Levels) > 1
}

// onlyPrefixes reports whether each of a known number of pages gains levels, and nothing else changes.
func onlyPrefixes(c *Change, stored *parquet.Chunk) bool {
	pages, _ := stored.CountPages()
	return c.Thins && c.Live.gaps == 0 && pages > 0 && !rewritesMost(c, stored) && !stored.HasV2Pages()
}

func marginOf(c *Change, stored *parquet.Chunk, from source, to *parquet.Leaf) margin {
	values := min(stored.Values, parquet.MaxRows)
	pages, _ := stored.CountPages()
	if onlyPrefixes(c, stored) {
		return margin{bytes: pages * pageAllowance}
	} else if pages == 0 {
		pages = values/1000 + 1
	}
	m := margin{
		bytes:  stored.Length/compressorShare + values/valuesPerByte,
		breaks: min(c.Live.gaps*BreakAllowance, max(values+values/2-stored.Length, values/4)),
	}
	switch saved := stored.PlainSize - stored.Length; {
	case !from.sameValues && (from.Physical == spec.TypeFloat || to.Iceberg.Kind == schema.Long):
		m.bytes += stored.Length / 2 // a random float grows by a sixth as a double, and an int by less
	case !from.sameValues:
		// A decimal may go from 4 bytes to 16, and a millisecond takes ten bits more as a microsecond.
		m.bytes += stored.Length + min(values+values/2, 64*stored.Length)
	case to.Physical == spec.TypeBoolean || c.Levels != nil || !c.Thins: // these do not keep their form
	case stored.Codec == codec.None || saved != 0 && saved > -stored.Length/16: // others are not to be believed
		m.bytes = min(m.bytes, max(saved, 0)) // we cannot lose more than compression gained
	}
	m.bytes += stored.Length/64 + min(pages, values)*pageAllowance + chunkAllowance
	return m
}

// Loosening returns what Loosen would add to the slot.
func (c *Change) Loosening() int64 { return c.unpacked - c.margin.raw }

// Loosen takes a slot to its bound, if that adds no more than spare. It returns what is left of spare.
func (c *Change) Loosen(spare int64) int64 {
	more := c.Loosening()
	if more > spare {
		return spare
	}
	c.Slot, c.margin.raw = c.Slot+more, c.unpacked
	return spare - more
}

// count finds how many entries a change will have.
func (s *Splice) count(ctx context.Context, c *Change) error {
	from, rows := s.sources[c.Leaf].Leaf, s.file.Groups()[c.Group].Rows
	if from.Repetition == 0 {
		c.values = c.Live.Count
		return nil
	}
	c.values = s.stored(c).Values
	if c.Live.gaps == 0 {
		return nil
	}
	memory, err := s.reserve(ctx, c, s.memory(c, false))
	if err != nil {
		return err
	}
	defer memory.Release()
	deleted := column.Subtract([]column.Range{{End: rows}}, c.Live.Ranges())
	err = s.file.EachRun(ctx, c.Group, from, deleted, func(r *parquet.Run) { c.values -= int64(r.Entries) })
	if err == nil && c.values < c.Live.Count {
		return s.file.Blame(from, errors.New("it holds more values than its footer states"))
	}
	return err
}

func (s *Splice) miscounted(c *Change, found int64) error {
	return s.file.Blame(s.sources[c.Leaf].Leaf, fmt.Errorf("its live rows hold %d values, and its footer implies %d", found, c.values))
}

package splice

import (
	"context"
	"errors"
	"fmt"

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
// A slot cannot be proved large enough, short of making it as long as the
// uncompressed chunk. Three things make it hold in practice. Thin keeps each
// page's boundaries and encoding, so the new pages differ from the old only by
// the compressor and by the breaks that deleted rows make. The margin below
// allows for each. And Thin compresses a page harder whenever the chunk falls
// behind its share of the margin. If it still overflows, the read fails.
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

	// An incompressible page still gains a frame and a checksum.
	pageAllowance, chunkAllowance = 32, 128

	// maxSlot keeps a padded page's size well inside its 32 bits.
	maxSlot = 1 << 30
)

// A margin is what a slot has beyond the stored length.
type margin struct {
	bytes  int64 // earned as the stored bytes go by
	breaks int64 // earned as the gaps in the rows go by
	doubt  int64 // for a writer that compressed hard: see probe.go
}

func (s *Splice) stored(c *Change) *parquet.Chunk { return &s.file.Chunks[c.Group][c.Source] }

// measure finds a change's slot. It depends on nothing but the stored chunk and
// its live rows, so that a commit that leaves those alone leaves its bytes alone.
func (s *Splice) measure(c *Change) {
	from, to := s.sources[c.Leaf].Leaf, s.Leaves[c.Leaf]
	if from == nil {
		return
	}
	c.Source = from.Index
	stored := s.stored(c)
	values := min(stored.Values, parquet.MaxRows)
	pages, _ := stored.CountPages()
	if pages == 0 {
		pages = values/1000 + 1
	}
	m := margin{
		bytes:  stored.Length/compressorShare + values/valuesPerByte,
		breaks: min(c.Live.gaps*BreakAllowance, max(values+values/2-stored.Length, values/4)),
	}
	switch saved := stored.PlainSize - stored.Length; {
	case !c.Thins && (from.Physical == spec.TypeFloat || to.Iceberg.Kind == schema.Long):
		m.bytes += stored.Length / 2 // a random float grows by a sixth as a double, and an int by less
	case !c.Thins:
		// A decimal may go from 4 bytes to 16, and a millisecond takes ten bits more as a microsecond.
		m.bytes += stored.Length + min(values+values/2, 64*stored.Length)
	case to.Physical == spec.TypeBoolean: // which are written plain, so a bit for each is enough
	case stored.Codec == codec.None || saved != 0 && saved > -stored.Length/16: // others are not to be believed
		m.bytes = min(m.bytes, max(saved, 0)) // we cannot lose more than compression gained
	}
	m.bytes += stored.Length/64 + min(pages, values)*pageAllowance + chunkAllowance
	c.Stored, c.margin = stored.Length, m
	slot := stored.Length + m.bytes + m.breaks + padOverhead
	keepsShape := from.Repetition == to.Repetition && from.Iceberg.Kind != schema.Unknown
	if keepsShape && slot <= maxSlot {
		c.Slot = slot
	}
}

// count finds how many entries a change will have.
func (s *Splice) count(ctx context.Context, c *Change) error {
	from, rows := s.sources[c.Leaf].Leaf, s.file.Groups()[c.Group].Rows
	if c.values = c.Live.Count; from.Repetition == 0 {
		return nil
	}
	c.values = s.stored(c).Values
	deleted := column.Subtract([]column.Range{{End: rows}}, c.Live.Ranges())
	err := s.file.EachRun(ctx, c.Group, from, deleted, func(r *parquet.Run) { c.values -= int64(r.Entries) })
	if err == nil && c.values < c.Live.Count {
		return s.file.Blame(from, errors.New("it holds more values than its footer states"))
	}
	return err
}

// ReadsToDefer reports whether Defer must read a change's stored pages.
func (s *Splice) ReadsToDefer(c *Change) bool {
	return s.Leaves[c.Leaf].Repetition > 0 && c.Live.gaps > 0
}

func (s *Splice) miscounted(c *Change, found int64) error {
	return s.file.Blame(s.sources[c.Leaf].Leaf, fmt.Errorf("its live rows hold %d values, and its footer implies %d", found, c.values))
}

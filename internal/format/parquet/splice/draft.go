package splice

import (
	"context"
	"fmt"
	"slices"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
)

// A Draft is a spliced file in the making. It lists the chunks that cannot be
// copied, and lays the file out once each is either built or has a slot.
type Draft struct {
	Changes []*Change

	splice *Splice
	rows   []int64
	chunks [][]*writer.Chunk // by group and leaf; nil until a chunk is built, has a slot or has been copied
}

// A Change is a column chunk that cannot be copied.
type Change struct {
	Group int
	Leaf  int   // in the new file
	Path  []int // to the leaf: the index of its top-level column, and then of a child at each level
	Live  *LiveRows

	// Source is the stored leaf behind it, or -1. Stored is the length of that leaf's chunk.
	Source int
	Stored int64

	// Thins is set if the values stay as they are stored, so that Thin builds the chunk. Encode builds the others.
	Thins  bool
	Levels levelMap

	// Slot is a length that should hold the chunk, or 0 if it must be built to find one.
	Slot int64

	// Align, if set, keeps every other chunk out of the blocks of that size which the slot lies in.
	Align int64

	index    int   // in Changes
	values   int64 // the entries that it will have; 0 until they are counted
	margin   margin
	unpacked int64 // what the slot needs beyond its margin if no page is compressed
	deferred bool  // it is left as a slot
}

// NewDraft starts a file that keeps those rows of each row group.
func (s *Splice) NewDraft(kept []*LiveRows) *Draft {
	d, paths := &Draft{splice: s}, leafPaths(nil, s.Columns, nil)
	for group, g := range s.file.Groups() {
		rows := kept[group]
		d.rows, d.chunks = append(d.rows, rows.Count), append(d.chunks, make([]*writer.Chunk, len(s.Leaves)))
		for leaf, from := range s.sources {
			if rows.Count > 0 && (rows.Count < g.Rows || !from.copyable()) {
				c := &Change{Group: group, Leaf: leaf, Path: paths[leaf], Live: rows, Source: -1, Thins: from.sameValues, Levels: from.levels, index: len(d.Changes)}
				s.measure(c)
				d.Changes = append(d.Changes, c)
			}
		}
	}
	return d
}

func leafPaths(paths [][]int, nodes []*parquet.Node, above []int) [][]int {
	for i, n := range nodes {
		if path := append(slices.Clip(above), i); n.Leaf != nil {
			paths = append(paths, path)
		} else {
			paths = leafPaths(paths, n.Children, path)
		}
	}
	return paths
}

// Unchanged reports whether the stored file has the new schema already, if perhaps without field ids, and loses no row.
func (d *Draft) Unchanged() bool {
	return d.splice.unchanged && slices.EqualFunc(d.rows, d.splice.file.Groups(), func(rows int64, g column.Group) bool { return rows == g.Rows })
}

// A Segment is some pages of a new chunk, or all of them. It is plain data, so that it can be kept.
type Segment struct {
	Pieces []writer.Piece
	Next   Progress // where the following segment starts
	Whole  *Summary // set if it is the whole chunk, with no padding
}

// A Summary is what a footer and an offset index say of a chunk.
type Summary struct {
	Metadata              []byte
	PlainSize, DataOffset int64
	Pages                 [][3]int64 // offset, length and first row
}

func segmentOf(c *writer.Chunk) *Segment {
	whole := &Summary{Metadata: c.Metadata.Append(nil), PlainSize: c.PlainSize, DataOffset: c.DataOffset}
	for _, page := range c.Pages {
		whole.Pages = append(whole.Pages, [3]int64{page.Offset, page.Length, page.FirstRow})
	}
	return &Segment{Pieces: c.Pieces, Whole: whole}
}

// Include puts a whole chunk in the file. Its pieces must lie in the stash that Lay is given.
func (d *Draft) Include(c *Change, built *Segment) {
	metadata, _, _ := thrift.Parse(built.Whole.Metadata) // which segment wrote
	chunk := &writer.Chunk{
		Pieces: built.Pieces, Length: writer.LengthOf(built.Pieces), Metadata: metadata,
		PlainSize: built.Whole.PlainSize, DataOffset: built.Whole.DataOffset,
	}
	for _, page := range built.Whole.Pages {
		chunk.Pages = append(chunk.Pages, parquet.Extent{Span: parquet.Span{Offset: page[0], Length: page[1]}, FirstRow: page[2]})
	}
	d.chunks[c.Group][c.Leaf], c.deferred = chunk, false
}

// Refer puts a whole chunk in the file as one Changed piece. Calls for different changes may run side by side.
func (d *Draft) Refer(c *Change, built *Segment) {
	d.Include(c, built)
	chunk := d.chunks[c.Group][c.Leaf]
	chunk.Pieces = []writer.Piece{{From: writer.Changed, Offset: int64(c.index), Length: chunk.Length}}
}

// Defer gives a change its slot, as one Changed piece. It reads the stored
// chunk only if that lies in a list and loses rows. Calls may run side by side.
func (d *Draft) Defer(ctx context.Context, c *Change) error {
	c.deferred = true
	return d.splice.count(ctx, c)
}

// Lay returns the file's layout. It may be called again.
func (d *Draft) Lay(ctx context.Context, stash writer.Stash) (Layout, error) {
	s := d.splice
	// Readers look at created_by to work around the faults of the copied pages' writer.
	l := writer.Assembly{Tree: s.Tree, Schema: s.schema, CreatedBy: s.file.Footer[spec.FileCreatedBy]}
	if err := l.Start(stash); err != nil {
		return Layout{}, fmt.Errorf("%s: %w", s.file.Name, err)
	}
	hasSlots := false
	for _, c := range d.Changes {
		if c.deferred {
			d.chunks[c.Group][c.Leaf], hasSlots = s.slotChunk(c), true
		}
	}
	for group, chunks := range d.chunks {
		if d.rows[group] == 0 {
			continue
		}
		if err := d.copyTheRest(ctx, group, !hasSlots); err != nil {
			return Layout{}, err
		}
		l.PlaceGroup(d.rows[group], chunks)
	}
	footer, err := l.Finish(stash)
	if err != nil {
		return Layout{}, fmt.Errorf("%s: %w", s.file.Name, err)
	}
	return Layout{Body: l.Pieces, Footer: footer}, nil
}

func (d *Draft) copyTheRest(ctx context.Context, group int, indexed bool) (err error) {
	s := d.splice
	for i, c := range d.chunks[group] {
		switch from := s.sources[i]; {
		case c != nil:
		case !from.copyable() || d.rows[group] != s.file.Groups()[group].Rows:
			return fmt.Errorf("%s: internal error: column %q of row group %d was not built", s.file.Name, s.Leaves[i].Name(), group)
		default:
			d.chunks[group][i], err = copyChunk(ctx, s.file, group, from.Leaf, indexed)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// copyChunk describes a stored chunk for a new file, with its bloom filter, and if asked its page indexes.
func copyChunk(ctx context.Context, f *parquet.File, group int, l *parquet.Leaf, indexed bool) (_ *writer.Chunk, err error) {
	c := &f.Chunks[group][l.Index]
	var pages []parquet.Extent
	if indexed {
		pages, err = f.PageLocations(ctx, group, l)
		if err != nil {
			return nil, err
		}
	}
	for i := range pages {
		pages[i].Offset -= c.Offset
	}
	bloom, _, err := f.LocateBloom(ctx, c)
	copied := &writer.Chunk{
		Pieces: []writer.Piece{writer.StoredPiece(c.Span)}, Length: c.Length, PlainSize: c.PlainSize, Pages: pages,
		DataOffset: c.Metadata.Field(spec.MetaDataOffset).Int() - c.Offset, Metadata: c.Metadata, Bloom: writer.StoredPiece(bloom),
	}
	// The new footer says that all bounds follow their type's order, so the others go.
	if stats := c.Metadata.Field(spec.MetaStatistics); !f.TrustsBounds(l) && stats.Exists() {
		copied.Metadata = c.Metadata.With(thrift.Fields{spec.MetaStatistics: thrift.Struct(thrift.Fields{spec.StatsNulls: stats.Field(spec.StatsNulls)})})
	} else if pages != nil && l.TypeOrdered && f.Body().Holds(c.ColumnIndex) {
		copied.ColumnIndex = writer.StoredPiece(c.ColumnIndex)
	}
	return copied, err
}

// Compresses returns the stored bytes of the chunks that must be compressed again, wholly or in part.
func (d *Draft) Compresses() (bytes int64) {
	for _, c := range d.Changes {
		if c.Source >= 0 && !onlyPrefixes(c, d.splice.stored(c)) {
			bytes += c.Stored
		}
	}
	return bytes
}

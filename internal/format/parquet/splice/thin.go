package splice

import (
	"context"
	"errors"
	"sync"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
)

// Thinning
//
// To thin a chunk is to take rows out of it a page at a time, and change nothing
// else. A zstd page that loses no row is copied, so a few deleted rows cost a
// few pages. Any other is decompressed, has its entries cut out in the encoding
// that it has, and is compressed again.
//
// A chunk in a slot is thinned in segments, each of which starts from the
// Progress that the one before it left. The first are short, for a reader that
// wants only the first rows, or that only strays in. Every choice depends on the
// stored bytes and on Progress alone, so a segment comes out the same whenever it is built.

const (
	// These count stored bytes.
	firstSegment, longestSegment = 128 << 10, 4 << 20

	// largestPooled is the most memory that an idle thinner keeps.
	largestPooled = 4 << 20
)

// Progress is how far a chunk has been thinned. The zero value is its start.
type Progress struct {
	Read, Written int64 // bytes of the stored chunk and of the new one
	Rows, Gaps    int64 // stored rows begun, and runs of deleted rows met
	Seen, Values  int64 // entries read and written
	Rung          int   // of the ladder, at which the next page starts
	Renumbered    bool  // the dictionary has lost values
}

// A Goal is what Thin makes of a chunk.
type Goal uint8

// The goals.
const (
	NextSegment Goal = iota // of its slot, which the last segment fills
	Whole                   // all of it, with statistics and no padding
	Tight                   // the same, and no longer than it was stored if effort can make it so
)

// A thinner builds one segment.
type thinner struct {
	splice *Splice
	change *Change
	goal   Goal
	stash  writer.Stash
	lease  memo.Lease
	leased int64 // by need

	at      Progress
	live    []column.Range
	chunk   writer.Chunk // of this segment's pages
	listed  []spec.Encoding
	aligned bool // every page begins with a row, as an offset index requires

	walker parquet.PageWalker
	editor pageEditor
	best   []byte // the shortest compressed form of the page so far
	trial  []byte
}

var thinners = sync.Pool{New: func() any { return new(thinner) }}

// Thin builds a change whose Thins is set, or a segment of it.
func (s *Splice) Thin(ctx context.Context, c *Change, goal Goal, from Progress, stash writer.Stash) (*Segment, error) {
	stored, l := s.stored(c), s.sources[c.Leaf].Leaf
	if err := stored.Codec.Check(); err != nil {
		return nil, s.file.Blame(l, err)
	}
	lease, err := s.reserve(ctx, c, 2*c.Live.rangesMemory()+min(c.Stored, parquet.ReadSize))
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	t := thinners.Get().(*thinner)
	defer t.release()
	t.splice, t.change, t.goal, t.stash, t.lease, t.at, t.live, t.aligned = s, c, goal, stash, lease, from, c.Live.Ranges(), true
	t.walker = parquet.PageWalker{File: s.file, Leaf: l, Chunk: stored, Until: stored.End(), Window: t.walker.Window[:0]}
	t.editor.start(s.sources[c.Leaf], stored.Codec)
	if goal == NextSegment {
		t.walker.Until = stored.Offset + from.Read + min(max(2*from.Read, firstSegment), longestSegment)
	}
	if err := t.run(ctx); err != nil {
		return nil, err
	}
	if goal == NextSegment {
		return t.segment(from)
	}
	return t.whole(ctx)
}

func (t *thinner) release() {
	if cap(t.walker.Window)+cap(t.editor.Data)+cap(t.editor.out)+4*cap(t.editor.indexes)+16*cap(t.editor.kept) <= largestPooled {
		t.editor.page = nil
		*t = thinner{walker: parquet.PageWalker{Window: t.walker.Window}, editor: t.editor, best: t.best, trial: t.trial}
		thinners.Put(t)
	}
}

func (t *thinner) fail(err error) error { return t.walker.File.Blame(t.walker.Leaf, err) }

// filled reports whether a slot has all the entries that the footer promised.
func (t *thinner) filled() bool { return t.goal == NextSegment && t.at.Values >= t.change.values }

// run stops by the footer's count of values, since Impala has counted what follows a chunk in its length.
func (t *thinner) run(ctx context.Context) error {
	var page parquet.Page
	for w := &t.walker; w.Chunk.Offset+t.at.Read < min(w.Until, w.Chunk.End()) && t.at.Seen < w.Chunk.Values && !t.filled(); {
		if err := w.Find(ctx, w.Chunk.Offset+t.at.Read, &page); err != nil {
			return err
		}
		t.at.Read += page.Length
		var err error
		if page.IsData() {
			err = t.dataPage(ctx, &page)
		} else if page.Kind == spec.PageDictionary {
			err = t.dictionaryPage(ctx, &page)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sift works out which entries of a page are live, and returns the rows begun after it.
// It opens the page only if its header cannot tell.
func (t *thinner) sift(ctx context.Context, p *parquet.Page, rows int64) (int64, error) {
	e, total := &t.editor, t.walker.File.Groups()[t.change.Group].Rows
	e.turn(p)
	switch last := t.live[len(t.live)-1]; {
	case e.leaf.Repetition == 0:
		e.keepRows(t.live, rows)
		rows += int64(p.Entries)
	case t.goal == NextSegment && last.End == total && rows > last.Start: // no deleted row is left, so rows need no counting
		e.keepRows([]column.Range{{End: int64(p.Entries)}}, 0)
	default:
		if err := t.open(ctx); err != nil {
			return 0, err
		}
		if rows == 0 && p.Entries > 0 && e.Repetitions[0] != 0 {
			return 0, t.fail(errors.New("it begins inside a row"))
		}
		rows = e.keepLists(t.live, rows)
	}
	if rows > total {
		return 0, t.fail(errors.New("it holds more rows than its row group states"))
	}
	return rows, nil
}

// open decompresses the editor's page, and decodes its levels.
func (t *thinner) open(ctx context.Context) error {
	e := &t.editor
	if e.isOpen {
		return nil
	}
	if err := t.need(ctx, e.memory()); err != nil {
		return err
	}
	if err := t.walker.Load(ctx, e.page); err != nil {
		return err
	}
	if err := e.open(); err != nil {
		return t.fail(err)
	}
	return nil
}

func (t *thinner) dataPage(ctx context.Context, p *parquet.Page) (err error) {
	e := &t.editor
	t.at.Rows, err = t.sift(ctx, p, t.at.Rows)
	if err != nil {
		return err
	}
	kept := column.Count(e.kept)
	t.at.Seen, t.at.Values, t.at.Gaps = t.at.Seen+int64(p.Entries), t.at.Values+kept, t.at.Gaps+e.gaps()
	renumbers := t.at.Renumbered && p.Encoding.UsesDictionary()
	intact := kept == int64(p.Entries) && e.codec == codec.Zstd && !renumbers
	switch {
	case kept == 0:
		return nil
	case renumbers && len(e.numbers) == 0:
		return t.fail(errors.New("more of its pages use the dictionary than its footer states"))
	case intact && e.levels == nil && (p.EndsInFrame() || !t.filled()):
		t.copy(p)
		return nil
	case intact && len(e.levels) == 1 && p.Kind == spec.PageData && t.goal != Tight:
		return t.prefix(ctx, p)
	}
	if err := t.open(ctx); err != nil {
		return err
	}
	if p.Encoding == spec.EncodingDelta && t.goal != NextSegment {
		return t.writeSeries(ctx)
	}
	return t.write(ctx)
}

func (t *thinner) copy(p *parquet.Page) {
	t.add(writer.StoredPiece(p.Span), writer.LastPage{Header: p.Whole, HeaderLength: p.HeaderLength}, p.Encoding)
}

// add appends a piece that completes the editor's page.
func (t *thinner) add(p writer.Piece, page writer.LastPage, how spec.Encoding) {
	length := page.HeaderLength + page.Header.Field(spec.HeaderStoredSize).Int()
	if t.goal != NextSegment && t.editor.page.IsData() {
		rows, aligned := t.editor.keptRows()
		t.chunk.Pages = append(t.chunk.Pages, parquet.Extent{Span: parquet.Span{Offset: t.at.Written, Length: length}, FirstRow: t.chunk.Rows})
		t.chunk.Rows, t.aligned = t.chunk.Rows+rows, t.aligned && aligned
	}
	t.chunk.Pieces, t.chunk.Last = writer.AppendPiece(t.chunk.Pieces, p), page
	t.chunk.PlainSize += page.HeaderLength + page.Header.Field(spec.HeaderPlainSize).Int()
	t.at.Written, t.listed = t.at.Written+length, append(t.listed, how)
}

// segment returns the pages so far, and pads the last of the slot.
func (t *thinner) segment(from Progress) (*Segment, error) {
	s, c := t.splice, t.change
	switch {
	case t.at.Values == c.values:
		pieces, err := s.pad(c, t.chunk.Pieces, from.Written, t.chunk.Last, t.stash)
		return &Segment{Pieces: pieces}, err
	case t.at.Values > c.values || t.at.Read == c.Stored || t.at.Seen >= s.stored(c).Values:
		return nil, s.miscounted(c, t.at.Values)
	case t.at.Written >= c.Slot:
		return nil, s.overflow(c)
	}
	return &Segment{Pieces: t.chunk.Pieces, Next: t.at}, nil
}

// whole returns the chunk with exact statistics.
func (t *thinner) whole(ctx context.Context) (*Segment, error) {
	s, c, chunk := t.splice, t.change, &t.chunk
	if t.at.Rows != s.file.Groups()[c.Group].Rows {
		return nil, t.fail(parquet.ErrFewRows)
	}
	stats, err := t.statistics(ctx)
	if err != nil {
		return nil, err
	}
	chunk.DataOffset = chunk.Pages[0].Offset
	if !t.aligned {
		chunk.Pages = nil
	}
	chunk.Metadata = writer.ChunkMetadata(s.Leaves[c.Leaf], append(t.listed, spec.EncodingRLE), t.at.Values, chunk.PlainSize, t.at.Written, stats)
	return segmentOf(chunk), nil
}

// statistics reads the live values once more, unless they are all that were stored.
func (t *thinner) statistics(ctx context.Context) (thrift.Value, error) {
	s, c := t.splice, t.change
	if c.Live.gaps == 0 {
		return s.provenStatistics(c, t.at.Values), nil
	}
	if err := t.lease.Add(ctx, s.memory(c, false)); err != nil {
		return thrift.Value{}, err
	}
	return writer.StatisticsOf(ctx, s.file, c.Group, t.walker.Leaf, t.live)
}

package parquet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
)

// The sizes of reads.
const (
	ReadSize    = 1 << 20  // of a request, where that much is wanted
	coalesceGap = 32 << 10 // unwanted bytes that cost less than another request
)

// An Extent is a run of whole pages, and the row at which it starts.
type Extent struct {
	Span
	FirstRow int64
}

// A pageStream yields the stored pages of some extents of one chunk.
type pageStream struct {
	file    *File
	leaf    *Leaf
	extents []Extent // those not begun
	unread  Span     // of the present extent
	window  []byte   // read and not yet yielded
	buffer  []byte
	memory  pageMemory
}

// wantedExtents returns the parts of a chunk that hold its dictionary and the wanted rows.
func (f *File) wantedExtents(ctx context.Context, group int, l *Leaf, wanted []column.Range) ([]Extent, error) {
	c, rows := &f.Chunks[group][l.Index], f.groups[group].Rows
	whole := []Extent{{Span: c.Span}}
	if len(wanted) == 0 || wanted[0] == (column.Range{End: rows}) || c.Length <= coalesceGap {
		return whole, nil
	}
	pages, err := f.PageLocations(ctx, group, l)
	if pages == nil {
		return whole, err
	}
	extents := []Extent{{Span: Span{c.Offset, pages[0].Offset - c.Offset}}}
	for i, page := range pages {
		for len(wanted) > 0 && wanted[0].End <= page.FirstRow {
			wanted = wanted[1:]
		}
		if len(wanted) == 0 || i+1 < len(pages) && pages[i+1].FirstRow <= wanted[0].Start {
			continue
		}
		if last := &extents[len(extents)-1]; page.Offset-last.End() <= coalesceGap {
			last.Length = page.End() - last.Offset
		} else {
			extents = append(extents, page)
		}
	}
	return extents, nil
}

// PageLocations reads a chunk's offset index. It returns nil if there is none that makes sense.
func (f *File) PageLocations(ctx context.Context, group int, l *Leaf) ([]Extent, error) {
	c := &f.Chunks[group][l.Index]
	index, err := f.readIndex(ctx, c.offsetIndex)
	if err != nil {
		return nil, err
	}
	var pages []Extent
	last := Extent{Span{c.Offset, 0}, -1}
	for i, location := range index.Field(spec.OffsetIndexPages).Elements() {
		var fields [spec.LocationFirstRow + 1]thrift.Value
		location.Unpack(fields[:])
		page := Extent{Span{fields[spec.LocationOffset].Int(), fields[spec.LocationSize].Int()}, fields[spec.LocationFirstRow].Int()}
		follows := i == 0 && page.FirstRow == 0 || i > 0 && page.Offset == last.End() && page.FirstRow > last.FirstRow
		if !follows || !c.Holds(page.Span) || page.Length == 0 || page.FirstRow >= f.groups[group].Rows {
			return nil, nil
		}
		pages, last = append(pages, page), page
	}
	if last.End() != c.End() {
		return nil, nil
	}
	return pages, nil
}

// readIndex returns an absent value for an index that is missing or malformed, since the pages can do without.
func (f *File) readIndex(ctx context.Context, at Span) (thrift.Value, error) {
	if at.Length == 0 || !f.Body().Holds(at) {
		return thrift.Value{}, nil
	}
	data, err := f.readMetadata(ctx, at, "page index")
	index, _, _ := thrift.Parse(data)
	return index, err
}

// extentDone reports whether the present extent has no more pages.
func (s *pageStream) extentDone() bool { return len(s.window) == 0 && s.unread.Length == 0 }

// nextExtent moves on to the next extent, and returns its first row.
func (s *pageStream) nextExtent() (firstRow int64, ok bool) {
	if len(s.extents) == 0 {
		return 0, false
	}
	next := s.extents[0]
	s.extents, s.unread, s.window = s.extents[1:], next.Span, nil
	return next.FirstRow, true
}

// next returns the next page of the present extent, which is valid until the one after.
func (s *pageStream) next(ctx context.Context, page *Page) error {
	for {
		header, size, err := thrift.Parse(s.window)
		need := 2*len(s.window) + 1
		switch {
		case err == nil:
			held := int64(len(s.window))
			if err := page.parse(header, size, Span{s.unread.Offset - held, held + s.unread.Length}, s.file.PageLimit()); err != nil {
				return s.file.Blame(s.leaf, err)
			}
			need = int(page.Length)
			if need <= len(s.window) {
				page.Body, s.window = s.window[size:need], s.window[need:]
				return nil
			}
		case !errors.Is(err, thrift.ErrShort) || len(s.window) > maxPageHeader || s.unread.Length == 0:
			return s.file.Blame(s.leaf, fmt.Errorf("a page header is malformed: %w", err))
		}
		if err := s.widen(ctx, need); err != nil {
			return err
		}
	}
}

// widen reads on, so that the window holds need bytes if the extent does.
func (s *pageStream) widen(ctx context.Context, need int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	held := len(s.window)
	more := int(min(int64(max(need-held, ReadSize)), s.unread.Length))
	if err := s.reserve(ctx, storedBuffer, int64(held+more)); err != nil {
		return err
	}
	s.buffer = slices.Grow(s.buffer[:0], held+more+packed.Padding)[:held+more]
	copy(s.buffer, s.window)
	s.window = s.buffer[:held]
	if err := s.file.readAt(ctx, s.buffer[held:], s.unread.Offset); err != nil {
		return err
	}
	s.window, s.unread = s.buffer, Span{s.unread.Offset + int64(more), s.unread.Length - int64(more)}
	return nil
}

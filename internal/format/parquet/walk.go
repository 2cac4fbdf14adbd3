package parquet

import (
	"context"
	"errors"
	"fmt"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/storage"
)

// HeaderPeek holds nearly any page header.
const HeaderPeek = 512

// A PageWalker finds the pages of a chunk by their headers. Unlike a pageStream
// it reads a body only when asked, since most pages may be copied unseen.
type PageWalker struct {
	File  *File
	Leaf  *Leaf
	Chunk *Chunk

	// Until is how far the walk is expected to go. Remote storage is read that far
	// in long requests, bodies and all, since a request costs more than its bytes.
	Until int64

	Window      []byte
	windowStart int64
}

// bytes returns a range of the chunk. It is valid until the next call.
func (w *PageWalker) bytes(ctx context.Context, at Span) ([]byte, error) {
	held := Span{w.windowStart, int64(len(w.Window))}
	if held.Holds(at) {
		return w.Window[at.Offset-held.Offset:][:at.Length], nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	length := at.Length
	if _, isRemote := w.File.Source.(storage.Hintable); isRemote {
		end := w.Chunk.End()
		if at.Offset < w.Until {
			end = min(end, w.Until)
		}
		length = max(length, min(end-at.Offset, ReadSize))
	}
	var known []byte
	if held.Holds(Span{at.Offset, 0}) {
		known = w.Window[at.Offset-held.Offset:]
	}
	w.Window, w.windowStart = packed.Resize(w.Window, int(length)), at.Offset
	n := copy(w.Window, known)
	if err := w.File.readAt(ctx, w.Window[n:], at.Offset+int64(n)); err != nil {
		w.Window = w.Window[:0]
		return nil, err
	}
	return w.Window[:at.Length], nil
}

// Find reads the header of the page at offset, which then owns its bytes.
func (w *PageWalker) Find(ctx context.Context, offset int64, p *Page) error {
	left := w.Chunk.End() - offset
	for peek := int64(HeaderPeek); ; peek *= 8 {
		data, err := w.bytes(ctx, Span{offset, min(peek, left)})
		if err != nil {
			return err
		}
		header, length, err := thrift.Parse(data)
		if errors.Is(err, thrift.ErrShort) && peek < min(left, maxPageHeader) {
			continue
		} else if err != nil {
			return w.File.Blame(w.Leaf, fmt.Errorf("a page header is malformed: %w", err))
		}
		if err := p.parse(header.With(nil), length, Span{offset, left}, w.File.PageLimit()); err != nil {
			return w.File.Blame(w.Leaf, err)
		}
		return nil
	}
}

// Load reads a page's body, which is valid until the walker's next call.
func (w *PageWalker) Load(ctx context.Context, p *Page) (err error) {
	p.Body, err = w.bytes(ctx, Span{p.Offset + p.HeaderLength, p.Length - p.HeaderLength})
	return err
}

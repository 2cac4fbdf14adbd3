package parquet

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
)

// Most pages are a megabyte or so, and the reader's usual allowance covers them. It
// grows for pages of a few megabytes, if the footer tells of them. Any other page
// leases its memory first.
//
// A writer that checks a page's size only every so many rows, as PyIceberg
// does, puts hundreds of megabytes of long text in one page, or in one dictionary.
// If such a page would take much of the budget and is plain strings, it is not held
// at all: it is decompressed into the cache, which spills to disk, and each batch of
// rows reads only its own values from there.

// LargePage is the size from which no allowance covers a page.
const LargePage = 16 << 20

// usualPage is the size up to which a buffer is too small to estimate, and may be kept for the next chunk.
const usualPage = 3 << 20

// UnleasedPageBytes estimates the chunk's largest page, stored and decompressed, unless that is small or will lease its own memory.
func (c *Chunk) UnleasedPageBytes() int64 {
	if c.PlainSize <= usualPage {
		return 0
	}
	pages, indexed := c.CountPages()
	stored, plain := c.Length/max(pages, 1), c.PlainSize/max(pages, 1)
	if pages > 0 && indexed == pages { // indexes hardly compress, so the rest is the dictionary
		stored = min(max(c.Metadata.Field(spec.MetaDataOffset).Int()-c.Offset, 0), c.Length)
		plain = c.PlainSize - (c.Length - stored)
	}
	if plain <= usualPage || plain >= LargePage {
		return 0
	}
	return min(stored, plain) + plain + plain/8
}

// HasHugePages reports whether a chunk's pages may be too long, on average, to hold several times over.
func (c *Chunk) HasHugePages() bool {
	pages, _ := c.CountPages()
	return c.PlainSize/max(pages, 1) > 2*LargePage
}

// UseCache lets pages be as large as the cache's budget allows, and makes large
// ones count against it. The key names the file. Call it before Read.
func (f *File) UseCache(cache memo.Cache, key memo.Key) { f.cache, f.key = cache, key }

// PageLimit is the format's own where a budget will judge each page.
func (f *File) PageLimit() int64 {
	if f.cache == nil {
		return MaxPageSize
	}
	return math.MaxInt32
}

// A pageMemory is the leases of a reader's buffers, each of which only grows.
type pageMemory struct {
	covered int64 // a smaller buffer needs no lease
	lease   memo.Lease
	sizes   [dictionaryBuffer + 1]int64
}

func newPageMemory(c *Chunk) pageMemory {
	return pageMemory{covered: min(max(c.UnleasedPageBytes(), usualPage), LargePage)}
}

// The buffers.
const (
	storedBuffer = iota
	dataBuffer
	dictionaryBuffer
)

// Reserve starts a lease for work on a leaf.
func (f *File) Reserve(ctx context.Context, l *Leaf, what string) (memo.Lease, error) {
	if f.cache == nil {
		return memo.Uncounted, nil
	}
	return f.cache.Reserve(ctx, fmt.Sprintf("%s: column %q: %s", f.Name, l.Name(), what), 0)
}

// reserve is called before a buffer is made to hold size bytes.
func (s *pageStream) reserve(ctx context.Context, buffer int, size int64) (err error) {
	m := &s.memory
	more := size - m.sizes[buffer]
	if size < m.covered || more <= 0 {
		return nil
	}
	if m.lease == nil {
		m.lease, err = s.file.Reserve(ctx, s.leaf, "a page")
		if err != nil {
			return err
		}
	}
	m.sizes[buffer] = size
	return m.lease.Add(ctx, more+more/8) // buffers are made with room to spare
}

// makeRoom prepares for decoding a page that has that encoding. It returns the page's
// decompressed bytes if they were put in the cache, and nil if they may go in memory.
func (r *leafReader) makeRoom(ctx context.Context, p *Page, buffer int, how spec.Encoding) (memo.Blob, error) {
	f, size, body := r.stream.file, p.Header[spec.HeaderPlainSize].Int(), p.Body
	isCompressed := r.codec != codec.None && p.isCompressed()
	if v2 := p.Header[spec.HeaderDataV2]; p.Kind == spec.PageDataV2 {
		levels := min(max(v2.Field(spec.V2RepetitionSize).Int()+v2.Field(spec.V2DefinitionSize).Int(), 0), int64(len(body)))
		size, body = size-levels, body[levels:]
	}
	isText := r.leaf.Physical == spec.TypeByteArray && r.leaf.Iceberg.Kind.Class() == schema.ClassBytes && how == spec.EncodingPlain
	if how == spec.EncodingDeltaBytes { // its values are copied, with their prefixes
		return nil, r.stream.reserve(ctx, buffer, 2*size)
	}
	switch {
	case size < r.stream.memory.covered || !isCompressed && buffer == dataBuffer:
		return nil, nil
	case f.cache == nil || size <= f.cache.Limit()/4 || !isText || !r.codec.Streams():
		return nil, r.stream.reserve(ctx, buffer, size)
	}
	r.stream.buffer = nil // the work may outlive this call, so the body is never overwritten
	method, l := r.codec, r.leaf
	key := memo.KeyOf("page", f.key, f.Source.Size(), p.Offset)
	return f.cache.Build(ctx, key, func(ctx context.Context, w io.Writer) error {
		plain, err := method.NewReader(body, size)
		if err != nil {
			return f.Blame(l, err)
		}
		defer plain.Close()
		for piece := make([]byte, ReadSize); ctx.Err() == nil; {
			n, readErr := plain.Read(piece)
			if _, err := w.Write(piece[:n]); err != nil || readErr == io.EOF {
				return err
			} else if readErr != nil {
				return f.Blame(l, readErr)
			}
		}
		return ctx.Err()
	})
}

// locate sets the spans of plain strings that lie in a blob from an offset on. There is no Data.
func (d *ValueDecoder) locate(blob memo.Blob, offset int64, count int) error {
	d.reset(count)
	d.Spans, d.Data = packed.Resize(d.Spans, count), nil
	in := bufio.NewReaderSize(io.NewSectionReader(blob, offset, blob.Size()-offset), 64<<10)
	var length [4]byte
	for i := range d.Spans {
		if _, err := io.ReadFull(in, length[:]); err != nil {
			return ErrShortPage
		}
		size := int64(binary.LittleEndian.Uint32(length[:]))
		if offset += 4 + size; offset > blob.Size() {
			return ErrShortPage
		}
		d.Spans[i] = column.Span{Start: uint32(offset - size), End: uint32(offset)}
		if _, err := in.Discard(int(size)); err != nil {
			return err
		}
	}
	return nil
}

// headOf returns as much of a spilled page as its levels can take up.
func headOf(blob memo.Blob, entries int) ([]byte, error) {
	head := make([]byte, min(blob.Size(), 4*int64(entries)+1024))
	_, err := io.ReadFull(io.NewSectionReader(blob, 0, blob.Size()), head)
	return head, err
}

// fetch reads the values of a part of a spilled page. They are valid until the next call.
func (r *leafReader) fetch(v *column.Vector, blob memo.Blob) error {
	spans, data := r.fetched.Spans[:0], r.fetched.Data[:0]
	moved := map[column.Span]column.Span{} // a dictionary's value may repeat
	for rest := v.Spans; len(rest) > 0; {
		if span, ok := moved[rest[0]]; ok {
			spans, rest = append(spans, span), rest[1:]
			continue
		}
		n := 1 // neighbours come in one read
		for n < len(rest) && rest[n].Start == rest[n-1].End+4 {
			n++
		}
		from, size, at := rest[0].Start, int(rest[n-1].End-rest[0].Start), len(data)
		if at+size > maxBatchSize {
			return errLargeBatch
		}
		data = slices.Grow(data, size)[:at+size]
		if read, err := blob.ReadAt(data[at:], int64(from)); read < size {
			return err
		}
		for _, span := range rest[:n] {
			moved[span] = column.Span{Start: span.Start - from + uint32(at), End: span.End - from + uint32(at)}
			spans = append(spans, moved[span])
		}
		rest = rest[n:]
	}
	r.fetched.Spans, r.fetched.Data = spans, data
	v.Spans, v.Data = spans, data
	return nil
}

// closeBlob closes a blob, if there is one. Nothing was written, so no failure matters.
func closeBlob(blob *memo.Blob) {
	if *blob != nil {
		_ = (*blob).Close()
		*blob = nil
	}
}

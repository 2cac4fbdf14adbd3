package splice

import (
	"context"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
)

// reserve leases memory for work on a change.
func (s *Splice) reserve(ctx context.Context, c *Change, bytes int64) (memo.Lease, error) {
	lease, err := s.file.Reserve(ctx, s.Leaves[c.Leaf], "building it")
	if err != nil {
		return nil, err
	}
	if err := lease.Resize(ctx, bytes); err != nil {
		lease.Release()
		return nil, err
	}
	return lease, nil
}

// memory estimates the bytes that it takes to decode a change's column, and to encode the change.
func (s *Splice) memory(c *Change, thorough bool) int64 {
	bytes, buffers := 2*c.Live.rangesMemory(), int64(8*writer.PageSize) // a request, two dictionaries, and the open and finished pages
	if thorough {
		bytes, buffers = bytes+codec.Utmost.Memory(), buffers*writer.ThoroughFactor
	} else if !c.Thins {
		bytes += codec.Strong.Memory()
	}
	for _, from := range s.sourcesOf(c) {
		bytes += writer.PageSize / 4
		if from.Leaf != nil {
			// A stored page is held whole, and some writers make one of the entire chunk. A large one leases its own bytes.
			stored := &s.file.Chunks[c.Group][from.Index]
			pages, _ := stored.CountPages()
			values, pages := 16*min(stored.Values, parquet.MaxRows), max(pages, 1)
			bytes += min(4*stored.PlainSize+2*values, buffers) + min(values/pages, 2*parquet.LargePage)
			bytes += max(2*min(stored.PlainSize/pages, parquet.LargePage), stored.UnleasedPageBytes())
		}
	}
	return bytes
}

// sourcesOf returns the stored leaves that may be read for a change.
func (s *Splice) sourcesOf(c *Change) []source {
	if c.Thins {
		return s.sources[c.Leaf : c.Leaf+1]
	}
	field, end := c.Path[0], len(s.Leaves)
	if field+1 < len(s.Columns) {
		end = s.Columns[field+1].FirstLeaf().Index
	}
	return s.sources[s.Columns[field].FirstLeaf().Index:end]
}

// memory estimates what it takes to edit the page: its stored bytes, their plain form, what is kept of that, and two compressed forms.
func (e *pageEditor) memory() int64 {
	perEntry := int64(4)
	if e.page.Encoding != spec.EncodingPlain {
		perEntry = 32
	}
	return 2*e.page.Length + 4*e.page.Header[spec.HeaderPlainSize].Int() + perEntry*int64(e.page.Entries)
}

// need grows the thinner's lease, for work that takes that much beyond the live rows and a request.
func (t *thinner) need(ctx context.Context, bytes int64) error {
	if bytes <= t.leased {
		return nil
	}
	more := bytes - t.leased
	t.leased = bytes
	return t.lease.Add(ctx, more)
}

// Size estimates the memory of the splice, with the live rows of those changes.
func (s *Splice) Size(changes []*Change) int64 {
	const perLeaf, perChunk = 1536, 128
	f := s.file
	size := perLeaf*(len(s.Leaves)+len(f.Leaves)) + perChunk*len(f.Groups())*len(f.Leaves)
	for _, field := range f.Footer {
		size += field.Size()
	}
	for i, c := range changes {
		if i == 0 || c.Live != changes[i-1].Live {
			size += cap(c.Live.runs)
		}
	}
	return int64(size)
}

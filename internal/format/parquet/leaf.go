package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
)

// The errors of runs.
var (
	ErrFewRows    = errors.New("it holds fewer rows than its row group states")
	errLargeBatch = fmt.Errorf("a run of rows is above the limit of %d bytes", maxBatchSize)
)

// A leafReader cuts the pages of one chunk into runs of whole rows.
type leafReader struct {
	pageDecoder
	stream  pageStream
	group   int
	wanted  []column.Range
	started bool
	seen    int64 // the entries of the pages so far

	row          int64 // the number of rows begun before the next entry
	entry, value int   // the next of each in the page

	batch    Run // a view of the page, or of joined
	joined   Run
	joinings joining
	fetched  column.Vector // from a spilled page
}

// leafReaders keeps buffers from one chunk to the next. It keeps them by kind,
// or each reader would come to hold a dictionary's worth of every kind.
var leafReaders [schema.Struct]sync.Pool

func (f *File) newLeafReader(group int, l *Leaf, wanted []column.Range) (*leafReader, error) {
	c := &f.Chunks[group][l.Index]
	if err := errors.Join(l.Refusal, c.Codec.Check()); err != nil {
		return nil, f.Blame(l, err)
	}
	r, reused := leafReaders[l.Iceberg.Kind].Get().(*leafReader)
	if !reused {
		r = new(leafReader)
	}
	r.leaf, r.codec, r.hasDictionary, r.page.Entries = l, c.Codec, false, 0
	r.stream = pageStream{file: f, leaf: l, buffer: r.stream.buffer, memory: newPageMemory(c)}
	r.group, r.wanted, r.started, r.seen, r.row, r.entry, r.value = group, wanted, false, 0, 0, 0, 0
	return r, nil
}

func (r *leafReader) release() {
	closeBlob(&r.open.spilled)
	closeBlob(&r.openDictionary.spilled)
	if lease := r.stream.memory.lease; lease != nil {
		*r = leafReader{} // its buffers are too large to keep
		lease.Release()
		return
	}
	r.stream.file, r.wanted = nil, nil
	if max(cap(r.stream.buffer), cap(r.open.plain), cap(r.openDictionary.plain)) <= usualPage { // no budget counts the pool
		leafReaders[r.leaf.Iceberg.Kind].Put(r)
	}
}

func (r *leafReader) fail(err error) error { return r.stream.file.Blame(r.leaf, err) }

// read sets batch to the entries of those rows, of which there is at least one.
func (r *leafReader) read(ctx context.Context, rows column.Range) error {
	if err := r.seek(ctx, rows.Start); err != nil {
		return err
	}
	part, err := r.take(rows.End)
	if r.batch = part; err != nil || r.reached(rows.End) {
		return err
	}
	r.joinings.start(&r.joined)
	for {
		if err := r.joinings.add(&r.joined, &part, r.fromDictionary, r.spill() != nil); err != nil {
			return r.fail(err)
		}
		if r.batch = r.joined; r.reached(rows.End) {
			return nil
		}
		if err := r.nextPage(ctx, r.row); err != nil {
			return err
		}
		if part, err = r.take(rows.End); err != nil {
			return err
		}
	}
}

// take is advance for entries whose values are wanted.
func (r *leafReader) take(row int64) (Run, error) {
	part := r.advance(row)
	if blob := r.spill(); blob != nil {
		if err := r.fetch(&part.Values, blob); err != nil {
			return Run{}, r.fail(err)
		}
	}
	return part, nil
}

// spill returns the blob that the page's values lie in, or nil if they are in memory.
func (r *leafReader) spill() memo.Blob {
	if r.fromDictionary {
		return r.openDictionary.spilled
	}
	return r.open.spilled
}

// reached reports whether the next entry, if any, begins that row. A list may
// go on in the next page, though not in the next extent.
func (r *leafReader) reached(row int64) bool {
	return r.row == row && (r.leaf.Repetition == 0 || r.entry < r.page.Entries || r.stream.extentDone())
}

// seek moves to a page that holds the first entry of a row, and to that entry.
func (r *leafReader) seek(ctx context.Context, row int64) (err error) {
	if !r.started {
		if r.stream.extents, err = r.stream.file.wantedExtents(ctx, r.group, r.leaf, r.wanted); err != nil {
			return err
		}
		r.started = true
	}
	for r.advance(row); r.entry == r.page.Entries; r.advance(row) {
		if err := r.nextPage(ctx, row); err != nil {
			return err
		}
	}
	if r.row != row {
		return r.fail(fmt.Errorf("row %d was asked for out of order", row))
	}
	return nil
}

// advance passes the entries of the page that lie before a row, and returns them.
func (r *leafReader) advance(row int64) Run {
	page, start, end := &r.page, r.entry, r.entry
	if r.leaf.Repetition == 0 {
		end += int(min(max(row-r.row, 0), int64(page.Entries-start)))
		r.row += int64(end - start)
	} else {
		for ; end < page.Entries && (page.Repetitions[end] != 0 || r.row < row); end++ {
			if page.Repetitions[end] == 0 {
				r.row++
			}
		}
	}
	if start == end {
		return Run{}
	}
	part := Run{Entries: end - start, Repetitions: cut(page.Repetitions, start, end), Definitions: cut(page.Definitions, start, end)}
	count := part.Entries
	if page.Values.Len < page.Entries {
		count = bytes.Count(part.Definitions, []byte{r.leaf.Defined})
	}
	from, to, v := r.value, r.value+count, &page.Values
	part.Values = column.Vector{
		Len: count, Data: v.Data, Spans: cut(v.Spans, from, to),
		Ints: cut(v.Ints, from, to), Floats: cut(v.Floats, from, to), Decimals: cut(v.Decimals, from, to),
	}
	r.entry, r.value = end, to
	return part
}

// cut slices s unless it is unused.
func cut[T any](s []T, start, end int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[start:end:end]
}

// nextPage decodes the next data page, passing over those known to lie before a row.
func (r *leafReader) nextPage(ctx context.Context, row int64) error {
	var stored Page
	for {
		if r.stream.extentDone() {
			firstRow, ok := r.stream.nextExtent()
			if !ok || firstRow < r.row || firstRow > row {
				return r.fail(ErrFewRows)
			}
			r.row = firstRow
			continue
		}
		if err := r.stream.next(ctx, &stored); err != nil {
			return err
		}
		if stored.IsData() {
			r.seen += int64(stored.Entries)
		}
		if r.seen == r.stream.file.Chunks[r.group][r.leaf.Index].Values { // Impala has counted what follows a chunk in its length
			r.stream.window, r.stream.unread.Length = nil, 0
		}
		if decoded, err := r.consume(ctx, &stored, row); err != nil || decoded {
			return err
		}
	}
}

func (r *leafReader) consume(ctx context.Context, stored *Page, row int64) (decoded bool, err error) {
	if stored.Kind == spec.PageDictionary {
		return false, r.consumeDictionary(ctx, stored)
	} else if !stored.IsData() { // the format lets a reader skip other kinds
		return false, nil
	}
	if r.leaf.Repetition == 0 {
		if r.row+int64(stored.Entries) > r.stream.file.groups[r.group].Rows {
			return false, r.fail(errors.New("it holds more rows than its row group states"))
		}
		if r.row+int64(stored.Entries) <= row {
			r.row += int64(stored.Entries)
			return false, nil
		}
	}
	r.stream.file.pagesRead.Add(1)
	r.entry, r.value, r.page.Entries = 0, 0, 0
	closeBlob(&r.open.spilled)
	r.open.spilled, err = r.makeRoom(ctx, stored, dataBuffer, stored.Encoding)
	if err != nil {
		return false, err
	}
	if err := r.decodeData(stored); err != nil {
		return false, r.fail(err)
	}
	return true, nil
}

func (r *leafReader) consumeDictionary(ctx context.Context, stored *Page) (err error) {
	closeBlob(&r.openDictionary.spilled)
	if r.openDictionary.spilled, err = r.makeRoom(ctx, stored, dictionaryBuffer, spec.EncodingPlain); err != nil {
		return err
	}
	if err := r.decodeDictionary(stored); err != nil {
		return r.fail(err)
	}
	return nil
}

// A joining joins parts of several pages. While they all come from the
// dictionary it shares that, and otherwise it copies their bytes.
type joining struct {
	data   []byte
	copied bool
}

func (j *joining) start(whole *Run) {
	v := &whole.Values
	*whole = Run{
		Repetitions: whole.Repetitions[:0], Definitions: whole.Definitions[:0],
		Values: column.Vector{Ints: v.Ints[:0], Floats: v.Floats[:0], Decimals: v.Decimals[:0], Spans: v.Spans[:0]},
	}
	j.data, j.copied = j.data[:0], false
}

// add takes a part whose bytes are fetched if they last only until the next part.
func (j *joining) add(whole, part *Run, fromDictionary, fetched bool) error {
	if whole.Entries += part.Entries; whole.Entries > maxBatchItems {
		return fmt.Errorf("a run of rows is above the limit of %d values", maxBatchItems)
	}
	whole.Repetitions = append(whole.Repetitions, part.Repetitions...)
	whole.Definitions = append(whole.Definitions, part.Definitions...)
	to, from := &whole.Values, &part.Values
	to.Len += from.Len
	to.Ints = append(to.Ints, from.Ints...)
	to.Floats = append(to.Floats, from.Floats...)
	to.Decimals = append(to.Decimals, from.Decimals...)
	held := len(to.Spans)
	to.Spans = append(to.Spans, from.Spans...)
	switch {
	case len(from.Spans) == 0:
		return nil
	case fromDictionary && !fetched && !j.copied:
		to.Data = from.Data
		return nil
	case !j.copied:
		j.copied = true
		if err := j.copyBytes(to.Spans[:held], to.Data, false); err != nil {
			return err
		}
	}
	err := j.copyBytes(to.Spans[held:], from.Data, !fromDictionary && !fetched)
	to.Data = j.data
	return err
}

// copyBytes moves spans from data to the joining's own. Spans in order move in one piece.
func (j *joining) copyBytes(spans []column.Span, data []byte, inOrder bool) error {
	if inOrder {
		start, end := spans[0].Start, spans[len(spans)-1].End
		shift := uint32(len(j.data)) - start
		j.data = append(j.data, data[start:end]...)
		for i, s := range spans {
			spans[i] = column.Span{Start: s.Start + shift, End: s.End + shift}
		}
	} else {
		for i := 0; i < len(spans) && len(j.data) <= maxBatchSize; i++ {
			start := uint32(len(j.data))
			j.data = append(j.data, data[spans[i].Start:spans[i].End]...)
			spans[i] = column.Span{Start: start, End: uint32(len(j.data))}
		}
	}
	if len(j.data) > maxBatchSize {
		return errLargeBatch
	}
	return nil
}

// EachRun calls visit with the entries that a stored leaf has for those rows.
func (f *File) EachRun(ctx context.Context, group int, l *Leaf, rows []column.Range, visit func(*Run)) error {
	r, err := f.newLeafReader(group, l, column.Cover(rows))
	if err != nil {
		return err
	}
	defer r.release()
	for batch := range column.Batches(rows, f.groups[group].BatchRows()) {
		if err := r.read(ctx, batch); err != nil {
			return err
		}
		visit(&r.batch)
	}
	return nil
}

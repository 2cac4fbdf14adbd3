package splice

import (
	"bytes"
	"encoding/binary"
	"errors"
	"sort"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/format/parquet/writer"
)

// A pageEditor cuts entries out of one page at a time, and leaves it as version 1.
// It handles values as their bits, whatever they mean.
type pageEditor struct {
	leaf   *parquet.Leaf
	levels levelMap
	codec  codec.Codec
	raw    parquet.StoredType // the leaf's, with floats as integers and no annotation
	page   *parquet.Page
	kept   []column.Range // of the page's entries

	isOpen, isDecoded bool

	// Of an open page.
	parquet.OpenPage
	keptValues []column.Range
	out        []byte // what encode made

	numbers []int32 // the new index of each entry of the dictionary; empty if none changes

	states, keptLevels []byte
	indexes            []int32
	decoder            parquet.ValueDecoder
	values             writer.Values
	encoder            writer.ValueEncoder
}

func (e *pageEditor) start(from source, c codec.Codec) {
	e.leaf, e.levels, e.codec, e.numbers = from.Leaf, from.levels, c, e.numbers[:0]
	e.raw = parquet.StoredType{Physical: from.Physical, Width: from.Width}
	switch from.Physical {
	case spec.TypeFloat:
		e.raw.Physical = spec.TypeInt32
	case spec.TypeDouble:
		e.raw.Physical = spec.TypeInt64
	}
}

func (e *pageEditor) turn(to *parquet.Page) {
	e.page, e.isOpen, e.isDecoded, e.kept = to, false, false, e.kept[:0]
}

// firstEndingAfter drops the ranges that end at or before a row.
func firstEndingAfter(live []column.Range, row int64) []column.Range {
	return live[sort.Search(len(live), func(i int) bool { return live[i].End > row }):]
}

// keepRows sets kept for a page that has an entry for each row, from first on.
func (e *pageEditor) keepRows(live []column.Range, first int64) {
	e.kept = e.kept[:0]
	for _, r := range firstEndingAfter(live, first) {
		if r.Start >= first+int64(e.page.Entries) {
			break
		}
		e.kept = column.AppendRange(e.kept, column.Range{Start: max(r.Start-first, 0), End: min(r.End-first, int64(e.page.Entries))})
	}
}

// keepLists sets kept for an open page of lists, whose first entries may belong
// to the last of the rows begun. It returns the rows begun after the page.
func (e *pageEditor) keepLists(live []column.Range, begun int64) int64 {
	e.kept, live = e.kept[:0], firstEndingAfter(live, begun-1)
	levels := e.Repetitions
	for start := 0; start < len(levels); {
		if levels[start] == 0 {
			begun++
		}
		end := len(levels)
		if next := bytes.IndexByte(levels[start+1:], 0); next >= 0 {
			end = start + 1 + next
		}
		if len(live) > 0 && live[0].End < begun {
			live = live[1:]
		}
		if len(live) > 0 && live[0].Start < begun {
			e.kept = column.AppendRange(e.kept, column.Range{Start: int64(start), End: int64(end)})
		}
		start = end
	}
	e.findValues()
	return begun
}

// gaps returns the runs of entries that the page loses.
func (e *pageEditor) gaps() int64 {
	if len(e.kept) == 0 {
		return 0
	}
	return int64(len(e.kept)) - 1 + min(e.kept[0].Start, 1) + min(int64(e.page.Entries)-e.kept[len(e.kept)-1].End, 1)
}

// keptRows returns the rows that begin among the kept entries, and whether the first entry begins one.
func (e *pageEditor) keptRows() (rows int64, aligned bool) {
	if e.leaf.Repetition == 0 {
		return column.Count(e.kept), true
	}
	for _, r := range e.kept {
		rows += int64(bytes.Count(e.Repetitions[r.Start:r.End], []byte{0}))
	}
	return rows, e.Repetitions[e.kept[0].Start] == 0
}

// open decompresses a page whose body is loaded.
func (e *pageEditor) open() error {
	e.isOpen = true
	if err := e.Open(e.page, e.leaf, e.codec); err != nil {
		return err
	}
	e.findValues()
	return nil
}

func (e *pageEditor) decodeIndexes() (err error) {
	e.indexes, err = e.Indexes(e.indexes)
	return err
}

// findValues sets keptValues from kept. Nulls have entries, but no values.
func (e *pageEditor) findValues() {
	e.keptValues = e.keptValues[:0]
	if e.Count == e.page.Entries {
		e.keptValues = append(e.keptValues, e.kept...)
		return
	}
	levels, defined := e.Definitions, []byte{e.leaf.Defined}
	var entry, value int64
	for _, r := range e.kept {
		start := value + int64(bytes.Count(levels[entry:r.Start], defined))
		entry, value = r.End, start+int64(bytes.Count(levels[r.Start:r.End], defined))
		e.keptValues = column.AppendRange(e.keptValues, column.Range{Start: start, End: value})
	}
}

// form returns the page's own encoding or its rival, and false if it has no rival.
func (e *pageEditor) form(rival bool) (spec.Encoding, bool) {
	switch own := e.page.Encoding; {
	case e.page.Kind == spec.PageDictionary, len(e.keptValues) == 0 && !own.UsesDictionary():
		return spec.EncodingPlain, !rival
	case e.leaf.Physical == spec.TypeBoolean: // fastparquet misreads runs of them in a page of version 1
		return spec.EncodingPlain, !rival
	case !rival:
		return own, true
	case own.UsesDictionary() || own == spec.EncodingDelta:
		return writer.WholeBytes, true
	default: // not every reader has the other encodings, so we bring none in
		return spec.EncodingPlain, own != spec.EncodingPlain
	}
}

func appendKept[T any](dst, from []T, kept []column.Range) []T {
	for _, r := range kept {
		dst = append(dst, from[r.Start:r.End]...)
	}
	return dst
}

// encode sets out to the kept entries of the open page, and returns the encoding for its header.
func (e *pageEditor) encode(form spec.Encoding) (spec.Encoding, error) {
	e.out = packed.Resize(e.out, len(e.Data)+len(e.Data)/64+64)[:0]
	if e.page.IsData() {
		if e.leaf.Repetition > 0 {
			e.keptLevels = appendKept(e.keptLevels[:0], e.Repetitions, e.kept)
			e.out = writer.AppendLevels(e.out, e.keptLevels, e.leaf.Repetition)
		}
		if err := e.appendDefinitions(); err != nil {
			return 0, err
		}
	}
	isPlain := e.page.Encoding == spec.EncodingPlain || e.page.Kind == spec.PageDictionary
	switch {
	case !isPlain && e.page.Encoding.UsesDictionary():
		return e.page.Encoding, e.appendIndexes(form == writer.WholeBytes)
	case len(e.keptValues) == 0:
		return form, nil
	case isPlain && e.raw.Physical == spec.TypeByteArray:
		return form, e.appendByteArrays()
	case isPlain && e.raw.Width > 0:
		if len(e.Data)/e.raw.Width < e.Count {
			return 0, parquet.ErrShortPage
		}
		for _, r := range e.keptValues {
			e.out = append(e.out, e.Data[r.Start*int64(e.raw.Width):r.End*int64(e.raw.Width)]...)
		}
		return form, nil
	}
	if err := e.decode(); err != nil {
		return 0, err
	}
	e.values.Reset()
	if decoded := &e.decoder.Vector; len(decoded.Spans) == 0 {
		e.values.Words = appendKept(e.values.Words, decoded.Ints, e.keptValues)
	} else {
		for _, r := range e.keptValues {
			e.values.AddAll(&e.raw, &writer.Values{Spans: decoded.Spans[r.Start:r.End], Data: decoded.Data})
		}
	}
	e.out, form = e.encoder.Append(e.out, &e.raw, &e.values, form)
	return form, nil
}

func (e *pageEditor) decode() error {
	if e.isDecoded {
		return nil
	}
	e.isDecoded = true
	if e.page.Kind == spec.PageDictionary {
		return e.decoder.Decode(&e.raw, spec.EncodingPlain, e.Data, e.Count)
	}
	return e.decoder.Decode(&e.raw, e.page.Encoding, e.Data, e.Count)
}

func (e *pageEditor) appendByteArrays() error {
	var value int64
	offset := 0
	skipTo := func(target int64) bool {
		for ; value < target && offset+4 <= len(e.Data); value++ {
			offset += 4 + int(binary.LittleEndian.Uint32(e.Data[offset:]))
		}
		return value == target && offset <= len(e.Data)
	}
	for _, r := range e.keptValues {
		found := skipTo(r.Start)
		start := offset
		if !found || !skipTo(r.End) {
			return parquet.ErrShortPage
		}
		e.out = append(e.out, e.Data[start:offset]...)
	}
	return nil
}

func (e *pageEditor) appendIndexes(wholeBytes bool) error {
	if err := e.decodeIndexes(); err != nil {
		return err
	}
	kept, width := appendKept(e.indexes[:0], e.indexes, e.keptValues), uint(1)
	if e.Count > 0 {
		width = max(uint(e.Data[0]), 1)
	}
	if wholeBytes {
		width = (width + 7) &^ 7
	}
	for i := 0; i < len(kept) && len(e.numbers) > 0; i++ {
		if uint(kept[i]) >= uint(len(e.numbers)) {
			return errors.New("a page points past the end of its dictionary")
		}
		kept[i] = e.numbers[kept[i]]
	}
	e.out = packed.AppendHybrid(append(e.out, byte(width)), kept, width)
	return nil
}

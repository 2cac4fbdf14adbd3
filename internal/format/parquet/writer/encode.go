package writer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"sync"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/packed"
	"icebergfs/internal/format/parquet/spec"
)

// The sizes of pages.
const (
	PageSize       = 1 << 20 // before compression
	pageRows       = 1 << 15
	dictionarySize = 1 << 20
	ThoroughFactor = 16 // on the size and rows of a page
)

// A style guides the encoding of a chunk. Any style gives the same values.
type style struct {
	// dictionaryLimit is the size past which pages stop using the dictionary.
	dictionaryLimit int

	// dictionaryPays is set if that is known. Otherwise the first page decides.
	dictionaryPays bool

	// textEffort is for pages of byte arrays. Others gain little from more than the least.
	textEffort codec.Effort

	// direct is for pages that do without the dictionary. Not every reader has the
	// encodings other than plain, so one is used only where the stored chunk had it.
	direct spec.Encoding

	// thorough spends much time for few bytes.
	thorough bool
}

// A chunkEncoder turns the entries of one leaf into pages.
type chunkEncoder struct {
	leaf  *parquet.Leaf
	style style
	stash Stash

	chunk      Chunk
	statistics statistics
	usage      map[spec.Encoding]int // data pages by encoding

	encoderBuffers
}

type encoderBuffers struct {
	picked     selection
	dictionary dictionary

	// The open page.
	repetitions, definitions []uint8
	indexes                  []int32
	values                   Values
	entries, pageRows        int

	plain, compressed, finished []byte
	valueEncoder                ValueEncoder
}

var chunkEncoders = sync.Pool{New: func() any { return new(chunkEncoder) }}

func newChunkEncoder(l *parquet.Leaf, s style, stash Stash) *chunkEncoder {
	e := chunkEncoders.Get().(*chunkEncoder)
	if l.Physical == spec.TypeBoolean {
		s.dictionaryLimit = 0
	}
	*e = chunkEncoder{leaf: l, style: s, stash: stash, usage: map[spec.Encoding]int{}, encoderBuffers: e.encoderBuffers}
	e.dictionary.reset()
	return e
}

// add takes whole rows.
func (e *chunkEncoder) add(v *column.Vector, in entries) error {
	t := &e.leaf.StoredType
	if err := e.picked.pick(t, v, in.rows); err != nil {
		return fmt.Errorf("column %q: %w", e.leaf.Name(), err)
	}
	if e.style.dictionaryLimit > 0 {
		e.indexes = e.dictionary.appendIndexes(e.indexes, t, &e.picked.Values)
	} else {
		e.values.AddAll(t, &e.picked.Values)
	}
	e.picked.Data = nil
	e.repetitions, e.definitions = append(e.repetitions, in.repetitions...), append(e.definitions, in.definitions...)
	e.entries += len(in.definitions)
	e.pageRows += len(in.definitions) - len(in.repetitions) + bytes.Count(in.repetitions, []byte{0})
	e.statistics.nulls += int64(len(in.definitions) - len(in.rows))

	scale := 1
	if e.style.thorough {
		scale = ThoroughFactor
	}
	if e.dictionaryIsFull() || e.pageRows >= pageRows*scale || e.entries+e.values.plainSize(t) >= PageSize*scale {
		return e.endPage()
	}
	return nil
}

func (e *chunkEncoder) dictionaryIsFull() bool {
	return e.style.dictionaryLimit > 0 && e.dictionary.values.plainSize(&e.leaf.StoredType) > e.style.dictionaryLimit
}

// judgeDictionary drops the dictionary if the first page is no smaller for it.
func (e *chunkEncoder) judgeDictionary() {
	t, d := &e.leaf.StoredType, &e.dictionary
	size := d.values.plainSize(t)
	e.style.dictionaryPays = size+len(e.indexes)*int(d.indexWidth())/8 < size*len(e.indexes)/d.values.len()
	if !e.style.dictionaryPays {
		d.expand(&e.values, t, e.indexes)
		d.reset()
		e.indexes, e.style.dictionaryLimit = e.indexes[:0], 0
	}
}

func (e *chunkEncoder) endPage() error {
	if len(e.indexes) > 0 && !e.style.dictionaryPays {
		e.judgeDictionary()
	}
	plain := AppendLevels(e.plain[:0], e.repetitions, e.leaf.Repetition)
	plain = AppendLevels(plain, e.definitions, e.leaf.Defined)
	how := spec.EncodingDictionary
	if width := e.dictionary.indexWidth(); len(e.indexes) > 0 {
		plain = packed.AppendHybrid(append(plain, byte(width)), e.indexes, width)
	} else {
		plain, how = e.valueEncoder.Append(plain, &e.leaf.StoredType, &e.values, e.style.direct)
		e.statistics.observe(&e.leaf.StoredType, &e.values)
	}
	e.plain = plain
	return e.closePage(how)
}

// closePage finishes the open page, whose encoding is in plain.
func (e *chunkEncoder) closePage(how spec.Encoding) error {
	size := e.appendPage(spec.PageData, spec.HeaderData, e.effort(how), DataHeaderOf(e.entries, how))
	e.chunk.Pages = append(e.chunk.Pages, parquet.Extent{Span: parquet.Span{Offset: e.chunk.Length - size, Length: size}, FirstRow: e.chunk.Rows})
	e.usage[how]++
	e.chunk.Rows, e.chunk.Values = e.chunk.Rows+int64(e.pageRows), e.chunk.Values+int64(e.entries)
	e.repetitions, e.definitions, e.indexes, e.entries, e.pageRows = e.repetitions[:0], e.definitions[:0], e.indexes[:0], 0, 0
	e.values.Reset()
	if e.dictionaryIsFull() {
		e.style.dictionaryLimit = 0
	}
	if len(e.finished) >= PageSize {
		return e.flush()
	}
	return nil
}

// DataHeaderOf describes a page of version 1.
func DataHeaderOf(entries int, how spec.Encoding) thrift.Value {
	return thrift.Struct(thrift.Fields{
		spec.DataValues: thrift.I32(entries), spec.DataEncoding: thrift.I32(how),
		spec.DataDefinitionEncoding: thrift.I32(spec.EncodingRLE), spec.DataRepetitionEncoding: thrift.I32(spec.EncodingRLE),
	})
}

// AppendLevels appends levels of at most limit, as a page of version 1 has them.
func AppendLevels(dst, levels []uint8, limit uint8) []byte {
	if limit == 0 {
		return dst
	}
	start := len(dst)
	if dst = append(dst, 0, 0, 0, 0); len(levels) > 0 && bytes.Equal(levels[1:], levels[:len(levels)-1]) {
		dst = packed.AppendRun(dst, uint32(levels[0]), len(levels), packed.Width(limit)) // the usual case, found faster
	} else {
		dst = packed.AppendHybrid(dst, levels, packed.Width(limit))
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

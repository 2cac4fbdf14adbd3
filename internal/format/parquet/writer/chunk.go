package writer

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/spec"
)

func (e *chunkEncoder) effort(how spec.Encoding) codec.Effort {
	switch {
	case e.style.thorough:
		return codec.Utmost
	case e.leaf.Physical == spec.TypeByteArray && how != spec.EncodingDictionary:
		return e.style.textEffort
	}
	return codec.Quick
}

// appendPage compresses plain, adds it to the finished pages, and returns its size with its header.
func (e *chunkEncoder) appendPage(pageType int, field int16, effort codec.Effort, details thrift.Value) int64 {
	e.compressed = codec.AppendZstd(e.compressed[:0], e.plain, effort)
	start := len(e.finished)
	fields := thrift.Struct(thrift.Fields{
		spec.HeaderType: thrift.I32(pageType), spec.HeaderPlainSize: thrift.I32(len(e.plain)), spec.HeaderStoredSize: thrift.I32(len(e.compressed)),
		spec.HeaderCRC: thrift.I32(int32(crc32.ChecksumIEEE(e.compressed))), field: details,
	})
	e.finished = fields.Append(e.finished)
	header := int64(len(e.finished) - start)
	if pageType == spec.PageData {
		e.chunk.Last = LastPage{fields, header}
	}
	e.finished = append(e.finished, e.compressed...)
	e.chunk.PlainSize += header + int64(len(e.plain))
	e.chunk.Length += header + int64(len(e.compressed))
	return header + int64(len(e.compressed))
}

func (e *chunkEncoder) flush() error {
	if len(e.plain) > math.MaxInt32/2 {
		return fmt.Errorf("column %q: a row of %d bytes is too large for a page", e.leaf.Name(), len(e.plain))
	}
	piece, err := e.stash.Keep(e.finished)
	e.chunk.Pieces, e.finished = append(e.chunk.Pieces, piece), e.finished[:0]
	return err
}

// finish returns the chunk, and gives up the encoder.
func (e *chunkEncoder) finish() (*Chunk, error) {
	if e.entries > 0 {
		if err := e.endPage(); err != nil {
			return nil, err
		}
	}
	if err := e.flush(); err != nil {
		return nil, err
	}
	var usage []thrift.Value
	count := func(pageType int, how spec.Encoding, pages int) {
		usage = append(usage, thrift.Struct(thrift.Fields{spec.UsagePageType: thrift.I32(pageType), spec.UsageEncoding: thrift.I32(how), spec.UsagePages: thrift.I32(pages)}))
	}
	encodings := append(slices.Collect(maps.Keys(e.usage)), spec.EncodingRLE)
	if e.dictionary.values.len() > 0 {
		if err := e.prependDictionary(); err != nil {
			return nil, err
		}
		count(spec.PageDictionary, spec.EncodingPlain, 1)
		encodings = append(encodings, spec.EncodingPlain)
	}
	for _, how := range slices.Sorted(maps.Keys(e.usage)) {
		count(spec.PageData, how, e.usage[how])
	}
	chunk := e.chunk
	chunk.Metadata = ChunkMetadata(e.leaf, encodings, chunk.Values, chunk.PlainSize, chunk.Length, e.statistics.encode(&e.leaf.StoredType)).
		With(thrift.Fields{spec.MetaEncodingStats: thrift.List(thrift.TypeStruct, usage...)})
	e.stash, e.chunk = nil, Chunk{}
	chunkEncoders.Put(e)
	return &chunk, nil
}

// ChunkMetadata describes a new chunk, but for its path and offsets.
func ChunkMetadata(l *parquet.Leaf, encodings []spec.Encoding, values, plainSize, length int64, statistics thrift.Value) thrift.Value {
	slices.Sort(encodings)
	var listed []thrift.Value
	for _, how := range slices.Compact(encodings) {
		listed = append(listed, thrift.I32(how))
	}
	return thrift.Struct(thrift.Fields{
		spec.MetaType: thrift.I32(l.Physical), spec.MetaEncodings: thrift.List(thrift.TypeI32, listed...), spec.MetaCodec: thrift.I32(codec.Zstd),
		spec.MetaValues: thrift.I64(values), spec.MetaPlainSize: thrift.I64(plainSize), spec.MetaStoredSize: thrift.I64(length), spec.MetaStatistics: statistics,
	})
}

// prependDictionary stashes the dictionary last and places it first, so that no chunk is ever held whole.
func (e *chunkEncoder) prependDictionary() error {
	values := &e.dictionary.values
	e.statistics.observe(&e.leaf.StoredType, values)
	e.plain = values.appendPlain(e.plain[:0], &e.leaf.StoredType)
	size := e.appendPage(spec.PageDictionary, spec.HeaderDictionary, e.effort(spec.EncodingPlain), thrift.Struct(thrift.Fields{
		spec.DataValues: thrift.I32(values.len()), spec.DataEncoding: thrift.I32(spec.EncodingPlain),
	}))
	err := e.flush()
	last := len(e.chunk.Pieces) - 1
	e.chunk.Pieces = slices.Concat(e.chunk.Pieces[last:], e.chunk.Pieces[:last])
	e.chunk.DataOffset = size
	for i := range e.chunk.Pages {
		e.chunk.Pages[i].Offset += size
	}
	return err
}

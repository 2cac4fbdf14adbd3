package writer

import (
	"encoding/binary"
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/spec"
)

// A Chunk is a chunk of a new file, whether encoded or copied. Its offsets count from its start.
type Chunk struct {
	Pieces             []Piece
	Length, PlainSize  int64
	Rows, Values       int64
	DataOffset         int64 // not 0 if a dictionary comes first
	Pages              []parquet.Extent
	Metadata           thrift.Value // but for its path and offsets
	ColumnIndex, Bloom Piece
	Last               LastPage

	Align int64 // if set, zeros round the chunk out to blocks of that size

	placed struct { // in the new file
		offset                          int64
		bloom, columnIndex, offsetIndex parquet.Span
	}
}

// An Assembly places the chunks of a new file, and writes its footer.
type Assembly struct {
	*parquet.Tree
	Schema    thrift.Value
	CreatedBy thrift.Value

	Pieces []Piece // placed, and not yet taken by the caller
	size   int64
	groups []placedGroup
}

type placedGroup struct {
	parquet.Span
	rows   int64
	chunks []*Chunk
}

// Start places the magic.
func (l *Assembly) Start(stash Stash) error {
	magic, err := stash.Keep([]byte(spec.Magic))
	l.place(magic)
	return err
}

// place appends a piece, and returns where it lies.
func (l *Assembly) place(p Piece) parquet.Span {
	l.Pieces = AppendPiece(l.Pieces, p)
	l.size += p.Length
	return parquet.Span{Offset: l.size - p.Length, Length: p.Length}
}

func (l *Assembly) align(block int64) {
	if block > 0 {
		l.place(Piece{From: Zeros, Length: (block - l.size%block) % block})
	}
}

// PlaceGroup places the chunks of the next row group.
func (l *Assembly) PlaceGroup(rows int64, chunks []*Chunk) {
	for _, c := range chunks {
		if l.size > int64(len(spec.Magic)) { // Java's readers expect the first chunk right after the magic
			l.align(c.Align)
		}
		c.placed.offset = l.size
		for _, piece := range c.Pieces {
			l.place(piece)
		}
		l.align(c.Align)
	}
	group := placedGroup{parquet.Span{Offset: l.size, Length: 0}, rows, chunks}
	for _, c := range chunks {
		group.Offset, group.Length = min(group.Offset, c.placed.offset), group.Length+c.Length
	}
	l.groups = append(l.groups, group)
}

// Finish places the bloom filters and indexes, and returns the footer with its trailer.
func (l *Assembly) Finish(stash Stash) (Piece, error) {
	if err := l.placeIndexes(stash); err != nil {
		return Piece{}, err
	}
	var rows int64
	groups := make([]thrift.Value, len(l.groups))
	for i, g := range l.groups {
		plainSize, chunks := int64(0), make([]thrift.Value, len(g.chunks))
		for j, c := range g.chunks {
			chunks[j], plainSize = c.encode(l.Leaves[j]), plainSize+c.PlainSize
		}
		groups[i] = thrift.Struct(thrift.Fields{
			spec.GroupChunks: thrift.List(thrift.TypeStruct, chunks...), spec.GroupPlainSize: thrift.I64(plainSize),
			spec.GroupRows: thrift.I64(g.rows), spec.GroupOffset: thrift.I64(g.Offset), spec.GroupStoredSize: thrift.I64(g.Length),
		})
		rows += g.rows
	}
	// It has no properties: readers would believe a schema embedded there, with its old names.
	return KeepFooter(stash, thrift.Fields{
		spec.FileVersion: thrift.I32(1), spec.FileSchema: l.Schema, spec.FileRows: thrift.I64(rows),
		spec.FileGroups: thrift.List(thrift.TypeStruct, groups...), spec.FileCreatedBy: l.CreatedBy,
		spec.FileColumnOrders: thrift.List(thrift.TypeStruct, slices.Repeat([]thrift.Value{spec.Union(spec.OrderByType, nil)}, len(l.Leaves))...),
	})
}

// KeepFooter stashes a footer with its trailer.
func KeepFooter(stash Stash, fields thrift.Fields) (Piece, error) {
	footer := thrift.Struct(fields).Append(nil)
	if len(footer) > parquet.MaxFooterSize {
		return Piece{}, fault.Unsupported("its footer would have %d bytes, and the limit is %d", len(footer), parquet.MaxFooterSize)
	}
	return stash.Keep(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), spec.Magic...))
}

// placeIndexes keeps each kind together, since some readers fetch a kind in one request.
func (l *Assembly) placeIndexes(stash Stash) error {
	var chunks []*Chunk
	for _, g := range l.groups {
		chunks = append(chunks, g.chunks...)
	}
	for _, c := range chunks {
		c.placed.bloom, c.placed.columnIndex, c.placed.offsetIndex = l.place(c.Bloom), parquet.Span{}, parquet.Span{}
	}
	// Older versions of arrow-rs refuse a file in which only some chunks have an offset index.
	if slices.ContainsFunc(chunks, func(c *Chunk) bool { return len(c.Pages) == 0 }) {
		return nil
	}
	for _, c := range chunks {
		c.placed.columnIndex = l.place(c.ColumnIndex)
	}
	for _, c := range chunks {
		index, err := stash.Keep(offsetIndex(c.Pages, c.placed.offset))
		if err != nil {
			return err
		}
		c.placed.offsetIndex = l.place(index)
	}
	return nil
}

func (c *Chunk) encode(of *parquet.Leaf) thrift.Value {
	path := make([]thrift.Value, len(of.Path))
	for i, name := range of.Path {
		path[i] = thrift.String(name)
	}
	meta := thrift.Fields{
		spec.MetaPath: thrift.List(thrift.TypeBinary, path...), spec.MetaDataOffset: thrift.I64(c.placed.offset + c.DataOffset),
		spec.MetaIndexOffset: {}, spec.MetaDictionaryOffset: {}, spec.MetaBloomOffset: {}, spec.MetaBloomLength: {},
	}
	if c.DataOffset > 0 {
		meta[spec.MetaDictionaryOffset] = thrift.I64(c.placed.offset)
	}
	point := func(fields thrift.Fields, offsetID, lengthID int16, at parquet.Span) {
		if at.Length > 0 {
			fields[offsetID], fields[lengthID] = thrift.I64(at.Offset), thrift.I32(int32(at.Length))
		}
	}
	point(meta, spec.MetaBloomOffset, spec.MetaBloomLength, c.placed.bloom)
	outer := thrift.Fields{spec.ChunkOffset: thrift.I64(0), spec.ChunkMetadata: c.Metadata.With(meta)}
	point(outer, spec.ChunkColumnIndex, spec.ChunkColumnIndexLength, c.placed.columnIndex)
	point(outer, spec.ChunkOffsetIndex, spec.ChunkOffsetIndexLength, c.placed.offsetIndex)
	return thrift.Struct(outer)
}

func offsetIndex(pages []parquet.Extent, chunkOffset int64) []byte {
	locations := make([]thrift.Value, len(pages))
	for i, page := range pages {
		locations[i] = thrift.Struct(thrift.Fields{
			spec.LocationOffset: thrift.I64(chunkOffset + page.Offset), spec.LocationSize: thrift.I32(int32(page.Length)), spec.LocationFirstRow: thrift.I64(page.FirstRow),
		})
	}
	return thrift.Struct(thrift.Fields{spec.OffsetIndexPages: thrift.List(thrift.TypeStruct, locations...)}).Append(nil)
}

// A LastPage is the page that takes a chunk's padding. Its body ends with a zstd frame.
type LastPage struct {
	Header       thrift.Value
	HeaderLength int64
}

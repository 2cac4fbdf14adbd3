package writer

import (
	"slices"

	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/codec"
	"icebergfs/internal/format/parquet/spec"
)

// A LeafEncoder builds one chunk from vectors of its top-level column.
type LeafEncoder struct {
	root    *shredder
	encoder *chunkEncoder
}

// NewLeafEncoder starts on a leaf under root. It follows the choices of the stored chunk's
// writer, if there is one. A thorough chunk is smaller, and slow to encode.
func NewLeafEncoder(root *parquet.Node, of *parquet.Leaf, stored *parquet.Chunk, thorough bool, stash Stash) *LeafEncoder {
	how := style{dictionaryLimit: dictionarySize}
	if stored != nil {
		how = styleOf(stored, of.Physical)
	}
	how.thorough = thorough
	e := newChunkEncoder(of, how, stash)
	return &LeafEncoder{encoder: e, root: newShredder(root, func(l *parquet.Leaf) *chunkEncoder {
		if l != of {
			return nil
		}
		return e
	})}
}

// Write adds those rows of v. A struct in it may have just the child that leads to the leaf.
func (l *LeafEncoder) Write(v *column.Vector, rows []int32) error { return l.root.write(v, rows) }

// Finish returns the chunk, and gives up the encoder.
func (l *LeafEncoder) Finish() (*Chunk, error) { return l.encoder.finish() }

// directEncodings are those that plain values may fall far short of.
var directEncodings = map[spec.PhysicalType][]spec.Encoding{
	spec.TypeInt32: {spec.EncodingDelta, spec.EncodingStreamSplit}, spec.TypeInt64: {spec.EncodingDelta, spec.EncodingStreamSplit},
	spec.TypeDouble: {spec.EncodingStreamSplit}, spec.TypeByteArray: {spec.EncodingDeltaBytes}, spec.TypeFixed: {spec.EncodingDeltaBytes},
}

// styleOf follows the choice of the chunk's writer, who saw the same values.
func styleOf(c *parquet.Chunk, to spec.PhysicalType) style {
	var s style
	listed := c.Encodings()
	if slices.ContainsFunc(listed, spec.Encoding.UsesDictionary) {
		s = style{dictionaryLimit: parquet.MaxPageSize / 4, dictionaryPays: true}
	}
	if pages, indexed := c.CountPages(); indexed < pages || c.HasHugePages() {
		s = style{dictionaryLimit: min(s.dictionaryLimit, 2*dictionarySize)} // it outgrew the dictionary, or should have
	}
	for _, how := range listed {
		if slices.Contains(directEncodings[to], how) {
			s.direct = how
		}
	}
	switch c.Codec { // so that text comes out about as small as it went in
	case codec.Zstd:
		s.textEffort = codec.Usual
	case codec.Gzip, codec.Brotli:
		s.textEffort = codec.Strong
	}
	return s
}

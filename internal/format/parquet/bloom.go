package parquet

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"
	"github.com/parquet-go/parquet-go/bloom"

	"icebergfs/internal/encoding/thrift"
	"icebergfs/internal/format/parquet/spec"
	"icebergfs/internal/schema"
)

const (
	maxBloomHeader = 64
	maxBlockReads  = 4 // with more values than this, the whole filter is read at once
)

// LocateBloom returns where a chunk's bloom filter lies, with its header and
// without. Both are empty if there is none of a kind that we know.
func (f *File) LocateBloom(ctx context.Context, c *Chunk) (whole, blocks Span, err error) {
	offset := c.Metadata.Field(spec.MetaBloomOffset).Int()
	if !f.Body().Holds(Span{offset, 1}) {
		return Span{}, Span{}, nil
	}
	data, err := f.readMetadata(ctx, Span{offset, min(maxBloomHeader, f.Body().End()-offset)}, "bloom filter")
	if err != nil {
		return Span{}, Span{}, err
	}
	header, size, _ := thrift.Parse(data)
	blocks = Span{offset + int64(size), header.Field(spec.BloomSize).Int()}
	known := header.Field(spec.BloomAlgorithm).Field(1).Exists() && header.Field(spec.BloomHash).Field(1).Exists() && header.Field(spec.BloomCompression).Field(1).Exists()
	wholeBlocks := blocks.Length != 0 && blocks.Length%bloom.BlockSize == 0
	if !known || !wholeBlocks || blocks.Length > MaxFooterSize || !f.Body().Holds(blocks) {
		return Span{}, Span{}, nil
	}
	return Span{offset, blocks.End() - offset}, blocks, nil
}

// bloomExcludes reports whether a chunk's bloom filter proves that it holds none of the values.
func (f *File) bloomExcludes(ctx context.Context, l *Leaf, c *Chunk, values []schema.Value) (bool, error) {
	_, blocks, err := f.LocateBloom(ctx, c)
	if blocks.Length == 0 {
		return false, err
	}
	var whole []byte
	if len(values) > maxBlockReads {
		if whole, err = f.readMetadata(ctx, blocks, "bloom filter"); err != nil {
			return false, err
		}
	}
	for _, value := range values {
		plain, ok := l.plainValue(value)
		if !ok {
			return false, nil
		}
		hash := xxhash.Sum64(plain)
		offset := int64(hash>>32*uint64(blocks.Length/bloom.BlockSize)>>32) * bloom.BlockSize
		var block bloom.Block
		if whole != nil {
			copy(block.Bytes(), whole[offset:])
		} else if err := f.readAt(ctx, block.Bytes(), blocks.Offset+offset); err != nil {
			return false, err
		}
		if block.Check(uint32(hash)) {
			return false, nil
		}
	}
	return true, nil
}

// plainValue returns the bytes that a writer hashes for v, if there is only one
// way to write it. A value too wide for the type is in no page, whatever it becomes.
func (t *StoredType) plainValue(v schema.Value) (plain []byte, ok bool) {
	switch class := t.Iceberg.Kind.Class(); {
	case t.IsConverted() || t.Physical == spec.TypeBoolean:
		return nil, false
	case class == schema.ClassBytes:
		return v.Bytes, true
	case class == schema.ClassDecimal && t.Physical >= spec.TypeByteArray:
		digits := v.Decimal.BigEndian()
		return digits[max(16-t.Width, 0):], t.Physical == spec.TypeFixed && t.Width <= 16
	case class == schema.ClassDecimal:
		v.Int = int64(v.Decimal.Lo)
	case t.Physical == spec.TypeFloat:
		v.Int = int64(math.Float32bits(float32(v.Float)))
	case t.Physical == spec.TypeDouble:
		v.Int = int64(math.Float64bits(v.Float))
	}
	hasTwoForms := t.Iceberg.Kind.Class() == schema.ClassFloat && v.Float == 0
	return binary.LittleEndian.AppendUint64(nil, uint64(v.Int))[:t.Width], !hasTwoForms
}

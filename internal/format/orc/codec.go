package orc

import (
	"errors"
	"slices"

	"github.com/pierrec/lz4/v4"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/encoding/compress"
	"icebergfs/internal/encoding/deflate"
)

// A codec appends a decompressed block to dst. It may stop once the block is longer than limit.
type codec func(dst, src []byte, limit int) ([]byte, error)

var errLongBlock = errors.New("a block is longer than the file's block size")

func codecOf(compression int64) (codec, error) {
	const none, zlib, snappy, lzo, lz4, zstd, brotli = 0, 1, 2, 3, 4, 5, 6
	switch compression {
	case none:
		return nil, nil
	case zlib:
		return deflate.Inflate, nil
	case snappy:
		return compress.Unsnappy, nil
	case lz4:
		return unlz4, nil
	case zstd:
		return compress.Unzstd, nil
	case lzo:
		return nil, fault.Unsupported("it is compressed with LZO; zlib, zstd, snappy and lz4 can be read")
	case brotli:
		return nil, fault.Unsupported("it is compressed with Brotli; zlib, zstd, snappy and lz4 can be read")
	default:
		return nil, fault.Unsupported("it has the unknown compression %d", compression)
	}
}

func unlz4(dst, src []byte, limit int) ([]byte, error) {
	const highestRatio = 255
	room := min(limit, highestRatio*len(src))
	dst = slices.Grow(dst, room)
	n, err := lz4.UncompressBlock(src, dst[len(dst):len(dst)+room])
	if err != nil {
		return nil, err
	}
	return dst[:len(dst)+n], nil
}

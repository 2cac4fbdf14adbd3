package avro

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"icebergfs/internal/encoding/compress"
	"icebergfs/internal/encoding/deflate"
)

// A codec decompresses src into dst, which is empty but may have room. It fails
// with deflate.ErrTooLarge rather than allocate for more than limit bytes.
type codec func(dst, src []byte, limit int) ([]byte, error)

var codecs = map[string]codec{
	"":          copyBlock,
	"null":      copyBlock,
	"deflate":   deflate.Inflate,
	"snappy":    unsnappy,
	"zstandard": compress.Unzstd,
}

func copyBlock(dst, src []byte, limit int) ([]byte, error) {
	if len(src) > limit {
		return nil, compress.TooLarge(limit)
	}
	return append(dst, src...), nil
}

func unsnappy(dst, src []byte, limit int) ([]byte, error) {
	if len(src) < crc32.Size {
		return nil, io.ErrUnexpectedEOF
	}
	src, checksum := src[:len(src)-crc32.Size], src[len(src)-crc32.Size:]
	dst, err := compress.Unsnappy(dst, src, limit)
	if err == nil && crc32.ChecksumIEEE(dst) != binary.BigEndian.Uint32(checksum) {
		err = errors.New("its checksum is wrong")
	}
	return dst, err
}

// Package compress decodes the snappy and zstd blocks of every format. Like deflate.Inflate, each function
// appends to dst, and fails with deflate.ErrTooLarge rather than allocate for more than limit bytes.
package compress

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"icebergfs/internal/encoding/deflate"
)

// TooLarge is the error for a block that is longer than a limit.
func TooLarge(limit int) error { return fmt.Errorf("%w of %d bytes", deflate.ErrTooLarge, limit) }

// Unsnappy decodes a block that has no framing.
func Unsnappy(dst, src []byte, limit int) ([]byte, error) {
	size, err := snappy.DecodedLen(src)
	if err != nil {
		return nil, err
	} else if size > limit {
		return nil, TooLarge(limit)
	}
	dst = slices.Grow(dst, size)
	_, err = snappy.Decode(dst[len(dst):len(dst)+size], src)
	return dst[:len(dst)+size], err
}

// zstdDecoder stops at the capacity that it is given. It is made late, since it counts the threads.
var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // only a bad option fails
	return decoder
})

// Unzstd guesses at the size, which a frame need not state, and tries again with more room.
func Unzstd(dst, src []byte, limit int) ([]byte, error) {
	const slack = 64 // the decoder is quicker with a little room past the end
	for room := max(cap(dst)-len(dst), 16*len(src), 1<<10); ; room *= 4 {
		dst = slices.Grow(dst, min(room, limit))
		block, err := zstdDecoder().DecodeAll(src, dst[len(dst):len(dst):min(cap(dst), len(dst)+limit+slack)])
		switch exceeded := errors.Is(err, zstd.ErrDecoderSizeExceeded); {
		case len(block) > limit && !exceeded, exceeded && room >= limit:
			return nil, TooLarge(limit)
		case !exceeded:
			return append(dst, block...), err
		}
	}
}

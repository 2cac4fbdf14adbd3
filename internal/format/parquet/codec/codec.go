// Package codec compresses and decompresses Parquet pages. Decompression never
// gives more bytes than the page's header states.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/pierrec/lz4/v4"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/encoding/compress"
)

// A Codec is a compression method, by its number in a footer.
type Codec int32

// The codecs of the format.
const (
	None Codec = iota
	Snappy
	Gzip
	LZO
	Brotli
	HadoopLZ4
	Zstd
	LZ4
)

var errLength = errors.New("its length is not what its header states")

// Check fails if pages of the codec cannot be read.
func (c Codec) Check() error {
	switch {
	case c == LZO:
		return fault.Unsupported("LZO compression is not supported")
	case c < None || c > LZ4:
		return fault.Unsupported("compression codec %d is not supported", c)
	}
	return nil
}

// Decompress fills dst, which must be exactly as long as the result.
func (c Codec) Decompress(dst, src []byte) error {
	if len(dst) == 0 { // some writers leave an empty page uncompressed
		return nil
	}
	n, err := c.decompress(dst, src)
	if err == nil && n != len(dst) {
		err = errLength
	}
	if err != nil {
		return fmt.Errorf("a page does not decompress: %w", err)
	}
	return nil
}

func (c Codec) decompress(dst, src []byte) (int, error) {
	switch c {
	case None:
		copy(dst, src)
		return len(src), nil
	case Snappy:
		out, err := compress.Unsnappy(dst[:0], src, len(dst))
		return len(out), err
	case Gzip:
		reader := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(reader)
		if err := reader.Reset(bytes.NewReader(src)); err != nil {
			return 0, err
		}
		return readAll(dst, reader)
	case Brotli:
		return readAll(dst, brotli.NewReader(bytes.NewReader(src)))
	case HadoopLZ4:
		if unframeLZ4(dst, src) {
			return len(dst), nil
		}
		return lz4.UncompressBlock(src, dst) // early C++ writers left the frames out
	case LZ4:
		return lz4.UncompressBlock(src, dst)
	case Zstd:
		out, err := compress.Unzstd(dst[:0], src, len(dst))
		return len(out), err
	}
	return 0, c.Check()
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// readAll fills dst and reads on to the end, where a stream keeps its checksum.
func readAll(dst []byte, r io.Reader) (int, error) {
	n, err := io.ReadFull(r, dst)
	if err != nil {
		return n, err
	}
	extra, err := io.CopyN(io.Discard, r, 1)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n + int(extra), err
}

// unframeLZ4 reads Hadoop's frames: each has its plain length, and then blocks with their stored lengths.
func unframeLZ4(dst, src []byte) (ok bool) {
	for len(src) >= 4 {
		left := int64(binary.BigEndian.Uint32(src))
		for src = src[4:]; left > 0; {
			if len(src) < 4 || left > int64(len(dst)) || int64(binary.BigEndian.Uint32(src)) > int64(len(src)-4) {
				return false
			}
			end := 4 + int(binary.BigEndian.Uint32(src))
			n, err := lz4.UncompressBlock(src[4:end], dst[:left])
			if err != nil {
				return false
			}
			dst, src, left = dst[n:], src[end:], left-int64(n)
		}
	}
	return len(dst) == 0 && len(src) == 0
}

// must is for constructors that fail only on a bad option.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

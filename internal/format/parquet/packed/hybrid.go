// Package packed holds Parquet's encodings of integers in few bits. Its
// decoders fill a slice that the caller has sized, so that no count in a file
// decides an allocation.
package packed

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/parquet-go/bitpack"
)

// Padding is the spare capacity that lets a slice be decoded without a copy of its end.
const Padding = bitpack.PaddingInt64

var (
	errShort = errors.New("a page holds fewer values than it states")
	errWidth = errors.New("a page's values are wider than their type")
)

// unpack fills dst from src, which must be long enough.
func unpack[T int32 | int64](dst []T, src []byte, width uint) {
	size := bitpack.ByteCount(width * uint(len(dst)))
	switch {
	case size == 0:
		clear(dst)
	case cap(src) < size+Padding:
		bitpack.Unpack(dst, append(make([]byte, 0, size+Padding), src[:size]...), width)
	default:
		bitpack.Unpack(dst, src, width)
	}
}

func fill[T any](dst []T, value T) {
	n := min(len(dst), 32)
	for i := range n {
		dst[i] = value
	}
	for ; n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}

// Indexes decodes the hybrid of runs and bit-packing.
func Indexes(dst []int32, src []byte, width uint) error {
	if width > 32 {
		return errWidth
	}
	return decodeHybrid(dst, src, width, unpack[int32])
}

// Levels is Indexes for values of at most 8 bits.
func Levels(dst []uint8, src []byte, width uint) error {
	return decodeHybrid(dst, src, width, unpackLevels)
}

func decodeHybrid[T uint8 | int32](dst []T, src []byte, width uint, unpack func([]T, []byte, uint)) error {
	for len(dst) > 0 {
		header, size := binary.Uvarint(src)
		if size <= 0 || header >= 1<<33 {
			return errShort
		}
		src = src[size:]
		count, size := header>>1, bitpack.ByteCount(width)
		if header&1 == 1 {
			count = min(count*8, uint64(len(dst)))
			if size = bitpack.ByteCount(width * uint(count)); size > len(src) {
				return errShort
			}
			unpack(dst[:count], src, width)
		} else {
			if size > len(src) {
				return errShort
			}
			var value [4]byte
			copy(value[:], src[:size])
			count = min(count, uint64(len(dst)))
			fill(dst[:count], T(binary.LittleEndian.Uint32(value[:])))
		}
		dst, src = dst[count:], src[size:]
	}
	return nil
}

func unpackLevels(dst []uint8, src []byte, width uint) {
	if width == 1 {
		for ; len(dst) >= 8; dst, src = dst[8:], src[1:] {
			// Give each byte one of the bits, then move each bit to the bottom of its byte.
			spread := uint64(src[0]) * 0x0101010101010101 & 0x8040201008040201
			binary.LittleEndian.PutUint64(dst, (spread+0x7f7f7f7f7f7f7f7f)>>7&0x0101010101010101)
		}
	}
	var held, count uint
	for i := range dst {
		if count < width {
			held, count, src = held|uint(src[0])<<count, count+8, src[1:]
		}
		dst[i] = uint8(held & (1<<width - 1))
		held, count = held>>width, count-width
	}
}

// Bits decodes plain booleans.
func Bits(dst []uint8, src []byte) error {
	if bitpack.ByteCount(uint(len(dst))) > len(src) {
		return errShort
	}
	unpackLevels(dst, src, 1)
	return nil
}

// LegacyLevels decodes the BIT_PACKED encoding, which has the high bit first, and returns the bytes after it.
func LegacyLevels(dst []uint8, src []byte, width uint) ([]byte, error) {
	if bitpack.ByteCount(width*uint(len(dst))) > len(src) {
		return nil, errShort
	}
	var held, count uint
	for i := range dst {
		if count < width {
			held, count, src = held<<8|uint(src[0]), count+8, src[1:]
		}
		count -= width
		dst[i] = uint8(held >> count & (1<<width - 1))
	}
	return src, nil
}

// AppendHybrid appends values in the hybrid of runs and bit-packing.
func AppendHybrid[T uint8 | int32](dst []byte, values []T, width uint) []byte {
	minRun := max(8, 24/int(max(width, 1))) // a run costs about three bytes
	pending := 0                            // packing goes by eights, so a run may start only at a multiple of 8 from here
	for i := 0; i < len(values); {
		value, end := values[i], i+1
		for end < len(values) && values[end] == value {
			end++
		}
		if end-i < minRun && end < len(values) {
			i += 8
			continue
		}
		dst = appendLiterals(dst, values[pending:i], width)
		dst = AppendRun(dst, uint32(value), end-i, width)
		pending, i = end, end
	}
	return appendLiterals(dst, values[pending:], width)
}

// AppendRun is AppendHybrid for one value, count times.
func AppendRun(dst []byte, value uint32, count int, width uint) []byte {
	dst = binary.LittleEndian.AppendUint32(binary.AppendUvarint(dst, uint64(count)<<1), value)
	return dst[:len(dst)-4+bitpack.ByteCount(width)]
}

func appendLiterals[T uint8 | int32](dst []byte, values []T, width uint) []byte {
	if len(values) == 0 {
		return dst
	}
	groups := (len(values) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	end := len(dst) + groups*int(width)
	dst = AppendBits(dst, values, width)
	return append(dst, make([]byte, end-len(dst))...)
}

// AppendBits appends values of that many bits each, the low bit first.
func AppendBits[T uint8 | int32 | int64](dst []byte, values []T, width uint) []byte {
	var held uint64
	var count uint
	for _, value := range values {
		held |= uint64(uint32(value)) << (count & 63)
		if count += width; count >= 32 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(held))
			held, count = held>>32, count-32
		}
	}
	dst = binary.LittleEndian.AppendUint32(dst, uint32(held))
	return dst[:len(dst)-4+bitpack.ByteCount(count)]
}

// Width is the number of bits that levels up to a limit take.
func Width(limit uint8) uint { return uint(bits.Len8(limit)) }

package packed

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"
)

const maxDeltaBlock = 1 << 24

var errDeltaHeader = errors.New("a page of deltas has a malformed header")

// Deltas decodes DELTA_BINARY_PACKED and returns the bytes after it. Sums wrap
// at 64 bits, so the caller cuts the values of a 32-bit column down.
func Deltas(dst []int64, src []byte) ([]byte, error) {
	var header [4]uint64
	for i := range header {
		value, size := binary.Uvarint(src)
		if size <= 0 {
			return nil, errDeltaHeader
		}
		header[i], src = value, src[size:]
	}
	block, parts, total := header[0], header[1], header[2]
	switch {
	case total != uint64(len(dst)):
		return nil, errShort
	case total == 0:
		return src, nil
	case block == 0 || block > maxDeltaBlock || parts == 0 || block%parts != 0 || block/parts%8 != 0:
		return nil, errDeltaHeader
	}
	last := int64(header[3]>>1) ^ -int64(header[3]&1)
	dst[0], dst = last, dst[1:]
	perPart := int(block / parts)
	for len(dst) > 0 {
		least, size := binary.Varint(src)
		if size <= 0 || size+int(parts) > len(src) {
			return nil, errShort
		}
		widths := src[size:][:parts]
		src = src[size+len(widths):]
		for ; len(widths) > 0 && len(dst) > 0; widths = widths[1:] {
			width, part := uint(widths[0]), dst[:min(perPart, len(dst))]
			if width > 64 {
				return nil, errWidth
			}
			if bitpack.ByteCount(width*uint(len(part))) > len(src) {
				return nil, errShort
			}
			unpack(part, src, width)
			for i, delta := range part {
				last += least + delta
				part[i] = last
			}
			dst, src = dst[len(part):], src[min(perPart/8*int(width), len(src)):]
		}
	}
	return src, nil
}

// WidestDelta is the most bits that AppendDeltas gives a value. fastparquet reads wider ones as other numbers, with no error.
const WidestDelta = 28

// AppendDeltas appends at least one value, of that many bits, as DELTA_BINARY_PACKED. If they lie too far apart it
// returns dst as it was, and false. With wholeBytes they take more room, but a compressor sees which of their bytes vary.
func AppendDeltas(dst []byte, values []int64, size uint, wholeBytes bool) ([]byte, bool) {
	const block, parts = 128, 4
	out := binary.AppendUvarint(binary.AppendUvarint(dst, block), parts)
	out = binary.AppendVarint(binary.AppendUvarint(out, uint64(len(values))), values[0])
	for ; len(values) > 1; values = values[min(block, len(values)-1):] {
		var room [block]int64
		deltas := room[:min(block, len(values)-1)]
		for i := range deltas {
			deltas[i] = (values[i+1] - values[i]) << (64 - size) >> (64 - size)
		}
		least := slices.Min(deltas)
		out = append(binary.AppendVarint(out, least), make([]byte, parts)...)
		widths := len(out) - parts
		for part := range slices.Chunk(deltas, block/parts) {
			var used uint64
			for i := range part {
				part[i] -= least
				used |= uint64(part[i])
			}
			width := uint(bits.Len64(used))
			if width > WidestDelta {
				return dst, false
			} else if wholeBytes {
				width = min((width+7)&^7, WidestDelta)
			}
			out[widths], widths = byte(width), widths+1
			out = AppendBits(out, append(part, make([]int64, block/parts-len(part))...), width)
		}
	}
	return out, true
}

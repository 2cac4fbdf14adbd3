package text

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"

	"icebergfs/internal/schema"
)

const eightZeros = 0x3030303030303030

// eightDigits returns the digits of n, which is below 1e8, one in each byte and
// the first in the lowest. It divides both halves, and then all four quarters,
// in one multiplication.
func eightDigits(n uint64) uint64 {
	halves := n/1e4 | n%1e4<<32
	hundreds := halves * 10486 >> 20 & 0x7f0000007f
	quarters := hundreds | (halves-100*hundreds)<<16
	tens := quarters * 103 >> 10 & 0x000f000f000f000f
	return tens | (quarters-10*tens)<<8
}

// appendPadded appends the last width digits of n, which is below 1e8.
func appendPadded(dst []byte, n uint64, width int) []byte {
	return binary.LittleEndian.AppendUint64(dst, (eightDigits(n)+eightZeros)>>(64-8*width))[:len(dst)+width]
}

// appendDigits appends n with zeros before it, to that width.
func appendDigits(dst []byte, n uint64, width int) []byte {
	if width > 8 {
		dst, n, width = appendDigits(dst, n/1e8, width-8), n%1e8, 8
	}
	return appendPadded(dst, n, width)
}

// appendUint is strconv.AppendUint at a third of the cost.
func appendUint(dst []byte, n uint64) []byte {
	switch {
	case n < 10:
		return append(dst, '0'+byte(n))
	case n >= 1e8:
		return appendPadded(appendUint(dst, n/1e8), n%1e8, 8)
	}
	digits := eightDigits(n)
	zeros := bits.TrailingZeros64(digits) / 8
	return binary.LittleEndian.AppendUint64(dst, (digits+eightZeros)>>(8*zeros))[:len(dst)+8-zeros]
}

func appendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return appendUint(append(dst, '-'), -uint64(n))
	}
	return appendUint(dst, uint64(n))
}

// appendDecimal appends all the digits of the scale, and never an exponent.
func appendDecimal(dst []byte, n schema.Int128, scale int) []byte {
	hi, lo := uint64(n.Hi), n.Lo
	if n.Hi < 0 {
		var borrow uint64
		lo, borrow = bits.Sub64(0, lo, 0)
		hi, _ = bits.Sub64(0, hi, borrow)
		dst = append(dst, '-')
	}
	start := len(dst)
	dst = appendUint128(dst, hi, lo)
	if scale <= 0 {
		return dst
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	dst = append(dst, 0)
	point := len(dst) - 1 - scale
	for i := len(dst) - 1; i > point; i-- {
		dst[i] = dst[i-1]
	}
	dst[point] = '.'
	return dst
}

func appendUint128(dst []byte, hi, lo uint64) []byte {
	if hi == 0 {
		return appendUint(dst, lo)
	}
	lo, rest := bits.Div64(hi%1e8, lo, 1e8)
	return appendPadded(appendUint128(dst, hi/1e8, lo), rest, 8)
}

func appendUUID(dst, b []byte) []byte {
	if len(b) == 16 {
		for _, size := range [...]int{4, 2, 2, 2} {
			dst, b = append(hex.AppendEncode(dst, b[:size]), '-'), b[size:]
		}
	}
	return hex.AppendEncode(dst, b)
}

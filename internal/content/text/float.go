package text

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// appendFloat appends the shortest text that reads back as x. It always has a
// point or an exponent, so that readers that guess types see a float.
func appendFloat(dst []byte, x float64, bitSize int) []byte {
	size := math.Abs(x)
	switch {
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(dst, x, 'e', -1, bitSize)
	case bitSize == 64 && size < 1<<52:
		if math.Signbit(x) {
			dst = append(dst, '-')
		}
		return appendFraction(append(appendUint(dst, uint64(int64(size))), '.'), size)
	}
	dst = strconv.AppendFloat(dst, x, 'f', -1, bitSize)
	if x == math.Trunc(x) {
		dst = append(dst, ".0"...)
	}
	return dst
}

// appendFraction appends what follows the point of a double that is 0, or from 1e-4 up to 2^52.
func appendFraction(dst []byte, x float64) []byte {
	whole := int64(x)
	if float64(whole) == x {
		return append(dst, '0')
	}
	// Most doubles in tables are short decimals. Up to 15 digits, only one reads as x.
	if millionths := int64(x*1e6 + 0.5); x < 1e9 && float64(millionths)/1e6 == x {
		digits := eightDigits(uint64(millionths-whole*1e6)) >> 16
		return binary.LittleEndian.AppendUint64(dst, digits+eightZeros)[:len(dst)+(bits.Len64(digits)+7)/8]
	}
	digits, places := shortest(x)
	dst = appendDigits(dst, digits-uint64(whole)*powersOfFive[places]<<places, places)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

var powersOfFive = func() (powers [21]uint64) {
	powers[0] = 1
	for i := range len(powers) - 1 {
		powers[i+1] = 5 * powers[i]
	}
	return powers
}()

// shortest returns the decimal with the fewest digits that reads back as x, and of
// those the nearest, as digits / 10^places. It takes a fifth of strconv's time.
//
// The method is Raffaello Giulietti's Schubfach. The numbers that read back as x
// lie within half a step of it. Scaled so that a step is from 1 up to 10, that span
// holds at least one integer and at most one multiple of ten, which wins if it is there.
// In appendFraction's range the scaling is exact in 128 bits, so it needs no tables.
// The span is narrower below a power of two, but those have few enough digits to be exact.
func shortest(x float64) (digits uint64, places int) {
	mantissa, halvings := math.Float64bits(x)&(1<<52-1)|1<<52, 1075-int(math.Float64bits(x)>>52)
	places = halvings*30103/100000 + 1
	// scale works in quarters, and sets the lowest bit of a result that is not exact.
	scale := func(quarters uint64) uint64 {
		hi, lo := bits.Mul64(quarters, powersOfFive[places])
		shift := uint(halvings - places)
		return hi<<(64-shift) | lo>>shift | min(lo<<(64-shift), 1)
	}
	odd := mantissa & 1 // a tie reads back as the even neighbour
	least, middle, greatest := scale(4*mantissa-2)+odd, scale(4*mantissa), scale(4*mantissa+2)-odd
	if tens := greatest / 40 * 10; 4*tens >= least {
		return tens, places
	}
	return (middle + 1 + middle>>2&1) / 4, places // rounded half to even
}

package packed

// Resize returns a slice of n elements with any content, reusing s if it can. It has room for Padding.
func Resize[T any](s []T, n int) []T {
	if n == 0 || n+Padding <= cap(s) {
		return s[:n]
	}
	return make([]T, n, n+n/8+Padding)
}

// Gather sets dst to the elements at those indexes, and reports whether there are such.
func Gather[T any](dst, from []T, indexes []int32) ([]T, bool) {
	dst = Resize(dst, len(indexes))[:len(indexes)]
	for i, index := range indexes {
		if uint(index) >= uint(len(from)) {
			return dst, false
		}
		dst[i] = from[index]
	}
	return dst, true
}

// Bit is 1 for true. Adding it spares a branch.
func Bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

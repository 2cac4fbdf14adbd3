package s3server

import (
	"strconv"
	"strings"
)

// A span is the bytes from start up to end.
type span struct{ start, end int64 }

// A byteRange is a Range header. A negative first counts from the end, and a negative last means the end.
type byteRange struct{ first, last int64 }

// parseRange reports false for what is not one range of bytes, which S3 answers with the whole object.
func parseRange(header string) (_ byteRange, ok bool) {
	spec, inBytes := strings.CutPrefix(header, "bytes=")
	firstText, lastText, hasDash := strings.Cut(spec, "-")
	first, firstErr := strconv.ParseUint(firstText, 10, 63)
	last, lastErr := strconv.ParseUint(lastText, 10, 63)
	switch {
	case !inBytes || !hasDash:
		return byteRange{}, false
	case firstText == "" && last == 0: // no object has such bytes
		return byteRange{1<<63 - 1, -1}, lastErr == nil
	case firstText == "":
		return byteRange{-int64(last), -1}, lastErr == nil
	case lastText == "":
		return byteRange{int64(first), -1}, firstErr == nil
	}
	return byteRange{int64(first), int64(last)}, firstErr == nil && lastErr == nil && first <= last
}

// covers reports whether the range is all of an object of that size.
func (r byteRange) covers(size int64) bool {
	part, _ := r.within(size)
	return part == span{0, size}
}

// within reports false if an object of that size has none of the bytes.
func (r byteRange) within(size int64) (_ span, ok bool) {
	s := span{r.first, size}
	if r.first < 0 {
		s.start = max(size+r.first, 0)
	}
	if r.last >= 0 && r.last < size {
		s.end = r.last + 1
	}
	return s, s.start < size
}

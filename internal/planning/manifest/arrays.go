package manifest

import (
	"bytes"
	"slices"
)

// numbers is a column of numbers. A packed one holds just one if all are equal.
type numbers[T comparable] []T

func (n numbers[T]) at(i int) T { return n[min(i, len(n)-1)] }

// pack returns a copy of exact size.
func (n numbers[T]) pack() numbers[T] {
	if len(n) > 0 && !slices.ContainsFunc(n, func(v T) bool { return v != n[0] }) {
		n = n[:1]
	}
	return slices.Clone(n)
}

// longs is a column of 64-bit numbers, in halves that are packed apart, since the high ones are mostly equal.
type longs struct{ low, high numbers[uint32] }

func (l *longs) at(i int) int64 { return int64(l.high.at(i))<<32 | int64(l.low.at(i)) }

func (l *longs) append(n int64) {
	l.low, l.high = append(l.low, uint32(n)), append(l.high, uint32(n>>32))
}

func (l *longs) pack() longs { return longs{l.low.pack(), l.high.pack()} }

func (l *longs) reset() { l.low, l.high = l.low[:0], l.high[:0] }

// blobs is a column of byte strings in one array, with nothing for the collector to follow.
type blobs struct {
	data  []byte
	ends  []uint32 // nil in a packed column whose strings are all of one width
	width int
	step  int // from one string to the next: their width, or 0 if all are equal and so kept once
}

func (b *blobs) at(i int) []byte {
	switch {
	case b.ends == nil:
		return b.data[i*b.step:][:b.width]
	case i == 0:
		return b.data[:b.ends[0]]
	}
	return b.data[b.ends[i-1]:b.ends[i]]
}

func (b *blobs) append(s []byte) {
	b.data = append(b.data, s...)
	b.ends = append(b.ends, uint32(len(b.data)))
}

// intern returns the index of the last string if it equals s, and otherwise appends s.
func (b *blobs) intern(s []byte) uint32 {
	if n := len(b.ends); n == 0 || string(b.at(n-1)) != string(s) {
		b.append(s)
	}
	return uint32(len(b.ends) - 1)
}

// pack returns a copy of exact size.
func (b *blobs) pack() blobs {
	width := len(b.data) / max(len(b.ends), 1)
	for i, end := range b.ends {
		if int(end) != (i+1)*width {
			return blobs{data: slices.Clone(b.data), ends: slices.Clone(b.ends)}
		}
	}
	if bytes.HasPrefix(b.data, b.data[width:]) { // each string equals the next
		return blobs{data: slices.Clone(b.data[:width]), width: width}
	}
	return blobs{data: slices.Clone(b.data), width: width, step: width}
}

func (b *blobs) reset() { b.data, b.ends = b.data[:0], b.ends[:0] }

func (b *blobs) footprint() int64 { return footprint(b.data) + footprint(b.ends) }

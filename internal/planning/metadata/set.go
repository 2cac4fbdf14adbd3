package metadata

import "github.com/RoaringBitmap/roaring/v2"

// A Set is some of a table's snapshots, by their indexes in Table.Snapshots. A table has several sets for
// each snapshot, and most are small, so plain bits would take memory by the square of the snapshots.
type Set = roaring.Bitmap

// Include adds a snapshot to a Set, and returns what that adds to its SetSize.
func Include(s *Set, index int) int64 {
	before := SetSize(s)
	s.AddInt(index)
	return SetSize(s) - before
}

// SetSize estimates a Set's memory.
func SetSize(s *Set) int64 {
	const overhead = 192
	return overhead + 2*int64(s.GetSizeInBytes())
}

// SetOf returns the Set of one snapshot.
func SetOf(index int) *Set { return roaring.BitmapOf(uint32(index)) }

// Union returns a new Set.
func Union(a, b *Set) *Set { return roaring.Or(a, b) }

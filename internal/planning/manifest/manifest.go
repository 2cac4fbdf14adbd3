// Package manifest decodes manifest lists and manifests.
//
// A manifest is decoded by a plan compiled once per Avro schema, into columns
// that hold almost no pointers. Bounds stay in Iceberg's binary form, which does
// not depend on the table's schema, so one decoded manifest serves every
// snapshot and every predicate.
package manifest

import (
	"encoding/binary"
	"slices"
	"sort"
	"unsafe"

	"icebergfs/internal/planning/partition"
	"icebergfs/internal/planning/scan"
)

// A Manifest is the live entries of one manifest file. It is immutable.
type Manifest struct {
	Chunks []*Chunk

	Entries int64 // deleted ones too
	Length  int64 // of the file
	Rows    int64 // of the live entries, or Unknown
}

// Entry finds the ith entry.
func (m *Manifest) Entry(i int) (c *Chunk, index int) {
	c = m.Chunks[sort.Search(len(m.Chunks)-1, func(n int) bool { return m.Chunks[n+1].First > i })]
	return c, i - c.First
}

// Footprint is the memory that the manifest takes.
func (m *Manifest) Footprint() (size int64) {
	for _, c := range m.Chunks {
		size += c.footprint()
	}
	return size
}

// Len is the number of live entries.
func (m *Manifest) Len() int {
	last := m.Chunks[len(m.Chunks)-1]
	return last.First + last.Len
}

func (c *Chunk) footprint() int64 {
	size := int64(unsafe.Sizeof(*c)) + footprint(c.traits) + footprint(c.sharedPath) + footprint(c.firstPath) +
		footprint(c.tupleIndex) + footprint(c.columnSetIndex) + footprint(c.deletes) + footprint(c.stats) +
		c.pathMiddles.footprint() + c.tuples.footprint() + c.columnSets.footprint()
	for _, n := range c.numbers {
		size += footprint(n.low) + footprint(n.high)
	}
	for _, d := range c.deletes {
		size += int64(len(d.ReferencedFile)) + footprint(d.EqualityIDs)
	}
	for i := range c.stats {
		size += footprint(c.stats[i].facts) + c.stats[i].lower.footprint() + c.stats[i].upper.footprint() + c.stats[i].extent.footprint()
	}
	return size
}

// A Chunk is a run of entries that were decoded together.
type Chunk struct {
	First int // the index of its first entry in the manifest
	Len   int

	traits  numbers[traits]
	numbers [numberCount]longs
	totals  []int64 // of Rows and Size, once the chunk is complete

	// A path is the start of firstPath, a middle of its own, and the end of firstPath.
	firstPath   []byte
	sharedPath  numbers[shared]
	pathMiddles blobs

	// Neighbours with the same partition, or the same columns, share one copy.
	tuples, columnSets         blobs
	tupleIndex, columnSetIndex numbers[uint32]

	deletes []DeleteDetails // in a manifest of deletes
	stats   []Stats         // sorted by id
}

// A Number is a numeric field of an entry.
type Number uint8

// The numbers of an entry. Rows, Size and FirstRowID may be Unknown. Values, PageBytes and Growth are those of scan.File.
const (
	Rows Number = iota
	Size
	Sequence
	FirstRowID
	SnapshotID // this and the rest are not in a skimmed chunk
	Values
	PageBytes
	Growth
	numberCount
)

// shared is how many bytes at each end of a path are those of another.
type shared struct{ start, end uint16 }

type traits struct {
	format    uint8 // an index into formats
	added     bool  // as the writer stamped it, which proves nothing; the index has a place for it
	encrypted bool
}

var formats = []scan.Format{scan.Parquet, scan.Avro, scan.ORC, scan.Puffin}

// DeleteDetails is what only the entry of a delete file has.
type DeleteDetails struct {
	IsEquality     bool
	EqualityIDs    []int32
	ReferencedFile string
	Offset, Length int64
}

// Number returns a number of entry i, inherited from the list where the file leaves it out.
func (c *Chunk) Number(n Number, i int) int64 { return c.numbers[n].at(i) }

// Sum adds up a number over the entries from start up to end. It is Unknown if any is.
func (c *Chunk) Sum(n Number, start, end int) (sum int64) {
	if end-start == c.Len && int(n) < len(c.totals) {
		return c.totals[n]
	}
	var signs int64
	for i := start; i < end; i++ {
		number := c.Number(n, i)
		sum, signs = sum+number, signs|number
	}
	if signs|sum < 0 {
		return Unknown
	}
	return sum
}

// addUp spares each plan the sums over a chunk that it drops whole.
func (c *Chunk) addUp() {
	c.totals = []int64{Rows: c.Sum(Rows, 0, c.Len), Size: c.Sum(Size, 0, c.Len)}
}

// Format returns the format of entry i's file.
func (c *Chunk) Format(i int) scan.Format { return formats[c.traits.at(i).format] }

// HasFormat reports whether any entry's file has the format. It is false of a chunk that lacks its details.
func (c *Chunk) HasFormat(format scan.Format) bool {
	return slices.ContainsFunc(c.traits, func(t traits) bool { return formats[t.format] == format })
}

// Encrypted reports whether entry i's file is encrypted.
func (c *Chunk) Encrypted(i int) bool { return c.traits.at(i).encrypted }

// AppendPath appends the path of entry i's file.
func (c *Chunk) AppendPath(dst []byte, i int) []byte {
	same := c.sharedPath.at(i)
	dst = append(append(dst, c.firstPath[:same.start]...), c.pathMiddles.at(i)...)
	return append(dst, c.firstPath[len(c.firstPath)-int(same.end):]...)
}

// Path returns the path of entry i's file.
func (c *Chunk) Path(i int) string { return string(c.AppendPath(make([]byte, 0, 256), i)) }

// Partition returns entry i's partition values.
func (c *Chunk) Partition(i int) partition.Tuple { return c.tuples.at(int(c.tupleIndex.at(i))) }

// PartitionRunEnd returns the first entry after i that is in another partition, or limit.
func (c *Chunk) PartitionRunEnd(i, limit int) int {
	if len(c.tupleIndex) == 1 {
		return limit
	}
	end := i + 1
	for end < limit && c.tupleIndex[end] == c.tupleIndex[i] {
		end++
	}
	return end
}

// Columns returns the sorted ids in entry i's column_sizes, or nil.
func (c *Chunk) Columns(i int) (ids []int32) {
	for id := range slices.Chunk(c.columnSets.at(int(c.columnSetIndex.at(i))), 4) {
		ids = append(ids, int32(binary.LittleEndian.Uint32(id)))
	}
	slices.Sort(ids)
	return ids
}

// Delete returns the details of entry i in a manifest of deletes.
func (c *Chunk) Delete(i int) *DeleteDetails { return &c.deletes[i] }

// Stats returns a column's statistics, or nil if there are none or they were not asked for.
func (c *Chunk) Stats(id int32) *Stats {
	if i := sort.Search(len(c.stats), func(i int) bool { return c.stats[i].id >= id }); i < len(c.stats) && c.stats[i].id == id {
		return &c.stats[i]
	}
	return nil
}

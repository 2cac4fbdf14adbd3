package manifest

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"icebergfs/internal/planning/partition"
)

// Layout names the form of the parts. Raise its number with any change to them,
// or to what Read makes of a file, such as a rule of belief: a kept manifest
// holds the results of those rules. Arrays are written as they lie in memory.
const Layout = "3 " + runtime.GOARCH

// A manifest of data files is kept in parts, so that a plan reads only those that it needs.
const (
	// OutlinePart is enough for steps 3 and 4, given the statistics that they ask
	// for: partitions, sizes, sequence numbers, and each column's extent.
	OutlinePart = iota

	// DetailsPart is the paths, and all else that only a listed file needs.
	DetailsPart

	// firstStatsPart and those after it each hold one column's statistics.
	firstStatsPart
)

var errBadPart = errors.New("a part of a kept manifest is malformed")

// Parts encodes a manifest of data files.
func (m *Manifest) Parts() [][]byte {
	parts := make([][]byte, firstStatsPart+len(m.Chunks[0].stats))
	for i := range parts {
		measuring := coder{mode: measuring}
		m.code(&measuring, i)
		writing := coder{mode: writing, data: make([]byte, 0, measuring.size)}
		m.code(&writing, i)
		parts[i] = writing.data
	}
	return parts
}

// ReadPart adds a part to a manifest, which starts empty and takes its outline
// first. The manifest then refers to data. After an error it must not be used.
func (m *Manifest) ReadPart(part int, data []byte) error {
	c := coder{mode: reading, data: data}
	if m.code(&c, part); c.failed || len(c.data) > 0 || len(m.Chunks) == 0 {
		return errBadPart
	}
	first := 0
	for _, chunk := range m.Chunks {
		if chunk.First, first = first, first+chunk.Len; !chunk.isSound(part) || len(chunk.stats) != len(m.Chunks[0].stats) {
			return errBadPart
		}
		if part == OutlinePart {
			chunk.addUp()
		}
	}
	return nil
}

// StatsPart returns the part that holds a column's statistics, if any does.
func (m *Manifest) StatsPart(id int32) (part int, ok bool) {
	i := slices.IndexFunc(m.Chunks[0].stats, func(s Stats) bool { return s.id == id })
	return firstStatsPart + i, i >= 0
}

// KeepOnly drops the statistics of all other columns, from a manifest that nobody else has yet.
func (m *Manifest) KeepOnly(ids []int32) {
	for _, c := range m.Chunks {
		c.stats = slices.Clone(slices.DeleteFunc(c.stats, func(s Stats) bool { return !slices.Contains(ids, s.id) }))
	}
}

// code lists the contents of each part once, for writing and for reading.
func (m *Manifest) code(c *coder, part int) {
	if part == OutlinePart {
		number(c, &m.Entries)
		number(c, &m.Length)
		number(c, &m.Rows)
		length(c, &m.Chunks)
	}
	for i := 0; i < len(m.Chunks) && !c.failed; i++ {
		switch part {
		case OutlinePart:
			if c.mode == reading {
				m.Chunks[i] = new(Chunk)
			}
			m.Chunks[i].codeOutline(c)
		case DetailsPart:
			m.Chunks[i].codeDetails(c)
		default:
			s := &m.Chunks[i].stats[part-firstStatsPart]
			array(c, &s.facts)
			s.lower.code(c)
			s.upper.code(c)
		}
	}
}

// outlineNumbers is how many of the numbers, from the first, are in the outline.
const outlineNumbers = Sequence + 1

func (c *Chunk) codeOutline(to *coder) {
	number(to, &c.Len)
	for n := range outlineNumbers {
		c.numbers[n].code(to)
	}
	c.tuples.code(to)
	array(to, &c.tupleIndex)
	length(to, &c.stats)
	for i := range c.stats {
		s := &c.stats[i]
		number(to, &s.id)
		measured := s.extent != nil
		if flag(to, &measured); measured {
			if to.mode == reading {
				s.extent = new(extent)
			}
			s.extent.code(to)
		}
	}
}

func (e *extent) code(c *coder) {
	for _, n := range []*int{&e.form.kind, &e.form.precision, &e.form.length, &e.form.depth} {
		number(c, n)
	}
	flag(c, &e.holdsAll)
	flag(c, &e.hasBounds)
	array(c, &e.least)
	array(c, &e.greatest)
	array(c, &e.unbounded)
}

func (c *Chunk) codeDetails(to *coder) {
	for n := outlineNumbers; n < numberCount; n++ {
		c.numbers[n].code(to)
	}
	array(to, &c.traits)
	array(to, &c.firstPath)
	array(to, &c.sharedPath)
	c.pathMiddles.code(to)
	c.columnSets.code(to)
	array(to, &c.columnSetIndex)
}

func (l *longs) code(c *coder) {
	array(c, &l.low)
	array(c, &l.high)
}

func (b *blobs) code(c *coder) {
	number(c, &b.width)
	number(c, &b.step)
	array(c, &b.data)
	array(c, &b.ends)
}

// isSound reports whether every entry can be asked for what the part holds, with no index out of range.
func (c *Chunk) isSound(part int) bool {
	covers := func(n int) bool { return n == c.Len || n == 1 && c.Len > 1 }
	lacks := func(n longs) bool { return !covers(len(n.low)) || !covers(len(n.high)) }
	switch part {
	case OutlinePart:
		return c.Len >= 0 && c.Len <= maxChunkSize && !slices.ContainsFunc(c.numbers[:outlineNumbers], lacks) && covers(len(c.tupleIndex)) &&
			c.tuples.each(c.tupleIndex, func(t []byte) bool { return partition.Tuple(t).IsWellFormed() })
	case DetailsPart:
		return !slices.ContainsFunc(c.numbers[outlineNumbers:], lacks) &&
			covers(len(c.traits)) && !slices.ContainsFunc(c.traits, func(t traits) bool { return int(t.format) >= len(formats) }) &&
			covers(len(c.sharedPath)) && !slices.ContainsFunc(c.sharedPath, func(s shared) bool { return int(max(s.start, s.end)) > len(c.firstPath) }) &&
			c.pathMiddles.holds(c.Len) && covers(len(c.columnSetIndex)) &&
			c.columnSets.each(c.columnSetIndex, func(ids []byte) bool { return len(ids)%int(unsafe.Sizeof(int32(0))) == 0 })
	default:
		s := &c.stats[part-firstStatsPart]
		return covers(len(s.facts)) && s.lower.holds(c.Len) && s.upper.holds(c.Len)
	}
}

// holds reports whether there are at least n strings.
func (b *blobs) holds(n int) bool {
	if b.ends == nil {
		return b.width >= 0 && b.width <= len(b.data) && (b.step == 0 || b.step == b.width && n <= len(b.data)/b.step)
	}
	return n <= len(b.ends) && slices.IsSorted(b.ends) && uint64(b.ends[len(b.ends)-1]) <= uint64(len(b.data))
}

// each reports whether there is a string at each of those indexes, and it passes the check.
func (b *blobs) each(indexes []uint32, check func([]byte) bool) bool {
	if len(indexes) == 0 {
		return true
	}
	last := slices.Max(indexes)
	return last < maxChunkSize && b.holds(int(last)+1) && !slices.ContainsFunc(indexes, func(i uint32) bool { return !check(b.at(int(i))) })
}

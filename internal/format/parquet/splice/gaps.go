package splice

// The kernel reads more than it is asked for, and whatever it touches of a slot
// must be built. Offsets in a footer are absolute, so zeros may lie between
// chunks, and these gaps take the blow where that would be costly:
//
//   - A read starts at a page boundary, or up to 64 KiB early if the file is
//     mapped. That touches the end of the chunk before, and the end of a slot
//     needs all of it.
//   - A read runs on by a few read-ahead windows. That touches the start of the
//     next chunk, which is cheap if it is thinned, since those are built a segment
//     at a time. One that is encoded is built whole.
const (
	pageGap      = 4 << 10
	mappedGap    = 68 << 10
	readAheadGap = 384 << 10

	// A slot earns a gap if it is this many times as long. The largest gap is worth more.
	slotsPerGap = 16
)

// spendOnGaps sets the gaps around slots, the small ones first, and reports whether there are any slots.
func (d *Draft) spendOnGaps(spare int64) bool {
	var slots []*Change
	for _, c := range d.Changes {
		if chunk := d.chunks[c.Group][c.Leaf]; chunk != nil && c.deferred {
			chunk.GapBefore, chunk.GapAfter = 0, 0
			slots = append(slots, c)
		}
	}
	widen := func(gap *int64, to int64, worthIt bool) {
		if more := to - *gap; worthIt && more <= spare {
			*gap, spare = to, spare-more
		}
	}
	for _, c := range slots {
		widen(&d.chunks[c.Group][c.Leaf].GapAfter, pageGap, c.Slot >= slotsPerGap*pageGap)
	}
	for _, c := range slots {
		// The first chunk stays right after the magic, where Java's readers expect it.
		isFirst := c.Leaf == 0 && c.index == 0
		widen(&d.chunks[c.Group][c.Leaf].GapBefore, readAheadGap, !c.Thins && c.Slot >= readAheadGap && !isFirst)
	}
	for _, c := range slots {
		widen(&d.chunks[c.Group][c.Leaf].GapAfter, mappedGap, c.Slot >= slotsPerGap*mappedGap)
	}
	return len(slots) > 0
}

package column

import "iter"

// Len returns the number of rows in r.
func (r Range) Len() int64 { return r.End - r.Start }

// Count returns the number of rows in a list of ranges.
func Count(ranges []Range) (rows int64) {
	for _, r := range ranges {
		rows += r.Len()
	}
	return rows
}

// AppendRange adds r, which starts no earlier than the last of ranges, and joins
// the two if they touch. An empty r adds nothing.
func AppendRange(ranges []Range, r Range) []Range {
	switch last := len(ranges) - 1; {
	case r.Start >= r.End:
	case last >= 0 && r.Start <= ranges[last].End:
		ranges[last].End = max(ranges[last].End, r.End)
	default:
		ranges = append(ranges, r)
	}
	return ranges
}

// AppendMask adds the rows for which mask is true. Its first element is row first.
func AppendMask(ranges []Range, first int64, mask []bool) []Range {
	for i := 0; i < len(mask); i++ {
		start := i
		for i < len(mask) && mask[i] {
			i++
		}
		if i > start {
			ranges = AppendRange(ranges, Range{first + int64(start), first + int64(i)})
		}
	}
	return ranges
}

// Intersect returns the rows that are in both lists.
func Intersect(a, b []Range) (both []Range) {
	for len(a) > 0 && len(b) > 0 {
		both = AppendRange(both, Range{max(a[0].Start, b[0].Start), min(a[0].End, b[0].End)})
		if a[0].End < b[0].End {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

// Union returns the rows that are in either list.
func Union(a, b []Range) (either []Range) {
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0].Start < a[0].Start {
			a, b = b, a
		}
		either, a = AppendRange(either, a[0]), a[1:]
	}
	return either
}

// Subtract returns the rows of a that are not in b.
func Subtract(a, b []Range) (rest []Range) {
	for _, r := range a {
		for len(b) > 0 && b[0].Start < r.End {
			rest = AppendRange(rest, Range{r.Start, b[0].Start})
			r.Start = max(r.Start, b[0].End)
			if b[0].End > r.End {
				break
			}
			b = b[1:]
		}
		rest = AppendRange(rest, r)
	}
	return rest
}

// shortGap is the longest run of rows that costs less to decode than to skip.
const shortGap = 512

// Cover returns the ranges with their short gaps filled: what a cursor should
// be asked for, in order to get those rows.
func Cover(ranges []Range) (cover []Range) {
	for _, r := range ranges {
		if last := len(cover) - 1; last >= 0 && r.Start-cover[last].End <= shortGap {
			cover[last].End = r.End
		} else {
			cover = append(cover, r)
		}
	}
	return cover
}

// Batches yields the ranges, cut into pieces of at most size rows.
func Batches(ranges []Range, size int64) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		for _, r := range ranges {
			for r.Start < r.End {
				batch := Range{r.Start, r.Start + min(size, r.Len())}
				if !yield(batch) {
					return
				}
				r.Start = batch.End
			}
		}
	}
}

// BatchRows returns how many of the group's rows to decode at a time, so that
// wide rows take no more memory than narrow ones.
func (g Group) BatchRows() int64 {
	const mostRows, mostBytes = 4096, 1 << 20
	bytesPerRow := max(1, g.Bytes/max(1, g.Rows))
	return max(1, min(mostRows, mostBytes/bytesPerRow))
}

// CursorMemory is what reading one column holds: a read buffer, a dictionary, and a page before and after decoding.
func (g Group) CursorMemory() int64 { return max(UsualCursorMemory, g.PageBytes) }

// UsualCursorMemory is CursorMemory where pages are of the usual size.
const UsualCursorMemory = 4 << 20

// Pick appends the places in a batch of its wanted rows, and returns the ranges that reach beyond it.
func Pick(picks []int32, wanted []Range, batch Range) ([]int32, []Range) {
	for ; len(wanted) > 0 && wanted[0].Start < batch.End; wanted = wanted[1:] {
		end := int32(min(wanted[0].End, batch.End) - batch.Start)
		for row := int32(max(wanted[0].Start-batch.Start, 0)); row < end; row++ {
			picks = append(picks, row)
		}
		if wanted[0].End > batch.End {
			break
		}
	}
	return picks, wanted
}

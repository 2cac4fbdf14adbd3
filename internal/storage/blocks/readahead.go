package blocks

import (
	"slices"
	"sync"

	"icebergfs/internal/storage/remote"
)

const (
	maxWindow  = 64 << 20
	maxStreams = 32

	// The kernel's reads arrive out of order by up to this much.
	reorder = 1 << 20
)

// A stream is reads of one file that follow one another. A reader of columns
// has several at once.
type stream struct {
	start, next int64
	read        int64 // less than next-start if there were gaps
	requested   int64 // how far read-ahead has got
}

type streams struct {
	mu      sync.Mutex
	recent  []*stream // the latest last
	counted bool      // in Pool.readingAhead
	closed  bool
}

// advance notes a read, and returns the range to fetch ahead of it.
func (ss *streams) advance(f *file, offset, end int64) (from, to int64) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s := ss.find(offset, end)
	s.next, s.read = max(s.next, end), s.read+end-offset
	s.requested = max(s.requested, s.next)
	window := s.window(end - offset)
	if window == 0 || f.onDisk.Load() || ss.closed {
		return 0, 0
	}
	if !ss.counted {
		ss.counted = true
		f.pool.readingAhead.Add(1)
	}
	window = min(window, maxWindow, f.pool.share())
	from, to = s.requested, min(s.next+window, f.size)
	// Wait until there is enough for a request of a good size.
	if to <= from || to-from < min(window/4, maxRequest) && to < f.size {
		return 0, 0
	}
	s.requested = remote.RoundUp(to)
	return from, to
}

func (ss *streams) find(offset, end int64) *stream {
	for i, s := range slices.Backward(ss.recent) {
		if end >= max(s.start, s.next-reorder) && offset <= s.next+min(s.read, reorder) {
			ss.recent = append(slices.Delete(ss.recent, i, i+1), s)
			s.start = min(s.start, offset)
			return s
		}
	}
	if len(ss.recent) == maxStreams {
		ss.recent = slices.Delete(ss.recent, 0, 1)
	}
	s := &stream{start: offset}
	ss.recent = append(ss.recent, s)
	return s
}

// window is how far to read ahead, given the length of the latest read. A
// stream from the start of a file is likely to go to its end.
func (s *stream) window(latest int64) int64 {
	before := min(s.read, s.next-s.start) - latest
	switch {
	case before < remote.BlockSize:
		return 0
	case s.start == 0:
		return 8 * s.read
	}
	return before / 2
}

func (ss *streams) close(p *Pool) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.counted && !ss.closed {
		p.readingAhead.Add(-1)
	}
	ss.closed = true
}

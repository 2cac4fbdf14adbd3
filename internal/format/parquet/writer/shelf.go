package writer

import (
	"bytes"
	"context"
	"io"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/format/parquet/packed"
)

// A budget is where a Writer's memory comes from. The zero budget has no limit.
type budget struct {
	ctx   context.Context
	cache memo.Cache
}

func (b *budget) reserve(what string, bytes int64) (memo.Lease, error) {
	if b.cache == nil {
		return memo.Uncounted, nil
	}
	return b.cache.Reserve(b.ctx, what, bytes)
}

// spare is memory that a Writer can do without.
type spare struct {
	*budget
	bytes    int64
	releases []func()
}

// covers reports whether there is that much, and takes more if it can.
func (s *spare) covers(bytes int64) bool {
	if s.cache == nil || bytes <= s.bytes {
		return true
	}
	more := max(bytes-s.bytes, s.bytes/4)
	release, ok := s.cache.Spare(s.ctx, more)
	if ok {
		s.bytes, s.releases = s.bytes+more, append(s.releases, release)
	}
	return ok
}

func (s *spare) release() {
	for _, release := range s.releases {
		release()
	}
	s.bytes, s.releases = 0, nil
}

// A shelf keeps strings of bytes until a row group ends: in memory while there is
// some to spare, and otherwise as scratch. All are put before any is taken.
type shelf struct {
	memory spare
	held   int64
	items  []shelved

	scratch memo.Scratch
	written int64
	buffer  []byte
}

type shelved struct {
	data           []byte // nil if it is in the scratch
	offset, length int64
}

// put returns the number of its copy of p. They count from 0.
func (s *shelf) put(p []byte) (number int, err error) {
	item := shelved{offset: s.written, length: int64(len(p))}
	if s.memory.covers(s.held + item.length) {
		item.data, s.held = bytes.Clone(p), s.held+item.length
	} else {
		if s.scratch == nil {
			s.scratch = s.memory.cache.Scratch(s.memory.ctx)
		}
		s.written += item.length
		_, err = s.scratch.Write(p)
	}
	s.items = append(s.items, item)
	return len(s.items) - 1, err
}

// get returns bytes that are valid until the next call.
func (s *shelf) get(number int) ([]byte, error) {
	item := s.items[number]
	if item.data != nil || item.length == 0 {
		return item.data, nil
	}
	if err := s.scratch.Finish(); err != nil {
		return nil, err
	}
	s.buffer = packed.Resize(s.buffer, int(item.length))
	_, err := io.ReadFull(io.NewSectionReader(s.scratch, item.offset, item.length), s.buffer)
	return s.buffer, err
}

func (s *shelf) clear() {
	if s.scratch != nil {
		s.scratch.Close()
	}
	s.memory.release()
	*s = shelf{memory: s.memory}
}

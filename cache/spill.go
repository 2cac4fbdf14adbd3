package cache

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/dustin/go-humanize"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage/disk"
)

// A spill is one file of page-sized slots. The file is made on first use and
// has no name, so no other user can open it and no crash can leave it behind.
type spill struct {
	dir    string // os.TempDir if empty
	limit  int64
	lender *disk.Store // shares the limit, and gives way; may be nil

	mu     sync.Mutex
	file   *os.File
	slots  int64
	unused []int64
	closed bool
}

func (s *spill) write(data []byte) (slot int64, err error) {
	slot, err = s.allocate()
	if err != nil {
		return 0, err
	}
	s.borrow()
	if _, err := s.file.WriteAt(data, slot*pageSize); err != nil {
		s.free(slot)
		return 0, s.unwritable(err)
	}
	return slot, nil
}

func (s *spill) borrow() {
	if s.lender != nil {
		s.lender.Lend(s.size())
	}
}

func (s *spill) unwritable(cause error) error {
	return fault.NoSpace("cannot write to the cache in %s (--cache chooses another directory): %v", s.directory(), cause)
}

func (s *spill) directory() string { return cmp.Or(s.dir, os.TempDir()) }

func (s *spill) allocate() (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, fs.ErrClosed
	}
	if last := len(s.unused) - 1; last >= 0 {
		slot := s.unused[last]
		s.unused = s.unused[:last]
		return slot, nil
	}
	if (s.slots+1)*pageSize > s.limit {
		return 0, fault.NoSpace("the open files need more than the cache's %s of disk: raise --max-cache-size",
			humanize.IBytes(uint64(s.limit)))
	}
	if s.file == nil {
		file, err := createUnnamed(s.directory())
		if err != nil {
			return 0, s.unwritable(err)
		}
		s.file = file
	}
	s.slots++
	return s.slots - 1, nil
}

func (s *spill) read(p []byte, slot, offset int64) error {
	if _, err := s.file.ReadAt(p, slot*pageSize+offset); err != nil {
		// Not wrapped: io.EOF here is damage, not the end of a blob.
		return fmt.Errorf("reading the cache in %s: %s", s.directory(), err.Error())
	}
	return nil
}

func (s *spill) free(slot int64) {
	defer s.borrow()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		punchHole(s.file, slot*pageSize, pageSize)
	}
	s.unused = append(s.unused, slot)
}

func (s *spill) size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return (s.slots - int64(len(s.unused))) * pageSize
}

// crowdsDisk reports whether the file should grow only for blobs in use: the
// disk is nearly full, or the file has half of a limit that it shares.
func (s *spill) crowdsDisk() bool {
	return s.lender != nil && s.size() >= s.limit/2 || disk.Spare(s.directory()) < pageSize
}

func (s *spill) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasClosed := s.closed
	s.closed = true
	if wasClosed || s.file == nil {
		return nil
	}
	return s.file.Close()
}

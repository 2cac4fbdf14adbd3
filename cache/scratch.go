package cache

import (
	"context"
	"io/fs"
	"sync"
	"sync/atomic"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
)

// A scratch is a blob with no key, which its job closes if nobody has before.
type scratch struct {
	*blobReader
	writer  *blobWriter
	close   func()
	total   *atomic.Int64 // of all scratch
	written int64
}

// Scratch implements memo.Cache.
func (s *store) Scratch(ctx context.Context) memo.Scratch {
	b := &blob{isScratch: true, readers: 1}
	room := &scratch{
		blobReader: &blobReader{blobs: s.blobs, blob: b},
		writer:     &blobWriter{ctx: ctx, blobs: s.blobs, blob: b},
		total:      s.counters.Counter(metrics.CacheScratchBytes),
	}
	room.close = sync.OnceFunc(func() {
		room.release()
		room.total.Add(-room.written)
	})
	if a := s.accountOf(ctx); a != nil {
		room.close = a.own(room.close)
	}
	return room
}

func (s *scratch) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, fs.ErrClosed
	}
	n, err := s.writer.Write(p)
	s.written += int64(n)
	s.total.Add(int64(n))
	return n, err
}

func (s *scratch) Finish() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return fs.ErrClosed
	}
	err := s.writer.flush()
	s.writer.pending = nil
	return err
}

func (s *scratch) Close() error {
	s.close()
	return nil
}

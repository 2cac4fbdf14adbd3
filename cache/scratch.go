package cache

import (
	"context"
	"io/fs"

	"icebergfs/internal/base/memo"
)

// A scratch is a blob with no key, which its job closes if nobody has before.
type scratch struct {
	*blobReader
	writer *blobWriter
	close  func()
}

// Scratch implements memo.Cache.
func (s *store) Scratch(ctx context.Context) memo.Scratch {
	b := &blob{isScratch: true, readers: 1}
	reader := &blobReader{blobs: s.blobs, blob: b}
	room := &scratch{reader, &blobWriter{ctx: ctx, blobs: s.blobs, blob: b}, reader.release}
	if a := s.accountOf(ctx); a != nil {
		room.close = a.own(reader.release)
	}
	return room
}

func (s *scratch) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, fs.ErrClosed
	}
	return s.writer.Write(p)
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

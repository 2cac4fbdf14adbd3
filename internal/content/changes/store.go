package changes

import (
	"context"
	"io"
	"sync"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/storage"
)

// A nettedStore is a table's store, with a file of netted rows for each step that has been added.
type nettedStore struct {
	storage.Store
	query Query

	mu    sync.Mutex
	steps map[string]Step // by path; the last few
	paths []string
}

// keptSteps is far more than the files that a reader of rows opens ahead.
const keptSteps = 256

func (s *nettedStore) key(step Step) memo.Key {
	return memo.KeyOf("netted changes", s.query.Table.Reading, step.Key, s.query.Columns, s.query.Key)
}

// add returns the path of a step's file.
func (s *nettedStore) add(step Step) string {
	path := "netted-changes-" + s.key(step).String()
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.steps[path]; !known {
		s.paths = append(s.paths, path)
		if len(s.paths) > keptSteps {
			delete(s.steps, s.paths[0])
			s.paths = s.paths[1:]
		}
	}
	s.steps[path] = step
	return path
}

// prepare makes the file if it is a netted one. Readers open several files at
// once, and this has the steps netted one at a time, which bounds their memory.
func (s *nettedStore) prepare(ctx context.Context, path string) error {
	file, err := s.netted(ctx, path)
	if file == nil {
		return err
	}
	return file.Close()
}

// netted returns nil for a file of the table.
func (s *nettedStore) netted(ctx context.Context, path string) (memo.Blob, error) {
	s.mu.Lock()
	step, isNetted := s.steps[path]
	s.mu.Unlock()
	if !isNetted {
		return nil, nil
	}
	return s.query.Table.Cache.Build(ctx, s.key(step), func(ctx context.Context, w io.Writer) error {
		return s.query.net(ctx, w, step, new([2]scan.Stats))
	})
}

func (s *nettedStore) Open(ctx context.Context, path string) (storage.File, error) {
	switch blob, err := s.netted(ctx, path); {
	case err != nil:
		return nil, err
	case blob != nil:
		return storage.BlobFile(blob), nil
	}
	return s.Store.Open(ctx, path)
}

package rewrite

import (
	"context"
	"sync"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
)

// A sharedFile is a stored file that one reader opened and that cached work may
// borrow. Such work is shared with other readers, so it can outlast the first.
type sharedFile struct {
	storage.File
	store storage.Store
	path  string

	mu    sync.Mutex
	users int
}

func share(store storage.Store, path string, opened storage.File) *sharedFile {
	return &sharedFile{File: opened, store: store, path: path, users: 1}
}

// borrow returns the file, which stays open until release. It is opened again only if it has been closed already.
func (f *sharedFile) borrow(ctx context.Context) (_ storage.File, release func(), _ error) {
	f.mu.Lock()
	isOpen := f.users > 0
	if isOpen {
		f.users++
	}
	f.mu.Unlock()
	if isOpen {
		return f.File, func() { f.Close() }, nil
	}
	again, err := f.store.Open(ctx, f.path)
	if err != nil {
		return nil, nil, err
	}
	if again.Size() != f.Size() {
		again.Close()
		return nil, nil, fault.Stale("%s changed while it was being read", f.path)
	}
	return again, func() { again.Close() }, nil
}

func (f *sharedFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users--; f.users != 0 {
		return nil
	}
	return f.File.Close()
}

func (f *sharedFile) isRemote() bool {
	_, readsAhead := f.File.(storage.Hintable)
	return readsAhead
}

// Package blocks makes a storage.Store of a remote.Backend. Open files are read
// through one bounded pool of blocks, with read-ahead, and readers of one block
// share one request.
package blocks

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"icebergfs/internal/fault"
	"icebergfs/internal/memo"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/remote"
)

const (
	// tailSize holds a file's last whole block and what follows it. The request
	// that finds a file's size thereby brings most footers.
	tailSize = 2 * remote.BlockSize

	maxListing = 10_000_000
)

// Store returns a store that reads from backend through the pool.
func (p *Pool) Store(backend remote.Backend) storage.Store { return &store{p, backend} }

type store struct {
	pool    *Pool
	backend remote.Backend
}

// An object is one version of a remote file.
type object struct {
	key     string // of its blocks
	size    int64
	version string

	// onDisk is set while the disk cache has had all that was asked for. Reading
	// ahead would then gain little, and could cause a request that nobody needs.
	onDisk atomic.Bool
}

func (s *store) Open(ctx context.Context, uri string) (storage.File, error) {
	key, err := s.backend.Key(ctx, uri)
	if err != nil {
		return nil, err
	}
	o, err := memo.Load(ctx, s.pool.objects, fmt.Sprintf("object %d %s", s.pool.generation.Load(), key),
		func(ctx context.Context) (*object, int64, error) {
			o, err := s.fetchTail(ctx, uri, key)
			return o, int64(len(key)) + 256, err
		})
	if err != nil {
		return nil, err
	}
	return &file{store: s, object: o, uri: uri}, nil
}

func (s *store) fetchTail(ctx context.Context, uri, key string) (*object, error) {
	response, err := s.backend.Get(ctx, remote.Request{URI: uri, Offset: -tailSize})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := response.Align(); err != nil {
		return nil, err
	}
	o := &object{key: fmt.Sprintf("%q %d %s", response.Version, response.Size, key), size: response.Size, version: response.Version}
	tail := make([]byte, response.End-response.Start)
	if _, err := io.ReadFull(response.Body, tail); err != nil {
		return nil, err
	}
	s.pool.offer(o, response.Start/remote.BlockSize, tail)
	o.onDisk.Store(response.Cached)
	return o, nil
}

// ReadFile passes the pool by: what is read whole is kept decoded.
func (s *store) ReadFile(ctx context.Context, uri string, scratch []byte, limit int64) ([]byte, error) {
	return s.readWhole(ctx, remote.Request{URI: uri}, scratch, limit)
}

func (s *store) ReadFresh(ctx context.Context, uri string, limit int64) ([]byte, error) {
	return s.readWhole(ctx, remote.Request{URI: uri, Fresh: true}, nil, limit)
}

func (s *store) readWhole(ctx context.Context, request remote.Request, scratch []byte, limit int64) ([]byte, error) {
	response, err := s.backend.Get(ctx, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := storage.Buffer(request.URI, scratch, response.Size, limit)
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(response.Body, data); err != nil {
		return nil, err
	}
	return data, nil
}

func (s *store) Stat(ctx context.Context, uri string) (storage.Entry, error) {
	return s.backend.Stat(ctx, uri)
}

func (s *store) List(ctx context.Context, uri string) ([]storage.Entry, error) {
	var all []storage.Entry
	for token, weight := "", 0; weight <= maxListing; {
		entries, next, err := s.backend.List(ctx, uri, token)
		if err != nil {
			return nil, err
		}
		if all = append(all, entries...); next == "" {
			return all, nil
		}
		token, weight = next, weight+max(len(entries), 100) // empty pages count too
	}
	return nil, fault.Corrupt("%s: the directory is above the limit of %d entries", uri, maxListing)
}

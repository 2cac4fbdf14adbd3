// Package blocks makes a storage.Store of a remote.Backend. Open files are read
// through one bounded pool of blocks, with read-ahead, and readers of one block
// share one request.
package blocks

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/remote"
)

const (
	// tailSize holds a file's last whole block and what follows it. The request
	// that finds a file's size thereby brings most footers.
	tailSize = 2 * remote.BlockSize

	maxListing     = 10_000_000
	maxFlatListing = 1_000_000_000
)

type store struct {
	*Client
	backend remote.Backend
}

// An object is one version of a remote file.
type object struct {
	key     memo.Key // of its blocks
	size    int64
	version string
	streams streams

	// onDisk is set while the disk cache has had all that was asked for. Reading
	// ahead would then gain little, and could cause a request that nobody needs.
	onDisk atomic.Bool
}

func (s *store) Open(ctx context.Context, uri string) (storage.File, error) {
	key, err := s.backend.Key(ctx, uri)
	if err != nil {
		return nil, err
	}
	o, err := memo.Load(ctx, s.pool.objects, memo.KeyOf("object", s.rights, s.pool.generation.Load(), key),
		func(ctx context.Context) (*object, int64, error) {
			o, err := s.fetchEnds(ctx, uri, key)
			return o, int64(len(key)) + 256, err
		})
	if err != nil {
		return nil, err
	}
	o.streams.open()
	return &file{store: s, object: o, uri: uri}, nil
}

func (s *store) fetchEnds(ctx context.Context, uri, key string) (*object, error) {
	var head, tail part
	var requests errgroup.Group
	if s.headsWanted.Load() {
		requests.Go(func() error {
			_ = head.fetch(ctx, s.backend, remote.Request{URI: uri, Length: remote.BlockSize}) // a reader will ask again
			return nil
		})
	}
	requests.Go(func() error { return tail.fetch(ctx, s.backend, remote.Request{URI: uri, Offset: -tailSize}) })
	if err := requests.Wait(); err != nil {
		return nil, err
	}
	o := &object{key: memo.KeyOf("blocks", s.rights, key, tail.Version, tail.Size), size: tail.Size, version: tail.Version}
	o.onDisk.Store(tail.Cached)
	s.pool.offer(s.Client, o, tail.Start/remote.BlockSize, tail.data)
	if head.data != nil && head.Version == o.version && head.Size == o.size {
		s.pool.offer(s.Client, o, 0, head.data)
	}
	return o, nil
}

// A part is whole blocks of a file, fetched before its size was known.
type part struct {
	*remote.Response
	data []byte
}

func (p *part) fetch(ctx context.Context, backend remote.Backend, request remote.Request) (err error) {
	defer fault.Recover(&err)
	if p.Response, err = backend.Get(ctx, request); err != nil {
		return err
	}
	defer p.Body.Close()
	if err := p.Align(); err != nil {
		return err
	}
	data := make([]byte, p.End-p.Start)
	if _, err = io.ReadFull(p.Body, data); err == nil {
		p.data = data
	}
	return err
}

// ReadFile does not use the pool, since its callers cache what they decode from the file.
func (s *store) ReadFile(ctx context.Context, uri string, scratch []byte, limit int64) ([]byte, error) {
	return s.readWhole(ctx, remote.Request{URI: uri}, scratch, limit)
}

const freshAttempts = 4

func (s *store) ReadFresh(ctx context.Context, uri string, limit int64) (data []byte, err error) {
	// Such a file is meant to be replaced. If that happens while a broken read resumes, the new one will do.
	for range freshAttempts {
		if data, err = s.readWhole(ctx, remote.Request{URI: uri, Fresh: true}, nil, limit); !errors.Is(err, syscall.ESTALE) {
			break
		}
	}
	return data, err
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

func (s *store) Describe(ctx context.Context, uri string) (string, error) {
	return s.backend.Describe(ctx, uri)
}

func (s *store) List(ctx context.Context, uri string) (all []storage.Entry, _ error) {
	err := s.pages(ctx, remote.Listing{URI: uri}, maxListing, func(entries []storage.Entry) error {
		all = append(all, entries...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func (s *store) ListFlat(ctx context.Context, uri string, visit func([]storage.Entry) error) error {
	return s.pages(ctx, remote.Listing{URI: uri, Flat: true}, maxFlatListing, visit)
}

func (s *store) pages(ctx context.Context, listing remote.Listing, limit int, visit func([]storage.Entry) error) error {
	for weight := 0; weight <= limit; {
		entries, next, err := s.backend.List(ctx, listing)
		if err != nil {
			return err
		}
		if err := visit(entries); err != nil || next == "" {
			return err
		}
		listing.Token, weight = next, weight+max(len(entries), 100) // empty pages count too
	}
	return fault.Corrupt("%s: the directory is above the limit of %d entries", listing.URI, limit)
}

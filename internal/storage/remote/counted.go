package remote

import (
	"context"
	"io"
	"sync/atomic"

	"icebergfs/internal/base/metrics"
	"icebergfs/internal/storage"
)

// Counted counts a backend's requests and the bytes that they bring.
func Counted(backend Backend, counters *metrics.Set) Backend {
	return counted{backend, counters.Counter(metrics.StorageRequests), counters.Counter(metrics.StorageBytes)}
}

type counted struct {
	Backend
	requests, bytes *atomic.Int64
}

func (c counted) Get(ctx context.Context, request Request) (*Response, error) {
	c.requests.Add(1)
	response, err := c.Backend.Get(ctx, request)
	if err == nil {
		response.Body = countedBody{response.Body, c.bytes}
	}
	return response, err
}

func (c counted) Stat(ctx context.Context, uri string) (storage.Entry, error) {
	c.requests.Add(1)
	return c.Backend.Stat(ctx, uri)
}

func (c counted) List(ctx context.Context, listing Listing) ([]storage.Entry, string, error) {
	c.requests.Add(1)
	return c.Backend.List(ctx, listing)
}

type countedBody struct {
	io.ReadCloser
	bytes *atomic.Int64
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.bytes.Add(int64(n))
	return n, err
}

// Package remote is the interface to a storage server, one request a call, and
// the wrappers that every server needs: retries and counting.
package remote

import (
	"context"
	"io"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
)

// BlockSize is the unit in which remote files are cached. A Request that may be
// cached starts on a block, and its Body is read a block or more at a time.
const BlockSize = 64 << 10

// A Service is one kind of server, such as S3. It holds the clients and
// connections that a source's tables share, and connects only when it must.
type Service interface {
	// Backend returns the backend of one table.
	Backend(access storage.Access) Backend

	// Close drops the idle connections.
	Close()
}

// A Backend talks to a server. A failure that may pass matches
// fault.ErrTransient, and every error names the URI.
type Backend interface {
	Get(ctx context.Context, request Request) (*Response, error)

	Stat(ctx context.Context, uri string) (storage.Entry, error)

	// List returns a page of a directory, and the token of the next page if
	// there is one.
	List(ctx context.Context, listing Listing) (entries []storage.Entry, next string, err error)

	// Key names a file in a cache. Unlike a URI, it tells one server from another.
	Key(ctx context.Context, uri string) (string, error)

	storage.Describer
}

// A Listing asks for a page of a directory.
type Listing struct {
	URI   string
	Token string // empty for the first page
	Flat  bool   // as storage.FlatLister has it, if the server can
}

// A Request asks for part of a file.
type Request struct {
	URI    string
	Offset int64 // if negative, counted from the end
	Length int64 // 0: to the end
	Fresh  bool  // not from a cache

	// If Size is set, these come from an earlier Response and must still hold.
	Size    int64
	Version string
}

// Check returns an error if a response is not from the version that was asked for.
func (r Request) Check(response *Response) error {
	if r.Size != 0 && (response.Size != r.Size || response.Version != r.Version) {
		return Changed(r.URI)
	}
	return nil
}

// Span returns the bytes that the request covers in a file of that size.
func (r Request) Span(size int64) (start, end int64) {
	start = min(r.Offset, size)
	if start < 0 {
		start = max(size+start, 0)
	}
	if r.Length == 0 {
		return start, size
	}
	return start, min(start+r.Length, size)
}

// A Response is the bytes of a file from Start to End. The context of its
// request also covers the reading of Body.
type Response struct {
	Body       io.ReadCloser
	Start, End int64
	Size       int64 // of the whole file
	Version    string
	ModTime    time.Time
	Cached     bool // no server has been asked so far
}

// Changed reports that a file is no longer the version that is being read.
func Changed(uri string) error {
	return fault.Stale("%s: the file was replaced after it was first read", uri)
}

// RoundUp returns the first block boundary at or after offset.
func RoundUp(offset int64) int64 { return (offset + BlockSize - 1) &^ (BlockSize - 1) }

// Align skips to the first whole block of a response.
func (r *Response) Align() error {
	skip := min(RoundUp(r.Start), r.End) - r.Start
	r.Start += skip
	_, err := io.CopyN(io.Discard, r.Body, skip)
	return err
}

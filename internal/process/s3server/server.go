// Package s3server shows a tree as one read-only S3 bucket. A key is a path of
// the tree. It knows no Iceberg, only that links move: see moving.go.
package s3server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/process/httpd"
	"icebergfs/internal/process/keys"
	"icebergfs/internal/vfs"
)

// Options are the settings of a Server.
type Options struct {
	HTTP   httpd.Options
	Bucket string

	// Path is the directory of the tree to serve. Its links are followed once.
	Path string

	// MainLink names the link that stands for its whole directory in a listing
	// with no delimiter, since the other folders there show the same rows again.
	MainLink string

	// Keys sign requests. It may be nil only with Anonymous.
	Keys      keys.Ring
	Anonymous bool

	// Host is a name of this server that an anonymous caller may use, besides localhost and any address.
	Host string

	// SourceDir, if the source is on this machine, is left out of the reasons that clients are given.
	SourceDir string

	// Hold is the longest pause between two requests of one reader. See moving.go.
	Hold time.Duration

	Cache memo.Cache
}

// A Server is the httpd.Handler for S3's read requests.
type Server struct {
	options Options
	root    vfs.Root
	subtree string  // Path, with no link in it
	whole   vfs.Dir // the bucket of a caller who sees every table
	now     func() time.Time
	started time.Time
	metrics metrics.Set

	http    *httpd.Server
	listed  listedDirs
	readers *readers
}

// New returns a server of the tree.
func New(ctx context.Context, root vfs.Root, options Options) (*Server, error) {
	if options.Keys == nil && !options.Anonymous {
		return nil, fault.Invalid("the server needs a key")
	}
	_, subtree, err := vfs.Walk(ctx, root, options.Path)
	if err != nil {
		return nil, err
	}
	whole, err := root.Mounted(ctx, "", subtree) // with no mount point, files.txt holds keys
	if err != nil {
		return nil, err
	}
	s := &Server{
		options: options, root: root, subtree: subtree, whole: whole, now: time.Now, started: time.Now(),
		listed: newListedDirs(), readers: newReaders(options.Hold, maxReadKeys),
	}
	s.http = httpd.New(s, options.HTTP, s.metrics.Counter(metrics.S3Connections))
	return s, nil
}

// Counters returns the server's own figures.
func (s *Server) Counters() map[string]int64 { return s.metrics.Values(metrics.OfEndpoint) }

// Serve answers on the listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	return s.http.Serve(ctx, listener)
}

// Answer implements httpd.Handler.
func (s *Server) Answer(out *httpd.Response, r *http.Request) error {
	s.metrics.Counter(metrics.S3Requests).Add(1)
	resetHeader(out.Header())
	err := s.answer(out, r)
	s.metrics.Counter(metrics.S3BytesSent).Add(out.Sent())
	if err != nil {
		s.metrics.Counter(metrics.S3FailedRequests).Add(1)
	}
	return err
}

func (s *Server) answer(out *httpd.Response, r *http.Request) error {
	c, err := s.admit(out, r)
	if err != nil {
		return err
	}
	switch c.operation {
	case listBuckets:
		return sendDocument(out, http.StatusOK, bucketList{Buckets: []bucket{{s.options.Bucket, isoTime(s.started)}}})
	case headBucket:
		out.Header().Set("X-Amz-Bucket-Region", Region)
		out.WriteHeader(http.StatusOK)
		return nil
	case getBucketLocation:
		return sendDocument(out, http.StatusOK, location{})
	case listObjects:
		return s.logged(r.Context(), "list", c.listing.prefix, c.list(r.Context(), out))
	}
	return s.logged(r.Context(), "get", c.key, c.get(out, r))
}

// logged puts a failure in the tree's log, unless it is the client's own doing.
func (s *Server) logged(ctx context.Context, operation, key string, err error) error {
	_, isRefusal := errors.AsType[*refusal](err)
	if err != nil && !isRefusal && ctx.Err() == nil && !errors.Is(err, httpd.ErrClientGone) && !errors.Is(err, httpd.ErrBusy) {
		s.root.Failed(operation, key, err)
	}
	return err
}

package s3server

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"icebergfs/internal/base/metrics"
	"icebergfs/internal/process/httpd"
	"icebergfs/internal/process/keys"
	"icebergfs/internal/vfs"
)

// statusDir holds the log, which names other callers' paths.
const statusDir = ".icebergfs"

// A call is a request that has been admitted. It reaches the tree only through top, which holds what its key may see.
type call struct {
	*Server
	request
	top     vfs.Dir
	keyID   string
	arrived time.Time
}

// admit decides whether a request may be answered, and reads what it asks for.
func (s *Server) admit(out *httpd.Response, r *http.Request) (*call, error) {
	c := &call{Server: s, arrived: s.now()}
	query, err := parseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	key, err := s.authenticate(r, query)
	c.keyID, out.Key = key.ID, key.ID
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		err = accessDenied.because("this endpoint is read-only, so %s is refused", r.Method)
	}
	if err != nil {
		return nil, s.deny(err)
	}
	c.request, err = parseRequest(r, query)
	out.Operation = string(c.operation)
	if c.operation == listObjects {
		out.Path = "/" + c.bucket + "/" + c.listing.prefix
	}
	if err != nil {
		return nil, err
	}
	if c.operation != listBuckets && c.bucket != s.options.Bucket {
		return nil, noSuchBucket.because("the only bucket is %q, and it must be named in the path, not in the host", s.options.Bucket)
	}
	for _, path := range []string{c.key, c.listing.prefix, c.listing.from.After, c.listing.from.Dir, c.listing.from.Real} {
		if first, _, _ := strings.Cut(path, "/"); first == statusDir && !key.Tables.AreAll() {
			return nil, s.deny(accessDenied.because("%s/ is shown only to a caller with the key to every table", statusDir))
		}
	}
	if err := out.Admit(); err != nil {
		return nil, err
	}
	c.top, err = s.topFor(r.Context(), key)
	return c, err
}

func (s *Server) topFor(ctx context.Context, key keys.Key) (vfs.Dir, error) {
	if key.ID == "" || key.Tables.AreAll() {
		return s.whole, nil
	}
	top, err := vfs.Restrict(ctx, s.whole, key.Tables.Show)
	if errors.Is(err, fs.ErrPermission) {
		return nil, s.deny(err)
	}
	return top, vanished(err)
}

func (s *Server) deny(err error) error {
	s.metrics.Counter(metrics.S3DeniedRequests).Add(1)
	return err
}

// authenticate returns no key for an anonymous caller. Many clients cannot help
// signing, so a server with no keys takes any signature for none.
func (s *Server) authenticate(r *http.Request, query url.Values) (keys.Key, error) {
	switch {
	case s.options.Keys != nil && isSigned(r, query):
		return verify(s.options.Keys, r, query, s.now())
	case !s.options.Anonymous:
		return keys.Key{}, accessDenied.because("the request is not signed; use the server's key")
	}
	return keys.Key{}, s.refuseWebPages(r)
}

// refuseWebPages keeps a page that is open in the user's browser from using an
// anonymous server. A browser says when a page is behind a request.
func (s *Server) refuseWebPages(r *http.Request) error {
	if site := r.Header.Get("Sec-Fetch-Site"); r.Header.Get("Origin") != "" || r.Referer() != "" || site != "" && site != "none" {
		return accessDenied.because("a web page may not read this endpoint without the key")
	}
	if err := httpd.CheckHost(r, s.options.Host); err != nil {
		return accessDenied.because("without the key, %v", err)
	}
	return nil
}

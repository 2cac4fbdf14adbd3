package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/login/bearer"
	"icebergfs/internal/storage/remote"
)

const (
	pageLength  = 1000
	maxPageSize = 32 << 20
)

// A Service is the remote.Service of a Dialect.
type Service struct {
	dialect Dialect
	tokens  bearer.Sources

	// ignoresSuffix is set once a server has sent a whole file when asked for its end, as emulators do.
	ignoresSuffix atomic.Bool

	connect sync.Once
	http    http.Client
}

// NewService returns a Service, which connects to nothing until a file is read.
func NewService(dialect Dialect) *Service { return &Service{dialect: dialect} }

// Backend implements remote.Service.
func (s *Service) Backend(access storage.Access) remote.Backend { return &backend{s, access} }

// Close implements remote.Service.
func (s *Service) Close() {
	// Making a client only to close it would load every certificate of the system.
	if s.connect.Do(func() {}); s.http.Transport != nil {
		s.http.CloseIdleConnections()
	}
}

// client takes the bundle of its first caller: it is the user's, and so the same for all tables.
func (s *Service) client(bundle string) *http.Client {
	s.connect.Do(func() {
		transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: 10 * time.Second}
		Tune(transport, bundle)
		s.http = http.Client{Transport: transport, CheckRedirect: NoRedirects}
	})
	return &s.http
}

type backend struct {
	*Service
	access storage.Access
}

func (b *backend) Key(ctx context.Context, uri string) (string, error) {
	s, err := b.locate(ctx, uri, nil)
	if err != nil {
		return "", err
	}
	return s.Service + " " + storage.Redact(s.Endpoint) + " " + s.Bucket + "/" + s.Key, nil
}

func (b *backend) Describe(ctx context.Context, uri string) (string, error) {
	s, err := b.locate(ctx, uri, nil)
	if err != nil {
		return "", err
	}
	return storage.Redact(s.Endpoint) + ", with " + s.Login.Name, nil
}

func (b *backend) Get(ctx context.Context, request remote.Request) (*remote.Response, error) {
	first := request
	if request.Offset < 0 && (!b.dialect.SuffixRanges() || b.ignoresSuffix.Load()) {
		// The start of a file tells its size, and is all of a small one.
		first.Offset, first.Length = 0, -request.Offset
	}
	response, err := b.download(ctx, first)
	if err != nil {
		return nil, err
	}
	if start, end := request.Span(response.Size); request.Offset < 0 && response.Start == 0 && start > 0 {
		if first.Offset < 0 {
			b.ignoresSuffix.Store(true)
		}
		_, _ = io.CopyN(io.Discard, response.Body, 1-request.Offset) // lets the connection be used again
		response.Body.Close()
		return b.Get(ctx, remote.Request{URI: request.URI, Offset: start, Length: end - start, Size: response.Size, Version: response.Version})
	}
	if err := Verify(request, response); err != nil {
		response.Body.Close()
		return nil, err
	}
	return response, nil
}

func (b *backend) download(ctx context.Context, request remote.Request) (*remote.Response, error) {
	answer, err := b.send(ctx, request.URI, func(o *Object) Call { //nolint:bodyclose // the caller does
		call := b.dialect.Download(o, request.Version)
		if span := Range(request); span != "" {
			call.Header.Set("Range", span)
		}
		return call
	})
	if err != nil {
		return nil, err
	}
	if answer.StatusCode == http.StatusRequestedRangeNotSatisfiable {
		answer.Body.Close()
		if request.Size != 0 || Range(request) == "" {
			return nil, remote.Changed(request.URI)
		}
		return b.download(ctx, remote.Request{URI: request.URI}) // an empty file has no range at all
	}
	response := &remote.Response{Body: answer.Body}
	response.ModTime, _ = http.ParseTime(answer.Header.Get("Last-Modified"))
	var isDir bool
	if response.Version, isDir = b.dialect.Downloaded(answer.Header); isDir {
		err = fault.Corrupt("%s: not a regular file", request.URI)
	} else {
		err = SetSpan(response, request.URI, answer.Header.Get("Content-Range"), answer.ContentLength)
	}
	if err != nil {
		answer.Body.Close()
		return nil, err
	}
	return response, nil
}

// ask makes a call whose answer is read whole.
func (b *backend) ask(ctx context.Context, uri string, build func(*Object) Call) (http.Header, []byte, error) {
	response, err := b.send(ctx, uri, build)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPageSize))
	if err != nil {
		return nil, nil, fault.Transient("%s: the answer broke off: %v", uri, err)
	}
	return response.Header, body, nil
}

func (b *backend) Stat(ctx context.Context, uri string) (storage.Entry, error) {
	return Stat(uri, func() (storage.Entry, error) { return b.statKey(ctx, uri) }, func() error {
		_, _, err := b.list(ctx, remote.Listing{URI: uri}, 1)
		return err
	})
}

func (b *backend) statKey(ctx context.Context, uri string) (storage.Entry, error) {
	if s, err := b.locate(ctx, uri, nil); err == nil && s.Key == "" {
		return storage.Entry{}, fault.NotFound("%s: no such bucket or container", uri)
	}
	header, body, err := b.ask(ctx, uri, b.dialect.Stat)
	if err != nil {
		return storage.Entry{}, err
	}
	entry, err := b.dialect.Statted(header, body)
	if err != nil {
		return entry, fmt.Errorf("%s: the answer describes no file: check the endpoint (%w)", uri, err)
	}
	return entry, nil
}

// Stat describes a URI as a file if it is one, and else as a directory if any
// key lies under it. A reader may have the right to only one of the two calls.
func Stat(uri string, asFile func() (storage.Entry, error), asDirectory func() error) (storage.Entry, error) {
	absent := func(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) }
	_, location, _ := strings.Cut(uri, "://")
	var fileErr error
	if strings.Contains(location, "/") && !strings.HasSuffix(uri, "/") {
		var entry storage.Entry
		if entry, fileErr = asFile(); !absent(fileErr) {
			entry.Name = path.Base(location)
			return entry, fileErr
		}
	}
	err := asDirectory()
	if fileErr != nil && absent(err) {
		err = fileErr
	}
	return storage.Entry{Name: path.Base(location), IsDir: true}, err
}

func (b *backend) List(ctx context.Context, listing remote.Listing) ([]storage.Entry, string, error) {
	entries, next, err := b.list(ctx, listing, pageLength)
	if errors.Is(err, fs.ErrNotExist) && b.dialect.HasDirectories() {
		switch entry, statErr := b.statKey(ctx, strings.TrimSuffix(listing.URI, "/")); {
		case entry.IsDir:
			return nil, "", nil
		case errors.Is(statErr, fault.ErrTransient):
			return nil, "", statErr
		}
	}
	return entries, next, err
}

func (b *backend) list(ctx context.Context, listing remote.Listing, limit int) ([]storage.Entry, string, error) {
	var prefix string
	_, body, err := b.ask(ctx, listing.URI, func(o *Object) Call {
		prefix = Prefix(o.Key)
		return b.dialect.List(o, prefix, listing, limit)
	})
	if err != nil {
		return nil, "", err
	}
	keys, next, err := b.dialect.Listed(body)
	if err != nil {
		return nil, "", fmt.Errorf("%s: the answer is no listing: check the endpoint (%w)", listing.URI, err)
	}
	entries, err := Members(listing, prefix, keys, next)
	return entries, next, err
}

// Prefix returns what the keys in a directory begin with.
func Prefix(key string) string {
	if key == "" || strings.HasSuffix(key, "/") {
		return key
	}
	return key + "/"
}

// Members turns a page of whole keys into the entries of a directory.
func Members(listing remote.Listing, prefix string, keys []storage.Entry, next string) ([]storage.Entry, error) {
	uri, token := listing.URI, listing.Token
	if next != "" && next == token {
		return nil, fault.Unsupported("%s: the server cut a listing short and gave no way to go on", uri)
	}
	if len(keys) == 0 && prefix != "" && token+next == "" {
		return nil, fault.NotFound("%s: no such directory", uri)
	}
	var entries []storage.Entry
	for _, entry := range keys {
		isMarker := entry.IsDir || strings.HasSuffix(entry.Name, "/")
		entry.Name = strings.TrimSuffix(strings.TrimPrefix(entry.Name, prefix), "/")
		// The directory's own marker object has an empty name.
		if entry.Name != "" && (!listing.Flat || !isMarker) {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

package router

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
)

// A store sends each URI to the store of its scheme.
type store struct {
	local        storage.Store
	remote       map[string]storage.Store // by scheme
	opened, read *atomic.Int64

	home    string                 // the scheme and the server of a remote table, such as hdfs://nn:8020
	allowed func(path string) bool // by --allow-path
}

func (s *store) route(uri string) (storage.Store, error) {
	scheme := storage.Scheme(uri)
	switch to, known := s.remote[scheme]; {
	case IsLocal(uri):
		return s.local, nil
	case !known:
		return nil, fault.Unsupported("%s: %s:// is not supported; icebergfs reads local files, %s", storage.Redact(uri), scheme, knownSchemes())
	case to == nil:
		return nil, fault.Unsupported("%s: remote files cannot be read without a cache", storage.Redact(uri))
	default:
		return to, nil
	}
}

// complete gives a path with no scheme that of its table, as Hadoop does. Such a
// path is a local one only if the table is local, or --allow-path covers it.
func (s *store) complete(path string) string {
	scheme, server, _ := strings.Cut(s.home, "://")
	switch {
	case s.home == "" || storage.Scheme(path) != "" || s.allowed(path):
		return path
	case strings.HasPrefix(path, "/"):
		return s.home + path
	case strings.HasPrefix(path, server+"/"): // bucket/key, as Arrow writes it
		return scheme + "://" + path
	}
	return path
}

func explainCompleted(path, full string, err error) error {
	if full != path && errors.Is(err, fs.ErrNotExist) {
		return fault.Denied("%s has no scheme, and is not on the table's server (%v); if it is a local file, give --allow-path with its directory", path, err)
	}
	return err
}

// homeOf returns a remote location's scheme and server, or "" for a local one.
func homeOf(location string) string {
	if IsLocal(location) {
		return ""
	}
	scheme, rest, _ := strings.Cut(location, ":/")
	var server string
	if rest, hasServer := strings.CutPrefix(rest, "/"); hasServer {
		server, _, _ = strings.Cut(rest, "/")
	}
	return scheme + "://" + server
}

// Describe implements storage.Describer.
func (s *store) Describe(ctx context.Context, uri string) (string, error) {
	uri = s.complete(uri)
	to, err := s.route(uri)
	if remote, ok := to.(storage.Describer); ok {
		return remote.Describe(ctx, uri)
	}
	return "this machine, as the user that runs icebergfs", err
}

func (s *store) Open(ctx context.Context, uri string) (storage.File, error) {
	full := s.complete(uri)
	to, err := s.route(full)
	if err != nil {
		return nil, err
	}
	s.opened.Add(1)
	f, err := to.Open(ctx, full)
	return f, explainCompleted(uri, full, err)
}

func (s *store) ReadFile(ctx context.Context, uri string, scratch []byte, limit int64) ([]byte, error) {
	full := s.complete(uri)
	to, err := s.route(full)
	if err != nil {
		return nil, err
	}
	s.read.Add(1)
	data, err := to.ReadFile(ctx, full, scratch, limit)
	return data, explainCompleted(uri, full, err)
}

func (s *store) ReadFresh(ctx context.Context, uri string, limit int64) ([]byte, error) {
	to, err := s.route(uri)
	if err != nil {
		return nil, err
	}
	return to.ReadFresh(ctx, uri, limit)
}

func (s *store) Stat(ctx context.Context, uri string) (storage.Entry, error) {
	to, err := s.route(uri)
	if err != nil {
		return storage.Entry{}, err
	}
	return to.Stat(ctx, uri)
}

func (s *store) List(ctx context.Context, uri string) ([]storage.Entry, error) {
	to, err := s.route(uri)
	if err != nil {
		return nil, err
	}
	return to.List(ctx, uri)
}

// ListFlat implements storage.FlatLister.
func (s *store) ListFlat(ctx context.Context, uri string, visit func([]storage.Entry) error) error {
	to, err := s.route(uri)
	if err != nil {
		return err
	}
	return storage.ListFlat(ctx, to, uri, visit)
}

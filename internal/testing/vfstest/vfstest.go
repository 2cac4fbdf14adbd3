// Package vfstest builds small trees in memory, for testing what walks or serves a tree.
package vfstest

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/storage"
	"icebergfs/internal/vfs"
)

// ModTime is the time of every node that this package makes.
var ModTime = time.Date(2026, 8, 25, 10, 15, 0, 123e6, time.UTC)

// A Dir is an immutable directory, listed by name.
type Dir map[string]vfs.Node

// Attr implements vfs.Node.
func (Dir) Attr(context.Context) (vfs.Attr, error) {
	return vfs.Attr{ModTime: ModTime, Immutable: true}, nil
}

// Lookup implements vfs.Dir.
func (d Dir) Lookup(_ context.Context, name string) (vfs.Node, error) {
	if node, ok := d[name]; ok {
		return node, nil
	}
	return nil, fault.NotFound("no %q here", name)
}

// List implements vfs.Dir.
func (d Dir) List(context.Context) (vfs.Listing, error) {
	var entries vfs.Entries
	for _, name := range slices.Sorted(maps.Keys(d)) {
		entries = append(entries, vfs.Entry{Name: name, Kind: vfs.KindOf(d[name])})
	}
	return entries, nil
}

// A Link is a link to that target.
type Link string

// Attr implements vfs.Node.
func (l Link) Attr(context.Context) (vfs.Attr, error) {
	return vfs.Attr{Size: int64(len(l)), ModTime: ModTime}, nil
}

// Target implements vfs.Link.
func (l Link) Target(context.Context) (string, error) { return string(l), nil }

// A File is an immutable file that holds that text.
type File string

// Attr implements vfs.Node.
func (f File) Attr(context.Context) (vfs.Attr, error) {
	return vfs.Attr{Size: int64(len(f)), ModTime: ModTime, Immutable: true}, nil
}

// Version implements vfs.Versioned.
func (f File) Version() vfs.Version { return vfs.Version{Digest: memo.KeyOf("text", f).String()} }

// Open implements vfs.File.
func (f File) Open(context.Context) (storage.File, error) {
	return storage.BytesFile([]byte(f)), nil
}

// A Stream gives Text and then fails with Err, or ends if that is nil.
type Stream struct {
	Text string
	Err  error
}

// Attr implements vfs.Node.
func (Stream) Attr(context.Context) (vfs.Attr, error) {
	return vfs.Attr{ModTime: ModTime, Immutable: true}, nil
}

// OpenStream implements vfs.Stream.
func (s Stream) OpenStream(context.Context) (vfs.StreamReader, error) {
	return streamReader{strings.NewReader(s.Text), s.Err}, nil
}

// AsFile implements vfs.Stream.
func (s Stream) AsFile(context.Context) (vfs.File, error) { return File(s.Text), s.Err }

type streamReader struct {
	text io.Reader
	err  error
}

func (r streamReader) Close() error { return nil }

func (r streamReader) Read(_ context.Context, p []byte) (int, error) {
	n, err := r.text.Read(p)
	if err != nil && r.err != nil {
		err = r.err
	}
	return n, err
}

// A Root makes a directory the top of a tree, and remembers what failed in it.
type Root struct {
	vfs.Dir
	LinkLag time.Duration

	mu       sync.Mutex
	failures []string
}

// Mounted implements vfs.Root.
func (r *Root) Mounted(ctx context.Context, _, subtree string) (vfs.Dir, error) {
	node, _, err := vfs.Walk(ctx, r, subtree+"/")
	dir, _ := node.(vfs.Dir)
	return dir, err
}

// Lag implements vfs.Root.
func (r *Root) Lag() time.Duration { return r.LinkLag }

// Failed implements vfs.Root.
func (r *Root) Failed(operation, path string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, fmt.Sprintf("%s %s: %v", operation, path, err))
}

// Failures returns a line for each call of Failed.
func (r *Root) Failures() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.failures)
}

// Counters implements vfs.Root.
func (r *Root) Counters() map[string]int64 {
	return map[string]int64{"failures": int64(len(r.Failures()))}
}

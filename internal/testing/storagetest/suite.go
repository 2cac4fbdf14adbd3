// Package storagetest checks that a storage.Store keeps the interface's
// promises, and injects faults between a client and a real server.
package storagetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
)

// Noise returns bytes that depend only on the seed.
func Noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data)
	return data
}

// A Backend is a Store with an empty directory that a test can fill.
type Backend struct {
	Store storage.Store
	Dir   string                         // a URI, with no slash at its end
	Put   func(name string, data []byte) // writes or replaces Dir/name by other means
}

// Run checks a backend.
func Run(t *testing.T, b Backend) {
	t.Run("whole files", b.wholeFiles)
	t.Run("ranges", b.ranges)
	t.Run("literal names", b.literalNames)
	t.Run("fresh reads", b.freshReads)
	t.Run("directories", b.directories)
	t.Run("walk", b.walk)
	t.Run("missing files", b.missingFiles)
}

func (b Backend) wholeFiles(t *testing.T) {
	for i, size := range []int{0, 1, 70_000, 1 << 20, 3<<20 + 1} {
		name, want := "whole/"+string(rune('a'+i)), Noise(i, size)
		b.Put(name, want)
		uri, scratch := b.Dir+"/"+name, make([]byte, 1, 100_000)
		for range 2 { // the second may come from a cache
			got, err := b.Store.ReadFile(t.Context(), uri, scratch, int64(size))
			if err != nil || !bytes.Equal(got, want) {
				t.Fatalf("ReadFile of %d bytes gave %d, %v", size, len(got), err)
			}
			if size > 0 && size <= 70_000 && &got[0] != &scratch[0] {
				t.Errorf("ReadFile of %d bytes did not use scratch", size)
			}
			clear(got)
			if _, err := b.Store.ReadFile(t.Context(), uri, nil, int64(size)-1); !errors.Is(err, fault.ErrCorrupt) {
				t.Errorf("ReadFile of %d bytes above its limit gave %v", size, err)
			}
			if got, err := ReadAll(t.Context(), b.Store, uri); err != nil || !bytes.Equal(got, want) {
				t.Errorf("Open and ReadAt of %d bytes gave %d, %v", size, len(got), err)
			}
		}
	}
}

func (b Backend) ranges(t *testing.T) {
	want := Noise(9, 5<<20+123)
	b.Put("ranges", want)
	f, err := b.Store.Open(t.Context(), b.Dir+"/ranges")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	var readers sync.WaitGroup
	for seed := range uint64(6) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 20 {
				offset, p := random.IntN(len(want)+200_000), make([]byte, random.IntN(1<<random.IntN(22))+1)
				n, err := f.ReadAt(t.Context(), p, int64(offset))
				var wantErr error
				if offset+len(p) > len(want) {
					wantErr = io.EOF
				}
				if !errors.Is(err, wantErr) || !bytes.Equal(p[:n], want[min(offset, len(want)):min(offset+len(p), len(want))]) {
					t.Errorf("ReadAt of %d bytes at %d gave %d, %v", len(p), offset, n, err)
				}
			}
		})
	}
	readers.Wait()
	if _, err := f.ReadAt(t.Context(), make([]byte, 1), -1); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("ReadAt before the start gave %v", err)
	}
}

func (b Backend) literalNames(t *testing.T) {
	names := []string{"ts=10%3A00", "a b", "a+b", "a%20b", "é?x#y", "a&b=c@d"}
	for _, name := range names {
		b.Put("odd names/"+name, []byte(name))
	}
	for _, name := range names {
		if got, err := b.Store.ReadFile(t.Context(), b.Dir+"/odd names/"+name, nil, 100); string(got) != name {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
	slices.Sort(names)
	if got := b.list(t, "/odd names"); !slices.Equal(got, names) {
		t.Errorf("List gave %q", got)
	}
}

func (b Backend) freshReads(t *testing.T) {
	uri := b.Dir + "/version-hint.text"
	for _, want := range []string{"9", "10"} {
		b.Put("version-hint.text", []byte(want))
		if _, err := b.Store.ReadFile(t.Context(), uri, nil, 10); err != nil {
			t.Error(err)
		}
		if got, err := b.Store.ReadFresh(t.Context(), uri, 10); string(got) != want {
			t.Errorf("ReadFresh gave %q, %v; want %s", got, err, want)
		}
		entry, err := b.Store.Stat(t.Context(), uri)
		if err != nil || entry.Name != "version-hint.text" || entry.IsDir || entry.Size != int64(len(want)) || entry.ModTime.IsZero() {
			t.Errorf("Stat gave %+v, %v", entry, err)
		}
	}
}

func (b Backend) directories(t *testing.T) {
	for _, name := range []string{"dir/file", "dir/sub/deep/file", "dir-neighbour/file"} {
		b.Put(name, []byte("x"))
	}
	for _, dir := range []string{"/dir", "/dir/"} {
		if got := b.list(t, dir); !slices.Equal(got, []string{"file", "sub/"}) {
			t.Errorf("List of %s gave %q", dir, got)
		}
		if entry, err := b.Store.Stat(t.Context(), b.Dir+dir); err != nil || !entry.IsDir || entry.Name != "dir" {
			t.Errorf("Stat of %s gave %+v, %v", dir, entry, err)
		}
	}
	if _, err := b.Store.Open(t.Context(), b.Dir+"/dir"); err == nil {
		t.Error("Open accepts a directory")
	}
}

func (b Backend) list(t *testing.T, dir string) (names []string) {
	entries, err := b.Store.List(t.Context(), b.Dir+dir)
	if err != nil {
		t.Error(err)
	}
	for _, entry := range entries {
		if entry.IsDir {
			entry.Name += "/"
		}
		names = append(names, entry.Name)
	}
	slices.Sort(names)
	return names
}

func (b Backend) walk(t *testing.T) {
	want := []string{"a/b/deep 1", "a/near 1", "top 1"}
	for _, file := range want {
		b.Put("walk/"+strings.Fields(file)[0], []byte("x"))
	}
	b.Put("walk-not/file", nil)
	var got []string
	err := storage.Walk(t.Context(), b.Store, b.Dir+"/walk", func(files []storage.Entry) error {
		for _, file := range files {
			got = append(got, fmt.Sprint(file.Name, " ", file.Size))
		}
		return nil
	})
	slices.Sort(got)
	if !slices.Equal(got, want) || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func (b Backend) missingFiles(t *testing.T) {
	b.Put("missing-not", []byte("x"))
	for _, uri := range []string{b.Dir + "/missing", b.Dir + "/missing-not/below"} {
		errs := map[string]error{}
		_, errs["Open"] = b.Store.Open(t.Context(), uri)
		_, errs["ReadFile"] = b.Store.ReadFile(t.Context(), uri, nil, 1)
		_, errs["ReadFresh"] = b.Store.ReadFresh(t.Context(), uri, 1)
		_, errs["Stat"] = b.Store.Stat(t.Context(), uri)
		_, errs["List"] = b.Store.List(t.Context(), uri)
		for call, err := range errs {
			if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), uri) {
				t.Errorf("%s of %s gave %v", call, uri, err)
			}
		}
	}
}

//go:build integration

package fusefs_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"

	"icebergfs/fusefs"
	"icebergfs/internal/testing/vfstest"
)

const chunkSize = 16 << 10

// chunked is a storage.Lazy that notes what it is asked for.
type chunked struct {
	data []byte

	mu    sync.Mutex
	built map[int64]bool
	reads int
}

func (c *chunked) Size() int64  { return int64(len(c.data)) }
func (c *chunked) Close() error { return nil }

func (c *chunked) ReadAt(_ context.Context, p []byte, offset int64) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reads++
	for i := offset / chunkSize; i*chunkSize < offset+int64(len(p)); i++ {
		c.built[i] = true
	}
	return copy(p, c.data[offset:]), nil
}

func (c *chunked) Ready(offset, limit int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	end := offset
	for c.built[end/chunkSize] {
		end = (end/chunkSize + 1) * chunkSize
	}
	return min(end-offset, limit)
}

func (c *chunked) work() (built, reads int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.built), c.reads
}

func mountChunked(t *testing.T) (mounted, *chunked) {
	c := &chunked{data: make([]byte, 20*chunkSize+77), built: map[int64]bool{}}
	must(rand.NewChaCha8([32]byte{}).Read(c.data))
	return mount(t, vfstest.Dir{"a": fileOf(c)}, fusefs.Options{}), c
}

func TestAFirstPassBuildsOnlyWhatIsReadAndTheSecondAsksForNothing(t *testing.T) {
	m, c := mountChunked(t)
	pass := func() (built, reads int) {
		file := must(os.Open(m.path("a")))
		for _, span := range [][2]int{{5, 100}, {105, chunkSize - 200}, {7*chunkSize + 1, 9000}, {20 * chunkSize, 77}} {
			got := make([]byte, span[1])
			if must(file.ReadAt(got, int64(span[0]))); !bytes.Equal(got, c.data[span[0]:][:span[1]]) {
				t.Errorf("wrong bytes at %d", span[0])
			}
		}
		file.Close()
		eventually(t, "the file is closed", func() bool { return m.Counters()["fuse_open_handles"] == 0 })
		return c.work()
	}
	built, reads := pass()
	if builtAgain, readsAgain := pass(); built != 3 || builtAgain != 3 || readsAgain != reads {
		t.Errorf("%d chunks were built in %d reads, and after the second pass %d in %d", built, reads, builtAgain, readsAgain)
	}
	if !slices.Equal(must(os.ReadFile(m.path("a"))), c.data) {
		t.Error("the stored pages and the rest are not the file")
	}
}

func TestAFileCanBeMappedInItsFirstPass(t *testing.T) {
	m, c := mountChunked(t)
	file := must(os.Open(m.path("a")))
	defer file.Close()
	must(file.Read(make([]byte, 5000)))
	mapped := must(syscall.Mmap(int(file.Fd()), 0, len(c.data), syscall.PROT_READ, syscall.MAP_SHARED))
	defer func() { _ = syscall.Munmap(mapped) }()
	// A fault in Go's own code would hold up the collector, and so this process's server. The kernel takes it in a write.
	copied := m.dir + ".copy"
	if err := os.WriteFile(copied, mapped, 0o600); err != nil || !bytes.Equal(must(os.ReadFile(copied)), c.data) {
		t.Errorf("the mapping has other bytes: %v", err)
	}
}

package fusefs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fuse"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
	"icebergfs/internal/testing/vfstest"
)

// These ask the file system as the kernel would, and need no mount.

func unmounted(t *testing.T) *fileSystem {
	f, err := newFileSystem(&vfstest.Root{Dir: vfstest.Dir{}}, "/mnt", Options{MaxInodes: 10})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestTheErrnoOfAFailedRead(t *testing.T) {
	f := unmounted(t)
	top, _ := f.inodes.get(fuse.FUSE_ROOT_ID)
	for err, want := range map[error]syscall.Errno{
		fs.ErrNotExist: syscall.ESTALE, fault.Invalid("a"): syscall.EINVAL, fault.Transient("b"): syscall.EIO, fault.NoMemory("c"): syscall.ENOMEM,
		fmt.Errorf("d: %w", fs.ErrPermission): syscall.EACCES, errors.New("e"): syscall.EIO, syscall.EAGAIN: syscall.EIO,
	} {
		if got := f.failedOnContents(t.Context(), "read", top, err); got != fuse.Status(want) {
			t.Errorf("%v gives %v, want %v", err, got, want)
		}
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	if got := f.failed(interrupted, "read", "a", errors.New("f")); got != fuse.EINTR {
		t.Errorf("an interrupted call gives %v", got)
	}
}

type padded struct{ storage.File }

func (padded) Holes() []storage.Range {
	return []storage.Range{{Start: 2, End: 5}, {Start: 8, End: 10}}
}

func TestSeekingHolesAndData(t *testing.T) {
	f := unmounted(t)
	handle := f.handles.add(&fileHandle{contents: padded{storage.BytesFile(make([]byte, 10))}})
	const none = -1
	for whence, wanted := range map[uint32][]int{
		seekData: {0, 1, 5, 5, 5, 5, 6, 7, none, none, none},
		seekHole: {2, 2, 2, 3, 4, 8, 8, 8, 8, 9, none},
	} {
		for offset, want := range wanted {
			var out fuse.LseekOut
			status := f.Lseek(nil, &fuse.LseekIn{Fh: handle, Offset: uint64(offset), Whence: whence}, &out)
			if (status == fuse.Status(syscall.ENXIO)) != (want == none) || want != none && out.Offset != uint64(want) {
				t.Errorf("seek %d from %d: got %d, %v; want %d", whence, offset, out.Offset, status, want)
			}
		}
	}
}

func TestAReaderThatGoesByAnOldSizeIsCaught(t *testing.T) {
	w := &watch{oldSize: 1000}
	if _, err := w.limit(make([]byte, 1000), 0); err == nil {
		t.Error("a read of exactly the old size passed")
	}
	for _, step := range []struct {
		offset, length int
		wouldFailClose bool
	}{{0, 999, false}, {999, 1, true}, {1000, 4096, false}} {
		got, err := w.limit(make([]byte, 4096), int64(step.offset))
		if err != nil || len(got) != step.length || (w.reached.Load() && !w.passed.Load()) != step.wouldFailClose {
			t.Errorf("a buffered read at %d: %d bytes, %v", step.offset, len(got), err)
		}
	}
}

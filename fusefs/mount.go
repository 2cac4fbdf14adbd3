// Package fusefs shows a tree to the kernel as a read-only FUSE file system. It
// owns inodes, handles, errno and kernel caching, and knows nothing of Iceberg.
//
// It speaks go-fuse's raw protocol and not its node API, which would keep a
// second tree beside ours at several times the memory for each inode.
package fusefs

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/process/mountpoint"
	"icebergfs/internal/vfs"
)

const (
	defaultMaxInodes = 200_000

	// maxRead is the most that the kernel asks for in one request.
	maxRead = 1 << 20

	// maxReadAheads is how many read-ahead requests may be in flight. With the
	// default of 12, a few stalled readers would hold up all the others.
	maxReadAheads = 256
)

// Options configure a mount. The zero value is a private mount of the whole tree.
type Options struct {
	// Path is the directory of the tree to show. Links in it are followed once,
	// when mounting, so "current" stays on one snapshot.
	Path string

	// AllowOther lets every user read the mount, with the mounter's credentials.
	AllowOther bool

	// Name is what mount and df show as the device.
	Name string

	// MaxInodes is the number of looked-up names, about 250 bytes each, above
	// which the kernel is asked to forget the oldest. The default is 200,000.
	MaxInodes int

	// Logger receives warnings, and every request at [slog.LevelDebug]. The
	// default discards them.
	Logger *slog.Logger
}

// A Server serves one mount.
type Server struct {
	dir   string
	fuse  *fuse.Server
	files *fileSystem
	done  chan struct{}
}

// Mount shows fsys at dir. It returns once the mount answers. The caller closes
// fsys after the mount has ended.
//
// fsys may be any file system that is safe for concurrent use. Its directories,
// regular files and links are shown, with fixed read-only permissions. Only for
// one that snapshotview.Open returned does the kernel keep what it has read,
// and only there can a slow call be interrupted.
//
// A dir of the form /dev/fd/N names a /dev/fuse descriptor that a privileged
// process has mounted already.
func Mount(dir string, fsys fs.FS, options Options) (*Server, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.MaxInodes = cmp.Or(options.MaxInodes, defaultMaxInodes)
	root, err := vfs.FromFS(fsys, options.Logger)
	if err != nil {
		return nil, err
	}
	files, err := newFileSystem(root, dir, options)
	if err != nil {
		return nil, err
	}
	server, err := fuse.NewServer(files, dir, &fuse.MountOptions{
		Name:                 "icebergfs",
		FsName:               cmp.Or(options.Name, "icebergfs"),
		Options:              []string{"ro"},
		AllowOther:           options.AllowOther,
		DirectMount:          !mountpoint.IsDescriptor(dir),
		MaxWrite:             maxRead,
		MaxBackground:        maxReadAheads,
		DisableXAttrs:        true,
		DisableSplice:        true,
		EnableSymlinkCaching: true,
		ExtraCapabilities:    fuse.CAP_READDIRPLUS_AUTO | fuse.CAP_DIRECT_IO_ALLOW_MMAP,
		// A file's pages are kept for ever or not at all, so the kernel need not watch its size and time.
		ExplicitDataCacheControl: true,
		Debug:                    options.Logger.Enabled(context.Background(), slog.LevelDebug),
		Logger:                   slog.NewLogLogger(options.Logger.Handler(), slog.LevelDebug),
		PanicHandler:             files.panicked,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot mount on %s: %w", dir, err)
	}
	s := &Server{dir: dir, fuse: server, files: files, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		server.Serve()
	}()
	if err := server.WaitMount(); err != nil {
		_ = s.Unmount() // the first failure is the one to tell
		return nil, fmt.Errorf("cannot mount on %s: %w", dir, err)
	}
	return s, nil
}

// Unmount ends the mount. While a process uses it, Unmount fails with
// [syscall.EBUSY] and the mount goes on.
func (s *Server) Unmount() error {
	select {
	case <-s.done:
		return nil
	default:
	}
	if err := s.fuse.Unmount(); err != nil {
		// go-fuse passes on only what fusermount printed.
		if strings.Contains(err.Error(), "busy") {
			err = syscall.EBUSY
		}
		return fmt.Errorf("cannot unmount %s: %w", s.dir, err)
	}
	s.Wait()
	return nil
}

// Wait returns when the mount has ended, through Unmount or from outside.
func (s *Server) Wait() {
	<-s.done
}

// Counters returns the mount's own counters and gauges by name.
func (s *Server) Counters() map[string]int64 {
	figures := &s.files.metrics
	figures.Counter(metrics.FuseInodes).Store(int64(s.files.inodes.len()))
	figures.Counter(metrics.FuseOpenHandles).Store(int64(s.files.handles.len()))
	return figures.Values(metrics.OfMount)
}

// subtree finds the directory to show, and its path with no links in it.
func subtree(ctx context.Context, root vfs.Root, mountPoint, path string) (vfs.Dir, string, error) {
	node, realPath, err := vfs.Walk(ctx, root, path)
	if err != nil {
		return nil, "", err
	}
	if vfs.KindOf(node) != vfs.KindDir {
		return nil, "", fault.Invalid("%q is a file, and only a directory can be mounted", path)
	}
	dir, err := root.Mounted(ctx, mountPoint, realPath)
	return dir, realPath, err
}

//go:build integration

package fusefs_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"icebergfs/fusefs"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
	"icebergfs/internal/testing/vfstest"
	"icebergfs/internal/vfs"
)

// patience bounds waits for what should happen at once.
const patience = 30 * time.Second

type mounted struct {
	*fusefs.Server
	dir  string
	root *vfstest.Root
}

func mount(t testing.TB, top vfs.Dir, options fusefs.Options) mounted {
	t.Helper()
	root := &vfstest.Root{Dir: top}
	m := mountFS(t, vfs.NewFS(root), options)
	m.root = root
	return m
}

func mountFS(t testing.TB, fsys fs.FS, options fusefs.Options) mounted {
	t.Helper()
	m := mounted{dir: t.TempDir()}
	var err error
	if m.Server, err = fusefs.Mount(m.dir, fsys, options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { eventually(t, "the mount ends", func() bool { return m.Unmount() == nil }) })
	return m
}

func (m mounted) path(name string) string { return filepath.Join(m.dir, name) }

// sh runs a script in the mount, and returns its output and its errors together.
func (m mounted) sh(t testing.TB, script string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	output, err := exec.CommandContext(ctx, "sh", "-c", `cd "$0" && `+script, m.dir).CombinedOutput()
	return string(output), err
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A file is a vfs.File made of its answers.
type file struct {
	attr vfs.Attr
	open func(context.Context) (storage.File, error)
}

func (f file) Attr(context.Context) (vfs.Attr, error)         { return f.attr, nil }
func (f file) Open(ctx context.Context) (storage.File, error) { return f.open(ctx) }

// A changing directory is whatever was last stored in it.
type changing struct {
	atomic.Pointer[vfstest.Dir]
	identity string
}

func (c *changing) Attr(context.Context) (vfs.Attr, error) {
	return vfs.Attr{Identity: c.identity}, nil
}

func (c *changing) List(ctx context.Context) (vfs.Listing, error) { return c.Load().List(ctx) }

func (c *changing) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	return c.Load().Lookup(ctx, name)
}

type movingLink struct{ atomic.Value }

func (*movingLink) Attr(context.Context) (vfs.Attr, error)   { return vfs.Attr{}, nil }
func (l *movingLink) Target(context.Context) (string, error) { return l.Load().(string), nil }

func table() vfstest.Dir {
	return vfstest.Dir{
		"snapshots": vfstest.Dir{
			"1": vfstest.Dir{"a": vfstest.File("one")},
			"2": vfstest.Dir{"a": vfstest.File("two"), "empty": vfstest.File("")},
		},
		"tags":    vfstest.Dir{"first": vfstest.Link("../snapshots/1")},
		"current": vfstest.Link("snapshots/2"),
	}
}

func inodeNumber(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

func TestMountPassesFstest(t *testing.T) {
	m := mount(t, table(), fusefs.Options{})
	if err := fstest.TestFS(os.DirFS(m.dir), "snapshots/2/a", "tags/first"); err != nil {
		t.Fatal(err)
	}
	if info := must(os.Stat(m.path("tags/first/a"))); !info.ModTime().Equal(vfstest.ModTime) || info.Mode() != 0o444 {
		t.Errorf("stat gives %v", info)
	}
	eventually(t, "every handle is closed", func() bool { return m.Counters()["fuse_open_handles"] == 0 })
}

func TestWritesAreRefused(t *testing.T) {
	m := mount(t, table(), fusefs.Options{})
	for name, err := range map[string]error{
		"write":  os.WriteFile(m.path("current/a"), nil, 0o644),
		"create": os.WriteFile(m.path("new"), nil, 0o644),
		"mkdir":  os.Mkdir(m.path("new"), 0o755),
		"remove": os.Remove(m.path("current/a")),
		"rename": os.Rename(m.path("current"), m.path("new")),
		"chmod":  os.Chmod(m.path("current/a"), 0o777),
	} {
		if !errors.Is(err, syscall.EROFS) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestACommitShowsAtOnce(t *testing.T) {
	current, snapshots := new(movingLink), new(changing)
	current.Store("snapshots/1")
	snapshots.Store(&vfstest.Dir{"1": vfstest.Dir{"a": vfstest.File("one")}})
	m := mount(t, vfstest.Dir{"current": current, "snapshots": snapshots}, fusefs.Options{})
	const look = "cat current/a; ls snapshots; test -e snapshots/2 || echo no 2"
	if got, _ := m.sh(t, look); got != "one1\nno 2\n" {
		t.Errorf("before: %q", got)
	}
	snapshots.Store(&vfstest.Dir{"1": vfstest.Dir{"a": vfstest.File("one")}, "2": vfstest.Dir{"a": vfstest.File("two")}})
	current.Store("snapshots/2")
	if got, _ := m.sh(t, look); got != "two1\n2\n" {
		t.Errorf("after: %q", got)
	}
}

func TestALinkThatMayLagIsKeptAndStillMoves(t *testing.T) {
	for lag, staysPut := range map[time.Duration]bool{time.Hour: true, 10 * time.Millisecond: false} {
		current := new(movingLink)
		current.Store("short")
		m := mountFS(t, vfs.NewFS(&vfstest.Root{Dir: vfstest.Dir{"current": current}, LinkLag: lag}), fusefs.Options{})
		must(os.Readlink(m.path("current")))
		current.Store("a/longer/target")
		if !staysPut {
			eventually(t, "the link moves", func() bool { return must(os.Readlink(m.path("current"))) == "a/longer/target" })
		} else if got := must(os.Readlink(m.path("current"))); got != "short" {
			t.Errorf("the kernel asked again, and got %q", got)
		}
	}
}

func TestATableMadeAgainHasNewInodes(t *testing.T) {
	namespace := new(changing)
	create := func(identity string) {
		table := &changing{identity: identity}
		table.Store(&vfstest.Dir{"a": vfstest.File(identity)})
		namespace.Store(&vfstest.Dir{"table": table})
	}
	create("old")
	m := mount(t, namespace, fusefs.Options{})
	must(os.ReadFile(m.path("table/a")))
	before := inodeNumber(must(os.Stat(m.path("table/a"))))
	create("new")
	eventually(t, "the new table shows", func() bool { return string(must(os.ReadFile(m.path("table/a")))) == "new" })
	if inodeNumber(must(os.Stat(m.path("table/a")))) == before {
		t.Error("the inode number was kept")
	}
}

func TestAnOutdatedFileIsLookedUpAgainAtOpen(t *testing.T) {
	var latest atomic.Value
	dir := new(changing)
	publish := func(text string) {
		latest.Store(text)
		dir.Store(&vfstest.Dir{"a": file{vfs.Attr{Size: 3, Immutable: true, Identity: text}, func(ctx context.Context) (storage.File, error) {
			if latest.Load() != text {
				return nil, syscall.ESTALE
			}
			return vfstest.File(text).Open(ctx)
		}}})
	}
	publish("old")
	m := mount(t, dir, fusefs.Options{})
	held := must(os.Open(m.path("a")))
	defer held.Close()
	publish("new")
	if got := string(must(os.ReadFile(m.path("a")))) + string(must(io.ReadAll(held))); got != "newold" {
		t.Errorf("a new and an old opener read %q", got)
	}
}

func TestInodeNumbersAreStable(t *testing.T) {
	const numbers = "find . -printf '%i %p\n'"
	first := must(mount(t, table(), fusefs.Options{}).sh(t, numbers))
	m := mount(t, table(), fusefs.Options{})
	must(os.Stat(m.path("current/empty")))
	if second := must(m.sh(t, numbers)); first != second {
		t.Errorf("first mount:\n%ssecond mount:\n%s", first, second)
	}
	if statted := must(m.sh(t, "find . -exec stat -c '%i %n' {} +")); first != statted {
		t.Errorf("from listings:\n%sfrom stat:\n%s", first, statted)
	}
}

func TestErrorsBecomeErrnosAndAreRecorded(t *testing.T) {
	for errno, errs := range map[syscall.Errno][]error{
		syscall.EINVAL:  {fault.Invalid("why")},
		syscall.EACCES:  {fault.Denied("why")},
		syscall.ENOTSUP: {fault.Unsupported("why"), syscall.ENOSYS},
		syscall.ENOSPC:  {fault.NoSpace("why")},
		syscall.ESTALE:  {fault.Stale("why"), fault.NotFound("why")},
		syscall.EIO:     {fault.Corrupt("why"), fault.Transient("why"), errors.New("why"), context.Canceled},
	} {
		for _, cause := range errs {
			broken := file{open: func(context.Context) (storage.File, error) { return nil, cause }}
			m := mount(t, vfstest.Dir{"dir": vfstest.Dir{"broken": broken}}, fusefs.Options{})
			if _, err := os.Open(m.path("dir/broken")); !errors.Is(err, errno) {
				t.Errorf("%v gives %v, want %v", cause, err, errno)
			}
			if got := m.root.Failures(); !slices.Contains(got, "open dir/broken: "+cause.Error()) {
				t.Errorf("%v is recorded as %q", cause, got)
			}
		}
	}
}

func TestAPanicFailsOneRequest(t *testing.T) {
	m := mount(t, vfstest.Dir{"bad": file{}, "good": vfstest.File("fine")}, fusefs.Options{})
	if _, err := os.Open(m.path("bad")); !errors.Is(err, syscall.EIO) || len(m.root.Failures()) != 1 {
		t.Errorf("got %v, recorded %q", err, m.root.Failures())
	}
	must(os.ReadFile(m.path("good")))
}

func TestPathMountsASubtree(t *testing.T) {
	m := mount(t, table(), fusefs.Options{Path: "current/"})
	if got := must(m.sh(t, "ls; cat a")); got != "a\nempty\ntwo" {
		t.Errorf("got %q", got)
	}
	m = mount(t, table(), fusefs.Options{Path: "tags"})
	if _, err := os.Stat(m.path("first")); !errors.Is(err, syscall.ENOTSUP) {
		t.Errorf("a link out of the mount: %v", err)
	}
	_, err := fusefs.Mount(t.TempDir(), vfs.NewFS(m.root), fusefs.Options{Path: "current/a"})
	if !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("mounting a file: %v", err)
	}
}

func TestABusyMountStays(t *testing.T) {
	m := mount(t, table(), fusefs.Options{})
	open := must(os.Open(m.path("current/a")))
	defer open.Close()
	if err := m.Unmount(); !errors.Is(err, syscall.EBUSY) {
		t.Errorf("got %v", err)
	}
	must(os.ReadFile(m.path("tags/first/a")))
}

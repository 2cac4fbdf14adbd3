// Package mounttest runs the real icebergfs binary, and mounts with it, for tests.
package mounttest

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"icebergfs/internal/process/mountpoint"
	"icebergfs/internal/testing/servertest"
)

// Patience bounds the wait for anything that should be quick, so that a hang fails a test.
const Patience = 2 * time.Minute

const program = "./cmd/icebergfs"

// Source is another checkout to build the binary from, if it is set before the first test.
var Source string

// builds holds, by binary, the function that builds it once.
var builds sync.Map

// Binary returns the path of bin/icebergfs, which it builds at the first call.
func Binary(t testing.TB) string {
	t.Helper()
	return build(t, "icebergfs", program)
}

// Adopt builds bin/adopt, which makes tables of other writers' files.
func Adopt(t testing.TB) {
	t.Helper()
	build(t, "adopt", "./scripts/conformance/adopt")
}

func build(t testing.TB, name, pkg string, flags ...string) string {
	t.Helper()
	root := cmp.Or(Source, servertest.Root(t))
	binary := filepath.Join(root, "bin", name)
	// The lock keeps the tests of two packages from writing the file at once.
	// It is on a directory, since the go command takes locks of its own on files.
	command := exec.Command("flock", slices.Concat([]string{root, "go", "build", "-o", binary}, flags, []string{pkg})...)
	command.Dir, command.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	once, _ := builds.LoadOrStore(binary, sync.OnceValues(command.CombinedOutput))
	if output, err := once.(func() ([]byte, error))(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, output)
	}
	return binary
}

// Command returns a command for the binary, in servertest.Env.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	command := servertest.Command(Binary(t), args...)
	command.Env = append(command.Env, "NOTIFY_SOCKET=")
	return command
}

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs the binary to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, args...))
}

// Finish runs any command to its end. Only one that cannot start, or that
// outlasts Patience, fails the test.
func Finish(t testing.TB, command *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr, command.WaitDelay = &stdout, &stderr, 5*time.Second
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(Patience, func() { _ = command.Process.Kill() })
	_ = command.Wait() // the status says it all
	if !watchdog.Stop() {
		t.Fatalf("%s hung\n%s", command, &stderr)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// A Mounted is a running `icebergfs mount -f`.
type Mounted struct {
	Dir     string
	Process *os.Process

	logFile string
	ended   chan struct{}
	status  int
}

// Mount mounts a source on a new directory until the test ends.
func Mount(t testing.TB, source string, flags ...string) *Mounted {
	t.Helper()
	return MountEnv(t, nil, source, flags...)
}

// MountEnv is Mount with more environment variables, each KEY=VALUE.
func MountEnv(t testing.TB, env []string, source string, flags ...string) *Mounted {
	t.Helper()
	return mount(t, Binary(t), env, source, flags)
}

// MountInSlots is Mount by a binary that gives slots to small files too.
func MountInSlots(t testing.TB, source string) *Mounted {
	t.Helper()
	return mount(t, build(t, "icebergfs-allslots", program, "-tags", "allslots"), nil, source, nil)
}

func mount(t testing.TB, binary string, env []string, source string, flags []string) *Mounted {
	t.Helper()
	m := &Mounted{Dir: t.TempDir(), logFile: filepath.Join(t.TempDir(), "log"), ended: make(chan struct{})}
	log, err := os.Create(m.logFile)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	command := servertest.Command(binary, append([]string{"mount", "-f", source, m.Dir}, flags...)...)
	command.Env = slices.Concat(command.Env, []string{"NOTIFY_SOCKET="}, env)
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	m.Process = command.Process
	go func() {
		defer close(m.ended)
		_ = command.Wait() // the status says it all
		m.status = command.ProcessState.ExitCode()
	}()
	t.Cleanup(func() { m.cleanUp(t) })
	Eventually(t, "the mount is ready", func() bool {
		select {
		case <-m.ended:
			t.Fatalf("mounting %s failed with status %d", source, m.status)
		default:
		}
		return strings.Contains(m.Log(), "msg=mounted")
	})
	return m
}

func (m *Mounted) cleanUp(t testing.TB) {
	_ = m.Process.Signal(syscall.SIGTERM) // it may have ended already
	select {
	case <-m.ended:
	case <-time.After(Patience):
		t.Error("the mount ignored SIGTERM")
		_ = m.Process.Signal(syscall.SIGQUIT) // which logs its goroutines
		<-m.ended
	}
	if IsMounted(t, m.Dir) {
		if err := mountpoint.Unmount(m.Dir, true); err != nil {
			t.Error(err)
		}
	}
	if log := m.Log(); t.Failed() {
		t.Logf("the mount's log ends:\n%s", log[max(0, len(log)-8000):])
	}
}

// Path returns the absolute path of a name in the mount.
func (m *Mounted) Path(names ...string) string {
	return filepath.Join(append([]string{m.Dir}, names...)...)
}

// Read returns the text of a file in the mount.
func (m *Mounted) Read(t testing.TB, names ...string) string {
	t.Helper()
	text, err := os.ReadFile(m.Path(names...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Log returns what the process has printed so far.
func (m *Mounted) Log() string {
	text, _ := os.ReadFile(m.logFile)
	return string(text)
}

// Wait returns the exit status once the process has ended, or -1 if a signal ended it.
func (m *Mounted) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-m.ended:
	case <-time.After(Patience):
		t.Fatal("the mount's process did not end")
	}
	return m.status
}

// IsMounted reports whether an icebergfs, dead or alive, is mounted on dir.
func IsMounted(t testing.TB, dir string) bool {
	t.Helper()
	mount, _, err := mountpoint.Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	return mount != nil
}

// Eventually waits until done reports true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	Within(t, Patience, what, done)
}

// Within is Eventually for something slow.
func Within(t testing.TB, limit time.Duration, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			t.Fatalf("gave up waiting until %s", what)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

package copying_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/copying"
	"icebergfs/internal/testing/vfstest"
	"icebergfs/internal/vfs"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A source is a directory whose files have their text for a version.
type source struct {
	vfstest.Dir
	during func(name string) error // runs while that file is being written
}

func files(namesAndTexts ...string) *source {
	s := &source{Dir: vfstest.Dir{}, during: func(string) error { return nil }}
	for pair := range slices.Chunk(namesAndTexts, 2) {
		s.Dir[pair[0]] = vfstest.File(pair[1])
	}
	return s
}

func (s *source) Export(_ context.Context, name string) (*vfs.Export, error) {
	text := string(s.Dir[name].(vfstest.File))
	return &vfs.Export{Version: text, ModTime: vfstest.ModTime, Write: func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, s.during(name))
	}}, nil
}

func run(t *testing.T, root vfs.Dir, path, dest string, options copying.Options) (copying.Result, error) {
	job, err := copying.Begin(dest, options)
	if err != nil {
		return copying.Result{}, err
	}
	return job.Run(t.Context(), root, path)
}

func (s *source) copyTo(t *testing.T, dest string, options copying.Options, want copying.Result) {
	t.Helper()
	got, err := run(t, vfstest.Dir{"view": s}, "view", dest, options)
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %+v and %v, want %+v", got, err, want)
	}
}

// contents returns every file that has any bytes, hidden ones too, as Polars sees a directory.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		if len(text) > 0 {
			found[name] = string(text)
		}
		return err
	}))
	return found
}

func expectNames(t *testing.T, dir string, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(contents(t, dir))); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

var deleting = copying.Options{Delete: true}

func TestADestinationThatWasCopiedIsStillKnown(t *testing.T) {
	first, second := t.TempDir(), filepath.Join(t.TempDir(), "second")
	files("kept", "1", "lost", "2", "edited", "3").copyTo(t, first, deleting, copying.Result{Copied: 3})
	check(t, os.CopyFS(second, os.DirFS(first)))
	check(t, os.WriteFile(filepath.Join(second, "edited"), []byte("4"), 0o600))

	later := files("kept", "1", "new", "5")
	later.copyTo(t, second, copying.Options{}, copying.Result{Copied: 1, Unchanged: 1, Outdated: 1, Doubtful: []string{"edited"}})
	later.copyTo(t, second, deleting, copying.Result{Unchanged: 2, Deleted: 1, Doubtful: []string{"edited"}})
	expectNames(t, second, "edited", "kept", "new")

	check(t, os.Remove(filepath.Join(second, "edited")))
	later.copyTo(t, second, deleting, copying.Result{Unchanged: 2})
	if records, _ := os.ReadDir(filepath.Join(second, ".icebergfs-cp/written-v2")); len(records) != 2 {
		t.Errorf("two files have the records %v", records)
	}
}

func TestARecordOfVersion1IsHonoured(t *testing.T) {
	dest, written := t.TempDir(), time.Unix(1700000000, 5)
	var record []byte
	for _, name := range []string{"kept", "lost", "touched"} {
		check(t, os.WriteFile(filepath.Join(dest, name), []byte("1"), 0o600))
		if name != "touched" {
			check(t, os.Chtimes(filepath.Join(dest, name), written, written))
		}
		record = fmt.Appendf(record, `{"path":%q,"version":"1","size":1,"modified_ns":%d}`+"\n", name, written.UnixNano())
	}
	check(t, os.Mkdir(filepath.Join(dest, ".icebergfs-cp"), 0o700))
	check(t, os.WriteFile(filepath.Join(dest, ".icebergfs-cp/written-v1"), append(record, `{"path":"cut`...), 0o600))
	files("kept", "1").copyTo(t, dest, deleting, copying.Result{Unchanged: 1, Deleted: 1, Doubtful: []string{"touched"}})
	expectNames(t, dest, "kept", "touched")
}

func TestWhatIsNoLocalPathIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for dest, want := range map[string]string{
		"s3://lake/out/": "aws s3 sync", "s3:/lake": "aws s3 sync", "file:///out": "this machine", "me@host:out": "rsync",
		"-": "icebergfs cat", "/dev/null": "icebergfs cat", "": "empty",
	} {
		if _, err := copying.Begin(dest, copying.Options{}); !errors.Is(err, fs.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", dest, err)
		}
	}
	files("a", "1").copyTo(t, "2026-08-25T10:15", copying.Options{}, copying.Result{Copied: 1})
}

func TestOnlyAbandonedPartialsAreRemoved(t *testing.T) {
	dest, s := t.TempDir(), files("a", "1", "b", "2")
	check(t, os.WriteFile(filepath.Join(dest, ".icebergfs-partial-KILLED"), []byte("half"), 0o600))
	s.during = func(name string) (err error) {
		if name == "a" {
			_, err = run(t, s, "b", dest, copying.Options{})
		}
		return err
	}
	_, err := run(t, s, "a", dest, copying.Options{})
	check(t, err)
	expectNames(t, dest, "a", "b")
}

func TestTwoCopiesCannotShareADirectory(t *testing.T) {
	dest, s := t.TempDir(), files("a", "1")
	s.during = func(string) error {
		if _, err := run(t, vfstest.Dir{"view": files("b", "2")}, "view", dest, deleting); !errors.Is(err, fault.ErrTransient) {
			t.Errorf("the second copy gave %v", err)
		}
		return nil
	}
	s.copyTo(t, dest, deleting, copying.Result{Copied: 1})
}

func TestChecksumsExistOnlyWhileTheCopyIsWhole(t *testing.T) {
	dest := t.TempDir()
	options := copying.Options{Checksums: filepath.Join(dest, "SUMS")}
	files("a", "1").copyTo(t, dest, options, copying.Result{Copied: 1})
	s := files("a", "1", `b\ c`, "2")
	s.copyTo(t, dest, options, copying.Result{Copied: 1, Unchanged: 1})
	verify := exec.Command("sha256sum", "--strict", "-c", "SUMS")
	verify.Dir = dest
	if output, err := verify.CombinedOutput(); err != nil || strings.Count(string(output), ": OK") != 2 {
		t.Errorf("sha256sum said %s: %v", output, err)
	}

	s.Dir["d"], s.during = vfstest.File("3"), func(string) error { return errors.New("broken") }
	if _, err := run(t, vfstest.Dir{"view": s}, "view", dest, options); err == nil {
		t.Error("the copy succeeded")
	}
	expectNames(t, dest, "a", `b\ c`)

	_, err := run(t, vfstest.Dir{"view": files("SUMS", "4")}, "view", dest, options)
	if !errors.Is(err, fs.ErrInvalid) || contents(t, dest)["SUMS"] != "4" {
		t.Errorf("checksums in a copied file's place gave %v", err)
	}
}

func TestHalfABackupHasNoMetadataFile(t *testing.T) {
	dest, s := t.TempDir(), files("v1.metadata.json", "{}", "version-hint.text", "1", "z.parquet", "rows")
	s.during = func(name string) error {
		if name != "z.parquet" {
			t.Errorf("%s was written before the data", name)
		}
		return errors.New("broken")
	}
	if _, err := run(t, vfstest.Dir{"backup": s}, "backup", dest, copying.Options{}); err == nil {
		t.Error("the copy succeeded")
	}
	expectNames(t, dest)
}

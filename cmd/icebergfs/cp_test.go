package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

// A copyTrial is a table that is partitioned by region, and a directory to copy it to.
type copyTrial struct {
	*testing.T
	table *tablegen.Table
	dest  string
}

func (c copyTrial) check(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

func newCopyTrial(t *testing.T) (c copyTrial) {
	c = copyTrial{T: t, dest: filepath.Join(t.TempDir(), "out")}
	var err error
	c.table, err = tablegen.Create(t.TempDir(), tablegen.Config{
		Fields: []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "region", "string")},
		Spec:   []tablegen.PartitionField{{SourceID: 2, Name: "region", Transform: "identity"}},
	})
	c.check(err)
	return c
}

func (c copyTrial) add(region string, first, second int64) tablegen.File {
	value := schema.Value{Bytes: []byte(region)}
	files, _, err := c.table.WriteRows([]tablegen.Row{{{Int: first}, value}, {{Int: second}, value}})
	c.check(err)
	c.commit(tablegen.Commit{Add: files})
	return files[0]
}

func (c copyTrial) commit(commit tablegen.Commit) {
	_, err := c.table.Commit(commit)
	c.check(err)
}

func (c copyTrial) cp(want string, args ...string) {
	c.Helper()
	var output strings.Builder
	run(c.Context(), append(append([]string{"icebergfs", "cp", c.table.Dir()}, args...), c.dest), &output, &output)
	if !strings.Contains(output.String(), want) {
		c.Errorf("got %q, want %q", &output, want)
	}
}

// expect compares the folder and text of each file that a reader would see, or that is partial.
func (c copyTrial) expect(want ...string) {
	c.Helper()
	var got []string
	c.check(fs.WalkDir(os.DirFS(c.dest), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.Contains(name, "written-v2") || entry.Name() == "lock" {
			return err
		}
		text, err := os.ReadFile(filepath.Join(c.dest, name))
		got = append(got, filepath.Dir(name)+" "+strings.Join(strings.Fields(string(text)), " "))
		return err
	}))
	if slices.Sort(got); !slices.Equal(got, want) {
		c.Errorf("got %q, want %q", got, want)
	}
}

func TestASecondCopyCopiesOnlyWhatChanged(t *testing.T) {
	c := newCopyTrial(t)
	eu, odd := c.add("eu", 1, 2), c.add("../..", 3, 4)
	c.add("us", 5, 6)
	c.cp("3 files copied", "csv/partitions")
	c.expect("region=..%2F.. id 3 4", "region=eu id 1 2", "region=us id 5 6")
	c.cp("0 files copied, 0 B; 3 unchanged", "csv/partitions")

	deletes, err := c.table.WritePositionDeletes(eu, 0)
	c.check(err)
	c.commit(tablegen.Commit{Add: []tablegen.File{deletes}, Remove: []tablegen.File{odd}})
	c.check(os.WriteFile(filepath.Join(c.dest, "region=eu", "notes"), []byte("mine"), 0o600))
	c.cp("no longer has 1 file", "csv/partitions")
	c.cp("0 files copied, 0 B; 2 unchanged, 1 deleted", "--delete", "csv/partitions")
	c.expect("region=eu id 2", "region=eu mine", "region=us id 5 6")

	// What was changed by hand is copied again while it is wanted, and is not ours to delete.
	parts, _ := filepath.Glob(c.dest + "/region=us/*")
	c.check(os.WriteFile(parts[0], []byte("edited"), 0o600))
	c.cp("1 file copied", "csv/partitions")
	c.check(os.WriteFile(parts[0], []byte("edited"), 0o600))
	c.cp("0 deleted", "--delete", "where.region.eq.eu/csv/partitions")
	c.expect("region=eu id 2", "region=eu mine", "region=us edited")
}

func TestAFailedCopyLeavesNoPartOfAFile(t *testing.T) {
	c := newCopyTrial(t)
	broken := c.add("eu", 1, 2)
	c.check(os.Truncate(broken.Path, broken.Size-1))
	c.cp(broken.Path, "csv")
	c.expect()
}

func TestACopyStaysInsideItsDestination(t *testing.T) {
	c, outside := newCopyTrial(t), t.TempDir()
	c.add("eu", 1, 2)
	c.check(os.MkdirAll(c.dest, 0o700))
	c.check(os.Symlink(outside, filepath.Join(c.dest, "region=eu")))
	c.cp("copying region=eu/", "partitions")
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Errorf("%v was written outside", written)
	}
}

func TestCopiesHaveNoPadding(t *testing.T) {
	c := newCopyTrial(t)
	file := c.add("eu", 1, 2)
	deletes, err := c.table.WritePositionDeletes(file, 0)
	c.check(err)
	c.commit(tablegen.Commit{Add: []tablegen.File{deletes}})
	c.cp("1 file copied", "current")
	copies, _ := filepath.Glob(c.dest + "/*.parquet")
	text, err := os.ReadFile(copies[0])
	if c.check(err); strings.Contains(string(text), strings.Repeat("\x00", 32)) {
		t.Errorf("the copy has %d bytes, and the stored file %d", len(text), file.Size)
	}
}

func TestCopyingOneFile(t *testing.T) {
	c := newCopyTrial(t)
	c.add("eu", 1, 2)
	c.cp("is a link", "about")
	c.cp("name a view", ".")
	c.cp("is a file", "--delete", "rows.csv")
	c.dest += "/"
	c.cp("1 file copied", "select.id/rows.csv")
	c.expect(". id 1 2")
}

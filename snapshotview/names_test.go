package snapshotview

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/tree/grammar"
)

var update = flag.Bool("update", false, "write testdata/names.txt anew")

// sampleOrders has the columns, the tag and the dates of the names' examples, with deletes and a change of key.
func sampleOrders(t *testing.T) testFS {
	table := must(tablegen.Create(t.TempDir(), tablegen.Config{
		Fields: append(slices.Clone(orderFields), tablegen.Column(3, "amount", "long")),
		Spec:   []tablegen.PartitionField{{SourceID: 2, Name: "region", Transform: "identity"}},
	}))
	write := func(region string, ids ...int64) tablegen.File {
		var rows []tablegen.Row
		partition := schema.Value{Bytes: []byte(region)}
		for _, id := range ids {
			rows = append(rows, tablegen.Row{{Int: id}, partition, {Int: 10 * id}})
		}
		return must(table.WriteData([]schema.Value{partition}, slices.Values(rows)))
	}
	first, second := write("eu", 1, 2, 3, 4), write("us", 5, 6, 7)
	must(table.Append(first, second))
	check(t, table.Tag("audited", must(table.Append(write("eu", 8, 9), write("us", 10, 11), write("eu", 12, 13), write("us", 14)))))
	must(table.Commit(tablegen.Commit{Add: []tablegen.File{
		write("eu", 1, 15), must(table.WritePositionDeletes(first, 0)), must(table.WritePositionDeletes(second, 1)),
	}}))
	return open(t, table.Dir())
}

// outcome is what a path gives: its text or its files' texts, or else the name of its error.
func (f testFS) outcome(name string) (text string, failed bool) {
	info, err := f.Stat(name)
	if err == nil && !info.IsDir() {
		var contents []byte
		contents, err = fs.ReadFile(f, name)
		text = string(contents)
	} else if err == nil {
		var list []fs.DirEntry
		list, err = fs.ReadDir(f, name)
		for _, e := range list {
			inside, _ := f.outcome(name + "/" + e.Name())
			text += e.Name() + "\n" + inside
		}
	}
	for code, kind := range map[string]error{"ENOENT": fs.ErrNotExist, "EINVAL": fs.ErrInvalid, "ENOTSUP": errors.ErrUnsupported, "ESTALE": syscall.ESTALE} {
		if errors.Is(err, kind) {
			return code, true
		}
	}
	check(f.t, err)
	return text, false
}

// arguments complete the names that take one. A directory of only rows is tried by a file in it.
var arguments = map[string]string{
	"where.": "id.gt.1", "where=": "id>1", "select.": "id/rows.csv", "except.": "amount/rows.csv", "limit.": "2/rows.csv",
	"shard.": "0-of-2", "by.": "region", "key.": "id", "sample.": "id.0-50/rows.csv",
}

// A place is a directory and the modes that are tried under it.
type place struct {
	dir   string
	modes []string
}

var (
	viewModes = []string{"where.id.gt.5", "shard.1-of-2", "select.id,region", "limit.1", "raw", "csv", "select.id/csv", "partitions", "partitions/region=eu", "sample.id.0-50"}
	places    = []place{
		{"current", viewModes},
		{"retained", viewModes},
		{"diff/audited^..current/added", viewModes[:5]},
		{"appended/..audited", viewModes[:5]},
		{"changes/audited^..current", []string{"where.id.gt.5", "select.id,region", "limit.1", "key.id", "by-commit", "sample.id.0-50"}},
	}
)

const legend = `Every name of a view, under every mode. The first column is the name by itself, and "ok" if it works.
Under a mode, "changes" says that it gives something else than by itself, and "same" that it does not.
A name is left out where it is ENOENT throughout.
To write this file anew: go test ./snapshotview -run TestEveryName -update
`

func TestEveryNameUnderEveryMode(t *testing.T) {
	t.Parallel()
	f := sampleOrders(t)
	var grid strings.Builder
	out := tabwriter.NewWriter(&grid, 0, 0, 2, ' ', 0)
	fmt.Fprint(out, legend)
	for _, p := range places {
		fmt.Fprintf(out, "\n%s/\t.\t%s\n", p.dir, strings.Join(p.modes, "\t"))
		for _, word := range append([]string{"."}, grammar.WordsIn(grammar.InView|grammar.InRaw|grammar.InRetained|grammar.InChanges)...) {
			name := word + arguments[word]
			if cells := f.cross(p, name); slices.ContainsFunc(cells, func(cell string) bool { return cell != "ENOENT" }) {
				fmt.Fprintf(out, "  %s\t%s\n", name, strings.Join(cells, "\t"))
			}
		}
	}
	check(t, out.Flush())
	const recorded = "testdata/names.txt"
	if *update {
		check(t, os.WriteFile(recorded, []byte(grid.String()), 0o600))
	}
	want := strings.Split(string(must(os.ReadFile(recorded))), "\n")
	got := strings.Split(grid.String(), "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d of %s\n got: %s\nwant: %s", i+1, recorded, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %d lines, and %s has %d", len(got), recorded, len(want))
	}
}

// cross returns a line of the grid.
func (f testFS) cross(p place, name string) (cells []string) {
	alone, _ := f.outcome(path.Join(p.dir, name))
	for _, mode := range append([]string{""}, p.modes...) {
		switch text, failed := f.outcome(path.Join(p.dir, mode, name)); {
		case failed:
			cells = append(cells, text)
		case mode == "":
			cells = append(cells, "ok")
		case text == alone:
			cells = append(cells, "same")
		default:
			cells = append(cells, "changes")
		}
	}
	return cells
}

func TestEveryNameHasAnExampleThatWorksAndIsInTheManual(t *testing.T) {
	t.Parallel()
	f := sampleOrders(t)
	var manual string
	check(t, filepath.WalkDir("../docs", func(name string, e fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(e.Name(), ".md") {
			manual += string(must(os.ReadFile(name)))
		}
		return err
	}))
	for _, n := range grammar.Names {
		if n.Honours&n.Ignores != 0 {
			t.Errorf("%s both honours and ignores a mode", n.Spellings)
		}
		if got, failed := f.outcome(path.Clean(n.Example)); n.Example != "" && failed {
			t.Errorf("the example %s gives %s", n.Example, got)
		}
		for _, word := range n.Words() {
			if !strings.Contains(manual, "`"+word) {
				t.Errorf("the manual does not have %s", word)
			}
		}
	}
	for _, word := range grammar.WordsIn(grammar.InTable) {
		if _, err := f.Lstat(word); err != nil {
			t.Errorf("%s: %v", word, err)
		}
	}
}

func TestTheReportsOfPartsNameTheParts(t *testing.T) {
	t.Parallel()
	f := sampleOrders(t)
	for i, name := range f.names("csv.gz") {
		if line := f.lines("csv.gz/files.jsonl")[i]; !strings.Contains(line, `"name":"`+name+`"`) {
			t.Errorf("the line for %s is %s", name, line)
		}
	}
}

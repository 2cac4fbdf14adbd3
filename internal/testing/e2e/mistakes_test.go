//go:build integration

package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

func TestAGlobOverATablesOwnDirectoryFails(t *testing.T) {
	t.Parallel()
	m := mounttest.Mount(t, filepath.Join(servertest.Root(t), "testdata/spark/warehouse/db/sales"))
	servertest.Run(t, servertest.Python(t, "testdata/glob_whole_table.py", m.Dir))
}

func TestWhatPyIcebergsExpiryLeaves(t *testing.T) {
	t.Parallel()
	printed := strings.Fields(servertest.Run(t, servertest.Python(t, "testdata/pyiceberg_expires.py", t.TempDir())))
	source, erased := printed[0], printed[1]
	for _, name := range []string{"changes/latest/rows.csv", "appended/..current/rows.csv", "changes/..current/by-commit/rows.csv"} {
		if got := mounttest.Run(t, "cat", source, name); got.Status != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, "expired") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	got := mounttest.Run(t, "cat", source, "changes/..current/count.txt", "retained/where.id.eq.42/hits.tsv")
	if !strings.HasPrefix(got.Stdout, "2\n") || !strings.HasSuffix(got.Stdout, filepath.Base(erased)+"\tunreferenced\t1\t0\t\t\n") {
		t.Errorf("got %+v", got)
	}
}

// The kernel keeps a pinned directory and its pages, and the link current does not change.
func TestAMountFollowsIdsThatAreUsedAgain(t *testing.T) {
	t.Parallel()
	table, err := tablegen.Create(t.TempDir(), tablegen.Config{Fields: []schema.Field{tablegen.Column(1, "a", "long")}})
	commit := func(how func(tablegen.Commit) (int64, error), value int64) {
		var file tablegen.File
		if err == nil {
			file, err = table.WriteData(nil, slices.Values([]tablegen.Row{{{Int: value}}}))
		}
		if err == nil {
			_, err = how(tablegen.Commit{Add: []tablegen.File{file}})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	commit(table.Commit, 1)
	commit(table.Commit, 2)
	m := mounttest.Mount(t, table.Dir(), "--refresh", "1ns")
	expect := func(column string, last int) {
		all, added := fmt.Sprintf("%s\n1\n%d\n", column, last), fmt.Sprintf("%s\n%d\n", column, last)
		for name, want := range map[string]string{"current/rows.csv": all, "current/export.csv": all, "diff/latest/added/export.csv": added} {
			mounttest.Eventually(t, fmt.Sprintf("%s is %q", name, want), func() bool {
				got, _ := os.ReadFile(m.Path(name))
				return string(got) == want
			})
		}
	}
	expect("a", 2)
	commit(table.Redo, 3)
	expect("a", 3)
	if err := table.RedoSchema([]schema.Field{tablegen.Column(1, "b", "long")}); err != nil {
		t.Fatal(err)
	}
	expect("b", 3)
}

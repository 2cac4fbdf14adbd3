//go:build integration

package e2e_test

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"testing"

	"icebergfs/internal/testing/servertest"
	"icebergfs/snapshotview"
)

func TestASampleIsJavasBucket(t *testing.T) {
	t.Parallel()
	dir, classPath := t.TempDir(), servertest.IcebergJar(t)+":"+servertest.SparkJars(t)
	printed := servertest.Run(t, servertest.Java("-cp", classPath, "testdata/Buckets.java", dir))
	table, err := snapshotview.Open(t.Context(), dir, snapshotview.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	if types := strings.Count(printed, "\n"); types != 15 {
		t.Fatalf("Java gave the buckets of %d types", types)
	}
	for line := range strings.Lines(printed) {
		column, want := strings.Fields(line)[0], strings.Fields(line)[1:]
		got := make([]string, len(want))
		for bucket := range 100 {
			text, err := fs.ReadFile(table, fmt.Sprintf("current/sample.%s.%d-%d/select.row/rows.csv", column, bucket, bucket+1))
			if err != nil {
				t.Fatal(err)
			}
			for _, number := range strings.Fields(string(text))[1:] {
				row, _ := strconv.Atoi(number)
				got[row] += strconv.Itoa(bucket)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: the rows are in the buckets\n%q, and Java's are\n%q", column, got, want)
		}
	}
}

//go:build integration

package e2e_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

type storedAmount struct{ Files, Bytes int64 }

func (a storedAmount) plus(others ...storedAmount) storedAmount {
	for _, other := range others {
		a = storedAmount{a.Files + other.Files, a.Bytes + other.Bytes}
	}
	return a
}

func amountOfSizes(sizes map[string]int64) (sum storedAmount) {
	for _, size := range sizes {
		sum = sum.plus(storedAmount{1, size})
	}
	return sum
}

// cellsOf returns the lines of a TSV file after its header.
func cellsOf(text string) (lines [][]string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Split(line, "\t"))
	}
	return lines[1:]
}

func TestWhatIsStoredIsWhatSparkFinds(t *testing.T) {
	t.Parallel()
	warehouse, table := t.TempDir(), t.TempDir()+"/t"
	var spark struct {
		All, Live, Expired, Stored, Current map[string]int64
		Orphans                             []string
	}
	if err := json.Unmarshal([]byte(servertest.Spark(t, "testdata/spark_maintains.py", warehouse, table)), &spark); err != nil {
		t.Fatal(err)
	}
	m := mounttest.Mount(t, table)

	stored, current, unreadable := map[string]int64{}, map[string]int64{}, []string{}
	for _, cells := range cellsOf(m.Read(t, "retained/where.customer.eq.3/hits.tsv")) {
		name := strings.TrimPrefix(cells[0], table+"/")
		if strings.HasPrefix(cells[1], "not searched: ") {
			unreadable = append(unreadable, name)
		} else if stored[name], _ = strconv.ParseInt(cells[2], 10, 64); cells[3] != "0" {
			current[name], _ = strconv.ParseInt(cells[3], 10, 64)
		}
	}
	if !slices.Equal(unreadable, []string{"data/part=0/stray.parquet"}) {
		t.Errorf("hits.tsv could not search %q", unreadable)
	}
	if !maps.Equal(stored, spark.Stored) || !maps.Equal(current, spark.Current) || len(stored) <= len(current) {
		t.Errorf("hits.tsv has %v stored and %v current; pyarrow and Spark have %v and %v", stored, current, spark.Stored, spark.Current)
	}

	var ours struct {
		Data    storedAmount `json:"live_data"`
		Deletes storedAmount `json:"live_deletes"`
		Old     storedAmount `json:"old_snapshots"`
		Tags    struct{ Audit storedAmount }
		Expiry  struct{ Total, Statistics storedAmount }
	}
	if err := json.Unmarshal([]byte(m.Read(t, "storage.json")), &ours); err != nil {
		t.Fatal(err)
	}
	live := ours.Data.plus(ours.Deletes)
	for what, pair := range map[string][2]storedAmount{
		"files":            {live, amountOfSizes(spark.Live)},
		"all_files":        {live.plus(ours.Old, ours.Tags.Audit), amountOfSizes(spark.All)},
		"expire_snapshots": {ours.Expiry.Total, amountOfSizes(spark.Expired)},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s: got %v, Spark has %v", what, pair[0], pair[1])
		}
	}
	if min(ours.Deletes.Files, ours.Old.Files, ours.Tags.Audit.Files, ours.Expiry.Statistics.Files) == 0 {
		t.Errorf("the table lacks a kind of file: %+v", ours)
	}

	var orphans []string
	for _, cells := range cellsOf(m.Read(t, "unreferenced.tsv")) {
		orphans = append(orphans, strings.TrimPrefix(cells[0], table+"/"))
	}
	if !slices.Equal(orphans, spark.Orphans) || len(orphans) < 3 {
		t.Errorf("unreferenced.tsv has %q, remove_orphan_files %q", orphans, spark.Orphans)
	}
	if after := mounttest.Run(t, "cat", warehouse+"/db/t", "storage.txt"); !strings.Contains(after.Stdout, "An expiry would free nothing") {
		t.Errorf("after the expiry: %+v", after)
	}
}

func TestTheKernelKeepsNoOldAnswerOnStorage(t *testing.T) {
	t.Parallel()
	table, err := tablegen.Create(t.TempDir(), tablegen.Config{Fields: []schema.Field{tablegen.Column(1, "id", "long")}})
	if err != nil {
		t.Fatal(err)
	}
	m := mounttest.Mount(t, table.Dir(), "--refresh", "50ms")
	for n := range 3 {
		mounttest.Eventually(t, "each name to follow the table", func() bool {
			files, _ := os.ReadDir(m.Path("retained/where.id.eq.1"))
			return len(files) == n && len(cellsOf(m.Read(t, "retained/where.id.eq.1/hits.tsv"))) == n && !strings.Contains(m.Read(t, "unreferenced.tsv"), ".parquet")
		})
		file, err := table.WriteData(nil, slices.Values([]tablegen.Row{{{Int: 1}}}))
		if err != nil {
			t.Fatal(err)
		}
		mounttest.Eventually(t, "a file that is not yet committed", func() bool { return strings.Contains(m.Read(t, "unreferenced.tsv"), file.Path) })
		if _, err := table.Append(file); err != nil {
			t.Fatal(err)
		}
	}
}

//go:build integration

package e2e_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

var upsertedFields = []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "n", "long")}

// An upserted is one state of a table that is written as Flink would.
type upserted struct {
	snapshot int64
	rows     map[int64]int64
	files    []tablegen.File
}

func (u upserted) next(t *testing.T, table *tablegen.Table, random *rand.Rand) upserted {
	keep := func(file tablegen.File, err error) tablegen.File {
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	var commit tablegen.Commit
	var rows, keys []tablegen.Row
	u.rows = maps.Clone(u.rows)
	if len(u.rows) > 0 && random.IntN(4) == 0 {
		for id, n := range u.rows {
			rows = append(rows, tablegen.Row{{Int: id}, {Int: n}})
		}
		commit.Operation, commit.Remove, u.files = "replace", u.files, nil
	} else {
		for i, id := range random.Perm(40)[:8] {
			keys = append(keys, tablegen.Row{{Int: int64(id)}})
			if delete(u.rows, int64(id)); i > 1 {
				u.rows[int64(id)] = random.Int64N(1000)
				rows = append(rows, tablegen.Row{{Int: int64(id)}, {Int: u.rows[int64(id)]}})
			}
		}
		commit.Add = append(commit.Add, keep(table.WriteEqualityDeletes(nil, upsertedFields[:1], slices.Values(keys))))
	}
	commit.Add = append(commit.Add, keep(table.WriteData(nil, slices.Values(rows))))
	id, err := table.Commit(commit)
	if err != nil {
		t.Fatal(err)
	}
	return upserted{id, u.rows, slices.Concat(u.files, commit.Add)}
}

func TestAFollowerThatIsKilledAtRandomLeavesSQLiteEqualToTheTable(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(32, 0))
	table, err := tablegen.Create(filepath.Join(dir, "t"), tablegen.Config{Fields: upsertedFields})
	if err != nil {
		t.Fatal(err)
	}
	database, state, past := filepath.Join(dir, "copy.db"), upserted{rows: map[int64]int64{}}, []upserted{}
	follow := []string{"follow", table.Dir(), "key.id/rows.jsonl", "--cursor", filepath.Join(dir, "cursor"), "--refresh", "10ms"}
	consumer := []string{"--", servertest.Tool(t, "venv/bin/python"), "-S", "testdata/load_batch.py", database}
	for round := range 40 {
		var said bytes.Buffer
		follower := mounttest.Command(t, slices.Concat(follow, consumer)...)
		follower.Stderr, follower.SysProcAttr.Setpgid = &said, true
		if err := follower.Start(); err != nil {
			t.Fatal(err)
		}
		for range 3 {
			if len(past) == 0 || random.IntN(5) > 0 {
				state = state.next(t, table, random)
				past = append(past, state)
			} else if state = past[random.IntN(len(past))]; table.Branch("main", state.snapshot) != nil {
				t.Fatal("the rollback failed")
			}
			time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
		}
		_ = syscall.Kill(follower.Process.Pid*(1-round%2*2), syscall.SIGKILL) // by turns alone, and with its command
		if _ = follower.Wait(); follower.ProcessState.Exited() && follower.ProcessState.ExitCode() != 75 || strings.Contains(said.String(), "Error") {
			t.Fatalf("round %d: %v\n%s", round, follower.ProcessState, &said)
		}
	}
	if _, err := os.Stat(database); err != nil {
		t.Errorf("no follower got as far as a batch: %v", err)
	}
	expectResult(t, mounttest.Run(t, slices.Concat(follow, []string{"--once"}, consumer)...), 0, "")
	var want strings.Builder
	for _, id := range slices.Sorted(maps.Keys(state.rows)) {
		fmt.Fprintf(&want, "%d|%d\n", id, state.rows[id])
	}
	if got := servertest.Run(t, servertest.Command(servertest.Tool(t, "sqlite/bin/sqlite3"), database, "SELECT * FROM copy ORDER BY id")); got != want.String() {
		t.Errorf("SQLite has\n%s\nand the table\n%s", got, &want)
	}
}

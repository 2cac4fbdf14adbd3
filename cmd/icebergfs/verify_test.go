package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"icebergfs/internal/tablegen"
)

func TestVerifysReportOfADamagedTable(t *testing.T) {
	f := newFollowTrial(t)
	f.check(f.table.Tag("audited", f.append(1)))
	good, cut, lost := f.append(2), f.file(3), f.file(4)
	f.commit(tablegen.Commit{ID: 3, Add: []tablegen.File{cut}})
	f.commit(tablegen.Commit{ID: 4, Add: []tablegen.File{lost}})
	expect := func(status int, args ...string) string {
		t.Helper()
		stdout, stderr, got := icebergfs(t, append([]string{"verify", f.table.Dir()}, args...)...)
		if got != status {
			t.Errorf("%q: got status %d, want %d\n%s%s", args, got, status, stdout, stderr)
		}
		return stdout + stderr
	}
	f.says(expect(0), "whole    "+f.table.Dir()+": 4 snapshots, 12 files\n", "--deep reads them")

	f.check(os.Truncate(cut.Path, 10))
	f.check(os.Remove(lost.Path))
	want := fmt.Sprintf(`DAMAGED  %s: 2 of 12 files bad, in 2 of 4 snapshots, the current one included

  %s
      data file, cut short or replaced: it has 10 bytes, and should have %d
      needed by snapshots 3, 4 (main)
  %s
      data file, missing
      needed by snapshot 4 (main)

  found         1 data file missing, 1 data file of the wrong size
  damaged refs  main
  whole refs    audited

  The current snapshot is damaged. Its newest whole ancestor is %d, of 2026-01-01T00:02:00Z.
  Put the files back if you can. Or, to give up the 2 commits since, run this in Spark:
      CALL system.rollback_to_snapshot(table => 'db.table', snapshot_id => %[5]d)
`, f.table.Dir(), cut.Path, cut.Size, lost.Path, good)
	f.says(expect(exitFailure), want)
	expect(0, "--deep", "--snapshot", "audited")
	f.says(expect(exitUsage, "--snapshot", "audit"), "--snapshot", "audited")

	f.check(f.table.Branch("main", good))
	f.says(expect(exitFailure), "but not in the current one", "no rollback is needed")
	expect(0, "--snapshot", "current")
}

func TestHealthInBothFormsPointsToVerify(t *testing.T) {
	f := newFollowTrial(t)
	var last int64
	read := func() (health struct {
		Snapshot    string
		OK          bool
		Findings    []struct{ Check, Found, Cure string }
		NotLookedAt []string `json:"not_looked_at"`
		DataFiles   int      `json:"data_files"`
	}) {
		text, _, _ := icebergfs(t, "cat", f.table.Dir(), "health.txt")
		object, _, _ := icebergfs(t, "cat", f.table.Dir(), "health.json")
		f.check(json.Unmarshal([]byte(object), &health))
		f.says(text, health.NotLookedAt...)
		f.says(strings.Join(health.NotLookedAt, "\n"), "`icebergfs verify`")
		for _, finding := range health.Findings {
			f.says(text, finding.Found, finding.Cure)
		}
		return health
	}
	if got := read(); !got.OK || got.Snapshot != "" || len(got.Findings) > 0 {
		t.Errorf("an empty table gave %+v", got)
	}
	for id := range int64(10) {
		last = f.append(id)
	}
	if got := read(); got.OK || got.Snapshot != fmt.Sprint(last) || got.DataFiles != 10 || len(got.Findings) != 1 || got.Findings[0].Check != "small_files" {
		t.Errorf("ten small files gave %+v", got)
	}
	checked, _, _ := icebergfs(t, "check", f.table.Dir()) // whether or not it may mount
	f.says(checked, "no other was tried, and `icebergfs verify` checks them all")
}

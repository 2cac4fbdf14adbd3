package metadata

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A commit is a snapshot of a test. Its time is 100 times its id. Files is its summary's total and added, if it has them.
type commit struct {
	id, parent, sequence int64
	files                []int
}

// historyOf makes a table whose current snapshot is the last in the log.
func historyOf(t *testing.T, log []int64, commits ...commit) *Table {
	var snapshots, entries []string
	for _, c := range commits {
		more := ""
		if c.parent != 0 {
			more = fmt.Sprintf(`,"parent-snapshot-id":%d`, c.parent)
		}
		if c.files != nil {
			more += fmt.Sprintf(`,"summary":{"total-data-files":"%d","added-data-files":"%d"}`, c.files[0], c.files[1])
		}
		snapshots = append(snapshots, fmt.Sprintf(`{"snapshot-id":%d,"sequence-number":%d,"timestamp-ms":%d,"manifest-list":"l"%s}`, c.id, c.sequence, 100*c.id, more))
	}
	for _, id := range log {
		entries = append(entries, fmt.Sprintf(`{"snapshot-id":%d,"timestamp-ms":%d}`, id, 100*id))
	}
	return parse(t, fmt.Sprintf(`{"format-version":2,"schema":{"fields":[]},"current-snapshot-id":%d,"snapshots":[%s],"snapshot-log":[%s]}`,
		log[len(log)-1], strings.Join(snapshots, ","), strings.Join(entries, ",")))
}

func outcome(value any, err error) string {
	for name, kind := range map[string]error{"stale": syscall.ESTALE, "invalid": fs.ErrInvalid, "none": fs.ErrNotExist} {
		if errors.Is(err, kind) {
			return name
		}
	}
	return fmt.Sprint(value)
}

func TestASnapshotWithNoParentNeedNotBeTheFirst(t *testing.T) {
	own, inherited := []int{1, 1}, []int{3, 1}
	for name, c := range map[string]struct {
		log     []int64
		commits []commit

		before, fromEmpty, unknownID string
	}{
		"the first":                        {[]int64{3}, []commit{{3, 0, 1, own}}, "none", "[3]", "none"},
		"the first, in version 1":          {[]int64{3}, []commit{{3, 0, 0, own}}, "none", "[3]", "none"},
		"the first, after an empty branch": {[]int64{3}, []commit{{1, 0, 1, []int{0, 0}}, {3, 0, 2, own}}, "none", "[3]", "none"},
		"only the sequence number tells":   {[]int64{3}, []commit{{3, 0, 3, nil}}, "stale", "stale", "stale"},
		"only the totals tell":             {[]int64{3}, []commit{{3, 0, 0, inherited}}, "stale", "stale", "stale"},
		"only the log tells":               {[]int64{2, 3}, []commit{{3, 0, 0, nil}}, "stale", "stale", "stale"},
		"a tag kept an older snapshot":     {[]int64{1, 3}, []commit{{1, 0, 1, own}, {3, 0, 3, own}}, "stale", "stale", "stale"},
		"the parent was rolled back to":    {[]int64{2, 3}, []commit{{2, 0, 2, nil}, {3, 0, 3, nil}}, "stale", "stale", "stale"},
		"replaced":                         {[]int64{2, 3}, []commit{{2, 0, 1, own}, {3, 0, 2, own}}, "2", "[2 3]", "none"},
		"replaced, after an expiry":        {[]int64{2, 3}, []commit{{2, 1, 2, inherited}, {3, 0, 3, own}}, "2", "stale", "stale"},
		"replaced, and the log cleared":    {[]int64{3}, []commit{{2, 0, 1, own}, {3, 0, 2, own}}, "invalid", "[3]", "none"},
		"replaced, in version 1":           {[]int64{2, 3}, []commit{{2, 0, 0, own}, {3, 0, 0, own}}, "invalid", "[3]", "none"},
	} {
		table := historyOf(t, c.log, c.commits...)
		r, err := table.Revision("current^")
		var before int64
		if err == nil {
			before = r.Snapshot.ID
		}
		got := []string{outcome(before, err), outcome(idsBetween(table, nil, table.Current)), outcome(table.RevisionByID(99))}
		if want := []string{c.before, c.fromEmpty, c.unknownID}; fmt.Sprint(got) != fmt.Sprint(want) || table.IsFirst(table.Current) != (c.before == "none") {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func idsBetween(table *Table, a, b *Snapshot) (ids []int64, _ error) {
	commits, err := table.Between(a, b)
	for _, s := range commits {
		ids = append(ids, s.ID)
	}
	return ids, err
}

func TestATimeInAHoleOfTheLogIsRefused(t *testing.T) {
	for _, parent := range []int64{0, 2} {
		table := historyOf(t, []int64{1, 3, 4}, commit{1, 0, 1, nil}, commit{3, parent, 3, nil}, commit{4, 3, 4, nil})
		for millis, want := range map[int64]string{100: "1", 250: "stale", 300: "3", 350: "3", 450: "4"} {
			s, err := table.AsOf(time.UnixMilli(millis))
			if err != nil {
				s = new(Snapshot)
			}
			if got := outcome(s.ID, err); got != want {
				t.Errorf("with parent %d, at %d: got %s, want %s", parent, millis, got, want)
			}
		}
	}
}

func TestASnapshotIsNotTheOneThatTookItsID(t *testing.T) {
	table := historyOf(t, []int64{1, 2, 3}, commit{1, 0, 1, nil}, commit{2, 1, 2, nil}, commit{3, 2, 3, nil})
	undone := new(*table.Snapshot(2))
	undone.ManifestList = "another"
	if got := outcome(idsBetween(table, undone, table.Current)) + " " + outcome(idsBetween(table, table.Snapshot(1), undone)); got != "invalid stale" {
		t.Errorf("from it and to it: got %s", got)
	}
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

var followedFields = []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "n", "long")}

// A followTrial is a table, and a cursor that does not exist yet.
type followTrial struct {
	copyTrial
	cursor string
}

func newFollowTrial(t *testing.T) followTrial {
	f := followTrial{copyTrial{T: t}, filepath.Join(t.TempDir(), "cursor")}
	f.create(t.TempDir())
	return f
}

func (f *followTrial) create(dir string) {
	var err error
	f.table, err = tablegen.Create(dir, tablegen.Config{Fields: followedFields})
	f.check(err)
}

// file has a row for each id, whose n is ten times that.
func (f followTrial) file(ids ...int64) tablegen.File {
	var rows []tablegen.Row
	for _, id := range ids {
		rows = append(rows, tablegen.Row{{Int: id}, {Int: 10 * id}})
	}
	file, err := f.table.WriteData(nil, slices.Values(rows))
	f.check(err)
	return file
}

func (f followTrial) append(ids ...int64) int64 {
	id, err := f.table.Append(f.file(ids...))
	f.check(err)
	return id
}

// once runs with the cursor, and holds it to its status and to the words of its output.
func (f followTrial) once(status int, want string, args ...string) (stderr string) {
	f.Helper()
	stdout, stderr, got := icebergfs(f.T, append([]string{"follow", "--once", "--cursor", f.cursor, f.table.Dir()}, args...)...)
	if got != status || strings.Join(strings.Fields(stdout), " ") != want {
		f.Fatalf("%q: got status %d, want %d and %q\n%s%s", args, got, status, want, stdout, stderr)
	}
	return stderr
}

// gives follows the ids.
func (f followTrial) gives(want string, args ...string) {
	f.Helper()
	f.once(0, "id,_change_type "+want, append([]string{"select.id/rows.csv"}, args...)...)
}

// stops wants no rows, a reason, and the same cursor as before.
func (f followTrial) stops(status int, path string, reasons ...string) (stderr string) {
	f.Helper()
	before, _ := os.ReadFile(f.cursor)
	stderr = f.once(status, "", path)
	if after, _ := os.ReadFile(f.cursor); !slices.Equal(before, after) {
		f.Errorf("the cursor went from %s to %s", before, after)
	}
	f.says(stderr, reasons...)
	return stderr
}

func (f followTrial) says(text string, wanted ...string) {
	f.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			f.Errorf("no %q in:\n%s", want, text)
		}
	}
}

// leavePending offers a batch to a command that fails.
func (f followTrial) leavePending() {
	f.Helper()
	f.says(f.once(exitFailure, "", "select.id/rows.csv", "--", "false"), "false failed", "has not moved")
}

func TestFollowGivesEachMoveOfCurrent(t *testing.T) {
	f := newFollowTrial(t)
	f.once(0, "")
	first := f.append(1)
	f.once(0, `{"id":1,"n":10,"_change_type":"INSERT"}`)
	f.once(0, "")
	f.append(2)
	f.append(3)
	f.once(0, `{"id":2,"n":20,"_change_type":"INSERT"} {"id":3,"n":30,"_change_type":"INSERT"}`)
	f.check(f.table.Branch("main", first))
	f.once(0, "id,n,_change_type 2,20,DELETE 3,30,DELETE", "rows.csv")
	_, err := f.table.Replace(f.file(1, 4))
	f.check(err)
	f.once(0, "id,n,_change_type 4,40,INSERT", "rows.csv")
}

func TestWhereFollowStarts(t *testing.T) {
	f := newFollowTrial(t)
	f.append(1)
	f.append(2)
	for flags, want := range map[string]string{"--once": "", "--from=current^": "2", "--from=": "12"} {
		stdout, stderr, _ := icebergfs(t, "follow", "--once", flags, f.table.Dir(), "select.id/rows.jsonl")
		if got := strings.NewReplacer(`{"id":`, "", `,"_change_type":"INSERT"}`+"\n", "").Replace(stdout); got+stderr != want {
			t.Errorf("%s: got %q and %q, want %q", flags, got, stderr, want)
		}
	}
	f.gives("2,INSERT", "--from", "current^")
	f.append(3)
	f.gives("3,INSERT", "--from", "")
}

func TestTheSameRangeComesAgainUntilItIsTaken(t *testing.T) {
	f := newFollowTrial(t)
	first := f.append(1)
	f.leavePending()
	second := f.append(2)
	f.says(f.once(exitFailure, "", "select.id/rows.csv", "--", "sh", "-c", "read -r header"), "stopped reading after 16 of 25 bytes")
	f.once(0, fmt.Sprintf("..%d 1,INSERT %[1]d..%d 2,INSERT", first, second),
		"select.id/rows.csv", "--", "sh", "-c", `echo "$ICEBERGFS_FROM..$ICEBERGFS_TO"; sed 1d`)

	f.append(3)
	f.once(0, "", "select.id/rows.csv", "--", "true") // as one that skips a batch
	f.once(0, "", "select.id/rows.csv")
}

func TestARangeThatCannotBeReadIsNotHeldTo(t *testing.T) {
	for _, command := range [][]string{nil, {"--", "cat"}} {
		f := newFollowTrial(t)
		args := append([]string{"key.id/select.id/rows.csv"}, command...)
		first := f.append(1)
		f.once(0, "id,_change_type 1,INSERT", args...)
		f.append(2, 2)
		f.once(exitUsage, "", args...)
		f.check(f.table.Branch("main", first))
		lost := f.file(3)
		f.commit(tablegen.Commit{Add: []tablegen.File{lost}})
		f.check(os.Remove(lost.Path))
		f.says(f.once(exitFailure, "", args...), lost.Path)
		f.check(f.table.Branch("main", first))
		f.append(4)
		f.once(0, "id,_change_type 4,INSERT", args...)
	}
}

func TestFollowStopsWhenItsColumnsChange(t *testing.T) {
	id, n := followedFields[0], followedFields[1]
	for name, test := range map[string]struct {
		fields       []schema.Field
		path, reason string // which is empty if the follower goes on
	}{
		"added again":     {[]schema.Field{id, tablegen.Column(3, "n", "long")}, "rows.csv", `"n" (long, id 2) has gone; "n" (long, id 3) is new`},
		"added":           {[]schema.Field{id, n, tablegen.Column(3, "m", "long")}, "rows.csv", `"m" (long, id 3) is new`},
		"moved":           {[]schema.Field{n, id}, "rows.csv", "another order"},
		"renamed":         {[]schema.Field{id, tablegen.Column(2, "m", "long")}, "select.n/rows.csv", "no longer works"},
		"filtered by":     {[]schema.Field{id, tablegen.Column(3, "n", "long")}, "where.n.gt.0/select.id/rows.csv", "has gone"},
		"paired by":       {[]schema.Field{id, tablegen.Column(3, "n", "long")}, "key.n/select.id/rows.csv", "has gone"},
		"is not followed": {[]schema.Field{id}, "select.id/rows.csv", ""},
	} {
		t.Run(name, func(t *testing.T) {
			for _, change := range []func(*tablegen.Table, []schema.Field) error{(*tablegen.Table).SetSchema, (*tablegen.Table).RedoSchema} {
				f := newFollowTrial(t)
				at := f.append(1)
				f.once(0, "", test.path, "--", "true")
				f.check(change(f.table, test.fields))
				if test.reason == "" {
					f.once(0, "", test.path)
				} else {
					f.stops(exitMustAct, test.path, "columns changed", test.reason, "remove "+f.cursor, fmt.Sprint("--from ", at))
				}
			}
		})
	}
}

func TestACursorIsForOneFilter(t *testing.T) {
	f := newFollowTrial(t)
	f.append(1, 2)
	f.once(0, "id,n,_change_type 1,10,INSERT", "where.id.eq.1/rows.csv")
	f.stops(exitMustAct, "where.id.eq.2/rows.csv", "is for where.id.eq.1, and PATH chooses where.id.eq.2")
	f.stops(exitMustAct, "rows.csv", "chooses all rows")
	f.stops(exitUsage, "where.idd.eq.1/rows.csv", "idd")
}

func TestFollowCrossesGapsButNotTheLossOfItsSnapshot(t *testing.T) {
	for _, expire := range []func(*tablegen.Table, ...int64) error{(*tablegen.Table).Expire, (*tablegen.Table).Forget} {
		f := newFollowTrial(t)
		first := f.append(1)
		f.gives("1,INSERT")
		between, third := f.append(2), f.append(3)
		f.check(expire(f.table, between))
		f.stops(exitMustAct, "by-commit/select.id/rows.csv", "no by-commit/")
		f.gives("2,INSERT 3,INSERT")

		fourth := f.append(4)
		f.check(expire(f.table, first))
		f.once(0, fmt.Sprintf("id,_change_type,_change_ordinal,_commit_snapshot_id 4,INSERT,0,%d", fourth), "by-commit/select.id/rows.csv")

		fifth := f.append(5)
		f.leavePending()
		f.check(expire(f.table, third, fourth))
		f.stops(exitMustAct, "select.id/rows.csv", fmt.Sprint(fourth, ", where the follower had got to, has expired"), fmt.Sprint("--from ", fifth))
		f.check(os.Remove(f.cursor))
		f.gives("1,INSERT 2,INSERT 3,INSERT 4,INSERT 5,INSERT")
	}
}

func TestFollowStopsWhenAnIDIsUsedAgain(t *testing.T) {
	for _, isPending := range []bool{false, true} {
		f := newFollowTrial(t)
		first := f.append(1)
		f.gives("1,INSERT")
		when := tablegen.Commit{Add: []tablegen.File{f.file(2)}, Time: time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC)}
		f.commit(when)
		if isPending {
			f.leavePending()
		} else {
			f.gives("2,INSERT")
		}
		when.Add = []tablegen.File{f.file(3)} // even at the same instant
		reused, err := f.table.Redo(when)
		f.check(err)
		said := f.stops(exitMustAct, "select.id/rows.csv", "its id now names another")
		if strings.Contains(said, fmt.Sprint("--from ", reused)) || strings.Contains(said, fmt.Sprint("--from ", first)) != isPending {
			t.Errorf("wrong advice: %s", said)
		}
	}
}

func TestACursorKnowsItsTable(t *testing.T) {
	f := newFollowTrial(t)
	f.commit(tablegen.Commit{ID: 1, Add: []tablegen.File{f.file(1)}})
	f.gives("1,INSERT")
	dir := f.table.Dir()

	f.append(2)
	moved := filepath.Join(t.TempDir(), "moved")
	f.check(os.Rename(dir, moved))
	if stdout, stderr, _ := icebergfs(t, "follow", "--once", "--cursor", f.cursor, moved, "select.id/rows.csv"); stdout != "id,_change_type\n2,INSERT\n" {
		t.Errorf("the moved table gave %q and %q", stdout, stderr)
	}
	f.create(dir)
	f.commit(tablegen.Commit{ID: 1, Add: []tablegen.File{f.file(1)}})
	f.stops(exitMustAct, "select.id/rows.csv", "was replaced", "empty the consumer's copy")
	f.create(t.TempDir())
	f.stops(exitUsage, "select.id/rows.csv", "of another table, "+dir)
}

func TestABadCursorIsLeftAsItIs(t *testing.T) {
	f := newFollowTrial(t)
	at := fmt.Sprint(f.append(1))
	f.once(0, "", "--", "true")
	good, err := os.ReadFile(f.cursor)
	f.check(err)
	for text, reason := range map[string]string{
		"": "is damaged", at + "\n": "is damaged", "{}": "is damaged", string(good[:len(good)/2]): "is damaged", string(good) + "x": "is damaged",
		strings.Replace(string(good), at, "7", 1):                      "is damaged",
		strings.Replace(string(good), `"format": 1`, `"format": 2`, 1): "a later icebergfs",
	} {
		f.check(os.WriteFile(f.cursor, []byte(text), 0o600))
		f.stops(exitFailure, "rows.jsonl", f.cursor, reason)
	}
}

func TestFollowsSlipsNameTheirCause(t *testing.T) {
	f := newFollowTrial(t)
	f.append(1)
	dir := f.table.Dir()
	for _, test := range []struct {
		reason string
		args   []string
	}{
		{"holds many", []string{warehouse}},
		{"not a file of changes", []string{dir, "current/rows.csv"}},
		{"not a file of changes", []string{dir, "../latest/rows.csv"}},
		{"not a file of changes", []string{dir, "key.id"}},
		{"rows and not files", []string{dir, "csv"}},
		{"--from", []string{dir, "--from", "never"}},
		{"--refresh", []string{dir, "--refresh", "0s"}},
		{"--cursor is empty", []string{dir, "--cursor", ""}},
		{"plain file", []string{dir, "--cursor", t.TempDir()}},
		{"no command", []string{dir, "--"}},
		{"cannot be run", []string{dir, "--", "./no-such-program"}},
	} {
		_, stderr, status := icebergfs(t, append([]string{"follow", "--once", "--cursor", f.cursor}, test.args...)...)
		if status != exitUsage || !strings.Contains(stderr, test.reason) || exists(f.cursor) {
			t.Errorf("%q: status %d, cursor: %v, %s", test.args, status, exists(f.cursor), stderr)
		}
	}
}

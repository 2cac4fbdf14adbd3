package metadata

import (
	"iter"
	"slices"
	"strconv"
	"time"

	"icebergfs/internal/base/fault"
)

// A snapshot with no parent
//
// It need not be the table's first. PyIceberg's expiry clears the parent of the
// snapshot that survives, and drops entries from the middle of the log. CREATE OR
// REPLACE starts a new line beside the old one. To take either for the beginning
// would pass the whole table off as one commit's inserts. Three things tell them apart:
//
//   - Each commit takes the next sequence number, so one that no snapshot has was lost.
//   - A summary that counts files which its commit did not add shows a parent.
//   - The log names the snapshot that was current before, unless one was lost since.

// An origin is what came before a snapshot that names no parent.
type origin uint8

const (
	first     origin = iota // nothing
	replaced                // the snapshot before it in the log, of which it kept no file
	unrelated               // older snapshots, of which none is known to have been current
	lost                    // a snapshot that has expired, or that the writer did not name
)

// originOf also returns the snapshot that s replaced, if that is its origin.
func (t *Table) originOf(s *Snapshot) (origin, *Snapshot) {
	inherits, isCounted := s.inheritsFiles()
	logged := slices.IndexFunc(t.Log, func(entry LogEntry) bool { return entry.SnapshotID == s.ID })
	switch {
	case inherits:
		return lost, nil
	case logged > 0:
		// Without counts, s may follow a rollback to a snapshot that has expired since.
		before := t.Snapshot(t.Log[logged-1].SnapshotID)
		if before == nil || t.lacksCommits(before.Sequence, s.Sequence) || !isCounted && t.FollowsLostCommit(s) {
			return lost, nil
		} else if before.Sequence < s.Sequence {
			return replaced, before
		}
		return unrelated, nil
	case t.FollowsLostCommit(s):
		return lost, nil
	case slices.ContainsFunc(t.Snapshots, func(other *Snapshot) bool { return other.precedes(s) && !other.isEmpty() }):
		return unrelated, nil
	}
	return first, nil
}

// inheritsFiles reports whether the summary counts a file from before the commit, and whether it counts files at all.
func (s *Snapshot) inheritsFiles() (inherits, isCounted bool) {
	summary := s.Summary()
	total, totalErr := strconv.Atoi(summary["total-data-files"])
	added, addedErr := strconv.Atoi(summary["added-data-files"])
	removed, _ := strconv.Atoi(summary["deleted-data-files"])
	// Writers leave out a count that is 0, but some leave out all but the totals.
	isCounted = totalErr == nil && (addedErr == nil || total == 0 || summary["operation"] == "delete" || summary["operation"] == "replace")
	return removed > 0 || isCounted && total > added, isCounted
}

// isEmpty is true of the snapshot that a branch of an empty table starts with.
func (s *Snapshot) isEmpty() bool { return s.Summary()["total-data-files"] == "0" }

// precedes goes by time in format version 1, which has no sequence numbers.
func (s *Snapshot) precedes(other *Snapshot) bool {
	return s.Sequence < other.Sequence || s.Sequence == other.Sequence && s.Millis < other.Millis
}

// lacksCommits reports whether a sequence number between those two belongs to no snapshot.
func (t *Table) lacksCommits(after, before int64) bool {
	start, _ := slices.BinarySearch(t.sequences, after+1)
	end, _ := slices.BinarySearch(t.sequences, before)
	return before > after && int64(end-start) < before-after-1
}

// FollowsLostCommit reports whether the sequence numbers show that a snapshot older than s has expired.
func (t *Table) FollowsLostCommit(s *Snapshot) bool { return t.lacksCommits(0, s.Sequence) }

// hasLostParent reports whether s was committed on a snapshot that the table cannot give.
func (t *Table) hasLostParent(s *Snapshot) bool {
	if s.ParentID != nil {
		return t.Parent(s) == nil
	}
	origin, _ := t.originOf(s)
	return origin == lost
}

// hasLostSnapshots reports whether the table shows that any snapshot has expired.
func (t *Table) hasLostSnapshots() bool {
	return slices.ContainsFunc(t.Snapshots, func(s *Snapshot) bool { return t.FollowsLostCommit(s) || t.hasLostParent(s) })
}

// Parent returns a snapshot's parent, or nil if it names none or that has expired.
func (t *Table) Parent(s *Snapshot) *Snapshot {
	if s == nil || s.ParentID == nil {
		return nil
	}
	return t.Snapshot(*s.ParentID)
}

// IsFirst reports whether the table was empty before s. It is true of nil, the empty table.
func (t *Table) IsFirst(s *Snapshot) bool {
	if s == nil || s.ParentID != nil {
		return s == nil
	}
	origin, _ := t.originOf(s)
	return origin == first
}

// before returns the snapshot that s changed: its parent, or the one that it replaced. s is not the first.
func (t *Table) before(s *Snapshot) (Revision, error) {
	if s.ParentID != nil {
		return t.RevisionByID(*s.ParentID)
	}
	const remedy = "history.tsv lists the snapshots that a range can start from, and ..current starts from the empty table"
	switch origin, old := t.originOf(s); origin {
	case replaced:
		return t.RevisionByID(old.ID)
	case lost:
		return Revision{}, fault.Stale("snapshot %d is not the table's first, but names no parent, as after an expiry by PyIceberg: "+
			"what came before it has expired, or is not known. %s", s.ID, remedy)
	}
	return Revision{}, fault.Invalid("snapshot %d names no parent, but the table has older snapshots, as after CREATE OR REPLACE: "+
		"which one it replaced is not known. %s", s.ID, remedy)
}

// Between returns the commits after a, up to b, the oldest first. It fails unless b descends from a,
// through parents and replacements. A nil snapshot is the empty table, and either may come from an earlier state.
func (t *Table) Between(a, b *Snapshot) (commits []*Snapshot, _ error) {
	if b != nil && !t.Holds(b) {
		return nil, fault.Stale("snapshot %d has expired", b.ID)
	}
	s := b
	for s != nil && !s.is(a) {
		if len(commits) == len(t.Snapshots) {
			return nil, fault.Corrupt("the parents of snapshot %d run in a circle", b.ID)
		}
		if t.hasLostParent(s) && (a == nil || a.precedes(s)) {
			return nil, fault.Stale("the history before snapshot %d has expired, or its parent was not recorded, "+
				"so the commits of this range are not known; diff/ and changes/ compare its ends", s.ID)
		}
		commits = append(commits, s)
		if s.ParentID != nil {
			s = t.Parent(s)
		} else {
			_, s = t.originOf(s)
		}
	}
	if !s.is(a) {
		return nil, fault.Invalid("snapshot %d is not an ancestor of the range's end; put the older one first, or use diff/", a.ID)
	}
	slices.Reverse(commits)
	return commits, nil
}

// hasGapBefore reports whether the log may have lost an entry just before its ith.
func (t *Table) hasGapBefore(i int) bool {
	s := t.Snapshot(t.Log[i].SnapshotID)
	isItsCommit := s != nil && s.Millis >= t.Log[i-1].Millis // and no rollback to it
	return isItsCommit && t.hasLostParent(s)
}

// A Rollback is an entry of the log that names an older snapshot than the entry before it.
type Rollback struct {
	At       time.Time
	From, To *Snapshot
}

// Rollbacks yields those whose two snapshots have not expired.
func (t *Table) Rollbacks() iter.Seq[Rollback] {
	return func(yield func(Rollback) bool) {
		for i := 1; i < len(t.Log); i++ {
			from, to := t.Snapshot(t.Log[i-1].SnapshotID), t.Snapshot(t.Log[i].SnapshotID)
			if from != nil && to != nil && to.precedes(from) && !yield(Rollback{time.UnixMilli(t.Log[i].Millis), from, to}) {
				return
			}
		}
	}
}

package metadata

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/schema"
)

// MainBranch is the ref that follows the current snapshot.
const MainBranch = "main"

// A Snapshot is the table's rows after one commit.
type Snapshot struct {
	ID           int64    `json:"snapshot-id"`
	ParentID     *int64   `json:"parent-snapshot-id"`
	Sequence     int64    `json:"sequence-number"` // 0 in version 1
	Millis       int64    `json:"timestamp-ms"`
	SchemaID     *int     `json:"schema-id"`
	ManifestList string   `json:"manifest-list"`
	Manifests    []string `json:"manifests"` // in version 1, in place of a list
	KeyID        string   `json:"key-id"`    // set if the list is encrypted

	// RawSummary is parsed on demand, as a plan needs one of thousands.
	RawSummary json.RawMessage `json:"summary"`
}

// Time is when the snapshot was committed.
func (s *Snapshot) Time() time.Time { return time.UnixMilli(s.Millis).UTC() }

// An Identity tells a snapshot from any other of its table. An id alone would not do: Paimon uses one again after a rollback.
type Identity struct {
	id, millis   int64
	manifestList string
}

// Identity takes nil for the empty table.
func (s *Snapshot) Identity() Identity {
	if s == nil {
		return Identity{}
	}
	return Identity{s.ID, s.Millis, s.ManifestList}
}

func (s *Snapshot) is(other *Snapshot) bool { return s.Identity() == other.Identity() }

// Summary returns what the writer said of the commit, "operation" included. Any
// of it may be missing or wrong.
func (s *Snapshot) Summary() map[string]string {
	var written map[string]any
	_ = json.Unmarshal(s.RawSummary, &written) // a malformed summary is no summary
	return textValues(written)
}

// A LogEntry says when a snapshot became the current one.
type LogEntry struct {
	SnapshotID int64 `json:"snapshot-id"`
	Millis     int64 `json:"timestamp-ms"`
}

// A Ref is a branch or a tag.
type Ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

// IsTag reports whether the ref is a tag, not a branch.
func (r Ref) IsTag() bool { return r.Type == "tag" }

func (t *Table) fillSnapshots(doc *document) error {
	t.Snapshots, t.Log, t.Refs = doc.Snapshots, doc.Log, doc.Refs
	slices.SortStableFunc(t.Snapshots, func(a, b *Snapshot) int { return cmp.Compare(a.Millis, b.Millis) })
	t.snapshotByID = make(map[int64]*Snapshot, len(t.Snapshots))
	for _, s := range t.Snapshots {
		if s.ManifestList == "" && s.Manifests == nil {
			return fmt.Errorf("snapshot %d has no manifest list", s.ID)
		}
		if s.ParentID != nil && *s.ParentID == -1 {
			s.ParentID = nil
		}
		t.snapshotByID[s.ID], t.sequences = s, append(t.sequences, s.Sequence)
	}
	slices.Sort(t.sequences)
	t.sequences = slices.Compact(t.sequences)
	t.earliestFrom = make([]int64, len(t.Log))
	earliest := int64(math.MaxInt64)
	for i, entry := range slices.Backward(t.Log) {
		earliest = min(earliest, entry.Millis)
		t.earliestFrom[i] = earliest
	}
	if t.Refs == nil {
		t.Refs = map[string]Ref{}
	}
	main, hasMain := t.Refs[MainBranch]
	if id := doc.CurrentID; id != nil && *id != -1 {
		if hasMain && main.SnapshotID != *id {
			return fmt.Errorf("its current snapshot is %d, but its main branch is at %d", *id, main.SnapshotID)
		}
		main, hasMain = Ref{SnapshotID: *id, Type: "branch"}, true
	}
	if hasMain {
		t.Refs[MainBranch] = main
		if t.Current = t.Snapshot(main.SnapshotID); t.Current == nil {
			return fmt.Errorf("it does not hold its current snapshot, %d", main.SnapshotID)
		}
	}
	return nil
}

// Snapshot returns the snapshot with that id, or nil.
func (t *Table) Snapshot(id int64) *Snapshot { return t.snapshotByID[id] }

// Holds reports whether the table still has a snapshot, which may come from an earlier state.
func (t *Table) Holds(s *Snapshot) bool { return s != nil && s.is(t.Snapshot(s.ID)) }

// SchemaOf returns the schema that a snapshot was committed with, or the
// current one if it does not say.
func (t *Table) SchemaOf(s *Snapshot) *schema.Schema {
	if s == nil || s.SchemaID == nil {
		return t.Schema
	}
	return cmp.Or(t.SchemaByID(*s.SchemaID), t.Schema)
}

// AsOf returns the snapshot that was the current one at a time.
func (t *Table) AsOf(at time.Time) (*Snapshot, error) {
	when := at.UTC().Format(time.RFC3339Nano)
	// The answer is the last entry that is no later. Clocks may step back, so the log is not searched by its own times.
	after := sort.Search(len(t.Log), func(i int) bool { return t.earliestFrom[i] > at.UnixMilli() })
	switch {
	case len(t.Log) == 0:
		return nil, fault.NotFound("no snapshot at %s: the table's snapshot log is empty", when)
	case after == 0:
		first := time.UnixMilli(t.Log[0].Millis).UTC().Format(time.RFC3339Nano)
		return nil, fault.NotFound("no snapshot at %s: that is before the first one, at %s", when, first)
	}
	entry := t.Log[after-1]
	s := t.Snapshot(entry.SnapshotID)
	switch {
	case s == nil:
		return nil, fault.Stale("snapshot %d, which was current at %s, has expired", entry.SnapshotID, when)
	case after < len(t.Log) && entry.Millis < at.UnixMilli() && t.hasGapBefore(after):
		return nil, fault.Stale("a snapshot between %d and %d has expired, or was not recorded, so which was current at %s is not known",
			s.ID, t.Log[after].SnapshotID, when)
	}
	return s, nil
}

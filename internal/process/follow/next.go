package follow

import (
	"fmt"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/tree/grammar"
)

// A MustActError says that what the consumer has can no longer be brought up to date by changes alone, and how to go on.
type MustActError struct{ cause, remedy string }

func (e *MustActError) Error() string { return e.cause + "\n" + e.remedy }

// nextRange returns the range that is to be given, or nil if the consumer has caught up.
func (f *follower) nextRange(state *funnel.Table) (*grammar.Range, error) {
	if f.cursor == nil {
		if err := f.start(state); err != nil {
			return nil, err
		}
	}
	if err := f.checkTable(state); err != nil {
		return nil, err
	}
	r, err := f.findEnds(state)
	if err != nil {
		return nil, err
	}
	now, err := f.checkShape(state, r.To)
	if err != nil || f.cursor.Pending == nil && f.cursor.At.is(r.To.Snapshot) {
		return nil, err
	}
	if now.isByCommit {
		if _, err := state.Between(r.From, r.To.Snapshot); err != nil {
			return nil, &MustActError{
				"the next batch cannot be given commit by commit, as after a rollback or an expiry: " + err.Error(),
				"To go on, take that batch as one net change: run this with --once, and with no by-commit/ in PATH.",
			}
		}
	}
	return &r, nil
}

func (f *follower) start(state *funnel.Table) (err error) {
	current := metadata.Revision{Snapshot: state.Current, Schema: state.Schema}
	var from metadata.Revision
	switch {
	case f.From != nil && *f.From != "":
		from, err = grammar.History{Table: state.Table, HasExpired: func(int64) bool { return false }}.ParseEnd(*f.From)
		if err != nil {
			return fault.Invalid("--from: %v", err)
		}
	case f.From == nil && f.file == nil:
		from = current
	}
	c := &cursor{Format: cursorFormat, Source: f.Source, UUID: state.UUID, Location: state.Location, At: new(mark)}
	if from.Snapshot != nil {
		c.At = markOf(from)
	}
	c.shape, err = shapeOf(state, current, f.Path)
	if err != nil {
		return err
	}
	f.cursor = c
	return f.save()
}

func (f *follower) checkTable(state *funnel.Table) error {
	c := f.cursor
	isSamePlace := c.Source == f.Source || c.Location == state.Location
	switch {
	case c.UUID != "" && c.UUID == state.UUID, isSamePlace && (c.UUID == "" || state.UUID == ""): // version 1 may have no uuid
		return nil
	case isSamePlace:
		return f.mustAct(fmt.Sprintf("the table was replaced by another: its table-uuid changed from %s to %s", c.UUID, state.UUID), "", nil)
	}
	return fault.Invalid("the cursor %s is of another table, %s; give each table a cursor of its own", f.Cursor, c.Source)
}

// findEnds needs only the two snapshots, so a gap in the history between them does no harm.
func (f *follower) findEnds(state *funnel.Table) (r grammar.Range, _ error) {
	at, pending := f.cursor.At, f.cursor.Pending
	from, hasStart := at.in(state)
	to, hasEnd := metadata.Revision{Snapshot: state.Current, Schema: state.Schema}, true
	if pending != nil {
		to, hasEnd = pending.in(state)
	}
	switch {
	case !hasStart:
		if !hasEnd {
			pending = nil
		}
		cause := fmt.Sprintf("snapshot %s, where the follower had got to, %s, so the changes since are not known", at.Name, at.fate(state))
		return r, f.mustAct(cause, "If the consumer took the last batch that it was offered", pending)
	case !hasEnd || to.Schema == nil:
		cause := fmt.Sprintf("snapshot %s, the end of a batch that may not have been taken, %s", pending.Name, pending.fate(state))
		return r, f.mustAct(cause, "If the consumer did not take that batch", at)
	}
	return grammar.Range{From: from.Snapshot, To: to}, nil
}

// mustAct also offers, under that condition, to go on from a mark. That may be nil.
func (f *follower) mustAct(cause, condition string, from *mark) error {
	again, afresh := "run this again with", "--from ''"
	if f.file != nil {
		again, afresh = "remove "+f.Cursor+" and run this again with", "no --from"
	}
	remedy := fmt.Sprintf("To start afresh, empty the consumer's copy and its record of batches. Then %s %s.", again, afresh)
	if from != nil && from.Snapshot != "" {
		remedy += fmt.Sprintf("\n%s, you can instead %s --from %s.", condition, again, from.Snapshot)
	}
	return &MustActError{cause, remedy}
}

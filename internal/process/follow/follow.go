// Package follow hands on each change to a table, as a batch of rows.
//
// A batch goes through three steps: its range is saved in the cursor, it is given, and the cursor moves
// to its end. Wherever a follower is killed, the next one finds either the same range still to give, or that it is done.
package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os/exec"
	"path"
	"syscall"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/tables"
	"icebergfs/internal/vfs"
)

// Options say what to follow, and who gets it.
type Options struct {
	Source  string  // names the table in the cursor, so it holds no secret
	Path    string  // of a file, below a range of changes/
	Cursor  string  // empty for none
	From    *string // where to start if there is no cursor yet; empty for the empty table
	Once    bool    // stop on catching up
	Refresh time.Duration

	Command        []string // if empty, batches go to Stdout
	Stdout, Stderr io.Writer
	Logger         *slog.Logger

	// Open opens the source afresh. The root must be a Tree, whose state is younger than Refresh.
	Open func(context.Context) (vfs.Root, io.Closer, error)
}

// A Tree is the root of a source.
type Tree interface {
	// Table is nil unless the source is one table.
	Table() *tables.Table
}

// A MustActError says that what the consumer has can no longer be brought up to date by changes alone, and how to go on.
type MustActError struct{ cause, remedy string }

func (e *MustActError) Error() string { return e.cause + "\n" + e.remedy }

// An unavailable is a failure to learn the table's state.
type unavailable struct{ error }

func (u unavailable) Unwrap() error { return u.error }

type follower struct {
	Options
	cursor *cursor
	file   *cursorFile // nil without a cursor

	// Of the pending batch.
	realPath string // with no link in it
	printed  int64
	wasStale bool

	hasSeenTable bool
}

// Run follows the table until it has caught up, if Once is set, and else until it fails.
func Run(ctx context.Context, options Options) (err error) {
	f := &follower{Options: options}
	if len(f.Command) > 0 {
		if _, err := exec.LookPath(f.Command[0]); err != nil {
			return fault.Invalid("the command cannot be run: %v", err)
		}
	}
	if f.Cursor != "" {
		f.file, f.cursor, err = openCursor(f.Cursor)
		if err != nil {
			return err
		}
		defer f.file.close()
	}
	var logged string
	for {
		err := f.session(ctx)
		if ctx.Err() != nil || !f.mayPass(err) {
			return cmp.Or(ctx.Err(), err)
		}
		if err.Error() != logged {
			logged = err.Error()
			f.Logger.Warn("trying again", "error", err)
		}
		if !f.Once {
			pause(ctx, f.Refresh)
		}
	}
}

// mayPass reports whether a failure is worth another look at the table.
func (f *follower) mayPass(err error) bool {
	_, isOfState := errors.AsType[unavailable](err)
	switch {
	case errors.Is(err, fault.ErrTransient):
		return !f.Once
	case isOfState: // a table may be gone or half written for a while. If it comes back as another, the cursor tells
		return f.hasSeenTable && !f.Once && (errors.Is(err, syscall.ESTALE) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fault.ErrCorrupt))
	case errors.Is(err, syscall.ESTALE) && !f.wasStale: // a file has gone, and the next state may show that its snapshot expired
		f.wasStale = true
		return true
	}
	return false
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// session opens the source, and follows it until something fails.
func (f *follower) session(ctx context.Context) error {
	root, closer, err := f.Open(ctx)
	if err != nil {
		return unavailable{err}
	}
	defer closer.Close()
	table := root.(Tree).Table()
	if table == nil {
		return fault.Invalid("follow takes one table, and %s holds many; name one, as in prod:shop.orders", f.Source)
	}
	for ctx.Err() == nil {
		state, err := table.FreshOrFail(ctx)
		if err != nil {
			return unavailable{err}
		}
		f.hasSeenTable = true
		isResumed := f.cursor != nil && f.cursor.Pending != nil
		if err := f.plan(state); err != nil {
			return err
		}
		if f.cursor.Pending == nil {
			if f.Once {
				return nil
			}
			pause(ctx, f.Refresh)
			continue
		}
		if err := f.give(ctx, root); err != nil {
			return err
		}
		f.cursor.At, f.cursor.Pending, f.realPath, f.printed, f.wasStale = f.cursor.Pending, nil, "", 0, false
		if err := f.save(); err != nil || f.Once && !isResumed { // a busy table would never let it catch up further
			return err
		}
	}
	return ctx.Err()
}

// plan leaves in the cursor, saved, the range that is to be given next, if there is one.
func (f *follower) plan(state *funnel.Table) error {
	if f.cursor == nil {
		if err := f.start(state); err != nil {
			return err
		}
	}
	c := f.cursor
	if err := f.checkTable(state); err != nil {
		return err
	}
	if _, exists := c.At.in(state); !exists {
		return f.mustAct(fmt.Sprintf("snapshot %s, where the follower had got to, has expired, so the changes since are not known", c.At.Name), "")
	}
	end := metadata.Revision{Snapshot: state.Current, Schema: state.Schema}
	if c.Pending != nil {
		var exists bool
		end, exists = c.Pending.in(state)
		if !exists || end.Schema == nil {
			return f.mustAct(fmt.Sprintf("snapshot %s, the end of a batch that may not have been taken, has expired", c.Pending.Name),
				"If the consumer did not take that batch")
		}
	}
	if err := f.checkColumns(state, end); err != nil || c.Pending != nil || c.At.is(end.Snapshot) {
		return err
	}
	c.Pending = markOf(end)
	return f.save()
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
	c.Columns, err = followedColumns(state, current, f.Path)
	if err != nil {
		return err
	}
	f.cursor = c
	return f.save()
}

func (f *follower) save() error {
	if f.file == nil {
		return nil
	}
	return f.file.save(f.cursor)
}

func (f *follower) checkTable(state *funnel.Table) error {
	c := f.cursor
	isSamePlace := c.Source == f.Source || c.Location == state.Location
	switch {
	case c.UUID != "" && c.UUID == state.UUID, isSamePlace && (c.UUID == "" || state.UUID == ""): // version 1 may have no uuid
		return nil
	case isSamePlace:
		return f.mustAct(fmt.Sprintf("the table was replaced by another: its table-uuid changed from %s to %s", c.UUID, state.UUID), "")
	}
	return fault.Invalid("the cursor %s is of another table, %s; give each table a cursor of its own", f.Cursor, c.Source)
}

// mustAct offers to go on from the same snapshot, under that condition, unless it is empty.
func (f *follower) mustAct(cause, condition string) error {
	again, from := "run this again with", "--from ''"
	remedy := "To start afresh, empty the consumer's copy, and " + again + " " + from + "."
	if f.file != nil {
		again = "remove " + f.Cursor + " and run this again with"
		remedy = "To start afresh, empty the consumer's copy, remove " + f.Cursor + " and run this again with no --from."
	}
	if id := f.cursor.At.Snapshot; condition != "" && id != "" {
		remedy += fmt.Sprintf("\n%s, you can instead %s --from %s.", condition, again, id)
	}
	return &MustActError{cause, remedy}
}

func (f *follower) give(ctx context.Context, root vfs.Root) error {
	at, pending := f.cursor.At, f.cursor.Pending
	node, realPath, err := vfs.Walk(ctx, root, cmp.Or(f.realPath, path.Join("changes", at.Snapshot+".."+pending.Name, f.Path)))
	if err != nil {
		return err
	}
	f.realPath = realPath
	if len(f.Command) == 0 {
		return f.print(ctx, node)
	}
	return f.hand(ctx, node, "ICEBERGFS_FROM="+at.Name, "ICEBERGFS_TO="+pending.Name)
}

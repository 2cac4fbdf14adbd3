// Package follow hands on each change to a table, as a batch of rows.
//
// A batch goes through three steps: its range is saved in the cursor, it is given, and the cursor moves
// to its end. Wherever a follower is killed, the next one finds either the same range still to give, or that it is done.
// The range is saved only when there is something to give, so one that cannot be read does not outlast the table's repair.
package follow

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os/exec"
	"syscall"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/funnel"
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

	// Changes returns the directory of a range. It takes no ids, which a writer may have used again since they were checked.
	Changes(*funnel.Table, grammar.Range) vfs.Dir
}

// An unavailable is a failure to learn the table's state.
type unavailable struct{ error }

func (u unavailable) Unwrap() error { return u.error }

// batchesPerSession keeps memory level. What is cached for one batch is seldom of use to the next, and goes when the source is closed.
const batchesPerSession = 50

var errSessionOver = errors.New("the source is to be opened afresh")

type follower struct {
	Options
	cursor *cursor
	file   *cursorFile // nil without a cursor

	attempt      attempt
	hasSeenTable bool
	warning      string // the last one, while its cause lasts
}

// An attempt is what outlasts a failure to give a batch.
type attempt struct {
	realPath string // Path, with any relative date written out
	printed  int64
	wasStale bool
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
	for {
		switch err := f.session(ctx); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errSessionOver), f.isNewlyStale(err):
		case !f.Once && f.isOutage(err):
			f.warn(err)
			pause(ctx, f.Refresh)
		default:
			return err
		}
	}
}

// isNewlyStale allows one more look after something has gone, since the next state may show an expiry or another table.
func (f *follower) isNewlyStale(err error) bool {
	isNew := errors.Is(err, syscall.ESTALE) && !f.attempt.wasStale
	f.attempt.wasStale = f.attempt.wasStale || isNew
	return isNew
}

// isOutage includes a table that is gone or half written. If it comes back as another, the cursor tells.
func (f *follower) isOutage(err error) bool {
	_, isOfState := errors.AsType[unavailable](err)
	return errors.Is(err, fault.ErrTransient) ||
		isOfState && f.hasSeenTable && (errors.Is(err, syscall.ESTALE) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fault.ErrCorrupt))
}

func (f *follower) warn(err error) {
	if err.Error() != f.warning {
		f.warning = err.Error()
		f.Logger.Warn("trying again", "error", err)
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// session opens the source, and follows it for a while.
func (f *follower) session(ctx context.Context) error {
	root, closer, err := f.Open(ctx)
	if err != nil {
		return unavailable{err}
	}
	defer closer.Close()
	tree := root.(Tree)
	if tree.Table() == nil {
		return fault.Invalid("follow takes one table, and %s holds many; name one, as in prod:shop.orders", f.Source)
	}
	for batches := 0; batches < batchesPerSession && ctx.Err() == nil; {
		state, err := tree.Table().FreshOrFail(ctx)
		if err != nil {
			return unavailable{err}
		}
		f.hasSeenTable = true
		next, err := f.nextRange(state)
		if err != nil || next == nil && f.Once {
			return err
		}
		isResumed := f.cursor.Pending != nil
		if next == nil {
			pause(ctx, f.Refresh)
		} else {
			err := f.give(ctx, tree.Changes(state, *next), cmp.Or(f.cursor.Pending, markOf(next.To)))
			if err != nil || f.Once && !isResumed { // a busy table would never let it catch up further
				return err
			}
			batches++
		}
		f.attempt, f.warning = attempt{}, ""
	}
	return errSessionOver
}

func (f *follower) save() error {
	if f.file == nil {
		return nil
	}
	return f.file.save(f.cursor)
}

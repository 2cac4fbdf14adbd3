package tables

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"syscall"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/poll"
	"icebergfs/internal/planning/delegated"
	"icebergfs/internal/planning/funnel"
)

// maxExpired bounds how many expired snapshots a table remembers.
const maxExpired = 100_000

// A Table follows the commits to one Iceberg table.
//
// All three ways to get its state ask the catalog if the last answer is older than
// one refresh, and give the last state while the catalog is down. They differ in
// what they do when the catalog answers with an error.
type Table struct {
	Address
	set     *Set
	state   *poll.Value[*funnel.Table]
	memory  memo.Retained // for the state, which the budget may take back
	surveys surveyClock
	plans   delegated.Recent

	// These outlast a state that is taken back. Only load uses them, and one runs at a time.
	uuid      string
	wasLoaded bool
	snapshots []int64

	mu      sync.Mutex
	expired map[int64]bool
}

// FreshOrFail is for a name that moves, such as current. It passes on any error of the catalog.
func (t *Table) FreshOrFail(ctx context.Context) (*funnel.Table, error) {
	state, err := t.state.Get(ctx, t.set.Refresh)
	if state != nil {
		_ = t.memory.Use(ctx, footprint(state.Source)) // it has fitted before
	}
	return state, err
}

// LastGoodUnlessGone is for a name that never changes meaning, such as a snapshot's.
func (t *Table) LastGoodUnlessGone(ctx context.Context) (*funnel.Table, error) {
	state, err := t.FreshOrFail(ctx)
	if state != nil && !errors.Is(err, syscall.ESTALE) && !errors.Is(err, catalog.ErrRestricted) {
		return state, nil
	}
	return state, err
}

// LastGood is for a view that has been found already, and so outlives even its table's name.
func (t *Table) LastGood(ctx context.Context) (*funnel.Table, error) {
	state, err := t.FreshOrFail(ctx)
	if state != nil && !errors.Is(err, catalog.ErrRestricted) {
		return state, nil
	}
	return nil, err
}

// Status returns what is known without asking. Its Value is nil if the table is not loaded.
func (t *Table) Status() poll.Status[*funnel.Table] { return t.state.Status() }

// Env returns what the table shares with the others of its set.
func (t *Table) Env() funnel.Env { return t.set.Env }

// Search runs find on the state that first gives, and again on the very latest if it
// misses: the name may come from a machine that saw a commit first.
func Search[T any](ctx context.Context, t *Table, first func(context.Context) (*funnel.Table, error), find func(*funnel.Table) (T, error)) (found T, err error) {
	state, err := first(ctx)
	if err != nil {
		return found, err
	}
	found, err = find(state)
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ESTALE) {
		return found, err
	}
	state, err = t.state.Get(ctx, 0)
	if err != nil {
		return found, err
	}
	return find(state)
}

func (t *Table) load(ctx context.Context, previous *funnel.Table) (*funnel.Table, error) {
	state, err := t.read(ctx, previous)
	if err != nil && previous == nil {
		t.release()
	} else if err != nil {
		_ = t.memory.Use(ctx, footprint(previous.Source)) // it has fitted before
	}
	switch {
	case t.wasLoaded && errors.Is(err, fs.ErrNotExist):
		return nil, fault.Stale("the table has gone: %v", err)
	case previous != nil && errors.Is(err, fault.ErrTransient):
		t.set.Failed("refresh", t.Path, err) // no caller will see it
	}
	return state, err
}

func (t *Table) read(ctx context.Context, previous *funnel.Table) (*funnel.Table, error) {
	var before *catalog.Table
	if previous != nil {
		before = previous.Source
	}
	latest, err := t.set.Catalog.Load(ctx, t.Name, before)
	if err != nil || latest == before {
		return previous, err
	}
	if err := t.memory.Use(ctx, footprint(latest)); err != nil {
		return nil, err
	}
	state, err := funnel.NewTable(t.set.Env, strings.Join(t.Name, "."), latest)
	if err != nil {
		return nil, err
	}
	state.Poll = func(ctx context.Context) (*funnel.Table, error) { return t.state.Get(ctx, 0) }
	if !t.wasLoaded && latest.Caveat != "" {
		t.set.Env.Logger.Warn("the table's state is a guess", "table", t.Path, "reason", latest.Caveat)
	}
	return state, t.follow(state)
}

// footprint is the memory of a metadata file's text and of what is parsed from it.
func footprint(source *catalog.Table) int64 { return 3 * int64(len(source.Metadata)) }

// release gives back the memory of the table's state.
func (t *Table) release() { _ = t.memory.Use(t.set.Lifetime, 0) } // which cannot fail

// follow checks that a state is of the same table, and notes the snapshots that it has lost.
func (t *Table) follow(state *funnel.Table) error {
	t.uuid = cmp.Or(t.uuid, state.UUID)
	if state.UUID != "" && state.UUID != t.uuid {
		if t.Path != "." {
			t.set.retire(t) // in a catalog, the name now means the new table
		}
		return fault.Stale("the table was replaced by another: its table-uuid changed from %s to %s; open or mount it again", t.uuid, state.UUID)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.expired == nil || len(t.expired) > maxExpired {
		t.expired = map[int64]bool{}
	}
	for _, id := range t.snapshots {
		if state.Snapshot(id) == nil {
			t.expired[id] = true
		}
	}
	t.wasLoaded, t.snapshots = true, t.snapshots[:0]
	for _, s := range state.Snapshots {
		t.snapshots = append(t.snapshots, s.ID)
	}
	return nil
}

// HasExpired reports whether an earlier state had a snapshot that a later one lacked.
func (t *Table) HasExpired(id int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.expired[id]
}

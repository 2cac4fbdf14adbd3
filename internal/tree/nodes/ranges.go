package nodes

import (
	"context"
	"strings"
	"time"

	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/tables"
	"icebergfs/internal/vfs"
)

// A rangesDir is diff/, appended/ or changes/. It resolves <a>..<b>. A
// range of names that can move is a link to the same range of snapshot ids.
type rangesDir struct {
	tableDir
	readme string
	open   func(context.Context, tableDir, *funnel.Table, grammar.Range) (vfs.Node, error)
}

func (d rangesDir) listed() smallDir {
	return smallDir{members: []member{{"README.txt", fixedText(d.readme, d.opened)}, {"latest", link(d.latest)}}}
}

// latest leads to the range of the last commit.
func (d rangesDir) latest(ctx context.Context) (string, time.Time, error) {
	state, err := d.table().FreshOrFail(ctx)
	switch {
	case err != nil:
		return "", time.Time{}, err
	case state.IsFirst(state.Current):
		return "..current", updated(state), nil
	}
	return "current^..current", updated(state), nil
}

func (d rangesDir) List(ctx context.Context) (vfs.Listing, error) { return d.listed().List(ctx) }

func (d rangesDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	if !strings.Contains(name, "..") {
		if node, err := d.listed().Lookup(ctx, name); err == nil {
			return node, nil
		}
		return nil, grammar.NotARange(name)
	}
	if state, err := d.table().LastGoodUnlessGone(ctx); err == nil {
		if r, err := d.history(state).ParseRange(name); err == nil && r.String() == name {
			return d.open(ctx, d.tableDir, state, r)
		}
	}
	if pinned, node, err := d.resolve(ctx, name); err != nil || pinned == name {
		return node, err
	}
	return link(func(ctx context.Context) (string, time.Time, error) {
		pinned, _, err := d.resolve(ctx, name)
		return pinned, d.opened, err
	}), nil
}

func (d rangesDir) resolve(ctx context.Context, name string) (pinned string, node vfs.Node, err error) {
	t := d.table()
	node, err = tables.Search(ctx, t, t.FreshOrFail, func(state *funnel.Table) (vfs.Node, error) {
		r, err := d.history(state).ParseRange(name)
		if err != nil {
			return nil, err
		}
		pinned = r.String()
		return d.open(ctx, d.tableDir, state, r)
	})
	return pinned, node, err
}

func diffRange(_ context.Context, d tableDir, state *funnel.Table, r grammar.Range) (vfs.Node, error) {
	const advice = "a range of diff/ has two views, added/ and removed/, so name one first. For just the rows that changed, see changes/"
	added, removed := d.view(state, r.Added(state)), d.view(state, r.Removed(state))
	return smallDir{added.knownAttr, advice, []member{{"added", added.dir()}, {"removed", removed.dir()}}}, nil
}

func appendedRange(ctx context.Context, d tableDir, state *funnel.Table, r grammar.Range) (vfs.Node, error) {
	return d.view(state, r.Appended(state)).dir(), state.CheckAppends(ctx, r.From, r.To.Snapshot)
}

func changesRange(_ context.Context, d tableDir, state *funnel.Table, r grammar.Range) (vfs.Node, error) {
	return d.view(state, r.Changes(state)).dir(), nil
}

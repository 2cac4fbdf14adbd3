package snapshotview

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/instant"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/report"
	"icebergfs/internal/vfs"
)

// A rangeDir is diff/, appended/ or changes/. It resolves <a>..<b>. A
// range of names that can move is a link to the same range of snapshot ids.
type rangeDir struct {
	tableDir
	readme string
	open   func(t *table, state *funnel.Table, r snapshotRange) (vfs.Node, error)
}

type snapshotRange struct {
	from *metadata.Snapshot
	to   metadata.Revision
	name string // by snapshot ids
}

func newRange(from *metadata.Snapshot, to metadata.Revision) snapshotRange {
	return snapshotRange{from, to, report.SnapshotID(from) + ".." + pinnedName(to)}
}

func (d rangeDir) listed() smallDir {
	return smallDir{members: []member{{"README.txt", fixedText(d.readme, d.opened)}, {"latest", link(d.latest)}}}
}

// latest leads to the range of the last commit.
func (d rangeDir) latest(ctx context.Context) (string, time.Time, error) {
	state, err := d.table().current(ctx)
	switch {
	case err != nil:
		return "", time.Time{}, err
	case state.Current == nil || state.Current.ParentID == nil:
		return "..current", updated(state), nil
	}
	return "current^..current", updated(state), nil
}

func (d rangeDir) List(ctx context.Context) (vfs.Listing, error) { return d.listed().List(ctx) }

func (d rangeDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	if !strings.Contains(name, "..") {
		if node, err := d.listed().Lookup(ctx, name); err == nil {
			return node, nil
		}
		if strings.IndexAny(name, "._") == 0 {
			return nil, noSuchName(name)
		}
		if isViewName(name) || slices.Contains([]string{"key", "by-commit", "summary", "added", "removed"}, kindOf(name)) {
			return nil, fault.Invalid("%q is not a range; name one first, as in latest/%s for the last commit", name, name)
		}
		return nil, fault.Invalid("%q is not a range; write latest for the last commit, or <a>..<b>, such as current^..current. "+
			"Each end is current, a snapshot id, a time, or the bare name of a tag or a branch", name)
	}
	t := d.table()
	if state, err := t.existing(ctx); err == nil {
		if r, err := t.parseRange(state, name); err == nil && r.name == name {
			return d.open(t, state, r)
		}
	}
	if r, node, err := d.resolve(ctx, name); err != nil || r.name == name {
		return node, err
	}
	return link(func(ctx context.Context) (string, time.Time, error) {
		r, _, err := d.resolve(ctx, name)
		return r.name, d.opened, err
	}), nil
}

func (d rangeDir) resolve(ctx context.Context, name string) (r snapshotRange, node vfs.Node, err error) {
	t := d.table()
	node, err = resolve(ctx, t, t.current, func(state *funnel.Table) (_ vfs.Node, err error) {
		if r, err = t.parseRange(state, name); err != nil {
			return nil, err
		}
		return d.open(t, state, r)
	})
	return r, node, err
}

func (t *table) parseRange(state *funnel.Table, name string) (r snapshotRange, err error) {
	a, b, _ := strings.Cut(name, "..")
	if b == "" {
		return r, fault.Invalid("the range %q has no end; write %scurrent", name, name)
	}
	var from metadata.Revision
	if a != "" {
		if from, err = t.revision(state, a); err != nil {
			return r, err
		}
	}
	if r.to, err = t.revision(state, b); err != nil {
		return r, err
	}
	return newRange(from.Snapshot, r.to), nil
}

// revision reads one end of a range: a ref, a name under snapshots/, or a time.
func (t *table) revision(state *funnel.Table, spelled string) (metadata.Revision, error) {
	text := escape.Decode(spelled)
	name := strings.TrimRight(text, "^")
	_, isRef := state.Refs[name]
	if _, isWholeRef := state.Refs[text]; isRef || isWholeRef || name == "current" {
		return state.Revision(text)
	}
	r, ok, err := t.pinned(state, name)
	if !ok {
		at, notATime := instant.ParseMoment(name, time.Now())
		if notATime != nil {
			if _, err = state.Revision(text); strings.IndexAny(name, "0123456789") == 0 {
				err = fault.NotFound("%v; nor is it a time: %v", err, notATime)
			}
			return r, err
		}
		r.Snapshot, err = state.AsOf(at)
		r.Schema = state.SchemaOf(r.Snapshot)
	}
	if err != nil || name == text {
		return r, err
	}
	return state.Revision(report.SnapshotID(r.Snapshot) + text[len(name):])
}

func diffRange(t *table, state *funnel.Table, r snapshotRange) (vfs.Node, error) {
	sides := []member{{"added", t.diffSide(state, r, true)}, {"removed", t.diffSide(state, r, false)}}
	const advice = "a range of diff/ has two views, added/ and removed/, so name one first. For just the rows that changed, see changes/"
	return advisedDir{smallDir{pinnedAttr(state, r.to), sides}, advice}, nil
}

// diffSide is the view added/ or removed/.
func (t *table) diffSide(state *funnel.Table, r snapshotRange, isAdded bool) view {
	name, own, other := "added", r.to.Snapshot, r.from
	if !isAdded {
		name, own, other = "removed", other, own
	}
	revision := metadata.Revision{Snapshot: own, Schema: r.to.Schema}
	v := t.newView(state, revision, path.Join("diff", r.name, name), other)
	v.plan = func(ctx context.Context, state *funnel.Table, filter *predicate.Expr) (*funnel.Plan, error) {
		return state.PlanDifference(ctx, revision, other, filter)
	}
	return v
}

func appendedRange(t *table, state *funnel.Table, r snapshotRange) (vfs.Node, error) {
	if _, err := state.Appends(r.from, r.to.Snapshot); err != nil {
		return nil, err
	}
	v := t.newView(state, r.to, path.Join("appended", r.name), r.from)
	v.appended = true
	v.plan = func(ctx context.Context, state *funnel.Table, filter *predicate.Expr) (*funnel.Plan, error) {
		return state.PlanAppended(ctx, r.from, r.to, filter)
	}
	return v, nil
}

package nodes

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/instant"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/tables"
	"icebergfs/internal/vfs"
)

func (d tableDir) history(state *funnel.Table) grammar.History {
	return grammar.History{Table: state.Table, HasExpired: d.table().HasExpired}
}

func commitTime(state *funnel.Table, s *metadata.Snapshot) time.Time {
	if s == nil {
		return updated(state)
	}
	return s.Time()
}

// linkTo links to a revision from a directory that is up from the table's.
func (d tableDir) linkTo(up string, find func(*funnel.Table) (metadata.Revision, error)) link {
	return func(ctx context.Context) (target string, at time.Time, err error) {
		t := d.table()
		target, err = tables.Search(ctx, t, t.FreshOrFail, func(state *funnel.Table) (string, error) {
			r, err := find(state)
			if err != nil {
				return "", err
			}
			at = commitTime(state, r.Snapshot)
			return path.Join(up, "snapshots", grammar.Pinned(r)), nil
		})
		return target, at, err
	}
}

func (d tableDir) list(ctx context.Context, kind vfs.Kind, names func(*funnel.Table) []string) (vfs.Listing, error) {
	state, err := d.table().FreshOrFail(ctx)
	if err != nil {
		return nil, err
	}
	var list vfs.Entries
	for _, name := range slices.Compact(names(state)) {
		list = append(list, vfs.Entry{Name: name, Kind: kind})
	}
	return list, nil
}

type snapshotsDir struct{ tableDir }

func (d snapshotsDir) List(ctx context.Context) (vfs.Listing, error) {
	return d.list(ctx, vfs.KindDir, func(state *funnel.Table) (names []string) {
		for _, s := range state.Snapshots {
			names = append(names, strconv.FormatInt(s.ID, 10))
		}
		return names
	})
}

func (d snapshotsDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	if !grammar.IsPinned(name) {
		return nil, grammar.MissingOutsideView(name, "a snapshot's id comes next; for a name or a time, see tags/, branches/ and as-of/")
	}
	t := d.table()
	return tables.Search(ctx, t, t.LastGoodUnlessGone, func(state *funnel.Table) (vfs.Node, error) {
		r, err := d.history(state).ParsePinned(name)
		if err != nil {
			return nil, err
		}
		return d.view(state, grammar.OfSnapshot(state, r, name)).dir(), nil
	})
}

// A refsDir is branches/ or tags/.
type refsDir struct {
	tableDir
	tags bool
}

func (d refsDir) names(state *funnel.Table) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(state.Refs)) {
		if state.Refs[name].IsTag() == d.tags && name != "" {
			names = append(names, escape.Name(name))
		}
	}
	return names
}

func (d refsDir) List(ctx context.Context) (vfs.Listing, error) {
	return d.list(ctx, vfs.KindLink, d.names)
}

func (d refsDir) Lookup(ctx context.Context, spelled string) (vfs.Node, error) {
	name := escape.Decode(spelled)
	return d.linkTo("..", func(state *funnel.Table) (metadata.Revision, error) {
		switch ref, ok := state.Refs[name]; {
		case !ok:
			return metadata.Revision{}, fault.NotFound("%v%s", grammar.NoSuchName(spelled), predicate.Suggest(spelled, d.names(state)))
		case ref.IsTag() == d.tags:
			return state.RefRevision(name)
		case d.tags:
			return metadata.Revision{}, fault.NotFound("%q is a branch, so it is under branches/", name)
		}
		return metadata.Revision{}, fault.NotFound("%q is a tag, so it is under tags/", name)
	}).checked(ctx)
}

type asOfDir struct{ tableDir }

func (d asOfDir) List(ctx context.Context) (vfs.Listing, error) {
	return d.list(ctx, vfs.KindLink, func(state *funnel.Table) (names []string) {
		for _, entry := range state.Log {
			at := time.UnixMilli(entry.Millis).UTC()
			if _, err := state.AsOf(at); err == nil {
				names = append(names, at.Format("2006-01-02T150405.000Z"))
			}
		}
		slices.Sort(names)
		return names
	})
}

func (d asOfDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	if grammar.IsProbe(name) {
		return nil, grammar.NoSuchName(name)
	}
	text := escape.Decode(name)
	if _, err := instant.ParseMoment(text, time.Now()); err != nil {
		return nil, fault.Invalid("%v", err)
	}
	return d.linkTo("..", func(state *funnel.Table) (metadata.Revision, error) {
		at, _ := instant.ParseMoment(text, time.Now()) // again, since now-90m moves
		s, err := state.AsOf(at)
		if _, isNumber := grammar.Integer(text); isNumber && at.Year() == 1970 && errors.Is(err, fs.ErrNotExist) {
			err = fault.NotFound("%v. A number is read as milliseconds since 1970; write a date as 2026-08-25T10", err)
		}
		return metadata.Revision{Snapshot: s, Schema: state.SchemaOf(s)}, err
	}).checked(ctx)
}

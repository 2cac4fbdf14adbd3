package snapshotview

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/instant"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/vfs"
)

// noSnapshot stands in for the snapshot id of the empty table.
const noSnapshot = "empty"

// pinnedName is a revision's name under snapshots/, which never changes meaning.
// A snapshot that records no schema follows the current one, so its id alone would not do.
func pinnedName(r metadata.Revision) string {
	s := r.Snapshot
	switch {
	case s == nil:
		return noSnapshot + "@" + strconv.Itoa(r.Schema.ID)
	case s.SchemaID != nil && *s.SchemaID == r.Schema.ID:
		return strconv.FormatInt(s.ID, 10)
	}
	return strconv.FormatInt(s.ID, 10) + "@" + strconv.Itoa(r.Schema.ID)
}

// pinned reads such a name. It reports false for one of another form.
func (t *table) pinned(state *funnel.Table, name string) (r metadata.Revision, ok bool, err error) {
	idText, schemaText, hasSchema := strings.Cut(name, "@")
	if idText != noSnapshot || !hasSchema {
		id, isNumber := canonicalInt(idText)
		if !isNumber {
			return r, false, nil
		}
		if r, err = state.RevisionByID(id); err != nil && t.hasExpired(id) {
			err = fault.Stale("snapshot %d has expired", id)
		}
	}
	if hasSchema && err == nil {
		id, isNumber := canonicalInt(schemaText)
		if r.Schema = state.SchemaByID(int(id)); !isNumber || r.Schema == nil {
			err = fault.NotFound("the table has no schema %q", schemaText)
		}
	}
	return r, true, err
}

func canonicalInt(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == text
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
		target, err = resolve(ctx, t, t.current, func(state *funnel.Table) (string, error) {
			r, err := find(state)
			if err != nil {
				return "", err
			}
			at = commitTime(state, r.Snapshot)
			return path.Join(up, "snapshots", pinnedName(r)), nil
		})
		return target, at, err
	}
}

func (d tableDir) list(ctx context.Context, kind vfs.Kind, names func(*funnel.Table) []string) (vfs.Listing, error) {
	state, err := d.table().current(ctx)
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
	if !strings.HasPrefix(name, noSnapshot) && strings.IndexAny(name, "-0123456789") != 0 {
		return nil, noSuchName(name)
	}
	t := d.table()
	return resolve(ctx, t, t.existing, func(state *funnel.Table) (vfs.Node, error) {
		r, ok, err := t.pinned(state, name)
		if !ok {
			return nil, noSuchName(name)
		} else if err != nil {
			return nil, err
		}
		v := t.snapshotView(state, r)
		v.path = path.Join(t.path, "snapshots", name)
		return v, nil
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
			return metadata.Revision{}, fault.NotFound("%v%s", noSuchName(spelled), predicate.Suggest(spelled, d.names(state)))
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
	if strings.IndexAny(name, "._") == 0 {
		return nil, noSuchName(name)
	}
	text := escape.Decode(name)
	if _, err := instant.ParseMoment(text, time.Now()); err != nil {
		return nil, fault.Invalid("%v", err)
	}
	return d.linkTo("..", func(state *funnel.Table) (metadata.Revision, error) {
		at, _ := instant.ParseMoment(text, time.Now()) // again, since now-90m moves
		s, err := state.AsOf(at)
		if _, isNumber := canonicalInt(text); isNumber && at.Year() == 1970 && errors.Is(err, fs.ErrNotExist) {
			err = fault.NotFound("%v. A number is read as milliseconds since 1970; write a date as 2026-08-25T10", err)
		}
		return metadata.Revision{Snapshot: s, Schema: state.SchemaOf(s)}, err
	}).checked(ctx)
}

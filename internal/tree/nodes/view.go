package nodes

import (
	"context"
	"maps"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/plans"
	"icebergfs/internal/vfs"
)

// A view is a query on a table. Each kind of directory that shows one embeds it.
//
// It outlives the state in which it was looked up, since the kernel keeps it. So
// it holds a snapshot of one state, and is planned on a later one.
type view struct {
	knownAttr
	door      *door
	query     grammar.Query
	selection plans.Selection
}

// A viewDir is a directory of files, of parts, of Hive folders or of changes.
type viewDir interface {
	vfs.View
	vfs.Explainer
	vfs.Exporter
}

func (d tableDir) view(state *funnel.Table, q grammar.Query) view {
	return view{pinnedAttr(state, q.Source), d.door, q, plans.Select(d.table(), state, q)}
}

// pinnedAttr describes a directory of one revision. Its name goes when the snapshot expires,
// and passes to another directory if a writer uses the id of the snapshot or the schema again.
func pinnedAttr(state *funnel.Table, source grammar.Source) knownAttr {
	identity := memo.KeyOf("revision", state.UUID, source.Revision.Schema, source.Revision.Snapshot.Identity(), source.Other.Identity()).Digest()
	return knownAttr{ModTime: commitTime(state, source.Revision.Snapshot), Immutable: !plans.IsDelegated(state), Identity: identity, Recheck: true}
}

// with returns the view of a query that was made from this one's. Its name goes with its parent's.
func (v view) with(q grammar.Query) view {
	v.query, v.selection, v.Recheck = q, v.selection.Of(q), false
	return v
}

func (v view) dir() viewDir {
	var dir viewDir = filesDir{v}
	switch form := v.query.Form; {
	case v.query.Source.Kind == grammar.Changes:
		dir = changesDir{v}
	case form.Parts != "":
		dir = partsDir{v}
	case form.Raw:
		dir = rawDir{v}
	}
	if len(v.query.Form.Levels) > 0 {
		return foldersDir{dir, v}
	}
	return dir
}

func (v view) state(ctx context.Context) (*funnel.Table, error) {
	return v.selection.Table.LastGood(ctx)
}

// A viewNode makes what a name stands for in a view. That view has none of the modes that the name ignores.
type viewNode func(ctx context.Context, v view, m grammar.Match) (vfs.Node, error)

// viewNodes are by the words of the table of names. init fills it, since a directory's Lookup leads back to it.
var viewNodes map[string]viewNode

func init() {
	viewNodes = map[string]viewNode{
		"where.": filtered, "where=": filtered, "shard.": sharded, "by-commit": byCommit,
		"select.": narrowed, "except.": narrowed, "limit.": narrowed, "raw": narrowed, "key": narrowed, "key.": narrowed,
		"sample.": narrowed, "backup": backupOf, "partitions": inFolders, "by.": inFolders, "deletes": deletes,
	}
	for ending := range partWriters {
		viewNodes[string(ending)] = narrowed
	}
	maps.Copy(viewNodes, rowNodes)
	maps.Copy(viewNodes, reportNodes)
}

// lookup resolves a name from the table of names, or else one that the directory lists.
func (v view) lookup(ctx context.Context, name string, listed func(context.Context, string) (vfs.Node, error)) (vfs.Node, error) {
	m, q, err := v.query.Resolve(name)
	if err != nil {
		return nil, err
	} else if m.Name != nil {
		return viewNodes[m.Word](ctx, v.with(q), m)
	}
	node, err := listed(ctx, name)
	if grammar.IsMiss(err) {
		return nil, v.query.Missing(name)
	}
	return node, err
}

func (v view) narrow(ctx context.Context, m grammar.Match) (view, error) {
	state, err := v.state(ctx)
	if err != nil {
		return v, err
	}
	q, err := v.query.Narrow(m, state.Table)
	if err != nil {
		return v, err
	}
	v = v.with(q)
	v.tellDoubts()
	return v, nil
}

func narrowed(ctx context.Context, v view, m grammar.Match) (vfs.Node, error) {
	v, err := v.narrow(ctx, m)
	return v.dir(), err
}

// filtered gives a link for a filter such as where.day.ge.today-7d. It leads to the
// name with the dates written out, so that a pinned path never changes meaning.
func filtered(ctx context.Context, v view, m grammar.Match) (vfs.Node, error) {
	state, err := v.state(ctx)
	if err != nil {
		return nil, err
	} else if v.query.WithDates(m, state.Table, time.Now()) == m.Typed {
		return narrowed(ctx, v, m)
	}
	return link(func(ctx context.Context) (string, time.Time, error) {
		state, err := v.state(ctx)
		if err != nil {
			return "", time.Time{}, err
		}
		return v.query.WithDates(m, state.Table, time.Now()), v.ModTime, nil
	}), nil
}

func sharded(ctx context.Context, v view, m grammar.Match) (vfs.Node, error) {
	v, err := v.narrow(ctx, m)
	if err == nil {
		_, err = v.selection.Files(ctx) // too many shards fail the lookup
	}
	return v.dir(), err
}

func byCommit(ctx context.Context, v view, m grammar.Match) (vfs.Node, error) {
	v, err := v.narrow(ctx, m)
	v.Recheck = true // the commits between may expire
	return v.dir(), err
}

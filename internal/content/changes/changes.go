// Package changes gives the rows that differ between two snapshots.
//
// # From files to rows
//
// The funnel says which files differ, and of a file on both sides only the rows
// that one side deletes are read. That leaves two heaps of rows: removed and
// added. A rewrite puts most rows in both, and those are no change, so the heaps
// must be netted: see balance.go. If one heap is empty there is nothing to net.
//
// Either way the result is data files. They are the table's own, with the type of
// change as a constant column, or else one Parquet file of the netted rows, which
// is kept in the cache. So package rows selects, counts, limits and writes changes
// just as it does any other rows.
package changes

import (
	"cmp"
	"context"
	"io"
	"iter"
	"maps"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
)

// A Kind is a value of the column _change_type.
type Kind string

// The kinds of change, spelled as in Spark's changelog.
const (
	Insert       Kind = "INSERT"
	Delete       Kind = "DELETE"
	UpdateBefore Kind = "UPDATE_BEFORE"
	UpdateAfter  Kind = "UPDATE_AFTER"
)

// Kinds lists them all.
var Kinds = []Kind{Insert, Delete, UpdateBefore, UpdateAfter}

func (k Kind) value() schema.Value { return schema.Value{Bytes: []byte(k)} }

// The columns that follow the table's own. Only the changes of single commits have the last two.
var (
	TypeField     = schema.Field{ID: schema.ChangeTypeID, Name: "_change_type", Required: true, Type: schema.Type{Kind: schema.String}}
	OrdinalField  = schema.Field{ID: schema.ChangeOrdinalID, Name: "_change_ordinal", Required: true, Type: schema.Type{Kind: schema.Int}}
	SnapshotField = schema.Field{ID: schema.CommitSnapshotID, Name: "_commit_snapshot_id", Required: true, Type: schema.Type{Kind: schema.Long}}
)

// A Step is the difference between two snapshots.
type Step struct {
	Removed, Added *funnel.Plan // the two sides of it, under one schema
	Key            memo.Key     // names both plans

	Constants map[int32]schema.Value // for all its rows
}

// A Query names changes.
type Query struct {
	Table *scan.Table
	Steps func(context.Context) iter.Seq2[Step, error]

	Columns []schema.Field // those that rows are compared on
	Key     []schema.Field // pairs a deleted row with an inserted one; nil for no pairs
	Only    Kind           // empty for all kinds
}

// Rows returns the query for the changed rows. The caller sets its fields and its limit.
func (q Query) Rows() rows.Query {
	store := &nettedStore{Store: q.Table.Store, query: q, steps: map[string]Step{}}
	table := *q.Table
	table.Store = store
	return rows.Query{Table: &table, Limit: -1, Files: func(ctx context.Context, first int) iter.Seq2[*scan.File, error] {
		return func(yield func(*scan.File, error) bool) {
			skip := first
			for file, err := range q.files(ctx, store) {
				skip--
				if skip >= 0 && err == nil {
					continue
				}
				if err == nil {
					err = store.prepare(ctx, file.Path)
				}
				if !yield(file, err) || err != nil {
					return
				}
			}
		}
	}}
}

func (q Query) files(ctx context.Context, store *nettedStore) iter.Seq2[*scan.File, error] {
	return func(yield func(*scan.File, error) bool) {
		for step, err := range q.Steps(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			for file, err := range q.filesOf(ctx, step, store) {
				if !yield(file, err) || err != nil {
					return
				}
			}
		}
	}
}

func (q Query) filesOf(ctx context.Context, step Step, store *nettedStore) iter.Seq2[*scan.File, error] {
	removed, added := step.Removed.Unshared(ctx, step.Added), step.Added.Unshared(ctx, step.Removed)
	noneRemoved, errRemoved := isEmpty(removed)
	noneAdded, errAdded := isEmpty(added)
	switch err := cmp.Or(errRemoved, errAdded); {
	case err != nil: // netting gives the rows in another order, and a stream that was paused goes on by position
		return func(yield func(*scan.File, error) bool) { yield(nil, err) }
	case noneRemoved && (noneAdded || q.Key == nil): // a key must be checked even then
		return q.labelled(added, Insert, step)
	case noneAdded && q.Key == nil:
		return q.labelled(removed, Delete, step)
	}
	netted := &scan.File{Path: store.add(step), Format: scan.Parquet, Rows: -1, Constants: step.Constants, Residual: predicate.True}
	if q.Only != "" {
		netted.Residual = &predicate.Expr{Op: predicate.OpIn, Column: &predicate.Column{Field: TypeField}, Values: []schema.Value{q.Only.value()}}
	}
	return rows.These(netted)(ctx, 0)
}

func isEmpty(files iter.Seq2[*scan.File, error]) (bool, error) {
	for _, err := range files {
		return false, err
	}
	return true, nil
}

// labelled gives all the rows of the files one kind of change.
func (q Query) labelled(files iter.Seq2[*scan.File, error], kind Kind, step Step) iter.Seq2[*scan.File, error] {
	return func(yield func(*scan.File, error) bool) {
		if q.Only != "" && q.Only != kind {
			return
		}
		for file, err := range files {
			if err == nil {
				constants := map[int32]schema.Value{TypeField.ID: kind.value()}
				maps.Copy(constants, file.Constants)
				maps.Copy(constants, step.Constants)
				file.Constants = constants
			}
			if !yield(file, err) {
				return
			}
		}
	}
}

// Measure nets every step afresh, and returns what that read of the removed and the added rows.
func (q Query) Measure(ctx context.Context) (removed, added scan.Stats, _ error) {
	for step, err := range q.Steps(ctx) {
		var read [2]scan.Stats
		if err == nil {
			err = q.Table.Cache.Run(ctx, func(ctx context.Context) error { return q.net(ctx, io.Discard, step, &read) })
		}
		if err != nil {
			return removed, added, err
		}
		removed.Add(read[0])
		added.Add(read[1])
	}
	return removed, added, nil
}

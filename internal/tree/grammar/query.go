// Package grammar says what a path means. It holds the table of names, turns
// names into a Query, and says what to type for a name that is wrong. It does no I/O.
package grammar

import (
	"slices"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report/hive"
	"icebergfs/internal/schema"
)

// A Query is what the path of a view asks for. It is immutable plain data, and a cache key whole.
type Query struct {
	Source  Source
	Steps   []Step         // in the order of the path; no two filters are neighbours
	Columns []schema.Field // nil for all
	Limit   int64          // negative for none
	Form    Form

	Doubts []string `memo:"-"` // over filters that are valid, but look like slips

	path string `memo:"-"` // as it was typed: two spellings of one question share a key
}

// A Step keeps some of the files. It is a filter, a shard or a Hive folder.
type Step struct {
	Filter *predicate.Expr

	Shard, Shards int

	Level  *hive.Level
	Folder string
}

// A Form says how the files or rows are handed over.
type Form struct {
	Raw     bool
	Sampled bool         // only exact rows may be, since whole files would mix the samples
	Parts   scan.Format  // the ending of the parts that stand in place of data files, if any do
	Levels  []hive.Level // of the Hive folders below
	Hidden  []int32      // the columns that the folders above give, which their files leave out

	Key      []schema.Field // that pairs changed rows
	ByCommit bool
}

// String returns the query's path, from its table's directory.
func (q Query) String() string { return q.path }

// Key names the query in a cache.
func (q Query) Key() memo.Key { return memo.KeyOf("query", q) }

// Selection returns the part of the query that decides which files it has.
func (q Query) Selection() Query { return Query{Source: q.Source, Steps: q.Steps, Limit: -1} }

// Then returns the query with one more step. It leaves the path as it is.
func (q Query) Then(step Step) Query {
	steps := q.Steps
	if last := len(steps) - 1; last >= 0 && step.Filter != nil && steps[last].Filter != nil {
		step.Filter = predicate.And(steps[last].Filter, step.Filter)
		steps = steps[:last]
	}
	if step.Filter != predicate.True {
		q.Steps = slices.Concat(steps, []Step{step})
	}
	return q
}

// Filter returns what all the query's filters ask together.
func (q Query) Filter() *predicate.Expr {
	filter := predicate.True
	for _, step := range q.Steps {
		if step.Filter != nil {
			filter = predicate.And(filter, step.Filter)
		}
	}
	return filter
}

// Fields returns the columns that were chosen, or else all.
func (q Query) Fields() []schema.Field {
	if q.Columns != nil {
		return q.Columns
	}
	return q.Source.Revision.Schema.Fields
}

// FileFields returns the columns of the query's files or parts.
func (q Query) FileFields() []schema.Field {
	if len(q.Form.Hidden) == 0 {
		return q.Fields()
	}
	return rows.Without(q.Fields(), q.Form.Hidden)
}

// FileRevision returns the revision under which whole files are served.
func (q Query) FileRevision() metadata.Revision {
	r := q.Source.Revision
	if len(q.Form.Hidden) > 0 {
		r.Schema = &schema.Schema{ID: r.Schema.ID, Fields: q.FileFields()}
	}
	return r
}

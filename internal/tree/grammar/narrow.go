package grammar

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/pasted"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report/hive"
)

// maxPath bounds what nested names can add up to.
const maxPath = 1 << 18

// Narrow returns the query of a directory in this one's, such as where.id.gt.4 or csv.
func (q Query) Narrow(m Match, table *metadata.Table) (Query, error) {
	narrowed, err := m.narrow(q, m, table)
	if err != nil {
		return q, err
	}
	return narrowed.named(m.Typed)
}

func (q Query) named(name string) (Query, error) {
	if len(q.path) > maxPath {
		return q, fault.Invalid("the filters of this path add up to more than the limit of %d bytes", maxPath)
	}
	q.path += "/" + name
	return q, q.checkFileFields()
}

// A filterSpelling is one of the two ways to write a filter.
type filterSpelling struct {
	parse func(string, predicate.Scope) (*predicate.Expr, error)
	pin   func(string, predicate.Scope, time.Time) string
	doubt func(string, predicate.Scope) string
	other string
}

var filterSpellings = map[string]filterSpelling{
	"where.": {predicate.ParseDotted, predicate.PinDotted, predicate.DoubtDotted, "where="},
	"where=": {predicate.Parse, predicate.Pin, predicate.Doubt, "where."},
}

func where(q Query, m Match, table *metadata.Table) (Query, error) {
	spelling, scope := filterSpellings[m.Word], table.Scope(q.Source.Revision.Schema)
	filter, err := spelling.parse(m.Argument, scope)
	if err == nil {
		if doubt := spelling.doubt(m.Argument, scope); doubt != "" {
			q.Doubts = append(slices.Clip(q.Doubts), doubt)
		}
		return q.Then(Step{Filter: filter}), nil
	}
	// Spark also probes for the URL-encoded form of a path that it was given.
	if decoded, decodeErr := url.PathUnescape(m.Argument); decodeErr == nil && decoded != m.Argument {
		if _, parseErr := spelling.parse(decoded, scope); parseErr == nil {
			return q, NoSuchName(m.Argument)
		}
	}
	if _, otherErr := filterSpellings[spelling.other].parse(m.Argument, scope); otherErr == nil {
		return q, fmt.Errorf("%w. That is the other spelling: write %s%s", err, spelling.other, m.Argument)
	}
	return q, err
}

// WithDates returns a filter's name with each literal such as today-7d written out as a date.
func (q Query) WithDates(m Match, table *metadata.Table, now time.Time) string {
	if !strings.Contains(strings.ToLower(pasted.Plain(escape.Decode(m.Argument))), "today") {
		return m.Typed
	}
	return m.Word + filterSpellings[m.Word].pin(m.Argument, table.Scope(q.Source.Revision.Schema), now)
}

func sample(q Query, m Match, table *metadata.Table) (Query, error) {
	filter, err := predicate.ParseSample(m.Argument, table.Scope(q.Source.Revision.Schema))
	if err != nil {
		return q, err
	}
	q.Form.Sampled = true
	return q.Then(Step{Filter: filter}), nil
}

func shard(q Query, m Match, _ *metadata.Table) (Query, error) {
	indexText, countText, _ := strings.Cut(m.Argument, "-of-")
	index, indexErr := strconv.ParseUint(indexText, 10, 31)
	count, countErr := strconv.ParseUint(countText, 10, 31)
	switch {
	case indexErr != nil || countErr != nil || count == 0:
		return q, fault.Invalid("%q is not a shard; write shard=<i>-of-<n>, such as shard=0-of-8", m.Argument)
	case index >= count:
		return q, fault.Invalid("there is no shard %s: they count from 0, so the last is shard=%d-of-%d", m.Argument, count-1, count)
	}
	return q.Then(Step{Shard: int(index), Shards: int(count)}), nil
}

func limit(q Query, m Match, _ *metadata.Table) (Query, error) {
	n, err := strconv.ParseUint(strings.ReplaceAll(m.Argument, "_", ""), 10, 63)
	if err != nil {
		return q, fault.Invalid("%q is not a limit; write a number of rows, such as limit=100", m.Argument)
	}
	if q.Limit < 0 || int64(n) < q.Limit {
		q.Limit = int64(n)
	}
	return q, nil
}

func raw(q Query, _ Match, _ *metadata.Table) (Query, error) {
	q.Form.Raw = true
	return q, nil
}

func parts(q Query, m Match, _ *metadata.Table) (Query, error) {
	q.Form.Parts = scan.Format(m.Word)
	return q, nil
}

func byCommit(q Query, _ Match, table *metadata.Table) (Query, error) {
	q.Form.ByCommit = true
	_, err := table.Between(q.Source.Other, q.Source.Revision.Snapshot)
	return q, err
}

// WithLevels returns the query of the directory with that name, which lays the files out in Hive folders.
func (q Query) WithLevels(name string, levels []hive.Level) (Query, error) {
	// A folder above has given its column already.
	q.Form.Levels = slices.DeleteFunc(levels, func(l hive.Level) bool { return l.IsColumn && slices.Contains(q.Form.Hidden, l.SourceID) })
	return q.named(name)
}

// InFolder returns the query of one folder of the next level.
func (q Query) InFolder(name string) (Query, error) {
	if q.Limit >= 0 {
		return q, errLimitIsLast(q)
	}
	level := q.Form.Levels[0]
	q = q.Then(Step{Level: &level, Folder: name})
	q.Form.Levels = q.Form.Levels[1:]
	if level.IsColumn {
		q.Form.Hidden = append(slices.Clip(q.Form.Hidden), level.SourceID)
	}
	return q.named(name)
}

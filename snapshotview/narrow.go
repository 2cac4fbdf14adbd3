package snapshotview

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/pasted"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/schema"
	"icebergfs/internal/vfs"
)

// maxViewPath bounds what nested names can add up to.
const maxViewPath = 1 << 18

// A narrower makes a view from another and from the text after "=" or ".".
type narrower func(ctx context.Context, v view, argument string) (view, error)

// narrowerFor returns nil for a name that is not a narrower view.
func narrowerFor(name string) (_ narrower, argument string) {
	switch {
	case name == "raw":
		return raw, ""
	case name == "partitions":
		return usualFolders, ""
	case partWriters[scan.Format(name)] != nil:
		return parts, name
	}
	split := strings.IndexAny(name, "=.")
	if split < 0 {
		return nil, ""
	}
	switch argument = name[split+1:]; name[:split] {
	case "where":
		if name[split] == '.' {
			return where(predicate.ParseDotted, predicate.Parse, "where="), argument
		}
		return where(predicate.Parse, predicate.ParseDotted, "where."), argument
	case "shard":
		return shard, argument
	case "select":
		return selectColumns, argument
	case "except":
		return exceptColumns, argument
	case "limit":
		return limit, argument
	case "by":
		return namedFolders, argument
	}
	return nil, ""
}

func raw(_ context.Context, v view, _ string) (view, error) {
	if v.raw {
		return v, noSuchName("raw")
	}
	v.raw = true
	return v, nil
}

// canNarrow refuses what would look as if it applied to the rows that limit= had picked.
func (v view) canNarrow() error {
	if v.limit >= 0 {
		return fault.Invalid("limit= applies last, so write it after where=, shard= and any folder")
	} else if len(v.path) > maxViewPath {
		return fault.Invalid("the filters of this path add up to more than the limit of %d bytes", maxViewPath)
	}
	return nil
}

// where makes the narrower for one spelling of a filter. The other spelling is for a hint.
func where(parse, parseOther func(string, predicate.Scope) (*predicate.Expr, error), otherPrefix string) narrower {
	return func(ctx context.Context, v view, text string) (view, error) {
		state, err := v.table.latest(ctx)
		if err != nil {
			return v, err
		}
		scope := state.Scope(v.revision.Schema)
		filter, err := parse(text, scope)
		if err == nil {
			return v.filtered(predicate.And(v.filter, filter)), v.canNarrow()
		}
		// Spark also probes for the URL-encoded form of a path that it was given.
		if decoded, decodeErr := url.PathUnescape(text); decodeErr == nil && decoded != text {
			if _, parseErr := parse(decoded, scope); parseErr == nil {
				return v, noSuchName(text)
			}
		}
		if _, otherErr := parseOther(text, scope); otherErr == nil {
			return v, fmt.Errorf("%w. That is the other spelling: write %s%s", err, otherPrefix, text)
		}
		return v, err
	}
}

// linkToDates returns a link if the name is a filter with a literal such as today-7d, and else nil.
// It leads to the name with the dates written out, so that a pinned path never changes meaning.
func (v view) linkToDates(ctx context.Context, name string) (vfs.Node, error) {
	pin, prefix := predicate.Pin, "where="
	if !strings.HasPrefix(name, prefix) {
		pin, prefix = predicate.PinDotted, "where."
	}
	text, isFilter := strings.CutPrefix(name, prefix)
	if !isFilter || !strings.Contains(strings.ToLower(pasted.Plain(escape.Decode(text))), "today") {
		return nil, nil
	}
	state, err := v.table.latest(ctx)
	if err != nil {
		return nil, err
	}
	scope := state.Scope(v.revision.Schema)
	if pin(text, scope, time.Now()) == text {
		return nil, nil
	}
	return link(func(context.Context) (string, time.Time, error) {
		return prefix + pin(text, scope, time.Now()), v.ModTime, nil
	}), nil
}

func shard(ctx context.Context, whole view, text string) (view, error) {
	indexText, countText, _ := strings.Cut(text, "-of-")
	index, indexErr := strconv.ParseUint(indexText, 10, 31)
	count, countErr := strconv.ParseUint(countText, 10, 31)
	switch {
	case indexErr != nil || countErr != nil || count == 0:
		return whole, fault.Invalid("%q is not a shard; write shard=<i>-of-<n>, such as shard=0-of-8", text)
	case index >= count:
		return whole, fault.Invalid("there is no shard %s: they count from 0, so the last is shard=%d-of-%d", text, count-1, count)
	}
	if err := whole.canNarrow(); err != nil {
		return whole, err
	}
	part := whole.subset("shard", memo.KeyOf("shard", index, count), func(ctx context.Context, plan *funnel.Plan) (*funnel.Plan, error) {
		return plan.Shard(ctx, int(index), int(count))
	})
	_, err := part.files(ctx) // too many shards fail the lookup
	return part, err
}

// subset returns the view of the files that pick takes from this one's. which must name all that pick depends on.
func (v view) subset(kind string, which memo.Key, pick func(context.Context, *funnel.Plan) (*funnel.Plan, error)) view {
	part := v
	part.origin = memo.KeyOf("subset", v.key, which)
	part = part.filtered(v.filter)
	part.plan = func(ctx context.Context, state *funnel.Table, filter *predicate.Expr) (*funnel.Plan, error) {
		narrowed := v.filtered(filter)
		plan, err := narrowed.filesIn(ctx, state)
		if err != nil {
			return nil, err
		} else if narrowed.key == v.key {
			return pick(ctx, plan)
		}
		// A filter under a shard narrows that shard; it does not deal the files out again.
		picked, err := part.filesIn(ctx, state)
		if err != nil {
			return nil, err
		}
		return plan.Within(ctx, kind, picked)
	}
	return part
}

func selectColumns(ctx context.Context, v view, text string) (view, error) {
	state, err := v.table.latest(ctx)
	if err != nil {
		return v, err
	}
	choices := v.columns()
	if v.fields == nil {
		choices = withLineage(state, choices)
	}
	if v.changes != nil {
		choices = slices.Concat(choices, v.changes.columns())
	}
	if v.fields, err = rows.Select(&schema.Schema{Fields: choices}, text, v.history(state)...); err != nil {
		return v, err
	}
	return v, v.checkFileColumns()
}

func exceptColumns(ctx context.Context, v view, text string) (view, error) {
	state, err := v.table.latest(ctx)
	if err != nil {
		return v, err
	}
	if v.fields, err = rows.Except(&schema.Schema{Fields: v.columns()}, text, v.history(state)...); err != nil {
		return v, err
	}
	return v, v.checkFileColumns()
}

// withLineage adds the columns that a version 3 table has besides its own.
func withLineage(state *funnel.Table, columns []schema.Field) []schema.Field {
	if state.FormatVersion < 3 {
		return columns
	}
	return slices.Concat(columns, schema.LineageFields)
}

// history is the schemas from which an unknown column gets its hint.
func (v view) history(state *funnel.Table) []*schema.Schema {
	if v.fields != nil { // a column that an earlier select= left out would pass for a dropped one
		return nil
	}
	return state.Schemas
}

func (v view) columns() []schema.Field {
	if v.fields != nil {
		return v.fields
	}
	return v.revision.Schema.Fields
}

func limit(_ context.Context, v view, text string) (view, error) {
	n, err := strconv.ParseUint(strings.ReplaceAll(text, "_", ""), 10, 63)
	if err != nil {
		return v, fault.Invalid("%q is not a limit; write a number of rows, such as limit=100", text)
	}
	if v.parts != "" {
		return v, errLimitedParts()
	}
	if v.limit < 0 || int64(n) < v.limit {
		v.limit = int64(n)
	}
	return v, nil
}

// isShaped reports whether the view is under select=, except= or limit=, which whole files cannot honour.
func (v view) isShaped() bool { return v.fields != nil && v.parts == "" || v.limit >= 0 }

func errShaped() error {
	return fault.Unsupported("select=, except= and limit= shape only rows, such as rows.csv, export.parquet and count.txt; " +
		"read one of those here, or list the directory above. For files of some columns, list select.<columns>/parquet/, " +
		"or select.<columns>/parquet/partitions/ for Hive folders")
}

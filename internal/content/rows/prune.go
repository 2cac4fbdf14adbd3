package rows

import (
	"context"

	"icebergfs/internal/content/evolve"
	"icebergfs/internal/format/column"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
)

// matchTested finds in a file each column that a predicate reads.
func matchTested(source *evolve.Source, e *predicate.Expr) (map[int32]evolve.Match, error) {
	columns := e.Columns()
	fields := make([]schema.Field, len(columns))
	for i, c := range columns {
		fields[i] = evolve.Only(c.Parents, c.Field)
	}
	matches, err := source.Match(fields)
	tested := make(map[int32]evolve.Match, len(matches))
	for i, m := range matches {
		tested[columns[i].ID] = m
	}
	return tested, err
}

// prune returns the rows of a group that may pass e, and what is left to check in them.
func (f *openFile) prune(ctx context.Context, group int, e *predicate.Expr) (*predicate.Expr, []column.Range, error) {
	all := []column.Range{{End: f.Groups()[group].Rows}}
	switch e.Op {
	case predicate.OpTrue:
		return e, all, nil
	case predicate.OpFalse:
		return e, nil, nil
	case predicate.OpAnd, predicate.OpOr:
		return f.pruneTerms(ctx, group, e, all)
	}
	verdict, rows, err := f.judge(ctx, group, e, all)
	switch {
	case err != nil || verdict == predicate.NoRows:
		return predicate.False, nil, err
	case verdict == predicate.AllRows:
		return predicate.True, all, nil
	}
	return e, rows, nil
}

func (f *openFile) pruneTerms(ctx context.Context, group int, e *predicate.Expr, all []column.Range) (*predicate.Expr, []column.Range, error) {
	var left []*predicate.Expr
	var rows []column.Range
	if e.Op == predicate.OpAnd {
		rows = all
	}
	for _, term := range e.Terms {
		residual, some, err := f.prune(ctx, group, term)
		if err != nil {
			return nil, nil, err
		}
		left = append(left, residual)
		if e.Op == predicate.OpAnd {
			rows = column.Intersect(rows, some)
			if len(rows) == 0 {
				return predicate.False, nil, nil
			}
			continue
		}
		rows = column.Union(rows, some)
		if residual == predicate.True {
			break
		}
	}
	if e.Op == predicate.OpAnd {
		return predicate.And(left...), rows, nil
	}
	return predicate.Or(left...), rows, nil
}

func (f *openFile) judge(ctx context.Context, group int, test *predicate.Expr, all []column.Range) (predicate.Verdict, []column.Range, error) {
	m := f.tested[test.Column.ID]
	if m.Stored == nil {
		var passes [1]bool
		if apply(test, testedVector(test.Column, m.Constant), passes[:]); passes[0] {
			return predicate.AllRows, all, nil
		}
		return predicate.NoRows, nil, nil
	}
	path := column.Path{m.Index}
	for depth := 0; depth < len(test.Column.Parents) && len(m.Children) > 0; depth++ {
		m = m.Children[0]
		path = append(path, m.Index)
	}
	if m.Stored == nil || m.Change == evolve.Converted || m.Change == evolve.Narrowed {
		return predicate.SomeRows, all, nil
	}
	return f.Narrow(ctx, group, path, test)
}

// testedVector returns the column's own vector, given that of its top-level column.
func testedVector(c *predicate.Column, v *column.Vector) *column.Vector {
	for range c.Parents {
		v = v.Children[0]
	}
	return v
}

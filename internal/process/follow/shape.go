package follow

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/schema"
	"icebergfs/internal/tree/grammar"
)

// A column is one that the consumer's copy depends on. Its id tells it from one that was dropped and added again.
type column struct {
	ID   int32  `json:"id"`
	Name string `json:"name"`
	Type string `json:"type"`
}

func (c column) String() string { return fmt.Sprintf("%q (%s, id %d)", c.Name, c.Type, c.ID) }

// A shape is what a path makes of a table's rows. The consumer's copy is right only while that stays the same.
type shape struct {
	Columns []column `json:"columns"` // those that it gives, and then any others that it filters or pairs by
	Filters []string `json:"filters"` // as they were typed

	isByCommit bool
}

func shapeOf(state *funnel.Table, r metadata.Revision, file string) (s shape, _ error) {
	// This range is empty, so no gap in the history can fail it.
	q, names := grammar.Range{From: r.Snapshot, To: r}.Changes(state), strings.Split(path.Clean(file), "/")
	for i, name := range names {
		m, below, err := q.Resolve(name)
		switch isLast := i == len(names)-1; {
		case err != nil:
			return s, err
		case m.Name == nil || m.IsNarrower() == isLast:
			return s, fault.Invalid("%q is not a file of changes; give one such as rows.csv, or key.id/select.id,amount/rows.jsonl", file)
		case isLast:
			continue
		}
		q, err = below.Narrow(m, state.Table)
		if err != nil {
			return s, err
		} else if !slices.Equal(q.Steps, below.Steps) {
			s.Filters = append(s.Filters, name)
		}
	}
	s.Columns, s.isByCommit = appendColumns(nil, q.Fields()), q.Form.ByCommit
	others := appendColumns(nil, q.Form.Key)
	for _, tested := range q.Filter().Columns() {
		others = appendColumns(others, []schema.Field{tested.Field})
	}
	for _, other := range others {
		if !slices.ContainsFunc(s.Columns, func(c column) bool { return c.ID == other.ID }) {
			s.Columns = append(s.Columns, other)
		}
	}
	return s, nil
}

func appendColumns(columns []column, fields []schema.Field) []column {
	for name, f := range schema.Named(fields) {
		columns = append(columns, column{f.ID, name, f.Type.Own()})
	}
	return columns
}

// checkShape is needed since both ends of a range are read under one schema. So a
// column that was dropped and added again gives no changes, though all its values went.
func (f *follower) checkShape(state *funnel.Table, r metadata.Revision) (shape, error) {
	c, cause := f.cursor, ""
	now, err := shapeOf(state, r, f.Path)
	switch {
	case c.At.Name == "" && c.Pending == nil: // nothing has been given yet
		c.shape = now
		return now, err
	case err != nil && !holdsAll(r, c.Columns):
		cause = fmt.Sprintf("the followed columns changed, and %s no longer works: %v", f.Path, err)
	case err != nil:
		return now, err
	case !slices.Equal(now.Filters, c.Filters):
		cause = fmt.Sprintf("the followed rows changed: the cursor is for %s, and PATH chooses %s", c.rows(), now.rows())
	case !slices.Equal(now.Columns, c.Columns):
		cause = "the followed columns changed: " + difference(c.Columns, now.Columns)
	default:
		return now, nil
	}
	condition := "If the rows that it has are still right, and you have changed it to suit"
	if c.Pending != nil {
		condition = "If it did not take the last batch that it was offered, and the rows that it has are still right"
	}
	return now, f.mustAct(cause, condition, c.At)
}

func (s shape) rows() string { return cmp.Or(strings.Join(s.Filters, "/"), "all rows") }

func difference(before, now []column) string {
	var changes []string
	for _, gone := range before {
		if !slices.Contains(now, gone) {
			changes = append(changes, gone.String()+" has gone")
		}
	}
	for _, added := range now {
		if !slices.Contains(before, added) {
			changes = append(changes, added.String()+" is new")
		}
	}
	return cmp.Or(strings.Join(changes, "; "), "they are in another order")
}

// holdsAll reports whether a revision has those columns still, so that a path which fails was mistyped.
func holdsAll(r metadata.Revision, columns []column) bool {
	return !slices.ContainsFunc(columns, func(c column) bool {
		if c.ID >= schema.LastUpdatedSequenceID { // no schema has the reserved ones
			return false
		}
		fields := schema.Path(r.Schema.Fields, c.ID)
		if fields == nil {
			return true
		}
		own := fields[len(fields)-1]
		return !strings.HasSuffix("."+c.Name, "."+own.Name) || own.Type.Own() != c.Type
	})
}

package follow

import (
	"fmt"
	"io/fs"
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

// followedColumns returns the columns that a path gives under a revision, and then any others that it filters or pairs by.
func followedColumns(state *funnel.Table, r metadata.Revision, file string) ([]column, error) {
	q, names := grammar.Range{To: r}.Changes(state), strings.Split(path.Clean(file), "/")
	for i, name := range names {
		m, below, err := q.Resolve(name)
		switch isLast := i == len(names)-1; {
		case err != nil:
			return nil, err
		case !fs.ValidPath(name) || m.Name == nil || m.IsNarrower() == isLast:
			return nil, fault.Invalid("%q is not a file of changes; give one such as rows.csv, or key.id/select.id,amount/rows.jsonl", file)
		case !isLast:
			q, err = below.Narrow(m, state.Table)
			if err != nil {
				return nil, err
			}
		}
	}
	columns := appendColumns(nil, q.Fields())
	others := appendColumns(nil, q.Form.Key)
	for _, tested := range q.Filter().Columns() {
		others = appendColumns(others, []schema.Field{tested.Field})
	}
	for _, other := range others {
		if !slices.ContainsFunc(columns, func(c column) bool { return c.ID == other.ID }) {
			columns = append(columns, other)
		}
	}
	return columns, nil
}

func appendColumns(columns []column, fields []schema.Field) []column {
	for name, f := range schema.Named(fields) {
		columns = append(columns, column{f.ID, name, f.Type.Own()})
	}
	return columns
}

// checkColumns is needed since both ends of a range are read under one schema. So a
// column that was dropped and added again gives no changes, though all its values went.
func (f *follower) checkColumns(state *funnel.Table, r metadata.Revision) error {
	const condition = "If the rows that it has are still right, and you have changed it to suit"
	c := f.cursor
	now, err := followedColumns(state, r, f.Path)
	switch {
	case c.At.Name == "" && c.Pending == nil: // nothing has been given yet
		c.Columns = now
		return err
	case err != nil && !holdsAll(r, c.Columns):
		return f.mustAct(fmt.Sprintf("the followed columns changed, and %s no longer works: %v", f.Path, err), condition)
	case err != nil || slices.Equal(now, c.Columns):
		return err
	}
	var changes []string
	for _, gone := range c.Columns {
		if !slices.Contains(now, gone) {
			changes = append(changes, gone.String()+" has gone")
		}
	}
	for _, added := range now {
		if !slices.Contains(c.Columns, added) {
			changes = append(changes, added.String()+" is new")
		}
	}
	if changes == nil {
		changes = []string{"they are in another order"}
	}
	return f.mustAct("the followed columns changed: "+strings.Join(changes, "; "), condition)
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

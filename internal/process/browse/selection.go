package browse

import (
	"context"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/vfs"
)

// A table is a table's directory, and the names that lead to it.
type table struct {
	vfs.Table
	names []string
}

func (t table) path() string { return strings.Join(t.names, "/") }

// descend follows names until it meets a table, or they end at a namespace. It returns those that are left.
func descend(ctx context.Context, dir vfs.Dir, names []string) (_ vfs.Dir, rest []string, _ error) {
	for i, name := range names {
		if _, ok := dir.(vfs.Table); ok {
			return dir, names[i:], nil
		}
		node, err := dir.Lookup(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		next, ok := node.(vfs.Dir)
		if !ok {
			return nil, nil, fault.NotFound("%q is neither a table nor a namespace", name)
		}
		dir = next
	}
	return dir, nil, nil
}

// table returns the table in the visit's address, and the names after it.
func (v *visit) table(ctx context.Context) (_ table, rest []string, _ error) {
	dir, rest, err := descend(ctx, v.tree.Top(v.page == "spreadsheet"), v.names)
	if err != nil {
		return table{}, nil, err
	}
	found, ok := dir.(vfs.Table)
	if !ok {
		return table{}, nil, fault.NotFound("%q is a namespace, and this page is of a table", v.title(v.names))
	}
	return table{found, slices.Clip(v.names[:len(v.names)-len(rest)])}, rest, nil
}

// A selection is some rows of a table, under a path with no link in it.
type selection struct {
	table  table
	source string   // such as snapshots/<id> or changes/<a>..<b>
	steps  []string // the names after it
	vfs.View
}

// choose follows names from a table's directory.
func (t table) choose(ctx context.Context, names []string) (selection, error) {
	if len(names) == 0 {
		names = []string{"current"}
	}
	node, realPath, err := vfs.Walk(ctx, t, strings.Join(names, "/"))
	if err != nil {
		return selection{}, err
	}
	view, ok := node.(vfs.View)
	if !ok {
		return selection{}, fault.Invalid("%s has no rows; name a view, such as current or changes/latest", realPath)
	}
	names = strings.Split(realPath, "/")
	for n := 1; ; n++ {
		source := strings.Join(names[:n], "/")
		node, _, err := vfs.Walk(ctx, t, source)
		if _, isView := node.(vfs.View); isView || err != nil || n == len(names) {
			return selection{t, source, names[n:], view}, err
		}
	}
}

// inTable is the path from the table's directory.
func (s selection) inTable() []string { return slices.Concat([]string{s.source}, s.steps) }

func (s selection) path() string { return strings.Join(slices.Concat(s.table.names, s.inTable()), "/") }

func (s selection) isChanges() bool { return strings.HasPrefix(s.source, "changes/") }

// wordOf returns a step's word in the table of names, such as "select.".
func wordOf(step string) string { return grammar.Find(step, grammar.InView|grammar.InChanges).Word }

// with returns the names of the selection with one more step, which stands in for any of those words.
func (s selection) with(step string, replaced ...string) []string {
	names := slices.DeleteFunc(s.inTable(), func(name string) bool { return slices.Contains(replaced, wordOf(name)) })
	if step == "" {
		return names
	} else if i := slices.IndexFunc(names, func(name string) bool { return wordOf(name) == "limit." }); i >= 0 {
		return slices.Insert(names, i, step) // a limit comes last
	}
	return append(names, step)
}

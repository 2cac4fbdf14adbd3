package browse

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/schema"
	"icebergfs/internal/tree/grammar"
)

// edited returns the names, from the table's directory, that a form asks for. The tree judges them.
func (s selection) edited(ctx context.Context, form url.Values) ([]string, error) {
	switch form.Get("do") {
	case "filter":
		step := "where." + form.Get("column") + "." + form.Get("op")
		if !strings.HasSuffix(form.Get("op"), "null") {
			step += "." + form.Get("value")
		}
		return s.with(escape.Name(step)), nil
	case "where":
		return s.with(typedFilter(form.Get("where"))), nil
	case "columns":
		step, err := columnsStep(s.Describe().Columns, form["show"])
		return s.with(step, "select.", "except."), err
	case "sample":
		return s.with(escape.Name(fmt.Sprintf("sample.%s.%s-%s", form.Get("by"), form.Get("from"), form.Get("to"))), "sample."), nil
	case "key":
		return s.with(escape.Name("key."+form.Get("key")), "key", "key."), nil
	case "at":
		return slices.Concat([]string{s.table.revisionNamed(ctx, form.Get("at"))}, s.steps), nil
	}
	return nil, fault.Invalid("there is no form %q", form.Get("do"))
}

// typedFilter takes a filter's text, or its whole name as it stands in a path.
func typedFilter(text string) string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(wordOf(text), "where") {
		return strings.ReplaceAll(strings.TrimSuffix(text, "/"), "/", "~2F")
	}
	return "where=" + escape.Name(text)
}

// spell writes a column's name as filters and lists of columns take it.
func spell(field schema.Field, parents ...schema.Field) string {
	return (&predicate.Column{Field: field, Parents: parents}).String()
}

// columnsStep names the columns that are shown or those that are not, whichever is shorter.
func columnsStep(columns []schema.Field, shown []string) (string, error) {
	var in, out []string
	for _, c := range columns {
		if name := escape.Name(spell(c)); slices.Contains(shown, name) {
			in = append(in, name)
		} else {
			out = append(out, name)
		}
	}
	switch {
	case len(in) == 0:
		return "", fault.Invalid("tick at least one column")
	case len(out) == 0:
		return "", nil
	case len(out) < len(in):
		return "except." + strings.Join(out, ","), nil
	}
	return "select." + strings.Join(in, ","), nil
}

// revisionNamed returns the path of a branch, a tag or a snapshot of that name, or else of that time.
func (t table) revisionNamed(ctx context.Context, text string) string {
	name := escape.Name(strings.TrimSpace(text))
	if name == "current" || name == "" {
		return "current"
	}
	for _, dir := range []string{"branches", "tags", "snapshots"} {
		if _, err := t.choose(ctx, []string{dir, name}); err == nil {
			return dir + "/" + name
		}
	}
	if _, isNumber := grammar.Integer(name); isNumber && len(name) > len("20260825101500") { // no time is as long
		return "snapshots/" + name
	}
	return "as-of/" + name
}

type operator struct{ Word, Text string }

// Operators are those of a dotted filter.
func (*rowsData) Operators() []operator {
	return []operator{
		{"eq", "="}, {"ne", "≠"}, {"lt", "<"}, {"le", "≤"}, {"gt", ">"}, {"ge", "≥"},
		{"in", "in a,b"}, {"like", "like a%"}, {"null", "is null"}, {"notnull", "is not null"},
	}
}

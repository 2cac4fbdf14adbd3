package browse

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"icebergfs/internal/vfs"
)

// maxFound is how many of a table's matching columns a search names.
const maxFound = 8

// A member is a line of tables.tsv.
type member struct {
	Path, Kind, PartitionedBy, Error string
	Rows, Files, Bytes, Snapshots    int64
	Updated                          time.Time

	Href  string
	Found []string // its columns that the search matches
}

// An order is a column of the list. Figures and times begin with the greatest.
type order struct {
	name, title string
	compare     func(a, b *member) int
}

var orders = []order{
	{"table", "Table", func(a, b *member) int { return cmp.Compare(a.Path, b.Path) }},
	{"rows", "Rows", func(a, b *member) int { return cmp.Compare(b.Rows, a.Rows) }},
	{"size", "Size", func(a, b *member) int { return cmp.Compare(b.Bytes, a.Bytes) }},
	{"files", "Files", func(a, b *member) int { return cmp.Compare(b.Files, a.Files) }},
	{"snapshots", "Snapshots", func(a, b *member) int { return cmp.Compare(b.Snapshots, a.Snapshots) }},
	{"updated", "Updated", func(a, b *member) int { return b.Updated.Compare(a.Updated) }},
}

func (v *visit) lakePage(ctx context.Context) error {
	dir, _, err := descend(ctx, v.tree.Top(false), v.names)
	if err != nil {
		return err
	} else if _, ok := dir.(vfs.Table); ok {
		return v.redirect(v.link("rows", v.names...))
	}
	data := struct{ Self, Search string }{v.link("lake", v.names...), v.query.Get("search")}
	return v.show(ctx, v.frame(v.names, false, data), parts{"tables": func(ctx context.Context) (any, error) { return v.tables(ctx, dir) }})
}

func (v *visit) tables(ctx context.Context, dir vfs.Dir) (any, error) {
	members, err := readReport(ctx, dir, "tables.tsv", func(c []string) *member {
		updated, _ := time.Parse(time.RFC3339, c[6]) // empty if it failed
		return &member{
			Path: c[0], Kind: c[1], Rows: figure(c[2]), Files: figure(c[3]), Bytes: figure(c[4]), Snapshots: figure(c[5]),
			Updated: updated, PartitionedBy: c[8], Error: v.discreet(c[9]),
		}
	})
	if text := strings.TrimSpace(v.query.Get("search")); err == nil && text != "" {
		members, err = search(ctx, dir, members, strings.ToLower(text))
	}
	if err != nil {
		return nil, err
	}
	data := struct {
		Headings []link
		Sort     string
		Members  []*member
		Pager    pager
		Largest  int64
	}{Headings: v.sort(members), Sort: "descending"}
	if wanted := v.query.Get("sort"); strings.HasPrefix(wanted, "-") != data.Headings[0].IsCurrent {
		data.Sort = "ascending"
	}
	data.Members, data.Pager = paged(v, members, pageLength)
	for _, m := range data.Members {
		m.Href, data.Largest = v.link("lake", append(slices.Clip(v.names), m.Path)...), max(data.Largest, m.Bytes)
	}
	return data, nil
}

// sort puts the members in the order that the address asks for, and returns the headings that lead to the others.
func (v *visit) sort(members []*member) (headings []link) {
	wanted, isReversed := strings.CutPrefix(v.query.Get("sort"), "-")
	chosen := max(slices.IndexFunc(orders, func(o order) bool { return o.name == wanted }), 0)
	slices.SortStableFunc(members, orders[chosen].compare)
	if isReversed {
		slices.Reverse(members)
	}
	for i, o := range orders {
		if i == chosen && !isReversed {
			o.name = "-" + o.name
		}
		headings = append(headings, link{o.title, v.with("sort", o.name, "page", ""), i == chosen})
	}
	return headings
}

func search(ctx context.Context, dir vfs.Dir, members []*member, text string) ([]*member, error) {
	matches := func(name string) bool { return strings.Contains(strings.ToLower(name), text) }
	found := map[string][]string{}
	_, err := readReport(ctx, dir, "all-columns.tsv", func(c []string) (none struct{}) {
		if len(found[c[0]]) < maxFound && matches(c[1]) {
			found[c[0]] = append(found[c[0]], c[1])
		}
		return none
	})
	for _, m := range members {
		m.Found = found[m.Path]
	}
	return slices.DeleteFunc(members, func(m *member) bool {
		return m.Found == nil && !matches(m.Path) && !matches(strings.ReplaceAll(m.Path, "/", "."))
	}), err
}

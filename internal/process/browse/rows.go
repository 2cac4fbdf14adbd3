package browse

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/schema"
	"icebergfs/internal/vfs"
)

// maxRefs is how many branches, and how many tags, are offered by name. Any other can be typed.
const maxRefs = 12

// rowsData is the frame of the page of a selection.
type rowsData struct {
	Self, Source string
	Time         time.Time
	IsChanges    bool
	Steps        []link // each leads to the selection without it
	Doubts       []string

	Problem *problem
	Typed   url.Values

	Columns []column
	Leaves  []string // the columns, and the fields of structs
	Refs    []link

	Parquet, CSV, Spreadsheet string
	Snippets                  []snippet
}

type column struct {
	Name, Spelled, Type, Doc string
	IsChosen                 bool
}

func (v *visit) rowsPage(ctx context.Context) error {
	t, names, err := v.table(ctx)
	if err != nil {
		return err
	}
	s, err := t.choose(ctx, names)
	if err != nil {
		return v.badPath(ctx, t, names, err)
	}
	v.out.Snapshot = s.SnapshotID()
	if v.query.Has("do") {
		names, err := s.edited(ctx, v.query)
		var next selection
		if err == nil {
			next, err = t.choose(ctx, names)
		}
		if err != nil {
			return v.refuse(ctx, s, v.query, err)
		}
		return v.redirect(v.link("rows", next.path()))
	}
	if s.path() != strings.Join(v.names, "/") {
		v.names = []string{s.path()}
		return v.redirect(v.with())
	}
	all := parts{"count": s.count, "preview": s.preview, "funnel": s.funnel, "newer": func(ctx context.Context) (any, error) { return v.newer(ctx, s) }}
	if s.isChanges() {
		all["summary"] = s.summary
		delete(all, "funnel")
	}
	data, err := v.rowsFrame(ctx, s)
	if err != nil {
		return err
	}
	return v.show(ctx, v.frame(t.names, true, data), all)
}

// badPath shows the failure beside the longest start of the path that has rows.
func (v *visit) badPath(ctx context.Context, t table, names []string, failure error) error {
	for n := len(names) - 1; n >= 0 && !v.query.Has("part"); n-- {
		if s, err := t.choose(ctx, names[:n]); err == nil {
			typed := url.Values{}
			if strings.HasPrefix(wordOf(names[n]), "where") {
				typed.Set("where", names[n])
			}
			return v.refuse(ctx, s, typed, failure)
		}
	}
	return failure
}

// refuse shows the forms as they were filled in, and no rows, since those would pass for what was asked.
func (v *visit) refuse(ctx context.Context, s selection, typed url.Values, failure error) error {
	data, err := v.rowsFrame(ctx, s)
	if err != nil {
		return err
	}
	data.Problem, data.Typed = v.problemOf(failure), typed
	return v.send(data.Problem.status, "rows", v.frame(s.table.names, true, data))
}

func (v *visit) rowsFrame(ctx context.Context, s selection) (*rowsData, error) {
	attr, err := s.Attr(ctx)
	if err != nil {
		return nil, err
	}
	about := s.Describe()
	data := &rowsData{
		Self: v.link("rows", s.path()), Source: s.source, Time: attr.ModTime, IsChanges: s.isChanges(), Doubts: about.Doubts, Leaves: leaves(about.Columns),
		Parquet: v.link("download", s.path()) + "export.parquet", CSV: v.link("download", s.path()) + "rows.csv",
		Spreadsheet: v.link("spreadsheet", s.path()) + "rows.csv", Snippets: v.options.Source.snippets(s.path()),
	}
	for i, step := range s.steps {
		data.Steps = append(data.Steps, link{Text: step, Href: v.rowsLink(s.table, slices.Delete(s.inTable(), i+1, i+2)...)})
	}
	for _, c := range about.Columns {
		isChosen := slices.ContainsFunc(about.Chosen, func(chosen schema.Field) bool { return chosen.ID == c.ID })
		data.Columns = append(data.Columns, column{c.Name, escape.Name(spell(c)), c.Type.String(), c.Doc, isChosen})
	}
	for _, dir := range []string{"branches", "tags"} {
		names, err := list(ctx, s.table, dir)
		if err != nil {
			return nil, err
		}
		for _, name := range names[:min(len(names), maxRefs)] {
			data.Refs = append(data.Refs, link{Text: dir + "/" + name, Href: v.rowsLink(s.table, append([]string{dir, name}, s.steps...)...)})
		}
	}
	return data, nil
}

func (v *visit) rowsLink(t table, names ...string) string {
	return v.link("rows", slices.Concat(t.names, names)...)
}

func leaves(fields []schema.Field, parents ...schema.Field) (names []string) {
	for _, f := range fields {
		if f.Type.Kind == schema.Struct {
			names = append(names, leaves(f.Type.Fields, append(slices.Clip(parents), f)...)...)
		} else {
			names = append(names, spell(f, parents...))
		}
	}
	return names
}

func (s selection) count(ctx context.Context) (any, error) {
	text, err := readText(ctx, s, "count.txt")
	if err != nil {
		return nil, err
	}
	return strconv.ParseInt(strings.TrimSpace(text), 10, 64)
}

func (s selection) summary(ctx context.Context) (any, error) {
	text, err := readText(ctx, s, "summary.txt")
	counts := map[string]int64{}
	for line := range strings.Lines(text) {
		kind, n, _ := strings.Cut(strings.TrimSpace(line), "\t")
		counts[kind] = figure(n)
	}
	return counts, err
}

// newer says how the table's current snapshot stands to the selection's.
func (v *visit) newer(ctx context.Context, s selection) (any, error) {
	current, err := s.table.choose(ctx, nil)
	if err != nil {
		return nil, err
	}
	var times [2]vfs.Attr
	for i, view := range []vfs.View{s, current} {
		times[i], err = view.Attr(ctx)
		if err != nil {
			return nil, err
		}
	}
	data := struct {
		Again, Href string
		IsNewer     bool
		Time        time.Time
	}{Again: v.with("part", "newer"), IsNewer: times[1].ModTime.After(times[0].ModTime), Time: times[1].ModTime}
	switch {
	case strings.HasPrefix(s.source, "snapshots/") && s.source != current.source:
		data.Href = v.rowsLink(s.table, append([]string{"current"}, s.steps...)...)
	case s.SnapshotID() != current.SnapshotID():
		data.Href = v.rowsLink(s.table)
	}
	return data, nil
}

// funnel reads plan.json.
func (s selection) funnel(ctx context.Context) (any, error) {
	var plan struct {
		Caveat string
		Steps  []struct {
			Name string
			Out  struct{ Manifests, Files, Rows, Bytes known }
		}
	}
	return &plan, readJSON(ctx, s, "plan.json", &plan)
}

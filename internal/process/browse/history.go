package browse

import (
	"context"
	"slices"
	"strings"
	"time"

	"icebergfs/internal/base/escape"
)

// chartBars is how many stretches of time the chart has.
const chartBars = 96

// An event is a line of history.tsv, or a rollback.
type event struct {
	ID, Parent, Operation string
	Time                  time.Time
	Added, Removed        int64
	Branches, Tags        []string

	From string // only of a rollback, whose ID is where it led

	IsCurrent, IsAside bool
	Line               string // the branch that a commit aside is on, if any

	Rows, Changes, Compare string // links
}

type bar struct {
	At             int
	Added, Removed int64
}

type timeline struct {
	Events      []*event
	Pager       pager
	Most        int64 // rows in one of the Events
	Bars        []bar
	Tallest     int64
	First, Last time.Time
	From        string
}

func (v *visit) historyPage(ctx context.Context) error {
	t, _, err := v.table(ctx)
	if err != nil {
		return err
	}
	data := struct {
		Self, From, To string
		Problem        *problem
	}{Self: v.link("history", t.path()), From: v.query.Get("from"), To: v.query.Get("to")}
	if v.query.Has("to") && !v.query.Has("part") {
		s, err := t.changesBetween(ctx, data.From, data.To)
		if err == nil {
			return v.redirect(v.link("rows", s.path()))
		}
		data.Problem = v.problemOf(err)
	}
	return v.show(ctx, v.frame(t.names, true, data), parts{"timeline": func(ctx context.Context) (any, error) { return v.timeline(ctx, t) }})
}

// changesBetween pairs updates if the table has a key.
func (t table) changesBetween(ctx context.Context, from, to string) (selection, error) {
	s, err := t.choose(ctx, []string{"changes", escape.Name(strings.TrimSpace(from) + ".." + strings.TrimSpace(to))})
	if err == nil && s.Describe().HasKey {
		return t.choose(ctx, s.with("key"))
	}
	return s, err
}

func (v *visit) timeline(ctx context.Context, t table) (any, error) {
	events, err := t.commits(ctx)
	if err != nil || len(events) == 0 {
		return timeline{}, err
	}
	line := timeline{First: events[0].Time, Last: events[len(events)-1].Time, From: v.query.Get("from")}
	line.chart(events)
	rollbacks, err := t.Rollbacks(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range rollbacks {
		events = append(events, &event{ID: r.To, From: r.From, Time: r.At})
	}
	slices.SortStableFunc(events, func(a, b *event) int { return a.Time.Compare(b.Time) })
	slices.Reverse(events)
	line.Events, line.Pager = paged(v, events, pageLength)
	for _, e := range line.Events {
		line.Most = max(line.Most, e.Added, e.Removed)
		e.Rows, e.Changes = v.rowsLink(t, "snapshots", e.ID), v.with("from", e.before(), "to", e.ID, "page", "")
		e.Compare = v.with("from", e.ID, "to", "")
		if line.From != "" {
			e.Compare = v.with("to", e.ID, "page", "")
		}
	}
	return line, nil
}

func (e *event) before() string {
	if e.From != "" {
		return e.From
	}
	return e.ID + "^"
}

// commits returns the oldest first.
func (t table) commits(ctx context.Context) ([]*event, error) {
	tags, err := list(ctx, t, "tags")
	if err != nil {
		return nil, err
	}
	current, err := t.choose(ctx, nil)
	if err != nil {
		return nil, err
	}
	isTag, byID := map[string]bool{}, map[string]*event{}
	for _, name := range tags {
		isTag[escape.Decode(name)] = true
	}
	events, err := readReport(ctx, t, "history.tsv", func(c []string) *event {
		e := &event{ID: c[0], Parent: c[1], Operation: c[3], Added: figure(c[6]), Removed: figure(c[7]), IsCurrent: c[0] == current.SnapshotID(), IsAside: true}
		e.Time, _ = time.Parse(time.RFC3339, c[2]) // a year that it cannot read shows as year 1
		for ref := range strings.FieldsFuncSeq(c[8], func(r rune) bool { return r == ',' }) {
			if ref = escape.Decode(ref); isTag[ref] {
				e.Tags = append(e.Tags, ref)
			} else {
				e.Branches = append(e.Branches, ref)
			}
		}
		byID[e.ID] = e
		return e
	})
	for e := byID[current.SnapshotID()]; e != nil && e.IsAside; e = byID[e.Parent] {
		e.IsAside = false
	}
	for _, head := range events {
		for e := head; len(head.Branches) > 0 && e != nil && e.IsAside && e.Line == ""; e = byID[e.Parent] {
			e.Line = head.Branches[0]
		}
	}
	return events, err
}

func (line *timeline) chart(events []*event) {
	line.Bars = make([]bar, chartBars)
	span := line.Last.Sub(line.First).Seconds() + 1e-3
	for _, e := range events {
		at := min(max(int(chartBars*e.Time.Sub(line.First).Seconds()/span), 0), chartBars-1)
		b := &line.Bars[at]
		b.At, b.Added, b.Removed = at, b.Added+max(e.Added, 0), b.Removed+max(e.Removed, 0)
		line.Tallest = max(line.Tallest, b.Added, b.Removed)
	}
	line.Bars = slices.DeleteFunc(line.Bars, func(b bar) bool { return b.Added == 0 && b.Removed == 0 })
}

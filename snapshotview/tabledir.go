package snapshotview

import (
	"context"
	"io"
	"path"
	"strings"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/report"
	"icebergfs/internal/report/health"
	"icebergfs/internal/vfs"
)

// A tableDir is the top of a table. Neither it nor its directories load the table until they are read.
type tableDir struct {
	catalogPath
}

func (p catalogPath) table() *table { return p.tables.get(p) }

// Attr serves a table's directory and those in it that are not views.
func (d tableDir) Attr(context.Context) (vfs.Attr, error) {
	if state := d.table().state.Status().Value; state != nil {
		return vfs.Attr{ModTime: updated(state)}, nil
	}
	return vfs.Attr{ModTime: d.opened}, nil
}

func updated(state *funnel.Table) time.Time { return time.UnixMilli(state.UpdatedMillis) }

func (d tableDir) listed() smallDir {
	return smallDir{members: []member{
		{"README.txt", d.describe("README.txt", func(_ context.Context, w io.Writer, state *funnel.Table) error { return report.Readme(w, state) })},
		{"current", d.linkTo(".", func(state *funnel.Table) (metadata.Revision, error) { return state.Revision("current") })},
		{"partitions", d.fixedLink("current/partitions")},
		{"about", advisedDir{d.about(), "about/ holds only what it lists, and other names are in the table's directory"}},
		{"snapshots", advisedDir{snapshotsDir{d}, "a snapshot's id comes next; for a name or a time, see tags/, branches/ and as-of/"}},
		{"branches", refsDir{d, false}},
		{"tags", refsDir{d, true}},
		{"as-of", asOfDir{d}},
		{"diff", rangeDir{d, report.DiffReadme, diffRange}},
		{"appended", rangeDir{d, report.AppendedReadme, appendedRange}},
		{"changes", rangeDir{d, report.ChangesReadme, changesRange}},
		{"history.tsv", d.describe("history.tsv", func(_ context.Context, w io.Writer, state *funnel.Table) error { return report.History(w, state.Table) })},
		{"metadata.json", liveFile(d.metadata)},
	}}
}

// about holds only links, so that ls -l, find and du build nothing.
func (d tableDir) about() smallDir {
	return smallDir{knownAttr{ModTime: d.opened}, []member{
		{"schema.txt", d.fixedLink("../current/schema.txt")},
		{"schema.sql", d.fixedLink("../current/schema.sql")},
		{"count.txt", d.fixedLink("../current/count.txt")},
		{"preview.csv", d.fixedLink("../current/limit.100/export.csv")},
		{"partitions.tsv", d.fixedLink("../current/partitions.tsv")},
		{"log.tsv", d.fixedLink("../current/log.tsv")},
		{"health.txt", d.fixedLink("../health.txt")},
		{"storage.txt", d.fixedLink("../storage.txt")},
	}}
}

func (d tableDir) fixedLink(target string) link {
	return func(ctx context.Context) (string, time.Time, error) {
		attr, err := d.Attr(ctx)
		return target, attr.ModTime, err
	}
}

func (d tableDir) List(ctx context.Context) (vfs.Listing, error) {
	if _, err := d.table().current(ctx); err != nil {
		return nil, err
	}
	return d.listed().List(ctx)
}

func (d tableDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	if node, err := d.listed().Lookup(ctx, name); err == nil {
		return node, nil
	}
	if name == "health.txt" {
		return d.describe(name, d.writeHealth), nil
	} else if name == "retained" {
		return d.retainedView(ctx)
	} else if write := surveyFiles[name]; write != nil {
		return d.surveyFile(name, write), nil
	}
	if !isViewName(name) {
		return nil, d.missing(name)
	}
	return link(func(ctx context.Context) (string, time.Time, error) {
		v, err := d.currentView(ctx)
		if err != nil {
			return "", time.Time{}, err
		}
		_, err = v.Lookup(ctx, name)
		return path.Join("current", name), v.ModTime, err
	}).checked(ctx)
}

func (d tableDir) currentView(ctx context.Context) (view, error) {
	t := d.table()
	state, err := t.current(ctx)
	if err != nil {
		return view{}, err
	}
	return t.snapshotView(state, metadata.Revision{Snapshot: state.Current, Schema: state.Schema}), nil
}

// describe makes a file that is written once for each state of the table.
func (d tableDir) describe(name string, write func(context.Context, io.Writer, *funnel.Table) error) liveFile {
	return func(ctx context.Context) ([]byte, time.Time, error) {
		state, err := d.table().current(ctx)
		if err != nil {
			return nil, time.Time{}, err
		}
		text, err := cachedText(ctx, d.env.Cache, memo.KeyOf(name, state.Version(), d.name), func(ctx context.Context, w io.Writer) error {
			return write(ctx, w, state)
		})
		return text, updated(state), err
	}
}

func (d tableDir) metadata(ctx context.Context) ([]byte, time.Time, error) {
	state, err := d.table().current(ctx)
	if err != nil {
		return nil, time.Time{}, err
	}
	return state.Source.Metadata, updated(state), nil
}

func (d tableDir) writeHealth(ctx context.Context, w io.Writer, state *funnel.Table) error {
	text, err := health.Report(ctx, state, strings.Join(d.name, "."))
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

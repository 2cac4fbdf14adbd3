package nodes

import (
	"context"
	"io"
	"strings"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/stored"
	"icebergfs/internal/report"
	"icebergfs/internal/report/health"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/tables"
	"icebergfs/internal/vfs"
)

// A tableDir is the top of a table. Neither it nor its directories load the table until they are read.
type tableDir struct {
	*door
	at tables.Address
}

// A tableNode makes what a name stands for in a table's directory.
type tableNode func(ctx context.Context, d tableDir, name string) (vfs.Node, error)

var tableNodes = map[string]tableNode{
	"current": atOnce(func(d tableDir) vfs.Node {
		return d.linkTo(".", func(state *funnel.Table) (metadata.Revision, error) { return state.Revision("current") })
	}),
	"partitions":    atOnce(func(d tableDir) vfs.Node { return d.fixedLink("current/partitions") }),
	"about":         atOnce(aboutDir),
	"snapshots":     atOnce(func(d tableDir) vfs.Node { return snapshotsDir{d} }),
	"branches":      atOnce(func(d tableDir) vfs.Node { return refsDir{d, false} }),
	"tags":          atOnce(func(d tableDir) vfs.Node { return refsDir{d, true} }),
	"as-of":         atOnce(func(d tableDir) vfs.Node { return asOfDir{d} }),
	"diff":          atOnce(func(d tableDir) vfs.Node { return rangesDir{d, report.DiffReadme, diffRange} }),
	"appended":      atOnce(func(d tableDir) vfs.Node { return rangesDir{d, report.AppendedReadme, appendedRange} }),
	"changes":       atOnce(func(d tableDir) vfs.Node { return rangesDir{d, report.ChangesReadme, changesRange} }),
	"metadata.json": atOnce(func(d tableDir) vfs.Node { return liveFile(d.metadata) }),
	"retained":      retainedView,

	"README.txt": tableReport(func(_ context.Context, w io.Writer, state *funnel.Table, _ string) error {
		return report.Readme(w, state, grammar.Guide())
	}),
	"history.tsv": tableReport(func(_ context.Context, w io.Writer, state *funnel.Table, _ string) error {
		return report.History(w, state.Table)
	}),
	"health.txt": tableReport(func(ctx context.Context, w io.Writer, state *funnel.Table, table string) error {
		text, err := health.Report(ctx, state, table)
		if err == nil {
			_, err = io.WriteString(w, text)
		}
		return err
	}),
	"health.json":      tableReport(health.WriteJSON),
	"storage.txt":      surveyReport(report.StorageText),
	"storage.json":     surveyReport(report.StorageJSON),
	"unreferenced.tsv": surveyReport(report.Unreferenced),
}

func atOnce(node func(tableDir) vfs.Node) tableNode {
	return func(_ context.Context, d tableDir, _ string) (vfs.Node, error) { return node(d), nil }
}

func (d tableDir) table() *tables.Table { return d.Tables.Table(d.at) }

// Attr serves a table's directory and those in it that are not views.
func (d tableDir) Attr(context.Context) (vfs.Attr, error) {
	if state := d.table().Status().Value; state != nil {
		return vfs.Attr{ModTime: updated(state)}, nil
	}
	return vfs.Attr{ModTime: d.opened}, nil
}

func updated(state *funnel.Table) time.Time { return time.UnixMilli(state.UpdatedMillis) }

func (d tableDir) List(ctx context.Context) (vfs.Listing, error) {
	if _, err := d.table().FreshOrFail(ctx); err != nil {
		return nil, err
	}
	var list vfs.Entries
	for _, name := range grammar.Listed(grammar.InTable) {
		node, err := tableNodes[name](ctx, d, name)
		if err != nil {
			return nil, err
		}
		list = append(list, vfs.Entry{Name: name, Kind: vfs.KindOf(node)})
	}
	return list, nil
}

func (d tableDir) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	if m := grammar.Find(name, grammar.InTable); m.Name != nil {
		return tableNodes[m.Word](ctx, d, name)
	} else if grammar.IsViewName(name) {
		return d.shorthand(name).checked(ctx)
	}
	if state := d.table().Status().Value; state != nil { // a miss is not worth loading the table
		return nil, grammar.MissingInTable(name, state.Table)
	}
	return nil, grammar.MissingInTable(name, nil)
}

// shorthand links to a name in the current view.
func (d tableDir) shorthand(name string) link {
	return func(ctx context.Context) (string, time.Time, error) {
		state, err := d.table().FreshOrFail(ctx)
		if err != nil {
			return "", time.Time{}, err
		}
		r := metadata.Revision{Snapshot: state.Current, Schema: state.Schema}
		v := d.view(state, grammar.OfSnapshot(state, r, grammar.Pinned(r)))
		_, err = v.dir().Lookup(ctx, name)
		return "current/" + name, v.ModTime, err
	}
}

// retainedView is of one state of the table. With the next state, its name passes to another view.
func retainedView(ctx context.Context, d tableDir, _ string) (vfs.Node, error) {
	state, err := d.table().FreshOrFail(ctx)
	if err != nil {
		return nil, err
	}
	v := d.view(state, grammar.OfRetained(state))
	v.Identity = state.Version().Digest()
	return v.dir(), nil
}

// aboutDir holds links to reports, so that ls -l, find and du build nothing.
func aboutDir(d tableDir) vfs.Node {
	return smallDir{knownAttr{ModTime: d.opened}, "about/ holds only what it lists, and other names are in the table's directory", append([]member{
		{"schema.txt", d.fixedLink("../current/schema.txt")},
		{"schema.sql", d.fixedLink("../current/schema.sql")},
		{"count.txt", d.fixedLink("../current/count.txt")},
		{"preview.csv", d.fixedLink("../current/limit.100/export.csv")},
		{"partitions.tsv", d.fixedLink("../current/partitions.tsv")},
		{"log.tsv", d.fixedLink("../current/log.tsv")},
		{"health.txt", d.fixedLink("../health.txt")},
		{"storage.txt", d.fixedLink("../storage.txt")},
	}, d.tripwire()...)}
}

func (d tableDir) fixedLink(target string) link {
	return func(ctx context.Context) (string, time.Time, error) {
		attr, err := d.Attr(ctx)
		return target, attr.ModTime, err
	}
}

func (d tableDir) metadata(ctx context.Context) ([]byte, time.Time, error) {
	state, err := d.table().FreshOrFail(ctx)
	if err != nil {
		return nil, time.Time{}, err
	}
	return state.Source.Metadata, updated(state), nil
}

// followed makes a file whose text depends on the table's state.
func followed(text func(ctx context.Context, d tableDir, name string, state *funnel.Table) ([]byte, error)) tableNode {
	return func(_ context.Context, d tableDir, name string) (vfs.Node, error) {
		return liveFile(func(ctx context.Context) ([]byte, time.Time, error) {
			state, err := d.table().FreshOrFail(ctx)
			if err != nil {
				return nil, time.Time{}, err
			}
			written, err := text(ctx, d, name, state)
			return written, updated(state), err
		}), nil
	}
}

// tableReport makes a file that is written once for each state of the table.
func tableReport(write func(ctx context.Context, w io.Writer, state *funnel.Table, table string) error) tableNode {
	return followed(func(ctx context.Context, d tableDir, name string, state *funnel.Table) ([]byte, error) {
		return d.cachedText(ctx, memo.KeyOf(name, state.Version(), d.at.Name), func(ctx context.Context, w io.Writer) error {
			return write(ctx, w, state, strings.Join(d.at.Name, "."))
		})
	})
}

// surveyReport makes a file from a listing of the table's location.
func surveyReport(write func(io.Writer, *funnel.Table, *stored.Survey) error) tableNode {
	return followed(func(ctx context.Context, d tableDir, name string, state *funnel.Table) ([]byte, error) {
		key, take := d.table().Survey(state)
		return d.cachedText(ctx, memo.KeyOf(name, key), func(ctx context.Context, w io.Writer) error {
			survey, err := take(ctx)
			if err != nil {
				return err
			}
			return write(w, state, survey)
		})
	})
}

package snapshotview

import (
	"context"
	"path"
	"strings"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report"
	"icebergfs/internal/report/hive"
	"icebergfs/internal/schema"
	"icebergfs/internal/vfs"
)

// A view is a directory of data files. It is only the question: the answer is a
// plan in the cache, so a view that the kernel keeps costs little.
type view struct {
	knownAttr
	table    *table
	path     string // in the tree
	revision metadata.Revision
	appended bool // each file belongs to the commit that added it, not to the revision

	// plan runs the funnel, and origin names what it runs on.
	plan   func(context.Context, *funnel.Table, *predicate.Expr) (*funnel.Plan, error)
	origin memo.Key
	filter *predicate.Expr
	key    memo.Key // of the plan

	retains *funnel.Table // under retained/, the state whose files it has

	raw    bool
	fields []schema.Field // by select=; nil for all
	limit  int64          // by limit=; negative for none

	changes *changeRange // nil in a view of files

	parts  scan.Format  // the ending of the parts that it lists in place of data files, if it does
	levels []hive.Level // of the Hive folders below it
	hidden []int32      // the columns that the folders above it give, which its files leave out
}

// newView returns a view with no plan yet. others are the snapshots that it depends on besides its own.
func (t *table) newView(state *funnel.Table, r metadata.Revision, below string, others ...*metadata.Snapshot) view {
	v := view{
		knownAttr: pinnedAttr(state, r), table: t, path: path.Join(t.path, below), revision: r, limit: -1,
		origin: memo.KeyOf("view", state.Key(), below, r, state.Parent(r.Snapshot), others),
	}
	return v.filtered(predicate.True)
}

// pinnedAttr describes a directory of one revision. Its name goes when the snapshot expires.
func pinnedAttr(state *funnel.Table, r metadata.Revision) knownAttr {
	identity := memo.KeyOf("revision", state.UUID, r.Schema).Digest()
	return knownAttr{ModTime: commitTime(state, r.Snapshot), Immutable: true, Identity: identity, Recheck: true}
}

func (t *table) snapshotView(state *funnel.Table, r metadata.Revision) view {
	v := t.newView(state, r, "snapshots/"+pinnedName(r))
	v.plan = func(ctx context.Context, state *funnel.Table, filter *predicate.Expr) (*funnel.Plan, error) {
		return state.Plan(ctx, r, filter)
	}
	return v
}

func (v view) filtered(filter *predicate.Expr) view {
	v.filter, v.key = filter, memo.KeyOf("plan", v.origin, filter)
	return v
}

// files returns the view's plan, on the table as it is now.
func (v view) files(ctx context.Context) (*funnel.Plan, error) {
	state, err := v.table.latest(ctx)
	if err != nil {
		return nil, err
	}
	return v.filesIn(ctx, state)
}

func (v view) filesIn(ctx context.Context, state *funnel.Table) (*funnel.Plan, error) {
	selection, err := memo.Load(ctx, v.table.env.Cache, v.key, func(ctx context.Context) (*funnel.Selection, int64, error) {
		plan, err := v.plan(ctx, state, v.filter)
		if err != nil {
			return nil, 0, err
		}
		v.table.env.Metrics.Counter(metrics.Plans).Add(1)
		for _, caveat := range plan.Report.Caveats {
			v.table.Logger.Warn("the table's metadata contradicts itself", "table", v.table.path, "caveat", caveat)
		}
		return plan.Selection, plan.Footprint(), nil
	})
	if err != nil {
		return nil, err
	}
	return &funnel.Plan{Selection: selection, Table: state, Scan: state.ScanTable(v.revision)}, nil
}

func (v view) Lookup(ctx context.Context, name string) (vfs.Node, error) {
	if v.changes != nil {
		if node, err := v.lookupChanges(ctx, name); node != nil || err != nil {
			return node, err
		}
	}
	if folder, err := v.folder(ctx, name); folder != nil || err != nil {
		return folder, err
	}
	if dated, err := v.linkToDates(ctx, name); dated != nil || err != nil {
		return dated, err
	}
	if narrow, argument := narrowerFor(name); narrow != nil {
		v.Recheck = false // a narrower view goes with its parent
		narrowed, err := narrow(ctx, v, argument)
		if err != nil {
			return nil, err
		}
		narrowed.path = v.path + "/" + name
		return narrowed, nil
	}
	if file := viewFiles[name]; file != nil {
		return file(ctx, v, name)
	}
	if file := retainedNames[name]; file != nil && v.retains != nil {
		return file(ctx, v, name)
	}
	if file := rawNames[name]; file != nil && v.raw {
		return file(ctx, v, name)
	}
	file, err := v.listedFile(ctx, name)
	if isMiss(err) {
		return nil, v.missing(name)
	}
	return file, err
}

func (v view) listedFile(ctx context.Context, name string) (vfs.Node, error) {
	if v.parts != "" {
		return v.part(ctx, name)
	}
	return v.asFiles().dataFile(ctx, name)
}

// isViewName reports whether every view resolves a name of this form without listing it.
func isViewName(name string) bool {
	narrow, _ := narrowerFor(name)
	return narrow != nil || viewFiles[name] != nil
}

func (v view) Explain(ctx context.Context) (string, error) { return v.explain(ctx, nil) }

func (v view) explain(ctx context.Context, read *scan.Stats) (string, error) {
	plan, err := v.files(ctx)
	if err != nil {
		return "", err
	}
	if v.changes != nil {
		return v.explainChanges(ctx, plan)
	}
	var text strings.Builder
	err = report.PlanText(ctx, &text, plan, read)
	return text.String(), err
}

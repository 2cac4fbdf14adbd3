package plans

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/planning/delegated"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/report/filename"
	"icebergfs/internal/tree/grammar"
)

// IsDelegated reports whether the table's catalog plans it, and not the funnel. That can change with no commit.
func IsDelegated(state *funnel.Table) bool { return state.Source.Planner != nil }

// CheckStored fails for a table of which neither manifests nor whole files may be served.
func (s Selection) CheckStored(ctx context.Context) error {
	state, err := s.Table.LastGood(ctx)
	if err == nil && IsDelegated(state) {
		return errDelegated("its data files and manifests are not shown")
	}
	return err
}

func errDelegated(what string) error {
	return fault.Unsupported("the catalog plans this table itself (scan-planning-mode=server), so %s; "+
		"in a snapshot's view, with any filter, use parquet/, rows.csv, export.parquet, count.txt or plan.txt", what)
}

// Delegated returns the catalog's plan: the one that the selection holds, or else a recent one.
func (s Selection) Delegated(ctx context.Context, state *funnel.Table) (*delegated.Plan, error) {
	q := s.asked
	switch {
	case s.held != nil:
		return s.held, nil
	case q.Source.Kind != grammar.Snapshot:
		return nil, errDelegated("its snapshots cannot be compared")
	case q.Form.Raw:
		return nil, errDelegated("nothing is served as it is stored")
	case slices.ContainsFunc(q.Steps, func(step grammar.Step) bool { return step.Filter == nil }):
		return nil, errDelegated("its files cannot be dealt out into shards or folders")
	}
	return s.Table.Delegate(ctx, state, delegated.Request{Revision: q.Source.Revision, Filter: q.Filter(), Columns: q.Fields()})
}

// Holding returns a selection that keeps to one of the catalog's plans, as a reader who has begun must.
func (s Selection) Holding(plan *delegated.Plan) Selection {
	s.held = plan
	return s
}

// Held returns that plan, or nil.
func (s Selection) Held() *delegated.Plan { return s.held }

// delegatedList is the List of the catalog's plan.
type delegatedList struct{ *delegated.Plan }

func (l delegatedList) Len() int { return len(l.Files) }

func (l delegatedList) Name(_ context.Context, i int, ending scan.Format) (string, error) {
	return filename.Of([]byte(l.Files[i].Path), cmp.Or(ending, l.Files[i].Format)), nil
}

func (l delegatedList) Paths(context.Context) iter.Seq2[Path, error] {
	return func(yield func(Path, error) bool) {
		for _, f := range l.Files {
			if !yield(Path{[]byte(f.Path), f.Format}, nil) {
				return
			}
		}
	}
}

// File dates every file by the snapshot, since a plan does not say which commit added it.
func (l delegatedList) File(_ context.Context, i int) (*scan.File, time.Time, error) {
	at := expiredTime
	if snapshot := l.Revision.Snapshot; snapshot != nil {
		at = snapshot.Time()
	}
	return new(*l.Files[i]), at, nil
}

func (l delegatedList) Scans(_ context.Context, first int) iter.Seq2[*scan.File, error] {
	return func(yield func(*scan.File, error) bool) {
		for _, f := range l.Files[first:] {
			if !yield(new(*f), nil) {
				return
			}
		}
	}
}

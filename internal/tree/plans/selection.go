// Package plans answers the question of which files a query has.
package plans

import (
	"context"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/planning/delegated"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/tables"
)

// A Selection is the question, and the answer is a plan in the cache. So a view that the kernel keeps costs little.
type Selection struct {
	Table *tables.Table

	origin *funnel.Table // under retained/, the state whose files it has
	query  grammar.Query
	key    memo.Key

	// For a table that its catalog plans.
	asked grammar.Query // whole, since the catalog is also told the columns
	held  *delegated.Plan
}

// Select returns the selection of a query that was made from that state of the table.
func Select(table *tables.Table, state *funnel.Table, q grammar.Query) Selection {
	s := Selection{Table: table}
	if q.Source.Kind == grammar.Retained {
		s.origin = state
	}
	return s.Of(q)
}

// Of returns the selection of a query that was made from this one's.
func (s Selection) Of(q grammar.Query) Selection {
	s.asked, s.query = q, q.Selection()
	s.key = s.query.Key()
	return s
}

// Key names the files.
func (s Selection) Key() memo.Key { return s.key }

// Origin returns the state whose files retained/ has. A commit must not fail a long read of
// them, but the latest copy of the same state is better, since its credentials are newer.
func (s Selection) Origin(latest *funnel.Table) *funnel.Table {
	if latest.Version() == s.origin.Version() {
		return latest
	}
	return s.origin
}

// Plan is PlanIn on the table as it is now.
func (s Selection) Plan(ctx context.Context) (*funnel.Plan, error) {
	state, err := s.Table.LastGood(ctx)
	if err != nil {
		return nil, err
	}
	return s.PlanIn(ctx, state)
}

// PlanIn returns the funnel's plan, for what needs the manifests behind the files.
func (s Selection) PlanIn(ctx context.Context, state *funnel.Table) (*funnel.Plan, error) {
	if IsDelegated(state) {
		return nil, errDelegated("its manifests are not read")
	}
	env := s.Table.Env()
	selected, err := memo.Load(ctx, env.Cache, s.key, func(ctx context.Context) (*funnel.Selection, int64, error) {
		plan, err := s.run(ctx, state)
		if err != nil {
			return nil, 0, err
		}
		env.Metrics.Counter(metrics.Plans).Add(1)
		for _, caveat := range plan.Report.Caveats {
			env.Logger.Warn("the table's metadata contradicts itself", "table", s.Table.Path, "caveat", caveat)
		}
		return plan.Selection, plan.Footprint(), nil
	})
	if err != nil {
		return nil, err
	}
	return state.Attach(selected), nil
}

// run works from the last step backwards, so that it shares the plans of the directories above.
func (s Selection) run(ctx context.Context, state *funnel.Table) (*funnel.Plan, error) {
	steps := s.query.Steps
	n := len(steps)
	switch {
	case n == 0 || n == 1 && steps[0].Filter != nil:
		return s.fromSource(ctx, state, s.query.Filter())
	case steps[n-1].Filter == nil:
		return s.Of(s.firstSteps(n-1)).subset(ctx, state, steps[n-1])
	}
	// A filter under a shard narrows that shard; it does not deal the files out again.
	matching, err := s.Of(s.firstSteps(n-2).Then(steps[n-1])).PlanIn(ctx, state)
	if err != nil {
		return nil, err
	}
	subset, err := s.Of(s.firstSteps(n-1)).PlanIn(ctx, state)
	if err != nil {
		return nil, err
	} else if steps[n-2].Level != nil {
		return matching.Within(ctx, "folder", subset)
	}
	return matching.Within(ctx, "shard", subset)
}

func (s Selection) firstSteps(n int) grammar.Query {
	q := s.query
	q.Steps = append([]grammar.Step(nil), q.Steps[:n]...) // none must be nil, to share the key of the view itself
	return q
}

func (s Selection) fromSource(ctx context.Context, state *funnel.Table, filter *predicate.Expr) (*funnel.Plan, error) {
	source := s.query.Source
	switch source.Kind {
	case grammar.Difference, grammar.Changes:
		return state.PlanDifference(ctx, source.Revision, source.Other, filter)
	case grammar.Appended:
		return state.PlanAppended(ctx, source.Other, source.Revision, filter)
	case grammar.Retained:
		return s.Origin(state).PlanRetained(ctx, source.Revision, filter)
	}
	return state.Plan(ctx, source.Revision, filter)
}

func (s Selection) subset(ctx context.Context, state *funnel.Table, step grammar.Step) (*funnel.Plan, error) {
	plan, err := s.PlanIn(ctx, state)
	if err != nil {
		return nil, err
	} else if step.Level == nil {
		return plan.Shard(ctx, step.Shard, step.Shards)
	}
	folder, err := s.Folder(ctx, step.Level, step.Folder)
	if err != nil {
		return nil, err
	}
	return plan.Only("in "+folder.Name, folder.Subset), nil
}

package tables

import (
	"context"

	"icebergfs/internal/planning/delegated"
	"icebergfs/internal/planning/funnel"
)

// Delegate returns a plan that the table's catalog made at most one refresh ago.
func (t *Table) Delegate(ctx context.Context, state *funnel.Table, request delegated.Request) (*delegated.Plan, error) {
	return t.plans.Plan(ctx, state, request, t.set.Refresh)
}

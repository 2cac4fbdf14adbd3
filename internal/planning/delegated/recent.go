package delegated

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/planning/funnel"
)

// Recent gives out the plans of one table, each for only a while, since a policy can
// change with no commit. Unlike a table's state, a plan does not outlast an outage.
// The zero Recent is ready for use, and it is safe for concurrent use.
//
// The plans lie in the cache, which bounds their memory and lets readers share a
// request. A plan holds credentials, so its key there is a number that no other Recent has.
type Recent struct {
	mu    sync.Mutex
	turns map[memo.Key]*turn // by request
}

// maxTurns bounds the requests that are remembered. Forgetting one costs only a new plan.
const maxTurns = 1024

// A turn is the life of one plan.
type turn struct {
	number    uint64
	completed atomic.Pointer[time.Time]
}

var turnsTaken atomic.Uint64

// Plan returns a plan that the server completed at most maxAge ago. The state must have a Planner.
func (r *Recent) Plan(ctx context.Context, state *funnel.Table, request Request, maxAge time.Duration) (*Plan, error) {
	table := state.ScanTable(request.Revision)
	t := r.turnOf(memo.KeyOf("request", table.Reading, request), maxAge)
	plan, release, err := memo.Hold(ctx, table.Cache, memo.KeyOf("turn", t.number), "the catalog's plan",
		func(ctx context.Context, room memo.Lease) (*Plan, int64, error) {
			plan, size, err := ask(ctx, state, request, room)
			t.completed.Store(new(time.Now()))
			table.Metrics.Counter(metrics.Plans).Add(1)
			return plan, size, err
		})
	if err != nil {
		return nil, err
	}
	release()
	return plan, nil
}

func (r *Recent) turnOf(request memo.Key, maxAge time.Duration) *turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.turns[request]; t != nil {
		if completed := t.completed.Load(); completed == nil || time.Since(*completed) < maxAge {
			return t
		}
	}
	if r.turns == nil || len(r.turns) == maxTurns {
		r.turns = map[memo.Key]*turn{}
	}
	r.turns[request] = &turn{number: turnsTaken.Add(1)}
	return r.turns[request]
}

package tables

import (
	"context"
	"sync"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/stored"
)

// Survey names a recent listing of the table's location, and returns the means to get it.
func (t *Table) Survey(state *funnel.Table) (memo.Key, func(context.Context) (*stored.Survey, error)) {
	key := memo.KeyOf("survey", state.Version(), t.surveys.round(t.set.Refresh))
	return key, func(ctx context.Context) (*stored.Survey, error) {
		return memo.Load(ctx, t.set.Env.Cache, key, func(ctx context.Context) (*stored.Survey, int64, error) {
			defer t.surveys.ended()
			survey, err := stored.TakeSurvey(ctx, state)
			if err != nil {
				return nil, 0, err
			}
			return survey, survey.Footprint(), nil
		})
	}
}

// A surveyClock says when to list again, since storage changes without a commit. A listing
// ages from its end, so that the stat and the open of one reader share even a slow one.
type surveyClock struct {
	mu    sync.Mutex
	began int64
	end   time.Time // zero until the round's listing has ended
}

// round names a listing that is under way, or that ended at most maxAge ago.
func (c *surveyClock) round(maxAge time.Duration) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.began == 0 || !c.end.IsZero() && time.Since(c.end) >= maxAge {
		c.began, c.end = time.Now().UnixNano(), time.Time{}
	}
	return c.began
}

func (c *surveyClock) ended() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end = time.Now()
}

package snapshotview

import (
	"context"
	"io"
	"sync"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/planning/predicate"
	"icebergfs/internal/planning/stored"
	"icebergfs/internal/report"
	"icebergfs/internal/report/audit"
	"icebergfs/internal/vfs"
)

// retainedView is the raw view of every data file that a snapshot holds. It is of one state of the
// table, so that a commit does not fail a long read. With the next state, its name passes to another view.
func (d tableDir) retainedView(ctx context.Context) (vfs.Node, error) {
	t := d.table()
	held, err := t.current(ctx)
	if err != nil {
		return nil, err
	}
	r := metadata.Revision{Schema: held.RetainedSchema()}
	v := t.newView(held, r, "retained")
	v.origin, v.raw, v.retains = memo.KeyOf("retained", held.Version()), true, held
	v.ModTime, v.Identity = updated(held), v.origin.Digest()
	v.plan = func(ctx context.Context, state *funnel.Table, filter *predicate.Expr) (*funnel.Plan, error) {
		return sameState(held, state).PlanRetained(ctx, r, filter)
	}
	return v.filtered(predicate.True), nil
}

// sameState prefers the latest copy of a state, whose credentials are newer.
func sameState(held, latest *funnel.Table) *funnel.Table {
	if latest.Version() == held.Version() {
		return latest
	}
	return held
}

// retainedNames resolve only under retained/.
var retainedNames = map[string]viewFile{
	"hits.tsv": func(ctx context.Context, v view, name string) (vfs.Node, error) {
		if v.limit >= 0 {
			return nil, fault.Invalid("hits.tsv counts every matching row, so it takes no limit=")
		}
		return v.generate(ctx, memo.KeyOf(name), func(ctx context.Context, w io.Writer, plan *funnel.Plan) error {
			return audit.Hits(ctx, w, plan, sameState(v.retains, plan.Table))
		})
	},
	"deletes": func(context.Context, view, string) (vfs.Node, error) {
		return nil, fault.Unsupported("deletes apply within one snapshot: list snapshots/<id>/raw/deletes/, or read hits.tsv here")
	},
}

type surveyWriter func(io.Writer, *funnel.Table, *stored.Survey) error

// surveyFiles are made from a listing of the table's location.
var surveyFiles = map[string]surveyWriter{
	"storage.txt":      report.StorageText,
	"storage.json":     report.StorageJSON,
	"unreferenced.tsv": report.Unreferenced,
}

func (d tableDir) surveyFile(name string, write surveyWriter) liveFile {
	return func(ctx context.Context) ([]byte, time.Time, error) {
		t := d.table()
		state, err := t.current(ctx)
		if err != nil {
			return nil, time.Time{}, err
		}
		key := memo.KeyOf("survey", state.Version(), t.surveys.round(t.Refresh))
		text, err := cachedText(ctx, d.env.Cache, memo.KeyOf(name, key), func(ctx context.Context, w io.Writer) error {
			survey, err := memo.Load(ctx, d.env.Cache, key, func(ctx context.Context) (*stored.Survey, int64, error) {
				defer t.surveys.ended()
				survey, err := stored.TakeSurvey(ctx, state)
				if err != nil {
					return nil, 0, err
				}
				return survey, survey.Footprint(), nil
			})
			if err != nil {
				return err
			}
			return write(w, state, survey)
		})
		return text, updated(state), err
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

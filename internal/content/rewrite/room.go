package rewrite

import (
	"context"

	"icebergfs/internal/base/memo"
)

// A room is the memory of one piece of work.
type room struct {
	cache memo.Cache
	path  string
	lease memo.Lease
	bytes int64
}

// need waits until the work may use that much. It lets go before it asks for
// more, since workers that each held some could wait for one another.
func (r *room) need(ctx context.Context, bytes int64) (err error) {
	most := r.cache.Limit() / 2
	if min(bytes, most) <= r.bytes {
		return nil
	}
	r.release()
	r.bytes = min(bytes+bytes/4, most)
	r.lease, err = r.cache.Reserve(ctx, "building a column of "+r.path, r.bytes)
	return err
}

func (r *room) release() {
	if r.lease != nil {
		r.lease.Release()
	}
}

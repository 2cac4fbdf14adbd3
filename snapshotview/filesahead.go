package snapshotview

import (
	"context"
	"sync"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/router"
)

const (
	// firstRead is the least that storage takes for the start of a copy, and not a look at the magic.
	firstRead = 4 << 10

	// aheadLife is how long a file that was opened ahead waits for its reader.
	aheadLife = 30 * time.Second
)

// A fileReader is how a table's remote data files have been opened so far.
//
// cat and cp wait two round trips at each file, for its footer and for its first
// pages. So once two files have been opened in order, the next is opened ahead,
// and its first bytes are read. Storage makes of that what it would of the
// reader's own first read: it fetches on only if the last file was read whole.
type fileReader struct {
	mu      sync.Mutex
	view    memo.Key
	last    int                // the index of the latest file opened in that view
	release context.CancelFunc // closes the file that was opened ahead; may be nil
}

// openAhead notes that a file has been opened. Only speed depends on it, so it leaves errors to the reader.
func (v view) openAhead(ctx context.Context, name string) {
	plan, index, err := v.indexOf(ctx, name)
	if err != nil {
		return
	}
	r := &v.table.fileReader
	r.mu.Lock()
	defer r.mu.Unlock()
	last, sameView := r.last, r.view == v.key
	if sameView && index == last {
		return
	}
	if r.release != nil {
		r.release()
	}
	if r.view, r.last, r.release = v.key, index, nil; !sameView {
		return
	}
	ahead, release := context.WithTimeout(v.table.lifetime, aheadLife)
	r.release = release
	go func() {
		for _, next := range v.following(ahead, plan, last, index, 1) {
			go holdOpen(ahead, plan, next)
		}
	}()
}

// holdOpen begins to read a remote file, and keeps it open until ctx ends, since read-ahead stops at the last close.
func holdOpen(ctx context.Context, plan *funnel.Plan, index int) {
	var err error
	defer fault.Recover(&err)
	f, err := plan.File(ctx, index)
	if err != nil || !isRemote(plan.Table.Locate(f.Path())) {
		return
	}
	var file storage.File
	if file, err = plan.Scan.Store.Open(ctx, plan.Table.Locate(f.Path())); err != nil {
		return
	}
	defer file.Close()
	// The magic first, as the real open will: storage then fetches each file's head along with its footer.
	head := make([]byte, firstRead)
	_, _ = file.ReadAt(ctx, head[:4], 0)
	_, _ = file.ReadAt(ctx, head, 0)
	<-ctx.Done()
}

func isRemote(uri string) bool { return !router.IsLocal(uri) }

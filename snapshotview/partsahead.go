package snapshotview

import (
	"cmp"
	"context"
	"sync"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/planning/scan"
	"icebergfs/internal/storage"
)

// maxPartReaders bounds the directories of parts whose reader is followed.
const maxPartReaders = 1000

// A partReader is how a directory of parts has been read so far.
//
// A program such as ls -l, cat or rsync asks for one part after another, and
// waits while each is made. That would leave all cores but one idle. So once two
// parts have been asked for in order, the next few are made ahead.
type partReader struct {
	mu      sync.Mutex
	last    int          // the index of the latest part asked for; negative if none
	started map[int]bool // the parts ahead that have been begun and not yet asked for
	running int
	ended   sync.Cond // signals that running has fallen

	// crowded is set once the cache's disk has proved too small for parts that nobody has asked for.
	crowded bool
}

func (v view) partReader() *partReader {
	key := memo.KeyOf("parts", v.key, v.parts, v.raw, v.fields, v.hidden)
	fresh := &partReader{last: -1, started: map[int]bool{}}
	fresh.ended.L = &fresh.mu
	known, _, _ := v.table.partReaders.PeekOrAdd(key, fresh)
	return cmp.Or(known, fresh)
}

// workAhead notes that a part is being opened, and starts on those that are likely to follow.
func (v view) workAhead(ctx context.Context, index int) {
	r := v.partReader()
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.last
	delete(r.started, index)
	if r.last = index; last < 0 || last == index || r.crowded {
		return
	}
	// Only speed depends on what follows, so its errors are left to whoever asks for that part.
	plan, err := v.files(ctx)
	if err != nil {
		return
	}
	if len(r.started) > 4*parallel.Cores { // the guesses were wrong
		clear(r.started)
	}
	for _, i := range v.following(ctx, plan, last, index, parallel.Cores) {
		if r.started[i] || r.running >= parallel.Cores {
			continue
		}
		p, err := v.partAt(ctx, plan, i)
		if err != nil {
			return
		}
		r.started[i] = true
		r.running++
		go r.make(v.table.lifetime, p, plan.Scan)
	}
}

func (r *partReader) make(ctx context.Context, p *part, table *scan.Table) {
	_, _ = measure(ctx, table.Cache, p.key, func(ctx context.Context) (storage.File, error) { return p.open(ctx, table) })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running--
	r.ended.Broadcast()
}

// stopWorkingAhead returns once the parts in the making have left the disk to the one that is being read.
func (r *partReader) stopWorkingAhead() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.crowded = true; r.running > 0; {
		r.ended.Wait()
	}
}

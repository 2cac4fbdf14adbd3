package verify

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/planning/metadata"
	"icebergfs/internal/report"
	"icebergfs/internal/tree/grammar"
)

const (
	requestsAtOnce = 64

	// mostQueued bounds the checks that wait, each of which keeps its manifest in memory.
	mostQueued = 4096
)

// An examiner goes through one table, from its snapshots down to their files. It meets files in
// one order and on one goroutine, and queues a check for each, which run many at a time.
type examiner struct {
	*findings
	options Options
	stock   *stock
	log     *gob.Encoder
	queue   []check
	vectors map[vectorID]bool // those that have been queued

	unlisted sync.Mutex // guards the lists that queueUnlisted fills
}

// A check is the work on one file.
type check struct {
	number uint32
	uri    string
	size   int64                       // as recorded; 0 or less if it is not
	read   func(context.Context) error // may be nil
}

func (r *findings) examine(ctx context.Context, table *funnel.Table, options Options) error {
	if table.Source.Planner != nil {
		return fault.Unsupported("its catalog plans all reads of it, and lets no client read its manifests")
	}
	r.table, r.checked, r.indexes = table, new(metadata.Set), map[*metadata.Snapshot]int{}
	if err := r.choose(options.Snapshot); err != nil {
		return err
	}
	memory, err := options.Cache.Reserve(ctx, "the files of "+r.name, 0)
	if err != nil {
		return err
	}
	r.files = fileSet{memory: memory, numbers: map[funnel.FileID]uint32{}, unions: map[[2]uint32]uint32{}}
	e := &examiner{findings: r, options: options, stock: newStock(table, memory), vectors: map[vectorID]bool{}}
	r.log = options.Cache.Scratch(ctx)
	buffered := bufio.NewWriter(r.log)
	e.log = gob.NewEncoder(buffered)
	manifests, err := e.checkLists(ctx)
	if err != nil {
		return err
	}
	if err := e.checkManifests(ctx, manifests); err != nil {
		return err
	}
	if err := e.checkStatistics(ctx); err != nil {
		return err
	}
	r.notes = e.stock.notes()
	return cmp.Or(e.stock.doubt(ctx), buffered.Flush(), r.log.Finish())
}

// choose marks the snapshots to check.
func (r *findings) choose(end string) error {
	only, err := grammar.History{Table: r.table.Table, HasExpired: func(int64) bool { return false }}.ParseEnd(cmp.Or(end, "current"))
	if err != nil {
		return fault.Invalid("--snapshot: %v", err)
	}
	for i, s := range r.table.Snapshots {
		r.indexes[s] = i
		if end == "" || s == only.Snapshot {
			r.checked.AddInt(i)
		}
	}
	return nil
}

// enqueue runs the queue once it is full.
func (e *examiner) enqueue(ctx context.Context, c check, atOnce int) error {
	e.queue = append(e.queue, c)
	if len(e.queue) < mostQueued {
		return nil
	}
	return e.runQueue(ctx, atOnce)
}

func (e *examiner) runQueue(ctx context.Context, atOnce int) error {
	queue := e.queue
	e.queue = nil
	problems, err := parallel.Map(ctx, len(queue), atOnce, func(ctx context.Context, i int) (error, error) {
		problem := e.run(ctx, queue[i])
		if e.files.files[queue[i].number].role <= deleteFile {
			e.options.Progress.EntriesDone.Add(1)
		}
		return problem, ctx.Err()
	})
	for i, problem := range problems {
		if err == nil && problem != nil {
			err = e.record(queue[i], problem)
		}
	}
	return cmp.Or(err, e.files.account(ctx))
}

var errMissing = fault.NotFound("missing")

type wrongSize struct{ stored, recorded int64 }

func (wrongSize) Unwrap() error { return fault.ErrCorrupt }

func (w wrongSize) Error() string {
	cause := "replaced"
	if w.stored < w.recorded {
		cause = "cut short or replaced"
	}
	return fmt.Sprintf("%s: it has %s bytes, and should have %s", cause, report.Count(w.stored), report.Count(w.recorded))
}

func harmOf(problem error) harm {
	if _, isOfSize := errors.AsType[wrongSize](problem); isOfSize {
		return resized
	} else if errors.Is(problem, fs.ErrNotExist) {
		return missing
	}
	return altered
}

func (e *examiner) run(ctx context.Context, c check) error {
	stored, err := e.stock.sizeOf(ctx, c.uri)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errMissing
	case err != nil:
		return err
	case stored != c.size && c.size > 0:
		return wrongSize{stored, c.size}
	case c.read == nil:
		return nil
	}
	return c.read(ctx)
}

func (e *examiner) record(c check, problem error) error {
	f, outcome := &e.files.files[c.number], OutcomeOf(problem)
	if f.outcome >= outcome { // by another vector of the same file
		return nil
	}
	f.outcome = outcome
	if outcome == Unchecked {
		e.addReason(problem)
		return nil
	}
	f.harm = harmOf(problem)
	e.options.Progress.Faults.Add(1)
	return e.log.Encode(logged{c.number, c.uri, problem.Error()})
}

func (e *examiner) checkStatistics(ctx context.Context) error {
	side, err := metadata.ParseSideFiles(e.table.Source.Metadata)
	if err != nil {
		e.leaveUnchecked(fmt.Errorf("the statistics files, since the metadata does not say plainly which they are: %w", err))
		return nil
	}
	for _, f := range slices.Concat(side.Statistics, side.PartitionStatistics) {
		index, ok := e.indexes[e.table.Snapshot(f.SnapshotID)]
		if !ok || !e.checked.ContainsInt(index) {
			continue
		}
		c := check{uri: e.table.Locate(f.Path), size: f.Size}
		if e.deep {
			c.read = func(ctx context.Context) error { return decodeStatistics(ctx, e.table, c.uri, f.Format()) }
		}
		if number, isNew := e.files.add(c.uri, statisticsFile, e.files.newSet(metadata.SetOf(index))); isNew {
			c.number = number
			e.queue = append(e.queue, c)
		}
	}
	return e.runQueue(ctx, e.filesAtOnce())
}

func (e *examiner) filesAtOnce() int {
	if e.deep {
		return max(2*parallel.Cores, 8)
	}
	return requestsAtOnce
}

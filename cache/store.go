package cache

import (
	"cmp"
	"context"
	"io"
	"sync"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/storage/disk"
)

const (
	// programSize is the resident memory of a process that has done nothing yet, which is mostly its text.
	programSize = 24 << 20

	// The shares of the rest, in percent. The last quarter is for the garbage collector, stacks and inodes.
	budgetShare = 60
	blocksShare = 10
	builtShare  = 5

	// minBudget lets ordinary work through under a MaxMemory that the program alone would exceed.
	minBudget = 48 << 20
)

// A store is the memo.Store behind a Cache.
type store struct {
	*budget
	memory   int64 // what the shares are of
	values   *values
	held     *heldValues
	blobs    *blobs
	kept     *disk.Store // nil without a Dir
	loads    sharing
	builds   sharing
	holds    flights
	counters metrics.Set
	stop     context.CancelFunc

	makePool sync.Once
	pool     any // of blocks
}

func newStore(options Options) (_ *store, err error) {
	s := &store{memory: max(options.MaxMemory-programSize, options.MaxMemory/2)}
	if options.Dir != "" {
		s.kept, err = disk.Open(options.Dir, options.MaxDiskSize, &s.counters)
		if err != nil {
			return nil, err
		}
	}
	s.budget = &budget{limit: max(s.share(budgetShare), minBudget), logger: options.Logger, restarts: s.counters.Counter(metrics.CacheRestarts)}
	s.values, err = newValues(s.share(budgetShare), s.budget, &s.counters)
	if err != nil {
		return nil, err
	}
	s.makeRoom = s.values.makeRoom
	s.held = &heldValues{budget: s.budget, values: s.values, byKey: map[memo.Key]*heldValue{}}
	s.blobs = newBlobs(s.share(builtShare), &spill{dir: options.Dir, limit: options.MaxDiskSize, lender: s.kept}, &s.counters)
	s.lifetime, s.stop = context.WithCancel(context.Background())
	return s, nil
}

func (s *store) share(percent int64) int64 { return max(s.memory/100*percent, 64) }

func (s *store) Load(ctx context.Context, key memo.Key, load func(context.Context) (any, int64, error)) (any, error) {
	if value, ok := s.values.get(key); ok {
		return value, nil
	}
	value, leave, err := s.loads.join(ctx, s.budget, key, func(ctx context.Context) (any, func(), error) {
		// Another flight may have landed since the miss.
		if value, ok := s.values.get(key); ok {
			return value, nil, nil
		}
		s.values.misses.Add(1)
		value, size, err := load(ctx)
		if err := cmp.Or(err, ctx.Err()); err != nil { // work that was stopped may have taken that for an answer
			return nil, nil, err
		}
		s.values.put(entry{key, value, size})
		return value, nil, nil
	})
	leave()
	return value, err
}

// Hold loads in a job even for a caller that has none, so that a crowd can delay it but not refuse it.
func (s *store) Hold(ctx context.Context, key memo.Key, what string, load func(context.Context, memo.Lease) (any, int64, error)) (any, func(), error) {
	holder, leave := s.enter(ctx)
	if found, release := s.held.find(holder, key, what); found != nil {
		return found.value, func() { release(); leave() }, nil
	}
	var value any
	var release func()
	err := s.Run(ctx, func(ctx context.Context) error {
		payer, leavePayer := s.enter(ctx)
		defer leavePayer()
		loaded, leaveLoad, err := s.holds.join(ctx, payer, key, s.loadToHold(payer, key, what, load))
		defer leaveLoad()
		if err == nil {
			value, release = loaded.(entry).value, s.held.add(holder, loaded.(entry), what, nil)
		}
		return err
	})
	if err != nil {
		leave()
		return nil, nil, err
	}
	return value, func() { release(); leave() }, nil
}

// loadToHold is work whose value is an entry, which the payer holds until all who wait for it do.
func (s *store) loadToHold(payer *account, key memo.Key, what string, load func(context.Context, memo.Lease) (any, int64, error)) work {
	return func(ctx context.Context) (any, func(), error) {
		if found, release := s.held.find(payer, key, what); found != nil {
			return *found, release, nil
		}
		s.values.misses.Add(1)
		room := payer.newLease(what)
		defer room.Release()
		value, size, err := load(ctx, room)
		if err == nil {
			err = cmp.Or(room.Resize(ctx, size), ctx.Err())
		}
		if err != nil {
			return nil, nil, err
		}
		e := entry{key, value, size}
		return e, s.held.add(payer, e, what, room), nil
	}
}

func (s *store) Build(ctx context.Context, key memo.Key, write func(context.Context, io.Writer) error) (memo.Blob, error) {
	return s.findBlob(ctx, key, func(ctx context.Context) (*blobReader, error) { return s.blobs.build(ctx, key, write) })
}

// findBlob returns a blob that is at hand, or else shares one run of build with all who ask for it.
func (s *store) findBlob(ctx context.Context, key memo.Key, build func(context.Context) (*blobReader, error)) (memo.Blob, error) {
	if found := s.blobs.find(key); found != nil {
		return found, nil
	}
	built, leave, err := s.builds.join(ctx, s.budget, key, func(ctx context.Context) (any, func(), error) {
		built := s.blobs.find(key)
		if built == nil {
			var err error
			built, err = build(ctx)
			if err != nil {
				return nil, nil, err
			}
		}
		return built, built.release, nil
	})
	defer leave()
	if err != nil {
		return nil, err
	}
	return built.(*blobReader).reopen(), nil
}

func (s *store) Capacity() int64 { return s.values.capacity }

func (s *store) BlockCapacity() int64 { return s.share(blocksShare) }

func (s *store) BlockPool(create func(bytes int64) any) any {
	s.makePool.Do(func() { s.pool = create(s.BlockCapacity()) })
	return s.pool
}

func (s *store) Disk() memo.Blocks {
	if s.kept == nil {
		return nil
	}
	return s.kept
}

func (s *store) Counters() map[string]int64 {
	memory, disk := s.blobs.size()
	reserved, retained := s.figures()
	s.counters.Counter(metrics.CacheBuiltMemoryBytes).Store(memory)
	s.counters.Counter(metrics.CacheBuiltDiskBytes).Store(disk)
	s.counters.Counter(metrics.CacheBytes).Store(s.values.size() + retained)
	s.counters.Counter(metrics.CacheReservedBytes).Store(reserved)
	return s.counters.Values(metrics.OfCache)
}

func (s *store) Close() error {
	s.stop()
	s.values.close()
	return s.blobs.close()
}

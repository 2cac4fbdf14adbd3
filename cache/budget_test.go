package cache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/base/parallel"
)

func reserve(t *testing.T, c *store, bytes int64) memo.Lease {
	t.Helper()
	lease, err := c.Reserve(t.Context(), "the test", bytes)
	if err != nil {
		t.Fatal(err)
	}
	return lease
}

// take leases a percentage of the budget until the job ends.
func take(ctx context.Context, c *store, what string, percent int64) error {
	_, err := c.Reserve(ctx, what, c.Limit()/100*percent)
	return err
}

func busy(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// runAll runs the jobs at once. Each must succeed, and nothing may be reserved afterwards.
func runAll(t *testing.T, c *store, jobs ...func(context.Context) error) {
	t.Helper()
	var all sync.WaitGroup
	for i, job := range jobs {
		all.Go(func() {
			if err := c.Run(t.Context(), job); err != nil {
				t.Errorf("job %d: %v", i, err)
			}
		})
		synctest.Wait()
	}
	all.Wait()
	if synctest.Wait(); c.used.Load() != 0 {
		t.Errorf("%d bytes are still reserved", c.used.Load())
	}
}

func TestWhatCannotFitIsRefusedByName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := open(t, Options{}), time.Now()
		_, err := c.Reserve(t.Context(), "the manifest m0.avro", c.Limit()+1)
		if !errors.Is(err, syscall.ENOMEM) || !strings.HasPrefix(err.Error(), "the manifest m0.avro needs") || !strings.Contains(err.Error(), "--max-memory") {
			t.Errorf("got %v", err)
		}
		err = c.Run(t.Context(), func(ctx context.Context) error {
			return errors.Join(take(ctx, c, "the keys", 60), take(ctx, c, "the rows", 60))
		})
		if !errors.Is(err, syscall.ENOMEM) || !strings.HasPrefix(err.Error(), "the rows needs") || !strings.Contains(err.Error(), "the keys") || time.Since(start) > time.Second {
			t.Errorf("a job in its own way got %v after %v", err, time.Since(start))
		}
	})
}

func TestJobsThatOutgrowEachOtherAllEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, Options{})
		var runs [2]int
		job := func(i int) func(context.Context) error {
			return func(ctx context.Context) error {
				runs[i]++
				return errors.Join(take(ctx, c, "the keys", 50), busy(ctx, time.Second), take(ctx, c, "the rows", 45))
			}
		}
		runAll(t, c, job(0), job(1))
		if runs != [2]int{1, 2} {
			t.Errorf("they ran %v times, and only the younger should give way", runs)
		}
	})
}

func TestJobThatFitsOnlyOneStepAtATimeRunsSerially(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, Options{})
		runAll(t, c, func(ctx context.Context) error {
			return parallel.Each(ctx, 4, 4, func(ctx context.Context, _ int) error {
				lease, err := c.Reserve(ctx, "a page", c.Limit()/4)
				if err != nil {
					return err
				}
				defer lease.Release()
				return errors.Join(busy(ctx, time.Millisecond), lease.Resize(ctx, c.Limit()))
			})
		})
	})
}

func TestJobThatJoinsAStarvedLoadEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, Options{})
		load := func(ctx context.Context) error {
			_, err := c.Load(ctx, memo.KeyOf("k"), func(ctx context.Context) (any, int64, error) { return 1, 1, take(ctx, c, "the load", 30) })
			return err
		}
		large := func(ctx context.Context) error {
			return errors.Join(take(ctx, c, "the keys", 80), busy(ctx, time.Second), load(ctx))
		}
		refused := make(chan error)
		go func() { refused <- c.Run(t.Context(), large) }()
		synctest.Wait()
		go func() {
			if err := load(t.Context()); err != nil {
				t.Errorf("the load fits alone, and got %v", err)
			}
			refused <- nil
		}()
		for range 2 {
			if err := <-refused; err != nil && !errors.Is(err, syscall.ENOMEM) {
				t.Error(err)
			}
		}
	})
}

func TestSmallJobsPassALargeOneButDoNotStarveIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		c, start := open(t, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}), time.Now()
		var began [62]time.Duration
		job := func(i int, what string, percent int64, lasts time.Duration) func(context.Context) error {
			return func(ctx context.Context) error {
				err := errors.Join(busy(ctx, time.Until(start.Add(time.Duration(i)*time.Second))), take(ctx, c, what, percent))
				began[i] = time.Since(start)
				return errors.Join(err, busy(ctx, lasts))
			}
		}
		var small sync.WaitGroup
		for i := 2; i < len(began); i++ {
			small.Go(func() {
				time.Sleep(time.Duration(i) * time.Second)
				if err := c.Run(t.Context(), job(i, "a head", 3, 3*time.Second)); err != nil {
					t.Error(err)
				}
			})
		}
		small.Go(func() { _ = c.Run(t.Context(), job(0, "an export", 60, 20*time.Second)) })
		small.Go(func() { _ = c.Run(t.Context(), job(1, "a count", 70, time.Second)) })
		small.Wait()
		if began[1] != 20*time.Second || began[10] != 10*time.Second {
			t.Errorf("the large job began at %v, and a small one at %v", began[1], began[10])
		}
		if lines := log.String(); strings.Count(lines, "\n") != 1 || !strings.Contains(lines, `what="a count"`) || !strings.Contains(lines, "for an export") {
			t.Errorf("the log is %q", lines)
		}
	})
}

func TestRetainedMemoryIsTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, Options{})
		var dropped [3]atomic.Bool
		for i := range dropped {
			time.Sleep(time.Second)
			if err := c.Retain("a table", func() { dropped[i].Store(true) }).Use(t.Context(), c.Limit()/10); err != nil {
				t.Fatal(err)
			}
		}
		lease := reserve(t, c, c.Limit()/100*85)
		if synctest.Wait(); !dropped[0].Load() || !dropped[1].Load() || dropped[2].Load() {
			t.Error("just the two oldest should have gone")
		}
		start := time.Now()
		if err := c.Retain("a table", func() {}).Use(t.Context(), c.Limit()/2); err != nil || time.Since(start) > time.Second {
			t.Errorf("with the budget full, got %v after %v", err, time.Since(start))
		}
		lease.Release()
		reserve(t, c, c.Limit())
	})
}

func TestScratchGoesWithItsJob(t *testing.T) {
	c := open(t, Options{MaxMemory: 64 << 20})
	err := c.Run(t.Context(), func(ctx context.Context) error {
		s, last := c.Scratch(ctx), make([]byte, 2)
		_, err := s.Write(bytes.Repeat([]byte("abc"), 4<<20+1))
		if err := errors.Join(err, s.Finish()); err != nil {
			return err
		}
		_, err = s.ReadAt(last, s.Size()-2)
		if _, disk := c.blobs.size(); string(last) != "bc" || disk == 0 {
			t.Errorf("read %q, with %d bytes on disk", last, disk)
		}
		return err
	})
	if memory, disk := c.blobs.size(); err != nil || memory+disk+c.Counters()["cache_scratch_bytes"] != 0 {
		t.Errorf("%d bytes are left, and %v", memory+disk, err)
	}
}

// Each job is a random program that fits the budget if it takes its steps one at a time.
// The jobs share loads, held values and a lock that the budget knows nothing of.
func TestRandomJobsAllEndWithinTheBound(t *testing.T) {
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			c := open(t, Options{MaxMemory: 256 << 20})
			p := program{t: t, c: c, lock: make(chan struct{}, 1)}
			var jobs []func(context.Context) error
			for i := range 2 + seed%14 {
				jobs = append(jobs, func(ctx context.Context) error { return p.steps(ctx, seed<<8+i, 100) })
			}
			runAll(t, c, jobs...)
			time.Sleep(time.Minute)
		})
	}
}

type program struct {
	t    *testing.T
	c    *store
	lock chan struct{}
}

// steps takes at most that percentage of the budget at once.
func (p program) steps(ctx context.Context, seed uint64, percent int64) error {
	if percent < 10 {
		return nil
	}
	random, unit := rand.New(rand.NewPCG(seed, uint64(percent))), p.c.Limit()/100
	own := 5 * (1 + random.Int64N(percent/5))
	shared, rest, pause := random.Uint64N(2), percent-own, time.Duration(random.IntN(1500))*time.Millisecond
	lease, err := p.c.Reserve(ctx, "a step", own*unit)
	if err != nil {
		return err
	}
	defer lease.Release()
	if used := p.c.used.Load(); used > p.c.Limit() {
		p.t.Errorf("%d bytes are reserved, of %d", used, p.c.Limit())
	}
	if err := busy(ctx, pause); err != nil {
		return err
	}
	switch random.IntN(4) {
	case 0:
		return parallel.Each(ctx, 3, 3, func(ctx context.Context, i int) error { return p.steps(ctx, seed*3+uint64(i), rest) })
	case 1:
		_, err := p.c.Load(ctx, memo.KeyOf("load", shared, rest), func(ctx context.Context) (any, int64, error) { return 1, 1, p.steps(ctx, shared, rest) })
		return err
	case 2:
		size := rest / 10 * 5
		_, release, err := p.c.Hold(ctx, memo.KeyOf("hold", shared, size), "a value", func(ctx context.Context, room memo.Lease) (any, int64, error) {
			return 1, size * unit, errors.Join(room.Resize(ctx, size*unit), busy(ctx, time.Second))
		})
		if err != nil {
			return err
		}
		defer release()
		return p.steps(ctx, seed+1, rest-size)
	}
	select {
	case p.lock <- struct{}{}:
		defer func() { <-p.lock }()
		return lease.Resize(ctx, percent*unit)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestCachedValuesMakeWayForWork(t *testing.T) {
	c := open(t, Options{MaxMemory: 256 << 20})
	for i := range 300 {
		size := []int64{1 << 19, 1 << 19, 1 << 23}[min(i/145, 2)]
		if _, err := c.Load(t.Context(), memo.KeyOf(fmt.Sprint(i)), constant(i, size)); err != nil {
			t.Fatal(err)
		}
	}
	for _, leased := range []int64{0, c.Limit() / 4, c.Limit() / 4 * 3} {
		lease := reserve(t, c, leased)
		if room, kept := c.Limit()-leased, c.values.size(); kept > room || kept < room/4*3 {
			t.Errorf("%d bytes are kept, with room for %d", kept, room)
		}
		lease.Release()
	}
}

func TestHeldValueIsCountedAndLoadedOnce(t *testing.T) {
	c := open(t, Options{MaxMemory: 256 << 20})
	size, loads := c.Limit()/4*3, 0
	hold := func() func() {
		_, release, err := c.Hold(t.Context(), memo.KeyOf("k"), "the test", func(ctx context.Context, lease memo.Lease) (any, int64, error) {
			loads++
			return "value", size, lease.Resize(ctx, size)
		})
		if err != nil || loads != 1 || c.used.Load() != size {
			t.Fatalf("%d loads, %d bytes in use, %v", loads, c.used.Load(), err)
		}
		return release
	}
	for range 2 {
		first, second := hold(), hold()
		first()
		second()
		if c.used.Load() != 0 || c.values.size() < size {
			t.Errorf("%d bytes in use and %d kept", c.used.Load(), c.values.size())
		}
	}
}

func TestFailureOfOneCallersWorkIsNotShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, Options{})
		go func() {
			_, _ = c.Load(t.Context(), memo.KeyOf("k"), func(context.Context) (any, int64, error) {
				time.Sleep(time.Second)
				return nil, 0, errors.New("the tree was closed")
			})
		}()
		synctest.Wait()
		if value, err := c.Load(t.Context(), memo.KeyOf("k"), constant(1, 1)); value != 1 || err != nil {
			t.Errorf("got %v, %v", value, err)
		}
	})
}

func TestJobsThatShareACachedValueDoNotStarveALargeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := open(t, Options{}), time.Now()
		reader := func(ctx context.Context) error {
			_, _, err := c.Hold(ctx, memo.KeyOf("k"), "the keys", func(context.Context, memo.Lease) (any, int64, error) { return 1, 1 << 20, nil })
			return errors.Join(err, take(ctx, c, "the rows", 30), busy(ctx, 2*time.Second))
		}
		var readers sync.WaitGroup
		for i := range 2 {
			readers.Go(func() {
				for time.Sleep(time.Duration(i) * time.Second); time.Since(start) < time.Minute; {
					if err := c.Run(t.Context(), reader); err != nil {
						t.Error(err)
					}
				}
			})
		}
		time.Sleep(1500 * time.Millisecond)
		err := c.Run(t.Context(), func(ctx context.Context) error { return take(ctx, c, "an export", 80) })
		if err != nil || time.Since(start) > 5*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		readers.Wait()
	})
}

func TestHoldOutsideAJobWaitsOutACrowd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, Options{})
		time.AfterFunc(time.Minute, reserve(t, c, c.Limit()/2).Release)
		size := c.Limit() / 4 * 3
		_, release, err := c.Hold(t.Context(), memo.KeyOf("k"), "a plan", func(ctx context.Context, room memo.Lease) (any, int64, error) {
			return 1, size, errors.Join(room.Resize(ctx, size/2), room.Resize(ctx, size))
		})
		if err != nil || c.used.Load() != size {
			t.Fatalf("%d bytes are in use, and %v", c.used.Load(), err)
		}
		release()
	})
}

func TestWorkThatOverlooksGivingWayIsDoneAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, Options{})
		time.AfterFunc(time.Minute, reserve(t, c, c.Limit()/2).Release)
		for range 2 {
			got, err := c.Load(t.Context(), memo.KeyOf("k"), func(ctx context.Context) (any, int64, error) {
				return fmt.Sprint("the failure is ", take(ctx, c, "a report", 75)), 1, nil
			})
			if got != "the failure is <nil>" || err != nil {
				t.Errorf("got %q, %v", got, err)
			}
		}
	})
}

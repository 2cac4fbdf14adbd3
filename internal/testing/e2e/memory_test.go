//go:build integration

package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"icebergfs/internal/testing/mounttest"
)

var mixes = flag.Int("mixes", 3, "how many seeds TestMixesOfJobsAllEnd tries")

func init() {
	flag.StringVar(&mounttest.Source, "source", "", "test the binary of the source in this `directory`, such as a release's")
}

// A job reads a file, or every file of a directory.
type job struct {
	path  string
	head  bool          // it reads only the start
	pause time.Duration // after its first read
}

func randomJob(random *rand.Rand, filters int) job {
	tables := soundTables
	if random.IntN(6) == 0 {
		tables = unsoundTables
	}
	where := fmt.Sprint("where.id.ge.", 1+random.IntN(filters))
	view, changes := "current/"+where, "changes/latest/"+where
	names := []string{
		view + "/rows.csv", view + "/rows.jsonl", view + "/export.parquet", view + "/export.parquet", view + "/export.csv",
		view + "/parquet", view + "/csv.gz", "current/parquet", view, view, view + "/count.txt", view + "/files.jsonl", "health.txt",
		view + "/columns.tsv", "retained/" + where + "/hits.tsv", "../tables.tsv", changes + "/rows.csv", changes + "/key.id/export.parquet",
	}
	j := job{path: path.Join(tables[random.IntN(len(tables))], names[random.IntN(len(names))]), head: random.IntN(6) == 0}
	if random.IntN(4) == 0 {
		j.pause = time.Duration(random.Int64N(int64(time.Second)))
	}
	return j
}

// An outcome is a checksum of all that a job read, or else how it failed.
type outcome struct {
	checksum uint32
	errno    syscall.Errno
}

func (j job) run(t *testing.T, m *mounttest.Mounted) (o outcome) {
	watchdog := time.AfterFunc(mounttest.Patience, func() {
		t.Errorf("%s hangs", j.path)
		_ = m.Process.Signal(syscall.SIGQUIT) // which frees it, and logs the goroutines
	})
	defer watchdog.Stop()
	sum := crc32.NewIEEE()
	err := j.copy(sum, m.Path(j.path))
	if err == nil {
		return outcome{checksum: sum.Sum32()}
	} else if !errors.As(err, &o.errno) {
		t.Errorf("%s: %v", j.path, err)
	}
	return o
}

func (j job) copy(to io.Writer, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	entries, err := file.ReadDir(-1)
	if !errors.Is(err, syscall.ENOTDIR) {
		for _, entry := range entries {
			if err == nil {
				err = j.copy(to, path.Join(name, entry.Name()))
			}
		}
		return err
	}
	_, err = io.Copy(to, io.LimitReader(file, 4096))
	time.Sleep(j.pause)
	if err == nil && !j.head {
		_, err = io.Copy(to, file)
	}
	return err
}

// A judge knows how each job ends with memory to spare.
type judge struct {
	warehouse string
	roomy     *mounttest.Mounted
	known     map[job]outcome
}

func newJudge(t *testing.T, scale int) *judge {
	warehouse := writeHeavyTables(t, scale)
	return &judge{warehouse, mounttest.Mount(t, warehouse), map[job]outcome{}}
}

func (g *judge) mount(t *testing.T, memory, threads int) *mounttest.Mounted {
	return mounttest.MountEnv(t, []string{fmt.Sprint("GOMAXPROCS=", threads)}, g.warehouse, "--max-memory", strconv.Itoa(memory))
}

// check holds a job that ran in a crowd against the same job alone: with memory to spare, or on a new mount like the crowd's if it was refused.
func (g *judge) check(t *testing.T, j job, got outcome, mountAgain func() *mounttest.Mounted) {
	j.pause = 0
	if got.errno == syscall.ENOMEM {
		if alone := j.run(t, mountAgain()); alone != got {
			t.Errorf("%s was refused memory, and alone it gives %+v", j.path, alone)
		}
		return
	}
	want, isKnown := g.known[j]
	if !isKnown {
		want = j.run(t, g.roomy)
		g.known[j] = want
	}
	isSound := slices.ContainsFunc(soundTables, func(name string) bool { return strings.HasPrefix(j.path, name+"/") })
	if got != want || isSound && got.errno != 0 {
		t.Errorf("%s gave %+v, and with memory to spare %+v", j.path, got, want)
	}
}

// awaitRest returns the mount's figures once it has nothing reserved and no scratch.
func awaitRest(t *testing.T, m *mounttest.Mounted) (figures struct {
	Reserved int64 `json:"cache_reserved_bytes"`
	Scratch  int64 `json:"cache_scratch_bytes"`
	Restarts int64 `json:"cache_restarts"`
},
) {
	mounttest.Eventually(t, "nothing is reserved and no scratch is left", func() bool {
		if err := json.Unmarshal([]byte(m.Read(t, ".icebergfs", "stats.json")), &figures); err != nil {
			t.Fatal(err)
		}
		return figures.Reserved == 0 && figures.Scratch == 0
	})
	return figures
}

func TestMixesOfJobsAllEnd(t *testing.T) {
	g := newJudge(t, 1)
	for seed := range uint64(*mixes) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			memory, threads := (64+random.IntN(96))<<20, 1+random.IntN(18)
			mount := func() *mounttest.Mounted { return g.mount(t, memory, threads) }
			m, jobs := mount(), make([]job, 10+random.IntN(6))
			outcomes := make([]outcome, len(jobs))
			var readers sync.WaitGroup
			for i := range jobs {
				jobs[i] = randomJob(random, 1)
				readers.Go(func() { outcomes[i] = jobs[i].run(t, m) })
			}
			readers.Wait()
			if t.Failed() {
				return
			}
			for i, j := range jobs {
				g.check(t, j, outcomes[i], mount)
			}
			t.Logf("%d jobs in %d MiB on %d threads began again %d times", len(jobs), memory>>20, threads, awaitRest(t, m).Restarts)
		})
	}
}

func TestSoakOfDeletesAndLargePages(t *testing.T) {
	g := newJudge(t, 3)
	for _, threads := range []int{2, 18} {
		t.Run(fmt.Sprint("threads=", threads), func(t *testing.T) {
			mount := func() *mounttest.Mounted { return g.mount(t, soakMemory, threads) }
			m := mount()
			ctx, cancel := context.WithTimeout(t.Context(), *soakTime/5)
			defer cancel()
			var readers sync.WaitGroup
			var outcomes sync.Map
			for seed := range uint64(8) {
				readers.Go(func() {
					for random := rand.New(rand.NewPCG(seed, 1)); ctx.Err() == nil && !t.Failed(); {
						j := randomJob(random, 100)
						outcomes.Store(&j, j.run(t, m))
					}
				})
			}
			readers.Wait()
			if t.Failed() {
				return
			}
			restarts, peak, jobs := awaitRest(t, m).Restarts, soakPeakMemory(t, m.Process.Pid), 0
			for j, got := range outcomes.Range {
				g.check(t, *j.(*job), got.(outcome), mount)
				jobs++
			}
			t.Logf("%d jobs began again %d times; %d MiB at the peak of %d", jobs, restarts, peak>>20, soakMemory>>20)
			if peak > soakMemory {
				t.Error("the mount went above --max-memory")
			}
		})
	}
}

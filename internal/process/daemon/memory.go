package daemon

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// outsideHeap is the resident memory that Go's limit leaves out, which is mostly the program's text.
	outsideHeap = 24 << 20

	// minLimit keeps a tiny --max-memory from having the collector run without a pause.
	minLimit = 48 << 20

	// The heap may grow between collections by the larger of these.
	minGarbage        = 64 << 20
	minGarbagePercent = 30

	smallestHeap = 4 << 20 // Go takes any smaller heap to be this large
)

// LimitMemory tunes the collector for a process of at most maxMemory bytes,
// unless GOMEMLIMIT or GOGC say otherwise.
func LimitMemory(maxMemory int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(maxMemory-maxMemory/20-outsideHeap, minLimit))
	}
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
}

// ReturnIdleMemory gives garbage back to the system whenever a spell of work has ended, until ctx does.
// Go would keep it for minutes, and a server spends most of its life at rest.
func ReturnIdleMemory(ctx context.Context) {
	const restingRate, worthReturning = 1 << 20, 16 << 20
	var before, returnedAt int64
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		allocated := reading("/gc/heap/allocs:bytes")
		if allocated-before < restingRate && allocated-returnedAt > worthReturning {
			runtime.GC() // pooled buffers outlive one collection
			debug.FreeOSMemory()
			returnedAt = allocated
		}
		before = allocated
	}
}

// pace sets the collector's percentage, and runs again after each collection.
// Go's fixed 100 would double a large cache, which has few pointers and is cheap
// to collect often, and would collect a small heap hundreds of times a second.
func pace(previous int) {
	percent := garbagePercent(liveHeap())
	if percent != previous {
		debug.SetGCPercent(percent)
	}
	// Nothing refers to this array, so the next collection runs its cleanup. A
	// smaller one could share an allocation with something that is still in use.
	runtime.AddCleanup(new([32]byte), pace, percent)
}

func garbagePercent(live int64) int {
	return max(int(100*minGarbage/max(live, smallestHeap)), minGarbagePercent)
}

func liveHeap() int64 { return reading("/gc/heap/live:bytes") }

func reading(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

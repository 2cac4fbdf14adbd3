package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// outsideHeap is the resident memory that Go's limit leaves out, which is mostly the program's text, once it has done every kind of work.
	outsideHeap = 32 << 20

	// minLimit keeps a tiny --max-memory from having the collector run without a pause.
	minLimit = 48 << 20

	// The heap may grow between collections by the larger of these.
	minGarbage        = 64 << 20
	minGarbagePercent = 30

	smallestHeap = 4 << 20 // Go takes any smaller heap to be this large

	paceInterval = 50 * time.Millisecond

	// A process is at rest once it has taken this long to allocate signOfWork.
	rest           = 2 * time.Second
	signOfWork     = 256 << 10
	worthReturning = 32 << 20
)

// LimitMemory tunes the collector for a process of at most maxMemory bytes,
// unless GOMEMLIMIT or GOGC say otherwise.
func LimitMemory(maxMemory int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(maxMemory-maxMemory/20-outsideHeap, minLimit))
	}
	if os.Getenv("GOGC") == "" {
		startPacing()
	}
}

var startPacing = sync.OnceFunc(func() {
	debug.SetGCPercent(garbagePercent(liveHeap()))
	go pace()
})

// pace keeps the collector's percentage in step with the heap. Go's fixed 100 would double
// a large cache, which has few pointers and is cheap to collect often, and would collect a
// small heap hundreds of times a second. It goes by the clock, since a cleanup that waits
// for a collection may run only just before the next.
//
// When a spell of work has ended it gives the garbage back to the system. Go would
// keep that for minutes, and a mount spends most of its life at rest.
func pace() {
	var percent int
	var workedAt time.Time
	var atWork, atReturn int64 // all bytes allocated by then
	for now := range time.Tick(paceInterval) {
		if fitting := garbagePercent(liveHeap()); fitting != percent {
			percent = fitting
			debug.SetGCPercent(percent)
		}
		switch allocated := reading("/gc/heap/allocs:bytes"); {
		case allocated-atWork > signOfWork:
			atWork, workedAt = allocated, now
		case allocated-atReturn > worthReturning && now.Sub(workedAt) > rest:
			atReturn = allocated
			runtime.GC() // pooled buffers outlive one collection
			debug.FreeOSMemory()
		}
	}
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

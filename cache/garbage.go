package cache

import (
	"runtime"
	"runtime/metrics"
)

// largeGrant is the least growth of a lease that may become one allocation too large for the collector to keep up with.
const largeGrant = 4 << 20

// collectFor makes room on the heap for bytes that the budget has just granted. Memory that was given
// back is still garbage, and Go's limit is soft: a large allocation starts a collection, and does not wait for it.
func collectFor(bytes int64) {
	if bytes < largeGrant {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/gomemlimit:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	limit, heap := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	if heap+uint64(bytes) > limit-limit/8 { // the rest is for stacks, the runtime and small allocations
		runtime.GC()
	}
}

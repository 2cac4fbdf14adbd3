package daemon

import (
	"os"
	"runtime"

	"icebergfs/internal/base/parallel"
)

// SpareThreads lets a mount answer the kernel while every core is computing, unless GOMAXPROCS
// says otherwise. A thread that waits on /dev/fuse keeps its place among Go's for a while, and
// one that wakes must queue for a place. With none to spare, the cores stand idle by turns.
func SpareThreads() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(parallel.Cores + 2)
	}
}

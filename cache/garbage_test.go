package cache

import (
	"runtime"
	"runtime/debug"
	"testing"
	"weak"

	"icebergfs/internal/base/memo"
)

func TestALargeLeaseNearGosLimitWaitsForGarbageToGo(t *testing.T) {
	c, err := New(Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	runtime.GC()
	var before runtime.MemStats
	runtime.ReadMemStats(&before)
	const room = 512 << 20
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(before.HeapAlloc) + room))
	for _, bytes := range []int64{room / 8, room} {
		garbage := weak.Make(new([1 << 20]byte))
		lease, err := memo.Unseal(c).Reserve(t.Context(), "the test", bytes)
		if err != nil {
			t.Fatal(err)
		}
		lease.Release()
		if isGone := garbage.Value() == nil; isGone != (bytes == room) {
			t.Errorf("after a lease of %d bytes with room for %d, the garbage is gone: %v", bytes, room, isGone)
		}
	}
}

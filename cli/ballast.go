package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const ballastSize, largeHeap = 16 << 20, 36 << 20

// keepBallast spares a small heap a collection after every few chunks. The collector counts
// the block, which is never touched and so takes no memory. It returns once the heap is large
// by itself, when the block would only let garbage pile higher.
func keepBallast() {
	ballast := make([]byte, ballastSize)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for range time.Tick(time.Second / 4) {
		if metrics.Read(live); live[0].Value.Uint64() > ballastSize+largeHeap {
			break
		}
	}
	runtime.KeepAlive(ballast)
	debug.FreeOSMemory() // or its pages would be used on top of those that are idle
}

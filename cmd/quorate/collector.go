package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Go lets the heap grow by its live size between collections. But most of ours is cached bytes with
// no pointers, which cost a collection nothing, so that would double the memory for no gain. And a
// small heap would be collected every few megabytes. So the headroom, by which the heap may grow,
// is in proportion to the bytes that a collection must scan, and to the rate of allocation.

const (
	// The headroom lasts for at least collectionGap at the present rate, as far as maxRateRoomBytes allows.
	collectionGap    = 200 * time.Millisecond
	minRoomBytes     = 1536 << 10
	maxRateRoomBytes = 32 << 20
	// A heap with many pointers gets more, but no more than keeps the collector's scanning down to cheapScanRate.
	// That many bytes a second take about a hundredth of a processor.
	roomPerScanned = 2
	cheapScanRate  = 6 << 20
	// The rate is an average over about this long. A short burst, such as the program's start, would
	// otherwise win as much headroom as a steady load, which light traffic would then fill with garbage.
	rateWindow = 2 * time.Second
	// The heap's target falls slowly, or the memory of each burst would be given back to the system
	// only to be faulted in for the next.
	targetHalfLife = 30 * time.Second
	// smallestHeapBytes is Go's own least target, which it scales by the percentage too.
	smallestHeapBytes = 4 << 20
)

// programBytes is about how much of the program's own file is resident. Go's limit does not count that.
const programBytes = 32 << 20

// tuneCollector leaves alone whatever the operator has set.
func tuneCollector(budget int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(budget - min(budget/8, programBytes))
	}
	if os.Getenv("GOGC") == "" {
		(&heapPacer{maxRateRoom: float64(min(budget/8, maxRateRoomBytes))}).pace()
	}
}

// minGuardedBytes spares a tiny budget, which the member's fixed costs alone may pass.
const minGuardedBytes = 128 << 20

// heapGuard returns a function that reports whether the live heap is larger than the budget.
func heapGuard(budget int64) func() bool {
	isOver := func() bool {
		samples := []metrics.Sample{{Name: liveHeapMetric}}
		metrics.Read(samples)
		return samples[0].Value.Uint64() > uint64(max(budget, minGuardedBytes))
	}
	return func() bool {
		if !isOver() {
			return false
		}
		// That figure is the last collection's. It may be old, and counts all that was allocated meanwhile.
		runtime.GC()
		return isOver()
	}
}

const liveHeapMetric = "/gc/heap/live:bytes"

type heapPacer struct {
	maxRateRoom, target, percent float64
	rate                         float64 // in bytes a second
	// allocated is all that had been allocated at pacedAt.
	allocated uint64
	pacedAt   time.Time
}

// pace sets the next collection's target, and has itself called after that.
func (p *heapPacer) pace() {
	samples := []metrics.Sample{{Name: liveHeapMetric}, {Name: "/gc/scan/total:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	live := max(float64(samples[0].Value.Uint64()), smallestHeapBytes)
	scanned := float64(samples[1].Value.Uint64())
	allocated := samples[2].Value.Uint64()
	p.retarget(live, scanned, float64(allocated-p.allocated), time.Since(p.pacedAt))
	p.allocated = allocated
	p.pacedAt = time.Now()
	// Setting it stops the world, which a small change is not worth.
	if percent := 100 * (p.target - live) / live; math.Abs(percent-p.percent) > p.percent/8 {
		p.percent = percent
		debug.SetGCPercent(int(percent))
	}
	runtime.AddCleanup(new(*heapPacer), (*heapPacer).pace, p)
}

// retarget follows a collection, before which so many bytes were allocated in the elapsed time.
func (p *heapPacer) retarget(live, scanned, allocated float64, elapsed time.Duration) {
	seconds := max(elapsed, time.Microsecond).Seconds()
	kept := math.Exp(-seconds / rateWindow.Seconds())
	p.rate = kept*p.rate + (1-kept)*allocated/seconds
	rateRoom := min(p.rate*collectionGap.Seconds(), p.maxRateRoom)
	scanRoom := min(roomPerScanned*scanned, live, p.rate*scanned/cheapScanRate)
	decayed := p.target * math.Exp2(-seconds/targetHalfLife.Seconds())
	p.target = max(live+max(minRoomBytes, rateRoom, scanRoom, live/8), decayed)
}

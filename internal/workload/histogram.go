package workload

import (
	"fmt"
	"io"
	"math/bits"
	"sync/atomic"
	"time"
)

// A histogram counts latencies, with 16 buckets to each power of two.
type histogram struct {
	buckets  [64 << precisionBits]atomic.Int64
	failures atomic.Int64
}

const precisionBits = 4

func (h *histogram) add(took time.Duration, err error) {
	if err != nil {
		h.failures.Add(1)
		return
	}
	shift := max(bits.Len64(uint64(took))-precisionBits-1, 0)
	h.buckets[shift<<precisionBits+int(took>>shift)].Add(1)
}

// report prints a line and empties the histogram.
func (h *histogram) report(out io.Writer, label string, period time.Duration) (succeeded int64) {
	var counts [len(h.buckets)]int64
	for i := range counts {
		counts[i] = h.buckets[i].Swap(0)
		succeeded += counts[i]
	}
	percentile := func(percent int64) string {
		seen := int64(0)
		for i, count := range counts {
			seen += count
			if count > 0 && 100*seen >= percent*succeeded {
				shift := max(i>>precisionBits-1, 0)
				return fmt.Sprintf("%.2fms", time.Duration((i-shift<<precisionBits+1)<<shift).Seconds()*1000)
			}
		}
		return "-"
	}
	fmt.Fprintf(out, "%6s %10.0f %9s %9s %9s %7d\n",
		label, float64(succeeded)/period.Seconds(), percentile(50), percentile(99), percentile(100), h.failures.Swap(0))
	return succeeded
}

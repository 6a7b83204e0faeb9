package harness

import (
	"context"
	"slices"
	"testing"
	"time"
)

// maxPutTime is how long a bystander's put may wait.
const maxPutTime = 2 * time.Second

// StandBy runs a bystander until stop is called or the test ends. That is an etcd client of the given
// members, or of all, and the test fails if one of its puts fails or waits 2 s.
func (c *Cluster) StandBy(t *testing.T, members ...*Member) (stop func()) {
	client := Must(c.Client(members...))(t)
	Must(client.Put(t.Context(), "bystander", ""))(t)
	running, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		var times []time.Duration
		for ; len(times) == 0 || running.Err() == nil; time.Sleep(5 * time.Millisecond) {
			ctx, cancel := context.WithTimeout(context.Background(), maxPutTime)
			start := time.Now()
			_, err := client.Put(ctx, "bystander", "value")
			cancel()
			if err != nil {
				t.Errorf("a bystander's put failed after %v: %v", time.Since(start), err)
				return
			}
			times = append(times, time.Since(start))
		}
		slices.Sort(times)
		t.Logf("%d puts beside it: p50 %v, p99 %v, slowest %v", len(times), times[len(times)/2], times[len(times)*99/100], times[len(times)-1])
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return stop
}

package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// maxPutTime is how long the put of a test's bystander may wait.
	maxPutTime = 2 * time.Second
	// bystanderPause lies between a bystander's writes.
	bystanderPause = 5 * time.Millisecond
	// leaseSeconds is the life of a lease that is not renewed.
	leaseSeconds = 5
)

// Waits are the times that a bystander's writes took, shortest first. There is at least one.
type Waits []time.Duration

// Percentile returns the time that so many percent of the writes stayed within.
func (w Waits) Percentile(percent int) time.Duration { return w[min(len(w)*percent/100, len(w)-1)] }

// Longest returns the time of the slowest write.
func (w Waits) Longest() time.Duration { return w[len(w)-1] }

// Bystander repeats a small write until stop is called, or until a write fails or outlasts patience.
func Bystander(patience time.Duration, write func(context.Context) error) (stop func() (Waits, error)) {
	running, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	var waits Waits
	var failure error
	go func() {
		defer close(done)
		for ; failure == nil && (len(waits) == 0 || running.Err() == nil); time.Sleep(bystanderPause) {
			ctx, cancel := context.WithTimeout(context.Background(), patience)
			start := time.Now()
			if err := write(ctx); err != nil {
				failure = fmt.Errorf("a bystander's write failed after %v: %w", time.Since(start), err)
			}
			waits = append(waits, time.Since(start))
			cancel()
		}
		slices.Sort(waits)
	}()
	return func() (Waits, error) {
		cancel()
		<-done
		return waits, failure
	}
}

// SmallPut is the write of a bystander that uses etcd's API.
func SmallPut(client *clientv3.Client) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := client.Put(ctx, "bystander", "value")
		return err
	}
}

// KeepLease takes a short lease and renews it until release is called, which tells whether it lived.
func KeepLease(client *clientv3.Client) (release func() (lived bool), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	lease, err := client.Grant(ctx, leaseSeconds)
	if err != nil {
		cancel()
		return nil, err
	}
	renewals, err := client.KeepAlive(ctx, lease.ID)
	if err != nil {
		cancel()
		return nil, err
	}
	return func() bool {
		defer cancel()
		// The client closes the channel when it gives the lease up, which is when a real holder would.
		for range len(renewals) + 1 {
			select {
			case _, open := <-renewals:
				if !open {
					return false
				}
			default:
			}
		}
		_, err := client.Revoke(ctx, lease.ID)
		return err == nil
	}, nil
}

// StandBy runs a bystander until stop is called or the test ends. That is an etcd client of the given
// members, or of all, and the test fails if one of its puts fails or waits 2 s.
func (c *Cluster) StandBy(t *testing.T, members ...*Member) (stop func()) {
	put := SmallPut(Must(c.Client(members...))(t))
	Check(t, put(t.Context()))
	finish := Bystander(maxPutTime, put)
	stop = sync.OnceFunc(func() {
		waits, err := finish()
		if err != nil {
			t.Error(err)
		}
		t.Logf("%d puts beside it: p50 %v, p99 %v, slowest %v", len(waits), waits.Percentile(50), waits.Percentile(99), waits.Longest())
	})
	t.Cleanup(stop)
	return stop
}

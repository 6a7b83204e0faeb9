// Package testcluster runs real replicas on a network and disks that exist only in memory, for
// tests. It works on the real clock and under testing/synctest alike.
package testcluster

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/bootstrap"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
)

// Options returns the options of one of the given hosts, each of which is named by its URL.
func Options(network *Network, self string, hosts []string) replica.Options {
	members := make([]state.Member, len(hosts))
	for i, host := range hosts {
		members[i] = state.Member{Name: host, PeerURLs: []string{host}}
	}
	return replica.Options{
		FS: vfs.NewMem(), DataDir: "data", Clock: node.SystemClock{}, Logger: slog.New(slog.DiscardHandler),
		Dial: func(ctx context.Context, url string) (net.Conn, error) { return network.Dial(ctx, self, url) },
		Name: self, PeerURLs: []string{self}, MaxLearners: 1,
		Founding: bootstrap.Founding{
			Members:  func(context.Context) ([]state.Member, error) { return members, nil },
			SameURLs: func(_ context.Context, a, b []string) bool { return slices.Equal(a, b) },
		},
		Heartbeat: 100 * time.Millisecond, ElectionTimeout: time.Second,
		SegmentBytes: 1 << 20, SnapshotCount: 10_000, MaxSnapshots: 5,
		MemoryBytes: 64 << 20, TableHistory: time.Hour,
	}
}

// Hosts names the given number of hosts.
func Hosts(n int) []string {
	hosts := make([]string, n)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("host-%d", i)
	}
	return hosts
}

// Start runs a cluster until the test ends, and returns once every member is ready. It calls
// prepare for each member before that starts, and any adjustments for its options.
func Start(tb testing.TB, size int, prepare func(*replica.Replica), adjustments ...func(*replica.Options)) ([]*replica.Replica, *Network) {
	tb.Helper()
	network := NewNetwork()
	hosts := Hosts(size)
	replicas := make([]*replica.Replica, size)
	for i, host := range hosts {
		options := Options(network, host, hosts)
		for _, adjust := range adjustments {
			adjust(&options)
		}
		r, err := replica.Open(tb.Context(), options)
		if err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(func() {
			if err := r.Close(); err != nil {
				tb.Error(err)
			}
		})
		prepare(r)
		r.Start(network.Listen(host))
		replicas[i] = r
	}
	for _, r := range replicas {
		select {
		case <-r.Node.Ready():
		case <-r.Node.Done():
			tb.Fatal(r.Node.Err())
		}
	}
	return replicas, network
}

// Simulate runs a test on a simulated clock. Such tests must not run in parallel with any that use Pebble.
func Simulate(t *testing.T, test func(*testing.T)) {
	t.Helper()
	// Pebble pools channels, which belong to the bubble that made them. Two collections empty a pool.
	emptyPools := func() { runtime.GC(); runtime.GC() }
	emptyPools()
	defer emptyPools()
	synctest.Test(t, func(t *testing.T) {
		// Time stops with the test, so let the timers and the closing files run out first.
		t.Cleanup(func() { time.Sleep(time.Minute) })
		test(t)
	})
}

// Members is Start with the default options.
func Members(tb testing.TB, size int) []*replica.Replica {
	tb.Helper()
	members, _ := Start(tb, size, func(*replica.Replica) {})
	return members
}

// Single starts a cluster of one member.
func Single(tb testing.TB) *replica.Replica { return Members(tb, 1)[0] }

package faults

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// TestOverload offers the leader several times the writes that it may queue.
func TestOverload(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes the whole machine")
	}
	const writers, valueBytes, maxMemoryBytes = 4000, 128 << 10, 1 << 30
	c := harness.New(t, harness.Options{Size: 3, Args: []string{"--memory-budget=536870912"}})
	leader, client := harness.Must(c.Leader())(t), harness.Must(c.Client())(t)
	term := harness.Must(client.Status(t.Context(), leader.ClientURL))(t).RaftTerm
	var connections []member
	for range 16 {
		connections = append(connections, dial(t, leader))
	}

	var done sync.WaitGroup
	var served, refused, failed atomic.Int64
	value, end := []byte(noise(valueBytes)), time.Now().Add(15*time.Second)
	for writer := range writers {
		done.Go(func() {
			for time.Now().Before(end) {
				switch _, err := connections[writer%len(connections)].Put(t.Context(), &pb.PutRequest{Key: fmt.Append(nil, writer), Value: value}); {
				case err == nil:
					served.Add(1)
				case errors.Is(err, rpctypes.ErrGRPCRequestTooManyRequests):
					refused.Add(1)
					time.Sleep(time.Second)
				default:
					failed.Add(1)
				}
			}
		})
	}
	done.Wait()
	peak := harness.Must(leader.PeakMemory())(t)
	t.Logf("%d served, %d refused, %d failed otherwise; the leader's peak memory was %d MiB", served.Load(), refused.Load(), failed.Load(), peak>>20)
	if served.Load() == 0 || refused.Load() == 0 || peak > maxMemoryBytes {
		t.Error("the leader must serve some, refuse the rest, and stay within twice its budget")
	}
	if after := harness.Must(client.Status(t.Context(), leader.ClientURL))(t).RaftTerm; after != term {
		t.Errorf("the term went from %d to %d", term, after)
	}
}

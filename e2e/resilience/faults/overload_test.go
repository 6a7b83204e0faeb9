package faults

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// TestOverload offers the leader more writes at once than its memory holds.
func TestOverload(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes the whole machine")
	}
	const writers, valueBytes, maxMemoryBytes = 4000, 128 << 10, 640 << 20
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
				case status.Code(err) == codes.ResourceExhausted:
					refused.Add(1)
					time.Sleep(time.Second)
				default:
					if failed.Add(1) <= 3 {
						t.Log(err)
					}
				}
			}
		})
	}
	done.Wait()
	peak := harness.Must(leader.PeakMemory())(t)
	t.Logf("%d served, %d refused, %d failed otherwise; the leader's peak memory was %d MiB", served.Load(), refused.Load(), failed.Load(), peak>>20)
	if served.Load() == 0 || failed.Load() > 0 || peak > maxMemoryBytes {
		t.Error("the leader must serve some, have the rest wait or refuse them, and stay within 1.25 times its budget")
	}
	if after := harness.Must(client.Status(t.Context(), leader.ClientURL))(t).RaftTerm; after != term {
		t.Errorf("the term went from %d to %d", term, after)
	}
}

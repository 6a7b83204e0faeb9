package faults

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// interruption is what writers on a surviving member saw of the loss of the leader.
type interruption struct {
	// pause is the longest time in which no write was acknowledged.
	pause  time.Duration
	errors int
}

// interrupt has four writers each count up a key of its own, through a follower, while lose takes
// the leader away. A write that was acknowledged must have counted exactly once.
func interrupt(tb testing.TB, survivor member, lose func()) (seen interruption) {
	var mu sync.Mutex
	var writers sync.WaitGroup
	lastAck, lost, acksSince := time.Now(), false, 0
	for writer := range 4 {
		writers.Go(func() {
			for version, done := int64(0), false; !done; {
				ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
				response, err := survivor.Put(ctx, &pb.PutRequest{Key: fmt.Append(nil, "writer", writer), PrevKv: true})
				cancel()
				mu.Lock()
				if err != nil {
					seen.errors, version = seen.errors+1, 0
				} else if was := response.PrevKv.GetVersion(); version != 0 && was != version {
					tb.Errorf("the key's version is %d after %d writes", was, version)
				} else {
					seen.pause, lastAck, version = max(seen.pause, time.Since(lastAck)), time.Now(), was+1
					if lost {
						acksSince++
					}
				}
				done = acksSince > 100 || tb.Failed()
				mu.Unlock()
			}
		})
	}
	time.Sleep(300 * time.Millisecond)
	lose()
	mu.Lock()
	lost = true
	mu.Unlock()
	writers.Wait()
	return seen
}

var losses = []struct {
	name string
	lose func(*harness.Member)
}{
	{"kill", func(m *harness.Member) { m.Kill() }},
	// A machine that dies closes no connection, so the others must wait for the timeout.
	{"freeze", func(m *harness.Member) { m.Pause() }},
	{"stop", func(m *harness.Member) { _, _ = m.Stop() }}, // How it exits is tested elsewhere.
}

func loseLeader(tb testing.TB, c *harness.Cluster, lose func(*harness.Member)) interruption {
	leader, follower := harness.Must(c.Leader())(tb), harness.Must(c.Follower())(tb)
	seen := interrupt(tb, dial(tb, follower), func() { lose(leader) })
	leader.Kill()
	harness.Check(tb, leader.Start())
	return seen
}

func TestWritesInFlightSurviveTheLeader(t *testing.T) {
	c := harness.New(t, harness.Options{Size: 3})
	for _, loss := range losses {
		if seen := loseLeader(t, c, loss.lose); seen.errors > 0 {
			t.Errorf("%s: %d writes failed", loss.name, seen.errors)
		}
	}
}

// BenchmarkFailover measures the pause in writes, beside etcd's. Run it with -benchtime 20x.
func BenchmarkFailover(b *testing.B) {
	for _, loss := range losses {
		for _, kind := range []harness.Kind{harness.Quorate, harness.Etcd} {
			b.Run(loss.name+"/"+string(kind), func(b *testing.B) {
				c := harness.New(b, harness.Options{Kind: kind, Size: 3})
				var pauses []float64
				failed := 0
				for b.Loop() {
					seen := loseLeader(b, c, loss.lose)
					pauses, failed = append(pauses, float64(seen.pause.Milliseconds())), failed+seen.errors
				}
				slices.Sort(pauses)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(pauses[len(pauses)/2], "median-ms")
				b.ReportMetric(pauses[(len(pauses)*9+9)/10-1], "p90-ms")
				b.ReportMetric(pauses[len(pauses)-1], "max-ms")
				b.ReportMetric(float64(failed), "failed-writes")
			})
		}
	}
}

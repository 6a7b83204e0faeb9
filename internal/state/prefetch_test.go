package state_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/state"
)

// TestColdReadsOverlap overwrites scattered keys of a store that is far larger than its caches, on a disk
// whose reads take a millisecond of simulated time.
func TestColdReadsOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keys, perEntry, readTime = 20_000, 200, time.Millisecond
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		var slow atomic.Bool
		var reads atomic.Int64
		fs := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpFileReadAt && slow.Load() {
				reads.Add(1)
				time.Sleep(readTime)
			}
			return nil
		}))
		store, err := mvcc.Open(mvcc.Options{FS: fs, Dir: "s", MemoryBytes: 16 << 20, Logger: slog.New(slog.DiscardHandler), Fault: check}, 0)
		check(err)
		defer store.Close()
		m, err := state.Open(store, 1)
		check(err)
		check(m.Reconfigure(&state.Cluster{Members: []state.Member{{ID: 1}}}))
		apply := func(valueBytes int, key func(i int) int) {
			index := m.Summary().Index + 1
			data := command.ProposalID{Member: 2, Incarnation: 1, Sequence: index, Term: 1}.Append(nil)
			for i := range perEntry {
				data, err = command.Command{Op: &pb.PutRequest{Key: fmt.Appendf(nil, "%06d", key(i)), Value: make([]byte, valueBytes)}}.Append(data)
				check(err)
			}
			check(m.Apply([]*raftpb.Entry{{Index: &index, Term: new(uint64(1)), Data: data}}, func(*state.Effects) {}))
		}
		for first := 0; first < keys; first += perEntry {
			apply(1000, func(i int) int { return first + i })
		}
		check(store.Flush(nil))
		synctest.Wait()
		store.LimitCaches(4 << 20)
		slow.Store(true)

		random := rand.New(rand.NewPCG(1, 1))
		scattered := func(int) int { return random.IntN(keys) }
		apply(10, scattered)
		reads.Store(0)
		start := time.Now()
		apply(10, scattered)
		if took, serial := time.Since(start), time.Duration(reads.Load())*readTime; serial < perEntry/2*readTime || took > perEntry/4*readTime {
			t.Errorf("%d puts took %v, and their reads add up to %v", perEntry, took, serial)
		}
		slow.Store(false)
	})
}

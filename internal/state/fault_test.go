package state_test

import (
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/state"
)

func TestNothingCommitsHalfAnEntry(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, err := mvcc.Open(mvcc.Options{FS: vfs.NewMem(), Dir: "s", MemoryBytes: 4 << 20, Logger: slog.New(slog.DiscardHandler), Fault: check}, 0)
	check(err)
	defer store.Close()
	m, err := state.Open(store, 1)
	check(err)
	check(m.Reconfigure(&state.Cluster{Members: []state.Member{{ID: 1}}}))

	// A change of members in an ordinary entry stands for any fault, such as a failed read.
	data := command.ProposalID{Member: 1, Incarnation: 1, Sequence: 1, Term: 1}.Append(nil)
	for _, op := range []any{&pb.PutRequest{Key: []byte("a")}, &pb.MemberRemoveRequest{ID: 9}} {
		data, err = command.Command{Op: op}.Append(data)
		check(err)
	}
	applyErr := m.Apply([]*raftpb.Entry{{Index: new(uint64(2)), Term: new(uint64(1)), Data: data}}, func(*state.Effects) {})
	if laterErr := m.ReleaseMemtables(); applyErr == nil || laterErr == nil || m.Summary().Index != 1 {
		t.Errorf("Apply gave %v, ReleaseMemtables gave %v, and the state is at entry %d", applyErr, laterErr, m.Summary().Index)
	}
}

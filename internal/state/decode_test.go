package state

import (
	"fmt"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/command"
)

func TestEntriesAreDecodedInOrder(t *testing.T) {
	const count, damaged = 40, 30
	for _, valueBytes := range []int{1, minDecodedAheadBytes} {
		var entries []*raftpb.Entry
		for i := range count {
			put := &pb.PutRequest{Key: fmt.Append(nil, i), Value: make([]byte, valueBytes)}
			data, err := command.Command{Op: put}.Append(command.ProposalID{Sequence: uint64(i)}.Append(nil))
			if err != nil {
				t.Fatal(err)
			}
			entries = append(entries, &raftpb.Entry{Data: data})
		}
		entries[damaged].Data[0]++
		failedAt := -1
		for i, entry := range new(decodedEntry).decodeEach(entries) {
			if entry.err != nil {
				failedAt = i
				break
			}
			key := entry.commands[0].Op.(*pb.PutRequest).Key
			if entry.Entry != entries[i] || entry.proposal.Sequence != uint64(i) || len(entry.commands) != 1 || string(key) != fmt.Sprint(i) {
				t.Fatalf("entry %d is decoded as %v, with the key %q", i, entry.proposal, key)
			}
		}
		if failedAt != damaged {
			t.Errorf("with values of %d bytes, decoding failed at entry %d", valueBytes, failedAt)
		}
	}
}

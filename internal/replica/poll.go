package replica

import (
	"context"
	"sync"

	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
)

// MemberReport is a member, and what it answered when it was asked.
type MemberReport struct {
	state.Member
	Reachable    bool
	AppliedIndex uint64
}

// Poll asks all members how far they have applied. It waits one election timeout at most.
func (r *Replica) Poll(ctx context.Context) []MemberReport {
	ctx, cancel := context.WithTimeout(ctx, r.options.ElectionTimeout)
	defer cancel()
	members := r.machine.Cluster().Members
	reports := make([]MemberReport, len(members))
	var asking sync.WaitGroup
	for i, member := range members {
		reports[i].Member = member
		asking.Go(func() {
			if reply, err := r.call(ctx, nil, member.ID, methodAppliedIndex, nil); err == nil {
				if ints, err := decodeInts(reply); err == nil && len(ints) > 0 {
					reports[i].Reachable, reports[i].AppliedIndex = true, uint64(ints[0])
				}
			}
		})
	}
	asking.Wait()
	return reports
}

func (r *Replica) answerAppliedIndex(context.Context, peer.Caller, []byte) ([]byte, error) {
	return encodeInts([]int64{int64(r.Applied().Index)}), nil
}

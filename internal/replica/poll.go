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

// Ask calls one member, which may be this one. It waits one election timeout at most.
func (r *Replica) Ask(ctx context.Context, member uint64, method peer.Method, request []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, r.options.ElectionTimeout)
	defer cancel()
	return r.call(ctx, nil, member, method, request)
}

// AskAll calls all members, this one too, and returns the replies by member. It waits one election
// timeout at most.
func (r *Replica) AskAll(ctx context.Context, method peer.Method, request []byte) map[uint64][]byte {
	var mu sync.Mutex
	var asking sync.WaitGroup
	replies := map[uint64][]byte{}
	for _, member := range r.machine.Cluster().Members {
		asking.Go(func() {
			if reply, err := r.Ask(ctx, member.ID, method, request); err == nil {
				mu.Lock()
				defer mu.Unlock()
				replies[member.ID] = reply
			}
		})
	}
	asking.Wait()
	return replies
}

// Poll asks all members how far they have applied.
func (r *Replica) Poll(ctx context.Context) (reports []MemberReport) {
	replies := r.AskAll(ctx, methodAppliedIndex, nil)
	for _, member := range r.machine.Cluster().Members {
		report := MemberReport{Member: member}
		if ints, err := decodeInts(replies[member.ID]); err == nil && len(ints) > 0 {
			report.Reachable, report.AppliedIndex = true, uint64(ints[0])
		}
		reports = append(reports, report)
	}
	return reports
}

func (r *Replica) answerAppliedIndex(context.Context, peer.Caller, []byte) ([]byte, error) {
	return encodeInts([]int64{int64(r.Applied().Index)}), nil
}

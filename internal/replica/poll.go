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
	var members []uint64
	for _, member := range r.machine.Cluster().Members {
		members = append(members, member.ID)
	}
	replies := map[uint64][]byte{}
	r.askEach(ctx, members, method, request, func(member uint64, reply []byte) { replies[member] = reply })
	return replies
}

// askEach asks members at once, and hands each reply to take as it comes, one at a time.
func (r *Replica) askEach(ctx context.Context, members []uint64, method peer.Method, request []byte, take func(member uint64, reply []byte)) {
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, member := range members {
		asking.Go(func() {
			if reply, err := r.Ask(ctx, member, method, request); err == nil {
				mu.Lock()
				defer mu.Unlock()
				take(member, reply)
			}
		})
	}
	asking.Wait()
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

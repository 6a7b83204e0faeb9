package membership

import (
	"context"

	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// Report is a member, and what it answered when it was polled.
type Report struct {
	state.Member
	Reachable    bool
	AppliedIndex uint64
}

// Poll asks all members how far they have applied.
func (s *Service) Poll(ctx context.Context) (reports []Report) {
	cluster := s.group.State().Cluster()
	replies := s.node.AskAll(ctx, cluster.IDs(), node.MethodAppliedIndex, nil)
	for _, member := range cluster.Members {
		report := Report{Member: member}
		if ints, err := wire.DecodeInts(replies[member.ID].Body); err == nil && len(ints) > 0 {
			report.Reachable = true
			report.AppliedIndex = uint64(ints[0])
		}
		reports = append(reports, report)
	}
	return reports
}

func (s *Service) serveAppliedIndex(context.Context, peer.Caller, []byte) ([]byte, error) {
	return wire.EncodeInts([]int64{int64(s.group.Applied().Index)}), nil
}

package replica

import (
	"context"
	"encoding/binary"
	"strconv"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// stableConnectionTime is how long a member must have been connected to count towards the quorum
// that a change of members needs. It is etcd's.
const stableConnectionTime = 5 * time.Second

// AddMember admits a member, and returns its id and the cluster with it.
func (r *Replica) AddMember(ctx context.Context, peerURLs []string, learner bool) (uint64, *state.Cluster, error) {
	add := &command.AddMember{
		ID:       memberID(peerURLs, strconv.FormatInt(time.Now().UnixNano(), 10)),
		PeerURLs: peerURLs, Learner: learner, MaxLearners: uint64(r.options.MaxLearners),
	}
	next := r.machine.Cluster()
	// A cluster of one can grow only by passing through a moment without a quorum.
	if len(r.machine.Summary().Voters) > 1 {
		next = next.With(state.Member{ID: add.ID, Learner: learner})
	}
	if err := r.checkQuorumOf(next, stableConnectionTime); err != nil {
		return 0, nil, err
	}
	cluster, err := r.changeMembers(ctx, add)
	return add.ID, cluster, err
}

// RemoveMember removes a member, which then shuts down.
func (r *Replica) RemoveMember(ctx context.Context, id uint64) (*state.Cluster, error) {
	cluster := r.machine.Cluster()
	if member, ok := cluster.Member(id); ok && !member.Learner {
		connectedFor := stableConnectionTime
		if !r.Reachable(id) {
			connectedFor = 0 // The quorum does without it already.
		}
		if err := r.checkQuorumOf(cluster.Without(id), connectedFor); err != nil {
			return nil, err
		}
	}
	return r.changeMembers(ctx, &pb.MemberRemoveRequest{ID: id})
}

// PromoteMember gives a vote to a learner that has caught up.
func (r *Replica) PromoteMember(ctx context.Context, id uint64) (*state.Cluster, error) {
	if _, err := r.AskLeader(ctx, methodCaughtUp, binary.AppendUvarint(nil, id)); err != nil {
		return nil, err
	}
	return r.changeMembers(ctx, &pb.MemberPromoteRequest{ID: id})
}

// UpdateMember changes a member's peer URLs.
func (r *Replica) UpdateMember(ctx context.Context, id uint64, peerURLs []string) (*state.Cluster, error) {
	return r.changeMembers(ctx, &pb.MemberUpdateRequest{ID: id, PeerURLs: peerURLs})
}

func (r *Replica) changeMembers(ctx context.Context, op any) (*state.Cluster, error) {
	cluster, err := r.Propose(ctx, command.Command{Op: op})
	if err != nil {
		return nil, err
	}
	return cluster.(*state.Cluster), nil
}

// checkQuorumOf is the strict check of a change. Most voters of the cluster that it leads to must
// have started, and have been connected to this member for the given time.
func (r *Replica) checkQuorumOf(next *state.Cluster, connectedFor time.Duration) error {
	if r.options.SkipReconfigCheck {
		return nil
	}
	var voters, started, connected int
	for _, member := range next.Members {
		if member.Learner {
			continue
		}
		voters++
		if member.Name != "" {
			started++
		}
		if member.ID == r.ID() || r.Reachable(member.ID) && r.transport.ConnectedFor(member.ID) >= connectedFor {
			connected++
		}
	}
	switch {
	case started <= voters/2:
		return coreerr.ErrTooFewStarted
	case connected <= voters/2:
		return coreerr.ErrUnhealthy
	}
	return nil
}

// Reachable reports whether a member is this one, or has a live connection from it.
func (r *Replica) Reachable(member uint64) bool {
	return member == r.ID() || r.transport.Connected(member)
}

// promotableTenths is how much of the leader's log a learner must have.
const promotableTenths = 9

func (r *Replica) answerCaughtUp(ctx context.Context, _ peer.Caller, request []byte) ([]byte, error) {
	if _, err := r.Reign(ctx); err != nil {
		return nil, err
	}
	if err := r.Barrier(ctx); err != nil {
		return nil, err
	}
	id, progress := wire.NewReader(request).Uint(), r.node.Progress()
	switch member, ok := r.machine.Cluster().Member(id); {
	case !ok:
		return nil, coreerr.ErrMemberNotFound
	case !member.Learner:
		return nil, coreerr.ErrMemberNotLearner
	case len(progress) == 0:
		return nil, coreerr.ErrNotLeader
	case !r.Reachable(id) || 10*progress[id].Match < promotableTenths*progress[r.ID()].Match:
		return nil, coreerr.ErrLearnerNotReady
	}
	return nil, nil
}

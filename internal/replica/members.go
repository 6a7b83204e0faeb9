package replica

import (
	"context"
	"encoding/binary"
	"strconv"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// AddMember admits a member, and returns its id and the cluster with it.
func (r *Replica) AddMember(ctx context.Context, peerURLs []string, learner bool) (uint64, *state.Cluster, error) {
	add := &command.AddMember{
		ID:       memberID(peerURLs, strconv.FormatInt(time.Now().UnixNano(), 10)),
		PeerURLs: peerURLs, Learner: learner, MaxLearners: uint64(r.options.MaxLearners),
	}
	now := r.machine.Cluster()
	next := now.With(state.Member{ID: add.ID, Learner: learner})
	// A cluster of one can grow only by passing through a moment without a quorum.
	if voters, _, _ := r.countVoters(now); voters == 1 {
		next = now
	}
	cluster, err := r.changeMembers(ctx, add, next)
	return add.ID, cluster, err
}

// RemoveMember removes a member, which then shuts down.
func (r *Replica) RemoveMember(ctx context.Context, id uint64) (*state.Cluster, error) {
	cluster := r.machine.Cluster()
	if member, ok := cluster.Member(id); !ok || member.Learner {
		cluster = nil
	} else {
		cluster = cluster.Without(id)
	}
	return r.changeMembers(ctx, &pb.MemberRemoveRequest{ID: id}, cluster)
}

// PromoteMember gives a vote to a learner that has caught up.
func (r *Replica) PromoteMember(ctx context.Context, id uint64) (*state.Cluster, error) {
	if _, err := r.AskLeader(ctx, methodCaughtUp, binary.AppendUvarint(nil, id)); err != nil {
		return nil, err
	}
	return r.changeMembers(ctx, &pb.MemberPromoteRequest{ID: id}, nil)
}

// UpdateMember changes a member's peer URLs.
func (r *Replica) UpdateMember(ctx context.Context, id uint64, peerURLs []string) (*state.Cluster, error) {
	return r.changeMembers(ctx, &pb.MemberUpdateRequest{ID: id, PeerURLs: peerURLs}, nil)
}

// changeMembers proposes a change, unless the cluster that it leads to is given and would lack a quorum.
func (r *Replica) changeMembers(ctx context.Context, op any, next *state.Cluster) (*state.Cluster, error) {
	if next != nil && !r.options.SkipReconfigCheck {
		switch voters, started, connected := r.countVoters(next); {
		case started <= voters/2:
			return nil, rpctypes.ErrGRPCMemberNotEnoughStarted
		case connected <= voters/2:
			return nil, rpctypes.ErrGRPCUnhealthy
		}
	}
	cluster, err := r.Propose(ctx, command.Command{Op: op})
	if err != nil {
		return nil, err
	}
	return cluster.(*state.Cluster), nil
}

func (r *Replica) countVoters(cluster *state.Cluster) (voters, started, connected int) {
	for _, member := range cluster.Members {
		if member.Learner {
			continue
		}
		voters++
		if member.Name != "" {
			started++
		}
		if r.Reachable(member.ID) {
			connected++
		}
	}
	return voters, started, connected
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
		return nil, rpctypes.ErrGRPCMemberNotFound
	case !member.Learner:
		return nil, rpctypes.ErrGRPCMemberNotLearner
	case len(progress) == 0:
		return nil, rpctypes.ErrGRPCNotLeader
	case !r.Reachable(id) || 10*progress[id].Match < promotableTenths*progress[r.ID()].Match:
		return nil, rpctypes.ErrGRPCLearnerNotReady
	}
	return nil, nil
}

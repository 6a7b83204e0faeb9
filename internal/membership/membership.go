// Package membership manages who belongs to the cluster.
//
// The list of members is replicated state, and the state machine has the last word on each change.
// This package makes the checks that depend on a member's own view, such as who is connected, and
// acts on the list:
//
//   - [Service] adds, removes, promotes and lists members, and announces this one when it starts.
//   - [Gate] keeps the transport in step with the list, and stops a member that may no longer take part.
//   - [PasswordGuard] keeps a peer port from being a way around SQL's passwords.
//
// Invariant: unless the operator has turned the check off, no change is proposed after which fewer
// than a quorum of the voters would be running.
package membership

import (
	"context"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

const (
	// stableConnectionTime is how long a member must have been connected to count towards the quorum
	// that a membership change needs. It is etcd's.
	stableConnectionTime = 5 * time.Second
	// promotableTenths is how much of the leader's log a learner must have.
	promotableTenths = 9
)

// Config is what this member says of itself, and its rules for changes.
type Config struct {
	Name                string
	ClientURLs, SQLURLs []string
	MaxLearners         int
	SkipReconfigCheck   bool
}

// Service changes and lists the members.
type Service struct {
	config  Config
	node    *node.Node
	group   *group.Group
	control *group.Control
}

// New attaches the service to a group that has not started yet.
func New(n *node.Node, g *group.Group, control *group.Control, config Config) *Service {
	s := &Service{config: config, node: n, group: g, control: control}
	n.Handle(node.MethodCheckPromotable, s.serveCheckPromotable)
	n.Handle(node.MethodAppliedIndex, s.serveAppliedIndex)
	return s
}

// HashID is etcd's way to make an id, so that scripts which compute one keep working.
func HashID(data []byte) uint64 {
	sum := sha1.Sum(data)
	return binary.BigEndian.Uint64(sum[:])
}

// MemberID derives a member's id from its peer URLs.
func MemberID(peerURLs []string, salt string) uint64 {
	return HashID([]byte(strings.Join(slices.Sorted(slices.Values(peerURLs)), "") + salt))
}

// Announce records this member's name, URLs and version in the cluster, trying until that succeeds.
// It reports false if the node stops first.
//
// Once the announcement is applied here, so is every entry that this member had applied before its
// restart. From then on not even a serializable read goes back in time.
func (s *Service) Announce() bool {
	c := &s.config
	ctx := s.node.Context()
	announcement := &command.Announce{Name: c.Name, ClientURLs: c.ClientURLs, SQLURLs: c.SQLURLs, Version: s.node.Config().Version}
	for ctx.Err() == nil {
		_, err := s.group.Propose(ctx, command.Command{Op: announcement})
		if err == nil {
			return true
		}
		if errors.Is(err, coreerr.ErrTimeout) {
			s.node.Logger().Warn("waiting for a quorum of the cluster")
		}
		node.Sleep(ctx, s.node.Heartbeat())
	}
	return false
}

// Add admits a member, and returns its id and the new cluster.
func (s *Service) Add(ctx context.Context, peerURLs []string, learner bool) (uint64, *state.Cluster, error) {
	add := &command.AddMember{
		ID:       MemberID(peerURLs, strconv.FormatInt(time.Now().UnixNano(), 10)),
		PeerURLs: peerURLs, Learner: learner, MaxLearners: uint64(s.config.MaxLearners),
	}
	applied := s.group.State().Summary()
	next := applied.Cluster
	// A single voter has no quorum from when a second is added until that one starts. There is no way
	// around that, so the new member is left out of its check.
	if len(applied.Voters) > 1 {
		next = next.With(state.Member{ID: add.ID, Learner: learner})
	}
	if err := s.checkQuorum(next, stableConnectionTime); err != nil {
		return 0, nil, err
	}
	cluster, err := s.propose(ctx, add)
	return add.ID, cluster, err
}

// Remove removes a member, which then shuts down.
func (s *Service) Remove(ctx context.Context, id uint64) (*state.Cluster, error) {
	cluster := s.group.State().Cluster()
	if member, ok := cluster.Member(id); ok && !member.Learner {
		connectedFor := stableConnectionTime
		if !s.node.Reachable(id) {
			connectedFor = 0 // The cluster is running without it already, so removing it risks nothing.
		}
		if err := s.checkQuorum(cluster.Without(id), connectedFor); err != nil {
			return nil, err
		}
	}
	return s.propose(ctx, &pb.MemberRemoveRequest{ID: id})
}

// Promote makes a voter of a learner that has caught up.
func (s *Service) Promote(ctx context.Context, id uint64) (*state.Cluster, error) {
	if _, err := group.NewRouter(s.group).Ask(ctx, node.MethodCheckPromotable, binary.AppendUvarint(nil, id)); err != nil {
		return nil, err
	}
	return s.propose(ctx, &pb.MemberPromoteRequest{ID: id})
}

// Update changes a member's peer URLs.
func (s *Service) Update(ctx context.Context, id uint64, peerURLs []string) (*state.Cluster, error) {
	return s.propose(ctx, &pb.MemberUpdateRequest{ID: id, PeerURLs: peerURLs})
}

func (s *Service) propose(ctx context.Context, op any) (*state.Cluster, error) {
	cluster, err := s.group.Propose(ctx, command.Command{Op: op})
	if err != nil {
		return nil, err
	}
	return cluster.(*state.Cluster), nil
}

// checkQuorum is etcd's strict reconfiguration check. A majority of the new cluster's voters must
// have started, and have been connected to this member for the given time.
func (s *Service) checkQuorum(next *state.Cluster, connectedFor time.Duration) error {
	if s.config.SkipReconfigCheck {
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
		if member.ID == s.node.ID() || s.node.Reachable(member.ID) && s.node.Transport().ConnectedFor(member.ID) >= connectedFor {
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

// serveCheckPromotable runs on the leader, which alone knows how much of the log a learner has.
func (s *Service) serveCheckPromotable(ctx context.Context, _ peer.Caller, request []byte) ([]byte, error) {
	if _, err := s.group.LeaderTerm(ctx); err != nil {
		return nil, err
	}
	if err := s.group.ReadBarrier(ctx); err != nil {
		return nil, err
	}
	id := wire.NewReader(request).Uint()
	progress := s.control.Progress()
	switch member, ok := s.group.State().Cluster().Member(id); {
	case !ok:
		return nil, coreerr.ErrMemberNotFound
	case !member.Learner:
		return nil, coreerr.ErrMemberNotLearner
	case len(progress) == 0:
		return nil, coreerr.ErrNotLeader
	case !s.node.Reachable(id) || 10*progress[id].Match < promotableTenths*progress[s.node.ID()].Match:
		return nil, coreerr.ErrLearnerNotReady
	}
	return nil, nil
}

package maintenance

import (
	"context"
	"encoding/binary"
	"sync/atomic"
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

// hashingShare limits hashing the state to one part in this many of a core.
const hashingShare = 10

var errNoHash = coreerr.New(coreerr.NotFound, "quorate: this member has no hash at that entry")

// scrubber finds a member whose state has diverged. The leader logs a command.CheckState, each
// member hashes its state as of that entry, and the leader then collects the hashes.
type scrubber struct {
	node    *node.Node
	group   *group.Group
	control *group.Control
	// interval is the time between comparisons, or 0 for none.
	interval time.Duration
	// last is this member's hash at the last CheckState entry.
	last atomic.Pointer[stateHash]
}

// stateHash is a hash that is being computed, or has been.
type stateHash struct {
	index  uint64
	cancel context.CancelFunc
	// done is closed once sum and err are set.
	done chan struct{}
	sum  uint32
	err  error
}

// AttachScrubber has the leader of a group, which has not started yet, compare the members' states at
// the given interval.
func AttachScrubber(n *node.Node, g *group.Group, control *group.Control, interval time.Duration) {
	s := &scrubber{node: n, group: g, control: control, interval: interval}
	g.Subscribe(group.Subscriber{Applied: s.applied, Elected: s.elected})
	n.Handle(node.MethodStateHash, s.serveHash)
}

// applied starts a hash if the batch asks for one. The batch then ends at the CheckState entry, and
// the store's newest view is still that of the batch.
func (s *scrubber) applied(e *state.Effects) {
	if !e.HashRequested {
		return
	}
	view, err := s.group.State().Store().View()
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(s.node.Context())
	hash := &stateHash{index: e.Index, cancel: cancel, done: make(chan struct{})}
	if old := s.last.Swap(hash); old != nil {
		old.cancel()
	}
	started := s.node.Go(func() {
		defer close(hash.done)
		defer view.Release()
		resumed := time.Now()
		hash.sum, hash.err = state.Hash(view, func() error {
			node.Sleep(ctx, (hashingShare-1)*time.Since(resumed))
			resumed = time.Now()
			return ctx.Err()
		})
		if hash.err != nil && ctx.Err() == nil {
			s.node.Fail(hash.err)
		}
	})
	if !started {
		view.Release()
	}
}

func (s *scrubber) serveHash(ctx context.Context, _ peer.Caller, request []byte) ([]byte, error) {
	index := wire.NewReader(request).Uint()
	if err := s.group.WaitApplied(ctx, index, 0); err != nil {
		return nil, err
	}
	hash := s.last.Load()
	if hash == nil || hash.index != index {
		return nil, errNoHash
	}
	select {
	case <-hash.done:
		return binary.BigEndian.AppendUint32(nil, hash.sum), hash.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (s *scrubber) elected(term *group.LeaderTerm, _ *state.Effects) {
	s.node.Go(func() { s.stepDownIfCorrupt(term) })
	if s.interval > 0 {
		s.node.Go(func() { s.comparePeriodically(term) })
	}
}

// stepDownIfCorrupt keeps a corrupt member from leading, since followers get their snapshots from the leader.
func (s *scrubber) stepDownIfCorrupt(term *group.LeaderTerm) {
	for node.Sleep(term.Context(), s.node.ElectionTimeout()) {
		if s.group.State().Cluster().NamedCorrupt(s.node.ID()) {
			_ = s.control.StepDown(term.Context()) // It is tried again in a moment.
		}
	}
}

func (s *scrubber) comparePeriodically(term *group.LeaderTerm) {
	for node.Sleep(term.Context(), s.interval) {
		if err := s.compare(term); err != nil && !group.LeaderGone(err) {
			s.node.Logger().Warn("could not compare the members' states", "error", err)
		}
	}
}

// compare has all members hash their state at one entry, and raises an alarm about each whose hash
// differs from that of a majority of the voters.
func (s *scrubber) compare(term *group.LeaderTerm) error {
	members := s.group.State().Cluster().Members
	if len(members) == 1 {
		return nil
	}
	response, err := term.Propose(&command.CheckState{})
	if err != nil {
		return err
	}
	index := response.(uint64)
	hashes := map[uint64]string{} // by member
	votes := map[string]int{}     // by hash
	voters := 0
	for _, member := range members {
		if !member.Learner {
			voters++
		}
		hash, err := s.node.Call(term.Context(), nil, member.ID, node.MethodStateHash, binary.AppendUvarint(nil, index))
		if err != nil {
			continue
		}
		hashes[member.ID] = string(hash)
		if !member.Learner {
			votes[string(hash)]++
		}
	}
	for hash, count := range votes {
		if count > voters/2 {
			return s.raiseAlarms(term, hashes, hash)
		}
	}
	if len(votes) > 1 {
		s.node.Logger().Error("members hold different states, and no majority agrees on one", "index", index)
	} else if term.Context().Err() == nil {
		s.node.Logger().Warn("too few members answered for their states to be compared", "index", index)
	}
	return nil
}

func (s *scrubber) raiseAlarms(term *group.LeaderTerm, hashes map[uint64]string, majority string) error {
	for member, hash := range hashes {
		if hash == majority {
			continue
		}
		s.node.Logger().Error("a member's state differs from the majority's, and it must be replaced", "member", wire.HexID(member))
		alarm := &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, Alarm: pb.AlarmType_CORRUPT, MemberID: member}
		if _, err := s.group.Propose(term.Context(), command.Command{Op: alarm}); err != nil {
			return err
		}
	}
	return nil
}

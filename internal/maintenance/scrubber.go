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
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// hashingShare limits hashing the state to one part in this many of a core.
const hashingShare = 10

const sumBytes = 4

var errNoHash = coreerr.New(coreerr.NotFound, "quorate: this member has no hash at that entry")

// scrubber finds a member whose state has diverged. The leader logs a command.CheckPart, each
// member hashes that part of its state as of that entry, and the leader then collects the hashes.
//
// A part is all that has changed since the last one, and one slice of the rest. The slices go round
// the store, so that a round costs the same however large that is, and still nothing is left out.
type scrubber struct {
	node    *node.Node
	group   *group.Group
	control *group.Control
	// interval is the time between comparisons, or 0 for none.
	interval time.Duration
	// last is this member's hash at the last entry that asked for one.
	last atomic.Pointer[stateHash]
	// next is the part that this member would ask for. All keep it, so that a new leader goes on from there.
	next atomic.Pointer[command.CheckPart]
}

// stateHash is a hash that is being computed, or has been.
type stateHash struct {
	index  uint64
	cancel context.CancelFunc
	// done is closed once sums and err are set.
	done chan struct{}
	// sums has sumBytes for each thing that is compared, but may lack the last.
	sums []byte
	err  error
}

// AttachScrubber has the leader of a group, which has not started yet, compare the members' states at
// the given interval, in slices of the given size.
func AttachScrubber(n *node.Node, g *group.Group, control *group.Control, interval time.Duration, sliceBytes uint64) {
	s := &scrubber{node: n, group: g, control: control, interval: interval}
	s.next.Store(&command.CheckPart{ChangedAfter: g.Applied().Revision, Bytes: sliceBytes})
	g.Subscribe(group.Subscriber{Applied: s.applied, Elected: s.elected})
	n.Handle(node.MethodStateHash, s.serveHash)
}

// applied starts a hash if the batch asks for one. The batch then ends at that entry, and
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
	part := e.PartToHash
	started := s.node.Go(func() {
		defer close(hash.done)
		defer view.Release()
		defer view.BeginRareScan()()
		resumed := time.Now()
		hash.sums, hash.err = s.hash(view, part, func() error {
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

// hash sums a part of a view, or all of it for nil.
func (s *scrubber) hash(view *mvcc.View, part *command.CheckPart, pace func() error) ([]byte, error) {
	if part == nil {
		sum, err := state.Hash(view, pace)
		return binary.BigEndian.AppendUint32(nil, sum), err
	}
	found, err := state.HashPart(view, *part, pace)
	if err != nil {
		return nil, err
	}
	s.next.Store(&found.Next)
	sums := binary.BigEndian.AppendUint32(nil, found.Slice)
	if found.HasChanges {
		sums = binary.BigEndian.AppendUint32(sums, found.Changes)
	}
	return sums, nil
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
		return hash.sums, hash.err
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
	cluster := s.group.State().Cluster()
	if len(cluster.Members) == 1 {
		return nil
	}
	part := s.next.Load()
	var check any = part
	if cluster.VersionInUse() < part.Since() {
		check = &command.CheckState{}
	}
	response, err := term.Propose(check)
	if err != nil {
		return err
	}
	index := response.(uint64)
	sliceSums, changeSums := map[uint64]string{}, map[uint64]string{} // by member
	for _, member := range cluster.IDs() {
		sums, err := s.node.Call(term.Context(), nil, member, node.MethodStateHash, binary.AppendUvarint(nil, index))
		if err != nil || len(sums) < sumBytes {
			continue
		}
		sliceSums[member] = string(sums[:sumBytes])
		if len(sums) > sumBytes {
			changeSums[member] = string(sums[sumBytes:])
		}
	}
	decided, err := s.judge(term, index, cluster, sliceSums)
	if !decided && term.Context().Err() == nil {
		s.node.Logger().Warn("too few members answered alike for their states to be compared", "index", index)
	}
	if err == nil {
		_, err = s.judge(term, index, cluster, changeSums)
	}
	return err
}

// judge raises the alarms, and reports whether a majority of the voters agree.
func (s *scrubber) judge(term *group.LeaderTerm, index uint64, cluster *state.Cluster, sums map[uint64]string) (decided bool, _ error) {
	votes := map[string]int{} // by sum
	voters := 0
	for _, member := range cluster.Members {
		if member.Learner {
			continue
		}
		voters++
		if sum, answered := sums[member.ID]; answered {
			votes[sum]++
		}
	}
	for sum, count := range votes {
		if count > voters/2 {
			return true, s.raiseAlarms(term, sums, sum)
		}
	}
	if len(votes) > 1 {
		s.node.Logger().Error("members hold different states, and no majority agrees on one", "index", index)
	}
	return false, nil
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

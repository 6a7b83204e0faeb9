package consensus

import (
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// tell is drive for input that has no answer. A node that has stopped ignores it.
func (n *Node) tell(input func(*raft.RawNode)) {
	_ = n.drive(func(raw *raft.RawNode) error {
		input(raw)
		return nil
	})
}

// Tick advances Raft's clock by one heartbeat.
func (n *Node) Tick() {
	n.tell(func(raw *raft.RawNode) {
		leader := n.Leadership().Leader
		if leader != 0 {
			n.standIn = 0
		}
		n.standIn--
		n.silentTicks++
		n.sealIdleLog()
		n.lastAck = ack{}
		switch {
		case n.AppendingFor() > n.ElectionTimeout:
			// Heartbeats need no disk, so such a leader could keep its place and commit nothing of
			// its own. It offers the place to another and falls silent, and stands for no election.
			if successor := n.successor(); leader == n.ID && successor != 0 {
				raw.TransferLeader(successor)
			}
		case leader != 0 && leader != n.ID && n.silentTicks >= n.electionTicks():
			n.giveUpOn(leader)
		case leader == 0 && (n.standIn == 0 || n.alone() && raw.BasicStatus().RaftState == raft.StateFollower):
			_ = raw.Campaign() // It refuses nothing: it only does not always start one.
		default:
			raw.Tick()
		}
	})
}

// AppendingFor returns how long the append under way has taken so far.
func (n *Node) AppendingFor() time.Duration {
	if since := n.appendingSince.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

// Suspect tells that a member has closed its connection, as the system does for a process that
// dies. If that is the leader, this member does not wait out the election timeout.
func (n *Node) Suspect(member uint64) {
	n.tell(func(*raft.RawNode) {
		if n.Leadership().Leader == member {
			n.giveUpOn(member)
		}
	})
}

// giveUpOn forgets a leader, and has the voters stand for election in turn, two heartbeats apart.
// Should the leader be well, the others still follow it and refuse.
//
// Left to Raft's random timers alone, voters may take up to a second timeout. And a learner, which
// never stands, would follow a lost leader for ever.
func (n *Node) giveUpOn(leader uint64) {
	voters, _ := n.Host.Voters()
	others := slices.DeleteFunc(slices.Clone(voters), func(id uint64) bool { return id == leader })
	_ = n.raw.ForgetLeader() // It refuses nothing.
	n.standIn = 2*slices.Index(others, n.ID) + 2
}

func (n *Node) alone() bool {
	voters, _ := n.Host.Voters()
	return len(voters) == 1 && voters[0] == n.ID
}

// Step takes messages from a peer. Raft tolerates the loss of any that it refuses.
func (n *Node) Step(messages ...*raftpb.Message) {
	n.tell(func(raw *raft.RawNode) {
		for _, m := range messages {
			switch {
			case raft.IsLocalMsg(m.GetType()) || m.GetType() == raftpb.MsgSnap || m.GetTo() != n.ID:
			case m.GetType() == raftpb.MsgHeartbeat && m.GetTerm() >= n.hard.Term && m.GetCommit() > n.lastIndex:
				panic(fmt.Errorf("%w: the leader counts on entry %d, and the log ends at %d", ErrLostEntries, m.GetCommit(), n.lastIndex))
			case n.answerRead(m):
			default:
				n.noteLeaderHeard(m)
				n.noteRival(m)
				_ = raw.Step(m)
			}
		}
	})
}

func (n *Node) noteLeaderHeard(m *raftpb.Message) {
	fromLeader := m.GetType() == raftpb.MsgHeartbeat || m.GetType() == raftpb.MsgApp
	if fromLeader && m.GetTerm() >= n.hard.Term {
		n.silentTicks = 0
	}
}

// noteRival sees another candidate in this one's own term, so that the vote may be split. The one
// with the lower id then stands again in two heartbeats, unless either has won by then.
func (n *Node) noteRival(m *raftpb.Message) {
	if m.GetType() != raftpb.MsgVote || m.GetFrom() < n.ID {
		return
	}
	// Messages stepped just before have yet to show in n.hard.
	status := n.raw.BasicStatus()
	if status.RaftState == raft.StateCandidate && status.GetTerm() == m.GetTerm() {
		n.standIn = 2
	}
}

// OfferSnapshot takes a snapshot message whose data the host has stored. If Raft accepts it, the
// host's Install will be called.
func (n *Node) OfferSnapshot(m *raftpb.Message) (accepted bool, err error) {
	before := uint64(0)
	if err := n.drive(func(raw *raft.RawNode) error {
		before = n.restoredTo
		return raw.Step(m)
	}); err != nil {
		return false, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.restoredTo != before, nil
}

// Propose offers an entry for the log. No error does not mean that it will get there.
func (n *Node) Propose(data []byte, changesMembers bool) error {
	return n.drive(func(raw *raft.RawNode) error {
		if changesMembers {
			// What changes is for the state machine to say, once it has accepted the command.
			return raw.ProposeConfChange(&raftpb.ConfChange{Context: data})
		}
		return raw.Propose(data)
	})
}

// TransferLeader starts to hand leadership to another voter.
func (n *Node) TransferLeader(to uint64) { n.tell(func(raw *raft.RawNode) { raw.TransferLeader(to) }) }

// Unreachable tells that messages to a peer were lost.
func (n *Node) Unreachable(id uint64) { n.tell(func(raw *raft.RawNode) { raw.ReportUnreachable(id) }) }

// SnapshotSent tells how the sending of a snapshot ended. Until then the peer gets nothing else.
func (n *Node) SnapshotSent(id uint64, delivered bool) {
	status := raft.SnapshotFailure
	if delivered {
		status = raft.SnapshotFinish
	}
	n.tell(func(raw *raft.RawNode) { raw.ReportSnapshot(id, status) })
}

// Progress returns how far each member's log matches this one. Only a leader knows.
func (n *Node) Progress() map[uint64]tracker.Progress {
	progress := map[uint64]tracker.Progress{}
	n.tell(func(raw *raft.RawNode) {
		if n.Leadership().Leader == n.ID {
			raw.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) { progress[id] = p })
		}
	})
	return progress
}

// Successor returns the voter best placed to take over from this leader, or 0.
func (n *Node) Successor() (id uint64) {
	n.tell(func(*raft.RawNode) { id = n.successor() })
	return id
}

func (n *Node) successor() (best uint64) {
	var bestMatch uint64
	n.raw.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id != n.ID && !p.IsLearner && p.State == tracker.StateReplicate && p.Match > bestMatch {
			best, bestMatch = id, p.Match
		}
	})
	return best
}

package consensus

import (
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// input is drive for input that cannot be refused. A driver that has stopped ignores it.
func (d *Driver) input(input func(*raft.RawNode)) {
	_ = d.drive(func(raw *raft.RawNode) error {
		input(raw)
		return nil
	})
}

// Tick advances Raft's clock by one heartbeat.
func (d *Driver) Tick() {
	d.input(func(raw *raft.RawNode) {
		leader := d.Leadership().Leader
		if leader != 0 {
			d.campaignIn = 0
		}
		d.campaignIn--
		d.silentTicks++
		d.syncCommitIndexIfIdle()
		d.lastAck = ack{}
		switch {
		case d.AppendingFor() > d.ElectionTimeout:
			// The disk has stalled. Heartbeats need no disk, so a leader could go on sending them and
			// keep its place. Instead it offers leadership to another. And since Raft is not ticked, it
			// sends no heartbeat and starts no campaign.
			if successor := d.successor(); leader == d.ID && successor != 0 {
				raw.TransferLeader(successor)
			}
		case leader != 0 && leader != d.ID && d.silentTicks >= d.electionTicks():
			d.forgetLeader(leader)
		case d.staysPassive():
		case leader == 0 && (d.campaignIn == 0 || d.isSoleVoter() && raw.BasicStatus().RaftState == raft.StateFollower):
			_ = raw.Campaign() // It never returns an error, even if it starts no campaign.
		default:
			raw.Tick()
		}
	})
}

// AppendingFor returns how long the append under way has taken so far, beyond what its size accounts for.
func (d *Driver) AppendingFor() time.Duration {
	if since := d.appendingSince.Load(); since != nil {
		return max(d.Now().Sub(*since), 0)
	}
	return 0
}

// PeerDisconnected reports that a member's connection has closed, which the operating system does
// at once for a process that dies. If that is the leader, this member does not wait for the
// election timeout.
func (d *Driver) PeerDisconnected(member uint64) {
	d.input(func(*raft.RawNode) {
		if d.Leadership().Leader == member {
			d.forgetLeader(member)
		}
	})
}

// forgetLeader stops following a leader that seems to be gone, and schedules a campaign. The voters
// campaign in the order of their ids, two heartbeats apart, so that they seldom split the vote. If
// the leader is in fact well, the others still follow it and reject the pre-vote.
//
// Left to Raft's random timers alone, voters may take up to two election timeouts. And a learner,
// which never campaigns, would follow a lost leader for ever.
func (d *Driver) forgetLeader(leader uint64) {
	voters, _ := d.App.Voters()
	others := slices.DeleteFunc(slices.Clone(voters), func(id uint64) bool { return id == leader })
	_ = d.raw.ForgetLeader() // It never returns an error.
	d.campaignIn = 2*slices.Index(others, d.ID) + 2
}

func (d *Driver) isSoleVoter() bool {
	voters, _ := d.App.Voters()
	return len(voters) == 1 && voters[0] == d.ID
}

// Step takes messages from a peer. Raft tolerates the loss of any that it refuses.
func (d *Driver) Step(messages ...*raftpb.Message) {
	d.input(func(raw *raft.RawNode) {
		for _, m := range messages {
			switch {
			case raft.IsLocalMsg(m.GetType()) || m.GetType() == raftpb.MsgSnap || m.GetTo() != d.ID:
			case m.GetType() == raftpb.MsgHeartbeat && m.GetTerm() >= d.hard.Term && m.GetCommit() > d.lastIndex:
				panic(fmt.Errorf("%w: the leader counts on entry %d, and the log ends at %d", ErrLostEntries, m.GetCommit(), d.lastIndex))
			case d.unwanted(m) && d.staysPassive():
			case d.answerRead(m):
			case m.GetType() == raftpb.MsgProp:
				d.stepProposal(m)
			default:
				d.noteLeaderHeard(m)
				d.noteSplitVote(m)
				_ = raw.Step(m)
			}
		}
	})
}

func (d *Driver) noteLeaderHeard(m *raftpb.Message) {
	fromLeader := m.GetType() == raftpb.MsgHeartbeat || m.GetType() == raftpb.MsgApp
	if fromLeader && m.GetTerm() >= d.hard.Term {
		d.silentTicks = 0
	}
}

// noteSplitVote looks for a vote request from another candidate of this candidate's term, which
// means that the vote may be split. The one with the lower id then campaigns again in two
// heartbeats, unless either has won by then.
func (d *Driver) noteSplitVote(m *raftpb.Message) {
	if m.GetType() != raftpb.MsgVote || m.GetFrom() < d.ID {
		return
	}
	// Ask Raft itself, since d.hard does not yet reflect earlier messages of the same Step.
	status := d.raw.BasicStatus()
	if status.RaftState == raft.StateCandidate && status.GetTerm() == m.GetTerm() {
		d.campaignIn = 2
	}
}

// OfferSnapshot takes a snapshot message whose data the application has stored. If Raft accepts it, the
// application's Install will be called.
func (d *Driver) OfferSnapshot(m *raftpb.Message) (accepted bool, err error) {
	before := uint64(0)
	if err := d.drive(func(raw *raft.RawNode) error {
		before = d.restoredTo
		return raw.Step(m)
	}); err != nil {
		return false, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.restoredTo != before, nil
}

// Propose offers an entry for the log. The entry may be lost even if Propose returns nil.
func (d *Driver) Propose(data []byte, changesMembers bool) error {
	return d.drive(func(raw *raft.RawNode) error {
		if changesMembers {
			// The ConfChange only carries the command. The state machine checks that, and then tells
			// Raft the real change: see applyEntries.
			return raw.ProposeConfChange(&raftpb.ConfChange{Context: data})
		}
		return raw.Propose(data)
	})
}

// TransferLeader starts to hand leadership to another voter.
func (d *Driver) TransferLeader(to uint64) {
	d.input(func(raw *raft.RawNode) { raw.TransferLeader(to) })
}

// Unreachable reports that messages to a peer were lost.
func (d *Driver) Unreachable(id uint64) {
	d.input(func(raw *raft.RawNode) {
		delete(d.transfers, id)
		raw.ReportUnreachable(id)
	})
}

// SnapshotSent reports how the sending of a snapshot ended. Until then the peer gets nothing else.
func (d *Driver) SnapshotSent(id uint64, delivered bool) {
	status := raft.SnapshotFailure
	if delivered {
		status = raft.SnapshotFinish
	}
	d.input(func(raw *raft.RawNode) { raw.ReportSnapshot(id, status) })
}

// Progress returns how far each member's log matches this one. Only a leader knows.
func (d *Driver) Progress() map[uint64]tracker.Progress {
	progress := map[uint64]tracker.Progress{}
	d.input(func(raw *raft.RawNode) {
		if d.Leadership().Leader == d.ID {
			raw.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) { progress[id] = p })
		}
	})
	return progress
}

// Successor returns the voter best placed to take over from this leader, or 0.
func (d *Driver) Successor() (id uint64) {
	d.input(func(*raft.RawNode) { id = d.successor() })
	return id
}

func (d *Driver) successor() (best uint64) {
	var bestMatch uint64
	d.raw.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id != d.ID && !p.IsLearner && !d.passive[id] && p.State == tracker.StateReplicate && p.Match > bestMatch {
			best, bestMatch = id, p.Match
		}
	})
	return best
}

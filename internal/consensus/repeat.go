package consensus

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// A follower resends a proposal that it has not seen applied, since it cannot tell a lost one from a
// slow one. Were each copy logged, a backlog would feed itself:
//
//  1. Large entries make the members slow, so their proposals are overdue, and are resent.
//  2. The copies are replicated and applied like any entry, only to be refused.
//  3. That makes the members slower, and more copies follow.
//
// So a leader drops a proposal that the state machine is sure to refuse as a repeat.

// Origin says who has proposed an entry. The state machine must refuse an entry if an earlier one of
// the same term, from the same incarnation of its member, has a sequence number as high.
type Origin struct{ Member, Incarnation, Sequence, Term uint64 }

// stepProposal takes a proposal that another member has forwarded.
func (d *Driver) stepProposal(m *raftpb.Message) {
	status := d.raw.BasicStatus()
	origin, known := d.originOf(m)
	if !known || status.RaftState != raft.StateLeader || origin.Term != status.GetTerm() {
		_ = d.raw.Step(m) // Its proposer will resend it.
		return
	}
	last := d.lastLogged[origin.Member]
	if last.Term == origin.Term && last.Incarnation == origin.Incarnation && last.Sequence >= origin.Sequence {
		return
	}
	if d.raw.Step(m) == nil {
		d.lastLogged[origin.Member] = origin
	}
}

// originOf leaves out a change of members, in whose place Raft may log an empty entry.
func (d *Driver) originOf(m *raftpb.Message) (_ Origin, known bool) {
	entries := m.GetEntries()
	if len(entries) != 1 || entries[0].GetType() != raftpb.EntryNormal {
		return Origin{}, false
	}
	return d.App.Origin(entries[0].GetData())
}

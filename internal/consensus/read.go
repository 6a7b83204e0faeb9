package consensus

import (
	"encoding/binary"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// A linearizable read may use the leader's commit index once a quorum has shown, after the read
// began, that it is still in the leader's term. For that the Raft library sends a heartbeat to every
// member, so a follower's read takes six messages in a cluster of three.
//
// But in such a cluster any two voters are a quorum, and two messages are enough:
//
//  1. The follower sends its request, with its term. So it was in that term after the read began.
//  2. The leader finds that this is its own term. So it was too, and the two of them are a quorum.
//     It replies with its commit index.
//
// This relies on no clock.

// termBytes is the size of the term that ReadIndex appends to a request's id.
const termBytes = 8

// ReadIndex asks for a commit index that a quorum has confirmed. The request may be lost.
func (d *Driver) ReadIndex(id []byte) {
	d.input(func(raw *raft.RawNode) { raw.ReadIndex(binary.BigEndian.AppendUint64(id, d.hard.Term)) })
}

func withoutTerm(read raft.ReadState) raft.ReadState {
	read.RequestCtx = read.RequestCtx[:max(len(read.RequestCtx)-termBytes, 0)]
	return read
}

// pairIsQuorum reports whether this member leads, has committed in its term, and makes a quorum
// together with the other.
func (d *Driver) pairIsQuorum(other uint64) bool {
	if d.Leadership().Leader != d.ID || other == d.ID {
		return false
	}
	voters, appliedTerm := d.App.Voters()
	return appliedTerm == d.hard.Term && len(voters) <= 3 && slices.Contains(voters, d.ID) && slices.Contains(voters, other)
}

// answerRead answers a follower's request at once, if that needs nobody else.
func (d *Driver) answerRead(m *raftpb.Message) bool {
	if m.GetType() != raftpb.MsgReadIndex || len(m.Entries) != 1 || len(m.Entries[0].GetData()) < termBytes {
		return false
	}
	id := m.Entries[0].GetData()
	commit, confirmed := d.confirmWith(m.GetFrom(), binary.BigEndian.Uint64(id[len(id)-termBytes:]))
	if confirmed {
		d.App.Send(&raftpb.Message{
			Type: raftpb.MsgReadIndexResp.Enum(), From: &d.ID, To: m.From, Term: new(d.hard.Term), Index: &commit, Entries: m.Entries,
		})
	}
	return confirmed
}

// ConfirmWith takes the term that a member was in after its read began. If that is this
// leader's term and the two are a quorum, it returns a commit index at which the member may read.
func (d *Driver) ConfirmWith(member, term uint64) (commit uint64, confirmed bool) {
	d.input(func(*raft.RawNode) { commit, confirmed = d.confirmWith(member, term) })
	return commit, confirmed
}

func (d *Driver) confirmWith(member, term uint64) (commit uint64, confirmed bool) {
	// Ask Raft itself too, since d.hard does not yet reflect earlier messages of the same Step.
	status := d.raw.BasicStatus()
	if term != status.GetTerm() || term != d.hard.Term || status.RaftState != raft.StateLeader || !d.pairIsQuorum(member) {
		return 0, false
	}
	return status.GetCommit(), true
}

package consensus

import (
	"encoding/binary"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// A read may use the leader's commit index once a quorum has shown, after the read began, that it
// is still in the leader's term. The library asks every member, so a follower's read takes six
// messages in a cluster of three. But there any two voters are a quorum, and two messages do: the
// follower's request states its term, and so is its own confirmation. The leader's is the other.
// That rests on no clock.

const termBytes = 8

// ReadIndex asks for a commit index that a quorum has confirmed. The request may be lost.
func (n *Node) ReadIndex(id []byte) {
	n.tell(func(raw *raft.RawNode) { raw.ReadIndex(binary.BigEndian.AppendUint64(id, n.hard.Term)) })
}

func withoutTerm(read raft.ReadState) raft.ReadState {
	read.RequestCtx = read.RequestCtx[:max(len(read.RequestCtx)-termBytes, 0)]
	return read
}

// pairIsQuorum reports whether this member leads, has committed in its term, and makes a quorum
// together with the other.
func (n *Node) pairIsQuorum(other uint64) bool {
	if n.Leadership().Leader != n.ID || other == n.ID {
		return false
	}
	voters, appliedTerm := n.Host.Voters()
	return appliedTerm == n.hard.Term && len(voters) <= 3 && slices.Contains(voters, n.ID) && slices.Contains(voters, other)
}

// answerRead answers a follower's request at once, if that needs nobody else.
func (n *Node) answerRead(m *raftpb.Message) bool {
	if m.GetType() != raftpb.MsgReadIndex || len(m.Entries) != 1 || len(m.Entries[0].GetData()) < termBytes {
		return false
	}
	id := m.Entries[0].GetData()
	commit, confirmed := n.confirmWith(m.GetFrom(), binary.BigEndian.Uint64(id[len(id)-termBytes:]))
	if confirmed {
		n.Host.Send(&raftpb.Message{
			Type: raftpb.MsgReadIndexResp.Enum(), From: &n.ID, To: m.From, Term: new(n.hard.Term), Index: &commit, Entries: m.Entries,
		})
	}
	return confirmed
}

// ConfirmWith takes a member's word that it was in a term after its read began. If that is this
// leader's term and the two are a quorum, it returns a commit index at which the member may read.
func (n *Node) ConfirmWith(member, term uint64) (commit uint64, confirmed bool) {
	n.tell(func(*raft.RawNode) { commit, confirmed = n.confirmWith(member, term) })
	return commit, confirmed
}

func (n *Node) confirmWith(member, term uint64) (commit uint64, confirmed bool) {
	// Messages stepped just before have yet to show in n.hard.
	status := n.raw.BasicStatus()
	if term != status.GetTerm() || term != n.hard.Term || status.RaftState != raft.StateLeader || !n.pairIsQuorum(member) {
		return 0, false
	}
	return status.GetCommit(), true
}

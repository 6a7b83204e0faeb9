package consensus

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"
)

// A leader tells each follower of a new commit index in an append without entries, which costs both
// a wake-up. Under load the next entries follow as soon as the leader has applied the last, and
// carry the same news. So the notice waits for the applier, unless the follower has a proposal of
// its own to hear of.

// notices are the appends that are being held back.
type notices struct {
	held []*raftpb.Message
	// awaited is the index of each follower's last proposal, until it has been told of its commit.
	awaited map[uint64]uint64
}

func (n *Node) noteProposal(m *raftpb.Message) {
	if m.GetType() == raftpb.MsgProp {
		n.notices.awaited[m.GetFrom()] = max(n.notices.awaited[m.GetFrom()], n.lastIndex) + uint64(len(m.Entries))
	}
}

// holdBack reports whether it has taken a message that is about to be sent.
func (n *Node) holdBack(m *raftpb.Message, applying bool) bool {
	if m.GetType() != raftpb.MsgApp {
		return false
	}
	s, to := &n.notices, m.GetTo()
	s.held = slices.DeleteFunc(s.held, func(older *raftpb.Message) bool { return older.GetTo() == to })
	awaited, waits := s.awaited[to]
	if waits && m.GetCommit() >= awaited {
		delete(s.awaited, to)
	}
	if waits || len(m.Entries) > 0 || !applying {
		return false
	}
	s.held = append(s.held, m)
	return true
}

func (n *Node) sendNotices() {
	for _, m := range n.notices.held {
		n.Host.Send(m)
	}
	n.notices.held = slices.Delete(n.notices.held, 0, len(n.notices.held))
}

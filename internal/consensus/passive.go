package consensus

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// A passive member takes no entries and starts no campaign, so that its log does not grow. It still
// votes, and answers heartbeats. All of that is only the loss of some messages and a slow clock, so
// it cannot make Raft unsafe. The others need not know, but then they go on sending it entries, and
// may choose it as their successor.

// SetPassive says which members are passive, and may name this one. A leader stays active for as
// long as it leads.
func (d *Driver) SetPassive(members map[uint64]bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.passive = members
}

// IsPassive reports what SetPassive last said of a member.
func (d *Driver) IsPassive(member uint64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.passive[member]
}

// staysPassive reports whether this member must keep its log from growing. The caller holds d.mu.
func (d *Driver) staysPassive() bool {
	return d.passive[d.ID] && d.raw.BasicStatus().RaftState != raft.StateLeader
}

// unwanted reports whether a message would make a passive member's log grow. The caller holds d.mu.
func (d *Driver) unwanted(m *raftpb.Message) bool {
	return d.passive[m.GetTo()] && (m.GetType() == raftpb.MsgApp || m.GetType() == raftpb.MsgTimeoutNow)
}

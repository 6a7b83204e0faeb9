package consensus

import (
	"time"

	"go.etcd.io/raft/v3/raftpb"
)

// slowBytesPerSecond is the least that a network or a disk in good health is taken to move.
const slowBytesPerSecond = 8 << 20

// TransferTime is how long to allow for so many bytes to be sent or written, before that counts as a
// loss or a stall.
func TransferTime(bytes int) time.Duration {
	return time.Duration(bytes) * time.Second / slowBytesPerSecond
}

func dataBytes(entries []*raftpb.Entry) (bytes int) {
	for _, e := range entries {
		bytes += len(e.GetData())
	}
	return bytes
}

// transfer is an append that takes more than a heartbeat to arrive.
type transfer struct {
	term, after uint64
	due         time.Time
}

// repeatsTransfer reports whether a message is a copy of a large append that may still be on its way.
// While Raft probes a follower, it sends its append anew for each answer to a heartbeat. Heartbeats
// overtake entries, so copies would pile up on a link that is too slow for them. The caller holds d.mu.
func (d *Driver) repeatsTransfer(m *raftpb.Message) bool {
	takes := TransferTime(dataBytes(m.Entries))
	if m.GetType() != raftpb.MsgApp || takes < d.Heartbeat {
		return false
	}
	now, last := d.Now(), d.transfers[m.GetTo()]
	if last.term == m.GetTerm() && last.after == m.GetIndex() && now.Before(last.due) {
		return true
	}
	d.transfers[m.GetTo()] = transfer{m.GetTerm(), m.GetIndex(), now.Add(takes)}
	return false
}

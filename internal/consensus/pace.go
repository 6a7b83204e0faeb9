package consensus

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// Every append wakes a follower, and costs it a sync or a batch in the store. So a leader holds back
// the appends that nobody waits for, and joins them to later ones. To Raft that is a slow network.
//
//   - A notice, which has a new commit index and no entries, waits for the leader's applier. Under
//     load the next entries follow at once, and carry the same news.
//   - Under load, a follower that has no clients of its own hears of commits only every maxLag.
//   - If the prompt follower makes a quorum without it, it gets its entries that seldom too. Should
//     the prompt one stall, the other then answers first and takes its place.

const (
	maxLag       = 4 * time.Millisecond
	maxHeldBytes = 256 << 10
)

type pacing struct {
	followers map[uint64]*follower
	// loaded is set if the last tick saw more entries than one in each maxLag.
	loaded          bool
	lastIndexAtTick uint64
	// commit is what lagging followers may be told. The timer moves it on, and is nil unless it runs.
	commit uint64
	timer  *time.Timer
}

type follower struct {
	held      *raftpb.Message
	heldBytes int
	// lags is set if held waits for the timer, and not for the applier.
	lags bool
	// awaited is the index of its last proposal, until it has been told of its commit.
	awaited uint64
}

func (n *Node) follower(id uint64) *follower {
	if n.pacing.followers[id] == nil {
		n.pacing.followers[id] = &follower{}
	}
	return n.pacing.followers[id]
}

func (n *Node) noteProposal(m *raftpb.Message) {
	if m.GetType() == raftpb.MsgProp {
		f := n.follower(m.GetFrom())
		f.awaited = max(f.awaited, n.lastIndex) + uint64(len(m.Entries))
	}
}

func (n *Node) measureLoad() {
	p := &n.pacing
	p.loaded = n.lastIndex > p.lastIndexAtTick+uint64(n.Heartbeat/maxLag)
	p.lastIndexAtTick = n.lastIndex
}

// pace sends a message of Raft's to a peer, now or later.
func (n *Node) pace(m *raftpb.Message, applying bool) {
	kind, to := m.GetType(), m.GetTo()
	if kind != raftpb.MsgApp && kind != raftpb.MsgHeartbeat {
		n.Host.Send(m)
		return
	}
	f, lags := n.follower(to), n.pacing.loaded && !n.Host.HasClients(to)
	if kind == raftpb.MsgApp {
		size := f.prependHeld(m, n.Host)
		if n.mayWait(m, size, lags, applying) {
			n.hold(f, m, size, lags)
			return
		}
	}
	if lags && m.GetCommit() > n.pacing.commit {
		if kind == raftpb.MsgApp {
			n.hold(f, noticeAfter(m), 0, true) // Raft takes the follower to have been told.
		}
		m.Commit = new(n.pacing.commit)
		n.awaitLag()
	}
	n.Host.Send(m)
}

// prependHeld puts the entries that are held at the start of an append, and returns the size of all.
func (f *follower) prependHeld(m *raftpb.Message, host Host) (size int) {
	for _, e := range m.Entries {
		size += len(e.GetData())
	}
	switch older := f.held; {
	case len(older.GetEntries()) == 0:
	case older.GetTerm() == m.GetTerm() && older.GetIndex()+uint64(len(older.Entries)) == m.GetIndex():
		m.Index, m.LogTerm, m.Entries = older.Index, older.LogTerm, slices.Concat(older.Entries, m.Entries)
		size += f.heldBytes
	default:
		host.Send(older)
	}
	f.held = nil
	return size
}

// mayWait reports whether nobody needs an append at once.
func (n *Node) mayWait(m *raftpb.Message, size int, lags, applying bool) bool {
	f := n.follower(m.GetTo())
	waits := f.awaited != 0
	if m.GetCommit() >= f.awaited {
		f.awaited = 0
	}
	if len(m.Entries) == 0 {
		return lags || applying && !waits
	}
	return lags && size < maxHeldBytes && m.GetTo() != n.prompt && n.pairIsQuorum(n.prompt)
}

func (n *Node) hold(f *follower, m *raftpb.Message, size int, lags bool) {
	if f.held, f.heldBytes, f.lags = m, size, lags; lags {
		n.awaitLag()
	}
}

// noticeAfter returns the notice that follows an append with entries.
func noticeAfter(m *raftpb.Message) *raftpb.Message {
	last := m.Entries[len(m.Entries)-1]
	return &raftpb.Message{Type: m.Type, From: m.From, To: m.To, Term: m.Term, Index: last.Index, LogTerm: last.Term, Commit: m.Commit}
}

func (n *Node) awaitLag() {
	if n.pacing.timer != nil {
		return
	}
	n.pacing.timer = time.AfterFunc(maxLag, func() {
		n.tell(func(*raft.RawNode) {
			n.pacing.timer, n.pacing.commit = nil, n.hard.Commit
			n.sendHeld(true)
		})
	})
}

// sendHeld sends the appends that wait for the applier, or else those that wait for the timer.
func (n *Node) sendHeld(lagging bool) {
	for _, f := range n.pacing.followers {
		if f.lags == lagging {
			f.release(n.Host)
		}
	}
}

func (f *follower) release(host Host) {
	if f.held != nil {
		host.Send(f.held)
		f.held = nil
	}
}

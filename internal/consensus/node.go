// Package consensus is the shell around the Raft library: it feeds it messages and ticks, and does
// the work that it asks for.
//
//	Step, Propose, ticks --> RawNode --+--> peers
//	                            ^      +--> appender: one record and one sync for all that waits
//	                            |      +--> applier:  committed entries into the state machine
//	                            +---------- their responses
//
// The RawNode has no goroutine of its own. Whoever has input takes a mutex, steps it, and hands out
// the resulting work, which saves two goroutine switches on every message. Nothing done under that
// mutex waits for a sync or for the network.
//
// Invariants:
//
//   - No vote or acknowledgement leaves before the append that it speaks of is synced.
//   - Only entries that are committed, and synced here, are applied.
//   - A message of Raft's is sent as it is, or dropped. It is never altered: Raft's proofs cover
//     what a network can do, and no more. Changes of members, for one, rest on the commit index
//     that an append carries.
//   - The log holds every entry that Raft has not yet been told is applied.
//   - After any fault the node does nothing more.
package consensus

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/consensus/raftlog"
)

const (
	maxMessageBytes  = 1 << 20
	maxInflight      = 512
	maxInflightBytes = 16 << 20
	// maxApplyingBytes bounds the committed entries that wait for the applier.
	maxApplyingBytes = 8 << 20
	// maxUncommittedBytes is where a leader that cannot commit starts to drop proposals.
	maxUncommittedBytes = 128 << 20
)

var (
	// ErrStopped is returned once the node has stopped.
	ErrStopped = errors.New("consensus has stopped")
	// ErrLostEntries means that the leader knows of entries which this member once had and now lacks.
	ErrLostEntries = errors.New("this member has lost log entries that it had acknowledged")
)

// Host is what a node works for. Except for Send, Applied and Voters, it is called with no lock held.
type Host interface {
	// Send queues a message for a peer, or drops it. It must not block, or call the node.
	Send(*raftpb.Message)
	// Flush sends the queued messages on their way.
	Flush()
	// Applied describes the state machine as it stands. It must not block, or call the node.
	Applied() *raftpb.SnapshotMetadata
	// Voters is a part of that, for less. The slice must not be changed.
	Voters() (voters []uint64, appliedTerm uint64)
	// Apply runs committed entries, and returns the configuration changes that it accepted.
	Apply([]*raftpb.Entry) ([]ConfChange, error)
	// Install replaces the state machine by the snapshot that was offered with that index.
	Install(index uint64) error
	// ReadConfirmed answers ReadIndex.
	ReadConfirmed(raft.ReadState)
	// Synced tells how long an append took.
	Synced(time.Duration)
	// Fault reports an error that has stopped the node.
	Fault(error)
}

// ConfChange is a configuration change and the index of its entry.
type ConfChange struct {
	Index  uint64
	Change *raftpb.ConfChange
}

// Config configures a Node.
type Config struct {
	ID   uint64
	Log  *raftlog.Log
	Host Host
	// Heartbeat is the time between calls of Tick.
	Heartbeat, ElectionTimeout time.Duration
	Logger                     *slog.Logger
}

// Leadership is who leads which term, as far as this member knows.
type Leadership struct {
	// Leader is 0 while there is none.
	Leader, Term uint64
	// LostAt is when this member last knew of a leader, or else started. It is zero while there is one.
	LostAt time.Time
	// Changed is closed when this is no longer so.
	Changed chan struct{}
}

// next returns the leadership that follows this one.
func (l *Leadership) next(leader, term uint64) *Leadership {
	next := &Leadership{Leader: leader, Term: term, Changed: make(chan struct{})}
	switch {
	case leader != 0:
	case l.Leader != 0:
		next.LostAt = time.Now()
	default:
		next.LostAt = l.LostAt
	}
	return next
}

// Node is one member's part in Raft.
type Node struct {
	Config
	leadership atomic.Pointer[Leadership]
	commit     atomic.Uint64

	appends, applies *queue
	// appendingSince is when the append under way began, or nil.
	appendingSince atomic.Pointer[time.Time]
	workers        sync.WaitGroup
	stopping       chan struct{}

	mu      sync.Mutex
	raw     *raft.RawNode
	stopped bool
	// hard is the newest hard state, and queuedHard the last one given to the appender.
	hard, queuedHard raftlog.HardState
	// lastIndex is where the log will end once the appender has caught up.
	lastIndex uint64
	// restoredTo is the index of the last snapshot that Raft took its configuration from.
	restoredTo uint64
	// standIn counts down the ticks until this member stands for election early.
	standIn int
	// silentTicks counts the ticks since the leader was last heard, and idleTicks those since the last append.
	silentTicks, idleTicks int
	lastAck                ack
}

// New prepares a node on a log and a state machine that must meet. It is idle until Start.
func New(config Config) (*Node, error) {
	applied := config.Host.Applied()
	if term, err := config.Log.Term(applied.GetIndex()); err != nil || term != applied.GetTerm() {
		return nil, fmt.Errorf("%w: it lacks entry %d of term %d, where the store ends",
			raftlog.ErrDamaged, applied.GetIndex(), applied.GetTerm())
	}
	n := &Node{
		Config: config, appends: newQueue(), applies: newQueue(), stopping: make(chan struct{}),
		hard: config.Log.HardState(), lastIndex: config.Log.Last().Index,
	}
	// A change of the commit index alone is not written, so the store may know of a later one.
	n.hard.Commit = max(n.hard.Commit, applied.GetIndex())
	n.queuedHard = n.hard
	n.commit.Store(n.hard.Commit)
	n.leadership.Store(&Leadership{Term: n.hard.Term, LostAt: time.Now(), Changed: make(chan struct{})})

	var err error
	n.raw, err = raft.NewRawNode(&raft.Config{
		ID: config.ID, Storage: storage{config.Log, n}, Applied: applied.GetIndex(),
		HeartbeatTick: 1, ElectionTick: n.electionTicks(),
		AsyncStorageWrites: true, CheckQuorum: true, PreVote: true, StepDownOnRemoval: true,
		MaxSizePerMsg: maxMessageBytes, MaxInflightMsgs: maxInflight, MaxInflightBytes: maxInflightBytes,
		MaxCommittedSizePerReady: maxApplyingBytes, MaxUncommittedEntriesSize: maxUncommittedBytes,
		Logger: raftLogger{config.Logger},
	})
	return n, err
}

func (n *Node) electionTicks() int { return int(n.ElectionTimeout / n.Heartbeat) }

// storage is the log, with what Raft must learn from the state machine.
type storage struct {
	*raftlog.Log
	node *Node
}

func (s storage) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	hard := s.node.hard
	return &raftpb.HardState{Term: &hard.Term, Vote: &hard.Vote, Commit: &hard.Commit}, s.node.Host.Applied().GetConfState(), nil
}

// Snapshot has no data. The host sends its store in the snapshot's place.
func (s storage) Snapshot() (*raftpb.Snapshot, error) {
	return &raftpb.Snapshot{Metadata: s.node.Host.Applied()}, nil
}

// Start sets the node to work.
func (n *Node) Start() {
	n.workers.Go(func() { n.work(n.appends, n.append) })
	n.workers.Go(func() { n.work(n.applies, n.apply) })
	// A member that has just started need not sit out a whole timeout: with pre-vote, asking too
	// early disturbs nobody.
	for range n.electionTicks() - 1 {
		n.Tick()
	}
}

// Stop waits for the work under way, and drops the rest. It may be called only once.
func (n *Node) Stop() error {
	n.mu.Lock()
	faulted := n.stopped
	n.stopped = true
	n.mu.Unlock()
	close(n.stopping)
	n.workers.Wait()
	if faulted {
		return nil
	}
	// One more record proves that the one before it was whole, and keeps the commit index.
	hard := n.Log.HardState()
	hard.Commit = max(hard.Commit, n.Host.Applied().GetIndex())
	return n.Log.Append(hard, nil)
}

// Halt makes the node do nothing more, because of a fault elsewhere in the member.
func (n *Node) Halt() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.stopped = true
}

// Leadership returns who leads.
func (n *Node) Leadership() *Leadership { return n.leadership.Load() }

// Commit returns the commit index.
func (n *Node) Commit() uint64 { return n.commit.Load() }

// TruncateLog drops the entries up to an index, whose effects must be durable in the state machine.
//
// The state machine runs ahead of what Raft knows to be applied, by up to a whole job of the
// applier. Before Raft stands for election it reads the entries in between, looking for changes of
// members, and panics if one is gone. So those stay until the next call.
func (n *Node) TruncateLog(through uint64) error {
	var applied uint64
	n.tell(func(raw *raft.RawNode) { applied = raw.BasicStatus().Applied })
	return n.Log.Truncate(min(through, applied))
}

// drive gives the RawNode some input, and hands out the work that results.
func (n *Node) drive(input func(*raft.RawNode) error) error {
	reads, refusal, fault := n.driveLocked(input)
	if fault != nil {
		n.fail(fault)
		return ErrStopped
	}
	n.Host.Flush()
	for _, read := range reads {
		n.Host.ReadConfirmed(withoutTerm(read))
	}
	return refusal
}

func (n *Node) driveLocked(input func(*raft.RawNode) error) (reads []raft.ReadState, refusal, fault error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.stopped {
		return nil, ErrStopped, nil
	}
	// The library panics when it cannot read the log, or finds it wrong. That is this member's end,
	// but not that of a program which embeds it.
	defer func() {
		if cause := recover(); cause != nil {
			n.stopped = true
			if fault, _ = cause.(error); fault == nil {
				fault = fmt.Errorf("raft: %v", cause)
			}
		}
	}()
	refusal = input(n.raw)
	for n.raw.HasReady() {
		ready := n.raw.Ready()
		reads = append(reads, ready.ReadStates...)
		n.dispatch(&ready)
	}
	return reads, refusal, nil
}

func (n *Node) dispatch(ready *raft.Ready) {
	if hard := ready.HardState; !raft.IsEmptyHardState(hard) {
		n.hard = raftlog.HardState{Term: hard.GetTerm(), Vote: hard.GetVote(), Commit: hard.GetCommit()}
		n.commit.Store(n.hard.Commit)
	}
	was := n.Leadership()
	leader := was.Leader
	if ready.SoftState != nil {
		leader = ready.Lead
	}
	if leader != was.Leader || n.hard.Term != was.Term {
		n.leadership.Store(was.next(leader, n.hard.Term))
		close(was.Changed)
	}
	for _, m := range ready.Messages {
		switch m.GetTo() {
		case raft.LocalAppendThread:
			n.dispatchAppend(m)
		case raft.LocalApplyThread:
			n.applies.push(job{Message: m})
		default:
			n.Host.Send(m)
		}
	}
}

func (n *Node) dispatchAppend(m *raftpb.Message) {
	if !raft.IsEmptySnap(m.Snapshot) {
		n.restoredTo = m.Snapshot.GetMetadata().GetIndex()
		n.lastIndex = n.restoredTo
	}
	if len(m.Entries) > 0 {
		n.lastIndex = m.Entries[len(m.Entries)-1].GetIndex()
	}
	j := job{Message: m, hard: n.hard}
	j.mustSync = len(m.Entries) > 0 || n.hard.Term != n.queuedHard.Term || n.hard.Vote != n.queuedHard.Vote
	n.queuedHard = n.hard
	if j.mustSync {
		n.idleTicks = 0
	}
	switch {
	case j.mustSync || !raft.IsEmptySnap(m.Snapshot) || len(m.Responses) > 0 && !n.appends.idle():
		n.appends.push(j)
	default:
		// All that came before is durable, and a new commit index can wait for the next record.
		n.respond(m.Responses)
	}
}

// sealAfterTicks is how long the log must have been idle before sealIdleLog writes.
const sealAfterTicks = 2

// sealIdleLog writes the commit index, which otherwise waits for the next entries to carry it. The
// record also proves that the one before it was whole. So after a crash an idle member knows its
// true revision without a quorum, and can tell damage to its last entries from a torn write.
func (n *Node) sealIdleLog() {
	n.idleTicks++
	if n.idleTicks >= sealAfterTicks && n.appends.idle() && n.hard.Commit > n.Log.HardState().Commit {
		n.idleTicks = 0
		n.appends.push(job{Message: &raftpb.Message{}, hard: n.hard, mustSync: true})
	}
}

// respond delivers the messages that were waiting for local work. The caller holds n.mu.
func (n *Node) respond(responses []*raftpb.Message) {
	for _, m := range responses {
		if m.GetTo() == n.ID {
			// Step refuses only a response to a member that has just been removed.
			_ = n.raw.Step(m)
		} else if !n.repeatsAck(m) {
			n.Host.Send(m)
		}
	}
}

type ack struct{ term, index uint64 }

// repeatsAck reports whether a message only says again what the leader was told since the last
// tick. Every new commit index would draw one such.
func (n *Node) repeatsAck(m *raftpb.Message) bool {
	if m.GetType() != raftpb.MsgAppResp || m.GetReject() {
		return false
	}
	last := n.lastAck
	n.lastAck = ack{m.GetTerm(), m.GetIndex()}
	return n.lastAck == last
}

func (n *Node) fail(err error) {
	n.Halt()
	n.Host.Fault(err)
}

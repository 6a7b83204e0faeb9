// Package consensus drives the Raft library: it feeds it messages and ticks, and does the work that
// it asks for.
//
//	Step, Propose, Tick ---> RawNode --+--> peers
//	                            ^      +--> appender: one record and one sync for all that waits
//	                            |      +--> applier:  committed entries into the state machine
//	                            +---------- their responses
//
// The RawNode has no goroutine of its own. Whoever has input takes a mutex, steps it, and hands out
// the resulting work, which saves two goroutine switches on every message. Nothing done under that
// mutex waits for a sync or for the network.
//
// The [Driver] has no timer and reads no clock of its own. Its caller ticks it, and its only
// goroutines are the two that Start begins. So the scripts in testdata can run a cluster step by step.
//
// Invariants:
//
//   - No vote or acknowledgement is sent before the append that it reports is synced.
//   - Only entries that are committed, and synced here, are applied.
//   - A Raft message is sent as it is, or dropped. It is never altered: Raft's proofs cover what a
//     network can do, and no more. Membership changes, for one, rely on the commit index that an
//     append carries.
//   - The log holds every entry that Raft has not yet been told is applied.
//   - After any fault the driver does nothing more.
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
	maxMessageBytes = 1 << 20
	maxInflight     = 512
	// The entries on their way to one follower, and those that wait for the applier, are each bounded
	// by one part in windowShare of the memory, within these bounds.
	windowShare                    = 64
	minWindowBytes, maxWindowBytes = 2 * maxMessageBytes, 16 << 20
	// maxUncommittedBytes is where a leader that cannot commit starts to drop proposals.
	maxUncommittedBytes = 128 << 20
)

var (
	// ErrStopped is returned once the driver has stopped.
	ErrStopped = errors.New("consensus has stopped")
	// ErrLostEntries means that the leader knows of entries which this member once had and now lacks.
	ErrLostEntries = errors.New("this member has lost log entries that it had acknowledged")
)

// Application is the state machine and the network, as the driver uses them.
// Except for Send, Applied, Voters and Origin, it is called with no lock held.
type Application interface {
	// Send queues a message for a peer, or drops it. It must not block, or call the driver.
	Send(*raftpb.Message)
	// Flush sends the queued messages on their way.
	Flush()
	// Applied describes the state machine as it stands. It must not block, or call the driver.
	Applied() *raftpb.SnapshotMetadata
	// Voters is the part of Applied that reads need, and does not allocate. The slice must not be changed.
	Voters() (voters []uint64, appliedTerm uint64)
	// Origin reads who has proposed an entry. It must not block, or call the driver.
	Origin(data []byte) (_ Origin, known bool)
	// Apply runs committed entries, and returns the configuration changes that it accepted.
	Apply([]*raftpb.Entry) ([]ConfChange, error)
	// Install replaces the state machine by the snapshot that was offered with that index.
	Install(index uint64) error
	// ReadConfirmed answers ReadIndex.
	ReadConfirmed(raft.ReadState)
	// Synced reports how long an append took.
	Synced(time.Duration)
	// Fault reports an error that has stopped the driver.
	Fault(error)
}

// ConfChange is a configuration change and the index of its entry.
type ConfChange struct {
	Index  uint64
	Change *raftpb.ConfChange
}

// Config configures a Driver.
type Config struct {
	ID  uint64
	Log *raftlog.Log
	App Application
	// MemoryBytes is the member's whole budget.
	MemoryBytes int64
	// Heartbeat is the time between calls of Tick.
	Heartbeat, ElectionTimeout time.Duration
	// Now is time.Now, except in tests. It serves only to measure lengths of time.
	Now    func() time.Time
	Logger *slog.Logger
}

// Driver is one member's part in Raft.
type Driver struct {
	Config
	leadership atomic.Pointer[Leadership]
	commit     atomic.Uint64

	appends, applies *queue
	// appendingSince is when the append under way began, plus the time that its size accounts for, or nil.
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
	// campaignIn counts down the ticks until this member campaigns ahead of Raft's own timer.
	campaignIn int
	// silentTicks counts the ticks since the leader was last heard, and idleTicks those since the last append.
	silentTicks, idleTicks int
	lastAck                ack
	// passive holds the members that take no entries: see passive.go.
	passive map[uint64]bool
	// transfers holds the last large append to each member.
	transfers map[uint64]transfer
	// lastLogged holds, for each other member, the last of its proposals that this one has logged as leader.
	lastLogged map[uint64]Origin
}

// New prepares a driver on a log, which must hold the last entry that the state machine has applied.
// The driver is idle until Start.
func New(config Config) (*Driver, error) {
	applied := config.App.Applied()
	if term, err := config.Log.Term(applied.GetIndex()); err != nil || term != applied.GetTerm() {
		return nil, fmt.Errorf("%w: it lacks entry %d of term %d, where the store ends",
			raftlog.ErrDamaged, applied.GetIndex(), applied.GetTerm())
	}
	d := &Driver{
		Config: config, stopping: make(chan struct{}), transfers: map[uint64]transfer{}, lastLogged: map[uint64]Origin{},
		hard: config.Log.HardState(), lastIndex: config.Log.Last().Index,
	}
	d.appends = newQueue(d.append)
	d.applies = newQueue(d.apply)
	// A change of the commit index alone is not written, so the store may know of a later one.
	d.hard.Commit = max(d.hard.Commit, applied.GetIndex())
	d.queuedHard = d.hard
	d.commit.Store(d.hard.Commit)
	d.leadership.Store(&Leadership{Term: d.hard.Term, LostAt: config.Now(), Changed: make(chan struct{})})

	window := uint64(WindowBytes(config.MemoryBytes))
	var err error
	d.raw, err = raft.NewRawNode(&raft.Config{
		ID: config.ID, Storage: storage{config.Log, d}, Applied: applied.GetIndex(),
		HeartbeatTick: 1, ElectionTick: d.electionTicks(),
		AsyncStorageWrites: true, CheckQuorum: true, PreVote: true, StepDownOnRemoval: true,
		MaxSizePerMsg: maxMessageBytes, MaxInflightMsgs: maxInflight, MaxInflightBytes: window,
		MaxCommittedSizePerReady: window, MaxUncommittedEntriesSize: maxUncommittedBytes,
		Logger: raftLogger{config.Logger},
	})
	return d, err
}

// WindowBytes is how much of the log may be on its way to one follower, under a memory budget.
func WindowBytes(memoryBytes int64) int {
	return int(min(max(memoryBytes/windowShare, minWindowBytes), maxWindowBytes))
}

func (d *Driver) electionTicks() int { return int(d.ElectionTimeout / d.Heartbeat) }

// storage is the log, with what Raft must learn from the state machine.
type storage struct {
	*raftlog.Log
	driver *Driver
}

func (s storage) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	hard := s.driver.hard
	return &raftpb.HardState{Term: &hard.Term, Vote: &hard.Vote, Commit: &hard.Commit}, s.driver.App.Applied().GetConfState(), nil
}

// Snapshot has no data. The application sends its store in the snapshot's place.
func (s storage) Snapshot() (*raftpb.Snapshot, error) {
	return &raftpb.Snapshot{Metadata: s.driver.App.Applied()}, nil
}

// Start begins the appender and the applier.
func (d *Driver) Start() {
	d.workers.Go(func() { d.work(d.appends) })
	d.workers.Go(func() { d.work(d.applies) })
	// A member that has just started need not wait a whole election timeout before it campaigns.
	// With pre-vote, a campaign that comes too early disturbs nobody.
	for range d.electionTicks() - 1 {
		d.Tick()
	}
}

// Stop waits for the work under way, and drops the rest. It may be called only once.
func (d *Driver) Stop() error {
	d.mu.Lock()
	faulted := d.stopped
	d.stopped = true
	d.mu.Unlock()
	close(d.stopping)
	d.workers.Wait()
	if faulted {
		return nil
	}
	// Write the commit index. This also marks the record before it as complete: see syncCommitIndexIfIdle.
	hard := d.Log.HardState()
	hard.Commit = max(hard.Commit, d.App.Applied().GetIndex())
	return d.Log.Append(hard, nil)
}

// Halt makes the driver do nothing more, because of a fault elsewhere in the member.
func (d *Driver) Halt() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopped = true
}

// Leadership returns who leads.
func (d *Driver) Leadership() *Leadership { return d.leadership.Load() }

// Commit returns the commit index.
func (d *Driver) Commit() uint64 { return d.commit.Load() }

// TruncateLog drops the entries up to an index, whose effects must be durable in the state machine.
//
// It keeps any that Raft does not yet know to be applied. Otherwise this could happen:
//
//  1. The applier applies entries 10 to 20, and the store flushes them. Raft is told only when the
//     applier's whole job has ended, so it still takes 9 for the applied index.
//  2. We drop the entries up to 20.
//  3. The leader dies. Before Raft campaigns, it reads entries 10 to 20 to look for pending
//     membership changes, and panics because they are gone.
func (d *Driver) TruncateLog(through uint64) error {
	var applied uint64
	d.input(func(raw *raft.RawNode) { applied = raw.BasicStatus().Applied })
	return d.Log.Truncate(min(through, applied))
}

// drive gives the RawNode some input, and hands out the work that results.
func (d *Driver) drive(input func(*raft.RawNode) error) error {
	reads, refusal, fault := d.driveLocked(input)
	if fault != nil {
		d.fail(fault)
		return ErrStopped
	}
	d.App.Flush()
	for _, read := range reads {
		d.App.ReadConfirmed(withoutTerm(read))
	}
	return refusal
}

func (d *Driver) driveLocked(input func(*raft.RawNode) error) (reads []raft.ReadState, refusal, fault error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped {
		return nil, ErrStopped, nil
	}
	// The library panics when it cannot read the log, or finds it wrong. That must stop this member,
	// but not a program which embeds it.
	defer func() {
		if cause := recover(); cause != nil {
			d.stopped = true
			fault, _ = cause.(error)
			if fault == nil {
				fault = fmt.Errorf("raft: %v", cause)
			}
		}
	}()
	refusal = input(d.raw)
	for d.raw.HasReady() {
		ready := d.raw.Ready()
		reads = append(reads, ready.ReadStates...)
		d.dispatch(&ready)
	}
	return reads, refusal, nil
}

func (d *Driver) dispatch(ready *raft.Ready) {
	if hard := ready.HardState; !raft.IsEmptyHardState(hard) {
		d.hard = raftlog.HardState{Term: hard.GetTerm(), Vote: hard.GetVote(), Commit: hard.GetCommit()}
		d.commit.Store(d.hard.Commit)
	}
	was := d.Leadership()
	leader := was.Leader
	if ready.SoftState != nil {
		leader = ready.Lead
	}
	if leader != was.Leader || d.hard.Term != was.Term {
		d.leadership.Store(was.next(leader, d.hard.Term, d.Now()))
		close(was.Changed)
	}
	for _, m := range ready.Messages {
		switch m.GetTo() {
		case raft.LocalAppendThread:
			d.dispatchAppend(m)
		case raft.LocalApplyThread:
			d.applies.push(job{Message: m})
		default:
			if !d.unwanted(m) && !d.repeatsTransfer(m) {
				d.App.Send(m)
			}
		}
	}
}

func (d *Driver) dispatchAppend(m *raftpb.Message) {
	if !raft.IsEmptySnap(m.Snapshot) {
		d.restoredTo = m.Snapshot.GetMetadata().GetIndex()
		d.lastIndex = d.restoredTo
	}
	if len(m.Entries) > 0 {
		d.lastIndex = m.Entries[len(m.Entries)-1].GetIndex()
	}
	j := job{Message: m, hard: d.hard}
	j.mustSync = len(m.Entries) > 0 || d.hard.Term != d.queuedHard.Term || d.hard.Vote != d.queuedHard.Vote
	d.queuedHard = d.hard
	if j.mustSync {
		d.idleTicks = 0
	}
	switch {
	case j.mustSync || !raft.IsEmptySnap(m.Snapshot) || len(m.Responses) > 0 && !d.appends.idle():
		d.appends.push(j)
	default:
		// Only the commit index has changed, which can wait for the next record. All that the
		// responses report is durable already.
		d.respond(m.Responses)
	}
}

// idleTicksBeforeSync is how long the log must have been idle before syncCommitIndexIfIdle writes.
const idleTicksBeforeSync = 2

// syncCommitIndexIfIdle writes the commit index, which is otherwise written only with the next
// entries. That helps after a crash in two ways. The member knows its true revision without a
// quorum. And its last entries are no longer in the log's last record, so that damage to them is
// not mistaken for a write that the crash tore.
func (d *Driver) syncCommitIndexIfIdle() {
	d.idleTicks++
	if d.idleTicks >= idleTicksBeforeSync && d.appends.idle() && d.hard.Commit > d.Log.HardState().Commit {
		d.idleTicks = 0
		d.appends.push(job{Message: &raftpb.Message{}, hard: d.hard, mustSync: true})
	}
}

// respond delivers the messages that were waiting for local work. The caller holds d.mu.
func (d *Driver) respond(responses []*raftpb.Message) {
	for _, m := range responses {
		if m.GetTo() == d.ID {
			// Step refuses only a response to a member that has just been removed.
			_ = d.raw.Step(m)
		} else if !d.repeatsAck(m) {
			d.App.Send(m)
		}
	}
}

type ack struct{ term, index uint64 }

// repeatsAck reports whether a message is the same acknowledgement as the last one sent since the
// last tick. Raft makes such a duplicate each time that the leader sends a new commit index.
func (d *Driver) repeatsAck(m *raftpb.Message) bool {
	if m.GetType() != raftpb.MsgAppResp || m.GetReject() {
		return false
	}
	last := d.lastAck
	d.lastAck = ack{m.GetTerm(), m.GetIndex()}
	return d.lastAck == last
}

func (d *Driver) fail(err error) {
	d.Halt()
	d.App.Fault(err)
}

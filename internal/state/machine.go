// Package state is the replicated state machine: keys, leases, users, members, alarms and tables,
// as a function of the log.
//
// A command is checked and then carried out. The check may refuse it, and then nothing has been
// written; once it has passed, only a fault can stop it. The two are told apart by type. A refusal
// is a [coreerr.Error], is the same on every member, and goes to the client. Any other error is a
// fault of this member alone, which must stop rather than drift.
//
// Invariants:
//
//   - Applying reads no clock, random number, map order or local setting, and nothing below a horizon.
//   - How far the log has been applied is stored in the same batch as the effects of those entries.
//   - Whether this member proposed an entry changes what is returned, never what is decided.
package state

import (
	"errors"
	"fmt"
	"iter"
	"sync/atomic"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// ErrRemoved ends the applying of entries on a member that one of them removed.
var ErrRemoved = errors.New("the member has been permanently removed from the cluster")

// IsRefusal tells a refusal from a fault.
func IsRefusal(err error) bool {
	_, ok := coreerr.KindOf(err)
	return ok
}

// The first byte of a meta record's name says what it is. These are part of the format.
const (
	clusterRecord     = 'c' // the Cluster, as JSON
	authRecord        = 'u' // then a name of the auth package's
	leaseRecord       = 'l' // then the id
	attachmentRecord  = 'a' // then the lease's id and the key
	counterRecord     = 'n' // then the key of a sequence or a lock epoch
	loadRecord        = 'o' // then the name of a load that is open
	stageRecord       = 's' // the same for a stage
	droppedRecord     = 'd' // then the revision, and the start of the span
	dateSetBackRecord = 't' // then the revision
)

func recordsOf(kind byte) mvcc.Span { return mvcc.Prefix([]byte{kind}) }

// Machine is one member's copy of the state.
type Machine struct {
	store *mvcc.Store
	self  uint64
	// summary is replaced after each batch, before anyone is told of the batch.
	summary atomic.Pointer[Summary]

	// mu makes its holder the store's writer.
	mu         writerLock
	applier    *applier
	decoded    decodedEntry
	prefetcher prefetcher
	clients    Clients
	// fault is an error that left the batch half-written, after which it must never be committed.
	fault error
}

// writerLock is a mutex whose holder may wait for the disk. It is a channel, because a simulated
// clock stands still for as long as anyone waits for a sync.Mutex.
type writerLock chan struct{}

func (l writerLock) Lock()   { l <- struct{}{} }
func (l writerLock) Unlock() { <-l }

// Summary is the small part of the state, as of one entry.
type Summary struct {
	Index, Term uint64
	Revision    mvcc.Revision
	Cluster     *Cluster
	Voters      []uint64
	Auth        *auth.State
	Leases      int
	// Unswept is set if there is work for Sweep.
	Unswept bool
	// Puts and Deletes count the keys that this member has changed since it opened the state.
	Puts, Deletes int64
	// Date is what a revision made now would have at least, in microseconds since 1970.
	Date int64
	// lastCompaction is the last that this member has applied since it opened the state.
	lastCompaction compaction
}

// Open takes up the state that a store holds, for the member with the given id.
func Open(store *mvcc.Store, self uint64) (*Machine, error) {
	m := &Machine{store: store, self: self, mu: make(writerLock, 1), clients: Clients{MaxAnswerBytes: MaxAnswerBytes}}
	m.prefetcher.store = store
	return m, m.load()
}

func (m *Machine) load() (err error) {
	if m.applier, err = loadApplier(m.store.Batch(), m.self, &m.clients); err == nil {
		m.summary.Store(m.applier.summarize())
	}
	return err
}

// Clients describes those who wait for this member's entries. It never changes what is decided.
type Clients struct {
	// Incarnation is the member's present one. Nobody waits for the entries of an earlier one.
	Incarnation uint64
	// MaxAnswerBytes bounds one response, should it turn out far larger than MeasureAnswer found.
	MaxAnswerBytes int
}

// SetClients must be called before any entry is applied.
func (m *Machine) SetClients(clients Clients) { m.clients = clients }

// Store returns the store, for reading.
func (m *Machine) Store() *mvcc.Store { return m.store }

// Summary returns the state as of the last batch.
func (m *Machine) Summary() *Summary { return m.summary.Load() }

// Cluster returns the members and alarms.
func (m *Machine) Cluster() *Cluster { return m.Summary().Cluster }

// Auth returns the users and roles.
func (m *Machine) Auth() *auth.State { return m.Summary().Auth }

// Revision returns the revision of the last batch.
func (m *Machine) Revision() mvcc.Revision { return m.Summary().Revision }

// Effects is what a batch of entries did, for those who wait on it. It is valid during the call
// that it is passed to.
type Effects struct {
	*Summary
	Events mvcc.Events
	// OwnProposals holds the outcomes of this member's entries that were accepted, in order.
	OwnProposals []Outcome
	// OwnCommits holds those of its SQL transactions, whoever proposed them.
	OwnCommits []CommitOutcome
	// Messages holds those of all the SQL transactions that committed, in order.
	Messages [][]byte
	// Counters holds the keys of the counters that were set.
	Counters [][]byte
	// Leases holds the grants and revocations, in order, and AllLeases walks those that are left.
	Leases      []LeaseChange
	AllLeases   iter.Seq2[int64, Lease]
	ConfChanges []ConfChange
	// HashRequested is set if the batch ends at a CheckState or a CheckPart, and PartToHash for the latter.
	HashRequested bool
	PartToHash    *command.CheckPart
}

// Outcome holds the result of each command of an entry.
type Outcome struct {
	command.ProposalID
	Results []Result
}

// Result is a response or a refusal.
type Result struct {
	Response any
	Refusal  error
}

// ConfChange is a change of members that Raft must be told of.
type ConfChange struct {
	Index  uint64
	Change *raftpb.ConfChange
}

// Apply runs committed entries, and calls applied each time that some have become visible.
// Until that returns, the store's newest view is that of the effects.
func (m *Machine) Apply(entries []*raftpb.Entry, applied func(*Effects)) error {
	return m.write(func() (err error) {
		m.prefetcher.during(entries, func() int {
			m.applier.applied = 0
			err = m.apply(entries, applied)
			return m.applier.applied
		})
		return err
	})
}

// write runs some work as the store's writer, unless earlier work has failed.
func (m *Machine) write(work func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fault == nil {
		m.fault = work()
	}
	return m.fault
}

func (m *Machine) apply(entries []*raftpb.Entry, applied func(*Effects)) error {
	a := m.applier
	publish := func() error {
		if err := m.commit(); err != nil {
			return err
		}
		if assert.Costly {
			a.checkLeases()
		}
		applied(&a.effects)
		clear(a.effects.Events.All)
		a.effects = Effects{}
		return nil
	}
	for i, entry := range m.decoded.decodeEach(entries) {
		if err := a.applyEntry(entry); err != nil {
			return fmt.Errorf("apply entry %d: %w", entry.GetIndex(), err)
		}
		removed := a.cluster.WasRemoved(m.self)
		if i == len(entries)-1 || removed || a.effects.HashRequested || a.batch.Full() {
			if err := publish(); err != nil {
				return err
			}
		}
		if removed {
			return ErrRemoved
		}
	}
	return nil
}

func (m *Machine) commit() (err error) {
	a := m.applier
	if a.effects.Events, err = a.batch.Commit(a.progress.encode()); err != nil {
		return fmt.Errorf("store entry %d: %w", a.progress.index, err)
	}
	a.effects.Summary = a.summarize()
	if before := m.Summary(); a.progress.index < before.Index || a.progress.term < before.Term {
		assert.Failf("entry %d of term %d is stored after entry %d of term %d", a.progress.index, a.progress.term, before.Index, before.Term)
	}
	a.effects.AllLeases = a.allLeases
	m.summary.Store(a.effects.Summary)
	return nil
}

// Install replaces the state by a snapshot that the store has received.
func (m *Machine) Install(index uint64) error {
	return m.write(func() error {
		if err := m.store.Install(index); err != nil {
			return err
		}
		return m.load()
	})
}

// Reconfigure sets the members outside the log: to found a cluster, whose first entry this stands
// for, or to force a new one. The caller must flush the store.
func (m *Machine) Reconfigure(cluster *Cluster) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.applier
	if a.progress.index == 0 {
		a.progress.index = 1
		a.progress.term = 1
	}
	if err := a.setCluster(cluster); err != nil {
		return err
	}
	return m.commit()
}

// Sweep does a little of the work that large deletions have left. It changes nothing that can be read.
func (m *Machine) Sweep() error {
	return m.write(func() error {
		if err := m.applier.batch.Sweep(); err != nil {
			return err
		}
		return m.commit()
	})
}

// ReleaseMemtables lets go of those that the next entry would, for a member that has none to apply.
func (m *Machine) ReleaseMemtables() error {
	return m.write(func() error {
		if !m.applier.batch.PinsMemtables() {
			return nil
		}
		return m.commit()
	})
}

// CheckNotCorrupt refuses to serve from a member for which Cluster.Corrupt holds.
func (m *Machine) CheckNotCorrupt() error {
	if m.Cluster().Corrupt(m.self) {
		return coreerr.ErrCorrupt
	}
	return nil
}

// LastAccepted names the last entry that was accepted from this member.
func (m *Machine) LastAccepted() (incarnation, sequence uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.applier.progress.proposer(m.self)
	return p.incarnation, p.sequence
}

// view runs read on the newest view.
func view[T any](m *Machine, read func(*mvcc.View) (T, error)) (T, error) {
	v, err := m.store.View()
	if err != nil {
		var none T
		return none, err
	}
	defer v.Release()
	return read(v)
}

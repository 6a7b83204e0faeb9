package txn

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/replica"
)

// Manager runs the transactions of one member, and the lock table whenever that member leads.
type Manager struct {
	replica  *replica.Replica
	numbers  atomic.Uint64
	office   atomic.Pointer[office]
	outcomes outcomes
	listener atomic.Pointer[func([][]byte)]
	answer   atomic.Pointer[func([]byte) ([]byte, error)]

	// epoch is this member's lock epoch as of the last entry applied.
	epoch        atomic.Int64
	epochChanged chan struct{}
	// lockTerm is the last term in which this member has begun to take its locks again, and retakenIn
	// the last in which it has finished. retaking is a lock that is held in between.
	lockTerm, retakenIn atomic.Uint64
	retaking            chan struct{}
	// lastingSets counts the lock sets that hold lasting locks.
	lastingSets atomic.Int64

	mu sync.Mutex
	// lockSets holds those of all transactions that have asked for a lock.
	lockSets map[*lockSet]struct{}
}

// NewManager attaches to a replica that has not started yet, and lasts as long as it does.
func NewManager(r *replica.Replica) *Manager {
	m := &Manager{
		replica: r, lockSets: map[*lockSet]struct{}{},
		epochChanged: make(chan struct{}, 1), retaking: make(chan struct{}, 1),
	}
	m.outcomes.awaited = map[command.TxnID]*outcome{}
	m.reloadEpoch()
	r.Observe(observer{m})
	m.handleCalls()
	go m.followLeaders()
	go m.watchLocks()
	return m
}

// Replica returns the member that the manager runs on.
func (m *Manager) Replica() *replica.Replica { return m.replica }

func (m *Manager) newID() command.TxnID {
	return command.TxnID{Member: m.replica.ID(), Incarnation: m.replica.Incarnation(), Number: m.numbers.Add(1)}
}

// officeIn returns this member's office, if it leads in the given term.
func (m *Manager) officeIn(ctx context.Context, term uint64) (*office, error) {
	for {
		current := m.office.Load()
		if current != nil && current.reign.Term == term && current.reign.Context().Err() == nil {
			return current, nil
		}
		reign, err := m.replica.Reign(ctx)
		if err != nil {
			return nil, err
		}
		if reign.Term != term || current != nil && current.reign.Term >= term {
			return nil, coreerr.ErrNotLeader
		}
		m.office.CompareAndSwap(current, newOffice(m.replica, reign))
	}
}

func (m *Manager) leaderOf(ctx context.Context, leadership *consensus.Leadership) (leader, error) {
	if leadership.Leader != m.replica.ID() {
		return remoteLeader{m.replica, leadership}, nil
	}
	o, err := m.officeIn(ctx, leadership.Term)
	if err != nil {
		return nil, err
	}
	return localLeader{office: o, member: m.replica.ID()}, nil
}

// withLeader runs attempt against the leader, and again if that turns out to be gone.
func (m *Manager) withLeader(ctx context.Context, attempt func(l leader, term uint64) error) error {
	return m.replica.WithLeader(ctx, func(leadership *consensus.Leadership) error {
		l, err := m.leaderOf(ctx, leadership)
		if err != nil {
			return err
		}
		return attempt(l, leadership.Term)
	})
}

func (m *Manager) allLockSets() []*lockSet {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.lockSets))
}

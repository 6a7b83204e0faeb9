package txn

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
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

	mu sync.Mutex
	// lockSets holds those of all transactions that have asked for a lock.
	lockSets map[*lockSet]struct{}
	// movedTo is the last term that they were all moved to. A new set may ask no earlier leader.
	movedTo uint64
}

// NewManager attaches to a replica that has not started yet, and lasts as long as it does.
func NewManager(r *replica.Replica) *Manager {
	m := &Manager{replica: r, lockSets: map[*lockSet]struct{}{}}
	m.outcomes.awaited = map[command.TxnID]*outcome{}
	r.Observe(observer{m})
	m.handleCalls()
	go m.followLeaders()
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
			return nil, rpctypes.ErrGRPCNotLeader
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

// followLeaders takes all locks again from each new leader, those of idle transactions too.
func (m *Manager) followLeaders() {
	ctx := context.Background()
	for {
		leadership := m.replica.Leadership()
		if leadership.Leader != 0 {
			// If this fails the leader opens without us, and each transaction sees to itself.
			_ = m.withLeader(ctx, func(l leader, term uint64) error {
				m.mu.Lock()
				sets := slices.Collect(maps.Keys(m.lockSets))
				m.movedTo = term
				m.mu.Unlock()
				for _, s := range sets {
					if _, err := s.moveTo(ctx, l, term); replica.LeaderGone(err) {
						return err
					}
				}
				return l.retaken(ctx)
			})
		}
		select {
		case <-leadership.Changed:
		case <-m.replica.Done():
			return
		}
	}
}

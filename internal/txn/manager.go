package txn

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/sequence"
	"github.com/quoratedb/quorate/internal/state"
)

// Group is what transactions need of the Raft group. *group.Group documents the methods.
type Group interface {
	Propose(ctx context.Context, c command.Command) (any, error)
	Submit(ctx context.Context, c command.Command) *group.Proposal
	ReadBarrier(ctx context.Context) error
	WaitApplied(ctx context.Context, index, term uint64) error
	Applied() *state.Summary
	State() *state.Machine
	Subscribe(s group.Subscriber)
}

// Manager begins the transactions of one member.
type Manager struct {
	node      *node.Node
	group     Group
	locks     *lockmgr.Client
	sequences *sequence.Client
	window    window
	// loadHelpers has a place for each processor but one.
	loadHelpers *semaphore.Weighted
	// maxEntryBytes is the size above which a commit is a load.
	maxEntryBytes int
	listener      atomic.Pointer[func([][]byte)]
}

// NewManager attaches a manager to a group that has not started yet. A commit of more than loadFromBytes is
// sent as a load. With 0 for that, the size follows the member's memory.
func NewManager(n *node.Node, g Group, locks *lockmgr.Client, sequences *sequence.Client, loadFromBytes int) *Manager {
	m := &Manager{node: n, group: g, locks: locks, sequences: sequences, window: newWindow()}
	m.loadHelpers = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0) - 1))
	m.maxEntryBytes = cmp.Or(loadFromBytes, int(min(n.Memory().Budget()/entriesPerBudget, maxEntryBytes)))
	g.Subscribe(group.Subscriber{
		Applied: func(e *state.Effects) {
			if len(e.Messages) > 0 {
				m.deliver(slices.Clip(e.Messages))
			}
		},
		Restored: func(*state.Summary) { m.deliver(nil) },
	})
	return m
}

// MemberID is the member that the transactions run on.
func (m *Manager) MemberID() uint64 { return m.node.ID() }

// Sequences returns the sequences, which stand outside transactions, for code that has only a transaction at hand.
func (m *Manager) Sequences() *sequence.Client { return m.sequences }

// Locks lists the cluster's locks: see lockmgr.Client.List.
func (m *Manager) Locks(ctx context.Context) ([]lockmgr.LockState, error) {
	all, err := m.locks.List(ctx)
	return all, Explain(err)
}

// newestView returns a view of all that this member has applied. It must be released.
func (m *Manager) newestView() (*mvcc.View, error) {
	view, err := m.group.State().Store().View()
	return view, Explain(err)
}

// Package replica assembles the core of one member: a node, the Raft group on it, and the services
// around that group. It holds no logic beyond the order in which they start and stop.
//
//	                                               txn                          transactions
//	lessor  membership  maintenance  clusterclock  lockmgr  sequence  watch     services
//	                              group                                         log, Raft, state machine
//	                              node                                          identity, directory, transport
//
// A [Replica] is passed only to the code that sets up an API, which gives each of its own parts the
// few services that it needs.
package replica

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/bootstrap"
	"github.com/quoratedb/quorate/internal/clusterclock"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/lessor"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/maintenance"
	"github.com/quoratedb/quorate/internal/membership"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/sequence"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/txn"
	"github.com/quoratedb/quorate/internal/watch"
)

// Replica is the parts of a running member that the APIs use.
type Replica struct {
	Node    *node.Node
	Group   *group.Group
	Control *group.Control

	Watches    *watch.Hub
	Leases     *lessor.Lessor
	Members    *membership.Service
	Passwords  *membership.PasswordGuard
	Cleaner    *maintenance.Cleaner
	Compactor  *maintenance.Compactor
	Space      *maintenance.SpaceGuard
	SizeLimits *maintenance.SizeLimiter
	Clock      *clusterclock.Clock
	Locks      *lockmgr.Client
	Txns       *txn.Manager

	storage   *group.Storage
	gate      *membership.Gate
	closeOnce func() error
}

// Open opens the data directory, founding or joining a cluster if it is new. The member is idle
// until Start, and must be closed either way.
func Open(ctx context.Context, options Options) (*Replica, error) {
	n, err := node.Open(context.Background(), options.node())
	if err != nil {
		return nil, err
	}
	storage, err := bootstrap.Open(ctx, n, options.bootstrap())
	if err != nil {
		return nil, errors.Join(node.WithAdvice(err), n.Close())
	}
	r := &Replica{Node: n, storage: storage}
	r.closeOnce = sync.OnceValue(r.close)
	if err := r.assemble(&options); err != nil {
		n.Stop()
		return nil, errors.Join(node.WithAdvice(err), storage.Close(), n.Close())
	}
	return r, nil
}

// assemble makes the group and the services. Services hear of each batch in the order in which they are made.
func (r *Replica) assemble(o *Options) (err error) {
	n := r.Node
	r.Group, r.Control, err = group.Open(n, r.storage, group.Config{
		MemoryBytes: o.MemoryBytes, MaxSnapshots: o.MaxSnapshots,
		// These two services need the group in turn, and so do not exist yet.
		Date:          func() int64 { return r.Clock.EntryDate() },
		CheckDeletion: func(spans []mvcc.Span) error { return r.Space.CheckDeletion(spans) },
		ReserveSpace: func(ctx context.Context, growth group.Growth, bytes int) error {
			return r.Space.Reserve(ctx, growth, bytes)
		},
	})
	if err != nil {
		return err
	}
	g := r.Group
	if r.gate, err = membership.NewGate(n, g, func() error { return bootstrap.ExplainRemoval(r.storage) }); err != nil {
		return err
	}
	if r.Passwords, err = membership.NewPasswordGuard(n, g, o.OpenPeerURL, o.HasSQLPassword); err != nil {
		return err
	}
	n.Connect(r.storage.Log.Incarnation(), r.Control.RaftHandler(), r.gate)

	r.Watches = newWatchHub(n, g)
	r.Leases = lessor.New(n, g)
	r.Members = membership.New(n, g, r.Control, o.membership())
	r.Clock = clusterclock.New(n, g)
	r.Locks = lockmgr.New(n, g)
	r.Txns = txn.NewManager(n, g, r.Locks, sequence.New(n, g), o.LoadFromBytes)
	r.Space = maintenance.NewSpaceGuard(n, g, r.Control, o.QuotaBytes, o.SegmentBytes)
	r.Cleaner = maintenance.NewCleaner(n, r.Control, r.storage, r.Space, o.logLimits())
	r.SizeLimits = maintenance.NewSizeLimiter(n, r.storage, r.Space)
	r.Compactor = maintenance.NewCompactor(n, g, r.Space, o.retention())
	maintenance.AttachScrubber(n, g, r.Control, o.StateCheckInterval, cmp.Or(o.StateCheckBytes, defaultStateCheckBytes))
	return nil
}

// Start has the member take part in its cluster, accepting peers on the given listeners.
func (r *Replica) Start(peerListeners ...net.Listener) {
	r.gate.Start()
	r.Space.Start()
	r.Control.Start()
	for _, listener := range peerListeners {
		r.Node.Transport().Serve(listener)
	}
	r.Clock.Start()
	r.Passwords.Start()
	r.Locks.Start()
	r.Cleaner.Start()
	r.Compactor.Start()
	r.Node.Go(r.becomeReady)
}

func (r *Replica) becomeReady() {
	if r.Members.Announce() {
		r.Space.RecoverAlarm()
		r.Clock.Poll()
		r.Node.SetReady()
	}
}

// Close stops the member, and releases all that it holds. It does not transfer leadership.
func (r *Replica) Close() error { return r.closeOnce() }

// faultyCloseWait is how long Close waits for storage that has failed, and may never answer.
const faultyCloseWait = 5 * time.Second

func (r *Replica) close() error {
	r.Node.Stop()
	closed := make(chan error, 1)
	go func() { closed <- r.release() }()
	if r.Node.Err() == nil {
		return <-closed
	}
	select {
	case err := <-closed:
		return err
	case <-time.After(faultyCloseWait):
		return errors.New("the failed storage did not close")
	}
}

// release waits for all that uses the storage, and then closes it.
func (r *Replica) release() error {
	r.Node.Transport().Close()
	err := r.Control.Stop()
	r.Node.Wait()
	if r.Node.Err() == nil && err == nil {
		// Not needed for safety: it spares the next start the replay.
		ctx, cancel := context.WithTimeout(context.Background(), faultyCloseWait)
		defer cancel()
		_ = r.storage.Store.Flush(ctx.Done())
	}
	return errors.Join(err, r.storage.Close(), r.Node.Close())
}

// Restore makes the data directory of a founder whose first state is what fill loads. It uses the
// options for storage, Name and Founding. A member keeps its id if Founding gives it one.
func Restore(ctx context.Context, options Options, fill func(*state.Machine) error) error {
	members, err := options.Founding.Members(ctx)
	if err != nil {
		return err
	}
	n, err := node.Open(ctx, options.node())
	if err != nil {
		return err
	}
	err = bootstrap.Restore(ctx, n, options.bootstrap(), members, fill)
	return errors.Join(err, n.Close())
}

package txn

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
)

// leader is what a transaction asks of the leader of one term. It has a local form, which is the
// thing itself, and a remote form, which reaches that of another member.
type leader interface {
	acquire(ctx context.Context, request lockRequest) (grant, error)
	// release frees the locks beyond a claim. It waits for that only if some are left.
	release(c claim)
	commit(ctx context.Context, held int, c *command.Commit) error
	// retaken tells that this member has taken its locks again.
	retaken(ctx context.Context) error
	count(ctx context.Context, request countRequest) (counter, error)
}

type lockRequest struct {
	claim
	wait Wait
	// retakes is set for locks that were held in an earlier term.
	retakes bool
	locks   []Lock
}

// grant is how far the leader had applied when it granted some locks.
type grant struct {
	index    uint64
	revision mvcc.Revision
}

// office is what this member keeps for SQL during one reign.
type office struct {
	replica   *replica.Replica
	reign     *replica.Reign
	table     *lockTable
	sequences sequences

	// The office grants new locks once every member that it can reach has taken its old ones
	// again, or once opensBy has passed.
	open     atomic.Bool
	opensBy  time.Time
	mu       sync.Mutex
	reported []uint64
}

const (
	maxRetakeWait      = time.Second
	retakePollInterval = 2 * time.Millisecond
)

func (o *office) awaitOpen(ctx context.Context) error {
	for !o.open.Load() {
		o.mu.Lock()
		missing := slices.ContainsFunc(o.replica.State().Cluster().Members, func(m state.Member) bool {
			return o.replica.Reachable(m.ID) && !slices.Contains(o.reported, m.ID)
		})
		o.mu.Unlock()
		if !missing || time.Now().After(o.opensBy) {
			o.open.Store(true)
			break
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(retakePollInterval):
		}
	}
	return nil
}

// localLeader is an office as one member sees it.
type localLeader struct {
	*office
	member uint64
	// connected is nil for the office's own member.
	connected context.Context
}

func (l localLeader) acquire(ctx context.Context, request lockRequest) (grant, error) {
	if !request.retakes {
		if err := l.awaitOpen(ctx); err != nil {
			return grant{}, err
		}
	}
	err := l.table.acquire(ctx, l.connected, l.reign.Context().Done(), request.claim, request.wait, request.locks)
	// In a later term, what has been applied says nothing about these locks.
	applied := l.replica.Applied()
	if l.reign.Context().Err() != nil || applied.Term != l.reign.Term {
		return grant{}, rpctypes.ErrGRPCNotLeader
	}
	return grant{applied.Index, applied.Revision}, err
}

func (l localLeader) release(c claim) { l.table.release(c) }

func (l localLeader) commit(_ context.Context, held int, c *command.Commit) error {
	return l.table.commit(claim{c.ID, held}, func() error {
		// A commit that is cut off by the end of the reign may still be applied, so its locks
		// must not go to anyone else. They do not: acquire then grants nothing more.
		_, err := l.replica.Decide(l.reign, c)
		return err
	})
}

func (l localLeader) retaken(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.reported, l.member) {
		l.reported = append(l.reported, l.member)
	}
	return nil
}

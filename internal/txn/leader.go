package txn

import (
	"cmp"
	"context"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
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
	survey(ctx context.Context) ([]LockState, error)
}

type lockRequest struct {
	claim
	// party is the same for the transactions of one session.
	party command.TxnID
	wait  Wait
	// retakes is set for locks that were held in an earlier term.
	retakes bool
	// barrier asks for a grant that is a read barrier too, if that needs no third member.
	barrier bool
	// lastIfFree lets the last lock be passed.
	lastIfFree bool
	locks      []Lock
	// seen is how far the asking member had applied, for firstFree.
	seen mvcc.Revision
}

// grant is how far the leader had applied when it granted some locks, and the
// fence of the member that asked.
type grant struct {
	index    uint64
	revision mvcc.Revision
	fence    int64
	passed   int // the locks before the one that firstFree took, or 1 if lastIfFree found it held
	// barrier is set if index is a commit index that a quorum has confirmed since the request.
	barrier bool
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
	if l.connected != nil {
		l.watch(l.connected, l.member)
	}
	var stale map[string]bool
	if request.wait == firstFree {
		stale = l.writtenAfter(request.seen)
	}
	passed, err := l.table.acquire(ctx, l.connected, l.reign.Context().Done(), request, stale)
	// In a later term, what has been applied says nothing about these locks.
	applied := l.replica.Applied()
	// Read second, an unmoved fence shows that the locks were still held at that revision.
	fence, fenceErr := l.fenceOf(l.member)
	if l.reign.Context().Err() != nil || applied.Term != l.reign.Term {
		return grant{}, rpctypes.ErrGRPCNotLeader
	}
	g := grant{index: applied.Index, revision: applied.Revision, fence: fence, passed: passed}
	if request.barrier && l.connected != nil {
		// The call has reached this office, so its sender was in this term too.
		commit, confirmed := l.replica.ConfirmWith(l.member, l.reign.Term)
		g.index, g.barrier = max(g.index, commit), confirmed
	}
	return g, cmp.Or(err, fenceErr)
}

func (l localLeader) release(c claim) { l.table.release(c) }

func (l localLeader) commit(ctx context.Context, held int, c *command.Commit) error {
	if err := l.awaitOpen(ctx); err != nil {
		return err
	}
	return l.table.commit(claim{c.ID, held}, func() error {
		_, err := l.replica.Decide(l.reign, c)
		return err
	})
}

func (l localLeader) retaken(context.Context) error {
	l.report(l.member)
	return nil
}

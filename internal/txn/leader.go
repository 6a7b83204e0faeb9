package txn

import (
	"cmp"
	"context"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// leader is what a transaction asks of the leader of one term. It has a local form, which is the
// thing itself, and a remote form, which reaches that of another member.
type leader interface {
	acquire(ctx context.Context, request lockRequest) (grant, error)
	// release frees the locks beyond a claim. It waits for that only if some are left.
	release(c claim)
	commit(ctx context.Context, held int, c *command.Commit) error
	// retake takes locks of an earlier term again, and reports for each request whether it was granted.
	retake(ctx context.Context, requests []retakeRequest) ([]bool, error)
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
// lock epoch of the member that asked.
type grant struct {
	index    uint64
	revision mvcc.Revision // which only members of protocol version 1 use
	epoch    int64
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
		if err := l.admit(ctx, request); err != nil {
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
	if request.retakes && err == nil {
		l.noteRetakeProgress(l.member)
	}
	// In a later term, what has been applied says nothing about these locks.
	applied := l.replica.Applied()
	// Read the epoch after taking the locks, not before. We change a member's epoch before giving its
	// locks to anyone else, so an unchanged one proves that nobody has had those it takes again.
	epoch, epochErr := l.epochOf(l.member)
	if l.reign.Context().Err() != nil || applied.Term != l.reign.Term {
		return grant{}, coreerr.ErrNotLeader
	}
	g := grant{index: applied.Index, revision: applied.Revision, epoch: epoch, passed: passed}
	if request.barrier && l.connected != nil {
		// The call has reached this office, so its sender was in this term too.
		commit, confirmed := l.replica.ConfirmWith(l.member, l.reign.Term)
		g.index, g.barrier = max(g.index, commit), confirmed
	}
	return g, cmp.Or(err, epochErr)
}

func (l localLeader) release(c claim) { l.table.release(context.Background(), c) }

func (l localLeader) commit(ctx context.Context, held int, c *command.Commit) error {
	if err := l.awaitOpen(ctx); err != nil {
		return err
	}
	request := commitRequest{claim: claim{c.ID, held}, fenced: c.Fence != nil}
	// A member of version 1 never lets go of the locks of a commit that was refused.
	request.keepIfRefused = l.replica.State().Cluster().InUse() >= 2
	return l.table.commit(ctx, request, func() error {
		_, err := l.replica.Decide(l.reign, c)
		return err
	})
}

func (l localLeader) retake(ctx context.Context, requests []retakeRequest) ([]bool, error) {
	l.noteRetakeBegun(l.member)
	epoch, err := l.epochOf(l.member)
	if err != nil {
		return nil, err
	}
	granted := make([]bool, len(requests))
	for i, request := range requests {
		// Locks that were lost earlier must not stand in the way of those who have them now.
		if request.epoch != epoch {
			continue
		}
		granted[i], err = retakeOne(ctx, l, request)
		if err != nil {
			return nil, err
		}
	}
	return granted, nil
}

func (l localLeader) retaken(context.Context) error {
	l.noteRetakeDone(l.member)
	return nil
}

package lockmgr

import (
	"cmp"
	"context"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// endpoint is the server of one term, as a client reaches it: directly, or over the network (rpc.go).
type endpoint interface {
	acquire(ctx context.Context, request lockRequest) (grant, error)
	// release releases the locks beyond a claim. It waits for the server only if the claim keeps some.
	release(c claim)
	commit(ctx context.Context, held int, c *command.Commit) error
	// reacquire takes locks of an earlier term again, and reports for each request whether it was granted.
	reacquire(ctx context.Context, requests []reacquireRequest) ([]bool, error)
	// finishReacquire reports that the client has no more locks to reacquire.
	finishReacquire(ctx context.Context) error
	list(ctx context.Context) ([]LockState, error)
}

// claim is a transaction's view of its locks: its owner id in the table, and how many it holds. Each
// call carries one. Whatever the table has beyond that number was granted to a call that the
// transaction gave up on, and is released.
type claim struct {
	id   command.TxnID
	held int
}

type lockRequest struct {
	claim
	session command.TxnID
	wait    WaitPolicy
	// reacquires is set for locks that were held in an earlier term.
	reacquires bool
	// barrier asks for a grant that is a read barrier too, if that needs no third member.
	barrier bool
	// lastIfFree has the last lock skipped if another holds it.
	lastIfFree bool
	locks      []Lock
	// seen is the revision that the client had applied, for firstFree.
	seen mvcc.Revision
}

// grant is how far the server had applied when it granted some locks, and the client's lock epoch.
type grant struct {
	index    uint64
	revision mvcc.Revision // Only members of protocol version 1 use it.
	epoch    int64
	// skipped counts the locks before the one that firstFree took, or is 1 if lastIfFree skipped one.
	skipped int
	// barrier is set if index is a commit index that a quorum has confirmed since the request.
	barrier bool
}

// localEndpoint is this member's server, bound to one client.
type localEndpoint struct {
	*server
	member uint64
	// connection ends when the client's connection does. It is nil for this member's own client.
	connection context.Context
}

func (e localEndpoint) acquire(ctx context.Context, request lockRequest) (grant, error) {
	if !request.reacquires {
		if err := e.admit(ctx, request); err != nil {
			return grant{}, err
		}
	}
	if e.connection != nil {
		e.releaseOnDisconnect(e.connection, e.member)
	}
	a := acquisition{lockRequest: request, connection: e.connection}
	if request.wait == firstFree {
		a.stale = e.writtenAfter(request.seen)
	}
	err := e.runAcquisition(ctx, &a)
	if request.reacquires && err == nil {
		e.noteReacquireProgress(e.member)
	}
	applied := e.group.Applied()
	// Read the epoch after taking the locks, not before. We raise a member's epoch before giving its
	// locks to anyone else, so an unchanged one proves that nobody has had those that it reacquires.
	epoch, epochErr := e.epochOf(e.member)
	// Once a later term has begun, others may have had these locks from its leader.
	if e.term.Context().Err() != nil || applied.Term != e.term.Number {
		return grant{}, coreerr.ErrNotLeader
	}
	g := grant{index: applied.Index, revision: applied.Revision, epoch: epoch, skipped: a.skipped}
	if request.barrier && e.connection != nil {
		// The call names this term, so its sender was in this term after its read began.
		commit, confirmed := e.term.ConfirmWith(e.member)
		g.index = max(g.index, commit)
		g.barrier = confirmed
	}
	return g, cmp.Or(err, epochErr)
}

func (e localEndpoint) release(c claim) { e.table.release(context.Background(), c) }

func (e localEndpoint) commit(ctx context.Context, held int, c *command.Commit) error {
	if err := e.awaitOpen(ctx); err != nil {
		return err
	}
	request := commitRequest{
		claim: claim{c.ID, held}, needsSessionLocks: c.SessionEpoch != nil,
		// A member of protocol version 1 never releases the locks of a commit that was refused.
		keepIfRefused: e.group.State().Cluster().VersionInUse() >= 2,
	}
	for {
		o, earlierCall, err := e.table.beginCommit(ctx, request)
		if earlierCall != nil {
			<-earlierCall
			continue
		}
		if err == nil {
			_, err = e.term.Propose(c)
			e.table.endCommit(o, request, err)
		}
		return err
	}
}

func (e localEndpoint) reacquire(ctx context.Context, requests []reacquireRequest) ([]bool, error) {
	e.noteReacquireBegun(e.member)
	epoch, err := e.epochOf(e.member)
	if err != nil {
		return nil, err
	}
	granted := make([]bool, len(requests))
	for i, request := range requests {
		// Locks that were lost in an earlier epoch must not keep out those who hold them now.
		if request.epoch != epoch {
			continue
		}
		granted[i], err = reacquireOne(ctx, e, request)
		if err != nil {
			return nil, err
		}
	}
	return granted, nil
}

func (e localEndpoint) finishReacquire(context.Context) error {
	e.noteReacquireDone(e.member)
	return nil
}

func (e localEndpoint) list(ctx context.Context) ([]LockState, error) {
	if err := e.awaitOpen(ctx); err != nil {
		return nil, err
	}
	return e.table.list(), nil
}

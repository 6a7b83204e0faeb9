package lockmgr

import (
	"context"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
)

type commitRequest struct {
	claim
	// needsSessionLocks is set if the commit relies on its session's session-level locks too.
	needsSessionLocks bool
	// keepIfRefused leaves an owner its locks after its commit is refused, until it releases them.
	// Otherwise this could happen:
	//
	//  1. The leader refuses the commit before it reaches the log, say for lack of space, and gives
	//     its locks to another transaction.
	//  2. The leader dies, and its reply is lost.
	//  3. The owner finds no trace of its commit in the log, and sends it to the next leader, which
	//     accepts it although the locks were not held without a break.
	keepIfRefused bool
}

// beginCommit marks an owner as committing, if its claim still holds. The caller then proposes the
// commit, and calls endCommit.
//
// If the same commit is under way from an earlier call, over a connection that has since broken, it
// returns a channel instead. The caller waits for that to close, and tries again.
func (t *table) beginCommit(ctx context.Context, c commitRequest) (o *owner, earlierCall <-chan struct{}, err error) {
	t.mu.Lock()
	defer t.unlock()
	if o := t.owners[c.id]; o != nil && o.committing != nil {
		return nil, o.committing, nil
	}
	// A call that was canceled may arrive after its session has released its session-level locks.
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	if o, err = t.ownerLocked(c.claim); err != nil {
		return nil, nil, err
	}
	if o.refusal != nil {
		return nil, nil, o.refusal
	}
	o.committing = make(chan struct{})
	if c.needsSessionLocks {
		if t.sessionCommits[o.session] == nil {
			t.sessionCommits[o.session] = &sessionCommits{}
		}
		t.sessionCommits[o.session].count++
	}
	return o, nil, nil
}

// endCommit takes the result of the proposal, and releases the locks if it took effect. A commit that
// is superseded, or cut short by the end of the term, keeps them.
func (t *table) endCommit(o *owner, c commitRequest, result error) {
	t.mu.Lock()
	defer t.unlock()
	if t.owners[o.id] != o || o.count != c.held {
		assert.Failf("owner %v began its commit with %d locks, and ends it with %d", o.id, c.held, o.count)
	}
	close(o.committing)
	o.committing = nil
	if !group.LeaderGone(result) {
		o.refusal = result
	}
	if o.orphaned || result == nil || o.refusal != nil && !c.keepIfRefused {
		t.forgetLocked(o)
	}
	if c.needsSessionLocks {
		t.endSessionCommitLocked(o.session)
	}
}

// sessionCommits is one session's commits under way that rely on its session-level locks. While there
// are any, those locks stay. Otherwise this could happen:
//
//  1. The session gives up on a commit whose outcome it cannot learn, and unlocks.
//  2. Another session gets the lock, and reads.
//  3. The commit takes effect, though the lock's next holder has not seen it.
type sessionCommits struct {
	count int
	// released holds the owners that the session has released meanwhile.
	released []*owner
}

func (t *table) endSessionCommitLocked(session command.TxnID) {
	commits := t.sessionCommits[session]
	commits.count--
	if commits.count > 0 {
		return
	}
	delete(t.sessionCommits, session)
	for _, o := range commits.released {
		// Its commit may have arrived after its release, and then it keeps its locks until that has ended.
		o.orphaned = true
		if o.committing == nil {
			t.forgetLocked(o)
		}
	}
}

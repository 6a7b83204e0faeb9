package txn

import (
	"context"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/replica"
)

type commitRequest struct {
	claim
	// fenced is set if the commit relies on its session's lasting locks too.
	fenced bool
	// keepIfRefused leaves the locks to an owner whose commit is refused, until it lets go. A refusal such
	// as that for lack of space never reaches the log. Should its reply be lost with this leader, the owner
	// finds the commit void and sends it to the next, so nobody else may have had its locks.
	keepIfRefused bool
}

// commit runs propose if the claim still holds, and frees the locks once it has taken effect. A commit
// that is void, or cut off by the end of the reign, keeps them.
func (t *lockTable) commit(ctx context.Context, c commitRequest, propose func() error) error {
	t.mu.Lock()
	// The same commit, sent again over a new connection, waits to see what becomes of the first.
	for o := t.owners[c.id]; o != nil && o.committing != nil; o = t.owners[c.id] {
		first := o.committing
		t.mu.Unlock()
		<-first
		t.mu.Lock()
	}
	// A call that was given up on may arrive after its session has let go of its lasting locks.
	if ctx.Err() != nil {
		t.mu.Unlock()
		return context.Cause(ctx)
	}
	o, err := t.ownerLocked(c.claim)
	if err == nil {
		err = o.refusal
	}
	if err != nil {
		t.mu.Unlock()
		return err
	}
	o.committing = make(chan struct{})
	if c.fenced {
		t.beginFencedLocked(o.party)
	}
	t.mu.Unlock()

	err = propose()
	t.mu.Lock()
	defer t.mu.Unlock()
	close(o.committing)
	o.committing = nil
	if !replica.LeaderGone(err) {
		o.refusal = err
	}
	if o.orphaned || err == nil || o.refusal != nil && !c.keepIfRefused {
		t.forgetLocked(o)
	}
	if c.fenced {
		t.endFencedLocked(o.party)
	}
	return err
}

// fencedCommits is one party's commits that rely on its lasting locks. A session may let go of those
// after a commit whose outcome it could not learn. Their next holder must see that commit, so they are
// freed only once it has ended.
type fencedCommits struct {
	count    int
	released []*owner
}

func (t *lockTable) beginFencedLocked(party command.TxnID) {
	if t.fenced[party] == nil {
		t.fenced[party] = &fencedCommits{}
	}
	t.fenced[party].count++
}

func (t *lockTable) endFencedLocked(party command.TxnID) {
	commits := t.fenced[party]
	commits.count--
	if commits.count > 0 {
		return
	}
	delete(t.fenced, party)
	for _, o := range commits.released {
		t.forgetLocked(o)
	}
}

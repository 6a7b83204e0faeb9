package group

import (
	"context"
	"sync/atomic"
)

// UnconfirmedRead is a read at the leader's commit index, made without asking a quorum. It is stale
// if the leader had been deposed without knowing it. So its caller must confirm it before anyone
// relies on it: with a read barrier and MayBeStale, or with a command that takes effect in the same
// term. The zero value stands for no read.
type UnconfirmedRead struct {
	term   *LeaderTerm
	number uint64
}

// unconfirmedReads numbers the unconfirmed reads of one term.
//
// Invariant: confirmed <= started.
type unconfirmedReads struct {
	// started is the number of the last read. Those up to confirmed are known not to be stale.
	started, confirmed atomic.Uint64
	// transfers counts the transfers of leadership under way. During one, no such read may start.
	transfers atomic.Int32
}

// StartUnconfirmedRead reports false if the term is known to be over, or leadership is being
// transferred. Otherwise the caller goes on with WaitCommitted, and then reads.
func (t *LeaderTerm) StartUnconfirmedRead() (read UnconfirmedRead, ok bool) {
	if !t.isCurrent() {
		return UnconfirmedRead{}, false
	}
	// Take a number first, and look for a transfer second. A transfer does the reverse: it first
	// counts itself, and then reads the last number. So if we see no transfer, any transfer that
	// follows will see our number, and confirm this read.
	number := t.reads.started.Add(1)
	return UnconfirmedRead{t, number}, t.reads.transfers.Load() == 0
}

// MayBeStale reports whether the read can no longer be confirmed, because its term has ended, and
// no transfer confirmed it before that. If it reports false after a read barrier, the read was not stale.
func (r UnconfirmedRead) MayBeStale() bool {
	return r.term != nil && !r.term.isCurrent() && r.number > r.term.reads.confirmed.Load()
}

// suspendUnconfirmedReads confirms all such reads so far with one quorum round, and allows no more
// until resume is called. That lets their transactions outlive a transfer of leadership.
func (t *LeaderTerm) suspendUnconfirmedReads(ctx context.Context) (resume func()) {
	t.reads.transfers.Add(1)
	started := t.reads.started.Load()
	ctx, cancel := context.WithTimeout(ctx, t.group.node.ElectionTimeout())
	defer cancel()
	if started > 0 && t.Confirm(ctx) == nil {
		t.reads.confirmed.Store(started)
	}
	return func() { t.reads.transfers.Add(-1) }
}

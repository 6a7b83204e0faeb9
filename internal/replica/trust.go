package replica

import (
	"context"
	"sync/atomic"
	"time"
)

// trustedReads numbers the reads that a reign has served without a round to a quorum.
type trustedReads struct {
	// started is the number of the last one. Those up to confirmed are known not to be stale.
	started, confirmed atomic.Uint64
	// handOvers counts the transfers of leadership under way, during which no read is trusted.
	handOvers atomic.Int32
}

// TrustedRead is a read at the leader's commit index, for which no quorum was asked. It is stale if
// the leader had been deposed without knowing it. The zero TrustedRead is none.
type TrustedRead struct {
	reign  *Reign
	number uint64
}

// TrustRead starts a trusted read, if this member believes that it leads in the given term and is
// not handing over.
func (r *Replica) TrustRead(term uint64) (read TrustedRead, ok bool) {
	reign := r.reign.Load()
	if reign == nil || reign.Term != term || !r.leadsIn(term) {
		return TrustedRead{}, false
	}
	// Take the number before looking for a hand-over, which does the reverse. Then a read that sees
	// no hand-over is among those that the hand-over confirms.
	number := reign.trusted.started.Add(1)
	return TrustedRead{reign, number}, reign.trusted.handOvers.Load() == 0
}

// MayBeStale reports whether a trusted read can no longer be confirmed, because its reign has ended
// without a hand-over. If it reports false after a Barrier, the read was not stale.
func (r *Replica) MayBeStale(read TrustedRead) bool {
	return read.reign != nil && !r.leadsIn(read.reign.Term) && read.number > read.reign.trusted.confirmed.Load()
}

func (r *Replica) leadsIn(term uint64) bool {
	leadership := r.node.Leadership()
	return leadership.Leader == r.ID() && leadership.Term == term
}

// suspendTrust confirms the trusted reads so far, and allows no more until resume is called. That
// lets their transactions outlive a transfer of leadership.
func (r *Replica) suspendTrust(ctx context.Context) (resume func()) {
	reign := r.reign.Load()
	if reign == nil {
		return func() {}
	}
	reign.trusted.handOvers.Add(1)
	started := reign.trusted.started.Load()
	ctx, cancel := context.WithTimeout(ctx, r.options.ElectionTimeout)
	defer cancel()
	if started > 0 && r.confirm(ctx, reign) == nil {
		reign.trusted.confirmed.Store(started)
	}
	return func() { reign.trusted.handOvers.Add(-1) }
}

// QuorumSeenAt returns when the latest Barrier began that a quorum has answered, whether or not this
// member has applied enough to let it pass.
func (r *Replica) QuorumSeenAt() time.Time {
	r.reads.mu.Lock()
	defer r.reads.mu.Unlock()
	return r.reads.confirmedDeadline.Add(-r.RequestTimeout())
}

// ElectionTimeout is the unit of all waits for a member that has fallen silent.
func (r *Replica) ElectionTimeout() time.Duration { return r.options.ElectionTimeout }

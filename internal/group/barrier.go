package group

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
)

// maxReaders bounds the readers that pile up while the cluster does not answer.
const maxReaders = 32 << 10

// barrier makes readers wait until this member has applied enough.
//
// All readers that arrive while one ReadIndex request is in flight form a batch, and share the next
// request. None may join the one in flight, or this could happen:
//
//  1. The leader answers the request with its commit index, 10. The answer is slow to arrive.
//  2. A write is committed at index 11, and acknowledged to its client.
//  3. That client reads here, joins the request, and is served at index 10, without its own write.
type barrier struct {
	node *node.Node
	raft *consensus.Driver
	// applied is the state that all subscribers have seen. Its index never falls.
	applied atomic.Pointer[state.Summary]

	mu sync.Mutex
	// A batch moves through these in order: it gathers readers, its index is requested, and it waits
	// for that index to be applied. More than one is requested only if requests go unanswered.
	gathering          *readBatch
	requested, waiting []*readBatch
	// readers counts those in gathering and requested.
	readers int
	// lastRequest is the number of the last ReadIndex request, sent at requestedAt to requestedOf.
	lastRequest uint64
	requestedAt time.Time
	requestedOf *consensus.Leadership
	stopped     bool
	// confirmedStart is when the last batch to get its index began to gather.
	confirmedStart time.Time
}

// readBatch is readers that wait for the same entry: the first at or after both index and term.
type readBatch struct {
	index, term uint64
	readers     int
	// firstRequest is the first request that was sent after the last reader had joined.
	firstRequest uint64
	start        time.Time
	done         chan struct{}
	err          error
}

func newReadBatch() *readBatch { return &readBatch{start: time.Now(), done: make(chan struct{})} }

func (r *readBatch) reached(applied *state.Summary) bool {
	return applied.Index >= r.index && applied.Term >= r.term
}

func (r *readBatch) finish(err error) {
	r.err = err
	close(r.done)
}

func (r *readBatch) wait(ctx context.Context) error {
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// pass joins the batch that is gathering, and waits with it.
func (b *barrier) pass(ctx context.Context) error {
	b.mu.Lock()
	if b.stopped {
		b.mu.Unlock()
		return coreerr.ErrStopped
	}
	if b.readers >= maxReaders {
		b.mu.Unlock()
		return coreerr.ErrOverloaded
	}
	if b.gathering == nil {
		b.gathering = newReadBatch()
	}
	batch := b.gathering
	batch.readers++
	b.readers++
	b.requestIfIdleAndUnlock()
	return batch.wait(ctx)
}

func (b *barrier) waitApplied(ctx context.Context, index, term uint64) error {
	if applied := b.applied.Load(); applied.Index >= index && applied.Term >= term {
		return nil
	}
	batch := newReadBatch()
	batch.index = index
	batch.term = term
	b.mu.Lock()
	b.awaitIndexLocked(batch)
	b.mu.Unlock()
	return batch.wait(ctx)
}

// awaitIndexLocked takes a batch whose index is known.
func (b *barrier) awaitIndexLocked(batch *readBatch) {
	switch {
	case b.stopped:
		batch.finish(coreerr.ErrStopped)
	case batch.reached(b.applied.Load()):
		batch.finish(nil)
	default:
		b.waiting = append(b.waiting, batch)
	}
}

// requestIfIdleAndUnlock sends a request for the gathering batch, unless one is in flight.
func (b *barrier) requestIfIdleAndUnlock() {
	if len(b.requested) > 0 || b.gathering == nil {
		b.mu.Unlock()
		return
	}
	b.requestAndUnlock()
}

// requestAndUnlock sends a ReadIndex request, which serves all batches that have no index yet.
func (b *barrier) requestAndUnlock() {
	b.lastRequest++
	if batch := b.gathering; batch != nil {
		batch.firstRequest = b.lastRequest
		b.requested = append(b.requested, batch)
		b.gathering = nil
	}
	b.requestedAt = time.Now()
	b.requestedOf = b.raft.Leadership()
	id := binary.BigEndian.AppendUint64(b.requestPrefix(), b.lastRequest)
	hasLeader := b.requestedOf.Leader != 0
	// Unlock first: if this is the only voter, ReadIndex calls confirm before it returns.
	b.mu.Unlock()
	if hasLeader {
		b.raft.ReadIndex(id)
	}
}

// requestPrefix keeps requests apart from those of other members, and of earlier starts of this one.
func (b *barrier) requestPrefix() []byte {
	id := binary.BigEndian.AppendUint64(make([]byte, 0, 24), b.node.ID())
	return binary.BigEndian.AppendUint64(id, b.node.Incarnation())
}

// confirm takes the answer to a request, for the batches that were complete before that was sent.
func (b *barrier) confirm(read raft.ReadState) {
	var request uint64 // stays 0, which serves no batch, if the answer is not to a request of ours
	if number, ours := bytes.CutPrefix(read.RequestCtx, b.requestPrefix()); ours && len(number) == 8 {
		request = binary.BigEndian.Uint64(number)
	}
	b.mu.Lock()
	for len(b.requested) > 0 && b.requested[0].firstRequest <= request {
		batch := b.requested[0]
		b.requested = slices.Delete(b.requested, 0, 1)
		b.readers -= batch.readers
		// Wait for an entry of the current term too. A sole voter answers with its commit index even
		// before it has committed anything in its term. After a crash that index can be too low,
		// because it is not synced each time that it moves.
		batch.index = read.Index
		batch.term = b.raft.Leadership().Term
		b.confirmedStart = batch.start
		b.awaitIndexLocked(batch)
	}
	b.requestIfIdleAndUnlock()
}

func (b *barrier) lastQuorum() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.confirmedStart
}

// advance releases the readers that have waited for a state. Only the applier calls it.
func (b *barrier) advance(applied *state.Summary) {
	before := b.applied.Swap(applied)
	if applied.Index < before.Index || applied.Term < before.Term {
		assert.Failf("entry %d of term %d is applied after entry %d of term %d", applied.Index, applied.Term, before.Index, before.Term)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.finishWaitingLocked(nil, func(batch *readBatch) bool { return batch.reached(applied) })
}

// tick times out readers, and sends a new request if the last one may have been lost.
func (b *barrier) tick(leadership *consensus.Leadership, now time.Time) {
	b.mu.Lock()
	b.failLocked(coreerr.ErrTimeout, func(batch *readBatch) bool { return now.Sub(batch.start) > b.node.RequestTimeout() })
	mayBeLost := b.requestedOf != leadership || now.Sub(b.requestedAt) > 2*b.node.Heartbeat()
	if len(b.requested) > 0 && mayBeLost {
		b.requestAndUnlock()
		return
	}
	b.requestIfIdleAndUnlock()
}

// stop fails all readers, present and future.
func (b *barrier) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopped = true
	b.failLocked(coreerr.ErrStopped, func(*readBatch) bool { return true })
	assert.That(b.readers == 0, "%d readers are counted, and in no batch", b.readers)
}

func (b *barrier) finishWaitingLocked(err error, matches func(*readBatch) bool) {
	b.waiting = slices.DeleteFunc(b.waiting, func(batch *readBatch) bool {
		if !matches(batch) {
			return false
		}
		batch.finish(err)
		return true
	})
}

// failLocked fails the matching batches, whichever step they are at.
func (b *barrier) failLocked(err error, matches func(*readBatch) bool) {
	b.finishWaitingLocked(err, matches)
	failIfMatching := func(batch *readBatch) bool {
		if batch == nil || !matches(batch) {
			return false
		}
		batch.finish(err)
		b.readers -= batch.readers
		return true
	}
	b.requested = slices.DeleteFunc(b.requested, failIfMatching)
	if failIfMatching(b.gathering) {
		b.gathering = nil
	}
}

package replica

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/state"
)

// maxReaders bounds the readers that pile up while the cluster does not answer.
const maxReaders = 32 << 10

// reads makes readers wait until this member has applied enough.
//
// All readers that arrive while one ReadIndex is under way share the next. None may join the one
// under way: the leader may have fixed its index before a write that the newcomer must see.
type reads struct {
	replica *Replica
	// applied is the state that every part of the member has been told of.
	applied atomic.Pointer[state.Summary]

	mu sync.Mutex
	// A wait is gathering readers, then asking for its index, and then waiting to reach it. More
	// than one is asking only if requests go unanswered.
	gathering       *wait
	asking, waiting []*wait
	// readers counts those that are gathering or asking.
	readers     int
	lastRequest uint64
	askedAt     time.Time
	askedOf     *consensus.Leadership
	stopped     bool
	// confirmedDeadline is that of the last wait to get its index.
	confirmedDeadline time.Time
}

// wait ends when an entry at or after both index and term has been applied.
type wait struct {
	index, term uint64
	readers     int
	// firstRequest is the first that was sent after its last reader had come.
	firstRequest uint64
	deadline     time.Time
	done         chan struct{}
	err          error
}

func (s *reads) newWait() *wait {
	return &wait{deadline: time.Now().Add(s.replica.RequestTimeout()), done: make(chan struct{})}
}

func (w *wait) reached(applied *state.Summary) bool {
	return applied.Index >= w.index && applied.Term >= w.term
}

func (w *wait) end(err error) {
	w.err = err
	close(w.done)
}

func (w *wait) await(ctx context.Context) error {
	select {
	case <-w.done:
		return w.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Barrier returns once this member's state holds every write that was acknowledged, anywhere,
// before the call.
func (r *Replica) Barrier(ctx context.Context) error {
	if r.alone() {
		return nil
	}
	s := &r.reads
	s.mu.Lock()
	if s.stopped {
		s.mu.Unlock()
		return coreerr.ErrStopped
	}
	if s.readers >= maxReaders {
		s.mu.Unlock()
		return coreerr.ErrOverloaded
	}
	if s.gathering == nil {
		s.gathering = s.newWait()
	}
	w := s.gathering
	w.readers++
	s.readers++
	s.askNextAndUnlock()
	return w.await(ctx)
}

// alone reports whether this is the only member, and has replayed its log. Then nothing can have
// been acknowledged or read that it has not applied.
func (r *Replica) alone() bool {
	reign := r.reign.Load()
	return reign != nil && len(r.machine.Cluster().Members) == 1 && reign.ctx.Err() == nil && r.ctx.Err() == nil
}

// AwaitCommitted returns once this member has applied all that it knows to be committed. On a leader
// that is a barrier, unless it has been deposed without knowing.
func (r *Replica) AwaitCommitted(ctx context.Context) error {
	return r.AwaitApplied(ctx, r.node.Commit(), 0)
}

// AwaitApplied returns once this member has applied an entry at or after both index and term.
func (r *Replica) AwaitApplied(ctx context.Context, index, term uint64) error {
	s := &r.reads
	if applied := s.applied.Load(); applied.Index >= index && applied.Term >= term {
		return nil
	}
	w := s.newWait()
	w.index, w.term = index, term
	s.mu.Lock()
	s.park(w)
	s.mu.Unlock()
	return w.await(ctx)
}

// Applied describes the state as of the last entry whose effects have been handed out.
func (r *Replica) Applied() *state.Summary { return r.reads.applied.Load() }

func (s *reads) park(w *wait) {
	switch {
	case s.stopped:
		w.end(coreerr.ErrStopped)
	case w.reached(s.applied.Load()):
		w.end(nil)
	default:
		s.waiting = append(s.waiting, w)
	}
}

// askNextAndUnlock starts the next round if none is under way.
func (s *reads) askNextAndUnlock() {
	if len(s.asking) > 0 || s.gathering == nil {
		s.mu.Unlock()
		return
	}
	s.askAndUnlock()
}

// askAndUnlock lets go of the lock first, since a lone voter answers from within the call.
func (s *reads) askAndUnlock() {
	r := s.replica
	s.lastRequest++
	if w := s.gathering; w != nil {
		w.firstRequest = s.lastRequest
		s.asking, s.gathering = append(s.asking, w), nil
	}
	s.askedAt, s.askedOf = time.Now(), r.node.Leadership()
	id := binary.BigEndian.AppendUint64(s.requestPrefix(), s.lastRequest)
	hasLeader := s.askedOf.Leader != 0
	s.mu.Unlock()
	if hasLeader {
		r.node.ReadIndex(id)
	}
}

// requestPrefix keeps requests apart from those of other members, and of earlier starts of this one.
func (s *reads) requestPrefix() []byte {
	id := binary.BigEndian.AppendUint64(make([]byte, 0, 24), s.replica.ID())
	return binary.BigEndian.AppendUint64(id, s.replica.Incarnation())
}

func (s *reads) confirm(read raft.ReadState) {
	number, ours := bytes.CutPrefix(read.RequestCtx, s.requestPrefix())
	s.mu.Lock()
	for ours && len(number) == 8 && len(s.asking) > 0 && binary.BigEndian.Uint64(number) >= s.asking[0].firstRequest {
		w := s.asking[0]
		// A lone voter gives its commit index even before it has committed anything in its term,
		// when a crash may have set that index back.
		w.index, w.term = read.Index, s.replica.node.Leadership().Term
		s.asking, s.readers = slices.Delete(s.asking, 0, 1), s.readers-w.readers
		s.confirmedDeadline = w.deadline
		s.park(w)
	}
	s.askNextAndUnlock()
}

func (s *reads) advance(applied *state.Summary) {
	s.applied.Store(applied)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endWaiting(nil, func(w *wait) bool { return w.reached(applied) })
}

func (s *reads) endWaiting(err error, ends func(*wait) bool) {
	s.waiting = slices.DeleteFunc(s.waiting, func(w *wait) bool {
		if !ends(w) {
			return false
		}
		w.end(err)
		return true
	})
}

// review times out readers, and asks again if the request may have been lost.
func (s *reads) review(leadership *consensus.Leadership) {
	now := time.Now()
	s.mu.Lock()
	s.endAll(coreerr.ErrTimeout, func(w *wait) bool { return now.After(w.deadline) })
	if len(s.asking) > 0 && (s.askedOf != leadership || now.Sub(s.askedAt) > 2*s.replica.options.Heartbeat) {
		s.askAndUnlock()
		return
	}
	s.askNextAndUnlock()
}

func (s *reads) endAll(err error, ends func(*wait) bool) {
	s.endWaiting(err, ends)
	endRound := func(w *wait) bool {
		if w == nil || !ends(w) {
			return false
		}
		w.end(err)
		s.readers -= w.readers
		return true
	}
	s.asking = slices.DeleteFunc(s.asking, endRound)
	if endRound(s.gathering) {
		s.gathering = nil
	}
}

// abandonAll ends every wait, now and to come, because the member has stopped.
func (s *reads) abandonAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	s.endAll(coreerr.ErrStopped, func(*wait) bool { return true })
}

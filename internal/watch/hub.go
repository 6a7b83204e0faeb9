// Package watch carries committed changes of keys out to watchers.
//
// What a watcher has yet to be sent comes in two parts, one after the other:
//
//	next ... backlog's end | queued ... the hub's revision
//	   read from the store | encoded once, and shared
//
// Every watcher is matched against every new event, and queues those it wants. One that starts in
// the past has a backlog to read first. When a stream's client does not keep up, the stream's queues
// are dropped and turned into backlog, so it costs bounded memory and nobody waits for it.
//
// Invariants:
//
//   - A watcher gets its events in order, once, with no gap, or else is told that they are compacted.
//   - No revision is split between responses, other than in fragments.
//   - No response carries a revision that its watcher has not been sent everything up to.
package watch

import (
	"runtime"
	"sync"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// eventBytes is an event's place in the queue of one watcher.
const eventBytes = 48

const maxWindowBytes = 64 << 20

// Hub knows all the watchers of one member.
type Hub struct {
	store *mvcc.Store
	pool  *memory.Pool
	// windowBytes bounds the queued events of all streams together. Streams share their events, so it
	// is not a sum: a stream's queues are dropped once the hub has queued this much since the oldest of them.
	windowBytes int64
	// readers has a place for each stream that reads its backlog from the store. A reader holds blocks and
	// an event that nobody has paid for yet, and more of them than processors would be no faster.
	readers chan struct{}

	outbox outbox

	// mu guards the streams and their watchers too.
	mu sync.Mutex
	// revision is the last one published.
	revision mvcc.Revision
	index    index
	streams  map[*Stream]struct{}
	// behind counts the watchers that have a backlog.
	watchers, behind int
	// producedBytes counts the memory of all events so far, and was sweptBytes when the streams were last checked.
	producedBytes, sweptBytes int64
	// refusal, while it is set, ends every stream.
	refusal error
}

// NewHub starts from a store at the given revision.
func NewHub(store *mvcc.Store, pool *memory.Pool, revision mvcc.Revision) *Hub {
	return &Hub{
		store: store, pool: pool, windowBytes: min(pool.Budget()/32, maxWindowBytes),
		readers:  make(chan struct{}, runtime.GOMAXPROCS(0)),
		revision: revision, index: newIndex(), streams: map[*Stream]struct{}{},
	}
}

// Counts returns the number of watchers, and of those that are catching up from the store.
func (h *Hub) Counts() (watchers, behind int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.watchers, h.behind
}

// Refuse has all streams end with an error, new ones too, until it is called with nil.
func (h *Hub) Refuse(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refusal = err
	if err == nil {
		return
	}
	for s := range h.streams {
		s.wake.Raise()
	}
}

// Publish hands out the events of all revisions since the last call, which the store must already show.
// It may do so after it has returned, but before it serves any later request of a client.
func (h *Hub) Publish(revision mvcc.Revision, events []mvcc.Event) {
	switch taken, isFirst := h.outbox.offer(revision, events, h.windowBytes/outboxShare); {
	case isFirst:
		go h.upToDate(func() {})
	case !taken:
		h.upToDate(func() { h.fanOutLocked(revision, events) })
	}
}

// upToDate does some work under the mutex, once the hub has handed out all that has been published.
func (h *Hub) upToDate(work func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.outbox.take() {
		h.fanOutLocked(p.revision, p.events)
	}
	work()
}

func (h *Hub) fanOutLocked(revision mvcc.Revision, events []mvcc.Event) {
	if revision < h.revision {
		assert.Failf("revision %d is published after %d", revision, h.revision)
	}
	if assert.Costly {
		checkEvents(events, h.revision, revision)
		defer h.checkCountsLocked()
	}
	h.revision = revision
	deliveries := 0
	for i := 0; i < len(events) && h.watchers > 0; i++ {
		event := &events[i]
		var encoded encodings
		h.index.eachWatcherOf(event.Key, func(w *watcher) {
			if event.Record.Mod <= max(w.next-1, w.backlogEnd) || !w.wants(event.Deleted) {
				return
			}
			w.stream.queue(w, Event{event.Record.Mod, encoded.of(w, func() *mvcc.Event { return event })})
			h.producedBytes += eventBytes
			deliveries++
		})
		h.producedBytes += int64(encoded.bytes())
		if h.producedBytes-h.sweptBytes > h.windowBytes/4 {
			h.sweepLocked()
		}
	}
	h.outbox.noteDeliveries(deliveries)
}

// sweepLocked turns the queues that have left the window into backlog.
func (h *Hub) sweepLocked() {
	h.sweptBytes = h.producedBytes
	for s := range h.streams {
		if s.queuedBytes > 0 && h.producedBytes-s.queuedSince > h.windowBytes {
			s.dropQueues()
		}
	}
}

// Skip moves to a revision whose events were never published, as after a snapshot.
func (h *Hub) Skip(revision mvcc.Revision) {
	h.upToDate(func() {
		published := h.revision
		h.revision = revision
		for s := range h.streams {
			for _, w := range s.watchers {
				s.fallBehind(w, published+1)
			}
		}
	})
}

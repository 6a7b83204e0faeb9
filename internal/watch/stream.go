package watch

import (
	"context"
	"errors"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wakeup"
)

// AllWatchers is the id of a response that is about the whole stream, or about no watcher.
const AllWatchers = -1

// maxNotices bounds the answers that wait for a client which sends requests and reads nothing.
const maxNotices = 1 << 16

// ErrNotReading ends a stream whose client has let too many answers pile up.
var ErrNotReading = errors.New("the client sends watch requests and does not read the answers")

// Response is a WatchResponse, less what the etcd API adds.
type Response struct {
	WatchID int64
	// Revision is for the header.
	Revision          mvcc.Revision
	Created, Canceled bool
	CancelReason      string
	CompactRevision   mvcc.Revision
	Events            []Event
	// Fragment is whether the watcher allows the etcd API to send the events in several messages.
	Fragment bool
}

// Stream is the watchers of one client stream. One goroutine calls Next, and any may call the rest.
type Stream struct {
	hub  *Hub
	wake wakeup.Signal

	watchers map[int64]*watcher
	nextID   int64
	notices  []Response
	// ready holds the watchers with queued events and no backlog, and behind those with a backlog.
	ready, behind []*watcher
	queuedBytes   int
	// queuedSince is the hub's producedBytes when the queues were last empty.
	queuedSince   int64
	wantsProgress bool
	wantsPeriodic bool

	// held is the watchers' memory.
	account *memory.Account
	held    memory.Reservation

	// These belong to the goroutine that calls Next. sending is the memory of the responses, and of their messages.
	responses      []Response
	sendingAccount *memory.Account
	sending        memory.Reservation
}

type watcher struct {
	id     int64
	stream *Stream
	span   mvcc.Span
	single bool
	slot   int // in the index

	previous, fragment, periodic bool
	noPuts, noDeletes            bool
	// start is the revision that the client asked for, or 0.
	start mvcc.Revision

	// The watcher has yet to be sent the revisions from next on. Those up to backlogEnd must be read
	// from the store.
	next, backlogEnd mvcc.Revision
	queued           []Event
	// lastSent is the revision of the last event sent.
	lastSent mvcc.Revision
	// active is whether events went out since the last periodic notice was due.
	active, canceled bool
}

func (w *watcher) wants(deleted bool) bool { return deleted && !w.noDeletes || !deleted && !w.noPuts }
func (w *watcher) isBehind() bool          { return w.backlogEnd >= w.next }

// watcherBytes is a watcher with its places in the stream and the index, and the notice of its creation.
const watcherBytes = 512

func (w *watcher) bytes() int { return watcherBytes + 2*len(w.span.Start) + len(w.span.End) }

// NewStream opens a stream, which must be closed.
func (h *Hub) NewStream() *Stream {
	s := &Stream{hub: h, wake: wakeup.NewSignal(), watchers: map[int64]*watcher{}}
	s.account = h.pool.Open(memory.Etcd)
	s.held = s.account.Reserve("one more watcher")
	s.sendingAccount = h.pool.Open(memory.Etcd)
	s.sending = s.sendingAccount.Reserve("the events to send")
	s.locked(func() { h.streams[s] = struct{}{} })
	return s
}

// request makes a change that the client asked for, and that is answered. With too many answers
// unread it is dropped instead, and Next ends the stream.
func (s *Stream) request(change func()) {
	s.locked(func() {
		if len(s.notices) <= maxNotices {
			change()
		}
	})
}

// locked makes a change, and has Next look at it.
func (s *Stream) locked(change func()) {
	s.hub.upToDate(change)
	s.wake.Raise()
}

// Close drops the stream's watchers. Next must have returned.
func (s *Stream) Close() {
	s.locked(func() {
		for _, w := range s.watchers {
			s.drop(w)
		}
		delete(s.hub.streams, s)
		s.account.Close()
	})
	s.sendingAccount.Close()
}

// Create adds a watcher, or answers that it cannot.
func (s *Stream) Create(request *pb.WatchCreateRequest) {
	key := request.Key
	if len(key) == 0 {
		key = []byte{0}
	}
	w := &watcher{
		id: request.WatchId, stream: s, span: mvcc.EtcdSpan(key, request.RangeEnd), single: len(request.RangeEnd) == 0,
		previous: request.PrevKv, fragment: request.Fragment, periodic: request.ProgressNotify,
		noPuts:    slices.Contains(request.Filters, pb.WatchCreateRequest_NOPUT),
		noDeletes: slices.Contains(request.Filters, pb.WatchCreateRequest_NODELETE),
		start:     mvcc.Revision(request.StartRevision),
	}
	// Start after the store's revision, which may be ahead of the hub's. Otherwise this could happen:
	//
	//  1. The applier commits revision 5, and a client reads at 5.
	//  2. The client starts a watcher "from now", while the hub is still at 4.
	//  3. The hub publishes 5, and the client gets a change that it has already read.
	var visible mvcc.Revision
	if view, err := s.hub.store.View(); err == nil {
		visible = view.Revision()
		view.Release()
	}
	s.request(func() {
		switch {
		case w.start < 0:
			s.refuse(coreerr.ErrCompacted.Error())
		case w.span.Empty():
			s.refuse("mvcc: watcher range is empty")
		case w.id != 0 && s.watchers[w.id] != nil:
			s.refuse("mvcc: duplicate watch ID provided on the WatchStream")
		default:
			s.add(w, max(visible, s.hub.revision))
		}
	})
}

func (s *Stream) add(w *watcher, now mvcc.Revision) {
	if err := s.held.GrowNow(w.bytes()); err != nil {
		s.refuse("quorate: out of memory: " + err.Error())
		return
	}
	if w.id == 0 {
		for s.watchers[s.nextID] != nil {
			s.nextID++
		}
		w.id = s.nextID
		s.nextID++
	}
	s.watchers[w.id] = w
	s.hub.index.add(w)
	s.hub.watchers++
	s.notices = append(s.notices, Response{WatchID: w.id, Revision: now, Created: true})
	w.next = w.start
	if w.start == 0 {
		w.next = now + 1
	}
	s.fallBehind(w, w.next)
}

// Refuse answers a request to create a watcher that the etcd API has turned down.
func (s *Stream) Refuse(reason string) { s.request(func() { s.refuse(reason) }) }

func (s *Stream) refuse(reason string) {
	s.notices = append(s.notices, Response{
		WatchID: AllWatchers, Revision: s.hub.revision, Created: true, Canceled: true, CancelReason: reason,
	})
}

// Cancel ends a watcher. An unknown id gets no answer.
func (s *Stream) Cancel(id int64) {
	s.request(func() {
		if w := s.watchers[id]; w != nil {
			s.drop(w)
			s.notices = append(s.notices, Response{WatchID: id, Revision: s.hub.revision, Canceled: true})
		}
	})
}

func (s *Stream) drop(w *watcher) {
	if w.isBehind() {
		s.hub.behind--
	}
	s.takeQueued(w)
	s.held.Shrink(w.bytes())
	w.canceled = true
	delete(s.watchers, w.id)
	s.hub.index.remove(w)
	s.hub.watchers--
}

// RequestProgress asks for one notice that covers all the stream's watchers, once none is behind.
func (s *Stream) RequestProgress() { s.locked(func() { s.wantsProgress = true }) }

// NotifyIdle sends a progress notice to each watcher that asked for them, is not behind, and has
// had no event since the last call.
func (s *Stream) NotifyIdle() { s.locked(func() { s.wantsPeriodic = true }) }

func (s *Stream) queue(w *watcher, e Event) {
	if len(w.queued) == 0 && !w.isBehind() {
		s.ready = append(s.ready, w)
		s.wake.Raise()
	}
	if s.queuedBytes == 0 {
		s.queuedSince = s.hub.producedBytes
	}
	w.queued = append(w.queued, e)
	s.queuedBytes += len(e.Field)
}

func (s *Stream) dropQueues() {
	for _, w := range s.watchers {
		if len(w.queued) > 0 {
			s.fallBehind(w, w.queued[0].Revision)
		}
	}
	s.ready = nil
}

func (s *Stream) takeQueued(w *watcher) []Event {
	queued := w.queued
	w.queued = nil
	s.queuedBytes -= queuedBytes(queued)
	return queued
}

func queuedBytes(events []Event) (bytes int) {
	for _, e := range events {
		bytes += len(e.Field)
	}
	return bytes
}

// fallBehind drops a watcher's queued events, and has it read them from the store instead. If it has
// neither a backlog nor a queue, its backlog starts at the given revision.
func (s *Stream) fallBehind(w *watcher, from mvcc.Revision) {
	queued := s.takeQueued(w)
	if w.isBehind() {
		w.backlogEnd = s.hub.revision
		return
	}
	if len(queued) > 0 {
		from = queued[0].Revision
	}
	w.next = max(w.next, from)
	w.backlogEnd = s.hub.revision
	if w.isBehind() {
		s.behind = append(s.behind, w)
		s.hub.behind++
		s.wake.Raise()
	}
}

// Next waits for responses, which must be sent in order. They are valid, and there is memory for one
// copy of them, until it is called again.
func (s *Stream) Next(ctx context.Context) ([]Response, error) {
	for {
		clear(s.responses)
		s.responses = s.responses[:0]
		s.sending.Free()
		behind, err := s.gather()
		if err == nil && len(behind) > 0 {
			err = s.catchUp(ctx, behind)
		}
		if err != nil || len(s.responses) > 0 {
			return s.responses, err
		}
		if len(behind) > 0 && ctx.Err() == nil {
			continue
		}
		s.sending.Free()
		s.sendingAccount.Close() // Many streams are idle, and each would keep its slack.
		select {
		case <-s.wake:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// gather takes all that is ready at the hub's revision, and picks the backlogs to read next.
func (s *Stream) gather() ([]*backlog, error) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if s.hub.refusal != nil {
		return nil, s.hub.refusal
	}
	if len(s.notices) > maxNotices {
		return nil, ErrNotReading
	}
	s.responses = append(s.responses, s.notices...)
	s.notices = nil
	for _, w := range s.ready {
		switch {
		case len(w.queued) == 0 || w.isBehind():
		case s.sending.GrowNow(2*queuedBytes(w.queued)) == nil:
			s.sendEvents(w, s.takeQueued(w), 0)
		default:
			s.fallBehind(w, w.queued[0].Revision) // Catching up can wait for memory.
		}
	}
	clear(s.ready)
	s.ready = s.ready[:0]
	s.behind = slices.DeleteFunc(s.behind, func(w *watcher) bool { return w.canceled || !w.isBehind() })
	s.sendProgress()
	return s.pickBacklogs(), nil
}

// sendEvents responds with events. The watcher is complete through the last of them, or through a
// later revision if one is given.
func (s *Stream) sendEvents(w *watcher, events []Event, through mvcc.Revision) {
	w.active = true
	if len(events) > 0 {
		if events[0].Revision <= w.lastSent {
			assert.Failf("a watcher is sent revision %d after %d", events[0].Revision, w.lastSent)
		}
		w.lastSent = events[len(events)-1].Revision
	}
	for len(events) > 0 {
		n, size := 0, 0
		for n < len(events) && (size < maxResponseBytes || events[n].Revision == events[n-1].Revision) {
			size += len(events[n].Field)
			n++
		}
		response := Response{WatchID: w.id, Revision: events[n-1].Revision, Events: events[:n], Fragment: w.fragment}
		events = events[n:]
		if len(events) == 0 {
			response.Revision = max(response.Revision, through)
		}
		s.responses = append(s.responses, response)
	}
}

func (s *Stream) sendProgress() {
	now := s.hub.revision
	// No notice may lie before a watcher's start, or the revision that its creation was given.
	reached := func(w *watcher) bool { return now >= w.start && now >= w.next-1 }
	if s.wantsPeriodic {
		s.wantsPeriodic = false
		for _, w := range s.watchers {
			if w.periodic && !w.active && !w.isBehind() && reached(w) {
				s.responses = append(s.responses, Response{WatchID: w.id, Revision: now})
			}
			w.active = false
		}
	}
	if !s.wantsProgress || len(s.behind) > 0 {
		return
	}
	s.wantsProgress = false
	for _, w := range s.watchers {
		if !reached(w) {
			return
		}
	}
	if len(s.watchers) > 0 {
		s.responses = append(s.responses, Response{WatchID: AllWatchers, Revision: now})
	}
}

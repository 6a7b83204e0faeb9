package sql

import (
	"github.com/quoratedb/quorate/internal/memory"
)

// Notifications wait in their listeners' inboxes until those are between transactions and their clients
// read. The applier puts them there and cannot wait, so when their memory runs out, the listener that is
// furthest behind is terminated.

const (
	// deliveryBytes is what a notification takes besides its payload, and readerBytes its place in one inbox.
	deliveryBytes = 192
	readerBytes   = 16
	// unpaidInboxBytes may wait even if SQL's memory is used up, so that a greedy client ends no listener.
	unpaidInboxBytes = 1 << 20
	// batchBytes is about how much a session takes from its inbox at once.
	batchBytes = 16 << 10
)

// delivery is a notification that its listeners share.
type delivery struct {
	Notification
	readers int
}

func (d *delivery) bytes() int { return deliveryBytes + len(d.Payload) }

func newListeners(pool *memory.Pool) *listeners {
	return &listeners{
		sessions: map[channel]map[*Session]bool{},
		memory:   pool.Open(memory.SQL).Reserve("notifications"),
		limit:    int(pool.Limit(memory.SQL) / 2),
	}
}

// post puts a notification into the inboxes of sessions. The caller holds the mutex.
func (l *listeners) post(n Notification, sessions map[*Session]bool) {
	d := &delivery{Notification: n}
	for s := range sessions {
		if s.life.Err() != nil {
			continue
		}
		if d.readers == 0 {
			l.bytes += d.bytes()
		}
		d.readers++
		l.bytes += readerBytes
		s.listener.waiting = append(s.listener.waiting, d)
		s.listener.backlog += d.bytes()
		select {
		case s.listener.arrived <- struct{}{}:
		default: // The last signal has not been taken yet.
		}
	}
	for !l.pay() {
		slowest := l.slowest()
		slowest.session.terminate(lostNotifications("The client did not read them in time."))
		slowest.discardIf(func(*delivery) bool { return true })
	}
}

// pay brings the reservation to what the inboxes hold, and reports whether it could.
func (l *listeners) pay() bool {
	more := max(l.bytes-unpaidInboxBytes, 0) - l.memory.Bytes()
	if more <= 0 {
		l.memory.Shrink(-more)
		return true
	}
	return l.bytes <= l.limit && l.memory.GrowNow(more) == nil
}

func (l *listeners) slowest() (slowest *listener) {
	for _, sessions := range l.sessions {
		for s := range sessions {
			if slowest == nil || s.listener.backlog > slowest.backlog {
				slowest = &s.listener
			}
		}
	}
	return slowest
}

// forget accounts for a delivery that leaves the inbox. The caller holds the mutex of listeners.
func (l *listener) forget(d *delivery) {
	all := l.session.engine.listeners
	l.backlog -= d.bytes()
	all.bytes -= readerBytes
	d.readers--
	if d.readers == 0 {
		all.bytes -= d.bytes()
	}
}

// discardIf takes notifications out of the inbox. The caller holds the mutex of listeners.
func (l *listener) discardIf(match func(*delivery) bool) {
	var kept []*delivery
	for _, d := range l.waiting {
		if match(d) {
			l.forget(d)
		} else {
			kept = append(kept, d)
		}
	}
	l.waiting = kept
	l.session.engine.listeners.pay()
}

// Notifications takes the first of those that have arrived, and returns a signal of more. Inside a
// transaction, and in a session that has never listened, both are nil.
func (s *Session) Notifications() (taken []Notification, arrived <-chan struct{}) {
	l := &s.listener
	if l.arrived == nil || s.tx.isOpen() {
		return nil, nil
	}
	all := s.engine.listeners
	all.mu.Lock()
	defer all.mu.Unlock()
	for end := l.backlog - batchBytes; len(l.waiting) > 0 && l.backlog > end; l.waiting = l.waiting[1:] {
		taken = append(taken, l.waiting[0].Notification)
		l.forget(l.waiting[0])
		l.waiting[0] = nil
	}
	if len(l.waiting) == 0 {
		l.waiting = nil
	}
	all.pay()
	return taken, l.arrived
}

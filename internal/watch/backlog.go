package watch

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
)

const (
	// maxResponseBytes is the size at which a response ends with the revision under way.
	maxResponseBytes = 1 << 20
	// One round of catching up ends with the revision in which it passes either of these.
	maxRoundBytes   = 2 << 20
	maxRoundChanges = 64 << 10
)

// backlog is the revisions that a watcher had yet to read from the store when a round of catching up
// began.
type backlog struct {
	watcher    *watcher
	from, last mvcc.Revision
	events     []Event
	// bytes is the size of the round's events for this watcher, and reached the revision of the last.
	bytes   int
	reached mvcc.Revision
}

func (s *Stream) pickBacklogs() []*backlog {
	backlogs := make([]*backlog, len(s.behind))
	for i, w := range s.behind {
		backlogs[i] = &backlog{watcher: w, from: w.next, last: w.backlogEnd}
	}
	return backlogs
}

// catchUp reads one round of changes from the store, for all the stream's watchers at once if memory allows.
func (s *Stream) catchUp(ctx context.Context, backlogs []*backlog) error {
	r := round{held: &s.sending}
	for {
		err := s.tryRound(&r, backlogs)
		if err != nil || !r.short {
			return err
		}
		s.sending.Shrink(r.heldBytes)
		r.heldBytes = 0
		if s.sending.Bytes() > maxRoundBytes {
			return nil // Sending the responses so far may free what the round lacks.
		}
		if fewer := firstRoundOf(backlogs); len(fewer) < len(backlogs) {
			backlogs = fewer
			continue
		}
		// Wait without a view and without the round's events, and then read them again.
		r.heldBytes = r.bytes
		err = s.sending.Grow(ctx, r.heldBytes)
		if shortage, ok := errors.AsType[*memory.Shortage](err); ok && shortage.NeededBytes > shortage.LimitBytes {
			s.abandon(backlogs, shortage)
			return nil
		} else if err != nil {
			return err
		}
	}
}

// firstRoundOf returns the first of some measured backlogs, up to the one that fills a round.
func firstRoundOf(backlogs []*backlog) []*backlog {
	bytes := 0
	for i, b := range backlogs {
		bytes += b.bytes
		if bytes > maxRoundBytes {
			return backlogs[:i+1]
		}
	}
	return backlogs
}

// abandon cancels the largest watcher of a round that can never fit in memory. Clients know what to
// do when they have missed events through compaction, so that is what it is told.
func (s *Stream) abandon(backlogs []*backlog, shortage error) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	largest := slices.MaxFunc(backlogs, func(a, b *backlog) int { return cmp.Compare(a.bytes, b.bytes) })
	if w := largest.watcher; !w.canceled {
		s.drop(w)
		s.responses = append(s.responses, Response{WatchID: w.id, Canceled: true, CompactRevision: largest.reached + 1, CancelReason: shortage.Error()})
	}
}

// round is one reading of backlogs. Once memory is short, it only measures them.
type round struct {
	held *memory.Reservation
	// bytes is what the round's events take, and heldBytes its part of the reservation.
	bytes, heldBytes int
	short            bool
	// through is the revision that the events are complete through.
	through mvcc.Revision
}

// admit counts an event, and reports whether it may be kept.
func (r *round) admit(bytes int) bool {
	r.bytes += bytes
	if missing := r.bytes - r.heldBytes; missing > 0 && !r.short {
		r.short = !r.held.TryGrow(missing)
		if !r.short {
			r.heldBytes += missing
		}
	}
	return !r.short
}

func (s *Stream) tryRound(r *round, backlogs []*backlog) error {
	s.hub.readers <- struct{}{}
	defer func() { <-s.hub.readers }()
	view, err := s.hub.store.View()
	if err != nil {
		return err
	}
	defer view.Release()
	horizon := view.Horizon(mvcc.Keys)
	kept := slices.DeleteFunc(slices.Clone(backlogs), func(b *backlog) bool { return b.from < horizon })
	if err := r.read(view, kept); err != nil || r.short {
		return err
	}
	through := r.through

	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	for _, b := range backlogs {
		switch w := b.watcher; {
		case w.canceled:
		case b.from < horizon:
			s.drop(w)
			s.responses = append(s.responses, Response{WatchID: w.id, Canceled: true, CompactRevision: horizon})
		case b.from <= through:
			w.next = min(through, b.last) + 1
			s.sendEvents(w, b.events, w.next-1)
			if !w.isBehind() {
				s.hub.behind--
				s.ready = append(s.ready, w)
			}
		}
	}
	// Those that caught up must leave now, or falling behind again would list them twice.
	s.behind = slices.DeleteFunc(s.behind, func(w *watcher) bool { return !w.isBehind() })
	s.wake.Raise()
	return nil
}

// read fills the backlogs' events.
func (r *round) read(view *mvcc.View, backlogs []*backlog) (err error) {
	r.bytes = 0
	r.short = false
	r.through = 0
	if len(backlogs) == 0 {
		return nil
	}
	// The round has an index of its own, as the hub's cannot be read without its lock.
	backlogOf := map[*watcher]*backlog{}
	watchers := newIndex()
	from := mvcc.Latest
	for _, b := range backlogs {
		proxy := &watcher{span: b.watcher.span, single: b.watcher.single}
		backlogOf[proxy] = b
		watchers.add(proxy)
		from = min(from, b.from)
		r.through = max(r.through, b.last)
		b.bytes = 0
	}

	changes := 0
	current := from
	walkErr := view.EachChange(mvcc.Keys, from, func(c *mvcc.Change) bool {
		if c.Revision > current && (r.bytes > maxRoundBytes || changes > maxRoundChanges) {
			r.through = min(r.through, c.Revision-1)
		}
		current = c.Revision
		if current > r.through {
			return false
		}
		changes++
		var encoded encodings
		watchers.eachWatcherOf(c.Key, func(proxy *watcher) {
			b := backlogOf[proxy]
			if c.Revision < b.from || c.Revision > b.last || !b.watcher.wants(c.Deleted) {
				return
			}
			field := encoded.of(b.watcher, func() *mvcc.Event {
				event, eventErr := view.Event(mvcc.Keys, c, b.watcher.previous)
				err = cmp.Or(err, eventErr)
				return &event
			})
			// Its message will hold a second copy.
			bytes := 2*len(field) + eventBytes
			b.bytes += bytes
			b.reached = c.Revision
			if r.admit(bytes) {
				b.events = append(b.events, Event{c.Revision, field})
			}
		})
		return err == nil
	})
	if r.short {
		for _, b := range backlogs {
			b.events = nil
		}
	}
	return errors.Join(err, walkErr)
}

package watch

import (
	"cmp"
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
)

const (
	// maxResponseBytes is the size at which a response ends with the revision under way.
	maxResponseBytes = 1 << 20
	// One round of catching up ends with the revision in which it passes either of these.
	maxRoundBytes   = 4 << 20
	maxRoundChanges = 64 << 10
)

// backlog is the revisions that a watcher had yet to read from the store when a round of catching up
// began.
type backlog struct {
	watcher    *watcher
	from, last mvcc.Revision
	events     []Event
}

func (s *Stream) pickBacklogs() []*backlog {
	backlogs := make([]*backlog, len(s.behind))
	for i, w := range s.behind {
		backlogs[i] = &backlog{watcher: w, from: w.next, last: w.backlogEnd}
	}
	return backlogs
}

// catchUp reads one round of changes from the store, for all the stream's watchers at once.
func (s *Stream) catchUp(backlogs []*backlog) error {
	view, err := s.hub.store.View()
	if err != nil {
		return err
	}
	defer view.Release()
	horizon := view.Horizon(mvcc.Keys)
	kept := slices.DeleteFunc(slices.Clone(backlogs), func(b *backlog) bool { return b.from < horizon })
	through, err := readRound(view, kept)
	if err != nil {
		return err
	}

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

// readRound fills the backlogs' events, and returns the revision that they are complete through.
func readRound(view *mvcc.View, backlogs []*backlog) (through mvcc.Revision, err error) {
	if len(backlogs) == 0 {
		return 0, nil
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
		through = max(through, b.last)
	}

	bytes := 0
	changes := 0
	current := from
	walkErr := view.EachChange(mvcc.Keys, from, func(c *mvcc.Change) bool {
		if c.Revision > current && (bytes > maxRoundBytes || changes > maxRoundChanges) {
			through = min(through, c.Revision-1)
		}
		current = c.Revision
		if current > through {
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
			b.events = append(b.events, Event{c.Revision, field})
			bytes += len(field)
		})
		return err == nil
	})
	return through, errors.Join(err, walkErr)
}

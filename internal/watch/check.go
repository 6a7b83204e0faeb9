package watch

import (
	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// checkEvents asserts that events are in order, and lie above one revision and up to another.
func checkEvents(events []mvcc.Event, after, through mvcc.Revision) {
	least := after + 1
	for _, e := range events {
		assert.That(e.Record.Mod >= least && e.Record.Mod <= through, "an event of revision %d is not within %d to %d", e.Record.Mod, least, through)
		least = e.Record.Mod
	}
}

// checkCountsLocked asserts that the hub and its streams have kept count of their watchers and queues.
func (h *Hub) checkCountsLocked() {
	watchers, behind := 0, 0
	for s := range h.streams {
		queued := 0
		for _, w := range s.watchers {
			watchers++
			if w.isBehind() {
				behind++
			}
			queued += queuedBytes(w.queued)
		}
		assert.That(queued == s.queuedBytes, "a stream has %d bytes queued, and counts %d", queued, s.queuedBytes)
	}
	assert.That(watchers == h.watchers && behind == h.behind, "%d of %d watchers are behind, and the hub counts %d of %d", behind, watchers, h.behind, h.watchers)
}

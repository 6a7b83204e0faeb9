package watch

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/quoratedb/quorate/internal/mvcc"
)

const (
	// A fan-out of minHandedOverDeliveries costs the applier several times as much as handing it over.
	minHandedOverDeliveries = 64
	// The outbox may hold one part in outboxShare of the hub's window. Past that the applier fans out itself,
	// which slows it to the pace of the watchers.
	outboxShare = 8
)

// outbox holds the events that the applier has published, and left to another goroutine to hand out. It takes
// them only while watchers are many, so that a few get their events without a further hop.
type outbox struct {
	mu      sync.Mutex
	waiting []publication
	bytes   int64
	// isCostly says whether the last fan-out was, which is the best guess for the next.
	isCostly bool
}

type publication struct {
	revision mvcc.Revision
	events   []mvcc.Event
}

// offer reports whether the outbox has taken a copy of some events, and whether it was empty until then.
func (o *outbox) offer(revision mvcc.Revision, events []mvcc.Event, maxBytes int64) (taken, isFirst bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.isCostly {
		return false, false
	}
	size := int64(unsafe.Sizeof(publication{}))
	for i := range events {
		e := &events[i]
		size += int64(int(unsafe.Sizeof(*e)) + len(e.Key) + len(e.Record.Value) + len(e.Previous.Value))
	}
	if o.bytes+size > maxBytes {
		return false, false
	}
	o.bytes += size
	o.waiting = append(o.waiting, publication{revision, slices.Clone(events)})
	return true, len(o.waiting) == 1
}

// take empties the outbox. The caller holds the hub's mutex, which keeps the revisions in order.
func (o *outbox) take() []publication {
	o.mu.Lock()
	defer o.mu.Unlock()
	taken := o.waiting
	o.waiting = nil
	o.bytes = 0
	return taken
}

func (o *outbox) noteDeliveries(count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.isCostly = count >= minHandedOverDeliveries
}

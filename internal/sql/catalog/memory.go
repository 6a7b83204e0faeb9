package catalog

import (
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/quoratedb/quorate/internal/memory"
)

// An answer belongs to no one session. Caches, plans and other answers point at it, and only the
// collector knows when the last of them has let go. So the ledger pays for each answer from when it is
// made until a sweep finds it collected. When that is too much, the caches are emptied, and only if the
// answers that are in use still do not fit does the statement that wants one more fail.

const (
	// answerBytes is what an answer takes with its places in the caches, and referenceBytes one entry of its footprint.
	answerBytes    = 384
	referenceBytes = 48
	// decodedCopies is how much larger a descriptor is than its row, with its parsed definitions.
	decodedCopies = 3
	// The first budget/unpaidShare bytes need no reservation, so that greedy clients cannot keep a
	// point query from its table.
	unpaidShare = 64
	// The caches are emptied at one part in cachedShare of SQL's memory, or else they would have sorts spill
	// for the sake of tables that were dropped long ago.
	cachedShare = 4
)

// ledger pays for the answers of a Cache.
type ledger struct {
	unpaidBytes, maxCachedBytes int

	mu          sync.Mutex
	memory      memory.Reservation
	charges     []charge
	generations []weak.Pointer[generation] // that have answers
	bytes       int                        // the sum of the charges
	sweepAt     int                        // the bytes at which to look for collected answers
	keptBytes   int                        // the bytes that were in use when the caches were last emptied
}

type charge struct {
	answer weak.Pointer[answer]
	// descriptor is set if the answer is one. Statements keep descriptors without their answers.
	descriptor weak.Pointer[Object]
	bytes      int
}

func newCharge(a *answer) charge {
	c := charge{answer: weak.Make(a), bytes: a.bytes()}
	if d, ok := a.value.(Descriptor); ok {
		c.descriptor = weak.Make(d.Common())
	}
	return c
}

func (c charge) collected() bool { return c.answer.Value() == nil && c.descriptor.Value() == nil }

func newLedger(pool *memory.Pool) *ledger {
	return &ledger{
		unpaidBytes:    int(pool.Budget() / unpaidShare),
		maxCachedBytes: int(pool.Limit(memory.SQL) / cachedShare),
		memory:         pool.OpenLasting(memory.SQL).Reserve("the catalog"),
	}
}

// Sized is the value of an answer that takes more memory than its footprint shows.
type Sized interface{ Bytes() int }

func (a *answer) bytes() int {
	bytes := answerBytes + len(a.question.row) + referenceBytes*(len(a.rows)+len(a.answers)+len(a.pinned)) + decodedCopies*a.readBytes
	switch value := a.value.(type) {
	case Sized:
		bytes += value.Bytes()
	case []Descriptor:
		bytes += referenceBytes * len(value)
	}
	return bytes
}

// awaitTurnToDecode lets one session at a time decode a large descriptor, which is paid for only afterwards.
// Those who have waited mostly find it in the cache.
func (c *Snapshot) awaitTurnToDecode(id ID) (done func()) {
	const largeBytes = 32 << 10
	t := c.store.tracker
	restore := t.redirect(nil)
	row, err := c.store.get(objectRow(id))
	restore()
	if err != nil || len(row.Value) < largeBytes || t.decoding { // One descriptor can lead to others.
		return func() {}
	}
	c.cache.decoding <- struct{}{}
	t.decoding = true
	return func() {
		t.decoding = false
		<-c.cache.decoding
	}
}

// pay charges a new answer. If it fails, the answer must be dropped.
func (c *Cache) pay(a *answer) error {
	if !c.ledger.claimEmptying() && c.ledger.add(a) == nil {
		return nil
	}
	c.forget()
	return c.ledger.add(a)
}

// claimEmptying reports whether the caches are due to be emptied. If so, it tells no other caller the same.
func (l *ledger) claimEmptying() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bytes <= max(l.maxCachedBytes, 2*l.keptBytes) {
		return false
	}
	l.keptBytes = l.bytes
	return true
}

func (l *ledger) paidBytes() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.memory.Bytes()
}

// Relieve frees the answers that are not in use, if they take much, and reports whether there were any.
// It is for when a client is short of memory.
func (c *Cache) Relieve() bool {
	before := c.ledger.paidBytes()
	if before <= c.ledger.unpaidBytes {
		return false
	}
	c.forget()
	return c.ledger.paidBytes() < before
}

// forget empties the caches, and stops paying for what nothing else has kept alive.
func (c *Cache) forget() {
	l := c.ledger
	l.mu.Lock()
	generations := slices.Clone(l.generations)
	l.mu.Unlock()
	for _, pointer := range generations {
		pointer.Value().clear()
	}
	c.latest.clear()
	runtime.GC()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sweepLocked()
	l.keptBytes = l.bytes
}

func (l *ledger) add(a *answer) error {
	added := newCharge(a)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bytes > l.sweepAt {
		l.sweepLocked()
	}
	if more := l.bytes + added.bytes - l.unpaidBytes - l.memory.Bytes(); more > 0 {
		if err := l.memory.GrowNow(more); err != nil {
			return err
		}
	}
	l.bytes += added.bytes
	l.charges = append(l.charges, added)
	return nil
}

func (l *ledger) watch(g *generation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.generations) == cap(l.generations) {
		l.generations = slices.DeleteFunc(l.generations, func(p weak.Pointer[generation]) bool { return p.Value() == nil })
		l.generations = slices.Grow(l.generations, len(l.generations))
	}
	l.generations = append(l.generations, weak.Make(g))
}

func (l *ledger) sweepLocked() {
	l.bytes = 0
	l.charges = slices.DeleteFunc(l.charges, charge.collected)
	for _, c := range l.charges {
		l.bytes += c.bytes
	}
	l.memory.Shrink(l.memory.Bytes() - max(l.bytes-l.unpaidBytes, 0))
	l.sweepAt = l.bytes + max(l.bytes/8, l.unpaidBytes/4)
}

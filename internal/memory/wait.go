package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Patience is how long a client waits for memory while the queue does not move.
const Patience = 10 * time.Second

// Shortage is the error of a client whose work does not fit in memory.
type Shortage struct {
	API     API
	Purpose string
	// NeededBytes is what the account would have held, and LimitBytes the most that one can.
	NeededBytes, LimitBytes, BudgetBytes int64
}

func (s *Shortage) Error() string {
	needed := (s.NeededBytes + 1<<20 - 1) >> 20
	limit := fmt.Sprintf("the %d MiB that %s may use under a --memory-budget of %d MiB", s.LimitBytes>>20, s.API, s.BudgetBytes>>20)
	if s.NeededBytes > s.LimitBytes {
		return fmt.Sprintf("%s would bring this client to %d MiB, which is more than %s", s.Purpose, needed, limit)
	}
	return fmt.Sprintf("%s would bring this client to %d MiB, and others hold the rest of %s", s.Purpose, needed, limit)
}

func (p *Pool) shortage(a *Account, bytes int64, purpose string) error {
	return &Shortage{a.api, purpose, a.granted + bytes, p.Limit(a.api), p.budget}
}

// queue is the accounts of one API that wait for memory, oldest first.
type queue struct {
	waiters []*waiter
	// served counts the heavy waiters that have had their turn.
	served uint64
}

type waiter struct {
	account *Account
	bytes   int64
	purpose string
	// answer gets nil with the grant, or else the shortage, as the waiter leaves the queue.
	answer chan error
}

func (w *waiter) needed() int64 { return w.account.granted + w.bytes }

// isHeavy reports whether an account of this size takes part in the queue's order.
func (p *Pool) isHeavy(bytes int64) bool { return bytes > p.capacity/32 }

// becomesHeavy reports whether a waiter must let older ones go first. One that is heavy already need
// not: the sooner it ends, the sooner they get its memory.
func (p *Pool) becomesHeavy(w *waiter) bool {
	return p.isHeavy(w.needed()) && !p.isHeavy(w.account.granted)
}

// OnShortage has the pool call relieve before it refuses a client of an API what could fit. That should
// free what it can of the lasting accounts, and report whether it did. It must not wait for memory.
func (p *Pool) OnShortage(api API, relieve func() bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shares[api].relieve = relieve
}

func (p *Pool) acquire(ctx context.Context, a *Account, bytes int64, purpose string) error {
	err := p.awaitGrant(ctx, a, bytes, purpose)
	if isShortage(err) && a.granted+bytes <= p.Limit(a.api) && p.relieve(a.api) {
		err = p.awaitGrant(ctx, a, bytes, purpose)
	}
	if isShortage(err) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.shares[a.api].refusals++
	}
	return err
}

func isShortage(err error) bool {
	_, is := errors.AsType[*Shortage](err)
	return is
}

func (p *Pool) relieve(api API) bool {
	p.mu.Lock()
	relieve := p.shares[api].relieve
	p.mu.Unlock()
	return relieve != nil && relieve()
}

func (p *Pool) awaitGrant(ctx context.Context, a *Account, bytes int64, purpose string) error {
	p.mu.Lock()
	q := &p.shares[a.api].queue
	if room := p.roomLocked(a, bytes); len(q.waiters) == 0 && bytes <= room {
		p.grantLocked(a, bytes, room)
		p.mu.Unlock()
		return nil
	}
	w := &waiter{account: a, bytes: bytes, purpose: purpose, answer: make(chan error, 1)}
	q.waiters = append(q.waiters, w)
	if w.needed() > p.Limit(a.api) {
		p.refuseLocked(w)
	}
	p.serveLocked()
	served := q.served
	p.mu.Unlock()

	for {
		select {
		case err := <-w.answer:
			return err
		case <-ctx.Done():
			p.abandon(w, context.Cause(ctx))
		case <-time.After(Patience):
			served = p.refuseIfStalled(w, served)
		}
	}
}

// abandon takes a waiter out of the queue, unless it has just been answered.
func (p *Pool) abandon(w *waiter, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answerLocked(w, cause)
	p.serveLocked()
}

// refuseIfStalled refuses a waiter unless the queue has moved since it had the given count. It returns the new count.
func (p *Pool) refuseIfStalled(w *waiter, served uint64) uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	q := &p.shares[w.account.api].queue
	if q.served == served {
		p.refuseLocked(w)
		p.serveLocked()
	}
	return q.served
}

func (p *Pool) refuseLocked(w *waiter) { p.answerLocked(w, p.shortage(w.account, w.bytes, w.purpose)) }

// answerLocked does nothing to a waiter that has left the queue.
func (p *Pool) answerLocked(w *waiter, err error) {
	q := &p.shares[w.account.api].queue
	i := slices.Index(q.waiters, w)
	if i < 0 {
		return
	}
	q.waiters = slices.Delete(q.waiters, i, i+1)
	w.answer <- err
}

// serveLocked answers all waiters that can be answered.
func (p *Pool) serveLocked() {
	for api := range apiCount {
		if len(p.shares[api].queue.waiters) > 0 {
			p.grantWaitersLocked(api)
			p.breakDeadlockLocked(api)
		}
	}
}

func (p *Pool) grantWaitersLocked(api API) {
	q := &p.shares[api].queue
	blocked := false
	for _, w := range slices.Clone(q.waiters) {
		heavy := p.isHeavy(w.needed())
		room := p.roomLocked(w.account, w.bytes)
		if w.bytes > room || blocked && p.becomesHeavy(w) {
			blocked = blocked || heavy
			continue
		}
		if heavy {
			q.served++
		}
		p.grantLocked(w.account, w.bytes, room)
		p.answerLocked(w, nil)
	}
}

// breakDeadlockLocked refuses the greediest waiter if none could go on even once all who run have ended.
func (p *Pool) breakDeadlockLocked(api API) {
	waiters := p.shares[api].queue.waiters
	var heldByWaiters int64
	for _, w := range waiters {
		heldByWaiters += w.account.granted
	}
	// Beside the lasting accounts, connections always hold a little. Work that grows in small steps would
	// wait in vain for that.
	s := &p.shares[api]
	lasting := min(s.used-heldByWaiters, s.lasting+p.capacity/32)
	blocked := false
	for _, w := range waiters {
		if lasting+heldByWaiters+w.bytes <= p.Limit(api) && (!blocked || !p.becomesHeavy(w)) {
			return
		}
		blocked = blocked || p.isHeavy(w.needed())
	}
	if len(waiters) > 0 {
		p.refuseLocked(slices.MaxFunc(waiters, func(a, b *waiter) int { return cmp.Compare(a.needed(), b.needed()) }))
		p.grantWaitersLocked(api)
	}
}

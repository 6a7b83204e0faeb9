package cpu

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/assert"
)

const (
	// timeSlice is how long a turn lasts while others wait.
	timeSlice = 4 * time.Millisecond
	// credit is how much a session that has been quiet may compute ahead of those that have not.
	credit = 50 * time.Millisecond
)

// Scheduler bounds how many heavy requests compute at once, so that the Go scheduler's queues stay short
// for all else that a member does.
//
// It is a start-time fair queue. Each task has a virtual time, which advances as it computes, and a free
// turn goes to the task whose time is earliest. A task that comes back from a rest has its time moved up
// to just before the others', so it goes first for a while, but cannot save up.
type Scheduler struct {
	origin time.Time
	turns  int
	onFull func()
	// admit, unless it is nil, is asked before each turn.
	admit func() error

	mu      sync.Mutex
	taken   int
	waiting []*claim      // by virtual time. Invariant: empty unless taken == turns.
	virtual time.Duration // the latest virtual time at which a turn has begun
}

// claim is a task's place with the scheduler.
type claim struct {
	hasTurn atomic.Bool   // changes under the scheduler's mutex
	granted chan struct{} // tells a task that waits that it has a turn
	virtual time.Duration
	left    time.Duration // of its turn
}

// NewScheduler returns a scheduler with so many turns. Unless onFull is nil, it is called at the start of
// each time slice that leaves no turn free.
func NewScheduler(turns int, onFull func()) *Scheduler {
	// The clock starts above zero, which stands for no time at all.
	return &Scheduler{origin: time.Now().Add(-time.Second), turns: turns, onFull: onFull}
}

// Guard has each turn begin with a call of admit, whose error fails the task. It must precede the first task.
func (s *Scheduler) Guard(admit func() error) { s.admit = admit }

// NewTask returns a task that takes its turns from s. If s is nil it needs none.
func (s *Scheduler) NewTask() *Task {
	return &Task{scheduler: s, claim: claim{granted: make(chan struct{}, 1)}}
}

// Load returns how many tasks have a turn, and how many wait for one.
func (s *Scheduler) Load() (running, waiting int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.taken, len(s.waiting)
}

func (s *Scheduler) now() time.Duration {
	if s == nil {
		return 0
	}
	return time.Since(s.origin)
}

// use counts time that the task has computed, and reports whether it may go on.
func (c *claim) use(elapsed time.Duration) bool {
	c.virtual += elapsed
	c.left -= elapsed
	return c.left > 0 && c.hasTurn.Load()
}

// acquire waits for a new turn. A task that has one competes for it with those that wait.
func (s *Scheduler) acquire(ctx context.Context, c *claim) error {
	if s.admit != nil {
		if err := s.admit(); err != nil {
			return err
		}
	}
	s.mu.Lock()
	c.virtual = max(c.virtual, s.virtual-credit)
	c.left = timeSlice
	place, _ := slices.BinarySearchFunc(s.waiting, c.virtual+1, func(other *claim, virtual time.Duration) int {
		return cmp.Compare(other.virtual, virtual)
	})
	s.waiting = slices.Insert(s.waiting, place, c)
	s.releaseLocked(c)
	full := s.taken == s.turns
	s.mu.Unlock()
	if full && s.onFull != nil {
		s.onFull()
	}
	select {
	case <-c.granted:
		return nil
	case <-ctx.Done():
		s.withdraw(c)
		return context.Cause(ctx)
	}
}

// tryAcquireBeside gives c a turn if one is free, and that leaves one for the claim that it works for.
func (s *Scheduler) tryAcquireBeside(owner, c *claim) bool {
	s.mu.Lock()
	needed := 1
	if !owner.hasTurn.Load() {
		needed++
	}
	free := s.taken+needed <= s.turns
	if free {
		s.taken++
		c.hasTurn.Store(true)
	}
	full := s.taken == s.turns
	s.mu.Unlock()
	if full && s.onFull != nil {
		s.onFull()
	}
	return free
}

// withdraw takes a claim out of the queue, or gives back the turn that it has got meanwhile.
func (s *Scheduler) withdraw(c *claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if place := slices.Index(s.waiting, c); place >= 0 {
		s.waiting = slices.Delete(s.waiting, place, place+1)
		return
	}
	<-c.granted
	s.releaseLocked(c)
}

func (s *Scheduler) release(c *claim) {
	if !c.hasTurn.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.releaseLocked(c)
}

// releaseLocked ends the claim's turn, if it has one, and hands out the turns that are free.
func (s *Scheduler) releaseLocked(c *claim) {
	if c.hasTurn.Swap(false) {
		s.taken--
	}
	if s.taken < 0 {
		assert.Failf("%d turns are taken", s.taken)
	}
	for s.taken < s.turns && len(s.waiting) > 0 {
		next := s.waiting[0]
		s.waiting = slices.Delete(s.waiting, 0, 1)
		s.taken++
		s.virtual = max(s.virtual, next.virtual)
		next.hasTurn.Store(true)
		next.granted <- struct{}{}
	}
}

package sequence

import (
	"maps"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	// A leader reserves this many numbers, and twice as many each time that it runs out within
	// busyInterval. They are the gap that a change of leader leaves.
	minReserve   = 32
	maxReserve   = 16 << 10
	busyInterval = 100 * time.Millisecond
	// maxCaches is the number of cached sequences at which the idle ones are evicted.
	maxCaches = 64 << 10
)

// server keeps the sequences during one term of leadership.
type server struct {
	term    *group.LeaderTerm
	machine *state.Machine

	mu     sync.Mutex
	caches map[string]*cache
}

// cache is one sequence in memory.
type cache struct {
	// users counts the requests that have it, and keep it from being evicted. The server's mu guards it.
	users int

	// turn guards the rest. It is a channel and not a mutex, because it is held while a bound is logged.
	turn   chan struct{}
	loaded bool
	position
	// reserved is how many numbers, at the given increment, lie between position and the logged bound.
	reserved  uint64
	increment int64
	// lastReserve is how many numbers the server tried to reserve at loggedAt.
	lastReserve uint64
	loggedAt    time.Time
}

func (s *server) run(r request) (position, error) {
	c := s.retain(r.Key)
	defer s.release(c)
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	err := s.load(c, r.Definition)
	switch {
	case err != nil:
	case r.sets:
		err = s.set(c, r.Key, r.setTo)
	case r.take > 0:
		err = s.take(c, r.Definition, r.take)
	}
	if err != nil {
		return position{}, err
	}
	return c.position, nil
}

func (s *server) retain(key []byte) *cache {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.caches[string(key)]
	if c == nil {
		if len(s.caches) >= maxCaches {
			maps.DeleteFunc(s.caches, func(_ string, c *cache) bool { return c.users == 0 })
		}
		c = &cache{turn: make(chan struct{}, 1)}
		s.caches[string(key)] = c
	}
	c.users++
	return c
}

func (s *server) release(c *cache) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.users--
}

// load starts a new cache at the logged bound, or else at the sequence's start.
func (s *server) load(c *cache, d Definition) error {
	if c.loaded {
		return nil
	}
	stored, err := s.machine.Counter(d.Key)
	if err != nil {
		return err
	}
	c.position = position{value: d.Start}
	if stored != nil {
		c.position = position{stored.Value, stored.Used}
	}
	c.loaded = true
	return nil
}

func (s *server) set(c *cache, key []byte, to position) error {
	if err := s.logBound(key, to); err != nil {
		return err
	}
	c.position = to
	c.reserved = 0
	return nil
}

func (s *server) take(c *cache, d Definition, count int64) error {
	last, cycled, err := d.advance(c.position, count)
	if err != nil {
		return err
	}
	if !cycled && c.increment == d.Increment && c.reserved >= uint64(count) {
		c.position = position{last, true}
		c.reserved -= uint64(count)
		return nil
	}
	c.lastReserve = min(2*c.lastReserve, maxReserve)
	if time.Since(c.loggedAt) > busyInterval {
		c.lastReserve = minReserve
	}
	reserved := min(c.lastReserve, d.stepsLeft(last))
	if err := s.logBound(d.Key, position{last + int64(reserved)*d.Increment, true}); err != nil {
		return err
	}
	c.position = position{last, true}
	c.reserved = reserved
	c.increment = d.Increment
	c.loggedAt = time.Now()
	return nil
}

func (s *server) logBound(key []byte, bound position) error {
	_, err := s.term.Propose(&command.SetCounter{Key: key, Value: bound.value, Used: bound.used})
	return err
}

package txn

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/command"
)

// Sequence describes a counter that stands outside transactions and never repeats, also across
// crashes. It counts on the leader, which logs an upper bound before it hands out any number below
// it. The next leader goes on from that bound.
type Sequence struct {
	// Key lies in the span of the object that it belongs to, and is dropped with it.
	Key                        []byte
	Start, Increment, Min, Max int64
	Cycle                      bool
}

// counter is where a sequence stands. Until used is set, value itself is still to be handed out.
type counter struct {
	value int64
	used  bool
}

type countRequest struct {
	Sequence
	// take is how many numbers are wanted. If none are, the counter is set, or only read.
	take int64
	sets bool
	set  counter
}

// Next takes a run of count numbers, an increment apart, and returns the first.
func (m *Manager) Next(ctx context.Context, s Sequence, count int64) (int64, error) {
	c, err := m.count(ctx, countRequest{Sequence: s, take: count})
	return c.value - (count-1)*s.Increment, err
}

// Set moves a sequence. Unless called is set, the next number is the value itself.
func (m *Manager) Set(ctx context.Context, s Sequence, value int64, called bool) error {
	_, err := m.count(ctx, countRequest{Sequence: s, sets: true, set: counter{value, called}})
	return err
}

// Peek tells where a sequence stands.
func (m *Manager) Peek(ctx context.Context, s Sequence) (last int64, called bool, err error) {
	c, err := m.count(ctx, countRequest{Sequence: s})
	return c.value, c.used, err
}

func (m *Manager) count(ctx context.Context, request countRequest) (c counter, err error) {
	err = m.withLeader(ctx, func(l leader, _ uint64) (err error) {
		c, err = l.count(ctx, request)
		return err
	})
	return c, explain(err)
}

// stepsLeft is how many increments fit between a value and the sequence's end.
func (s Sequence) stepsLeft(value int64) uint64 {
	switch {
	case s.Increment > 0 && value < s.Max:
		return uint64(s.Max-value) / uint64(s.Increment)
	case s.Increment < 0 && value > s.Min:
		return uint64(value-s.Min) / uint64(-s.Increment)
	}
	return 0
}

// advance returns the last number of a run that follows c, and whether the sequence began again.
func (s Sequence) advance(c counter, count int64) (last int64, cycled bool, err error) {
	if !c.used {
		count--
	}
	if s.stepsLeft(c.value) >= uint64(count) {
		return c.value + count*s.Increment, false, nil
	}
	if !s.Cycle {
		return 0, false, ErrSequenceExhausted
	}
	if !c.used {
		count++
	}
	again := counter{value: s.Min}
	s.Cycle = false
	if s.Increment < 0 {
		again.value = s.Max
	}
	last, _, err = s.advance(again, count)
	return last, true, err
}

const (
	// A leader logs this many numbers ahead, and twice as many each time that it runs out within
	// busyInterval. They are the gap that a change of leader leaves.
	minReserve   = 32
	maxReserve   = 16 << 10
	busyInterval = 100 * time.Millisecond
	// maxIdleSequences bounds the counters in memory.
	maxIdleSequences = 64 << 10
)

// sequences are the counters of one reign.
type sequences struct {
	mu      sync.Mutex
	tallies map[string]*tally
}

type tally struct {
	users int // guarded by the lock of sequences
	// busy is a lock that is held while a bound is logged.
	busy   chan struct{}
	loaded bool
	counter
	// reserved numbers, at the given increment, lie between the counter and the logged bound.
	reserved  uint64
	increment int64
	reserve   uint64
	loggedAt  time.Time
}

func (s *sequences) use(key []byte, users int) *tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tallies[string(key)]
	if t == nil {
		if len(s.tallies) >= maxIdleSequences {
			maps.DeleteFunc(s.tallies, func(_ string, t *tally) bool { return t.users == 0 })
		} else if s.tallies == nil {
			s.tallies = map[string]*tally{}
		}
		t = &tally{busy: make(chan struct{}, 1)}
		s.tallies[string(key)] = t
	}
	t.users += users
	return t
}

func (l localLeader) count(_ context.Context, request countRequest) (counter, error) {
	t := l.sequences.use(request.Key, 1)
	defer l.sequences.use(request.Key, -1)
	t.busy <- struct{}{}
	defer func() { <-t.busy }()
	if !t.loaded {
		stored, err := l.replica.State().Counter(request.Key)
		if err != nil {
			return counter{}, err
		}
		t.loaded, t.counter = true, (counter{value: request.Start})
		if stored != nil {
			t.counter = counter{stored.Value, stored.Used}
		}
	}
	logBound := func(c counter) error {
		_, err := l.replica.Decide(l.reign, &command.SetCounter{Key: request.Key, Value: c.value, Used: c.used})
		return err
	}
	switch {
	case request.sets:
		if err := logBound(request.set); err != nil {
			return counter{}, err
		}
		t.counter, t.reserved = request.set, 0
	case request.take > 0:
		if err := t.take(request.Sequence, request.take, logBound); err != nil {
			return counter{}, err
		}
	}
	return t.counter, nil
}

func (t *tally) take(s Sequence, count int64, logBound func(counter) error) error {
	last, cycled, err := s.advance(t.counter, count)
	if err != nil {
		return err
	}
	if !cycled && t.increment == s.Increment && t.reserved >= uint64(count) {
		t.counter, t.reserved = counter{last, true}, t.reserved-uint64(count)
		return nil
	}
	t.reserve = min(2*t.reserve, maxReserve)
	if time.Since(t.loggedAt) > busyInterval {
		t.reserve = minReserve
	}
	reserved := min(t.reserve, s.stepsLeft(last))
	if err := logBound(counter{last + int64(reserved)*s.Increment, true}); err != nil {
		return err
	}
	t.counter, t.reserved, t.increment, t.loggedAt = counter{last, true}, reserved, s.Increment, time.Now()
	return nil
}

package consistency

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// rivals is how many clients want the lock that one slow client holds. They get it at once if that one
	// loses it, and have finished with it by the time that it comes back.
	rivals = 2

	mutexSchema = `
		CREATE TABLE IF NOT EXISTS $mutex (id int PRIMARY KEY);
		CREATE TABLE IF NOT EXISTS $turns (mutex text, number bigint);
		INSERT INTO $mutex VALUES (1) ON CONFLICT DO NOTHING;`
)

// tenure is a stretch in which a client was assured that it held a mutex: from the answer to its
// request until it asked to let go, which then succeeded. Both are readings of the run's one counter.
type tenure struct {
	Mutex       string
	From, Until int64
}

// A contest is two pieces of work that a lock must keep apart.
type contest struct {
	holder, rival func(*session, context.Context)
}

var contests = []contest{
	{(*session).deleteParent, (*session).addChild},
	{(*session).lockRow, (*session).lockRow},
	{(*session).bookRange, (*session).bookRange},
	{(*session).lockTable, (*session).lockTable},
	{(*session).takeSeat, (*session).takeSeat},
	{(*session).lockAdvisory, (*session).lockAdvisory},
	{(*session).addChild, (*session).deleteParent},
	{(*session).lockForSession, (*session).lockForSession},
	{(*session).lockAdvisory, (*session).lockForSession},
}

// contend takes part in one contest after another, until ctx ends. The slow client chooses them.
func (s *session) contend(ctx context.Context) {
	for Sleep(ctx, time.Duration(s.random.Int64N(int64(s.Pause)+1))) == nil {
		if s.slow {
			s.contest.Store(s.random.Int32N(int32(len(contests))))
			contests[s.contest.Load()].holder(s, ctx)
		} else if Sleep(ctx, s.Pause/2) == nil {
			contests[s.contest.Load()].rival(s, ctx)
		}
	}
}

// Holder is a client that keeps its locks, and does nothing else, until Resume is closed.
type Holder struct {
	Conn   *pgconn.PgConn
	Resume chan struct{}
}

// hold has the slow client keep its locks for long enough that faults strike meanwhile.
func (s *session) hold(ctx context.Context) error {
	if !s.slow {
		return nil
	}
	holder := Holder{s.conn, make(chan struct{})}
	select {
	case s.Holders <- holder:
		<-holder.Resume
		return nil
	default:
		return Sleep(ctx, s.Pause+time.Duration(s.random.Int64N(int64(4*s.Pause)+1)))
	}
}

func (s *session) lockRow(ctx context.Context) {
	s.lockForTransaction(ctx, "row", "SELECT FROM $mutex FOR UPDATE")
}

func (s *session) lockTable(ctx context.Context) { s.lockForTransaction(ctx, "table", "LOCK $mutex") }

func (s *session) lockAdvisory(ctx context.Context) {
	s.lockForTransaction(ctx, "advisory", fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", s.Seed))
}

// useMutex is what a client does while it has a mutex. Half of the time it writes nothing. Otherwise
// it reads the number of turns so far and writes the next, which only the mutex keeps unique.
func (s *session) useMutex(ctx context.Context, mutex string) (tenure, error) {
	held := tenure{Mutex: mutex, From: s.numbers.Add(1)}
	var err error
	if s.random.IntN(2) == 0 {
		_, err = s.query(ctx, "INSERT INTO $turns SELECT '%s', count(*) FROM $turns WHERE mutex = '%[1]s'", mutex)
	}
	if err == nil {
		err = s.hold(ctx)
	}
	held.Until = s.numbers.Add(1)
	return held, err
}

func (s *session) lockForTransaction(ctx context.Context, mutex, statement string) {
	var held tenure
	// At a higher level, the snapshot would be older than the lock.
	const readCommitted = 0
	result := s.transact(ctx, readCommitted, func(ctx context.Context) error {
		_, err := s.query(ctx, "%s", statement)
		if err == nil {
			held, err = s.useMutex(ctx, mutex)
		}
		return err
	})
	if result == committed {
		s.recordTenure(held)
	}
}

func (s *session) lockForSession(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, txnTimeout)
	defer cancel()
	if s.reconnect(ctx) != nil {
		return
	}
	var held tenure
	var unlocked [][]string
	_, err := s.query(ctx, "SELECT pg_advisory_lock(%d)", s.Seed)
	if err == nil {
		held, err = s.useMutex(ctx, "advisory")
	}
	if err == nil {
		unlocked, err = s.query(ctx, "SELECT pg_advisory_unlock(%d)", s.Seed)
	}
	switch {
	case err != nil:
		s.hangUp(err)
	case unlocked[0][0] != "t":
		s.violate(fmt.Errorf("a session went on without its advisory lock: %+v", held))
	default:
		s.recordTenure(held)
	}
}

func (t *Tables) recordTenure(held tenure) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tenures = append(t.tenures, held)
}

// checkTenures demands that no two clients were assured of one mutex at once.
func checkTenures(tenures []tenure) error {
	slices.SortFunc(tenures, func(a, b tenure) int { return cmp.Compare(a.From, b.From) })
	last := map[string]tenure{}
	for _, next := range tenures {
		previous := last[next.Mutex]
		if next.From < previous.Until {
			return fmt.Errorf("two clients held one mutex at once: %+v and %+v", previous, next)
		}
		last[next.Mutex] = next
	}
	return nil
}

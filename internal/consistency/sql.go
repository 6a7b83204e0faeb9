package consistency

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Levels are the isolation levels, weakest first.
var Levels = []string{"READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"}

const (
	sqlClients = 3
	// txnTimeout outlasts a member's own patience, so that mostly the server ends a wait.
	txnTimeout = 20 * time.Second
)

// outcome is what a client knows of its transaction.
type outcome string

const (
	committed outcome = "committed"
	aborted   outcome = "aborted"
	unknown   outcome = "unknown"
)

// Tables is one run of SQL clients: transfers between accounts, appends to lists, changes of the
// schema beneath them, and contests for locks.
type Tables struct {
	// Seed fixes what each client asks. Runs on one cluster need different seeds.
	Seed uint64
	// Connect opens a session on one of the members, which need not be up.
	Connect func(context.Context, *rand.Rand) (*pgconn.PgConn, error)
	// Pick returns one of the members, for the watcher.
	Pick func(*rand.Rand) Member
	// Pause is the longest that a client waits between transactions.
	Pause time.Duration
	// Holders may be nil. Whoever receives from it can aim a fault at a member whose client holds a lock.
	Holders chan Holder

	numbers, answered atomic.Int64
	contest           atomic.Int32 // the one under way
	stop              context.CancelFunc
	done              sync.WaitGroup

	watcher, consumer follower
	stopFollowing     context.CancelFunc
	following         sync.WaitGroup

	mu         sync.Mutex
	transfers  map[int64]outcome
	listTxns   []listTxn
	tenures    []tenure
	sightings  []sighting
	violations []error
}

// level is the isolation of all the run's transactions.
func (t *Tables) level() int { return int(t.Seed % uint64(len(Levels))) }

// Answered counts the transactions that have committed.
func (t *Tables) Answered() int { return int(t.answered.Load()) }

func (t *Tables) violate(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.violations = append(t.violations, err)
}

// session is one client's connection, which it replaces now and then.
type session struct {
	*Tables
	random *rand.Rand
	conn   *pgconn.PgConn
	slow   bool // whether it is the holder in contests
}

func (t *Tables) newSession(number int) *session {
	return &session{Tables: t, random: rand.New(rand.NewPCG(t.Seed, uint64(1000+number)))}
}

func (s *session) close() {
	if s.conn != nil {
		_ = s.conn.Conn().Close() // Hanging up without a word is what a client may do.
	}
	s.conn = nil
}

// query returns rows as text. A $ in the statement stands for the run's own prefix of names.
func (s *session) query(ctx context.Context, format string, args ...any) (rows [][]string, err error) {
	statement := strings.ReplaceAll(fmt.Sprintf(format, args...), "$", fmt.Sprintf("run%d_", s.Seed))
	results, err := s.conn.Exec(ctx, statement).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", statement, err)
	}
	for _, row := range results[len(results)-1].Rows {
		fields := make([]string, len(row))
		for i, field := range row {
			fields[i] = string(field)
		}
		rows = append(rows, fields)
	}
	return rows, nil
}

// The SQLSTATEs that faults and rivals may cause. Only after the first two may a commit have happened.
var (
	undecidedCodes = []string{"40003", "57P01"}
	expectedCodes  = append([]string{"40001", "40P01", "57P03", "53100", "57014"}, undecidedCodes...)
)

// reconnect gives the session a connection if it has none, and now and then a new one.
func (s *session) reconnect(ctx context.Context) (err error) {
	if s.conn == nil || s.random.IntN(10) == 0 {
		s.close()
		s.conn, err = s.Connect(ctx, s.random)
	}
	return err
}

// hangUp closes the connection after an error, and reports whether that rules out a commit. A refusal
// that is neither expected nor among those allowed is a violation.
func (s *session) hangUp(err error, allowed ...string) (refused bool) {
	s.close()
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return false
	}
	if !slices.Contains(expectedCodes, refusal.Code) && !slices.Contains(allowed, refusal.Code) {
		s.violate(err)
	}
	return !slices.Contains(undecidedCodes, refusal.Code)
}

// transact runs body in a transaction at the given level. It may also fail with the allowed SQLSTATEs.
func (s *session) transact(ctx context.Context, level int, body func(context.Context) error, allowed ...string) outcome {
	ctx, cancel := context.WithTimeout(ctx, txnTimeout)
	defer cancel()
	if s.reconnect(ctx) != nil {
		return aborted
	}
	_, err := s.query(ctx, "BEGIN ISOLATION LEVEL %s", Levels[level])
	if err == nil {
		err = body(ctx)
	}
	if err != nil {
		s.hangUp(err, allowed...)
		return aborted
	}
	_, err = s.query(ctx, "COMMIT")
	if err == nil {
		s.answered.Add(1)
		return committed
	}
	if s.hangUp(err, allowed...) {
		return aborted
	}
	return unknown
}

// insist repeats a transaction until it commits.
func (s *session) insist(ctx context.Context, body func(context.Context) error) error {
	for s.transact(ctx, 1, body) != committed {
		if err := Sleep(ctx, retryPause); err != nil {
			return errors.Join(append(s.violations, fmt.Errorf("no progress in SQL: %w", err))...)
		}
	}
	return nil
}

// Start makes the tables and sets the clients to work. The cluster must be well.
func (t *Tables) Start(ctx context.Context) error {
	t.transfers = map[int64]outcome{}
	s := t.newSession(0)
	defer s.close()
	if err := s.insist(ctx, func(ctx context.Context) error {
		_, err := s.query(ctx, bankSchema+listSchema+constraintSchema+mutexSchema)
		return err
	}); err != nil {
		return err
	}
	t.watcher.seen = map[string]int64{}
	t.consumer.seen = map[string]int64{}
	followCtx, stopFollowing := context.WithCancel(ctx)
	t.stopFollowing = stopFollowing
	t.following.Go(func() { t.watchOutbox(followCtx, t.newSession(100).random) })
	t.following.Go(func() { t.newSession(101).consume(followCtx) })
	ctx, t.stop = context.WithCancel(ctx)
	for client := range 1 + rivals {
		t.done.Go(func() {
			s := t.newSession(200 + client)
			defer s.close()
			s.slow = client == 0
			s.contend(ctx)
		})
	}
	for client := range sqlClients {
		t.done.Go(func() {
			s := t.newSession(1 + client)
			defer s.close()
			for Sleep(ctx, time.Duration(s.random.Int64N(int64(t.Pause)+1))) == nil {
				switch roll := s.random.IntN(20); {
				case roll < 8:
					s.transfer(ctx)
				case roll < 16:
					s.useLists(ctx)
				case roll < 19:
					s.transact(ctx, 1, s.audit)
					s.revisit(ctx)
					s.noteSighting(ctx)
				default:
					s.changeSchema(ctx)
				}
			}
		})
	}
	return nil
}

// Finish stops the clients, and checks what a cluster that must be well by now holds.
func (t *Tables) Finish(ctx context.Context) error {
	t.stop()
	t.done.Wait()
	s := t.newSession(0)
	defer s.close()
	defer t.following.Wait()
	defer t.stopFollowing()
	var revision, transfers, lists [][]string
	var breached error
	if err := s.insist(ctx, func(ctx context.Context) (err error) {
		if revision, err = s.query(ctx, "SELECT quorate.revision()"); err != nil {
			return err
		}
		if transfers, err = s.query(ctx, "SELECT id FROM $transfers"); err != nil {
			return err
		}
		if lists, err = s.query(ctx, "SELECT items FROM $lists ORDER BY id"); err != nil {
			return err
		}
		if breached, err = s.findBreaches(ctx); err != nil {
			return err
		}
		return s.audit(ctx)
	}); err != nil {
		return err
	}
	followed := t.checkFollowers(ctx, number(revision[0][0]), transfers)
	return errors.Join(errors.Join(t.violations...), followed, breached,
		t.checkTransfers(transfers), checkLists(t.level(), t.listTxns, lists), checkTenures(t.tenures))
}

// History returns all that was seen, in a form that can be saved as JSON.
func (t *Tables) History() any {
	t.mu.Lock()
	defer t.mu.Unlock()
	return map[string]any{"level": Levels[t.level()], "transfers": t.transfers, "lists": t.listTxns, "tenures": t.tenures}
}

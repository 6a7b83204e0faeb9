package lockmgr

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
)

// server grants locks during one term of leadership. It wraps the table with all that takes time:
// the waits, the start of the term, and the loss of a client.
//
// Invariant: a lock that a client has not released, and whose commit has not been applied, goes to
// nobody else until that client's lock epoch has been raised through the log.
type server struct {
	node  *node.Node
	group *group.Group
	term  *group.LeaderTerm
	table *table
	began time.Time

	// The server grants new locks once each member has reacquired its old ones, or has lost them.
	open atomic.Bool
	// opening is a mutex that is held until then.
	opening chan struct{}
	// advisoryFrom, unless zero, is when it starts to grant advisory locks. It is set before open.
	advisoryFrom time.Time

	mu       sync.Mutex
	progress map[uint64]reacquireProgress
	// epochs caches the members' lock epochs, and watched holds the connections given to releaseOnDisconnect.
	epochs  map[uint64]int64
	watched map[context.Context]bool
}

// reacquireProgress is how far a member has come with reacquiring its locks.
type reacquireProgress struct {
	// advancedAt is when it began, or was last granted locks.
	advancedAt time.Time
	done       bool
}

// These are in election timeouts, from when the server began unless they say otherwise.
const (
	// A member that is reachable has this long to begin reacquiring.
	timeoutsToBeginReacquire = 1
	// From each step of reacquiring, it has this long for the next.
	timeoutsToContinueReacquire = 3
	// A member that is cut off has ended its sessions with session-level locks by now: see detectLostLocks.
	timeoutsToEndSessions = 3
)

const (
	pollInterval = 2 * time.Millisecond
	// deadlockCheckDelay spares the many short waits the search for a cycle.
	deadlockCheckDelay = 50 * time.Millisecond
	// maxRecentChanges bounds what the server reads to tell which rows a client has an old view of.
	maxRecentChanges = 4096
)

func newServer(n *node.Node, g *group.Group, term *group.LeaderTerm) *server {
	t := newTable(n.Memory().Open(memory.SQL), n.Scratch())
	context.AfterFunc(term.Context(), t.close)
	return &server{
		node: n, group: g, term: term, table: t, began: time.Now(), opening: make(chan struct{}, 1),
		progress: map[uint64]reacquireProgress{}, epochs: map[uint64]int64{}, watched: map[context.Context]bool{},
	}
}

// runAcquisition returns once the table has granted or refused a request.
func (s *server) runAcquisition(ctx context.Context, a *acquisition) error {
	if a.held >= bulkFrom {
		if a.wait == inline {
			return ErrLockNotAvailable // It may have to wait for the disk.
		}
		if err := s.table.makeRoom(ctx, a.claim); err != nil {
			return err
		}
	}
	w, err := s.table.begin(ctx, a)
	for w != nil {
		w, err = s.table.resume(ctx, a, w, s.await(ctx, w))
	}
	return err
}

// await returns what ends a wait for a lock.
func (s *server) await(ctx context.Context, w *waiter) error {
	deadlockCheck := time.AfterFunc(deadlockCheckDelay, func() { s.table.breakDeadlock(w) })
	defer deadlockCheck.Stop()
	select {
	case err := <-w.done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-s.term.Context().Done():
		return errUnknownOwner
	}
}

// writtenAfter returns the keys of the commits after a revision. It may miss some, which costs the
// client only a retry.
func (s *server) writtenAfter(seen mvcc.Revision) map[string]bool {
	view, err := s.group.State().Store().View()
	if err != nil {
		return nil
	}
	defer view.Release()
	written := map[string]bool{}
	changes := 0
	_ = view.EachChange(mvcc.Tables, seen+1, func(c *mvcc.Change) bool {
		written[string(c.Key)] = true
		changes++
		return changes < maxRecentChanges
	})
	return written
}

func (s *server) epochOf(member uint64) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if epoch, known := s.epochs[member]; known {
		return epoch, nil
	}
	epoch, err := storedEpoch(s.group.State(), member)
	if err == nil {
		s.epochs[member] = epoch
	}
	return epoch, err
}

// raiseEpoch gives a member a new lock epoch. It fails only if the term ends, or the store fails.
func (s *server) raiseEpoch(member uint64) error {
	for {
		epoch, err := storedEpoch(s.group.State(), member)
		if err != nil {
			return err
		}
		// The next index is above any epoch that this log has set. But a restored cluster also has the
		// epochs of its backup, which come from another log.
		next := max(int64(s.group.Applied().Index), epoch) + 1
		_, err = s.term.Propose(&command.SetCounter{Key: epochKey(member), Value: next})
		if err == nil {
			break
		}
		if s.term.Context().Err() != nil || s.group.Leadership().Term != s.term.Number {
			return err
		}
		time.Sleep(pollInterval)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.epochs, member)
	return nil
}

// releaseOnDisconnect releases the locks that were taken over a connection once that has ended.
func (s *server) releaseOnDisconnect(connection context.Context, member uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watched[connection] {
		return
	}
	s.watched[connection] = true
	go func() {
		select {
		case <-s.term.Context().Done():
			return
		case <-connection.Done():
		}
		s.mu.Lock()
		delete(s.watched, connection)
		s.mu.Unlock()
		if s.table.hasOwnersFrom(connection) && s.raiseEpoch(member) == nil {
			s.table.releaseOwnersFrom(connection)
		}
	}()
}

// noteReacquireBegun counts only once, so that a member which begins over and over delays nobody for long.
func (s *server) noteReacquireBegun(member uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, begun := s.progress[member]; !begun {
		s.progress[member] = reacquireProgress{advancedAt: time.Now()}
	}
}

func (s *server) noteReacquireProgress(member uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.progress[member].done {
		s.progress[member] = reacquireProgress{advancedAt: time.Now()}
	}
}

func (s *server) noteReacquireDone(member uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress[member] = reacquireProgress{done: true}
}

// missingMembers returns those that have not finished reacquiring, and whether any may still do so.
func (s *server) missingMembers() (members []uint64, worthWaiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, member := range s.group.State().Cluster().Members {
		progress, begun := s.progress[member.ID]
		if progress.done {
			continue
		}
		deadline := s.after(timeoutsToBeginReacquire)
		if begun {
			deadline = progress.advancedAt.Add(timeoutsToContinueReacquire * s.node.ElectionTimeout())
		}
		members = append(members, member.ID)
		worthWaiting = worthWaiting || s.node.Reachable(member.ID) && time.Now().Before(deadline)
	}
	return members, worthWaiting
}

func (s *server) after(timeouts time.Duration) time.Time {
	return s.began.Add(timeouts * s.node.ElectionTimeout())
}

// awaitOpen returns once the server may grant new locks. Its first caller waits for the members to
// reacquire theirs, and raises the epochs of those that do not.
func (s *server) awaitOpen(ctx context.Context) error {
	if s.open.Load() {
		return nil
	}
	select {
	case s.opening <- struct{}{}:
		defer func() { <-s.opening }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if s.open.Load() {
		return nil
	}
	missing, worthWaiting := s.missingMembers()
	for worthWaiting {
		select {
		case <-time.After(pollInterval):
		case <-s.term.Context().Done():
			return context.Cause(s.term.Context())
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		missing, worthWaiting = s.missingMembers()
	}
	// A member whose connection is still up has only just fallen silent. Its sessions do not know yet
	// that their advisory locks are lost, so keep those from others until they do.
	if slices.ContainsFunc(missing, s.node.Reachable) {
		s.advisoryFrom = s.after(timeoutsToEndSessions)
	}
	for _, member := range missing {
		if err := s.raiseEpoch(member); err != nil {
			return err
		}
	}
	s.open.Store(true)
	return nil
}

// admit waits until the server may grant a request for new locks.
func (s *server) admit(ctx context.Context, request lockRequest) error {
	if err := s.awaitOpen(ctx); err != nil {
		return err
	}
	advisory := func(lock Lock) bool { return bytes.HasPrefix(lock.Key, []byte(AdvisoryPrefix)) }
	if !slices.ContainsFunc(request.locks, advisory) || time.Now().After(s.advisoryFrom) {
		return nil
	}
	if request.wait == inline {
		return ErrLockNotAvailable
	}
	select {
	case <-time.After(time.Until(s.advisoryFrom)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

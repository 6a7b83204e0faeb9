package txn

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/replica"
)

// office is what this member keeps for SQL during one reign.
//
// Invariant: a lock that a member has not let go of, and whose commit has not been applied, goes to
// nobody else until that member's lock epoch has been changed through the log.
type office struct {
	replica   *replica.Replica
	reign     *replica.Reign
	table     *lockTable
	sequences sequences
	began     time.Time

	// The office grants new locks once each member has taken its old ones again, or has lost them.
	open atomic.Bool
	// opening is a lock that is held until then.
	opening chan struct{}
	// advisoryFrom, unless zero, is when it starts to grant advisory locks. It is set before open.
	advisoryFrom time.Time

	mu      sync.Mutex
	retakes map[uint64]retakeProgress
	epochs  map[uint64]int64
	watched map[context.Context]bool
}

// retakeProgress is how far a member has come with taking its locks again.
type retakeProgress struct {
	// advancedAt is when it began, or was last granted locks.
	advancedAt time.Time
	done       bool
}

// These are in election timeouts, from when the office began unless they say otherwise.
const (
	// A member that is connected has this long to begin its retake.
	timeoutsToBeginRetake = 1
	// From each step of its retake, it has this long for the next.
	timeoutsToContinueRetake = 3
	// A member that is cut off has ended its sessions with lasting locks by now: see watchLocks.
	timeoutsToEndSessions = 3
)

const retakePollInterval = 2 * time.Millisecond

func newOffice(r *replica.Replica, reign *replica.Reign) *office {
	return &office{
		replica: r, reign: reign, table: newLockTable(), began: time.Now(), opening: make(chan struct{}, 1),
		retakes: map[uint64]retakeProgress{}, epochs: map[uint64]int64{}, watched: map[context.Context]bool{},
	}
}

func (o *office) epochOf(member uint64) (int64, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if epoch, known := o.epochs[member]; known {
		return epoch, nil
	}
	epoch, err := storedEpoch(o.replica, member)
	if err == nil {
		o.epochs[member] = epoch
	}
	return epoch, err
}

// endEpoch gives a member a new lock epoch. It fails only if the reign ends.
func (o *office) endEpoch(member uint64) error {
	for {
		// Every earlier value is at most the index of its own entry.
		change := &command.SetCounter{Key: epochKey(member), Value: int64(o.replica.Applied().Index + 1)}
		if _, err := o.replica.Decide(o.reign, change); err == nil {
			break
		} else if o.reign.Context().Err() != nil || o.replica.Leadership().Term != o.reign.Term {
			return err
		}
		time.Sleep(retakePollInterval)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.epochs, member)
	return nil
}

// watch frees the locks that were taken over a connection once that has ended.
func (o *office) watch(connected context.Context, member uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.watched[connected] {
		return
	}
	o.watched[connected] = true
	go func() {
		select {
		case <-o.reign.Context().Done():
			return
		case <-connected.Done():
		}
		o.mu.Lock()
		delete(o.watched, connected)
		o.mu.Unlock()
		if o.table.serves(connected) && o.endEpoch(member) == nil {
			o.table.releaseAll(connected)
		}
	}()
}

// noteRetakeBegun counts only once, so that a member which begins over and over delays nobody for long.
func (o *office) noteRetakeBegun(member uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, begun := o.retakes[member]; !begun {
		o.retakes[member] = retakeProgress{advancedAt: time.Now()}
	}
}

func (o *office) noteRetakeProgress(member uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.retakes[member].done {
		o.retakes[member] = retakeProgress{advancedAt: time.Now()}
	}
}

func (o *office) noteRetakeDone(member uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.retakes[member] = retakeProgress{done: true}
}

// missingMembers returns those that have not finished their retake, and whether any may still do so.
func (o *office) missingMembers() (members []uint64, worthWaiting bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, member := range o.replica.State().Cluster().Members {
		progress, begun := o.retakes[member.ID]
		if progress.done {
			continue
		}
		deadline := o.after(timeoutsToBeginRetake)
		if begun {
			deadline = progress.advancedAt.Add(timeoutsToContinueRetake * o.replica.ElectionTimeout())
		}
		members = append(members, member.ID)
		worthWaiting = worthWaiting || o.replica.Reachable(member.ID) && time.Now().Before(deadline)
	}
	return members, worthWaiting
}

func (o *office) after(timeouts time.Duration) time.Time {
	return o.began.Add(timeouts * o.replica.ElectionTimeout())
}

func (o *office) awaitOpen(ctx context.Context) error {
	if o.open.Load() {
		return nil
	}
	select {
	case o.opening <- struct{}{}:
		defer func() { <-o.opening }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if o.open.Load() {
		return nil
	}
	missing, worthWaiting := o.missingMembers()
	for worthWaiting {
		select {
		case <-time.After(retakePollInterval):
		case <-o.reign.Context().Done():
			return context.Cause(o.reign.Context())
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		missing, worthWaiting = o.missingMembers()
	}
	// A member whose connection is still up has only just fallen silent, and its sessions live on.
	if slices.ContainsFunc(missing, o.replica.Reachable) {
		o.advisoryFrom = o.after(timeoutsToEndSessions)
	}
	for _, member := range missing {
		if err := o.endEpoch(member); err != nil {
			return err
		}
	}
	o.open.Store(true)
	return nil
}

// admit waits until the office may grant a request for new locks.
func (o *office) admit(ctx context.Context, request lockRequest) error {
	if err := o.awaitOpen(ctx); err != nil {
		return err
	}
	advisory := func(lock Lock) bool { return bytes.HasPrefix(lock.Key, []byte(AdvisoryPrefix)) }
	if !slices.ContainsFunc(request.locks, advisory) || time.Now().After(o.advisoryFrom) {
		return nil
	}
	if request.wait == atOnce {
		return ErrLockNotAvailable
	}
	select {
	case <-time.After(time.Until(o.advisoryFrom)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

package txn

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/replica"
)

// office is what this member keeps for SQL during one reign.
//
// Each member has a fence: a replicated number that a leader changes before it lets anyone else
// have that member's locks, whether because the member's connection broke, or because it did not
// come to take them again after an election. So a transaction that finds the fence as it was has
// held its locks without a break.
type office struct {
	replica   *replica.Replica
	reign     *replica.Reign
	table     *lockTable
	sequences sequences

	// The office grants new locks once every member that it can reach has taken its old ones
	// again, or once opensBy has passed.
	open    atomic.Bool
	opensBy time.Time
	// opening is a lock that is held while fences are moved.
	opening chan struct{}

	mu       sync.Mutex
	reported []uint64
	fences   map[uint64]int64
	watched  map[context.Context]bool
}

const (
	maxRetakeWait      = time.Second
	retakePollInterval = 2 * time.Millisecond
)

func newOffice(r *replica.Replica, reign *replica.Reign) *office {
	return &office{
		replica: r, reign: reign, table: newLockTable(), opensBy: time.Now().Add(maxRetakeWait), opening: make(chan struct{}, 1),
		fences: map[uint64]int64{}, watched: map[context.Context]bool{},
	}
}

// fenceKey names a counter that no table's span holds.
func fenceKey(member uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte("\xff\xfffence"), member)
}

func (o *office) fenceOf(member uint64) (int64, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, known := o.fences[member]; !known {
		stored, err := o.replica.State().Counter(fenceKey(member))
		if err != nil {
			return 0, err
		}
		if o.fences[member] = 0; stored != nil {
			o.fences[member] = stored.Value
		}
	}
	return o.fences[member], nil
}

// moveFence fails only if the reign ends.
func (o *office) moveFence(member uint64) error {
	for {
		// Every earlier value is at most the index of its own entry.
		move := &command.SetCounter{Key: fenceKey(member), Value: int64(o.replica.Applied().Index + 1)}
		if _, err := o.replica.Decide(o.reign, move); err == nil {
			break
		} else if o.reign.Context().Err() != nil || o.replica.Leadership().Term != o.reign.Term {
			return err
		}
		time.Sleep(retakePollInterval)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.fences, member)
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
		if o.table.serves(connected) && o.moveFence(member) == nil {
			o.table.releaseAll(connected)
		}
	}()
}

func (o *office) report(member uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.Contains(o.reported, member) {
		o.reported = append(o.reported, member)
	}
}

func (o *office) unreported() (members []uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, member := range o.replica.State().Cluster().Members {
		if !slices.Contains(o.reported, member.ID) {
			members = append(members, member.ID)
		}
	}
	return members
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
	for slices.ContainsFunc(o.unreported(), o.replica.Reachable) && time.Now().Before(o.opensBy) {
		time.Sleep(retakePollInterval)
	}
	for _, member := range o.unreported() {
		if err := o.moveFence(member); err != nil {
			return err
		}
	}
	o.open.Store(true)
	return nil
}

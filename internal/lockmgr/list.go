package lockmgr

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/command"
)

// maxListedLocks bounds the answer of List.
const maxListedLocks = 100_000

// LockState is a lock that a session holds or waits for. It travels between members as JSON.
type LockState struct {
	Session command.TxnID
	Key     []byte
	Mode    Mode
	// Blockers are the sessions that it waits for, and nil once it is granted.
	Blockers []command.TxnID
}

// List returns the cluster's locks. Like PostgreSQL's pg_locks, it leaves out granted row locks.
func (c *Client) List(ctx context.Context) (all []LockState, err error) {
	err = c.withServer(ctx, func(server endpoint, _ uint64) (err error) {
		all, err = server.list(ctx)
		return err
	})
	return all, err
}

func (t *table) list() (all []LockState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for session, w := range t.waits {
		waiting := LockState{session, []byte(w.lock.key), w.mode, []command.TxnID{}}
		for blocker := range w.blockers {
			if !slices.Contains(waiting.Blockers, blocker.session) && len(waiting.Blockers) < maxListedLocks/len(t.waits) {
				waiting.Blockers = append(waiting.Blockers, blocker.session)
			}
		}
		all = append(all, waiting)
	}
	for _, o := range t.owners {
		for _, h := range o.held {
			if !h.mode.OfRow() && len(all) < maxListedLocks {
				all = append(all, LockState{Session: o.session, Key: []byte(h.lock.key), Mode: h.mode})
			}
		}
	}
	return all
}

// Counts is the number of locked keys, and of waiting sessions.
type Counts struct{ Locked, Waiting int }

// Counts measures this member's lock table, which is empty unless it leads.
func (c *Client) Counts() Counts {
	s := c.servers.Peek()
	if s == nil {
		return Counts{}
	}
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	return Counts{len(s.table.locks), len(s.table.waits)}
}

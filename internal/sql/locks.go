package sql

import (
	"slices"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/pgcatalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// sessionLock is a lock in the leader's table, with process ids for its sessions.
type sessionLock struct {
	lockmgr.LockState
	pid          int32
	blockingPIDs []int32
}

func (m monitor) locks() ([]sessionLock, error) {
	s := m.session
	states, err := s.engine.manager.Locks(s.ctx)
	if err != nil || states == nil {
		return nil, err
	}
	// The list is here already, so it must not wait for memory.
	const lockBytes = 256
	if err := s.working.GrowNow(max(lockBytes*len(states)-s.working.Bytes(), 0)); err != nil {
		return nil, err
	}
	pids := map[command.TxnID]int32{}
	sessions := s.engine.askSessions(s.ctx, sessionRequest{})
	for _, a := range sessions {
		pids[a.Locker] = a.PID
	}
	states = withAwaitedLocks(states, sessions)
	locks := make([]sessionLock, len(states))
	for i, state := range states {
		locks[i] = sessionLock{LockState: state, pid: pids[state.Session]}
		for _, blocker := range state.Blockers {
			locks[i].blockingPIDs = append(locks[i].blockingPIDs, pids[blocker])
		}
	}
	return locks, nil
}

var lockModeNames = map[lockmgr.Mode]string{
	lockmgr.AccessShare: "AccessShareLock", lockmgr.RowShare: "RowShareLock", lockmgr.RowExclusive: "RowExclusiveLock",
	lockmgr.ShareUpdateExclusive: "ShareUpdateExclusiveLock", lockmgr.Share: "ShareLock", lockmgr.ShareRowExclusive: "ShareRowExclusiveLock",
	lockmgr.Exclusive: "ExclusiveLock", lockmgr.AccessExclusive: "AccessExclusiveLock",
}

// describe returns the row of pg_locks. It never shows a row's key.
func (l sessionLock) describe() pgcatalog.Row {
	row := pgcatalog.Row{"locktype": "object", "mode": lockModeNames[l.Mode], "granted": l.Blockers == nil}
	if l.pid != 0 { // or else its member has not answered
		row["pid"] = l.pid
	}
	if advisory, ok := parseAdvisoryKey(l.Key); ok {
		row["locktype"] = "advisory"
		row["database"] = advisory.Database
		row["classid"] = advisory.High
		row["objid"] = advisory.Low
		row["objsubid"] = advisory.Arguments
	} else if l.Mode.OfRow() { // PostgreSQL shows it as a wait for the holder's transaction
		row["locktype"] = "transactionid"
		row["mode"] = lockModeNames[lockmgr.Share]
	} else if database, id, ok := catalog.LockedObject(l.Key); ok {
		row["locktype"] = "relation"
		row["database"] = database
		row["relation"] = id
	}
	return row
}

func (m monitor) lockRows(add func(pgcatalog.Row)) error {
	locks, err := m.locks()
	for _, l := range locks {
		add(l.describe())
	}
	return err
}

// blockingPIDs lists the sessions that one waits for, in order.
func (m monitor) blockingPIDs(pid int32) ([]int32, error) {
	locks, err := m.locks()
	i := slices.IndexFunc(locks, func(l sessionLock) bool { return l.pid == pid && l.Blockers != nil })
	if i < 0 {
		return nil, err
	}
	return slices.Sorted(slices.Values(locks[i].blockingPIDs)), nil
}

func init() {
	builtin.Define("pg_blocking_pids(int4) int4[]", func(env builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
		blockers, err := sessionOf(env).monitor().blockingPIDs(int32(args[0].Int()))
		var pids []types.Value
		for _, pid := range blockers {
			pids = append(pids, types.NewInt(int64(pid)))
		}
		return types.NewList(pids), err
	}, builtin.Volatile)
}

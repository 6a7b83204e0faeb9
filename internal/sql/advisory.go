package sql

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

const (
	// maxAdvisoryLocks bounds the session-level locks of one session.
	maxAdvisoryLocks = 1 << 16
	// heldLockBytes is what one of them takes, with its transaction and its place in the leader's table.
	heldLockBytes = 2 << 10
)

// advisoryLock is a lock that applications give their own meaning.
type advisoryLock struct {
	key  string
	mode lockmgr.Mode
}

// advisoryLocks takes a session's advisory locks, and holds those that outlive its transactions.
type advisoryLocks struct {
	session *Session
	held    map[advisoryLock]*heldLock
}

// heldLock is a session-level lock. It belongs to a transaction of its own,
// which lasts until it has been unlocked as often as it was locked.
type heldLock struct {
	holder *txn.Txn
	count  int
}

func init() {
	type impl func(a *advisoryLocks, lock advisoryLock) (bool, error)
	define := func(name, result string, run impl) {
		for suffix, mode := range map[string]lockmgr.Mode{"": lockmgr.Exclusive, "_shared": lockmgr.Share} {
			for _, args := range []string{"(int8) ", "(int4, int4) "} {
				builtin.Define(name+suffix+args+result, func(env builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
					locks := &sessionOf(env).advisory
					ok, err := run(locks, advisoryLock{locks.key(args), mode})
					if result == "void" {
						return types.NewText(""), err
					}
					return types.NewBool(ok), err
				}, builtin.Volatile)
			}
		}
	}
	define("pg_advisory_lock", "void", func(a *advisoryLocks, l advisoryLock) (bool, error) { return a.lockForSession(l, lockmgr.Wait) })
	define("pg_try_advisory_lock", "bool", func(a *advisoryLocks, l advisoryLock) (bool, error) { return a.lockForSession(l, lockmgr.NoWait) })
	define("pg_advisory_xact_lock", "void", func(a *advisoryLocks, l advisoryLock) (bool, error) {
		return a.lockAs(a.session.tx.txn, l, lockmgr.Wait)
	})
	define("pg_try_advisory_xact_lock", "bool", func(a *advisoryLocks, l advisoryLock) (bool, error) {
		return a.lockAs(a.session.tx.txn, l, lockmgr.NoWait)
	})
	define("pg_advisory_unlock", "bool", (*advisoryLocks).unlock)
	builtin.Define("pg_advisory_unlock_all() void", func(env builtin.Env, _ *builtin.Call, _ []types.Value) (types.Value, error) {
		sessionOf(env).advisory.unlockAll()
		return types.NewText(""), nil
	}, builtin.Volatile)
}

// advisoryName is an advisory lock as pg_locks shows it. One argument is split into two halves.
type advisoryName struct {
	Database  catalog.ID
	High, Low uint32
	Arguments uint16
}

func (a *advisoryLocks) key(args []types.Value) string {
	name := advisoryName{a.session.catalog.Database.ID, uint32(args[0].Int() >> 32), uint32(args[len(args)-1].Int()), uint16(len(args))}
	if len(args) == 2 {
		name.High = uint32(args[0].Int())
	}
	key, _ := binary.Append([]byte(lockmgr.AdvisoryPrefix), binary.BigEndian, name) // Its size is fixed.
	return string(key)
}

func parseAdvisoryKey(key []byte) (name advisoryName, ok bool) {
	rest, ok := bytes.CutPrefix(key, []byte(lockmgr.AdvisoryPrefix))
	_, err := binary.Decode(rest, binary.BigEndian, &name)
	return name, ok && err == nil
}

// lockAs takes a lock for a transaction, and reports whether it was free.
func (a *advisoryLocks) lockAs(holder *txn.Txn, lock advisoryLock, wait lockmgr.WaitPolicy) (bool, error) {
	ctx, cancel := a.session.tables.LimitWait(a.session.ctx)
	defer cancel()
	err := holder.Lock(ctx, wait, lockmgr.Lock{Key: []byte(lock.key), Mode: lock.mode})
	if errors.Is(err, lockmgr.ErrLockNotAvailable) {
		return false, nil
	}
	return err == nil, err
}

func (a *advisoryLocks) lockForSession(lock advisoryLock, wait lockmgr.WaitPolicy) (bool, error) {
	if held := a.held[lock]; held != nil {
		held.count++
		return true, nil
	}
	if len(a.held) >= maxAdvisoryLocks {
		return false, sqlerr.New(sqlerr.OutOfMemory, "a session can hold at most %d advisory locks", maxAdvisoryLocks)
	}
	s := a.session
	if err := s.state.Resize(s.ctx, s.stateBytes(s.settings.settingsState)+heldLockBytes); err != nil {
		return false, err
	}
	held := &heldLock{holder: a.session.tx.store.Begin(), count: 1}
	granted, err := a.lockAs(held.holder, lock, wait)
	if granted {
		err = held.holder.KeepLocks(a.session.ctx)
	}
	if !granted || err != nil {
		held.holder.Rollback()
		return false, err
	}
	if a.held == nil {
		a.held = map[advisoryLock]*heldLock{}
	}
	a.held[lock] = held
	return true, nil
}

func (a *advisoryLocks) unlock(lock advisoryLock) (bool, error) {
	held := a.held[lock]
	if held == nil {
		a.session.notice(sqlerr.Warning(sqlerr.GenericWarning, "you don't own a lock of type %s", lockModeNames[lock.mode]))
		return false, nil
	}
	// True tells the client that the lock was held until now. The statement's own read barrier is too early
	// to show that: in SELECT work(), pg_advisory_unlock(1), the lock could be lost after the barrier and
	// during the work.
	if err := held.holder.ConfirmLocks(a.session.ctx); err != nil {
		return false, err
	}
	held.count--
	if held.count == 0 {
		delete(a.held, lock)
		held.holder.Rollback()
	}
	return true, nil
}

func (a *advisoryLocks) unlockAll() {
	for _, held := range a.held {
		held.holder.Rollback()
	}
	clear(a.held)
}

// advisoryLocksLost returns the error that ends a session which may no longer hold what it has locked.
func advisoryLocksLost() *sqlerr.Error {
	return sqlerr.New(sqlerr.AdminShutdown, "%v", lockmgr.ErrSessionLocksLost).WithSeverity(sqlerr.SeverityFatal)
}

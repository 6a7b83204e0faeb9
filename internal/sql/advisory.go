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

// maxAdvisoryLocks bounds the session-level locks of one session.
const maxAdvisoryLocks = 1 << 16

// advisoryLock is a lock that applications give their own meaning.
type advisoryLock struct {
	key  string
	mode lockmgr.Mode
}

// heldLock is a session-level lock. It belongs to a transaction of its own,
// which lasts until it has been unlocked as often as it was locked.
type heldLock struct {
	holder *txn.Txn
	count  int
}

func init() {
	type impl func(s *Session, lock advisoryLock) (bool, error)
	define := func(name, result string, run impl) {
		for suffix, mode := range map[string]lockmgr.Mode{"": lockmgr.Exclusive, "_shared": lockmgr.Share} {
			for _, args := range []string{"(int8) ", "(int4, int4) "} {
				builtin.Define(name+suffix+args+result, func(env builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
					s := env.(*Session)
					ok, err := run(s, advisoryLock{s.advisoryKey(args), mode})
					if result == "void" {
						return types.NewText(""), err
					}
					return types.NewBool(ok), err
				}, builtin.Volatile)
			}
		}
	}
	define("pg_advisory_lock", "void", func(s *Session, l advisoryLock) (bool, error) { return s.lockForSession(l, lockmgr.Wait) })
	define("pg_try_advisory_lock", "bool", func(s *Session, l advisoryLock) (bool, error) { return s.lockForSession(l, lockmgr.NoWait) })
	define("pg_advisory_xact_lock", "void", func(s *Session, l advisoryLock) (bool, error) { return s.lockAs(s.tx.txn, l, lockmgr.Wait) })
	define("pg_try_advisory_xact_lock", "bool", func(s *Session, l advisoryLock) (bool, error) { return s.lockAs(s.tx.txn, l, lockmgr.NoWait) })
	define("pg_advisory_unlock", "bool", (*Session).unlockAdvisory)
	builtin.Define("pg_advisory_unlock_all() void", func(env builtin.Env, _ *builtin.Call, _ []types.Value) (types.Value, error) {
		env.(*Session).unlockAllAdvisory()
		return types.NewText(""), nil
	}, builtin.Volatile)
}

// advisoryName is an advisory lock as pg_locks shows it. One argument is split into two halves.
type advisoryName struct {
	Database  catalog.ID
	High, Low uint32
	Arguments uint16
}

func (s *Session) advisoryKey(args []types.Value) string {
	name := advisoryName{s.catalog.Database.ID, uint32(args[0].Int() >> 32), uint32(args[len(args)-1].Int()), uint16(len(args))}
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
func (s *Session) lockAs(holder *txn.Txn, lock advisoryLock, wait lockmgr.WaitPolicy) (bool, error) {
	locker := s.tables
	locker.Txn = holder
	err := locker.Lock(s.ctx, wait, lockmgr.Lock{Key: []byte(lock.key), Mode: lock.mode})
	if errors.Is(err, lockmgr.ErrLockNotAvailable) {
		return false, nil
	}
	return err == nil, err
}

func (s *Session) lockForSession(lock advisoryLock, wait lockmgr.WaitPolicy) (bool, error) {
	if held := s.advisory[lock]; held != nil {
		held.count++
		return true, nil
	}
	if len(s.advisory) >= maxAdvisoryLocks {
		return false, sqlerr.New(sqlerr.OutOfMemory, "a session can hold at most %d advisory locks", maxAdvisoryLocks)
	}
	held := &heldLock{holder: s.txns.Begin(), count: 1}
	granted, err := s.lockAs(held.holder, lock, wait)
	if granted {
		err = held.holder.KeepLocks(s.ctx)
	}
	if !granted || err != nil {
		held.holder.Rollback()
		return false, err
	}
	if s.advisory == nil {
		s.advisory = map[advisoryLock]*heldLock{}
	}
	s.advisory[lock] = held
	return true, nil
}

func (s *Session) unlockAdvisory(lock advisoryLock) (bool, error) {
	held := s.advisory[lock]
	if held == nil {
		s.Notice(sqlerr.Warning(sqlerr.GenericWarning, "you don't own a lock of type %s", lockModeNames[lock.mode]))
		return false, nil
	}
	// True tells the client that the lock was held until now. The statement's own read barrier does not
	// show that, since the statement may have done the very work that the lock protects after it.
	if err := held.holder.ConfirmLocks(s.ctx); err != nil {
		return false, err
	}
	held.count--
	if held.count == 0 {
		delete(s.advisory, lock)
		held.holder.Rollback()
	}
	return true, nil
}

func (s *Session) unlockAllAdvisory() {
	for _, held := range s.advisory {
		held.holder.Rollback()
	}
	clear(s.advisory)
}

// advisoryLocksLost returns the error that ends a session which may no longer hold what it has locked.
func advisoryLocksLost() *sqlerr.Error {
	return sqlerr.New(sqlerr.AdminShutdown, "%v", lockmgr.ErrSessionLocksLost).WithSeverity(sqlerr.SeverityFatal)
}

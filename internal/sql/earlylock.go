package sql

import (
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/txn"
)

// A statement starts with a read barrier, which costs a round trip to a quorum. The grant of a lock can
// serve as that barrier: see txn.LockBeforeStatement. So a statement that locked a table when it last ran
// takes that lock again before its snapshot.
//
// On a follower each lock is a round trip too. So a statement that names one row by its primary key asks
// for that row's lock in the same message, but only if it is free. If it waited for the row before taking
// its snapshot, it would see the holder's commit, which PostgreSQL's statement does not.

// tableLock returns the lock that a query takes on its table, if it is sure to take one.
func tableLock(r bind.Rel) *lockmgr.Lock {
	switch r := r.(type) {
	case *bind.Modify:
		if r.Table.Stored() {
			return &lockmgr.Lock{Key: r.Table.LockName(), Mode: lockmgr.RowExclusive}
		}
	case *bind.Lock:
		if t := r.Targets[0].Scan.Table; t.Stored() {
			return &lockmgr.Lock{Key: t.LockName(), Mode: lockmgr.RowShare}
		}
	case *bind.Project, *bind.Limit, *bind.With:
		return tableLock(bind.Inputs(r)[0])
	}
	return nil
}

// planWithEarlyLocks is Statement.plan for a client's query. It also fills in the parameters of a simple
// query, from its literals.
func (p *portal) planWithEarlyLocks() (plan *compiled, err error) {
	if err := p.snapshotAfterLocks(); err != nil {
		return nil, err
	}
	planner := &p.session.planner
	if p.prepared != nil {
		return planner.current(p.prepared)
	}
	plan, p.params, err = planner.byFingerprint(p.text, p.params[:0])
	return plan, err
}

// snapshotAfterLocks takes the early locks, if any, and then the snapshot.
func (p *portal) snapshotAfterLocks() error {
	s := p.session
	likely, row, err := p.lockEarly(lockmgr.NoWait)
	if errors.Is(err, lockmgr.ErrLockNotAvailable) {
		// The plan was checked against this member's catalog, which may lag. If the table has been renamed and
		// another has its name, the statement would wait for a lock that it does not need. So catch up first.
		err = s.tx.txn.CatchUp(s.ctx)
		if err == nil {
			likely, row, err = p.lockEarly(lockmgr.Wait)
		}
	}
	if err != nil {
		return err
	}
	if likely == nil {
		return s.tx.takeSnapshot()
	}
	if err := s.tx.takeSnapshot(); err != nil {
		return err
	}
	// The guess was wrong if the plan is not current at the snapshot, or the row is gone. A retry then frees
	// the locks.
	needed := s.planner.isCurrent(likely)
	if needed && row != nil {
		_, needed, err = s.tx.txn.Snapshot().Get(row.Key)
	}
	if !needed && err == nil {
		return table.ErrStale
	}
	return err
}

// lockEarly takes the locks of the plan that a portal is likely to run. It returns that plan, or nil if
// it took none, and the lock on the plan's only row if it asked for that.
func (p *portal) lockEarly(wait lockmgr.WaitPolicy) (likely *compiled, row *lockmgr.Lock, err error) {
	s := p.session
	likely, err = p.likelyToLock()
	if likely == nil {
		return nil, nil, err
	}
	row, err = p.soleRowLock(likely)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := s.tables.LimitWait(s.ctx)
	defer cancel()
	return likely, row, s.tx.txn.LockBeforeStatement(ctx, wait, *likely.lock, row)
}

// likelyToLock returns the plan that a portal will run, as far as this member knows, if an early
// lock would help it.
func (p *portal) likelyToLock() (likely *compiled, err error) {
	s := p.session
	t := s.tx.txn
	if s.tx.readOnly || isolationLevels[s.tx.isolation] != txn.ReadCommitted || !t.LockSparesBarrier() {
		return nil, nil
	}
	var candidates []*compiled
	if p.prepared == nil {
		candidates = s.engine.plans.lookUp(s.planner.key)
	} else {
		candidates = []*compiled{p.prepared.plan}
	}
	takesLock := func(plan *compiled) bool { return plan != nil && plan.lock != nil }
	if !slices.ContainsFunc(candidates, takesLock) {
		return nil, nil
	}
	// Until this, the catalog reads through the last statement's snapshot, which has been released.
	if err := s.catalog.Use(t.Refreshed()); err != nil {
		return nil, err
	}
	if p.prepared == nil {
		likely = s.planner.cached(s.planner.key, s.planner.literals)
	} else if s.planner.isCurrent(p.prepared.plan) {
		likely = p.prepared.plan
	}
	if !takesLock(likely) || likely.query.Authorize(s.catalog) != nil {
		return nil, nil
	}
	return likely, nil
}

func (p *portal) soleRowLock(plan *compiled) (*lockmgr.Lock, error) {
	s := p.session
	params := p.params
	known := s.tx.txn.LocksAreRemote()
	if known && p.prepared == nil {
		params, known = s.planner.liftedParams(plan, p.params[:0])
	}
	if !known || len(params) < len(plan.query.Params) {
		return nil, nil
	}
	return plan.program.SoleRowLock(&s.execEnv, params)
}

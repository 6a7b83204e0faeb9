package sql

import (
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/txn"
)

// A lock can spare a statement its round to a quorum: see txn.LockBeforeStatement. So one that locked
// a table when it last ran takes that lock again before its snapshot. On a follower, where each lock
// is a round trip, one that names its only row takes that lock too, if it is free. Waiting for a row
// before the snapshot could change the result.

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

// snapshotFor is takeSnapshot for a portal that is a query.
func (s *Session) snapshotFor(p *portal) error {
	likely, row, err := s.lockEarly(p, lockmgr.NoWait)
	if errors.Is(err, lockmgr.ErrLockNotAvailable) {
		// This member may have yet to hear that the statement's names now mean another table. It must
		// know that before it waits for this one.
		err = s.tx.txn.CatchUp(s.ctx)
		if err == nil {
			likely, row, err = s.lockEarly(p, lockmgr.Wait)
		}
	}
	if err != nil {
		return err
	}
	if likely == nil {
		return s.takeSnapshot()
	}
	if err := s.takeSnapshot(); err != nil {
		return err
	}
	// If its names may mean other tables by now, or the row is gone, starting over frees the locks.
	needed := likely.isCurrent(s)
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
func (s *Session) lockEarly(p *portal, wait lockmgr.WaitPolicy) (likely *compiled, row *lockmgr.Lock, err error) {
	likely, err = s.likelyToLock(p)
	if likely == nil {
		return nil, nil, err
	}
	row, err = s.soleRowLock(p, likely)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := s.tables.LimitWait(s.ctx)
	defer cancel()
	return likely, row, s.tx.txn.LockBeforeStatement(ctx, wait, *likely.lock, row)
}

// likelyToLock returns the plan that a portal will run, as far as this member knows, if an early
// lock would help it.
func (s *Session) likelyToLock(p *portal) (likely *compiled, err error) {
	t := s.tx.txn
	if s.tx.readOnly || isolationLevels[s.tx.isolation] != txn.ReadCommitted || !t.LockSparesBarrier() {
		return nil, nil
	}
	var candidates []*compiled
	if p.statement == nil {
		candidates = s.engine.plans.candidates(s.planKey)
	} else {
		candidates = []*compiled{p.statement.plan}
	}
	takesLock := func(plan *compiled) bool { return plan != nil && plan.lock != nil }
	if !slices.ContainsFunc(candidates, takesLock) {
		return nil, nil
	}
	// Until this, the catalog reads through the last statement's snapshot, which has been released.
	if err := s.catalog.Use(t.Refreshed()); err != nil {
		return nil, err
	}
	if p.statement == nil {
		likely = s.engine.plans.find(s.planKey, s, s.literals)
	} else if p.statement.plan.isCurrent(s) {
		likely = p.statement.plan
	}
	if !takesLock(likely) || likely.query.Authorize(s.catalog) != nil {
		return nil, nil
	}
	return likely, nil
}

func (s *Session) soleRowLock(p *portal, plan *compiled) (*lockmgr.Lock, error) {
	params, known := p.params, s.tx.txn.LocksAreRemote()
	if known && p.statement == nil {
		params, known = s.liftedParams(plan, p.params[:0])
	}
	if !known || len(params) < len(plan.query.Params) {
		return nil, nil
	}
	return plan.program.SoleRowLock(&s.execEnv, params)
}

package sql

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/txn"
)

// A lock can spare a statement its round to a quorum: see txn.LockBeforeStatement. So one that locked
// a table when it last ran takes that lock again before its snapshot. On a follower, where each lock
// is a round trip, one that names its only row takes that lock too.

// tableLock returns the lock that a query takes on its table, if it is sure to take one.
func tableLock(r bind.Rel) *txn.Lock {
	switch r := r.(type) {
	case *bind.Modify:
		if r.Table.Stored() {
			return &txn.Lock{Key: r.Table.LockName(), Mode: txn.RowExclusive}
		}
	case *bind.Lock:
		if t := r.Targets[0].Scan.Table; t.Stored() {
			return &txn.Lock{Key: t.LockName(), Mode: txn.RowShare}
		}
	case *bind.Project, *bind.Limit, *bind.With:
		return tableLock(bind.Inputs(r)[0])
	}
	return nil
}

// snapshotFor is takeSnapshot for a portal that is a query.
func (s *Session) snapshotFor(p *portal) error {
	locks, err := s.earlyLocks(p)
	if err != nil {
		return err
	} else if locks == nil {
		return s.takeSnapshot()
	}
	expected := s.planContext()
	ctx, cancel := s.tables.LimitWait(s.ctx)
	defer cancel()
	if err := s.tx.txn.LockBeforeStatement(ctx, locks...); err != nil {
		return err
	}
	if err := s.takeSnapshot(); err != nil || s.planContext() == expected {
		return err
	}
	return table.ErrStale // Its names may mean other tables by now, so it lets go of the locks.
}

// earlyLocks returns those of the plan that a portal will run, as far as this member knows.
func (s *Session) earlyLocks(p *portal) ([]txn.Lock, error) {
	t := s.tx.txn
	if s.tx.readOnly || isolationLevels[s.tx.isolation] != txn.ReadCommitted || !t.LockSparesBarrier() {
		return nil, nil
	}
	var likely *compiled
	if p.statement == nil {
		likely = s.engine.plans.find(s.planKey, s.planContext(), s.literals)
	} else {
		likely = p.statement.plan
	}
	if likely == nil || likely.lock == nil {
		return nil, nil
	}
	if err := s.catalog.Use(t.Refreshed()); err != nil || likely.context != s.planContext() || likely.query.Authorize(s.catalog) != nil {
		return nil, err
	}
	locks, params, known := []txn.Lock{*likely.lock}, p.params, t.LocksAreRemote()
	if known && p.statement == nil {
		params, known = s.liftedParams(likely, p.params[:0])
	}
	if !known || len(params) < len(likely.query.Params) {
		return locks, nil
	}
	row, err := likely.program.SoleRowLock(&s.execEnv, params)
	return append(locks, row...), err
}

package sql

import (
	"errors"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/txn"
)

// On the leader, a transaction that holds a lock takes its snapshots without a round to a quorum.
// So a statement that locked a table when it last ran takes that lock again before its snapshot.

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

// lockEarly takes the lock of the plan that a portal is likely to run.
func (s *Session) lockEarly(p *portal) error {
	if s.tx.readOnly || isolationLevels[s.tx.isolation] != txn.ReadCommitted || !s.tx.txn.LockSparesBarrier() {
		return nil
	}
	var likely *compiled
	if p.statement == nil {
		likely = s.engine.plans.find(s.planKey, s.planContext(), s.literals)
	} else if planned(p.statement.tree) == p.statement.tree {
		likely = p.statement.plan
	}
	if likely == nil || likely.lock == nil || likely.context != s.planContext() {
		return nil
	}
	// It must not wait, since the name may mean another table by now.
	if err := s.tables.Lock(s.ctx, txn.NoWait, *likely.lock); !errors.Is(err, txn.ErrLockNotAvailable) {
		return err
	}
	return nil
}

package sql

import (
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/native"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
)

var _ native.Session = (*Session)(nil)

// Tables returns what takes the session's locks and writes its rows.
func (s *Session) Tables() *table.Session { return &s.tables }

// At finds the state that AS OF SYSTEM TIME names.
func (s *Session) At(moment *bind.Scalar) (mvcc.Revision, *catalog.Catalog, error) {
	value, err := exec.Evaluate(s.ctx, &s.execEnv, moment, nil)
	if err != nil {
		return 0, nil, err
	}
	revision, err := native.RevisionOf(s, moment.Expr.Type, value)
	if err != nil {
		return 0, nil, err
	}
	then, err := s.catalog.At(s.tx.txn.Snapshot().At(revision))
	return revision, then, err
}

// travel makes the open transaction one that only reads, and at an earlier revision.
func (s *Session) travel(modes syntax.TransactionModes) error {
	switch {
	case s.tx.hasSnapshot || len(s.tx.savepoints) > 0:
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "AS OF SYSTEM TIME must be set before any query")
	case modes.ReadOnly != nil && !*modes.ReadOnly:
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "a transaction AS OF SYSTEM TIME cannot be READ WRITE")
	}
	s.tx.isolation, s.tx.readOnly = "repeatable read", true
	if err := s.takeSnapshot(); err != nil {
		return err
	}
	moment, err := bind.Moment(&s.bindEnv, modes.AsOf)
	if err != nil {
		return err
	}
	revision, _, err := s.At(moment)
	if err != nil {
		return err
	}
	s.tx.txn.TravelTo(revision)
	return s.takeSnapshot()
}

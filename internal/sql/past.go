package sql

import (
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/native"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// At finds the state that AS OF SYSTEM TIME names.
func (t *Transaction) At(moment *bind.Scalar) (mvcc.Revision, *catalog.Catalog, error) {
	s := t.session
	value, err := exec.Evaluate(s.ctx, &s.execEnv, moment, nil)
	if err != nil {
		return 0, nil, err
	}
	revision, err := native.RevisionOf(sessionEnv{&s.env}, moment.Expr.Type, value)
	if err != nil {
		return 0, nil, err
	}
	then, err := s.catalog.At(t.txn.Snapshot().At(revision))
	return revision, then, err
}

// readInPast makes the open transaction one that only reads, and at an earlier revision.
func (t *Transaction) readInPast(modes syntax.TransactionModes) error {
	switch {
	case t.hasSnapshot || len(t.savepoints) > 0:
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "AS OF SYSTEM TIME must be set before any query")
	case modes.ReadOnly != nil && !*modes.ReadOnly:
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "a transaction AS OF SYSTEM TIME cannot be READ WRITE")
	}
	t.isolation = "repeatable read"
	t.readOnly = true
	if err := t.takeSnapshot(); err != nil {
		return err
	}
	moment, err := bind.Moment(&t.session.bindEnv, modes.AsOf)
	if err != nil {
		return err
	}
	revision, _, err := t.At(moment)
	if err != nil {
		return err
	}
	t.txn.TravelTo(revision)
	return t.takeSnapshot()
}

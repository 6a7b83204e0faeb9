package sql

import (
	"errors"

	"github.com/quoratedb/quorate/internal/audit"
	"github.com/quoratedb/quorate/internal/txn"
)

// Audit returns the log of failed sign-ins, and of changes to roles and privileges.
func (e *Engine) Audit() *audit.Log { return e.audit }

// logAccessChanges is called with the result of a commit.
func (t *Transaction) logAccessChanges(commitErr error) {
	s := t.session
	changes := s.tables.AccessChanges.List
	if len(changes) == 0 || commitErr != nil && !errors.Is(commitErr, txn.ErrUnknownOutcome) {
		return
	}
	log := s.engine.audit.Changed
	if commitErr != nil {
		log = s.engine.audit.MayHaveChanged
	}
	by := audit.Actor{User: s.loginName, Address: s.activity.Address}
	for _, change := range changes {
		log(by, change.Statement, "role", change.Role, "database", s.activity.Database)
	}
}

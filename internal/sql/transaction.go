package sql

import (
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/sql/ddl"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/txn"
)

// maxSavepoints bounds the savepoints that are open at once.
const maxSavepoints = 1 << 20

var isolationLevels = map[string]txn.Isolation{
	"read uncommitted": txn.ReadCommitted,
	"read committed":   txn.ReadCommitted,
	"repeatable read":  txn.RepeatableRead,
	"serializable":     txn.Serializable,
}

// transaction is a session's open transaction. The zero value is none.
type transaction struct {
	txn       *txn.Txn
	startedAt time.Time
	isolation string
	readOnly  bool

	explicit    bool // between BEGIN and its end
	compound    bool // implicit, and of more than one statement
	ran         bool // a statement has run in it
	failed      bool // only ROLLBACK is accepted
	hasSnapshot bool
	// awaitsSnapshot is set during a Parse or a Bind, until it has taken one. That of the last statement
	// may lack a type or a table that the message names.
	awaitsSnapshot bool
	savepoints     []savepoint

	subscriptions []subscription
	id            uint64 // set by its first NOTIFY
	number        int64  // set by its first txid_current
}

// savepoint is everything that ROLLBACK TO restores.
type savepoint struct {
	name          string
	txn           txn.Savepoint
	tables        table.Mark
	settings      settingsPair
	readOnly      bool
	subscriptions int
}

func (t *transaction) inBlock() bool { return t.explicit || t.compound }

// begin opens a transaction, unless one is open.
func (s *Session) begin() {
	if s.tx.txn != nil {
		return
	}
	defaults := s.settings.current
	s.tx.txn, s.tx.startedAt = s.txns.Begin(), s.startedAt
	s.tx.isolation, s.tx.readOnly = defaults.isolation, defaults.readOnly
	s.settings.atBegin = defaults
	s.tables.Reset(s.tx.txn)
}

// takeSnapshot starts a statement that reads the store.
func (s *Session) takeSnapshot() error {
	s.begin()
	if !s.tx.hasSnapshot {
		s.tx.txn.SetIsolation(isolationLevels[s.tx.isolation])
		s.tx.hasSnapshot = true
	}
	s.tx.awaitsSnapshot = false
	if err := s.tx.txn.StartStatement(s.ctx); err != nil {
		return err
	}
	return s.catalog.Use(s.tx.txn.Snapshot())
}

// renewCatalog has needCatalog take a new snapshot, until done is called.
func (s *Session) renewCatalog() (done func()) {
	s.tx.awaitsSnapshot = true
	return func() { s.tx.awaitsSnapshot = false }
}

// commit ends the open transaction, if there is one, whether or not it succeeds.
func (s *Session) commit() error {
	if s.tx.txn == nil {
		return nil
	}
	s.tx.explicit = false // so that a failure rolls back, and leaves no block open
	if s.tx.hasSnapshot {
		if err := s.beforeCommit(); err != nil {
			return err
		}
	}
	// A member that lags would give a new listener the notifications from before its LISTEN.
	if slices.ContainsFunc(s.tx.subscriptions, func(change subscription) bool { return change.on }) {
		if err := s.tx.txn.CatchUp(s.ctx); err != nil {
			return err
		}
	}
	s.closePortals(func(p *portal) bool { return !p.holdable })
	err := s.commitAndSubscribe()
	s.logAccessChanges(err)
	if err != nil {
		return err
	}
	for _, p := range s.portals {
		p.depth = outlived
	}
	s.end(s.settings.session)
	return nil
}

func (s *Session) beforeCommit() error {
	if err := s.tables.FireDeferred(s.ctx); err != nil {
		return err
	}
	if s.catalog.TempSchema == 0 {
		return nil
	}
	return ddl.BeforeCommit(s.ctx, s.ddlEnv())
}

func (s *Session) rollback() {
	s.closePortals(func(p *portal) bool { return p.depth != outlived })
	if s.tx.txn != nil {
		s.tx.txn.Rollback()
		s.end(s.settings.atBegin)
	}
}

func (s *Session) end(settings *settings) {
	s.tx = transaction{}
	s.useSettings(settingsPair{settings, settings})
}

// Abort reacts to an error. A transaction block stays open, as failed, but at
// once gives up the locks that no ROLLBACK TO could keep.
func (s *Session) Abort() {
	if s.tx.failed {
		return
	}
	if s.tx.explicit {
		defer s.keepPortalNames()()
	}
	switch {
	case !s.tx.explicit:
		s.rollback()
	case len(s.tx.savepoints) > 0:
		s.rollbackTo(len(s.tx.savepoints) - 1)
		s.tx.failed = true
	default:
		ended := s.tx
		s.rollback()
		s.chain(ended)
		s.tx.failed = true
	}
}

// chain opens a transaction block with the modes of one that has ended.
func (s *Session) chain(ended transaction) {
	s.begin()
	s.tx.explicit, s.tx.isolation, s.tx.readOnly = true, ended.isolation, ended.readOnly
}

// checkRunnable refuses all but the end of a transaction block that has failed.
func (s *Session) checkRunnable(stmt syntax.Statement) error {
	switch stmt.(type) {
	case *syntax.Commit, *syntax.Rollback, *syntax.RollbackTo:
		return nil
	}
	if s.tx.failed {
		return sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	}
	return nil
}

func (s *Session) checkWritable(command string) error {
	if s.tx.readOnly {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
	}
	return nil
}

func needsBlock(command string) *sqlerr.Error {
	return sqlerr.New(sqlerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", command)
}

func (s *Session) warnOutsideBlock(command string) {
	if !s.tx.inBlock() {
		s.Notice(needsBlock(command).WithSeverity(sqlerr.SeverityWarning))
	}
}

func (s *Session) beginBlock(stmt *syntax.Begin) (string, error) {
	if s.tx.explicit {
		s.Notice(sqlerr.Warning(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress"))
	}
	if err := s.setModes(stmt.Modes); err != nil {
		return "", err
	}
	s.tx.explicit = true
	if stmt.Start {
		return "START TRANSACTION", nil
	}
	return "BEGIN", nil
}

// endBlock runs COMMIT or ROLLBACK, and returns the one that happened.
func (s *Session) endBlock(command string, chain bool) (string, error) {
	ended := s.tx
	if !ended.explicit && chain {
		return "", needsBlock(command + " AND CHAIN")
	} else if !ended.explicit {
		s.Notice(sqlerr.Warning(sqlerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	if ended.failed || command == "ROLLBACK" {
		command = "ROLLBACK"
		s.rollback()
	} else if err := s.commit(); err != nil {
		return "", err
	}
	if chain {
		s.chain(ended)
	}
	return command, nil
}

func (s *Session) setTransaction(stmt *syntax.SetTransaction) (err error) {
	modes := stmt.Modes
	if !stmt.Session {
		s.warnOutsideBlock("SET TRANSACTION")
		return s.setModes(modes)
	}
	if modes.AsOf != nil {
		return sqlerr.Unsupported("AS OF SYSTEM TIME for a whole session")
	}
	if modes.Isolation != "" {
		_, err = s.SetSetting("default_transaction_isolation", modes.Isolation, false)
	}
	if modes.ReadOnly != nil && err == nil {
		_, err = s.SetSetting("default_transaction_read_only", onOff(*modes.ReadOnly), false)
	}
	return err
}

// setModes ignores DEFERRABLE, which promises what a read-only transaction has
// here anyway: that it will not fail to serialize.
func (s *Session) setModes(modes syntax.TransactionModes) error {
	switch {
	case modes.AsOf != nil:
		return s.travel(modes)
	case modes.Isolation == "" || modes.Isolation == s.tx.isolation:
	case s.tx.hasSnapshot || len(s.tx.savepoints) > 0:
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
	default:
		s.tx.isolation = modes.Isolation
	}
	if modes.ReadOnly != nil {
		if s.tx.readOnly && !*modes.ReadOnly && s.tx.hasSnapshot {
			return sqlerr.New(sqlerr.ActiveSQLTransaction, "transaction read-write mode must be set before any query")
		}
		s.tx.readOnly = *modes.ReadOnly
	}
	return nil
}

func (s *Session) mark(name string) savepoint {
	return savepoint{name, s.tx.txn.Savepoint(), s.tables.Mark(), s.settings.settingsPair, s.tx.readOnly, len(s.tx.subscriptions)}
}

func (s *Session) restore(point savepoint) {
	s.tx.txn.RollbackTo(point.txn)
	s.tables.RollbackTo(point.tables)
	s.useSettings(point.settings)
	s.tx.readOnly, s.tx.subscriptions = point.readOnly, s.tx.subscriptions[:point.subscriptions]
}

func (s *Session) addSavepoint(name string) error {
	switch {
	case !s.tx.explicit:
		return needsBlock("SAVEPOINT")
	case len(s.tx.savepoints) == maxSavepoints:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a transaction can hold at most %d savepoints", maxSavepoints)
	}
	s.tx.savepoints = append(s.tx.savepoints, s.mark(name))
	return nil
}

// withSavepoint calls act with the place of the newest savepoint of that name.
func (s *Session) withSavepoint(command, name string, act func(int)) error {
	if !s.tx.explicit {
		return needsBlock(command)
	}
	for i, point := range slices.Backward(s.tx.savepoints) {
		if point.name == name {
			act(i)
			return nil
		}
	}
	return sqlerr.New(sqlerr.InvalidSavepointSpecification, `savepoint "%s" does not exist`, name)
}

func (s *Session) release(i int) {
	s.tx.savepoints = s.tx.savepoints[:i]
	for _, p := range s.portals {
		p.depth = min(p.depth, i)
	}
}

func (s *Session) rollbackTo(i int) {
	s.closePortals(func(p *portal) bool { return p.depth > i })
	s.restore(s.tx.savepoints[i])
	s.tx.savepoints, s.tx.failed = s.tx.savepoints[:i+1], false
}

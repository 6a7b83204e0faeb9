package sql

import (
	"time"

	"github.com/quoratedb/quorate/internal/sql/ddl"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/txn"
)

var isolationLevels = map[string]txn.Isolation{
	"read uncommitted": txn.ReadCommitted,
	"read committed":   txn.ReadCommitted,
	"repeatable read":  txn.RepeatableRead,
	"serializable":     txn.Serializable,
}

// Transaction is a session's current transaction. It decides the fate of all that a rollback undoes:
// writes, locks, settings, cursors, notifications and deferred checks. savepoint.go undoes a part of them.
type Transaction struct {
	session *Session
	store   *txn.Session // begins the store's transactions, whose locks do not conflict with one another

	transactionState
	// endedByRoutines counts the transactions that procedures have ended. A statement during which it
	// rises cannot be retried.
	endedByRoutines int
}

// transactionState is what ends with a transaction. The zero value means that none is open.
type transactionState struct {
	txn       *txn.Txn
	startedAt time.Time
	isolation string
	readOnly  bool

	explicit     bool // between BEGIN and its end
	compound     bool // implicit, and of more than one statement
	hasStatement bool // a statement has run in it
	failed       bool // only ROLLBACK is accepted
	hasSnapshot  bool
	// catalogIsOld is set during a Parse or a Bind, until it has taken a snapshot. That of the last
	// statement may lack a type or a table that the message names.
	catalogIsOld bool

	settingsAtBegin *settings
	savepoints      []savepoint
	subscriptions   []subscription
	notifyID        uint64 // set by its first NOTIFY
	number          int64  // set by its first txid_current
}

func (t *Transaction) isOpen() bool  { return t.txn != nil }
func (t *Transaction) inBlock() bool { return t.explicit || t.compound }

// begin opens a transaction, unless one is open.
func (t *Transaction) begin() {
	if t.isOpen() {
		return
	}
	s := t.session
	defaults := s.settings.current
	t.txn = t.store.Begin()
	t.startedAt = s.startedAt
	t.isolation = defaults.isolation
	t.readOnly = defaults.readOnly
	t.settingsAtBegin = defaults
	s.tables.Reset(t.txn)
}

// takeSnapshot starts a statement that reads the store. No other statement may be in the middle of
// reading, except for cursors, which hold their snapshots.
func (t *Transaction) takeSnapshot() error {
	t.begin()
	if !t.hasSnapshot {
		t.txn.SetIsolation(isolationLevels[t.isolation])
		t.hasSnapshot = true
	}
	t.catalogIsOld = false
	s := t.session
	s.tables.ForgetSnapshots()
	if err := t.txn.StartStatement(s.ctx); err != nil {
		return err
	}
	return t.refreshCatalog()
}

// refreshCatalog has the catalog show the current snapshot, and the transaction's own DDL so far.
func (t *Transaction) refreshCatalog() error {
	if !t.hasSnapshot {
		return t.session.catalog.Use(t.txn.Latest())
	}
	return t.session.catalog.Use(t.txn.Snapshot())
}

// needCatalog makes the catalog readable, without moving a snapshot that is in use.
func (t *Transaction) needCatalog() error {
	if t.hasSnapshot && !t.catalogIsOld {
		return nil
	}
	return t.takeSnapshot()
}

// distrustCatalog has needCatalog take a new snapshot, until done is called.
func (t *Transaction) distrustCatalog() (done func()) {
	t.catalogIsOld = true
	return func() { t.catalogIsOld = false }
}

// commit ends the open transaction, if there is one. After an error the caller must roll back.
func (t *Transaction) commit() error {
	if !t.isOpen() {
		return nil
	}
	s := t.session
	t.explicit = false // so that a failure rolls back, and leaves no block open
	if t.hasSnapshot {
		if err := t.beforeCommit(); err != nil {
			return err
		}
		if err := t.checkSizeLimit(); err != nil {
			return err
		}
	}
	s.portals.closeIf(func(p *portal) bool { return !p.holdable })
	err := s.listener.commitWith(t.subscriptions, t.txn)
	t.logAccessChanges(err)
	if err != nil {
		return err
	}
	s.portals.markCommitted()
	t.end(s.settings.committed)
	return nil
}

// commitImplicit commits, unless the client has opened a transaction block.
func (t *Transaction) commitImplicit() error {
	if t.explicit {
		return nil
	}
	return t.commit()
}

// beforeCommit does the work that has waited for the commit. A deferred trigger can declare a cursor,
// and a cursor's query can queue a trigger, so it goes round until neither is left.
func (t *Transaction) beforeCommit() error {
	s := t.session
	for {
		if err := t.fireDeferred(); err != nil {
			return err
		}
		cursor := s.portals.nextToHold()
		if cursor == nil {
			break
		}
		if err := cursor.storeAll(); err != nil {
			return err
		}
	}
	if s.catalog.Names.TempSchema == 0 {
		return nil
	}
	return ddl.BeforeCommit(s.ctx, s.statement.ddlEnv())
}

// fireDeferred fires the deferred triggers in a frame of their own, whose snapshot shows all of the
// transaction's writes.
func (t *Transaction) fireDeferred() error {
	s := t.session
	if !s.tables.Deferred.HasEvents() {
		return nil
	}
	st := new(Statement)
	s.push(st)
	defer st.pop()
	return s.tables.Deferred.Fire(s.ctx)
}

func (t *Transaction) rollback() {
	t.session.portals.closeIf(func(p *portal) bool { return p.level != committedLevel })
	if t.isOpen() {
		t.txn.Rollback()
		t.end(t.settingsAtBegin)
	}
}

func (t *Transaction) end(remaining *settings) {
	t.transactionState = transactionState{}
	t.session.tables.ForgetSnapshots()
	t.session.settings.useOnly(remaining)
}

// abort reacts to an error. A transaction block stays open, as failed, but at once gives up the locks
// that no ROLLBACK TO could keep.
func (t *Transaction) abort() {
	if t.failed {
		return
	}
	if !t.explicit {
		t.rollback()
		return
	}
	defer t.session.portals.keepNames()()
	if len(t.savepoints) > 0 {
		t.rollbackTo(len(t.savepoints) - 1)
	} else {
		ended := t.transactionState
		t.rollback()
		t.chain(ended)
	}
	t.failed = true
}

// chain opens a transaction with the modes of one that has ended, and as a block if that was one.
func (t *Transaction) chain(ended transactionState) {
	t.begin()
	t.explicit = ended.explicit
	t.isolation = ended.isolation
	t.readOnly = ended.readOnly
}

// checkRunnable refuses all but the end of a transaction block that has failed.
func (t *Transaction) checkRunnable(stmt syntax.Statement) error {
	switch stmt.(type) {
	case *syntax.Commit, *syntax.Rollback, *syntax.RollbackTo:
		return nil
	}
	if t.failed {
		return sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	}
	return nil
}

func (t *Transaction) checkWritable(command string) error {
	if t.readOnly {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
	}
	return nil
}

func needsBlock(command string) *sqlerr.Error {
	return sqlerr.New(sqlerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", command)
}

// beginBlock runs BEGIN.
func (t *Transaction) beginBlock(stmt *syntax.Begin) error {
	if t.explicit {
		t.session.notice(sqlerr.Warning(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress"))
	}
	if err := t.setModes(stmt.Modes); err != nil {
		return err
	}
	t.explicit = true
	return nil
}

// endBlock runs COMMIT or ROLLBACK. A block that has failed is rolled back by either.
func (t *Transaction) endBlock(commit, chain bool) error {
	switch {
	case t.explicit:
	case chain && commit:
		return needsBlock("COMMIT AND CHAIN")
	case chain:
		return needsBlock("ROLLBACK AND CHAIN")
	default:
		t.session.notice(sqlerr.Warning(sqlerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	return t.finish(commit && !t.failed, chain)
}

// finish commits or rolls back, and with chain opens the next transaction.
func (t *Transaction) finish(commit, chain bool) error {
	ended := t.transactionState
	if !commit {
		t.rollback()
	} else if err := t.commit(); err != nil {
		return err
	}
	if chain {
		t.chain(ended)
	}
	return nil
}

// endInProcedure runs a procedure's COMMIT or ROLLBACK, and begins the next transaction. That has no
// snapshot until its first query, so SET TRANSACTION may come first.
func (t *Transaction) endInProcedure(commit, chain bool) error {
	t.endedByRoutines++
	if err := t.session.portals.holdLoopCursors(); err != nil {
		return err
	}
	if err := t.finish(commit, chain); err != nil {
		return err
	}
	t.begin()
	t.startedAt = time.Now()
	return t.refreshCatalog()
}

// setModes ignores DEFERRABLE, which promises what a read-only transaction has here anyway: that it
// will not fail to serialize.
func (t *Transaction) setModes(modes syntax.TransactionModes) error {
	switch {
	case modes.AsOf != nil:
		return t.readInPast(modes)
	case modes.Isolation == "" || modes.Isolation == t.isolation:
	case t.hasSnapshot || len(t.savepoints) > 0:
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
	default:
		t.isolation = modes.Isolation
	}
	if modes.ReadOnly == nil {
		return nil
	}
	if t.readOnly && !*modes.ReadOnly {
		switch {
		case len(t.savepoints) > 0:
			return sqlerr.New(sqlerr.ActiveSQLTransaction, "cannot set transaction read-write mode inside a read-only transaction")
		case t.hasSnapshot:
			return sqlerr.New(sqlerr.ActiveSQLTransaction, "transaction read-write mode must be set before any query")
		}
	}
	t.readOnly = *modes.ReadOnly
	return nil
}

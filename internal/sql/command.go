package sql

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// command runs a statement that takes no parameters and returns no rows.
func (st *Statement) command(stmt syntax.Statement) error {
	s := st.session
	tx := &s.tx
	switch stmt := stmt.(type) {
	case *syntax.Begin:
		return tx.beginBlock(stmt)
	case *syntax.Commit:
		return tx.endBlock(true, stmt.Chain)
	case *syntax.Rollback:
		return tx.endBlock(false, stmt.Chain)
	case *syntax.Savepoint:
		return tx.addNamedSavepoint(stmt.Name)
	case *syntax.Release:
		return tx.withNamedSavepoint("RELEASE SAVEPOINT", stmt.Name, tx.release)
	case *syntax.RollbackTo:
		return tx.withNamedSavepoint("ROLLBACK TO SAVEPOINT", stmt.Name, tx.rollbackTo)
	case *syntax.SetTransaction:
		return st.setTransaction(stmt)
	case *syntax.SetConstraints:
		return st.setConstraints(stmt)
	case *syntax.Set:
		if stmt.Local {
			st.warnOutsideBlock("SET LOCAL")
		}
		return s.settings.set(stmt)
	case *syntax.Reset:
		return s.settings.reset(stmt.Name)
	case *syntax.Deallocate:
		return s.prepared.deallocate(stmt.Name)
	case *syntax.Close:
		if stmt.Cursor == "" {
			return s.portals.closeAllCursors()
		}
		return s.portals.closeCursor(stmt.Cursor)
	case *syntax.Discard:
		return st.discard(stmt.What)
	case *syntax.Unlisten:
		return tx.subscribe(stmt.Channel, false)
	case *syntax.Listen:
		return tx.subscribe(stmt.Channel, true)
	case *syntax.Notify:
		return tx.notify(stmt.Channel, stmt.Payload)
	case *syntax.Do:
		return st.do(stmt)
	case *upgradeDatabase:
		return st.upgradeDatabase()
	case *dropTemporarySchema:
		return st.dropTemporarySchema(stmt.id)
	}
	return sqlerr.Unsupported("this statement")
}

// commandName returns the tag of a statement that is not a query. Errors call it by that too.
func commandName(tree syntax.Statement) string {
	switch stmt := tree.(type) {
	case syntax.Definition:
		return stmt.Tag()
	case *syntax.Begin:
		if stmt.Start {
			return "START TRANSACTION"
		}
		return "BEGIN"
	case *syntax.Deallocate:
		if stmt.Name == "" {
			return "DEALLOCATE ALL"
		}
		return "DEALLOCATE"
	case *syntax.Close:
		if stmt.Cursor == "" {
			return "CLOSE CURSOR ALL"
		}
		return "CLOSE CURSOR"
	case *syntax.Fetch:
		if stmt.Move {
			return "MOVE"
		}
		return "FETCH"
	case *syntax.Discard:
		return "DISCARD " + strings.ToUpper(stmt.What)
	case *syntax.Commit:
		return "COMMIT"
	case *syntax.Rollback, *syntax.RollbackTo:
		return "ROLLBACK"
	case *syntax.Savepoint:
		return "SAVEPOINT"
	case *syntax.Release:
		return "RELEASE"
	case *syntax.Set, *syntax.SetTransaction:
		return "SET"
	case *syntax.SetConstraints:
		return "SET CONSTRAINTS"
	case *syntax.Reset:
		return "RESET"
	case *syntax.Show:
		return "SHOW"
	case *syntax.Prepare:
		return "PREPARE"
	case *syntax.Execute:
		return "EXECUTE"
	case *syntax.Declare:
		return "DECLARE CURSOR"
	case *syntax.Listen:
		return "LISTEN"
	case *syntax.Unlisten:
		return "UNLISTEN"
	case *syntax.Notify:
		return "NOTIFY"
	case *syntax.Explain:
		return "EXPLAIN"
	case *syntax.Copy:
		return "COPY"
	case *syntax.CallProcedure:
		return "CALL"
	case *syntax.Do:
		return "DO"
	}
	return ""
}

func (st *Statement) warnOutsideBlock(command string) {
	if !st.inBlock() {
		st.session.notice(needsBlock(command).WithSeverity(sqlerr.SeverityWarning))
	}
}

func (st *Statement) setTransaction(stmt *syntax.SetTransaction) error {
	if stmt.Session {
		return st.session.settings.setDefaultModes(stmt.Modes)
	}
	st.warnOutsideBlock("SET TRANSACTION")
	return st.session.tx.setModes(stmt.Modes)
}

func (st *Statement) setConstraints(stmt *syntax.SetConstraints) error {
	st.warnOutsideBlock("SET CONSTRAINTS")
	if err := st.takeSnapshot(); err != nil {
		return err
	}
	return st.session.tables.Deferred.SetConstraints(st.session.ctx, stmt)
}

func (st *Statement) discard(what string) error {
	s := st.session
	switch what {
	case "plans": // They never outlive what they depend on.
		return nil
	case "sequences":
		s.sequences.forget()
		return nil
	case "all":
		if st.inBlock() {
			return sqlerr.New(sqlerr.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
		}
		if err := s.portals.closeAllCursors(); err != nil {
			return err
		}
		s.prepared.closeNamed()
		s.advisory.unlockAll()
		s.sequences.forget()
		s.settings.useOnly(s.settings.initial)
		if err := s.tx.subscribe("", false); err != nil {
			return err
		}
	}
	return st.dropTemporarySchema(s.catalog.Names.TempSchema)
}

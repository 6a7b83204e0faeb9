package sql

import (
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/ddl"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// define runs DDL.
func (st *Statement) define(stmt syntax.Definition, prepared *Prepared, params []types.Value) (result, error) {
	s := st.session
	_, onlyLocks := stmt.(*syntax.LockTable)
	_, maintains := stmt.(*syntax.Maintain)
	if !onlyLocks && !maintains {
		if err := s.tx.checkWritable(stmt.Tag()); err != nil {
			return result{}, err
		}
	}
	// DDL works on the newest catalog, so it needs a read barrier even where it gets no new snapshot.
	if onlyLocks || s.tx.txn.KeepsSnapshot() {
		if err := s.tx.txn.CatchUp(s.ctx); err != nil {
			return result{}, err
		}
	}
	// LOCK TABLE takes no snapshot, so that a later one includes the commits that the lock waited for.
	if !onlyLocks {
		if err := st.takeSnapshot(); err != nil {
			return result{}, err
		}
	}
	env := st.ddlEnv()
	env.Arguments = ddl.Arguments{Variables: prepared.variables(), Types: prepared.Params, Values: params}
	st.ddl = env
	defer func() { st.ddl = nil }()
	command, err := ddl.Run(s.ctx, env, stmt)
	return result{tag: parseTag(command)}, err
}

// parseTag splits off the count of rows with which the tag of CREATE TABLE AS ends.
func parseTag(text string) Tag {
	command, count, _ := strings.Cut(text, " ")
	rows, err := strconv.ParseInt(count, 10, 64)
	if err != nil {
		return Tag{Command: text}
	}
	return Tag{Command: command, Counted: true, Rows: rows}
}

func (st *Statement) ddlEnv() *ddl.Env {
	s := st.session
	return &ddl.Env{
		Bind:               &s.bindEnv,
		Exec:               &s.execEnv,
		Plan:               s.planner.options(),
		Begin:              s.tx.store.Begin,
		InBlock:            st.inBlock(),
		CheckRoutine:       s.routines.Check,
		Parameters:         s.routines.Parameters,
		CheckSetting:       s.settings.checkStored,
		CheckSetClause:     s.settings.checkClause,
		TablesInUse:        st.tablesInUse,
		KeepSettings:       s.settings.keep,
		Vacate:             s.monitor().vacate,
		CheckFirstPassword: s.engine.checkPeerPorts,
	}
}

// tablesInUse lists the tables that the statements below st, and the session's cursors, are in the middle
// of reading or writing.
func (st *Statement) tablesInUse() []*catalog.Table {
	s := st.session
	tables := s.tables.ChildrenInAction()
	for outer := st.caller; outer != nil; outer = outer.caller {
		if outer.query != nil {
			tables = append(tables, outer.query.StoredTables()...)
		}
		if outer.ddl != nil {
			tables = append(tables, outer.ddl.WorkingOn()...)
		}
	}
	for _, p := range s.portals.named {
		if _, streams := p.rows.(*exec.Rows); streams || p.unread != nil {
			tables = append(tables, p.plan.query.StoredTables()...)
		}
	}
	return tables
}

package sql

import (
	"cmp"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/ddl"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// open starts the statement of a portal.
func (s *Session) open(p *portal) (result, error) {
	if p.statement == nil {
		if err := s.snapshotFor(p); err != nil {
			return result{}, err
		}
		plan, params, err := s.planByFingerprint(p.text, p.params[:0])
		if err != nil {
			return result{}, err
		}
		p.params = params
		return s.start(plan, params)
	}
	plan, err := s.planFor(p)
	if err != nil {
		return result{}, err
	}
	if plan != nil && len(plan.query.Params) > len(p.params) {
		return result{}, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", len(plan.query.Params))
	}
	switch stmt := p.statement.tree.(type) {
	case *syntax.Explain:
		return s.explain(stmt, plan, p.params)
	case *syntax.Declare:
		return result{tag: Tag{Command: "DECLARE CURSOR"}}, s.declare(stmt, plan, p.params)
	case *syntax.Copy:
		count, err := s.copy(stmt, plan, p.params)
		return result{tag: Tag{"COPY", true, count}}, err
	case *syntax.Fetch:
		return s.fetch(stmt, p)
	case *syntax.Execute:
		plan, params, err := s.planOfExecute(stmt)
		if err != nil {
			return result{}, err
		}
		return s.start(plan, params)
	case *syntax.CallProcedure:
		return s.call(stmt, p)
	case *syntax.Show:
		return s.show(stmt.Name)
	}
	if plan != nil {
		return s.start(plan, p.params)
	}
	command, err := s.command(p.statement.tree)
	return result{tag: Tag{Command: command}}, err
}

// planFor is currentPlan for a portal's statement.
func (s *Session) planFor(p *portal) (*compiled, error) {
	query := planned(p.statement.tree)
	if query == nil || query != p.statement.tree {
		return s.currentPlan(p.statement)
	}
	if err := s.snapshotFor(p); err != nil {
		return nil, err
	}
	return s.planAtSnapshot(p.statement, query)
}

// start starts a query or a change of rows.
func (s *Session) start(plan *compiled, params []types.Value) (result, error) {
	if err := s.checkReadOnly(plan.query); err != nil {
		return result{}, cmp.Or(plan.program.Plan(s.ctx, &s.execEnv, params), err) // in PostgreSQL's order
	}
	rows, err := plan.program.Start(s.ctx, &s.execEnv, params)
	if err != nil {
		return result{}, err
	}
	tag := Tag{Command: plan.query.Command.String(), Counted: true}
	if plan.query.Command == bind.Insert {
		tag.Command = "INSERT 0" // once the OID of the new row
	}
	return result{tag, plan.columns(), rows}, nil
}

// checkReadOnly lets a read-only transaction write only to temporary tables.
func (s *Session) checkReadOnly(query *bind.Query) error {
	if !s.tx.readOnly {
		return nil
	}
	if query.Locks && !query.Writes {
		return s.checkWritable("SELECT FOR UPDATE")
	}
	for _, use := range query.Uses {
		if use.Privilege != bind.Select && !use.Table.Temporary {
			return s.checkWritable(query.Command.String())
		}
	}
	return nil
}

func (s *Session) explain(stmt *syntax.Explain, plan *compiled, params []types.Value) (_ result, err error) {
	if execute, ok := stmt.Statement.(*syntax.Execute); ok {
		if plan, params, err = s.planOfExecute(execute); err != nil {
			return result{}, err
		}
	}
	for _, option := range stmt.Options {
		if analyzes, _ := types.ParseBool(option.Value); option.Name == "analyze" && (analyzes || !option.HasValue) {
			if err := s.checkReadOnly(plan.query); err != nil {
				return result{}, err
			}
		}
	}
	explanation, err := plan.program.Explain(s.ctx, &s.execEnv, params, stmt.Options)
	if err != nil {
		return result{}, err
	}
	columns, rows := explainColumns(stmt), &storedRows{}
	lines, err := explanation.Rows(columns[0])
	for _, line := range lines {
		rows.addText(line)
	}
	return result{Tag{Command: "EXPLAIN"}, columns, rows}, err
}

func explainColumns(stmt *syntax.Explain) []Column { return []Column{plan.ExplainColumn(stmt)} }

// command runs a statement that returns no rows, and returns its tag.
func (s *Session) command(stmt syntax.Statement) (string, error) {
	switch stmt := stmt.(type) {
	case *syntax.Begin:
		return s.beginBlock(stmt)
	case *syntax.Commit:
		return s.endBlock("COMMIT", stmt.Chain)
	case *syntax.Rollback:
		return s.endBlock("ROLLBACK", stmt.Chain)
	case *syntax.Savepoint:
		return "SAVEPOINT", s.addSavepoint(stmt.Name)
	case *syntax.Release:
		return "RELEASE", s.withSavepoint("RELEASE SAVEPOINT", stmt.Name, s.release)
	case *syntax.RollbackTo:
		return "ROLLBACK", s.withSavepoint("ROLLBACK TO SAVEPOINT", stmt.Name, s.rollbackTo)
	case *syntax.SetTransaction:
		return "SET", s.setTransaction(stmt)
	case *syntax.SetConstraints:
		s.warnOutsideBlock("SET CONSTRAINTS")
		if err := s.takeSnapshot(); err != nil {
			return "", err
		}
		return "SET CONSTRAINTS", s.tables.SetConstraints(s.ctx, stmt)
	case *syntax.Set:
		return "SET", s.set(stmt)
	case *syntax.Reset:
		return "RESET", s.reset(stmt.Name)
	case *syntax.Prepare:
		return "PREPARE", s.runPrepare(stmt)
	case *syntax.Deallocate:
		return s.deallocate(stmt.Name)
	case *syntax.Close:
		return s.closeCursor(stmt.Cursor)
	case *syntax.Discard:
		return "DISCARD " + strings.ToUpper(stmt.What), s.discard(stmt.What)
	case *syntax.Unlisten:
		s.subscribe(stmt.Channel, false)
		return "UNLISTEN", nil
	case *syntax.Listen:
		s.subscribe(stmt.Channel, true)
		return "LISTEN", nil
	case *syntax.Notify:
		return "NOTIFY", s.notify(stmt.Channel, stmt.Payload)
	case *syntax.Do:
		return "DO", s.do(stmt)
	case syntax.Definition:
		return s.define(stmt)
	}
	return "", sqlerr.Unsupported("this statement")
}

func (s *Session) define(stmt syntax.Definition) (string, error) {
	_, onlyLocks := stmt.(*syntax.LockTable)
	_, maintains := stmt.(*syntax.Maintain)
	if !onlyLocks && !maintains {
		if err := s.checkWritable(stmt.Tag()); err != nil {
			return "", err
		}
	}
	// DDL works on the newest catalog, so it needs a read barrier even where it gets no new snapshot.
	// LOCK TABLE takes none, so that a later one includes what the lock waited for.
	var err error
	if onlyLocks || s.tx.txn.KeepsSnapshot() {
		err = s.tx.txn.CatchUp(s.ctx)
	}
	if err == nil && !onlyLocks {
		err = s.takeSnapshot()
	}
	if err != nil {
		return "", err
	}
	return ddl.Run(s.ctx, s.ddlEnv(), stmt)
}

func (s *Session) discard(what string) error {
	switch what {
	case "plans": // they never outlive what they depend on
		return nil
	case "sequences":
		s.sequences = sequenceValues{}
		return nil
	case "all":
		if s.tx.inBlock() {
			return sqlerr.New(sqlerr.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
		}
		s.closeCursors()
		s.closeNamedStatements()
		s.unlockAllAdvisory()
		s.sequences = sequenceValues{}
		s.subscribe("", false)
		s.resetAll()
	}
	return s.dropTemporary()
}

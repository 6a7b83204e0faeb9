package sql

import (
	"cmp"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// result is what starting a statement yields.
type result struct {
	tag     Tag
	outputs []Column  // nil if it returns no rows
	rows    rowSource // nil if it has done all its work
	// plan is set if the statement is a query or a change of rows.
	plan *compiled
	// procedure is the one that a CALL has run.
	procedure catalog.ID
	// binary is set if the rows come from a cursor that was declared BINARY.
	binary bool
}

// Execute starts a statement in the frame st, which must be the running one. It is the one way to run
// SQL, for clients, for routines and for the session's own work in the background. The caller reads the
// rows, if there are any, and closes them.
//
// A caller that has taken the snapshot already passes the plan that is good at it, and others pass nil.
func (st *Statement) Execute(prepared *Prepared, plan *compiled, params []types.Value) (_ result, err error) {
	if plan == nil {
		plan, err = st.plan(prepared)
		if err != nil {
			return result{}, err
		}
	}
	if plan != nil && len(plan.query.Params) > len(params) {
		return result{}, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", len(plan.query.Params))
	}
	if prepared.isQuery() {
		return st.start(plan, params)
	}
	if err := st.checkUtility(prepared.tree); err != nil {
		return result{}, err
	}
	switch stmt := prepared.tree.(type) {
	case *syntax.Explain:
		return st.explain(stmt, plan, params)
	case *syntax.Declare:
		return result{tag: Tag{Command: "DECLARE CURSOR"}}, st.declare(stmt, prepared.memory, plan, params)
	case *syntax.Copy:
		count, err := st.copy(stmt, plan, params)
		return result{tag: Tag{"COPY", true, count}}, err
	case *syntax.Fetch:
		return st.fetch(stmt)
	case *syntax.Execute:
		plan, params, err := st.planOfExecute(stmt)
		if err != nil {
			return result{}, err
		}
		return st.start(plan, params)
	case *syntax.CallProcedure:
		return st.call(stmt, prepared, params)
	case *syntax.Show:
		return st.session.settings.show(stmt.Name)
	case *syntax.Prepare:
		return result{tag: Tag{Command: commandName(stmt)}}, st.runPrepare(stmt, prepared.memory)
	case syntax.Definition:
		return st.define(stmt, prepared, params)
	}
	tag := Tag{Command: commandName(prepared.tree)}
	if _, commits := prepared.tree.(*syntax.Commit); commits && st.session.tx.failed {
		tag.Command = "ROLLBACK"
	}
	return result{tag: tag}, st.command(prepared.tree)
}

// plan takes the snapshot for a statement that is or holds a query, and returns a plan that is good at
// it. For any other statement it does nothing.
func (st *Statement) plan(prepared *Prepared) (*compiled, error) {
	query := plannedPart(prepared.tree)
	if _, explainsExecute := query.(*syntax.Execute); explainsExecute || query == nil {
		return nil, nil
	}
	if _, explains := prepared.tree.(*syntax.Explain); explains && plannedPart(query) != query {
		return nil, sqlerr.Unsupported("EXPLAIN of this kind of statement")
	}
	if err := st.takeSnapshot(); err != nil {
		return nil, err
	}
	return st.session.planner.current(prepared)
}

// start starts a query or a change of rows.
func (st *Statement) start(plan *compiled, params []types.Value) (result, error) {
	s := st.session
	if err := st.admit(plan.query); err != nil {
		// PostgreSQL plans before it checks, so an error in planning comes first.
		return result{}, cmp.Or(plan.program.Plan(s.ctx, &s.execEnv, params), err)
	}
	rows, err := plan.program.Start(s.ctx, &s.execEnv, params)
	if err != nil {
		return result{}, err
	}
	tag := Tag{Command: plan.query.Command.String(), Counted: true}
	if plan.query.Command == bind.Insert {
		tag.Command = "INSERT 0" // The zero was once the OID of the new row.
	}
	return result{tag: tag, outputs: plan.columns(), rows: rows, plan: plan}, nil
}

// admit makes a query the statement's own, unless the routine or the transaction may not run it.
func (st *Statement) admit(query *bind.Query) error {
	st.query = query
	if !query.Writes && !query.Locks {
		return st.past.CheckQuery(query)
	}
	if st.readOnly {
		return notInReadOnlyRoutine(commandOf(query))
	}
	st.past.Clear() // A write is plainly about the present, and so are its checks and triggers.
	return st.session.tx.checkQuery(query)
}

func commandOf(query *bind.Query) string {
	if query.Locks && !query.Writes {
		return "SELECT FOR UPDATE"
	}
	return query.Command.String()
}

// checkQuery lets a read-only transaction write and lock only the rows of temporary tables.
func (t *Transaction) checkQuery(query *bind.Query) error {
	if !t.readOnly {
		return nil
	}
	for _, use := range query.Uses {
		if use.Privilege != bind.Select && !use.Table.Temporary {
			return t.checkWritable(commandOf(query))
		}
	}
	return nil
}

// checkUtility refuses a statement other than a query, if the routine that runs it may not.
func (st *Statement) checkUtility(tree syntax.Statement) error {
	if !st.inRoutine() {
		return nil
	}
	switch tree.(type) {
	case *syntax.Begin, *syntax.Commit, *syntax.Rollback, *syntax.Savepoint, *syntax.Release, *syntax.RollbackTo:
		return sqlerr.Unsupported("%s as a SQL statement in a routine", commandName(tree))
	case *syntax.Copy:
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot COPY to or from the client in a routine")
	}
	if st.readOnly {
		return notInReadOnlyRoutine(commandName(tree))
	}
	return nil
}

func notInReadOnlyRoutine(command string) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s is not allowed in a non-volatile function", command)
}

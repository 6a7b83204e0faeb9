package sql

import (
	"cmp"
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/routine"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// The stack that the call of a routine takes, and that each of its statements does besides its plan's.
const (
	routineStackBytes   = 3 << 10
	statementStackBytes = 3 << 10
)

func (st *Statement) do(stmt *syntax.Do) error {
	if err := st.takeSnapshot(); err != nil {
		return err
	}
	return st.session.routines.Do(st.session.ctx, stmt)
}

// bindCall binds a CALL, and works out the types of its statement's parameters and columns.
func (st *Statement) bindCall(stmt *syntax.CallProcedure, prepared *Prepared) (*routine.Procedure, error) {
	s := st.session
	if err := st.takeSnapshot(); err != nil {
		return nil, err
	}
	procedure, err := s.routines.BindCall(s.planner.envFor(prepared), stmt, prepared.Params, s.planner.options())
	if err != nil {
		return nil, err
	}
	prepared.Params = procedure.Params
	prepared.Columns = nil
	for _, output := range procedure.Outputs {
		prepared.Columns = append(prepared.Columns, Column{Name: output.Name, Type: output.Type})
	}
	return procedure, nil
}

func (st *Statement) call(stmt *syntax.CallProcedure, prepared *Prepared, params []types.Value) (result, error) {
	procedure, err := st.bindCall(stmt, prepared)
	if err != nil {
		return result{}, err
	}
	done := result{tag: Tag{Command: "CALL"}, outputs: prepared.Columns, procedure: procedure.ID}
	row, err := st.session.routines.Call(st.session.ctx, procedure, params)
	if row == nil || err != nil {
		return done, err
	}
	return st.session.withRows(done, row)
}

// routineHost is the session as package routine sees it.
type routineHost struct{ session *Session }

// Call runs the body of a routine in a frame of its own.
func (h routineHost) Call(f *catalog.Function, body func() error) error {
	s := h.session
	caller := s.statement
	if err := s.task.TryDescend(routineStackBytes); err != nil {
		return err
	}
	defer s.task.Ascend(routineStackBytes)
	st := s.borrowFrame()
	volatile := f.Volatility == "volatile"
	if !volatile {
		st.tables.Inherit(s.tables.Snapshot())
	} else if err := s.tables.Interrupt(s.ctx); err != nil {
		return err
	}
	s.push(st)
	defer st.popAndReturn()
	st.depth++
	st.readOnly = !volatile
	// A role and SET clauses are undone on return, which a commit in between would get in the way of.
	st.nonatomic = caller.nonatomic && f.Procedure && f.Language != "sql" && !f.SecurityDefiner && f.Settings == nil

	if f.SecurityDefiner {
		defer s.catalog.Access.As(f.Owner)()
	}
	return s.settings.withClauses(f.Settings, body)
}

func (h routineHost) CheckCall(f *catalog.Function) error {
	access := &h.session.catalog.Access
	if role := h.session.statement.openedBy; role != 0 && role != access.User {
		defer access.As(role)()
	}
	return access.CheckCall(f)
}

func (h routineHost) Prepare(source routine.Source) routine.Prepared {
	return &routineStatement{session: h.session, prepared: Prepared{tree: source.Tree, source: &source, memory: source.Memory}}
}

func (h routineHost) Try(body func() error, handles func(*sqlerr.Error) bool) (*sqlerr.Error, error) {
	return h.session.tx.try(body, handles)
}

func (h routineHost) MayEndTransaction() bool { return h.session.statement.mayEndTransaction() }

func (h routineHost) EndTransaction(commit, chain bool) error {
	s := h.session
	switch {
	case s.statement.mayEndTransaction():
		return s.tx.endInProcedure(commit, chain)
	case !s.statement.nonatomic || s.tx.inBlock():
		return sqlerr.New(sqlerr.InvalidTransactionTermination, "invalid transaction termination")
	case commit:
		return sqlerr.New(sqlerr.InvalidTransactionTermination, "cannot commit while a subtransaction is active")
	}
	return sqlerr.New(sqlerr.InvalidTransactionTermination, "cannot roll back while a subtransaction is active")
}

func (h routineHost) Past() *routine.PastCall { return &h.session.statement.past }

func (h routineHost) FetchCursor(stmt *syntax.Fetch) (count int64, row types.Value, err error) {
	s := h.session
	rows, err := s.portals.startFetch(stmt)
	if err != nil {
		return 0, row, err
	}
	outputs := rows.cursor.outputs
	values := make([]types.Value, len(outputs))
	for {
		more, err := rows.Next(s.ctx)
		if !more || err != nil {
			return count, types.NewRow(recordOf(outputs), values), err
		}
		count++
		copy(values, rows.Row())
	}
}

func (h routineHost) CloseCursor(name string) error { return h.session.portals.closeCursor(name) }

func (h routineHost) CloseLoopCursor(name string) {
	if p := h.session.portals.named[name]; p != nil {
		h.session.portals.close(p)
	}
}

func recordOf(columns []Column) *types.Type {
	fields := make([]types.Field, len(columns))
	for i, c := range columns {
		fields[i] = types.Field{Name: c.Name, Type: c.Type}
	}
	return types.NewRecord(fields)
}

// routineStatement is one SQL statement of a routine. It is to a routine what a portal is to a client:
// it gives Execute a frame and a snapshot, passes on the rows, and retries.
type routineStatement struct {
	session  *Session
	prepared Prepared
	// rowType describes the rows of rowTypeOf.
	rowType   *types.Type
	rowTypeOf *compiled
}

// Run runs the statement, and gives its rows to each, unless that is nil.
func (r *routineStatement) Run(args routine.Arguments, each routine.RowFunc) (outcome routine.Outcome, err error) {
	gaveRows := false
	err = r.inFrame(args, &gaveRows, func(st *Statement) error {
		started, err := st.Execute(&r.prepared, nil, args.Values)
		if err != nil {
			return err
		}
		outcome = r.outcomeOf(&started)
		if started.rows == nil {
			return nil
		}
		defer started.rows.Close()
		gaveRows, err = r.passRows(started.rows, &outcome, each)
		return err
	})
	return outcome, err
}

func (r *routineStatement) outcomeOf(started *result) routine.Outcome {
	outcome := routine.Outcome{Command: started.tag.verb(), Count: started.tag.Rows, Query: r.prepared.isQuery()}
	outcome.Procedure = started.procedure
	if started.outputs == nil {
		return outcome
	}
	if started.plan == nil || started.plan != r.rowTypeOf {
		r.rowType = recordOf(started.outputs)
		r.rowTypeOf = started.plan
	}
	outcome.RowType = r.rowType
	outcome.Pure = started.plan != nil && started.plan.pure
	return outcome
}

// passRows reads rows until they end or each has had enough, and counts them in the outcome.
func (r *routineStatement) passRows(rows rowSource, outcome *routine.Outcome, each routine.RowFunc) (gaveRows bool, err error) {
	for more := true; more; {
		more, err = rows.Next(r.session.ctx)
		if !more {
			break
		}
		outcome.Count++
		if each != nil {
			gaveRows = true
			more, err = each(outcome.RowType, slices.Clone(rows.Row()))
		}
	}
	if query, ok := rows.(*exec.Rows); ok {
		outcome.Count = query.Count()
	}
	return gaveRows, err
}

// OpenCursor starts the statement as a cursor of the session, and returns its name.
func (r *routineStatement) OpenCursor(args routine.Arguments, options routine.CursorOptions) (name string, err error) {
	portals := &r.session.portals
	name = options.Name
	if name == "" {
		name = portals.generateName()
	}
	if portals.named[name] != nil {
		return "", sqlerr.New(sqlerr.DuplicateCursor, `cursor "%s" already in use`, name)
	}
	err = r.inFrame(args, new(bool), func(st *Statement) error {
		p, err := st.openCursor(name, &r.prepared, nil, args.Values, options.Scroll || options.InLoop)
		if err == nil {
			p.inLoop = options.InLoop
		}
		return err
	})
	return name, err
}

// inFrame calls run in a new frame, and again if a table's definition was stale, unless the routine
// has been given rows by then.
func (r *routineStatement) inFrame(args routine.Arguments, gaveRows *bool, run func(*Statement) error) error {
	s, tx := r.session, &r.session.tx
	if err := s.task.TryDescend(statementStackBytes); err != nil {
		return err
	}
	defer s.task.Ascend(statementStackBytes)
	r.useTypes(args.Types)
	attempt := func(st *Statement) error {
		changed, err := args.FollowCatalog()
		if err != nil {
			return err
		}
		if changed {
			r.useTypes(args.Types)
		}
		return run(st)
	}
	st := s.borrowFrame()
	s.pushNew(st)
	defer st.popAndReturn()
	st.nonatomic = callsProcedure(r.prepared.tree) && !r.prepared.source.Dynamic && st.caller.mayEndTransaction()
	switch {
	case st.readOnly || r.needsNoSnapshot():
		st.nested = true
		return attempt(st)
	case st.nonatomic:
		return attempt(st) // It takes its snapshot as a client's statement does, since nothing below it reads.
	case !r.mayLockTables():
		return st.atNewSnapshot(attempt)
	}
	before := tx.savepoint()
	for attempts := 1; ; attempts++ {
		err := st.atNewSnapshot(attempt)
		if !errors.Is(err, table.ErrStale) || *gaveRows || attempts == maxAttempts || s.ctx.Err() != nil {
			return err
		}
		tx.restore(&before)
	}
}

// useTypes drops the statement's plan if it was made for parameters of other types.
func (r *routineStatement) useTypes(params []*types.Type) {
	if !slices.EqualFunc(r.prepared.Params, params, sameType) {
		r.prepared.Params = slices.Clone(params)
		r.prepared.plan = nil
	}
}

// needsNoSnapshot reports whether the statement is known to be pure, and can do with its caller's catalog.
func (r *routineStatement) needsNoSnapshot() bool {
	s, plan := r.session, r.prepared.plan
	return plan != nil && plan.pure && r.prepared.isQuery() && s.tx.hasSnapshot && s.planner.isCurrent(plan)
}

// mayLockTables is false for a statement that is known only to read. A definition is found stale only
// as its table is locked, so such a statement needs no savepoint to go back to.
func (r *routineStatement) mayLockTables() bool {
	plan := r.prepared.plan
	return plan == nil || plan.query.Writes || plan.query.Locks
}

// atNewSnapshot runs a statement of a volatile routine. It sees all of the transaction's writes, and at
// READ COMMITTED also what others have committed since its caller began.
func (st *Statement) atNewSnapshot(run func(*Statement) error) error {
	tx := &st.session.tx
	st.nested = tx.hasSnapshot
	if !st.nested { // A procedure has just begun this transaction.
		return run(st)
	}
	st.tables.ForgetSnapshot()
	err := tx.txn.Substatement(func() error {
		if err := tx.refreshCatalog(); err != nil {
			return err
		}
		return run(st)
	})
	return cmp.Or(err, tx.refreshCatalog())
}

// sameType compares the types of a routine's variables, of which a record changes with its value.
func sameType(a, b *types.Type) bool {
	sameField := func(x, y types.Field) bool { return x.Name == y.Name && sameType(x.Type, y.Type) }
	switch {
	case a == b:
		return true
	case !a.Is(b) || a.Mod != b.Mod:
		return false
	case a.Domain != nil:
		return sameType(a.Base(), b.Base())
	case a.IsArray():
		return sameType(a.Elem, b.Elem)
	}
	return slices.EqualFunc(a.Fields, b.Fields, sameField)
}

package sql

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/routine"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxNamed bounds the prepared statements of a session, and also its portals.
const maxNamed = 1 << 16

// Prepared is a statement that has been parsed, with its plan once it has one.
type Prepared struct {
	Params []*types.Type
	// Columns is nil if the statement returns no rows.
	Columns []Column

	tree   syntax.Statement // nil for an empty query
	text   string           // all of the text that tree came from, or empty
	source *routine.Source  // set if it is a part of a routine
	plan   *compiled        // of the query that it is or holds

	// memory pays for the tree and its text. It is nil for a query that was found by its fingerprint.
	memory *memory.Shared
	// A statement that lasts, as a client's prepared one or a routine's does, also pays for its plan: with
	// planBytes of memory, or as one of the users of a cached plan.
	planBytes  int
	usesCached *compiled
}

// payForPlan pays for a plan that the statement is to keep, in the place of its last. Many sessions
// prepare the same statements, so with share set it leaves a cached plan to the cache's account.
func (p *Prepared) payForPlan(s *Session, plan *compiled, share bool) error {
	p.usesCached.release()
	p.usesCached = nil
	bytes := 0
	switch {
	case plan == nil:
	case share && plan.retain():
		p.usesCached = plan
	default:
		bytes = plan.query.Bytes
	}
	s.working.Free() // It has paid for the plan while that was being bound.
	if err := p.memory.Resize(s.ctx, p.memory.Bytes()+bytes-p.planBytes); err != nil {
		return err
	}
	p.planBytes = bytes
	return nil
}

// paysForPlan reports whether the statement lasts, and so must pay for each new plan.
func (p *Prepared) paysForPlan() bool {
	return p.source != nil || p.planBytes > 0 || p.usesCached != nil
}

// plannedPart returns the query that a statement is or holds, if any. Here and below, a query is
// whatever has a plan: SELECT, INSERT, UPDATE, DELETE or MERGE.
func plannedPart(tree syntax.Statement) syntax.Statement {
	switch tree := tree.(type) {
	case *syntax.Query, *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Merge:
		return tree
	case *syntax.Explain:
		return tree.Statement
	case *syntax.Declare:
		return tree.Query
	case *syntax.Copy:
		return tree.Query
	}
	return nil
}

// isQuery reports whether the statement is a query. So is nil, which stands for a query that was found
// in the plan cache without being parsed.
func (p *Prepared) isQuery() bool { return p == nil || p.tree != nil && plannedPart(p.tree) == p.tree }

// variables returns the routine's variables that the statement can name, or nil.
func (p *Prepared) variables() bind.Variables {
	if p.source == nil {
		return nil
	}
	return p.source.Variables
}

// prepare works out the types of a statement's parameters and columns.
func (st *Statement) prepare(prepared *Prepared) error {
	// As in PostgreSQL, COPY takes no snapshot until it runs.
	if stmt, ok := prepared.tree.(*syntax.Copy); ok && !hasParams(stmt.Query) {
		return nil
	}
	plan, err := st.plan(prepared)
	if err != nil {
		return err
	}
	if plan != nil {
		prepared.Params = plan.query.Params
		if i := slices.IndexFunc(prepared.Params, types.Unknown.Is); i >= 0 {
			return sqlerr.New(sqlerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
		}
	}
	prepared.Columns = st.columnsOf(prepared)
	if call, ok := prepared.tree.(*syntax.CallProcedure); ok {
		_, err = st.bindCall(call, prepared)
	}
	return err
}

func hasParams(query syntax.Statement) (found bool) {
	if query == nil {
		return false
	}
	syntax.Walk(query, func(n syntax.Node) bool {
		_, isParam := n.(*syntax.Param)
		found = found || isParam
		return !found
	})
	return found
}

func (st *Statement) columnsOf(prepared *Prepared) []Column {
	s := st.session
	switch tree := prepared.tree.(type) {
	case *syntax.Declare, *syntax.Copy:
	case *syntax.Explain:
		return explainColumns(tree)
	case *syntax.Show:
		return showColumns(tree.Name)
	case *syntax.Execute:
		if target := s.prepared[tree.Name]; target != nil {
			return target.Columns
		}
	case *syntax.Fetch:
		if cursor := s.portals.named[tree.Cursor]; cursor != nil && !tree.Move {
			return cursor.columns()
		}
	default:
		if prepared.plan != nil {
			return prepared.plan.columns()
		}
	}
	return nil
}

func textColumns(names ...string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{Name: name, Type: types.Text}
	}
	return columns
}

// prepareAs prepares a statement and keeps it under a name. Only the unnamed one may be replaced.
func (st *Statement) prepareAs(name string, prepared *Prepared) error {
	kept := st.session.prepared
	if len(kept) >= maxNamed {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can hold at most %d prepared statements", maxNamed)
	}
	if err := st.prepare(prepared); err != nil {
		return err
	}
	if name != "" && kept[name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, name)
	}
	if err := prepared.payForPlan(st.session, prepared.plan, name != ""); err != nil {
		return err
	}
	prepared.memory.Retain()
	kept[name] = prepared
	return nil
}

// runPrepare runs PREPARE.
func (st *Statement) runPrepare(stmt *syntax.Prepare, text *memory.Shared) error {
	if err := st.takeSnapshot(); err != nil {
		return err
	}
	prepared := &Prepared{tree: stmt.Statement, memory: text}
	for _, name := range stmt.Types {
		t, err := st.session.catalog.Names.Type(name)
		if err != nil {
			return err
		}
		prepared.Params = append(prepared.Params, t)
	}
	return st.prepareAs(stmt.Name, prepared)
}

// planOfExecute returns the plan that EXECUTE runs, and the values of its parameters.
func (st *Statement) planOfExecute(stmt *syntax.Execute) (*compiled, []types.Value, error) {
	s := st.session
	prepared, err := s.prepared.find(stmt.Name)
	if err != nil {
		return nil, nil, err
	}
	if len(stmt.Args) != len(prepared.Params) {
		return nil, nil, sqlerr.New(sqlerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, stmt.Name).
			WithDetail("Expected %d parameters but got %d.", len(prepared.Params), len(stmt.Args))
	}
	if !prepared.isQuery() {
		return nil, nil, sqlerr.Unsupported("EXECUTE of a statement that is not a query")
	}
	plan, err := st.plan(prepared)
	if err != nil {
		return nil, nil, err
	}
	st.tables.Inherit(s.tables.Snapshot()) // The query does not see what its arguments write.
	params := make([]types.Value, len(prepared.Params))
	for i, arg := range stmt.Args {
		scalar, err := bind.Expression(&s.bindEnv, arg, nil, prepared.Params[i], "EXECUTE parameters")
		if err != nil {
			return nil, nil, err
		}
		params[i], err = exec.Evaluate(s.ctx, &s.execEnv, scalar, nil)
		if err != nil {
			return nil, nil, err
		}
	}
	return plan, params, nil
}

// preparedStatements are those that a session keeps, by name. The unnamed one has the empty name.
type preparedStatements map[string]*Prepared

// find does not keep the name, which may point into the client's message.
func (kept preparedStatements) find(name string) (*Prepared, error) {
	prepared := kept[name]
	switch {
	case prepared != nil:
		return prepared, nil
	case name == "":
		return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, `prepared statement "%s" does not exist`, strings.Clone(name))
}

func (kept preparedStatements) closeNamed() {
	for name := range kept {
		if name != "" {
			kept.close(name)
		}
	}
}

// close forgets a statement, if there is one of that name.
func (kept preparedStatements) close(name string) {
	if prepared := kept[name]; prepared != nil {
		delete(kept, name)
		prepared.usesCached.release()
		prepared.usesCached = nil
		prepared.memory.Release()
	}
}

// deallocate runs DEALLOCATE.
func (kept preparedStatements) deallocate(name string) error {
	if name == "" {
		kept.closeNamed()
		return nil
	}
	_, err := kept.find(name)
	kept.close(name)
	return err
}

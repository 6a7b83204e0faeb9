package sql

import (
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxNamed bounds the prepared statements of a session, and also its portals.
const maxNamed = 1 << 16

// Statement is a prepared statement.
type Statement struct {
	Params []*types.Type
	// Columns is nil if the statement returns no rows.
	Columns []Column

	tree syntax.Statement // nil for an empty query
	text string           // all of the text that tree came from, or empty
	plan *compiled        // of the query that it is or holds, once it has been prepared
}

// planned returns the query that a statement is or holds, if any.
func planned(tree syntax.Statement) syntax.Statement {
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

// prepare settles the types of a statement's parameters and columns.
func (s *Session) prepare(st *Statement) (err error) {
	// As in PostgreSQL, COPY takes no snapshot until it runs.
	if stmt, ok := st.tree.(*syntax.Copy); ok && !hasParams(stmt.Query) {
		return nil
	}
	if _, err = s.currentPlan(st); err != nil {
		return err
	}
	if st.plan != nil {
		st.Params = st.plan.query.Params
		if i := slices.IndexFunc(st.Params, types.Unknown.Is); i >= 0 {
			return sqlerr.New(sqlerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
		}
	}
	st.Columns = s.columnsOf(st)
	if call, ok := st.tree.(*syntax.CallProcedure); ok {
		_, err = s.bindCall(call, st)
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

// currentPlan starts a statement that is or holds a query, and returns a plan
// that is good at its snapshot. For any other statement it does nothing.
func (s *Session) currentPlan(st *Statement) (*compiled, error) {
	query := planned(st.tree)
	if _, explainsExecute := query.(*syntax.Execute); explainsExecute {
		return nil, nil
	} else if explain, ok := st.tree.(*syntax.Explain); ok && planned(query) != explain.Statement {
		return nil, sqlerr.Unsupported("EXPLAIN of this kind of statement")
	} else if query == nil {
		return nil, nil
	}
	if err := s.takeSnapshot(); err != nil {
		return nil, err
	}
	return s.planAtSnapshot(st, query)
}

func (s *Session) planAtSnapshot(st *Statement, query syntax.Statement) (*compiled, error) {
	if st.plan != nil && st.plan.isCurrent(s) {
		return st.plan, nil
	}
	params := slices.Clone(st.Params)
	for i, t := range params {
		var err error
		if params[i], err = s.typeByOID(t.OID); err != nil {
			return nil, err
		}
	}
	plan, err := s.planByText(&Statement{tree: query, text: st.text}, params)
	if err != nil {
		return nil, err
	}
	if st.plan != nil {
		sameType := func(a, b Column) bool { return a.Type.Is(b.Type) && a.Type.Mod == b.Type.Mod }
		if !slices.EqualFunc(st.plan.query.Outputs, plan.query.Outputs, sameType) {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")
		}
		st.Params = plan.query.Params
	}
	st.plan = plan
	return plan, nil
}

func (s *Session) typeByOID(oid types.OID) (*types.Type, error) {
	if oid == 0 {
		return types.Unknown, nil
	}
	if t := types.ByOID(oid); t != nil {
		return t, nil
	}
	if err := s.needCatalog(); err != nil {
		return nil, err
	}
	t, err := s.catalog.TypeByOID(oid)
	if t == nil && err == nil {
		err = sqlerr.New(sqlerr.UndefinedObject, "type with OID %d does not exist", oid)
	}
	return t, err
}

// needCatalog makes the catalog readable, without moving a snapshot that is in use.
func (s *Session) needCatalog() error {
	if s.tx.hasSnapshot && !s.tx.awaitsSnapshot {
		return nil
	}
	return s.takeSnapshot()
}

func (s *Session) columnsOf(st *Statement) []Column {
	switch tree := st.tree.(type) {
	case *syntax.Declare, *syntax.Copy:
	case *syntax.Explain:
		return explainColumns(tree)
	case *syntax.Show:
		return showColumns(tree.Name)
	case *syntax.Execute:
		if target := s.statements[tree.Name]; target != nil {
			return target.Columns
		}
	case *syntax.Fetch:
		if cursor := s.portals[tree.Cursor]; cursor != nil && !tree.Move {
			return cursor.columns()
		}
	default:
		if st.plan != nil {
			return st.plan.columns()
		}
	}
	return nil
}

func (c *compiled) columns() []Column {
	switch {
	case !c.query.ReturnsRows:
		return nil
	case c.query.Outputs == nil:
		return []Column{}
	}
	return c.query.Outputs
}

func textColumns(names ...string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{Name: name, Type: types.Text}
	}
	return columns
}

// addStatement prepares st and keeps it. Only the unnamed statement may be replaced.
func (s *Session) addStatement(name string, st *Statement) error {
	if len(s.statements) >= maxNamed {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can hold at most %d prepared statements", maxNamed)
	}
	if err := s.prepare(st); err != nil {
		return err
	}
	if name != "" && s.statements[name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, name)
	}
	s.statements[name] = st
	return nil
}

// Statement returns the prepared statement of that name, which it does not keep.
func (s *Session) Statement(name string) (*Statement, error) {
	if st := s.statements[name]; st != nil {
		return st, nil
	} else if name == "" {
		return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, `prepared statement "%s" does not exist`, strings.Clone(name))
}

// CloseStatement forgets a prepared statement, if there is one of that name.
func (s *Session) CloseStatement(name string) { delete(s.statements, name) }

func (s *Session) closeNamedStatements() {
	maps.DeleteFunc(s.statements, func(name string, _ *Statement) bool { return name != "" })
}

// runPrepare runs PREPARE.
func (s *Session) runPrepare(stmt *syntax.Prepare) error {
	if err := s.takeSnapshot(); err != nil {
		return err
	}
	st := &Statement{tree: stmt.Statement}
	for _, name := range stmt.Types {
		t, err := s.catalog.Type(name)
		if err != nil {
			return err
		}
		st.Params = append(st.Params, t)
	}
	return s.addStatement(stmt.Name, st)
}

// planOfExecute returns the plan that EXECUTE runs, and the values of its parameters.
func (s *Session) planOfExecute(stmt *syntax.Execute) (*compiled, []types.Value, error) {
	st, err := s.Statement(stmt.Name)
	if err != nil {
		return nil, nil, err
	}
	if len(stmt.Args) != len(st.Params) {
		return nil, nil, sqlerr.New(sqlerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, stmt.Name).
			WithDetail("Expected %d parameters but got %d.", len(st.Params), len(stmt.Args))
	}
	plan, err := s.currentPlan(st)
	if err != nil {
		return nil, nil, err
	} else if planned(st.tree) != st.tree || plan == nil {
		return nil, nil, sqlerr.Unsupported("EXECUTE of a statement that is not a query")
	}
	params := make([]types.Value, len(st.Params))
	for i, arg := range stmt.Args {
		if params[i], err = s.evaluate(arg, st.Params[i], "EXECUTE parameters"); err != nil {
			return nil, nil, err
		}
	}
	return plan, params, nil
}

func (s *Session) deallocate(name string) (string, error) {
	if name == "" {
		s.closeNamedStatements()
		return "DEALLOCATE ALL", nil
	}
	_, err := s.Statement(name)
	s.CloseStatement(name)
	return "DEALLOCATE", err
}

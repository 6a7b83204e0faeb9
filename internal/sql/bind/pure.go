package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
)

// IsPure reports whether the query only computes one row from its parameters, so that its result cannot
// depend on a snapshot. Most expressions of PL/pgSQL are such queries.
func (q *Query) IsPure() bool {
	project, ok := q.Rel.(*Project)
	if !ok {
		return false
	}
	if values, ok := project.Input.(*Values); !ok || len(values.Columns) > 0 {
		return false
	}
	return !slices.ContainsFunc(project.Definitions, func(d Definition) bool { return d.Expr.Contains(mayReadStore) })
}

// mayReadStore counts on the volatility of built-in functions alone. A user can declare anything IMMUTABLE,
// and call it in the check of a domain.
func mayReadStore(e *Expr) bool {
	switch {
	case e.Query != nil || e.Type.HoldsDomain():
		return true
	case e.Kind == Cast:
		return e.Cast.Volatility != builtin.Immutable
	case e.Kind == Call:
		return e.Call.Func.Volatility != builtin.Immutable || catalog.ID(e.Call.Func.OID) >= catalog.FirstUserID
	}
	return false
}

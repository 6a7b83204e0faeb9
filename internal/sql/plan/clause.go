package plan

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/indexam"
)

// A clause is a condition read as a test of a key against an operand that is known before a scan
// starts. Clauses choose both the entries of an index and the partitions of a table.
type clause struct {
	KeyTest
	key       int              // the place of the key in its index
	strategy  builtin.Strategy // of the operator, if the condition has one
	condition *bind.Expr
}

// clauseMatcher finds the clauses of one scan.
type clauseMatcher struct{ scanned bind.ColumnSet }

func matcherFor(r *bind.Scan) clauseMatcher { return clauseMatcher{bind.ShapeOf(r.Named()).Defined} }

// isFixed reports whether a value is known before the scan starts.
func (m clauseMatcher) isFixed(e *bind.Expr) bool {
	return !e.Columns().Intersects(m.scanned) && !e.Volatile()
}

// clausesOn returns the clauses on one key. Besides the conditions themselves, they include the
// bounds that follow from them.
func (m clauseMatcher) clausesOn(key *bind.Expr, conditions []*bind.Expr) []clause {
	var clauses []clause
	for _, list := range [...][]*bind.Expr{conditions, m.impliedBounds(key, conditions)} {
		for _, condition := range list {
			if c, ok := m.asClause(condition, key); ok {
				clauses = append(clauses, c)
			}
		}
	}
	return clauses
}

func (m clauseMatcher) asClause(condition, key *bind.Expr) (clause, bool) {
	c := clause{condition: condition}
	if value, ok := asBooleanTest(condition, key); ok {
		c.Test = indexam.Equal
		c.Operand = bind.NewBool(value)
		return c, true
	}
	switch condition.Kind {
	case bind.IsNull:
		c.Test = indexam.IsNull
		return c, condition.Args[0].Equal(key) && !isRow(key)
	case bind.AnyElement:
		c.Test = indexam.InArray
		c.Operand = condition.Args[1]
		return c, condition.Call.Func.Comparison == builtin.Eq && condition.Args[0].Equal(key) && m.isFixed(c.Operand)
	case bind.AnyQuery:
		// Such a query runs once, so it may even be volatile, as one that locks rows is.
		c.Test = indexam.InQuery
		c.Operand = condition
		test := condition.Args[0]
		return c, test.Comparison() == builtin.Eq && test.Args[0].Equal(key) &&
			isColumn(test.Args[1]) && bind.ShapeOf(condition.Query.Rel).Free.Empty()
	case bind.Call:
		return m.asOperatorClause(condition, key)
	}
	return c, false
}

// asBooleanTest returns the value that a condition such as "key", "NOT key" or "key IS TRUE" gives a key.
func asBooleanTest(condition, key *bind.Expr) (value, ok bool) {
	switch {
	case condition.Equal(key):
		return true, true
	case condition.Kind == bind.Not:
		return false, condition.Args[0].Equal(key)
	case condition.Kind == bind.Coalesce && len(condition.Args) == 2:
		if otherwise := condition.Args[1]; otherwise.Kind == bind.Const && !otherwise.Value.Bool() {
			return asBooleanTest(condition.Args[0], key)
		}
	}
	return false, false
}

func (m clauseMatcher) asOperatorClause(condition, key *bind.Expr) (clause, bool) {
	c := clause{condition: condition}
	operator, operand := withKeyFirst(condition, key.Equal)
	if operator == nil {
		return c, false
	}
	c.strategy = operator.Func.Strategy
	c.Operand = operand
	compared, isComparison := asComparison(condition, key.Equal)
	switch {
	case operator.Func.Prefix != nil:
		c.Test = indexam.Prefix
		c.Prefix = operator.Func.Prefix
	case !isComparison || compared.op == builtin.Ne:
		c.Test = indexam.Operator
	case compared.op == builtin.Eq:
		c.Test = indexam.Equal
		return c, m.isFixed(c.Operand) || runsOnce(c.Operand)
	case compared.op.Holds(1):
		c.Test = indexam.Above
		c.Inclusive = compared.op.Holds(0)
	default:
		c.Test = indexam.Below
		c.Inclusive = compared.op.Holds(0)
	}
	return c, m.isFixed(c.Operand)
}

// runsOnce reports whether e is a subquery that has one value for the whole statement.
func runsOnce(e *bind.Expr) bool {
	return e.Kind == bind.ScalarQuery && bind.ShapeOf(e.Query.Rel).Free.Empty()
}

// isConstant reports whether all rows that meet the conditions have one value of key.
func (m clauseMatcher) isConstant(key *bind.Expr, conditions []*bind.Expr) bool {
	for _, condition := range conditions {
		if c, ok := m.asClause(condition, key); ok && (c.Test == indexam.Equal || c.Test == indexam.IsNull) {
			return true
		}
	}
	return m.isFixed(key)
}

// varying returns the sort keys that are not constant, which alone decide an order.
func (m clauseMatcher) varying(keys []bind.SortKey, conditions []*bind.Expr) []bind.SortKey {
	var kept []bind.SortKey
	for _, k := range keys {
		if !m.isConstant(k.Expr, conditions) {
			kept = append(kept, k)
		}
	}
	return kept
}

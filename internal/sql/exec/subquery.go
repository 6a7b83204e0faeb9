package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// minMemoizedCost is the cost from which a correlated subquery's results are
// remembered. Below it, running it again costs little more than a lookup.
const minMemoizedCost = 100

// subquery is shared by all the copies of its expression, so that one that
// reads no outer column runs once however often it was copied.
type subquery struct {
	value func() types.Value // for all kinds but AnyQuery
	rows  operator           // for AnyQuery
}

func (c *compiler) queryValue(e *bind.Expr) func() types.Value {
	if s := c.subqueries[e.Query]; s != nil {
		return s.value
	}
	n := c.plan.Subplans[e.Query]
	value := c.runQuery(e, c.operator(n, bind.SetOf(e.Query.Columns...)))
	if repeatable(n) {
		value = oncePerRun(c.machine, value)
	} else if c.worthMemoizing(n) && !e.Volatile() {
		value = c.memoize(c.layout(n.Free.List()), value)
	}
	c.subqueries[e.Query] = &subquery{value: value}
	return value
}

func (c *compiler) runQuery(e *bind.Expr, rows operator) func() types.Value {
	if e.Kind == bind.Exists {
		return func() types.Value {
			rows.Open()
			return types.NewBool(rows.Next())
		}
	}
	column := e.Query.Columns[0]
	register := &c.registers[column]
	if e.Kind == bind.ArrayQuery {
		nested := c.columns[column].Type.Base().IsArray()
		m := c.machine
		result := c.holding("an array of a subquery's rows")
		return func() types.Value {
			var members []types.Value
			size := 0
			for rows.Open(); rows.Next(); {
				members = append(members, *register)
				size = size + register.Size()
				check(types.CheckSize(int64(size)))
				result.resize(size + cap(members)*types.ValueBytes)
			}
			return result.keep(m.newArray(members, nested))
		}
	}
	result := c.holding(aValue) // The operators that paid for it have let it go.
	return func() types.Value {
		rows.Open()
		if !rows.Next() {
			return types.Null
		}
		v := result.keep(*register)
		if rows.Next() {
			fail(sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression"))
		}
		return v
	}
}

func (c *compiler) worthMemoizing(n *plan.Node) bool {
	// Values that are equal and yet differ, such as 1.0 and 1.00, can give different results.
	inexact := func(column bind.ColumnID) bool { return !c.columns[column].Type.KeyIsExact() }
	return c.hoisting && n.Cost >= minMemoizedCost && !slices.ContainsFunc(n.Free.List(), inexact)
}

// queryRows returns the rows of the query in an AnyQuery.
func (c *compiler) queryRows(q *bind.Subquery) operator {
	if c.subqueries[q] == nil {
		compile := c.operator
		if repeatable(c.plan.Subplans[q]) {
			compile = c.materialize
		}
		c.subqueries[q] = &subquery{rows: compile(c.plan.Subplans[q], bind.SetOf(q.Columns...))}
	}
	return c.subqueries[q].rows
}

func (c *compiler) anyQuery(e *bind.Expr) func() types.Value {
	rows := c.queryRows(e.Query)
	test := c.expr(e.Args[0])
	search := func() types.Value {
		result := types.NewBool(false)
		for rows.Open(); rows.Next(); {
			if v := test.get(); v.Bool() {
				return v
			} else if v.IsNull() {
				result = v
			}
		}
		return result
	}
	n := c.plan.Subplans[e.Query]
	var outer, inner []*bind.Expr
	for _, term := range e.Args[0].Terms(bind.And) {
		if !term.Hashable() || term.Args[0].Columns().Intersects(n.Defined) || !term.Args[1].Columns().SubsetOf(n.Defined) {
			return search
		}
		outer = append(outer, term.Args[0])
		inner = append(inner, term.Args[1])
	}
	if !repeatable(n) || !c.hoisting {
		return search
	}
	return c.hashedSearch(rows, c.exprs(outer), c.exprs(inner), search)
}

// hashedSearch looks keys up in a set of a query's rows. It leaves to search
// what the set cannot tell: partly NULL keys.
func (c *compiler) hashedSearch(rows operator, outer, inner []expr, search func() types.Value) func() types.Value {
	m := c.machine
	keys := make([]types.Value, len(outer))
	set := m.newRowSet(len(keys), "the set of a subquery's rows")
	load := oncePerRun(m, func() bool {
		for rows.Open(); rows.Next(); {
			getAll(inner, keys)
			set.add(keys)
		}
		return true
	})
	return func() types.Value {
		load()
		complete := getNonNull(outer, keys)
		switch {
		case complete && set.has(keys):
			return types.NewBool(true)
		case set.empty || complete && !set.hasNull:
			return types.NewBool(false)
		case len(keys) == 1:
			return types.Null
		}
		return search()
	}
}

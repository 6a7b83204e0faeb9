package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// hashExists rewrites an EXISTS that could not become a join as a search in the
// rows of a query that runs only once, where that is cheaper.
func (p *planner) hashExists(r bind.Rel) bind.Rel {
	p.descend()
	defer p.ascend()
	r = r.Map(bind.Mapper{Input: p.hashExists})
	var rewrite func(e *bind.Expr) *bind.Expr
	rewrite = func(e *bind.Expr) *bind.Expr {
		if e.Kind != bind.Exists {
			return e.MapArgs(rewrite)
		}
		search, notNull := asSearch(e)
		if search == nil {
			return e
		}
		each := p.subplan(e)
		if each.Cost <= minSeqScanCost {
			return e
		}
		once := p.subplan(search)
		if once.Cost+once.Rows*hashBuildCost < p.rowsTested(r)*requiredOf(e).costOf(each) {
			return bind.NewCondition(bind.And, append(notNull, search)...)
		}
		return e
	}
	return r.Map(bind.Mapper{Expr: rewrite})
}

// rowsTested estimates for how many rows an operator runs its subqueries.
func (p *planner) rowsTested(r bind.Rel) (rows float64) {
	if f, ok := r.(*bind.Filter); ok {
		_, cheap := split(f.Conditions, (*bind.Expr).HasSubquery)
		return p.plan(f.Input, required{conditions: cheap}).Rows
	}
	for _, input := range bind.Inputs(r) {
		rows = max(rows, p.plan(input, required{}).Rows)
	}
	return rows
}

// asSearch rewrites an EXISTS as an IN, or returns nil. A NULL on either side would make IN unknown
// where EXISTS is false. So the query of the IN leaves out NULLs, and the caller must add notNull,
// which does the same for the outer row.
func asSearch(exists *bind.Expr) (search *bind.Expr, notNull []*bind.Expr) {
	// A subquery within would be planned for both forms, and so on at each depth.
	if hasSubquery(exists.Query.Rel) {
		return nil, nil
	}
	outer := bind.ShapeOf(exists.Query.Rel).Free
	j := asJoin(exists, outer)
	if j == nil {
		return nil, nil
	}
	var tests, present []*bind.Expr
	for _, condition := range j.Conditions {
		c, ok := asJoinKey(condition, outer, bind.ShapeOf(j.Right).Defined)
		if !ok || c.op != builtin.Eq || !isColumn(c.key) || !isColumn(c.value) || c.key.Type.Kind() == types.KindRow {
			return nil, nil
		}
		equal, err := builtin.ComparisonCall(builtin.Eq, c.key.Type, c.value.Type)
		if err != nil {
			return nil, nil
		}
		tests = append(tests, &bind.Expr{Kind: bind.Call, Type: types.Bool, Call: equal, Args: []*bind.Expr{c.key, c.value}})
		notNull = append(notNull, bind.NewCondition(bind.IsNotNull, c.key))
		present = append(present, bind.NewCondition(bind.IsNotNull, c.value))
	}
	query := &bind.Subquery{Rel: bind.Filtered(j.Right, present), Columns: bind.ColumnsOf(present).List()}
	return &bind.Expr{Kind: bind.AnyQuery, Type: types.Bool, Args: []*bind.Expr{bind.NewCondition(bind.And, tests...)}, Query: query}, notNull
}

func hasSubquery(r bind.Rel) (found bool) {
	r.Map(bind.Mapper{Expr: func(e *bind.Expr) *bind.Expr {
		found = found || e.HasSubquery()
		return e
	}})
	return found || slices.ContainsFunc(bind.Inputs(r), hasSubquery)
}

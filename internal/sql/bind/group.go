package bind

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxGroupingSets is PostgreSQL's limit.
const maxGroupingSets = 4096

// aggregate takes an aggregate call out of an expression, and returns a
// reference to its result.
func (b *binder) aggregate(s *scope, e *syntax.Call, call *Expr) *Expr {
	b.checkAggregateForm(e, call)
	agg := AggregateCall{Call: call.Call, Args: call.Args, Distinct: e.Distinct, Filter: b.condition(s, "FILTER", e.Filter)}
	for i, item := range e.OrderBy {
		var key *Expr
		if e.WithinGroup {
			key = call.Args[len(e.Args)+i]
		} else {
			key = b.unknownAsText(b.expr(s, item.Expr))
		}
		if e.Distinct && !slices.ContainsFunc(call.Args, key.Equal) {
			panic(b.errorf(key, sqlerr.InvalidColumnReference,
				"in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list"))
		}
		agg.OrderBy = append(agg.OrderBy, b.sortKey(key, item))
	}
	if e.Distinct {
		for _, arg := range call.Args {
			b.comparable(b.unknownAsText(arg), "equality")
		}
	}

	return b.addAggregate(s, e, agg)
}

// addAggregate files a call with the query that it belongs to.
func (b *binder) addAggregate(s *scope, e *syntax.Call, agg AggregateCall) *Expr {
	inputs := ColumnsOf(agg.Inputs())
	owner := b.aggregateOwner(s, e, inputs, "aggregate functions")
	for _, inner := range owner.aggregates {
		if inputs.Has(inner.Column) {
			panic(b.errorf(findRef(agg.Inputs(), inner.Column), sqlerr.GroupingError, "aggregate function calls cannot be nested"))
		}
	}
	if inputs.Intersects(s.windowColumns()) {
		panic(b.errorf(e, sqlerr.GroupingError, "aggregate function calls cannot contain window function calls"))
	}
	if i := slices.IndexFunc(owner.aggregates, agg.equal); i >= 0 && owner.mayMerge(agg.Inputs()...) {
		return b.ref(owner.aggregates[i].Column)
	}
	agg.Column = b.newColumn(cmp.Or(e.Name.Name, agg.Call.Func.Name), agg.Call.Result)
	owner.aggregates = append(owner.aggregates, agg)
	return b.ref(agg.Column)
}

// mayMerge reports whether a call that is written twice may be computed once. One with volatile
// parts may only where SQL says that they are the same, as when ORDER BY repeats an output.
func (s *scope) mayMerge(parts ...*Expr) bool {
	return s.repeatsOutputs || s.clause == groupClause || !slices.ContainsFunc(parts, (*Expr).Volatile)
}

func (b *binder) checkAggregateForm(e *syntax.Call, call *Expr) {
	switch orderedSet := call.Call.Func.OrderedSet; {
	case orderedSet && !e.WithinGroup:
		panic(b.errorf(e, sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", e.Name))
	case !orderedSet && e.WithinGroup:
		panic(b.errorf(e, sqlerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", e.Name))
	case len(call.Args) == 0 && !e.Star:
		panic(b.errorf(e, sqlerr.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", e.Name))
	}
}

// findRef returns the first reference to a column, for an error to point at.
func findRef(exprs []*Expr, c ColumnID) syntax.Node {
	var found syntax.Node
	NewCondition(And, exprs...).Contains(func(e *Expr) bool {
		if e.Kind == ColumnRef && e.Column == c {
			found = e
		}
		return found != nil
	})
	return found
}

// Inputs returns all that the call computes for a row.
func (c AggregateCall) Inputs() []*Expr {
	return slices.Concat(c.Args, KeyExprs(c.OrderBy), c.Filter.Terms(And))
}

func (c AggregateCall) equal(other AggregateCall) bool {
	return sameFunction(c.Call, other.Call) && c.Distinct == other.Distinct && c.Filter.Equal(other.Filter) &&
		slices.EqualFunc(c.Args, other.Args, (*Expr).Equal) && slices.EqualFunc(c.OrderBy, other.OrderBy, SortKey.Equal)
}

// aggregateOwner returns the query that an aggregate belongs to: the innermost
// one whose columns it reads.
func (b *binder) aggregateOwner(s *scope, at syntax.Node, inputs ColumnSet, what string) *scope {
	owner := s
	for outer := s; outer != nil && !inputs.Empty(); outer = outer.parent {
		if outer.owned().Intersects(inputs) {
			owner = outer
			break
		}
	}
	switch owner.clause {
	case selectClause, havingClause, windowClause:
		owner.grouped = true
		return owner
	case "":
		panic(b.errorf(at, sqlerr.GroupingError, "%s are not allowed in FROM clause of their own query level", what))
	}
	panic(b.errorf(at, sqlerr.GroupingError, "%s are not allowed in %s", what, owner.clause))
}

func (b *binder) groupingExpr(s *scope, e *syntax.Grouping) *Expr {
	args := b.exprs(s, e.Args)
	if len(args) > 31 {
		panic(b.errorf(e, sqlerr.TooManyArguments, "GROUPING must have fewer than 32 arguments"))
	}
	if b.aggregateOwner(s, e, ColumnsOf(args), "grouping operations") != s {
		panic(b.refuse(e, sqlerr.Unsupported("GROUPING of an outer query's columns")))
	}
	return &Expr{Kind: grouping, Type: types.Int4, Args: args}
}

// groups is a query's GROUP BY clause.
type groups struct {
	b       *binder
	s       *scope
	sel     *syntax.Select
	targets []target
	owned   ColumnSet
	keys    []Definition
	node    *Aggregate
}

// groupBy puts an [Aggregate] over the input. Its aggregate calls must be bound
// by now.
func (b *binder) groupBy(s *scope, input Rel, sel *syntax.Select, targets []target) *groups {
	g := &groups{b: b, s: s, sel: sel, targets: targets, owned: s.owned(), node: &Aggregate{Calls: s.aggregates}}
	sets := []ColumnSet{{}}
	for _, item := range sel.GroupBy {
		sets = g.product(item, sets, g.sets(item))
	}
	if sel.GroupDistinct {
		var distinct []ColumnSet
		for _, set := range sets {
			if !slices.ContainsFunc(distinct, set.Equal) {
				distinct = append(distinct, set)
			}
		}
		sets = distinct
	}
	if len(sets) > 1 {
		b.grow(len(sets) * (partBytes + SetOf(g.node.GroupBy...).Bytes()))
		g.node.Sets = sets
		g.node.SetNumber = b.newColumn("grouping set", types.Int4)
	}
	computed := slices.DeleteFunc(slices.Clone(g.keys), func(d Definition) bool { return d.Expr.Column == d.Column })
	g.node.Input = Projected(withProjectSets(input, g.takeSetCalls()), computed)
	for _, call := range g.node.Calls {
		if call.Call.Func.OrderedSet {
			// Its direct arguments must be the same throughout a group.
			mapSlice(call.Args[:len(call.Args)-len(call.OrderBy)], g.rewrite)
		}
	}
	return g
}

// takeSetCalls returns the set-returning calls that the keys need, which run
// before the grouping and not after it.
func (g *groups) takeSetCalls() []SetCall {
	needed := ColumnsOf(mapSlice(g.keys, func(d Definition) *Expr { return d.Expr }))
	var early []SetCall
	// A call comes after those in its arguments.
	for i, call := range slices.Backward(g.s.setCalls) {
		if needed.Intersects(SetOf(call.Columns...)) {
			early = slices.Insert(early, 0, call)
			needed = needed.Union(call.Expr.Columns())
			g.s.setCalls = slices.Delete(g.s.setCalls, i, i+1)
			g.owned = g.owned.With(call.Columns...)
		}
	}
	return early
}

func (g *groups) checkSetCount(at syntax.Node, count int) {
	g.b.task.PollSteps(count)
	if count > maxGroupingSets {
		panic(g.b.errorf(at, sqlerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets))
	}
}

func (g *groups) product(at syntax.Node, left, right []ColumnSet) []ColumnSet {
	g.checkSetCount(at, len(left)*len(right))
	var sets []ColumnSet
	for _, l := range left {
		for _, r := range right {
			sets = append(sets, l.Union(r))
		}
	}
	return sets
}

// sets returns the grouping sets that one item of GROUP BY stands for.
func (g *groups) sets(item syntax.Expr) []ColumnSet {
	set, ok := item.(*syntax.GroupingSet)
	if !ok {
		return []ColumnSet{g.columns(item)}
	}
	sets := []ColumnSet{{}}
	switch set.Kind {
	case syntax.Rollup:
		g.checkSetCount(set, len(set.Items)+1)
		for _, item := range set.Items {
			sets = slices.Insert(sets, 0, sets[0].Union(g.columns(item)))
		}
	case syntax.Cube:
		for _, item := range set.Items {
			sets = g.product(set, sets, []ColumnSet{g.columns(item), {}})
		}
	case syntax.GroupingSets:
		sets = nil
		for _, item := range set.Items {
			sets = append(sets, g.sets(item)...)
			g.checkSetCount(set, len(sets))
		}
	}
	return sets
}

// columns returns the grouping columns for an expression or a list of them.
func (g *groups) columns(item syntax.Expr) ColumnSet {
	if row, ok := item.(*syntax.Row); ok {
		var columns ColumnSet
		for _, f := range row.Fields {
			columns = columns.Union(g.columns(f))
		}
		return columns
	}
	key := g.key(item)
	g.b.comparable(key, "equality")
	column := g.find(key)
	if column == NoColumn {
		if column = key.Column; key.Kind != ColumnRef || !g.owned.Has(column) {
			column = g.b.newColumn("", key.Type)
		}
		g.keys = append(g.keys, Definition{column, key})
		g.node.GroupBy = append(g.node.GroupBy, column)
	}
	return SetOf(column)
}

// key binds one expression of GROUP BY, where a name means an input column
// before it means an output.
func (g *groups) key(item syntax.Expr) *Expr {
	const clause = groupClause
	b := g.b
	isInput := false
	if ref, ok := item.(*syntax.ColumnRef); ok && len(ref.Names) == 1 {
		_, isInput = b.matchField(ref, g.s.sources, false)
	}
	i := -1
	if !isInput {
		i = b.findTarget(g.targets, item, clause)
	}
	if i < 0 {
		return b.unknownAsText(b.exprIn(g.s, clause, item))
	}
	b.record.output(item, i)
	g.targets[i].expr = b.unknownAsText(g.targets[i].expr)
	key := g.targets[i].expr
	columns := key.Columns()
	switch {
	case slices.ContainsFunc(g.s.aggregates, func(c AggregateCall) bool { return columns.Has(c.Column) }):
		panic(b.errorf(key, sqlerr.GroupingError, "aggregate functions are not allowed in GROUP BY"))
	case columns.Intersects(g.s.windowColumns()):
		panic(b.errorf(key, sqlerr.WindowingError, "window functions are not allowed in GROUP BY"))
	}
	return key
}

func (g *groups) find(e *Expr) ColumnID {
	g.b.task.PollSteps(len(g.keys))
	if i := slices.IndexFunc(g.keys, func(d Definition) bool { return d.Expr.Equal(e) }); i >= 0 {
		return g.keys[i].Column
	}
	return NoColumn
}

// rewrite makes an expression read the groups instead of the input rows.
func (g *groups) rewrite(e *Expr) *Expr {
	// A constant key is NULL in the grouping sets that leave it out, and
	// elsewhere is better left a constant.
	if column := g.find(e); column != NoColumn && (e.Kind != Const || g.node.Sets != nil) {
		ref := NewRef(column, e.Type)
		ref.position = e.position
		return ref
	}
	switch {
	case e.Kind == grouping:
		return g.groupingMask(e)
	case e.Kind == ColumnRef && !g.available(e.Column):
		panic(g.b.errorf(e, sqlerr.GroupingError,
			`column "%s" must appear in the GROUP BY clause or be used in an aggregate function`, g.nameOf(e.Column)))
	case e.Query != nil:
		for c := range ShapeOf(e.Query.Rel).Free.All() {
			if !g.available(c) {
				panic(g.b.errorf(e, sqlerr.GroupingError, `subquery uses ungrouped column "%s" from outer query`, g.nameOf(c)))
			}
		}
	}
	return e.MapArgs(g.rewrite)
}

// available reports whether a column has one value in each group. One whose
// table's primary key is in every grouping set does, and is then carried along.
func (g *groups) available(c ColumnID) bool {
	if !g.owned.Has(c) || slices.Contains(g.node.GroupBy, c) || slices.Contains(g.node.Carried, c) {
		return true
	}
	scan := g.b.query.Columns[c].Scan
	isTableItself := func(src *source) bool { return src.rel == Rel(scan) && src.table == scan.Table } // not a view or a subquery of it
	if scan == nil || !slices.ContainsFunc(g.s.sources, isTableItself) {
		return false
	}
	primary := scan.Table.PrimaryKey()
	if primary == nil || primary.Deferrable {
		return false
	}
	key := SetOf(mapSlice(primary.KeySlots(), scan.Row.Column)...)
	if !key.SubsetOf(SetOf(g.node.GroupBy...)) ||
		slices.ContainsFunc(g.node.Sets, func(set ColumnSet) bool { return !key.SubsetOf(set) }) {
		return false
	}
	g.b.record.groupingKey(g.sel, primary)
	g.node.Carried = append(g.node.Carried, c)
	return true
}

func (g *groups) nameOf(c ColumnID) string {
	for _, src := range g.s.sources {
		for _, f := range src.fields {
			if f.column == c && src.name != "" {
				return src.name + "." + f.name
			}
		}
	}
	return g.b.query.Columns[c].Name
}

// groupingMask looks up the value of GROUPING(...) by the number of a row's set.
func (g *groups) groupingMask(e *Expr) *Expr {
	masks := make([]int64, max(1, len(g.node.Sets)))
	for _, arg := range e.Args {
		column := g.find(arg)
		if column == NoColumn {
			panic(g.b.errorf(arg, sqlerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level"))
		}
		for i, set := range g.node.Sets {
			masks[i] <<= 1
			if !set.Has(column) {
				masks[i] |= 1
			}
		}
	}
	if g.node.Sets == nil {
		return newInt(types.Int4, 0)
	}
	g.b.grow(len(masks) * types.ValueBytes)
	table := NewConst(types.ArrayOf(types.Int4), types.NewListFrom(0, mapSlice(masks, types.NewInt)))
	return &Expr{Kind: Element, Type: types.Int4, Args: []*Expr{table, g.b.ref(g.node.SetNumber)}}
}

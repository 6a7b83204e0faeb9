package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// queryBody binds a query, but for its WITH clause. Fields that are bare
// literals or parameters are left unknown, for the caller to give a type.
func (b *binder) queryBody(q *syntax.Query, outer *scope) result {
	switch body := q.Body.(type) {
	case *syntax.Select:
		s := &scope{parent: outer}
		return b.selectList(s, b.from(s, body.From), body, q)
	case *syntax.Invalid:
		panic(b.invalid(body))
	case *syntax.Values:
		b.forbidLocking(q, "VALUES")
		s := &scope{parent: outer}
		r := b.values(body, outer)
		s.add(&source{name: "*VALUES*", fields: r.fields})
		all := []syntax.Target{{Expr: &syntax.ColumnRef{Star: true}}}
		return b.selectList(s, r.rel, &syntax.Select{Targets: all}, q)
	}
	return b.orderSetOperation(q, b.setOperation(q.Body.(*syntax.SetOperation), outer), outer)
}

// ordering is a sort key, by the index of its target.
type ordering struct {
	target int
	item   syntax.OrderItem
}

// selectList binds all that follows FROM, and stacks the operators in the order
// in which SQL evaluates its clauses.
func (b *binder) selectList(s *scope, rel Rel, sel *syntax.Select, q *syntax.Query) result {
	b.checkWindowNames(sel.Windows)
	s.namedWindows = sel.Windows
	targets := b.targets(s, selectClause, sel.Targets)
	width := len(targets)
	rel = Filtered(rel, b.condition(s, whereClause, sel.Where).Terms(And))
	having := b.condition(s, havingClause, sel.Having)
	order := mapSlice(q.OrderBy, func(item syntax.OrderItem) ordering {
		return ordering{b.keyTarget(s, &targets, item.Expr, "ORDER BY", "ordering"), item}
	})
	distinctOn := mapSlice(sel.DistinctOn, func(e syntax.Expr) int {
		return b.keyTarget(s, &targets, e, "DISTINCT ON", "equality")
	})
	if sel.Distinct && distinctOn == nil {
		b.checkDistinct(targets)
	}

	if s.grouped || sel.GroupBy != nil || having != nil {
		s.grouped = true
		rel = b.group(s, rel, sel, targets, having)
	}
	for _, w := range s.windows {
		rel = b.applyWindow(rel, w)
	}
	rel = withProjectSets(rel, s.setCalls)
	r := b.project(rel, targets)

	keys := mapSlice(order, func(o ordering) SortKey { return b.sortKey(r.fields[o.target].ref(), o.item) })
	switch {
	case distinctOn != nil:
		r.rel = b.distinctOn(sel, r, distinctOn, order, keys)
	case sel.Distinct:
		r.rel = sorted(distinct(r.rel, r.columns()), keys)
	default:
		r.rel = sortedEarly(r.rel, keys, rel, q.Limit != nil)
	}
	r.rel = b.limit(s, b.lock(s, r.rel, sel, q.Locking), q, keys)
	r.fields = r.fields[:width]
	return r
}

// group aggregates the input, and makes all that is computed later read the groups.
func (b *binder) group(s *scope, input Rel, sel *syntax.Select, targets []target, having *Expr) Rel {
	g := b.groupBy(s, input, sel, targets)
	for i := range targets {
		targets[i].expr = g.rewrite(targets[i].expr)
	}
	for i, w := range s.windows {
		s.windows[i] = w.Map(Mapper{Expr: g.rewrite}).(*Window)
	}
	for i := range s.setCalls {
		s.setCalls[i].Expr = g.rewrite(s.setCalls[i].Expr)
	}
	if having != nil {
		having = g.rewrite(having)
	}
	return Filtered(g.node, having.Terms(And))
}

// keyTarget returns the index of the target for a key of ORDER BY or DISTINCT
// ON, adding a hidden one if the select list lacks it.
func (b *binder) keyTarget(s *scope, targets *[]target, e syntax.Expr, clause, operator string) int {
	i := b.findTarget(*targets, e, clause)
	if i >= 0 {
		b.record.output(e, i)
	} else {
		s.repeatsOutputs = true
		key := b.expr(s, e)
		s.repeatsOutputs = false
		if i = slices.IndexFunc(*targets, func(t target) bool { return t.expr.Equal(key) }); i < 0 {
			i = len(*targets)
			*targets = append(*targets, target{expr: key, hidden: true})
		}
	}
	t := &(*targets)[i]
	t.expr = b.unknownAsText(t.expr)
	b.comparable(&Expr{Type: t.expr.Type, position: e.Pos() + 1}, operator)
	return i
}

func (b *binder) sortKey(e *Expr, item syntax.OrderItem) SortKey {
	b.comparable(e, "ordering")
	return SortKey{e, types.Order{Desc: item.Descending, NullsFirst: item.NullsFirst}}
}

// Equal reports whether two keys sort alike.
func (k SortKey) Equal(other SortKey) bool { return k.Order == other.Order && k.Expr.Equal(other.Expr) }

// KeyExprs returns the expression of each key.
func KeyExprs(keys []SortKey) []*Expr {
	return mapSlice(keys, func(k SortKey) *Expr { return k.Expr })
}

func sorted(input Rel, keys []SortKey) Rel {
	if len(keys) == 0 {
		return input
	}
	return &Sort{Input: input, Keys: keys}
}

// sortedEarly sorts what a select list makes of its input. Outputs that have side
// effects are computed afterwards, in the order of the rows and only for those that
// are read. So are subqueries, if a limit may save them.
func sortedEarly(list Rel, keys []SortKey, input Rel, limited bool) Rel {
	if list == input || len(keys) == 0 {
		return sorted(list, keys)
	}
	var early, late []Definition
	needed := ColumnsOf(KeyExprs(keys))
	for _, d := range list.(*Project).Definitions {
		if !needed.Has(d.Column) && (d.Expr.Volatile() || limited && d.Expr.HasSubquery()) {
			late = append(late, d)
		} else {
			early = append(early, d)
		}
	}
	return Projected(sorted(Projected(input, early), keys), late)
}

func distinct(input Rel, columns []ColumnID) Rel {
	if len(columns) == 0 {
		return &Limit{Input: input, Count: newInt(types.Int8, 1)}
	}
	return &Aggregate{Input: input, GroupBy: SetOf(columns...).List()}
}

func (b *binder) checkDistinct(targets []target) {
	for i, t := range targets {
		if t.hidden {
			panic(b.errorf(t.expr, sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list"))
		}
		targets[i].expr = b.unknownAsText(t.expr)
		b.comparable(targets[i].expr, "equality")
	}
}

// distinctOn sorts by ORDER BY, whose first keys must be those of DISTINCT ON,
// and keeps the first row for each value of these.
func (b *binder) distinctOn(sel *syntax.Select, r result, on []int, order []ordering, keys []SortKey) Rel {
	leading := 0
	for leading < len(order) && slices.Contains(on, order[leading].target) {
		leading++
	}
	unique := slices.Clone(keys[:leading])
	for n, i := range on {
		if slices.ContainsFunc(order[:leading], func(o ordering) bool { return o.target == i }) {
			continue
		}
		if leading < len(order) {
			panic(b.errorf(sel.DistinctOn[n], sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions"))
		}
		unique = append(unique, SortKey{Expr: r.fields[i].ref()})
	}
	return &Unique{Input: sorted(r.rel, slices.Concat(unique, keys[leading:])), Keys: unique}
}

func (b *binder) limit(s *scope, input Rel, q *syntax.Query, keys []SortKey) Rel {
	if q.Limit == nil && q.Offset == nil {
		return input
	}
	amount := func(clause string, e syntax.Expr) *Expr {
		if e == nil {
			return nil
		}
		return b.require(b.rowIndependent(s, clause, clause, e), types.Int8, clause)
	}
	limit := &Limit{Input: input, Offset: amount("OFFSET", q.Offset), Count: amount("LIMIT", q.Limit)}
	if q.WithTies {
		if len(keys) == 0 {
			panic(b.errorf(nil, sqlerr.SyntaxError, "WITH TIES cannot be specified without ORDER BY clause"))
		}
		limit.Ties = keys
	}
	return limit
}

// rowIndependent binds an expression that is computed once for a whole query.
func (b *binder) rowIndependent(s *scope, clause, construct string, e syntax.Expr) *Expr {
	bound := b.exprIn(s, clause, e)
	if bound.Columns().Intersects(s.owned()) {
		panic(b.errorf(bound, sqlerr.InvalidColumnReference, "argument of %s must not contain variables", construct))
	}
	return bound
}

package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxAlternatives is the longest OR that is looked up arm by arm.
const maxAlternatives = 16

// planScan picks the way to read a table.
func (p *planner) planScan(r *bind.Scan, req required) *Node {
	var searches []*search
	if !p.options.NoIndexes && !p.options.NoOptimizer {
		searches = p.searches(r, req.conditions)
	}
	// One row by its key cannot be bettered, and needs no statistics.
	if i := slices.IndexFunc(searches, (*search).findsOneRow); i >= 0 {
		return p.scanNode(searches[i], req)
	}
	best := p.scanNode(&search{Scan: Scan{Scan: r}, rest: req.conditions}, req)
	for _, s := range searches {
		s.orderedBy(req)
		if s.ordered || s.narrows() {
			best = req.cheaper(best, p.scanNode(s, req))
		}
	}
	for i, condition := range req.conditions {
		if len(searches) > 0 && condition.Kind == bind.Or && len(condition.Args) <= maxAlternatives && !condition.Volatile() {
			best = req.cheaper(best, p.planAlternatives(r, condition, slices.Delete(slices.Clone(req.conditions), i, i+1)))
		}
	}
	return best
}

// planAlternatives looks up each arm of an OR by itself, or returns nil if one
// has no index. An arm leaves out the rows of those before it.
func (p *planner) planAlternatives(r *bind.Scan, or *bind.Expr, others []*bind.Expr) *Node {
	var arms []*Node
	var earlier []*bind.Expr
	for _, arm := range or.Args {
		var best *Node
		for _, s := range p.searches(r, arm.Terms(bind.And)) {
			if s.narrows() {
				s.rest = append(s.rest, earlier...)
				best = required{}.cheaper(best, p.scanNode(s, required{}))
			}
		}
		if best == nil {
			return nil
		}
		arms = append(arms, best)
		earlier = append(earlier, bind.NewCondition(bind.Not, bind.NewCondition(bind.Coalesce, arm, bind.NewBool(false))))
	}
	n := p.newNode(&IndexUnion{}, arms...)
	n.Rows, n.ordered = clampRows(p.tableRows(r)*p.selectivity([]*bind.Expr{or})), false
	return p.filter(n, others)
}

// search is a way to read a table, and the conditions that are left to test.
type search struct {
	Scan
	rest    []*bind.Expr
	ordered bool
}

// searches matches conditions with each index that holds all the rows that meet them.
func (p *planner) searches(r *bind.Scan, conditions []*bind.Expr) []*search {
	var searches []*search
	for _, index := range r.Indexes {
		unproven := func(term *bind.Expr) bool {
			term = folder{p.args.Env}.fold(term)
			return !slices.ContainsFunc(conditions, func(condition *bind.Expr) bool { return implies(condition, term) })
		}
		if slices.ContainsFunc(index.Predicate, unproven) {
			continue
		}
		s := &search{Scan: Scan{Scan: r, Index: p.foldedIndex(index)}, rest: slices.Clone(conditions)}
		if index.Inverted() {
			s.matchTerms()
		} else {
			s.match()
		}
		if s.searchesRanges() || len(s.Equal) == len(index.Keys) || s.Probes != nil {
			searches = append(searches, s)
		}
	}
	return searches
}

// foldedIndex gives an index's expressions the form that conditions have by now.
func (p *planner) foldedIndex(index *bind.Index) *bind.Index {
	if !slices.ContainsFunc(index.Keys, func(k catalog.IndexKey) bool { return k.Expr != nil }) {
		return index
	}
	folded := *index
	folded.Exprs = (&bind.Expr{Args: index.Exprs}).MapArgs(folder{p.args.Env}.fold).Args
	return &folded
}

// searchesRanges is false for an index that only finds whole keys, or terms.
func (s *search) searchesRanges() bool {
	if s.Computed() {
		return s.Index.Method == "btree"
	}
	return !s.Index.Inverted() && s.Index.Index != catalog.ByAddress
}

func (s *search) narrows() bool { return len(s.Conditions) > 0 || len(s.Index.Predicate) > 0 }

func (s *search) findsOneRow() bool {
	return s.hasWholeKey() && !slices.ContainsFunc(s.Equal, func(p Point) bool { return p.Kind != OneValue })
}

func (s *search) hasWholeKey() bool {
	return s.Index != nil && s.Index.Unique && !s.Index.Deferrable && len(s.Equal) == len(s.Index.Keys) &&
		!slices.ContainsFunc(s.Equal, func(p Point) bool { return p.Kind == NullValue })
}

// match moves conditions from rest into the search, key by key.
func (s *search) match() {
	for _, key := range s.Index.Exprs {
		best, at := Point{}, -1
		for i, condition := range s.rest {
			if point, ok := s.asPoint(condition, key); ok && (at < 0 || point.Kind < best.Kind) {
				best, at = point, i
			}
		}
		if at < 0 {
			s.rest = append(s.rest, s.narrowed(key)...)
			s.matchRange(key)
			break
		}
		s.Equal = append(s.Equal, best)
		s.Conditions = append(s.Conditions, s.rest[at])
		s.rest = slices.Delete(s.rest, at, at+1)
	}
	if s.Computed() {
		// A virtual relation may take the search as a mere hint.
		s.rest = append(slices.DeleteFunc(s.rest, func(e *bind.Expr) bool { return slices.Contains(s.Conditions, e) }), s.Conditions...)
	}
}

// matchTerms probes an inverted index with the conditions, which remain to be tested.
func (s *search) matchTerms() {
	for _, condition := range s.rest {
		if condition.Kind != bind.Call || len(condition.Args) != 2 {
			continue
		}
		for i, key := range s.Index.Exprs {
			operator, operand := condition.Call.Func, condition.Args[1]
			if !condition.Args[0].Equal(key) {
				operator, operand = operator.Commutator, condition.Args[0]
				if operator == nil || !condition.Args[1].Equal(key) {
					continue
				}
			}
			if query := s.Index.Keys[i].Inverter().Queries[operator.Strategy]; query != nil && s.isFixed(operand) {
				s.Probes, s.Conditions = append(s.Probes, Probe{i, operand, query}), append(s.Conditions, condition)
			}
		}
	}
}

// isFixed reports whether a value is known before the scan starts.
func (s *search) isFixed(e *bind.Expr) bool {
	return !e.Columns().Intersects(bind.ShapeOf(s.Scan.Scan).Defined) && !e.Volatile()
}

func (s *search) asPoint(condition, key *bind.Expr) (Point, bool) {
	switch {
	case condition.Equal(key):
		return Point{OneValue, bind.NewBool(true)}, true
	case condition.Kind == bind.Not && condition.Args[0].Equal(key):
		return Point{OneValue, bind.NewBool(false)}, true
	case condition.Kind == bind.IsNull:
		return Point{Kind: NullValue}, condition.Args[0].Equal(key) && !isRow(key) && !s.Computed()
	case condition.Kind == bind.AnyElement:
		return Point{ArrayElements, condition.Args[1]},
			condition.Call.Func.Comparison == builtin.Eq && condition.Args[0].Equal(key) && s.isFixed(condition.Args[1])
	case condition.Kind == bind.AnyQuery:
		// Such a query runs once, so it may even be volatile, as one that locks rows is.
		test := condition.Args[0]
		return Point{QueryRows, condition}, test.Comparison() == builtin.Eq && test.Args[0].Equal(key) &&
			isColumn(test.Args[1]) && bind.ShapeOf(condition.Query.Rel).Free.Empty()
	}
	c, ok := asComparison(condition, key.Equal)
	return Point{OneValue, c.value}, ok && c.op == builtin.Eq && (s.isFixed(c.value) || runsOnce(c.value))
}

// runsOnce reports whether e is a subquery that has one value for the whole statement.
func runsOnce(e *bind.Expr) bool {
	return e.Kind == bind.ScalarQuery && bind.ShapeOf(e.Query.Rel).Free.Empty()
}

func (s *search) matchRange(key *bind.Expr) {
	s.rest = slices.DeleteFunc(s.rest, func(condition *bind.Expr) bool {
		if pattern := likePattern(condition, key.Equal); pattern != nil && s.Like == nil && s.isFixed(pattern) {
			s.Like = pattern
			s.Conditions = append(s.Conditions, condition)
			return false // the prefix is not all of it
		}
		c, ok := asComparison(condition, key.Equal)
		if !ok || c.op == builtin.Ne || !s.isFixed(c.value) {
			return false
		}
		bound := Bound{c.value, c.op.Holds(0)}
		if c.op.Holds(1) {
			s.Low = append(s.Low, bound)
		} else {
			s.High = append(s.High, bound)
		}
		s.Conditions = append(s.Conditions, condition)
		return true
	})
}

// likePattern returns the pattern of key LIKE pattern, or nil.
func likePattern(e *bind.Expr, isKey func(*bind.Expr) bool) *bind.Expr {
	if e.Kind == bind.Call && e.Call.Func.Prefix != nil && isKey(e.Args[0]) {
		return e.Args[1]
	}
	return nil
}

// orderedBy finds out whether the index yields the required order, and in which direction.
func (s *search) orderedBy(req required) {
	if len(req.order) == 0 || !s.searchesRanges() {
		return
	}
	constant := func(key *bind.Expr) bool {
		return s.isFixed(key) || slices.ContainsFunc(req.conditions, func(condition *bind.Expr) bool {
			point, ok := s.asPoint(condition, key)
			return ok && point.Kind <= NullValue
		})
	}
	keys, unique := s.storedOrder(req.conditions)
	keys = slices.DeleteFunc(keys, func(k bind.SortKey) bool { return constant(k.Expr) })
	wanted := slices.DeleteFunc(slices.Clone(req.order), func(k bind.SortKey) bool { return constant(k.Expr) })
	if len(wanted) > len(keys) && !unique {
		return
	}
	reverse := len(keys) > 0 && len(wanted) > 0 && keys[0].Order.Desc != wanted[0].Order.Desc
	for i, k := range keys[:min(len(keys), len(wanted))] {
		order := wanted[i].Order
		if !k.Expr.Equal(wanted[i].Expr) || (k.Order.Desc != order.Desc) != reverse ||
			(k.Order.NullsFirst != order.NullsFirst) != reverse && !s.neverNull(k.Expr, req.conditions) {
			return
		}
	}
	s.ordered, s.Reverse = true, reverse
}

// storedOrder returns the order of the index's entries, and whether no two are
// equal in it. Those of a plain index end with the primary key.
func (s *search) storedOrder(conditions []*bind.Expr) (keys []bind.SortKey, unique bool) {
	add := func(index *bind.Index) {
		for i, k := range index.Keys {
			keys = append(keys, bind.SortKey{Expr: index.Exprs[i], Order: types.Order{Desc: k.Descending, NullsFirst: k.NullsFirst}})
		}
	}
	add(s.Index)
	if s.Index.Unique {
		return keys, !s.Index.Deferrable &&
			!slices.ContainsFunc(s.Index.Exprs, func(key *bind.Expr) bool { return !s.neverNull(key, conditions) })
	}
	if i := slices.IndexFunc(s.Indexes, func(x *bind.Index) bool { return x.Clustered }); i >= 0 && !s.Computed() {
		add(s.Indexes[i])
		return keys, true
	}
	return keys, false
}

func (s *search) neverNull(key *bind.Expr, conditions []*bind.Expr) bool {
	if slot, ok := s.Row.Slot(key.Column); ok && isColumn(key) && s.Table.Columns[slot].NotNull {
		return true
	}
	return slices.ContainsFunc(conditions, func(condition *bind.Expr) bool { return rejectsNull(condition, key.Equal) })
}

// scanNode costs a search, with the filter that follows it.
func (p *planner) scanNode(s *search, req required) *Node {
	n := p.newNode(&s.Scan)
	if s.findsOneRow() {
		n.Startup, n.Cost, n.ordered = fetchCost, fetchCost, true
		if !s.Index.Clustered {
			n.Cost += fetchCost
		}
		if len(s.rest) > 0 {
			n = p.newNode(&bind.Filter{Conditions: s.rest}, n)
		}
		return n
	}

	rows := p.tableRows(s.Scan.Scan)
	n.Rows, n.ordered = rows, s.ordered
	seeks, eachSeek, eachRow := 1.0, seekCost, rowCost
	if s.Index != nil {
		n.Rows = clampRows(rows * p.selectivity(slices.Concat(s.Conditions, s.Index.Predicate)))
		for _, point := range s.Equal {
			seeks *= p.pointCount(point)
		}
		if s.hasWholeKey() {
			n.Rows, eachSeek = min(rows, seeks), fetchCost
		}
		if !s.Computed() && (s.Probes != nil || !s.Index.Covers(s.Use.Slots)) {
			eachRow += fetchCost
		}
	}
	n.Startup, n.Cost = eachSeek, seeks*eachSeek+n.Rows*eachRow
	if s.Index == nil {
		// A tiny table may grow before its statistics do, so an index is the safer bet.
		n.Cost = max(n.Cost, minSeqScanCost)
		if p.options.AvoidSeqScans {
			n.Startup, n.Cost = n.Startup+avoidedCost, n.Cost+avoidedCost
		}
	}
	filtered := p.filter(n, s.rest)
	if len(req.conditions) > 0 {
		// Every way to read the table must agree on how many rows come out.
		filtered.Rows = min(n.Rows, clampRows(rows*p.selectivity(req.conditions)))
	}
	return filtered
}

func (p *planner) pointCount(point Point) float64 {
	switch point.Kind {
	case ArrayElements:
		return max(1, p.args.listLength(point.Expr))
	case QueryRows:
		return p.subplan(point.Expr).Rows
	}
	return 1
}

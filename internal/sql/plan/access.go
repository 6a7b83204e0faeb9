package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
)

// maxOrArms is the longest OR that is looked up arm by arm.
const maxOrArms = 16

// accessPath is a way to read a table, and the conditions that are left to test.
type accessPath struct {
	Scan
	residual []*bind.Expr
	ordered  bool
}

// planScan picks the cheapest way to read a table.
func (p *planner) planScan(r *bind.Scan, req required) *Node {
	if r.Table.Partitioning != nil {
		return p.planAppend(r, req)
	}
	var paths []*accessPath
	if !p.options.NoIndexes && !p.options.NoOptimizer {
		paths = p.indexPaths(r, req.conditions)
	}
	// One row by its key cannot be bettered, and needs no statistics.
	if i := slices.IndexFunc(paths, (*accessPath).findsOneRow); i >= 0 {
		return p.scanNode(paths[i], req)
	}
	best := p.scanNode(&accessPath{Scan: Scan{Scan: r}, residual: req.conditions}, req)
	for _, path := range paths {
		path.matchOrder(req)
		if path.ordered || path.narrows() {
			best = req.cheaper(best, p.scanNode(path, req))
		}
	}
	for i, condition := range req.conditions {
		if len(paths) > 0 && condition.Kind == bind.Or && len(condition.Args) <= maxOrArms && !condition.Volatile() {
			others := slices.Delete(slices.Clone(req.conditions), i, i+1)
			best = req.cheaper(best, p.planIndexUnion(r, condition, others))
		}
	}
	return best
}

// planIndexUnion looks up each arm of an OR by itself, or returns nil if one has no index. An arm
// leaves out the rows of those before it.
func (p *planner) planIndexUnion(r *bind.Scan, or *bind.Expr, others []*bind.Expr) *Node {
	var arms []*Node
	var earlier []*bind.Expr
	for _, arm := range or.Args {
		var best *Node
		for _, path := range p.indexPaths(r, arm.Terms(bind.And)) {
			if path.narrows() {
				path.residual = append(path.residual, earlier...)
				best = required{}.cheaper(best, p.scanNode(path, required{}))
			}
		}
		if best == nil {
			return nil
		}
		arms = append(arms, best)
		earlier = append(earlier, bind.NewCondition(bind.Not, bind.NewCondition(bind.Coalesce, arm, bind.NewBool(false))))
	}
	n := p.newNode(&IndexUnion{}, arms...)
	n.Rows = p.matchingRows(r, []*bind.Expr{or})
	n.ordered = false
	return p.filter(n, others)
}

// indexPaths offers the conditions to each index that holds all the rows that meet them.
func (p *planner) indexPaths(r *bind.Scan, conditions []*bind.Expr) []*accessPath {
	unproven := func(term *bind.Expr) bool {
		p.task.PollSteps(len(conditions))
		term = folder{p.args.Env, p.task}.fold(term)
		return !slices.ContainsFunc(conditions, func(condition *bind.Expr) bool { return implies(condition, term) })
	}
	var paths []*accessPath
	for _, index := range r.Indexes {
		p.task.PollSteps(len(conditions) * len(index.Keys))
		if slices.ContainsFunc(index.Predicate, unproven) {
			continue
		}
		if path := indexPath(r, p.foldedIndex(index), conditions); path != nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// foldedIndex gives an index's expressions the form that conditions have by now.
func (p *planner) foldedIndex(index *bind.Index) *bind.Index {
	if !slices.ContainsFunc(index.Keys, func(k catalog.IndexKey) bool { return k.Expr != nil }) {
		return index
	}
	folded := *index
	folded.Exprs = (&bind.Expr{Args: index.Exprs}).MapArgs(folder{p.args.Env, p.task}.fold).Args
	return &folded
}

// indexPath returns the path that an index's access method makes of the conditions, or nil.
func indexPath(r *bind.Scan, index *bind.Index, conditions []*bind.Expr) *accessPath {
	matcher := matcherFor(r)
	var clauses []clause
	var offered []indexam.Clause
	for i, key := range index.Exprs {
		for _, c := range matcher.clausesOn(key, conditions) {
			c.key = i
			clauses = append(clauses, c)
			offered = append(offered, indexam.Clause{Key: i, Test: c.Test, Strategy: c.strategy})
		}
	}
	method := indexam.For(r.Table, index.Index)
	chosen, ok := method.Path(offered)
	if !ok {
		return nil
	}

	path := &accessPath{Scan: Scan{Scan: r, Index: index, Method: method}}
	served := map[*bind.Expr]bool{}
	use := func(i int) clause {
		c := clauses[i]
		path.Conditions = append(path.Conditions, c.condition)
		if !chosen.Lossy && c.Test != indexam.Prefix { // the prefix is not all of a pattern
			served[c.condition] = true
		}
		return c
	}
	for _, i := range chosen.Points {
		path.Points = append(path.Points, use(i).KeyTest)
	}
	for _, i := range chosen.Range {
		path.Range = append(path.Range, use(i).KeyTest)
	}
	for _, probe := range chosen.Probes {
		c := use(probe.Clause)
		path.Probes = append(path.Probes, Probe{Key: c.key, Operand: c.Operand, Query: probe.Query})
	}
	path.residual = slices.DeleteFunc(slices.Clone(conditions), func(e *bind.Expr) bool { return served[e] })
	return path
}

func (a *accessPath) narrows() bool { return len(a.Conditions) > 0 || len(a.Index.Predicate) > 0 }

func (a *accessPath) findsOneRow() bool {
	return a.hasWholeKey() && !slices.ContainsFunc(a.Points, func(point KeyTest) bool { return point.Test != indexam.Equal })
}

func (a *accessPath) hasWholeKey() bool {
	return a.Index != nil && a.Index.Unique && !a.Index.Deferrable && len(a.Points) == len(a.Index.Keys) &&
		!slices.ContainsFunc(a.Points, func(point KeyTest) bool { return point.Test == indexam.IsNull })
}

// matchOrder finds out whether the index yields the required order, and in which direction.
func (a *accessPath) matchOrder(req required) {
	if len(req.order) == 0 {
		return
	}
	stored, unique := a.storedOrder(req.conditions)
	if stored == nil {
		return
	}
	matcher := matcherFor(a.Scan.Scan)
	have := matcher.varying(stored, req.conditions)
	need := matcher.varying(req.order, req.conditions)
	if len(need) > len(have) && !unique {
		return
	}
	reverse := len(have) > 0 && len(need) > 0 && have[0].Order.Desc != need[0].Order.Desc
	for i, k := range have[:min(len(have), len(need))] {
		order := need[i].Order
		sameDirection := (k.Order.Desc != order.Desc) == reverse
		sameNulls := (k.Order.NullsFirst != order.NullsFirst) == reverse
		if !k.Expr.Equal(need[i].Expr) || !sameDirection || !sameNulls && !a.neverNull(k.Expr, req.conditions) {
			return
		}
	}
	a.ordered = true
	a.Reverse = reverse
}

// storedOrder returns the order of a scan, if it has one, and whether no two rows are equal in it.
func (a *accessPath) storedOrder(conditions []*bind.Expr) (keys []bind.SortKey, unique bool) {
	for _, x := range a.Method.Order() {
		index := a.Index
		if x != index.Index {
			i := slices.IndexFunc(a.Indexes, func(other *bind.Index) bool { return other.Index == x })
			if i < 0 {
				break
			}
			index = a.Indexes[i]
		}
		for i, k := range index.Keys {
			keys = append(keys, bind.SortKey{Expr: index.Exprs[i], Order: k.Order()})
		}
		mayBeNull := func(key *bind.Expr) bool { return !a.neverNull(key, conditions) }
		unique = index.Unique && !index.Deferrable && !slices.ContainsFunc(index.Exprs, mayBeNull)
	}
	return keys, unique
}

func (a *accessPath) neverNull(key *bind.Expr, conditions []*bind.Expr) bool {
	slot, inRow := a.Row.Slot(key.Column)
	if inRow && isColumn(key) && a.Table.Columns[a.TableSlots([]int{slot})[0]].NotNull {
		return true
	}
	return slices.ContainsFunc(conditions, func(condition *bind.Expr) bool { return rejectsNull(condition, key.Equal) })
}

// scanNode costs a path, with the filter that follows it.
func (p *planner) scanNode(path *accessPath, req required) *Node {
	n := p.newNode(&path.Scan)
	if path.findsOneRow() {
		n.Startup = fetchCost
		n.Cost = fetchCost
		n.ordered = true
		if !path.Index.Clustered {
			n.Cost += fetchCost
		}
		if len(path.residual) > 0 {
			n = p.newNode(&bind.Filter{Conditions: path.residual}, n)
		}
		return n
	}

	r := path.Scan.Scan
	n.ordered = path.ordered
	if path.Index == nil {
		p.costSeqScan(n, r)
	} else {
		p.costIndexScan(n, path)
	}
	filtered := p.filter(n, path.residual)
	if len(req.conditions) > 0 {
		// Every way to read the table must agree on how many rows come out.
		filtered.Rows = min(n.Rows, p.matchingRows(r, req.conditions))
	}
	return filtered
}

func (p *planner) costSeqScan(n *Node, r *bind.Scan) {
	n.Rows = p.tableRows(r)
	// A tiny table may grow before its statistics do, so an index is the safer bet.
	n.Startup = seekCost
	n.Cost = max(seekCost+n.Rows*rowCost, minSeqScanCost)
	if p.options.AvoidSeqScans {
		n.Startup = n.Startup + avoidedCost
		n.Cost = n.Cost + avoidedCost
	}
}

func (p *planner) costIndexScan(n *Node, path *accessPath) {
	r := path.Scan.Scan
	n.Rows = p.matchingRows(r, slices.Concat(path.Conditions, path.Index.Predicate))
	seeks := 1.0
	eachSeek := seekCost
	eachRow := rowCost
	for _, point := range path.Points {
		seeks *= p.pointCount(point)
	}
	if path.hasWholeKey() {
		n.Rows = min(p.tableRows(r), seeks)
		eachSeek = fetchCost
	}
	if !path.Method.Capabilities().YieldsRows && !path.IndexOnly(r.Named().Use.Slots) {
		eachRow += fetchCost
	}
	n.Startup = eachSeek
	n.Cost = seeks*eachSeek + n.Rows*eachRow
}

func (p *planner) pointCount(point KeyTest) float64 {
	switch point.Test {
	case indexam.InArray:
		return max(1, p.args.listLength(point.Operand))
	case indexam.InQuery:
		return p.subplan(point.Operand).Rows
	}
	return 1
}

// matchingRows estimates how many rows of a table meet the conditions.
func (p *planner) matchingRows(r *bind.Scan, conditions []*bind.Expr) float64 {
	rows := p.tableRows(r)
	if r.Root == nil {
		return clampRows(rows * p.selectivity(conditions))
	}
	// Selectivities are those of the whole hierarchy. But the rows that meet a condition on a
	// partition key are not spread evenly: a leaf that is read at all may have every one of them.
	onKeys, others := splitByPartitionKeys(r.Root, conditions)
	rows = min(rows, p.tableRows(r.Root)*p.selectivity(onKeys))
	return clampRows(rows * p.selectivity(others))
}

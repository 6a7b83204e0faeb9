package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// LockClause returns the clause that asks for a strength of lock.
func LockClause(strength syntax.LockStrength) string {
	return [...]string{"FOR KEY SHARE", "FOR SHARE", "FOR NO KEY UPDATE", "FOR UPDATE"}[strength]
}

func (b *binder) forbidLocking(q *syntax.Query, construct string) {
	for _, clause := range q.Locking {
		panic(b.cannotLock(clause, construct))
	}
}

func (b *binder) cannotLock(clause syntax.Locking, construct string) sqlerr.Refusal {
	return b.errorf(nil, sqlerr.FeatureNotSupported, "%s is not allowed with %s", LockClause(clause.Strength), construct)
}

// lock applies a query's FOR UPDATE clauses.
func (b *binder) lock(s *scope, input Rel, sel *syntax.Select, clauses []syntax.Locking) Rel {
	node := &Lock{Input: input}
	for i, clause := range clauses {
		switch {
		case sel.Distinct:
			panic(b.cannotLock(clause, "DISTINCT clause"))
		case sel.GroupBy != nil:
			panic(b.cannotLock(clause, "GROUP BY clause"))
		case sel.Having != nil:
			panic(b.cannotLock(clause, "HAVING clause"))
		case s.grouped:
			panic(b.cannotLock(clause, "aggregate functions"))
		case s.windows != nil:
			panic(b.cannotLock(clause, "window functions"))
		case s.setCalls != nil:
			panic(b.cannotLock(clause, "set-returning functions in the target list"))
		}
		b.findLockTargets(node, clause, input, b.lockedColumns(s, &clauses[i], input), false)
	}
	if len(node.Targets) == 0 {
		return input
	}
	b.query.Locks = true
	var changed ColumnSet
	for _, target := range node.Targets {
		b.useThrough(target.Scan, Update)
		changed = changed.Union(ShapeOf(target.Scan).Defined)
	}
	node.Recheck.gather(input, &changed)
	return node
}

// lockedColumns returns the columns of the FROM items that a clause applies to.
func (b *binder) lockedColumns(s *scope, clause *syntax.Locking, input Rel) ColumnSet {
	if clause.Of == nil && clause.Items == nil {
		return ShapeOf(input).Defined
	}
	locked := slices.DeleteFunc(slices.Clone(s.sources), func(src *source) bool {
		return src.rel == nil || !slices.Contains(clause.Items, src.row.Item)
	})
	for _, name := range clause.Of {
		i := slices.IndexFunc(s.sources, func(src *source) bool { return src.name == name.Name && src.rel != nil })
		if i < 0 {
			panic(b.errorf(name, sqlerr.UndefinedTable, `relation "%s" in %s clause not found in FROM clause`,
				name.Name, LockClause(clause.Strength)))
		}
		locked = append(locked, s.sources[i])
	}
	var columns ColumnSet
	var items []int
	for _, src := range locked {
		columns = columns.Union(ShapeOf(src.rel).Defined)
		items = append(items, src.row.Item)
	}
	b.record.locking(clause, items)
	return columns
}

// findLockTargets adds the tables under r that define any of the locked columns.
func (b *binder) findLockTargets(node *Lock, clause syntax.Locking, r Rel, locked ColumnSet, optional bool) {
	if !ShapeOf(r).Defined.Intersects(locked) {
		return
	}
	switch r := r.(type) {
	case *Scan:
		b.addLockTarget(node, clause, r, optional)
	case *Join:
		b.findLockTargets(node, clause, r.Left, locked, optional || r.Kind == FullJoin)
		b.findLockTargets(node, clause, r.Right, locked, optional || r.Kind != InnerJoin)
	case *Aggregate, *Unique:
		panic(b.cannotLock(clause, "GROUP BY, DISTINCT or aggregate functions"))
	case *Window:
		panic(b.cannotLock(clause, "window functions"))
	case *Append:
		panic(b.cannotLock(clause, "UNION/INTERSECT/EXCEPT"))
	default:
		for _, input := range Inputs(r) {
			b.findLockTargets(node, clause, input, locked, optional)
		}
	}
}

func (b *binder) addLockTarget(node *Lock, clause syntax.Locking, scan *Scan, optional bool) {
	switch {
	case optional:
		panic(b.errorf(nil, sqlerr.FeatureNotSupported, "%s cannot be applied to the nullable side of an outer join", LockClause(clause.Strength)))
	case scan.AsOf != 0:
		panic(b.cannotLock(clause, asOfClause))
	case !scan.Table.Writable():
		panic(b.errorf(nil, sqlerr.WrongObjectType, `cannot lock rows in relation "%s"`, scan.Table.Name))
	}
	i := slices.IndexFunc(node.Targets, func(t LockTarget) bool { return t.Scan == scan })
	if i < 0 {
		node.Targets = append(node.Targets, LockTarget{scan, clause.Strength, clause.Wait})
		return
	}
	t := &node.Targets[i]
	t.Strength = max(t.Strength, clause.Strength)
	t.Wait = max(t.Wait, clause.Wait)
}

// gather collects what r computes from the changed columns, which grow by what
// it finds. As in PostgreSQL, the rows of other tables stay as they were read.
func (c *Recheck) gather(r Rel, changed *ColumnSet) {
	if !ShapeOf(r).Defined.Intersects(*changed) {
		return
	}
	for _, input := range Inputs(r) {
		c.gather(input, changed)
	}
	var conditions []*Expr
	switch r := r.(type) {
	case *Filter:
		conditions = r.Conditions
	case *Join:
		if r.Kind == InnerJoin {
			conditions = r.Conditions
		}
	case *Project:
		for _, d := range r.Definitions {
			if d.Expr.Columns().Intersects(*changed) {
				c.Definitions = append(c.Definitions, d)
				*changed = changed.With(d.Column)
			}
		}
	}
	for _, condition := range conditions {
		if condition.Columns().Intersects(*changed) {
			c.Conditions = append(c.Conditions, condition)
		}
	}
}

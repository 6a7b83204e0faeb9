package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
)

// pushFilters moves each condition as close to the tables as it may go. On the
// way, an outer join whose extra rows a condition would drop becomes an inner join.
func (p *planner) pushFilters(r bind.Rel) bind.Rel { return p.push(r, nil) }

// push returns the rows of r that meet the conditions.
func (p *planner) push(r bind.Rel, conditions []*bind.Expr) bind.Rel {
	p.descend()
	defer p.ascend()
	defer func(pending int) { p.memory.pending = pending }(p.memory.pending)
	p.handDown(len(conditions))
	if f, ok := r.(*bind.Filter); ok {
		return p.push(f.Input, append(conjuncts(f.Conditions), conditions...))
	}
	// A volatile condition must see just the rows that it was written for, and
	// one that reads no column is best tested once, as far up as it is.
	defined := bind.ShapeOf(r).Defined
	movable, fixed := split(conditions, func(e *bind.Expr) bool { return e.Columns().Intersects(defined) && !e.Volatile() })
	r, remaining := p.pushInto(r, movable)
	return bind.Filtered(r, append(remaining, fixed...))
}

// conjuncts splits conditions at their ANDs, and drops those that are true.
func conjuncts(conditions []*bind.Expr) []*bind.Expr {
	terms := (&bind.Expr{Kind: bind.And, Args: conditions}).Terms(bind.And)
	return slices.DeleteFunc(terms, func(e *bind.Expr) bool { return e.Kind == bind.Const && e.Value.Bool() })
}

// pushInto moves conditions below the operator r, and returns those that must stay above.
func (p *planner) pushInto(r bind.Rel, conditions []*bind.Expr) (_ bind.Rel, remaining []*bind.Expr) {
	var passing []*bind.Expr
	switch r := r.(type) {
	case *bind.Join:
		return p.pushIntoJoin(r, conditions)
	case *bind.Append:
		return p.pushIntoAppend(r, conditions)
	case *bind.Project:
		passing, remaining = p.newSubstitution(r.Definitions).applyAll(conditions)
	case *bind.Sort, *bind.With:
		passing = conditions
	case *bind.ProjectSet:
		added := bind.ShapeOf(r).Defined.Minus(bind.ShapeOf(r.Input).Defined)
		remaining, passing = split(conditions, func(e *bind.Expr) bool { return e.Columns().Intersects(added) })
	case *bind.Aggregate:
		keys := bind.SetOf(r.GroupBy...)
		for _, set := range r.Sets {
			keys = keys.Intersect(set)
		}
		passing, remaining = splitByGroups(r, conditions, keys)
	case *bind.Window:
		passing, remaining = splitByGroups(r, conditions, keyColumns(r.PartitionBy))
	case *bind.Unique:
		passing, remaining = splitByGroups(r, conditions, keyColumns(r.Keys))
	default:
		remaining = conditions
	}
	return r.Map(bind.Mapper{Input: func(input bind.Rel) bind.Rel { return p.push(input, passing) }}), remaining
}

func keyColumns(keys []bind.SortKey) bind.ColumnSet {
	columns, _ := split(bind.KeyExprs(keys), isColumn)
	return bind.ColumnsOf(columns)
}

// splitByGroups finds the conditions that keep or drop whole groups of rows
// with equal keys. Equal values can still be told apart, as 1.0 and 1.00 can,
// so the keys of such types may only be compared.
func splitByGroups(r bind.Rel, conditions []*bind.Expr, keys bind.ColumnSet) (whole, others []*bind.Expr) {
	defined := bind.ShapeOf(r).Defined
	var tellsApart func(e *bind.Expr) bool
	tellsApart = func(e *bind.Expr) bool {
		if isColumn(e) {
			return keys.Has(e.Column) && !e.Type.KeyIsExact()
		}
		compares := e.Call != nil && e.Call.Func.Comparison != 0
		return e.Query != nil || slices.ContainsFunc(e.Args, func(arg *bind.Expr) bool {
			return (!compares || !isColumn(arg)) && tellsApart(arg)
		})
	}
	return split(conditions, func(e *bind.Expr) bool { return e.Columns().Intersect(defined).SubsetOf(keys) && !tellsApart(e) })
}

func (p *planner) pushIntoAppend(r *bind.Append, conditions []*bind.Expr) (bind.Rel, []*bind.Expr) {
	remaining, movable := split(conditions, func(e *bind.Expr) bool { return e.HasSubquery() || !p.mayCopy(e, len(r.Branches)) })
	pushed := &bind.Append{Columns: r.Columns}
	for _, branch := range r.Branches {
		renamed := (&bind.Expr{Args: movable}).MapArgs(inBranch(r, branch)).Args
		pushed.Branches = append(pushed.Branches, bind.Branch{Rel: p.push(branch.Rel, renamed), Columns: branch.Columns})
	}
	return pushed, remaining
}

// inBranch returns a function that makes an expression read a branch instead of the whole.
func inBranch(r *bind.Append, branch bind.Branch) (rename func(*bind.Expr) *bind.Expr) {
	return func(e *bind.Expr) *bind.Expr {
		i := slices.Index(r.Columns, e.Column)
		if isColumn(e) && i >= 0 {
			return bind.NewRef(branch.Columns[i], e.Type)
		}
		return e.MapArgs(rename)
	}
}

func (p *planner) pushIntoJoin(r *bind.Join, above []*bind.Expr) (bind.Rel, []*bind.Expr) {
	j := reduceOuterJoin(r, above)
	left := bind.ShapeOf(j.Left).Defined
	right := bind.ShapeOf(j.Right).Defined
	only := func(side, other bind.ColumnSet) func(*bind.Expr) bool {
		return func(e *bind.Expr) bool {
			columns := e.Columns()
			return columns.Intersects(side) && !columns.Intersects(other) && !e.Volatile()
		}
	}
	on := conjuncts(j.Conditions)
	var toLeft, toRight []*bind.Expr
	switch j.Kind {
	case bind.InnerJoin:
		toLeft, on = split(append(on, above...), only(left, right))
		toRight, on = split(on, only(right, left))
		above = nil
		derivedLeft := p.deriveEqualities(toRight, on, left)
		derivedRight := p.deriveEqualities(toLeft, on, right)
		toLeft = append(toLeft, derivedLeft...)
		toRight = append(toRight, derivedRight...)
	case bind.LeftJoin, bind.SemiJoin, bind.AntiJoin:
		toLeft, above = split(above, only(left, right))
		toRight, on = split(on, only(right, left))
		toRight = append(toRight, p.deriveEqualities(toLeft, on, right)...)
	}
	return &bind.Join{Kind: j.Kind, Left: p.push(j.Left, toLeft), Right: p.push(j.Right, toRight), Conditions: on}, above
}

// reduceOuterJoin stops a join from padding rows that the conditions above it drop.
func reduceOuterJoin(r *bind.Join, above []*bind.Expr) *bind.Join {
	needs := func(side bind.Rel) bool {
		columns := bind.ShapeOf(side).Defined
		return slices.ContainsFunc(above, func(condition *bind.Expr) bool {
			return rejectsNull(condition, func(e *bind.Expr) bool { return isColumn(e) && columns.Has(e.Column) })
		})
	}
	j := &bind.Join{Kind: r.Kind, Left: r.Left, Right: r.Right, Conditions: r.Conditions}
	if j.Kind == bind.FullJoin && needs(j.Right) {
		j.Left, j.Right = j.Right, j.Left
	}
	if j.Kind == bind.FullJoin && needs(j.Left) {
		j.Kind = bind.LeftJoin
	}
	if j.Kind == bind.LeftJoin && needs(j.Right) {
		j.Kind = bind.InnerJoin
	}
	return j
}

// deriveEqualities derives b = 5 from a = 5 and a = b, for the columns b of one side.
func (p *planner) deriveEqualities(known, on []*bind.Expr, side bind.ColumnSet) []*bind.Expr {
	var derived []*bind.Expr
	for _, equality := range on {
		pair, ok := asComparison(equality, func(e *bind.Expr) bool { return isColumn(e) && side.Has(e.Column) })
		if !ok || pair.op != builtin.Eq || !isColumn(pair.value) {
			continue
		}
		for _, condition := range known {
			p.task.Poll()
			if c, ok := asComparison(condition, pair.value.Equal); ok && c.op == builtin.Eq && c.value.Columns().Empty() {
				if !p.mayCopy(condition, 1) {
					return derived
				}
				derived = append(derived, condition.WithArgs(pair.key, c.value))
			}
		}
	}
	return derived
}

// substitution rewrites expressions over a projection as ones over its input.
type substitution struct {
	planner     *planner
	definitions []bind.Definition
	defined     bind.ColumnSet
}

func (p *planner) newSubstitution(definitions []bind.Definition) substitution {
	columns := make([]bind.ColumnID, len(definitions))
	for i, d := range definitions {
		columns[i] = d.Column
	}
	return substitution{p, definitions, bind.SetOf(columns...)}
}

// apply fails where a copy of a definition would be costly or could give
// another value, and where a subquery reads the column.
func (s substitution) apply(e *bind.Expr) (*bind.Expr, bool) {
	// Without a limit, nested projections could double an expression at each level.
	const maxCopiedParts = 200
	budget := maxCopiedParts
	var replace func(e *bind.Expr) *bind.Expr
	replace = func(e *bind.Expr) *bind.Expr {
		if e.Query != nil && bind.ShapeOf(e.Query.Rel).Free.Intersects(s.defined) {
			budget = -1
		}
		if !isColumn(e) || !s.defined.Has(e.Column) {
			return e.MapArgs(replace)
		}
		value := s.definitions[slices.IndexFunc(s.definitions, func(d bind.Definition) bool { return d.Column == e.Column })].Expr
		if value.Volatile() || value.Contains(func(part *bind.Expr) bool {
			budget--
			return part.Query != nil || budget < 0
		}) {
			budget = -1
			return e
		}
		return value.As(e.Type)
	}
	s.planner.task.Poll()
	replaced := replace(e)
	return replaced, budget >= 0 && !replaced.DeeperThan(maxSubstitutedDepth) && (replaced == e || s.planner.mayCopy(replaced, 1))
}

// maxSubstitutedDepth keeps a condition from growing deeper with each projection that it passes.
const maxSubstitutedDepth = 500

func (s substitution) applyAll(conditions []*bind.Expr) (applied, remaining []*bind.Expr) {
	for _, condition := range conditions {
		if e, ok := s.apply(condition); ok {
			applied = append(applied, e)
		} else {
			remaining = append(remaining, condition)
		}
	}
	return conjuncts(applied), remaining
}

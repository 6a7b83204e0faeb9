package definition

import (
	"cmp"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// NoName is what an output is called when nothing gives it a name.
const NoName = "?column?"

// outputs says how the outputs of a statement are to be named.
type outputs struct {
	names []string // in place of those that the statement gives them, or nil
	// visible is set if anything goes by the names, as it does not for a subquery in an expression.
	visible bool
}

func (w *deparsing) statement(s syntax.Statement, out outputs) {
	w.level = &level{outer: w.level}
	w.level.qualifies = w.level.outer != nil || len(syntax.FromItems(s)) != 1
	defer func() { w.level = w.level.outer }()

	// The columns that a statement assigns to go by their own names, since its table can give them no others.
	NameTargets(w.Names, s)
	switch s := s.(type) {
	case *syntax.Query:
		w.enter(s, s.With)
		w.query(s, out)
	case *syntax.Insert:
		w.enter(s, s.With)
		w.insert(s)
		w.returning(s.Table, s.Returning, out)
	case *syntax.Update:
		w.enter(s, s.With)
		w.assignments(s.Set)
		s.Where = w.expr(s.Where)
		w.returning(s.Table, s.Returning, out)
	case *syntax.Delete:
		w.enter(s, s.With)
		s.Where = w.expr(s.Where)
		w.returning(s.Table, s.Returning, out)
	case *syntax.Merge:
		w.enter(s, s.With)
		w.merge(s)
		w.returning(s.Table, s.Returning, out)
	}
}

// enter deparses the WITH clause and the FROM items of a statement, and brings them into scope.
func (w *deparsing) enter(s syntax.Statement, with *syntax.With) {
	if with != nil {
		for _, t := range with.Tables {
			w.level.common = append(w.level.common, commonTable{t.Name, commonColumns(t)})
		}
	}
	items := w.nameItems(s)
	if with != nil {
		for _, t := range with.Tables {
			w.statement(t.Statement, outputs{visible: true})
			if c := t.Cycle; c != nil {
				c.Marked = w.expr(c.Marked)
				c.Unmarked = w.expr(c.Unmarked)
			}
		}
	}
	for _, it := range items {
		w.item(it)
	}
}

func commonColumns(t *syntax.CommonTable) []string {
	names := syntax.OutputNames(t.Statement)
	copy(names, t.Columns)
	if t.Search != nil {
		names = append(names, t.Search.Sequence)
	}
	if t.Cycle != nil {
		names = append(names, t.Cycle.Mark, t.Cycle.Path)
	}
	return names
}

// item deparses what is inside a FROM item, and then brings its columns into scope.
func (w *deparsing) item(it *item) {
	switch n := it.node.(type) {
	case *syntax.Table:
		syntax.EditChildren(n, w.node)
	case *syntax.DerivedTable:
		w.statement(n.Query, outputs{visible: true})
	case *syntax.FunctionTable:
		n.Lateral = w.level.isReadBy(n)
		for i, f := range n.Functions {
			n.Functions[i].Call = w.expr(f.Call)
			for j, c := range f.Columns {
				f.Columns[j].Type = w.node(c.Type).(*syntax.TypeName)
			}
		}
	case *syntax.Join:
		w.item(it.left)
		w.item(it.right)
		n.On = w.expr(n.On)
	}
	w.bringIntoScope(it)
}

func (w *deparsing) query(q *syntax.Query, out outputs) {
	var stored []syntax.Target
	switch body := q.Body.(type) {
	case *syntax.Select:
		for _, t := range body.Targets {
			stored = append(stored, syntax.Target{Expr: syntax.Clone(t.Expr)})
		}
		w.selectBlock(body, stored, out)
	case *syntax.Values:
		for _, row := range body.Rows {
			w.list(row)
		}
	case *syntax.SetOperation:
		w.statement(body.Left, out)
		w.statement(body.Right, outputs{names: out.names})
	}
	for i, item := range q.OrderBy {
		q.OrderBy[i].Expr = w.sortKey(item.Expr, stored, syntax.TargetsOf(q))
	}
	q.Limit = w.expr(q.Limit)
	q.Offset = w.expr(q.Offset)
	q.Locking = w.locking(q)
}

// selectBlock is given the resolved targets apart, since it replaces those of s.
func (w *deparsing) selectBlock(s *syntax.Select, stored []syntax.Target, out outputs) {
	w.targets(s.Targets, out)
	for i, key := range s.DistinctOn {
		s.DistinctOn[i] = w.sortKey(key, stored, s.Targets)
	}
	for i, key := range s.GroupBy {
		s.GroupBy[i] = w.groupKey(key, stored)
	}
	s.Where = w.expr(s.Where)
	s.Having = w.expr(s.Having)
	for _, window := range s.Windows {
		w.node(window)
	}
}

func (w *deparsing) targets(targets []syntax.Target, out outputs) {
	for i := range targets {
		t := &targets[i]
		_, isColumn := t.Expr.(*syntax.Column)
		t.Expr = w.single(t.Expr)
		if i < len(out.names) {
			t.Alias = out.names[i]
		}
		ref, isName := t.Expr.(*syntax.ColumnRef)
		if isColumn && isName && ref.Names[len(ref.Names)-1] == t.Alias || !out.visible && t.Alias == NoName && !isName {
			t.Alias = ""
		}
	}
}

// key deparses a key of ORDER BY, GROUP BY or DISTINCT ON. One that names an output is written as
// that output's expression, or as its number where there is no select list.
func (w *deparsing) key(key syntax.Expr, stored []syntax.Target) syntax.Expr {
	number := key
	if output, ok := key.(*syntax.Output); ok {
		number = outputNumber(output)
		if stored == nil {
			return number
		}
		key = syntax.Clone(stored[output.Index].Expr)
	}
	switch key := key.(type) {
	case *syntax.Constant: // Bare, it would be taken for the number of an output.
		named := w.constant(key)
		if _, bare := named.(*syntax.Literal); bare {
			return &syntax.Cast{Expr: named, Type: w.typeName(w.Names.Type(key.Type))}
		}
		return named
	case *syntax.Row: // In GROUP BY it would be taken for a list of keys.
		if number != syntax.Expr(key) {
			return number
		}
	}
	return w.expr(key)
}

// sortKey is key for the clauses in which a bare name means an output before it means a column.
func (w *deparsing) sortKey(key syntax.Expr, stored, named []syntax.Target) syntax.Expr {
	output, isOutput := key.(*syntax.Output)
	if isOutput && stored != nil {
		key = syntax.Clone(stored[output.Index].Expr)
	}
	column, isColumn := key.(*syntax.Column)
	written := w.key(key, stored)
	ref, isName := written.(*syntax.ColumnRef)
	if !isName || len(ref.Names) > 1 || ref.Star {
		return written
	}
	for i, t := range named {
		shown, _ := stored[i].Expr.(*syntax.Column)
		showsKey := isColumn && shown != nil && shown.ColumnKey == column.ColumnKey
		switch {
		case showsKey || nameOfOutput(t) != ref.Names[0]:
		case isColumn && w.references[column.ColumnKey].item != "":
			return w.references[column.ColumnKey].qualified()
		case isOutput:
			return outputNumber(output)
		default: // The column has no other name, but inside an expression no output hides it.
			return &syntax.Conditional{Name: "coalesce", Args: []syntax.Expr{ref}}
		}
	}
	return written
}

func nameOfOutput(t syntax.Target) string {
	if ref, ok := t.Expr.(*syntax.ColumnRef); ok && t.Alias == "" {
		return ref.Names[len(ref.Names)-1]
	}
	return t.Alias
}

func outputNumber(output *syntax.Output) syntax.Expr {
	return &syntax.Literal{Kind: syntax.IntegerLiteral, Text: strconv.Itoa(output.Index + 1)}
}

func (w *deparsing) groupKey(key syntax.Expr, stored []syntax.Target) syntax.Expr {
	var members []syntax.Expr
	switch key := key.(type) {
	case *syntax.GroupingSet:
		members = key.Items
	case *syntax.Row:
		members = key.Fields
	default:
		return w.key(key, stored)
	}
	for i, member := range members {
		members[i] = w.groupKey(member, stored)
	}
	return key
}

// locking names the items that each locking clause applies to.
func (w *deparsing) locking(q *syntax.Query) (clauses []syntax.Locking) {
	for _, clause := range q.Locking {
		if clause.Items == nil {
			clauses = append(clauses, clause)
		}
		for _, number := range clause.Items {
			clause.Of = []syntax.Name{{Name: w.references[wholeRow(number, 0)].item}}
			clauses = append(clauses, clause)
		}
	}
	return clauses
}

func (w *deparsing) insert(s *syntax.Insert) {
	w.paths(s.Columns)
	if s.Source != nil {
		w.statement(s.Source, outputs{})
	}
	c := s.OnConflict
	if c == nil {
		return
	}
	qualifies := w.level.qualifies
	w.level.qualifies = false
	for i, key := range c.Keys {
		c.Keys[i].Expr = w.expr(key.Expr)
	}
	c.KeyWhere = w.expr(c.KeyWhere)
	w.level.qualifies = qualifies
	if c.ConstraintID != 0 {
		c.Constraint = w.Names.Constraint(c.ConstraintID)
	}
	w.addVersion(s.Table.Alias.Number, syntax.ExcludedRow, "excluded")
	w.assignments(c.Set)
	c.Where = w.expr(c.Where)
}

func (w *deparsing) merge(s *syntax.Merge) {
	s.On = w.expr(s.On)
	for _, when := range s.Whens {
		when.Condition = w.expr(when.Condition)
		w.assignments(when.Set)
		w.paths(when.Columns)
		w.list(when.Values)
	}
}

// NameTargets gives today's names to the columns and fields that a resolved statement assigns to.
func NameTargets(names Names, s syntax.Statement) {
	EachAssigned(s, func(table *syntax.Table, target *syntax.ColumnTarget) {
		if target.Attnum != 0 {
			target.Name = names.Columns(table.Name)[target.Attnum-1]
		}
		for i, step := range target.Path {
			if step.Type != 0 {
				target.Path[i].Field = FieldName(names, step.Type, step.Slot)
			}
		}
	})
}

func (w *deparsing) paths(targets []syntax.ColumnTarget) {
	for _, target := range targets {
		for i := range target.Path {
			step := &target.Path[i]
			step.Index.Lower = w.expr(step.Index.Lower)
			step.Index.Upper = w.expr(step.Index.Upper)
		}
	}
}

func (w *deparsing) assignments(set []syntax.Assignment) {
	for i, a := range set {
		w.paths(a.Targets)
		set[i].Value = w.expr(a.Value)
	}
}

func (w *deparsing) returning(table *syntax.Table, r *syntax.Returning, out outputs) {
	if r == nil {
		return
	}
	// A table may since have been given the name old or new.
	version := func(part int, alias *string, usual string) {
		name := w.level.claimName(cmp.Or(*alias, usual))
		if name != usual {
			*alias = name
		}
		w.addVersion(table.Alias.Number, part, name)
	}
	version(syntax.OldRow, &r.OldAlias, "old")
	version(syntax.NewRow, &r.NewAlias, "new")
	w.targets(r.Targets, out)
}

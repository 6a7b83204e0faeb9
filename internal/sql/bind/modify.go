package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (b *binder) update(stmt *syntax.Update, outer *scope) result {
	w := b.startChanging(Update, stmt.Table, outer)
	w.findRows(stmt.From, stmt.Where)
	w.node.Actions = []Action{{Do: syntax.MergeUpdate, Set: w.assignments(w.scope, stmt.Set)}}
	return w.returning(stmt.Returning)
}

func (b *binder) delete(stmt *syntax.Delete, outer *scope) result {
	w := b.startChanging(Delete, stmt.Table, outer)
	w.need(Delete, nil)
	w.findRows(stmt.Using, stmt.Where)
	w.node.Actions = []Action{{Do: syntax.MergeDelete}}
	return w.returning(stmt.Returning)
}

// findRows binds the part of an UPDATE or DELETE that picks the rows.
func (w *writing) findRows(from []syntax.TableExpr, where syntax.Expr) {
	rel := w.target.rel
	if from != nil {
		w.scope.unreachable = []*source{w.target}
		rel = &Join{Left: rel, Right: w.from(w.scope, from)}
		w.node.Repeats = true
	}
	w.addTarget()
	if current, ok := where.(*syntax.CurrentOf); ok {
		w.node.Input = Filtered(rel, []*Expr{w.currentOf(current)})
	} else {
		w.node.Input = Filtered(rel, w.condition(w.scope, whereClause, where).Terms(And))
	}
	w.gatherRecheck(w.node.Input)
}

func (w *writing) gatherRecheck(r Rel) {
	changed := SetOf(w.node.Old.Columns()...).With(w.node.Key)
	recheck := &w.node.Recheck
	recheck.gather(r, &changed)
	if slices.ContainsFunc(recheck.Conditions, func(e *Expr) bool { return namesVersion(e, w.node.Key) }) {
		*recheck = Recheck{Conditions: []*Expr{NewBool(false)}}
	}
}

func (w *writing) addTarget() {
	w.checkNames(w.scope.sources, []*source{w.target})
	w.scope.sources = slices.Insert(w.scope.sources, 0, w.target)
}

// assignments binds a SET list, as definitions of the columns of the new row.
func (w *writing) assignments(s *scope, list []syntax.Assignment) []Definition {
	s.clause = setClause
	var slots []int
	var set []Definition
	targets := slices.Concat(mapSlice(list, func(a syntax.Assignment) []syntax.ColumnTarget { return a.Targets })...)
	for _, a := range list {
		values := w.assignedValues(s, a, &set)
		for i, target := range a.Targets {
			slot := w.slotOf(target)
			column := w.node.Table.Columns[slot]
			if slices.Contains(slots, slot) && len(target.Path) == 0 {
				panic(w.assignedTwice(column.Name))
			}
			slots = append(slots, slot)
			value := values[i]
			switch {
			case value == nil && len(target.Path) > 0:
				panic(w.defaultForPart(target))
			case value == nil && w.chain == nil:
				value = w.defaultValue(column)
			case column.Generated != nil || column.Identity == catalog.IdentityAlways:
				panic(w.refuse(nil, generatedAlways(column, `column "%s" can only be updated to DEFAULT`)))
			case value == nil: // Unlike in an INSERT, a view without a default does not ask the table for one.
				value = w.defaultValue(w.target.table.Columns[w.ownSlot(target)])
			default:
				// The new row starts as a copy of the old, so that parts add up.
				value = w.storeInColumn(s, target, targets[len(slots):], w.ref(w.node.New.Column(slot)), value, column.Type)
			}
			set = append(set, Definition{w.node.New.Column(slot), value})
		}
	}
	w.need(Update, slots)
	return set
}

// assignedValues returns the value for each target of an assignment, which is
// nil for DEFAULT. It adds to set what must be computed before them.
func (w *writing) assignedValues(s *scope, a syntax.Assignment, set *[]Definition) []*Expr {
	if !a.Multiple {
		return []*Expr{w.valueOrDefault(s, a.Value)}
	}
	var values []*Expr
	switch value := a.Value.(type) {
	case *syntax.Row:
		values = w.valuesOrDefaults(s, value.Fields)
	case *syntax.Subquery:
		query := w.rowQuery(s, value, -1)
		row := w.newColumn("row", query.Type)
		*set = append(*set, Definition{row, query})
		values = fieldsOf(w.ref(row))
	default:
		panic(w.errorf(value, sqlerr.FeatureNotSupported, "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression"))
	}
	if len(values) != len(a.Targets) {
		panic(w.errorf(a.Value, sqlerr.SyntaxError, "number of columns does not match number of values"))
	}
	return values
}

func (b *binder) valueOrDefault(s *scope, e syntax.Expr) *Expr {
	if _, ok := e.(*syntax.Default); ok {
		return nil
	}
	return b.expr(s, e)
}

func (b *binder) valuesOrDefaults(s *scope, exprs []syntax.Expr) []*Expr {
	values := make([]*Expr, 0, len(exprs))
	for _, e := range exprs {
		switch e.(type) {
		case *syntax.ColumnRef, *syntax.Field:
			for _, t := range b.expandOne(s, e) {
				values = append(values, t.expr)
			}
		default:
			values = append(values, b.valueOrDefault(s, e))
		}
	}
	return values
}

func generatedAlways(c *catalog.Column, format string) *sqlerr.Error {
	err := sqlerr.New(sqlerr.GeneratedAlways, format, c.Name)
	if c.Generated != nil {
		return err.WithDetail(`Column "%s" is a generated column.`, c.Name)
	}
	return err.WithDetail(`Column "%s" is an identity column defined as GENERATED ALWAYS.`, c.Name)
}

// DefaultOf returns the default of a column, or else of its domain, or else NULL.
func DefaultOf(c *catalog.Column) *catalog.Expr {
	switch {
	case c.Default != nil:
		return c.Default
	case hasDefault(c):
		return c.Type.Domain.Default.(*catalog.Expr)
	}
	return &catalog.Expr{Tree: &syntax.Literal{Kind: syntax.NullLiteral}}
}

func hasDefault(c *catalog.Column) bool {
	return c.Default != nil || c.Type.Domain != nil && c.Type.Domain.Default != nil
}

// defaultAt returns what a new row gets in a slot of the table that it has no value for.
func (w *writing) defaultAt(slot int) *Expr {
	column := w.node.Table.Columns[slot]
	ofView := w.defaults[slot]
	if ofView == nil {
		return w.defaultValue(column)
	}
	if column.Generated != nil || column.Identity == catalog.IdentityAlways {
		panic(w.refuse(nil, generatedAlways(column, cannotInsertValue)))
	}
	return w.defaultValue(ofView)
}

// defaultValue returns what a column gets when it is given no value. Generated
// columns are left to the table.
func (b *binder) defaultValue(c *catalog.Column) *Expr {
	if c.Generated != nil {
		return NewConst(c.Type, types.Null)
	}
	defer b.inStoredTree()()
	if c.Identity != catalog.NoIdentity {
		return b.identityValue(c)
	}
	return b.assign(b.exprIn(&scope{}, "DEFAULT expressions", DefaultOf(c).Tree), c.Type, c.Name)
}

func (b *binder) merge(stmt *syntax.Merge, outer *scope) result {
	var actions []Command
	for _, when := range stmt.Whens {
		if command, writes := mergeCommands[when.Action]; writes {
			actions = append(actions, command)
		}
	}
	w := b.startChanging(Merge, stmt.Table, outer, actions...)
	w.scope.unreachable = []*source{w.target}
	input := b.from(w.scope, []syntax.TableExpr{stmt.Source})
	visible := map[syntax.MergeMatch]*scope{
		syntax.Matched:            w.scope,
		syntax.NotMatchedByTarget: {parent: outer, sources: slices.Clone(w.scope.sources), unreachable: []*source{w.target}},
		syntax.NotMatchedBySource: {parent: outer, sources: []*source{w.target}, unreachable: slices.Clone(w.scope.sources)},
	}
	w.addTarget()
	on := b.condition(w.scope, joinClause, stmt.On).Terms(And)

	wanted := map[syntax.MergeMatch]bool{}
	closed := map[syntax.MergeMatch]bool{}
	for _, when := range stmt.Whens {
		if closed[when.Match] {
			panic(b.errorf(nil, sqlerr.SyntaxError, "unreachable WHEN clause specified after unconditional WHEN clause"))
		}
		wanted[when.Match] = true
		closed[when.Match] = when.Condition == nil
		w.node.Actions = append(w.node.Actions, w.mergeArm(visible[when.Match], when))
	}

	input, w.node.Sourced = b.mark(input)
	join := &Join{Left: input, Right: w.target.rel, Conditions: on}
	switch bySource, byTarget := wanted[syntax.NotMatchedBySource], wanted[syntax.NotMatchedByTarget]; {
	case bySource && byTarget:
		join.Kind = FullJoin
	case bySource:
		join.Kind = LeftJoin
		join.Left, join.Right = join.Right, join.Left
	case byTarget:
		join.Kind = LeftJoin
	}
	w.node.Input = join
	w.node.Repeats = true
	w.gatherRecheck(Filtered(w.target.rel, on))
	w.node.ActionName = b.newColumn("merge_action", types.Text)
	return w.returning(stmt.Returning)
}

var mergeCommands = map[syntax.MergeAction]Command{syntax.MergeInsert: Insert, syntax.MergeUpdate: Update, syntax.MergeDelete: Delete}

func (w *writing) mergeArm(s *scope, when *syntax.MergeWhen) Action {
	command, writes := mergeCommands[when.Action]
	if view := w.node.Table; writes && view.Kind == catalog.View && !HasInsteadTrigger(view, command) {
		panic(w.refuse(nil, sqlerr.New(sqlerr.FeatureNotSupported, `cannot merge into view "%s"`, view.Name).
			WithDetail("It has INSTEAD OF triggers, but none for %s.", command)))
	}
	action := Action{Match: when.Match, Do: when.Action, Condition: w.condition(s, "MERGE WHEN conditions", when.Condition)}
	switch when.Action {
	case syntax.MergeUpdate:
		action.Set = w.assignments(s, when.Set)
	case syntax.MergeInsert:
		s.clause = valuesClause
		action.Set = w.insertRow(s, when.Columns, w.valuesOrDefaults(s, when.Values), when.Overriding)
	case syntax.MergeDelete:
		w.need(Delete, nil)
	}
	return action
}

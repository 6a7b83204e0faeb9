package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// writing is a statement that writes to a table, while it is being bound.
type writing struct {
	*binder
	node   *Modify
	target *source // the existing row
	scope  *scope
}

// startWriting looks up the table that a statement writes to.
func (b *binder) startWriting(command Command, t *catalog.Table, alias string, outer *scope) *writing {
	switch t.Kind {
	case catalog.Ordinary:
	case catalog.View:
		panic(b.refuse(nil, sqlerr.Unsupported(`%s on the view "%s"`, command, t.Name)))
	case catalog.Virtual:
		panic(b.errorf(nil, sqlerr.InsufficientPrivilege, "permission denied for table %s", t.Name))
	default:
		kind := map[catalog.Kind]string{catalog.MaterializedView: "materialized view", catalog.SequenceKind: "sequence"}[t.Kind]
		panic(b.errorf(nil, sqlerr.WrongObjectType, `cannot change %s "%s"`, cmp.Or(kind, "relation"), t.Name))
	}
	b.query.Writes = true
	w := &writing{binder: b, node: &Modify{Command: command, Table: t}, scope: &scope{parent: outer}}
	alias = cmp.Or(alias, t.Name)
	if command == Insert {
		w.node.Old, w.node.Key = b.newRow(t, alias), b.newColumn("row key", types.Bytea)
		w.target = b.tableSource(t, alias, w.node.Old)
	} else {
		w.target = b.scan(t, alias)
		scan := w.target.rel.(*Scan)
		w.node.Old, w.node.Key = scan.Row, scan.Key
	}
	b.track(w.target)
	w.node.New = b.newRow(t, alias)
	switch command {
	case Delete:
		w.node.Result = w.node.Old
	case Merge:
		w.node.Result = b.newRow(t, alias)
	default:
		w.node.Result = w.node.New
	}
	return w
}

func (b *binder) update(stmt *syntax.Update, outer *scope) result {
	w := b.startWriting(Update, b.relation(stmt.Table.Name), stmt.Table.Alias.Name, outer)
	w.findRows(stmt.From, stmt.Where)
	w.node.Actions = []Action{{Do: syntax.MergeUpdate, Set: w.assignments(w.scope, stmt.Set)}}
	return w.returning(stmt.Returning)
}

func (b *binder) delete(stmt *syntax.Delete, outer *scope) result {
	w := b.startWriting(Delete, b.relation(stmt.Table.Name), stmt.Table.Alias.Name, outer)
	b.use(w.node.Table, Delete)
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
	w.node.Input = Filtered(rel, w.condition(w.scope, whereClause, where).Terms(And))
	changed := ShapeOf(w.target.rel).Defined
	w.node.Recheck.gather(w.node.Input, &changed)
}

func (w *writing) addTarget() {
	w.checkNames(w.scope.sources, []*source{w.target})
	w.scope.sources = slices.Insert(w.scope.sources, 0, w.target)
}

func (w *writing) slotOf(target syntax.ColumnTarget) int {
	slot := w.node.Table.Slot(target.Name)
	if slot < 0 {
		panic(w.errorf(target, sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, target.Name, w.node.Table.Name))
	}
	return slot
}

// assignments binds a SET list, as definitions of the columns of the new row.
func (w *writing) assignments(s *scope, list []syntax.Assignment) []Definition {
	s.clause = setClause
	use := w.use(w.node.Table, Update)
	var set []Definition
	for _, a := range list {
		values := w.assignedValues(s, a, &set)
		for i, target := range a.Targets {
			slot := w.slotOf(target)
			column := w.node.Table.Columns[slot]
			if slices.Contains(use.Slots, slot) && len(target.Path) == 0 {
				panic(w.errorf(nil, sqlerr.SyntaxError, `multiple assignments to same column "%s"`, target.Name))
			}
			use.add(slot)
			value := values[i]
			switch {
			case value == nil && len(target.Path) > 0:
				panic(w.errorf(target, sqlerr.FeatureNotSupported, "cannot set a part of a column to DEFAULT"))
			case value == nil:
				value = w.defaultValue(column)
			case column.Generated != nil || column.Identity == catalog.IdentityAlways:
				panic(w.refuse(nil, generatedAlways(column, `column "%s" can only be updated to DEFAULT`)))
			default:
				// The new row starts as a copy of the old, so that parts add up.
				value = w.store(s, target, w.ref(w.node.New.Column(slot)), target.Path, value)
			}
			set = append(set, Definition{w.node.New.Column(slot), value})
		}
	}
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

// defaultValue returns what a column gets when it is given no value. Generated
// columns are left to the table.
func (b *binder) defaultValue(c *catalog.Column) *Expr {
	defer b.inStoredTree()()
	if c.Generated != nil {
		return NewConst(c.Type, types.Null)
	}
	var tree syntax.Expr = &syntax.Literal{Kind: syntax.NullLiteral}
	if c.Default != nil {
		tree = c.Default.Tree
	} else {
		for t := c.Type; t.Domain != nil; t = t.Domain.Base {
			if t.Domain.Default != "" {
				var err error
				tree, err = syntax.ParseExpr(t.Domain.Default)
				b.check(nil, err)
				break
			}
		}
	}
	return b.assign(b.exprIn(&scope{}, "DEFAULT expressions", tree), c.Type, c.Name)
}

// returning completes the statement with its RETURNING clause, which may be nil.
func (w *writing) returning(r *syntax.Returning) result {
	if r == nil {
		return result{rel: w.node}
	}
	t := w.node.Table
	version := func(name string, row Row) *source {
		src := w.tableSource(t, name, row)
		for i := range src.fields {
			src.fields[i].use = w.target.use
		}
		return src
	}
	written := version(w.target.name, w.node.Result)
	written.replaced = w.node.Key
	s := &scope{parent: w.scope.parent, mergeAction: w.node.ActionName}
	others := slices.DeleteFunc(slices.Clone(w.scope.sources), func(src *source) bool { return src == w.target })
	if w.node.Command == Merge {
		s.sources = append(others, written)
	} else {
		s.sources = append([]*source{written}, others...)
	}
	for _, v := range []struct {
		alias, name string
		row         Row
	}{{r.OldAlias, "old", w.node.Old}, {r.NewAlias, "new", w.node.New}} {
		src := version(cmp.Or(v.alias, v.name), v.row)
		src.joined = true
		if v.name == "old" {
			src.present = w.node.Key
		}
		if !slices.ContainsFunc(s.sources, func(other *source) bool { return other.name == src.name }) {
			s.add(src)
		} else if v.alias != "" {
			panic(w.errorf(nil, sqlerr.DuplicateAlias, `table name "%s" specified more than once`, v.alias))
		}
	}
	return w.project(w.node, w.targets(s, "RETURNING", r.Targets))
}

func (b *binder) merge(stmt *syntax.Merge, outer *scope) result {
	w := b.startWriting(Merge, b.relation(stmt.Table.Name), stmt.Table.Alias.Name, outer)
	w.scope.unreachable = []*source{w.target}
	input := b.from(w.scope, []syntax.TableExpr{stmt.Source})
	visible := map[syntax.MergeMatch]*scope{
		syntax.Matched:            w.scope,
		syntax.NotMatchedByTarget: {parent: outer, sources: slices.Clone(w.scope.sources), unreachable: []*source{w.target}},
		syntax.NotMatchedBySource: {parent: outer, sources: []*source{w.target}, unreachable: slices.Clone(w.scope.sources)},
	}
	w.addTarget()
	on := b.condition(w.scope, joinClause, stmt.On).Terms(And)

	wanted, closed := map[syntax.MergeMatch]bool{}, map[syntax.MergeMatch]bool{}
	for _, when := range stmt.Whens {
		if closed[when.Match] {
			panic(b.errorf(nil, sqlerr.SyntaxError, "unreachable WHEN clause specified after unconditional WHEN clause"))
		}
		wanted[when.Match], closed[when.Match] = true, when.Condition == nil
		w.node.Actions = append(w.node.Actions, w.mergeArm(visible[when.Match], when))
	}

	input, w.node.Sourced = b.mark(input)
	join := &Join{Left: input, Right: w.target.rel, Conditions: on}
	switch bySource, byTarget := wanted[syntax.NotMatchedBySource], wanted[syntax.NotMatchedByTarget]; {
	case bySource && byTarget:
		join.Kind = FullJoin
	case bySource:
		join.Kind, join.Left, join.Right = LeftJoin, join.Right, join.Left
	case byTarget:
		join.Kind = LeftJoin
	}
	w.node.Input, w.node.Recheck, w.node.Repeats = join, Recheck{Conditions: on}, true
	w.node.ActionName = b.newColumn("merge_action", types.Text)
	return w.returning(stmt.Returning)
}

func (w *writing) mergeArm(s *scope, when *syntax.MergeWhen) Action {
	action := Action{Match: when.Match, Do: when.Action, Condition: w.condition(s, "MERGE WHEN conditions", when.Condition)}
	switch when.Action {
	case syntax.MergeUpdate:
		action.Set = w.assignments(s, when.Set)
	case syntax.MergeInsert:
		s.clause = valuesClause
		action.Set = w.insertRow(s, when.Columns, w.valuesOrDefaults(s, when.Values), when.Overriding)
	case syntax.MergeDelete:
		w.use(w.node.Table, Delete)
	}
	return action
}

func (b *binder) mergeAction(s *scope, e *syntax.Call) *Expr {
	for at := s; at != nil; at = at.parent {
		if at.mergeAction != NoColumn {
			return b.ref(at.mergeAction)
		}
	}
	panic(b.errorf(e, sqlerr.SyntaxError, "%s() can only be used in the RETURNING list of a MERGE command", strings.ToUpper(e.Name.Name)))
}

package bind

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Load binds an INSERT of rows that the caller will feed to it, each with a
// value for the given slots.
func Load(env *Env, t *catalog.Table, slots []int) (_ *Query, err error) {
	defer sqlerr.Catch(&err)
	b := newBinder(env)
	w := b.startWriting(Insert, t, "", nil)
	feed := &Feed{Row: Row{First: ColumnID(len(b.query.Columns)), Len: len(slots)}}
	values := mapSlice(slots, func(slot int) *Expr {
		return b.ref(b.newColumn(t.Columns[slot].Name, t.Columns[slot].Type))
	})
	w.node.Input = feed
	w.setInserted(w.insertRow(w.scope, columnTargets(t, slots), values, syntax.OverridingSystemValue))
	b.query.Command = Insert
	return b.finish(result{rel: w.node}), nil
}

func columnTargets(t *catalog.Table, slots []int) []syntax.ColumnTarget {
	return mapSlice(slots, func(slot int) syntax.ColumnTarget {
		return syntax.ColumnTarget{Ident: syntax.Ident{Name: t.Columns[slot].Name}}
	})
}

func (b *binder) insert(stmt *syntax.Insert, outer *scope) result {
	w := b.startWriting(Insert, b.relation(stmt.Table), stmt.Table.Alias.Name, outer)
	w.target.identify(stmt.Table.Alias.Number)
	if rows, ok := plainValues(stmt.Source); ok {
		w.insertValues(stmt, rows)
	} else {
		w.insertQuery(stmt)
	}
	if stmt.OnConflict != nil {
		w.node.Conflict = w.onConflict(stmt.OnConflict)
	}
	return w.returning(stmt.Returning)
}

func (w *writing) setInserted(set []Definition) {
	w.node.Actions = []Action{{Match: syntax.NotMatchedByTarget, Do: syntax.MergeInsert, Set: set}}
}

// plainValues returns the rows of a source that is only VALUES, whose
// expressions each take the type of their column.
func plainValues(q *syntax.Query) ([][]syntax.Expr, bool) {
	if q == nil {
		return [][]syntax.Expr{nil}, true
	}
	values, ok := q.Body.(*syntax.Values)
	if !ok || q.With != nil || q.OrderBy != nil || q.Limit != nil || q.Offset != nil || q.Locking != nil {
		return nil, false
	}
	return values.Rows, true
}

func (w *writing) insertValues(stmt *syntax.Insert, written [][]syntax.Expr) {
	s := &scope{parent: w.scope.parent, clause: valuesClause, unreachable: []*source{w.target}}
	if len(written) == 1 {
		// One row is a select list without FROM, where a function may return a set.
		s.expands = true
		set := w.insertRow(s, stmt.Columns, w.valuesOrDefaults(s, written[0]), stmt.Overriding)
		w.node.Input = withProjectSets(OneRow(), s.setCalls)
		w.setInserted(set)
		return
	}
	node := &Values{Rows: make([][]*Expr, len(written)), Constants: make([][]types.Value, len(written))}
	var targets []syntax.ColumnTarget
	var given []Definition
	var literalTypes []*types.Type
	for i, row := range written {
		w.env.Values.Task().Poll()
		if constants := w.literalRow(row, literalTypes); constants != nil {
			node.Constants[i] = constants
			continue
		}
		values := w.valuesOrDefaults(s, row)
		if i == 0 {
			targets = w.insertTargets(stmt.Columns, values)
			w.refuseRepeatedColumns(targets)
			if stmt.Overriding != syntax.OverridingUserValue {
				literalTypes = w.literalTypes(targets)
			}
		} else if len(values) != len(targets) {
			panic(w.errorf(row[0], sqlerr.SyntaxError, "VALUES lists must all be the same length"))
		}
		given = w.givenValues(s, targets, values, stmt.Overriding)
		node.Rows[i] = mapSlice(given, func(d Definition) *Expr { return d.Expr })
	}
	for i, d := range given {
		column := w.query.Columns[d.Column]
		node.Columns = append(node.Columns, w.newColumn(column.Name, column.Type))
		given[i].Expr = w.ref(node.Columns[i])
	}
	w.node.Input = node
	w.setInserted(w.withDefaults(given))
}

func (w *writing) insertQuery(stmt *syntax.Insert) {
	r := w.statement(stmt.Source, &scope{parent: w.scope.parent, unreachable: []*source{w.target}})
	values := mapSlice(r.fields, field.written)
	for i, target := range w.insertTargets(stmt.Columns, values) {
		t := types.Text
		if len(target.Path) == 0 {
			t = w.node.Table.Columns[w.slotOf(target)].Type
		}
		w.typeUnknownField(&r.fields[i], t)
	}
	w.node.Input = r.rel
	w.setInserted(w.insertRow(w.scope, stmt.Columns, mapSlice(r.fields, field.written), stmt.Overriding))
}

// insertRow defines all the columns of a new row. A nil value stands for DEFAULT.
func (w *writing) insertRow(s *scope, written []syntax.ColumnTarget, values []*Expr, o syntax.Overriding) []Definition {
	return w.withDefaults(w.givenValues(s, w.insertTargets(written, values), values, o))
}

// insertTargets returns the column that each value is for.
func (w *writing) insertTargets(written []syntax.ColumnTarget, values []*Expr) []syntax.ColumnTarget {
	targets := written
	if written == nil {
		targets = columnTargets(w.target.table, w.target.table.LiveSlots())
	}
	for i, target := range written {
		w.slotOf(target)
		if slices.ContainsFunc(written[:i], func(t syntax.ColumnTarget) bool {
			return t.Name == target.Name && (t.Path == nil || target.Path == nil)
		}) {
			panic(w.errorf(target, sqlerr.DuplicateColumn, `column "%s" specified more than once`, target.Name))
		}
	}
	switch {
	case len(values) > len(targets):
		var at syntax.Node
		if extra := values[len(targets)]; extra != nil {
			at = extra
		}
		panic(w.errorf(at, sqlerr.SyntaxError, "INSERT has more expressions than target columns"))
	case len(values) < len(written):
		panic(w.errorf(written[len(values)], sqlerr.SyntaxError, "INSERT has more target columns than expressions"))
	}
	return targets[:len(values)]
}

func (w *writing) defaultForPart(target syntax.ColumnTarget) sqlerr.Refusal {
	if target.Path[0].Field == "" {
		return w.errorf(target, sqlerr.FeatureNotSupported, "cannot set an array element to DEFAULT")
	}
	return w.errorf(target, sqlerr.FeatureNotSupported, "cannot set a subfield to DEFAULT")
}

const cannotInsertValue = `cannot insert a non-DEFAULT value into column "%s"`

// givenValues casts values to their columns, with one definition for each column.
func (w *writing) givenValues(s *scope, targets []syntax.ColumnTarget, values []*Expr, o syntax.Overriding) []Definition {
	w.chooseViewDefaults(targets, values)
	set := make([]Definition, 0, len(targets))
	for i, target := range targets {
		slot := w.slotOf(target)
		column, value := w.node.Table.Columns[slot], values[i]
		whole := Definition{w.node.New.Column(slot), NewConst(column.Type, types.Null)}
		if len(target.Path) > 0 {
			if earlier := slices.IndexFunc(set, func(d Definition) bool { return d.Column == whole.Column }); earlier >= 0 {
				whole = set[earlier]
				set = slices.Delete(set, earlier, earlier+1)
			}
		}
		switch {
		case value == nil && len(target.Path) > 0:
			panic(w.defaultForPart(target))
		case value == nil && w.isGiven(slot):
			continue // A view shows the column twice, and has a value for it under the other name.
		case value == nil || column.Identity != catalog.NoIdentity && o == syntax.OverridingUserValue:
			whole.Expr = w.defaultAt(slot)
		case column.Generated != nil:
			panic(w.refuse(nil, generatedAlways(column, cannotInsertValue)))
		case column.Identity == catalog.IdentityAlways && o == syntax.OverridingNothing:
			panic(w.refuse(nil, generatedAlways(column, cannotInsertValue).WithHint("Use OVERRIDING SYSTEM VALUE to override.")))
		default:
			whole.Expr = w.storeInColumn(s, target, targets[i+1:], whole.Expr, value, column.Type)
		}
		set = append(set, whole)
	}
	return set
}

// withDefaults completes a new row, in the order of its columns.
func (w *writing) withDefaults(given []Definition) []Definition {
	w.need(Insert, mapSlice(given, func(d Definition) int { return int(d.Column - w.node.New.First) }))
	return mapSlice(w.node.Table.LiveSlots(), func(slot int) Definition {
		column := w.node.New.Column(slot)
		if i := slices.IndexFunc(given, func(d Definition) bool { return d.Column == column }); i >= 0 {
			return given[i]
		}
		return Definition{column, w.defaultAt(slot)}
	})
}

func (w *writing) onConflict(c *syntax.OnConflict) *Conflict {
	if w.node.Table.Kind == catalog.View && !w.neverRuns {
		panic(w.refuse(c, sqlerr.Unsupported("ON CONFLICT on a view that has triggers")))
	}
	conflict := &Conflict{Arbiters: w.arbiters(c)}
	if c.Set == nil {
		return conflict
	}
	if len(conflict.Arbiters) > 0 && conflict.Arbiters[0].Exclusion != nil {
		panic(w.errorf(nil, sqlerr.WrongObjectType, "ON CONFLICT DO UPDATE not supported with exclusion constraints"))
	}

	existing := w.target
	if w.chain != nil { // An INSERT does not run the view's query, so its columns are not computed yet.
		existing = w.version(w.target.name, w.node.Old)
	}
	conflict.Excluded = w.newRow(w.node.Table, "excluded")
	s := &scope{parent: w.scope.parent, sources: []*source{existing, w.version("excluded", conflict.Excluded).asVersion(syntax.ExcludedRow)}}
	conflict.Action = Action{Do: syntax.MergeUpdate, Set: w.assignments(s, c.Set), Condition: w.condition(s, whereClause, c.Where)}
	return conflict
}

// arbiters returns the unique indexes whose violation ON CONFLICT handles.
func (w *writing) arbiters(c *syntax.OnConflict) []*catalog.Index {
	t := w.node.Table
	if c.Constraint != "" || c.ConstraintID != 0 {
		index := t.FindIndex(func(x *catalog.Index) bool {
			return x.Constraint != 0 && (x.Name == c.Constraint || x.Constraint == catalog.ID(c.ConstraintID))
		})
		if index == nil {
			panic(w.errorf(nil, sqlerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, c.Constraint, t.Name))
		}
		w.record.arbiter(c, index)
		return []*catalog.Index{index}
	}
	if c.Keys == nil {
		return nil
	}
	s := &scope{sources: []*source{w.target}}
	keys := mapSlice(c.Keys, func(k syntax.IndexKey) *Expr { return w.exprIn(s, "index expressions", k.Expr) })
	known := w.condition(s, "index predicates", c.KeyWhere).Terms(And)
	if w.neverRuns { // The index is inferred at each run. A dump creates it after the routines that need it.
		return nil
	}
	arbiters := slices.DeleteFunc(slices.Clone(t.Indexes), func(x *catalog.Index) bool {
		if !x.Unique {
			return true
		}
		index := w.index(t, x, w.node.Old)
		for i, key := range c.Keys {
			if at := slices.IndexFunc(index.Exprs, keys[i].Equal); at >= 0 && !isDefinedAs(t, x, x.Keys[at], key) {
				return true
			}
		}
		return !containsAll(keys, index.Exprs) || !containsAll(index.Exprs, keys) || !containsAll(known, index.Predicate)
	})
	complete := func(x *catalog.Index) bool { return !x.Building }
	if !slices.ContainsFunc(arbiters, complete) {
		panic(w.errorf(nil, sqlerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification"))
	}
	return arbiters
}

// isDefinedAs reports whether a key of an index has the operator class and the collation that
// ON CONFLICT names, if any. The collation that an expression takes from its operands is not known.
func isDefinedAs(t *catalog.Table, x *catalog.Index, key catalog.IndexKey, written syntax.IndexKey) bool {
	class := indexam.KindOf(x).ClassOf(key)
	if written.OperatorClass != "" && (class == nil || class.Name != written.OperatorClass) {
		return false
	}
	collation := key.Collation
	if key.Expr == nil {
		collation = cmp.Or(collation, t.Columns[key.Column].Collation, "default")
	}
	return written.Collation == "" || collation == "" || written.Collation == collation
}

func containsAll(have, want []*Expr) bool {
	return !slices.ContainsFunc(want, func(e *Expr) bool { return !slices.ContainsFunc(have, e.Equal) })
}

package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// A write to a view without triggers goes to the table behind it. The view may select from another
// view, and so on, so there is a chain of them: first the one that the statement names, and last the
// one that selects from the table.

// viewLevel is one view of a chain.
type viewLevel struct {
	*catalog.Table
	query *syntax.Select
	from  *syntax.Table
	base  *catalog.Table // the relation that from names
}

// computed stands for the slot of a view's column that is not a column of its base.
const computed = -1

// baseSlot returns the slot of the base that a column of the view shows, or computed.
func (v viewLevel) baseSlot(slot int) int {
	column, ok := v.query.Targets[slot].Expr.(*syntax.Column)
	if !ok || column.Item != v.from.Alias.Number || column.Slot == syntax.WholeRow {
		return computed
	}
	if column.Name != "" {
		return v.base.Slot(column.Name)
	}
	return column.Slot
}

// levelOf takes a view apart, if it is of the form that can be written through. Aggregates and the
// like are found later, by tableBehind.
func (b *binder) levelOf(view *catalog.Table) (level viewLevel, ok bool) {
	q := view.Query.Tree
	query, _ := q.Body.(*syntax.Select)
	if query == nil || q.With != nil || len(query.From) != 1 {
		return level, false
	}
	from, _ := query.From[0].(*syntax.Table)
	if from == nil || from.Sample != nil || from.AsOf != nil {
		return level, false
	}
	defer b.inStoredTree()()
	base := b.relation(from)
	return viewLevel{view, query, from, base}, base.Kind != catalog.MaterializedView && base.Kind != catalog.SequenceKind
}

// viewChain follows a view to its table. actions are what the command may do to a row.
func (b *binder) viewChain(command Command, view *catalog.Table, actions []Command) (chain []viewLevel) {
	for view.Kind == catalog.View {
		if len(chain) > 0 && HasInsteadTrigger(view, actions...) {
			panic(b.refuse(nil, sqlerr.Unsupported("writing through a view of a view that has triggers")))
		}
		level, ok := b.levelOf(view)
		if !ok {
			panic(b.notUpdatable(command, view))
		}
		chain = append(chain, level)
		view = level.base
	}
	return chain
}

// tableBehind returns the scan under a view that only picks and computes from one table.
func (b *binder) tableBehind(command Command, view *catalog.Table, r Rel) *Scan {
	switch r := r.(type) {
	case *Scan:
		return r
	case *Project, *Filter, *Sort:
		return b.tableBehind(command, view, Inputs(r)[0])
	}
	panic(b.notUpdatable(command, view))
}

func (b *binder) notUpdatable(command Command, view *catalog.Table) sqlerr.Refusal {
	return b.refuse(nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `cannot %s view "%s"`, command.preposition(), view.Name).
		WithDetail("Only views that select from a single table or view, without grouping or limits, are automatically updatable."))
}

// slotBehind follows a column from the first view of a chain to the table. It returns computed if
// any view on the way computes the column.
func slotBehind(chain []viewLevel, slot int) int {
	for _, level := range chain {
		slot = level.baseSlot(slot)
		if slot == computed {
			break
		}
	}
	return slot
}

func (w *writing) notWritable(view *catalog.Table, slot int) sqlerr.Refusal {
	return w.refuse(nil, sqlerr.New(sqlerr.FeatureNotSupported, `cannot %s column "%s" of view "%s"`,
		w.node.Command.preposition(), view.Columns[slot].Name, view.Name).
		WithDetail("View columns that are not columns of their base relation are not updatable."))
}

// refuseRepeatedColumns refuses a list with two columns of a view that show one column of the table.
func (w *writing) refuseRepeatedColumns(targets []syntax.ColumnTarget) {
	nameOfSlot := map[int]string{}
	for _, target := range targets {
		slot := w.slotOf(target)
		if name, seen := nameOfSlot[slot]; seen && name != target.Name {
			panic(w.assignedTwice(w.node.Table.Columns[slot].Name))
		}
		nameOfSlot[slot] = target.Name
	}
}

func (w *writing) assignedTwice(column string) sqlerr.Refusal {
	return w.errorf(nil, sqlerr.SyntaxError, `multiple assignments to same column "%s"`, column)
}

// chooseViewDefaults works out which of the views' defaults a new row gets. Each view adds its
// defaults for the columns that have no value yet, and hands them all to the next.
func (w *writing) chooseViewDefaults(targets []syntax.ColumnTarget, values []*Expr) {
	if w.chain == nil {
		return
	}
	source := map[int]*catalog.Column{} // by slot; nil for a value that the statement gives
	for i, target := range targets {
		if values[i] != nil {
			source[w.ownSlot(target)] = nil
		}
	}
	for _, level := range w.chain {
		below := map[int]*catalog.Column{}
		for slot, c := range level.Columns {
			from, isSet := source[slot]
			if !isSet && !hasDefault(c) {
				continue
			}
			if !isSet {
				from = c
			}
			baseSlot := level.baseSlot(slot)
			if baseSlot == computed {
				panic(w.notWritable(level.Table, slot))
			}
			if _, twice := below[baseSlot]; twice {
				panic(w.assignedTwice(level.base.Columns[baseSlot].Name))
			}
			below[baseSlot] = from
		}
		source = below
	}
	w.defaults = source
}

// isGiven reports whether the statement has a value for a slot of the table, through a view.
func (w *writing) isGiven(slot int) bool {
	ofView, isSet := w.defaults[slot]
	return isSet && ofView == nil
}

// computeField makes a view's column out of a version of the table's row. The view's expression is
// bound anew at each use, since the statement's input has computed it for the old row only.
func (w *writing) computeField(depth, slot int, row Row) *Expr {
	if depth == len(w.chain) {
		return w.ref(row.Column(slot))
	}
	level := w.chain[depth]
	base := &source{name: level.base.Name, table: level.base}
	for _, baseSlot := range level.base.LiveSlots() {
		c := level.base.Columns[baseSlot]
		base.fields = append(base.fields, field{
			name: c.Name, typ: c.Type, attnum: baseSlot + 1,
			compute: func() *Expr { return w.computeField(depth+1, baseSlot, row) },
		})
	}

	defer w.inStoredTree()()
	outerViews := w.views
	defer func() { w.views = outerViews }()
	w.views = append(slices.Clip(w.views), level.Table)
	s := &scope{sources: []*source{base.identify(level.from.Alias.Number)}}
	c := level.Columns[slot]
	return w.assign(w.exprIn(s, "RETURNING", level.query.Targets[slot].Expr), c.Type, c.Name)
}

// WritableColumns returns the columns of a relation that a command can write to, by slot, and
// whether the command can be run on it at all.
func WritableColumns(env *Env, t *catalog.Table, command Command) (slots []int, ok bool) {
	err := func() (err error) {
		defer sqlerr.Catch(&err)
		w := newBinder(env).startWriting(command, t, "", nil)
		slots = slices.DeleteFunc(t.LiveSlots(), func(slot int) bool { return slotBehind(w.chain, slot) == computed })
		return nil
	}()
	return slots, err == nil && (len(slots) > 0 || command == Delete)
}

// TakesCheckOption reports whether a view, by its own query, could be written through.
func TakesCheckOption(env *Env, view *catalog.Table) bool {
	level, ok := newBinder(env).levelOf(view)
	if !ok {
		return false
	}
	q := level.query
	isGrouped := q.Distinct || q.GroupBy != nil || q.Having != nil || view.Query.Tree.Limit != nil || view.Query.Tree.Offset != nil
	showsColumn := slices.ContainsFunc(view.LiveSlots(), func(slot int) bool { return level.baseSlot(slot) != computed })
	return showsColumn && !isGrouped
}

package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// TriggerRunner runs the functions of users' triggers.
type TriggerRunner interface {
	// Fire runs the trigger's function. A BEFORE trigger may change call.New in place, or stop the
	// change of the row by returning false.
	Fire(ctx context.Context, call TriggerCall) (proceed bool, err error)
}

// TriggerCall is one firing of a trigger. Old and New are nil where the event has no such row.
type TriggerCall struct {
	Table    *catalog.Table
	Trigger  *catalog.Trigger
	Event    syntax.TriggerEvents
	Old, New []types.Value
	// OldRows and NewRows are the transition tables, as values of the table's row type.
	OldRows, NewRows []types.Value
}

// RowValue returns a row of t as a trigger sees it, which is NULL for nil. As in PostgreSQL, where they
// are computed only by queries, its virtual columns are NULL.
func RowValue(t *catalog.Table, rowType *types.Type, row []types.Value) types.Value {
	if row == nil {
		return types.Null
	}
	slots := t.LiveSlots()
	fields := pick(row, slots)
	for i, slot := range slots {
		if t.Columns[slot].Virtual {
			fields[i] = types.Null
		}
	}
	return types.NewRow(rowType, fields)
}

// triggerKind tells a user's trigger from those by which constraints are enforced.
type triggerKind uint8

const (
	userTrigger       triggerKind = iota
	keyCheck                      // no other row may conflict with a key of a deferrable or EXCLUDE constraint
	parentCheck                   // a child's parent must exist
	noActionCheck                 // no child may refer to a key that no parent has any more
	restrictCheck                 // no child may refer to a key that its parent has given up
	referentialAction             // CASCADE, SET NULL or SET DEFAULT
)

// trigger is something that follows a change. It names its table and constraint by ID, because DDL may
// come between the change and a deferred event.
type trigger struct {
	name   string
	kind   triggerKind
	events syntax.TriggerEvents
	// table has the trigger or the constraint. For a foreign key, that is the child.
	table, id catalog.ID
	deferral  catalog.Deferral

	user       *catalog.Trigger    // of a userTrigger
	foreignKey *catalog.ForeignKey // as it was when the writer was compiled

	// These are the types of its events' values, and of the rows that they hold.
	valueTypes, rowTypes []*types.Type
}

// triggerSet is what a Writer knows of its table's triggers.
type triggerSet struct {
	// afterRow holds the users' triggers and those of foreign keys, in the order of their names.
	afterRow       []*trigger
	afterStatement []*trigger
	keyChecks      map[catalog.ID]*trigger // by constraint
	// These are the events that have a trigger of the kind.
	beforeRow, beforeStatement, transitions syntax.TriggerEvents
}

// compileTriggers reads the newest catalog, which is right because a foreign key cannot come or go
// without a change to its parent's descriptor.
func (w *Writer) compileTriggers() error {
	set := &w.triggers
	for _, g := range w.table.Triggers {
		set.addUsers(w.table, g)
	}
	for _, fk := range w.table.ForeignKeys {
		set.addForeignKey(w.table.ID, fk, parentCheck, syntax.OnInsert|syntax.OnUpdate)
	}
	for _, id := range w.table.ReferencedBy {
		child, err := w.session.latestTable(id)
		if child == nil {
			return cmp.Or(err, ErrStale)
		}
		for _, fk := range child.ForeignKeys {
			if fk.Parent == w.table.ID && !fk.Inherited() { // A partition is reached through its parent.
				set.addForeignKey(id, fk, kindOfAction(fk.OnDelete), syntax.OnDelete)
				set.addForeignKey(id, fk, kindOfAction(fk.OnUpdate), syntax.OnUpdate)
			}
		}
	}
	slices.SortStableFunc(set.afterRow, func(a, b *trigger) int { return strings.Compare(a.name, b.name) })
	w.noteEventTypes()
	return nil
}

func (w *Writer) noteEventTypes() {
	if len(w.triggers.afterRow) == 0 {
		return
	}
	rowTypes := make([]*types.Type, len(w.table.Columns))
	for slot, c := range w.table.Columns {
		rowTypes[slot] = c.Type
	}
	for _, g := range w.triggers.afterRow {
		g.rowTypes = rowTypes
		if g.foreignKey == nil {
			continue
		}
		slots := g.foreignKey.ParentColumns
		if g.kind == parentCheck {
			slots = g.foreignKey.Columns
		}
		for _, slot := range slots {
			g.valueTypes = append(g.valueTypes, rowTypes[slot])
		}
	}
}

func (set *triggerSet) addUsers(t *catalog.Table, g *catalog.Trigger) {
	compiled := &trigger{name: g.Name, events: g.Events, table: t.ID, id: g.ID, deferral: g.Deferral, user: g}
	switch {
	case g.Timing == syntax.After && g.EachRow:
		set.afterRow = append(set.afterRow, compiled)
	case g.Timing == syntax.After:
		set.afterStatement = append(set.afterStatement, compiled)
	case g.EachRow:
		set.beforeRow |= g.Events
	default:
		set.beforeStatement |= g.Events
	}
	if hasTransitionTables(g) {
		set.transitions |= g.Events
	}
}

func hasTransitionTables(g *catalog.Trigger) bool { return g.OldTable != "" || g.NewTable != "" }

// addForeignKey adds one of a foreign key's triggers, under the name that PostgreSQL gives it. So a
// user's trigger named "A" fires before it, and one named "a" after it.
func (set *triggerSet) addForeignKey(child catalog.ID, fk *catalog.ForeignKey, kind triggerKind, events syntax.TriggerEvents) {
	side := "a"
	if kind == parentCheck {
		side = "c"
	}
	g := &trigger{name: fmt.Sprintf("RI_ConstraintTrigger_%s_%010d", side, fk.ID), kind: kind, events: events, table: child, id: fk.ID, foreignKey: fk}
	if kind == parentCheck || kind == noActionCheck { // The others are never deferred.
		g.deferral = fk.Deferral
	}
	set.afterRow = append(set.afterRow, g)
}

func kindOfAction(action syntax.Action) triggerKind {
	switch action {
	case syntax.NoAction:
		return noActionCheck
	case syntax.Restrict:
		return restrictCheck
	}
	return referentialAction
}

// TriggerDepth returns how many triggers are running, one inside another.
func (s *Session) TriggerDepth() int { return s.triggerDepth }

func (s *Session) fire(ctx context.Context, call TriggerCall) (proceed bool, err error) {
	s.triggerDepth++
	defer func() { s.triggerDepth-- }()
	return s.Triggers.Fire(ctx, call)
}

// conditionHolds tests the WHEN condition of one of the table's triggers.
func (w *Writer) conditionHolds(ctx context.Context, call TriggerCall) (bool, error) {
	condition := w.conditions[call.Trigger]
	if condition == nil {
		var err error
		condition, err = w.session.keeping().CompileCondition(call.Table, call.Trigger)
		if err != nil {
			return false, err
		}
		if w.conditions == nil {
			w.conditions = map[*catalog.Trigger]Eval{}
		}
		w.conditions[call.Trigger] = condition
	}
	width := len(call.Table.Columns)
	rows := make([]types.Value, 2*width)
	copy(rows[:width], call.Old)
	copy(rows[width:], call.New)
	holds, err := condition(ctx, rows)
	return err == nil && !holds.IsNull() && holds.Bool(), err
}

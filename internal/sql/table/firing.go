package table

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// This file has a Target's part in triggers: it fires those that come before a change, and queues the
// events that follow one.

// statementEvents is the order in which BEFORE STATEMENT triggers fire. AFTER STATEMENT triggers fire
// in the opposite order.
var statementEvents = [...]syntax.TriggerEvents{syntax.OnInsert, syntax.OnUpdate, syntax.OnDelete, syntax.OnTruncate}

// Begin fires the BEFORE STATEMENT triggers. They fire once, however many parts of the statement and
// actions of foreign keys write to the table.
func (t *Target) Begin(ctx context.Context) error {
	for _, event := range statementEvents {
		if t.change.Events&t.writer.triggers.beforeStatement&event == 0 {
			continue
		}
		changes := t.changes(event)
		if changes.begun {
			continue
		}
		changes.begun = true
		for _, g := range t.writer.table.Triggers {
			if g.EachRow || g.Timing != syntax.Before {
				continue
			}
			if _, err := t.fireIfEnabled(ctx, t.call(g, event, nil, nil)); err != nil {
				return err
			}
		}
	}
	return nil
}

// End queues the AFTER STATEMENT triggers, in place of any that an earlier part of the statement has
// queued for the table and that have not fired yet.
func (t *Target) End(ctx context.Context) error {
	triggers := t.writer.triggers.afterStatement
	for _, event := range slices.Backward(statementEvents[:]) {
		if t.change.Events&event == 0 || !slices.ContainsFunc(triggers, func(g *trigger) bool { return g.events&event != 0 }) {
			continue
		}
		t.changes(event).ends++
		for _, g := range triggers {
			if err := t.queueIfEnabled(ctx, g, rowChange{event: event}); err != nil {
				return err
			}
		}
	}
	return nil
}

// BeforeTruncate locks a table, fires its BEFORE TRUNCATE triggers, and queues its AFTER TRUNCATE
// triggers for FinishStatement.
func (s *Session) BeforeTruncate(ctx context.Context, table *catalog.Table) error {
	var t Target
	if err := t.Open(ctx, s, table, Change{Events: syntax.OnTruncate}); err != nil {
		return err
	}
	if err := t.Begin(ctx); err != nil {
		return err
	}
	return t.End(ctx)
}

// fireForRow fires a row's BEFORE or INSTEAD OF triggers, until one of them stops the change.
func (t *Target) fireForRow(ctx context.Context, timing syntax.TriggerTiming, event syntax.TriggerEvents, old, row []types.Value) (proceed bool, err error) {
	for _, g := range t.writer.table.Triggers {
		if !g.EachRow || g.Timing != timing {
			continue
		}
		var given []types.Value // kept where the trigger could move the row out of its partition
		if event == syntax.OnInsert && g.Parent != 0 && g.Events&event != 0 {
			given = slices.Clone(row)
		}
		proceed, err := t.fireIfEnabled(ctx, t.call(g, event, old, row))
		if !proceed || err != nil {
			return false, err
		}
		if given != nil && !t.writer.bounds.Admits(row) && !identical(given, row, t.writer.table.LiveSlots()) {
			return false, sqlerr.New(sqlerr.FeatureNotSupported, "moving row to another partition during a BEFORE FOR EACH ROW trigger is not supported").
				WithDetail(`Before executing trigger "%s", the row was to be in partition "%s.%s".`, g.Name, t.writer.table.SchemaName, t.writer.table.Name)
		}
	}
	return true, nil
}

func (t *Target) call(g *catalog.Trigger, event syntax.TriggerEvents, old, row []types.Value) TriggerCall {
	return TriggerCall{Table: t.writer.table, Trigger: g, Event: event, Old: old, New: row}
}

func (t *Target) fireIfEnabled(ctx context.Context, call TriggerCall) (proceed bool, err error) {
	enabled, err := t.enabled(ctx, call)
	if !enabled {
		return err == nil, err
	}
	for _, g := range t.writer.generated {
		if call.Event == syntax.OnUpdate && call.New != nil {
			call.New[g.Slot] = types.Null // It is computed after the triggers, from what they leave.
		}
	}
	return t.writer.session.fire(ctx, call)
}

// enabled reports whether a trigger is to fire for a change. That is decided when the change is made,
// also for a trigger that fires later.
func (t *Target) enabled(ctx context.Context, call TriggerCall) (bool, error) {
	switch {
	case !t.mayFire(call.Trigger, call.Event):
		return false, nil
	case call.Trigger.When == nil:
		return true, nil
	}
	return t.writer.conditionHolds(ctx, call)
}

// mayFire is enabled without the trigger's WHEN condition.
func (t *Target) mayFire(g *catalog.Trigger, event syntax.TriggerEvents) bool {
	if !g.FiresIn(t.writer.session.Replica) || g.Events&event == 0 {
		return false
	}
	return event != syntax.OnUpdate || g.Columns == nil || slices.ContainsFunc(g.Columns, t.assigns)
}

// assigns reports whether an update counts as one of a column. That of a generated column does if one
// of its sources is assigned, or if a BEFORE trigger could assign one.
func (t *Target) assigns(slot int) bool {
	named := func(slot int) bool { return slices.Contains(t.change.Assigned, slot) }
	generated := t.writer.table.Columns[slot].Generated
	if generated == nil || named(slot) {
		return named(slot)
	}
	return t.writer.triggers.beforeRow&syntax.OnUpdate != 0 || slices.ContainsFunc(generated.Columns, named)
}

// rowChange is a change that has been stored. One for a whole statement has only its event.
type rowChange struct {
	event    syntax.TriggerEvents
	old, new []types.Value
	key      []byte // of the new row
	isOwn    bool   // this transaction wrote the old row too
	rekeyed  bool   // the old row had another key
}

// afterRow queues the events that follow from a row's change.
func (t *Target) afterRow(ctx context.Context, change rowChange) error {
	w, s := t.writer, t.writer.session
	if change.new != nil {
		if err := s.showToActions(ctx, w.table, change.key, change.new); err != nil {
			return err
		}
	}
	for _, g := range w.triggers.afterRow {
		switch {
		case g.events&change.event == 0:
		case g.kind == userTrigger:
			if err := t.queueIfEnabled(ctx, g, change); err != nil {
				return err
			}
		case w.table.KeysDisabled || s.Replica:
		case g.kind == parentCheck:
			s.statement.queue().addParentCheck(g, change)
		default:
			s.statement.queue().addForChildren(g, change)
		}
	}
	if s.statement.queue().events.len() == 0 {
		return nil
	}
	return s.charge(ctx)
}

func (t *Target) queueIfEnabled(ctx context.Context, g *trigger, change rowChange) error {
	enabled, err := t.enabled(ctx, t.call(g.user, change.event, change.old, change.new))
	if !enabled {
		return err
	}
	s := t.writer.session
	queued := &queuedCall{call: t.call(g.user, change.event, slices.Clone(change.old), slices.Clone(change.new)), user: s.Catalog.Access.User}
	if !g.user.EachRow || hasTransitionTables(g.user) {
		queued.changes = t.changes(change.event)
		queued.end = queued.changes.ends
	}
	s.statement.queue().add(event{trigger: g, queued: queued})
	return s.charge(ctx)
}

// transitionRowBytes is about what a change takes in the transition tables, beside its values.
const transitionRowBytes = 128

func (t *Target) captures(event syntax.TriggerEvents) bool {
	return t.writer.triggers.transitions&event != 0
}

// capture adds a change to the transition tables, if a trigger has any. Rows are in the root's form.
func (t *Target) capture(ctx context.Context, event syntax.TriggerEvents, old, row []types.Value) error {
	if !t.captures(event) {
		return nil
	}
	table := t.writer.table
	rowType, err := t.writer.session.Catalog.StoredType(table.RowType, types.NoMod)
	if err != nil {
		return err
	}
	changes := t.changes(event)
	if old != nil {
		changes.old = append(changes.old, RowValue(table, rowType, old))
	}
	if row != nil {
		changes.new = append(changes.new, RowValue(table, rowType, row))
	}
	s := t.writer.session
	s.statement.queue().transitionBytes += transitionRowBytes + rowBytes(old) + rowBytes(row)
	return s.charge(ctx)
}

func (t *Target) changes(event syntax.TriggerEvents) *tableChanges {
	return t.writer.session.statement.queue().changesOf(t.writer.table.ID, event)
}

package table

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// TriggerCall is one firing of a trigger. Old and New are nil where the event
// has no such row.
type TriggerCall struct {
	Table    *catalog.Table
	Trigger  *catalog.Trigger
	Event    syntax.TriggerEvents
	Old, New []types.Value
}

// TriggerRunner runs triggers' conditions and functions.
type TriggerRunner interface {
	// Fire runs a trigger. A BEFORE trigger may change call.New in place, or
	// stop the change of the row by returning false.
	Fire(ctx context.Context, call TriggerCall) (proceed bool, err error)
}

func (w *Writer) fires(t *catalog.Trigger, timing syntax.TriggerTiming, event syntax.TriggerEvents) bool {
	if t.Disabled || t.Timing != timing || t.Events&event == 0 {
		return false
	}
	return event != syntax.OnUpdate || t.Columns == nil || w.assigned == nil ||
		slices.ContainsFunc(t.Columns, func(slot int) bool { return slices.Contains(w.assigned, slot) })
}

// Announce says what the statement will do to the table, and which slots it
// sets in an update. It fires the BEFORE triggers for the whole statement, and
// queues the AFTER ones.
func (w *Writer) Announce(ctx context.Context, event syntax.TriggerEvents, assigned []int) error {
	if event == syntax.OnUpdate {
		w.assigned = assigned
	}
	for _, t := range w.table.Triggers {
		call := TriggerCall{Table: w.table, Trigger: t, Event: event}
		if t.EachRow {
			continue
		}
		if w.fires(t, syntax.After, event) {
			w.session.statement.triggers = append(w.session.statement.triggers, call)
		} else if w.fires(t, syntax.Before, event) {
			if _, err := w.session.fire(ctx, call); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) beforeRow(ctx context.Context, event syntax.TriggerEvents, old, row []types.Value) (proceed bool, err error) {
	for _, t := range w.table.Triggers {
		if t.EachRow && w.fires(t, syntax.Before, event) {
			if proceed, err := w.session.fire(ctx, TriggerCall{w.table, t, event, old, row}); !proceed || err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

func (w *Writer) afterRow(event syntax.TriggerEvents, old, row []types.Value) {
	for _, t := range w.table.Triggers {
		if t.EachRow && w.fires(t, syntax.After, event) {
			call := TriggerCall{w.table, t, event, slices.Clone(old), slices.Clone(row)}
			w.session.statement.triggers = append(w.session.statement.triggers, call)
		}
	}
}

func (s *Session) fire(ctx context.Context, call TriggerCall) (proceed bool, err error) {
	err = s.Nested(ctx, func() error {
		proceed, err = s.Triggers.Fire(ctx, call)
		return err
	})
	return proceed, err
}

// fireQueued fires the AFTER triggers: those for rows, then those for the statement.
func (s *Session) fireQueued(ctx context.Context) error {
	calls := s.statement.triggers
	s.statement = obligations{}
	for _, forRows := range []bool{true, false} {
		for _, call := range calls {
			if call.Trigger.EachRow != forRows {
				continue
			}
			if _, err := s.fire(ctx, call); err != nil {
				return err
			}
		}
	}
	return nil
}

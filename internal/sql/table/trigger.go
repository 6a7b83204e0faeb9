package table

import (
	"cmp"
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
	// Changed holds all the rows of the event, for a trigger that has transition tables.
	Changed *Transition
	// user is who made the change. A trigger that fires later must not get the rights of another.
	user catalog.RoleID
}

// Transition holds the rows that a statement has changed, as they were and as they are.
type Transition struct{ Old, New [][]types.Value }

type transitionKey struct {
	table catalog.ID
	event syntax.TriggerEvents
}

// transition returns where the statement's rows gather for a trigger, or nil if it wants none.
func (w *Writer) transition(t *catalog.Trigger, event syntax.TriggerEvents) *Transition {
	if t.OldTable == "" && t.NewTable == "" {
		return nil
	}
	s, key := &w.session.statement, transitionKey{w.table.ID, event}
	if s.transitions == nil {
		s.transitions = make(map[transitionKey]*Transition)
	}
	if s.transitions[key] == nil {
		s.transitions[key] = new(Transition)
	}
	return s.transitions[key]
}

// ViewWriter writes to a view through its INSTEAD OF triggers.
type ViewWriter struct{ *Writer }

func (w ViewWriter) Insert(ctx context.Context, row []types.Value) (bool, error) {
	return w.instead(ctx, syntax.OnInsert, nil, row)
}

func (w ViewWriter) Update(ctx context.Context, _ []byte, old, row []types.Value) (bool, error) {
	return w.instead(ctx, syntax.OnUpdate, old, row)
}

func (w ViewWriter) Delete(ctx context.Context, _ []byte, old []types.Value) (bool, error) {
	return w.instead(ctx, syntax.OnDelete, old, nil)
}

func (w ViewWriter) instead(ctx context.Context, event syntax.TriggerEvents, old, row []types.Value) (bool, error) {
	return w.fireForRow(ctx, syntax.InsteadOf, event, old, row)
}

// TriggerRunner runs triggers' conditions and functions.
type TriggerRunner interface {
	// Fire runs a trigger. A BEFORE trigger may change call.New in place, or
	// stop the change of the row by returning false.
	Fire(ctx context.Context, call TriggerCall) (proceed bool, err error)
}

func (w *Writer) fires(t *catalog.Trigger, timing syntax.TriggerTiming, event syntax.TriggerEvents) bool {
	if t.Disabled || w.session.Replica || t.Timing != timing || t.Events&event == 0 {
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
		call := TriggerCall{Table: w.table, Trigger: t, Event: event, user: w.session.Catalog.User}
		if t.EachRow {
			continue
		}
		if w.fires(t, syntax.After, event) {
			call.Changed = w.transition(t, event)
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
	return w.fireForRow(ctx, syntax.Before, event, old, row)
}

func (w *Writer) fireForRow(ctx context.Context, timing syntax.TriggerTiming, event syntax.TriggerEvents, old, row []types.Value) (proceed bool, err error) {
	for _, t := range w.table.Triggers {
		if t.EachRow && w.fires(t, timing, event) {
			if proceed, err := w.session.fire(ctx, TriggerCall{w.table, t, event, old, row, nil, w.session.Catalog.User}); !proceed || err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

func (w *Writer) afterRow(event syntax.TriggerEvents, old, row []types.Value) {
	var changed *Transition
	for _, t := range w.table.Triggers {
		if !w.fires(t, syntax.After, event) {
			continue
		}
		changed = cmp.Or(changed, w.transition(t, event))
		if t.EachRow {
			call := TriggerCall{w.table, t, event, slices.Clone(old), slices.Clone(row), changed, w.session.Catalog.User}
			w.session.statement.triggers = append(w.session.statement.triggers, call)
		}
	}
	if changed != nil {
		changed.Old, changed.New = append(changed.Old, slices.Clone(old)), append(changed.New, slices.Clone(row))
	}
}

func (s *Session) fire(ctx context.Context, call TriggerCall) (proceed bool, err error) {
	if call.user != s.Catalog.User {
		defer s.Catalog.As(call.user)()
	}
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
			if g := call.Trigger; g.EachRow != forRows {
				continue
			} else if s.deferred.postpones(catalog.Constraint{ID: g.ID, Deferral: g.Deferral}) {
				s.deferred.triggers = append(s.deferred.triggers, call)
				continue
			}
			if _, err := s.fire(ctx, call); err != nil {
				return err
			}
		}
	}
	return nil
}

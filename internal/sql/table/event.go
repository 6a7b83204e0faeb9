package table

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// All that follows a change goes through one queue for each statement: users' AFTER triggers, the
// checks and actions of foreign keys, and the checks of deferrable keys. Events fire in the order in
// which they were queued, and an action adds its own to the end. So after
//
//	DELETE FROM parent            -- two rows, with ON DELETE CASCADE and a trigger t on both tables
//
// they fire as: cascade 1, t on parent 1, cascade 2, t on parent 2, and then t on each child.
//
// Firing events one at a time would cost a round trip to the leader for each, and without an index a
// scan of the child table for each. So the first event of a constraint looks ahead for all the others
// of its group, as far as memory allows. A check that passes then stays passed, because any change that could break it queues
// a check of its own. One that fails is made again in its turn, since a trigger may yet repair it.

// event is one firing of a trigger that is still to come.
type event struct {
	trigger *trigger
	queued  *queuedCall // for a user's trigger

	// These are for a constraint.
	values []types.Value // of its columns
	key    []byte        // of the child, for a parentCheck
	parent []types.Value // the parent's new row, for an action on update
	passed bool          // a check that has been made ahead of its turn
}

// queuedCall is a call of a user's trigger that waits in a queue.
type queuedCall struct {
	call TriggerCall
	// user is who made the change. A trigger that fires later must not get the rights of another.
	user catalog.RoleID
	// changes is set for a statement trigger, and for any that has transition tables.
	changes *tableChanges
	end     int // changes.ends when it was queued
}

// tableChanges is what a statement, with the actions of its foreign keys, has done to one table by one
// kind of change.
type tableChanges struct {
	old, new []types.Value // the transition tables
	begun    bool          // the BEFORE STATEMENT triggers have fired
	// ends counts the times that the AFTER STATEMENT triggers were queued. Only the last time counts.
	ends int
	// closed is set once a trigger has seen the transition tables. Later changes start a new set.
	closed bool
}

type tableEvent struct {
	table catalog.ID
	event syntax.TriggerEvents
}

// eventQueue holds the events of a statement.
type eventQueue struct {
	events  eventList
	changes map[tableEvent]*tableChanges
	// checkedEarly is how many of the recent events checkParentsEarly has seen.
	checkedEarly int
	// memory is for the recent events, and for the transitionBytes of changes.
	memory          memory.Reservation
	transitionBytes int
}

func (q *eventQueue) add(e event) { q.events.add(e) }

func (q *eventQueue) changesOf(table catalog.ID, event syntax.TriggerEvents) *tableChanges {
	key := tableEvent{table, event}
	changes := q.changes[key]
	if changes == nil || changes.closed {
		if q.changes == nil {
			q.changes = map[tableEvent]*tableChanges{}
		}
		changes = new(tableChanges)
		q.changes[key] = changes
	}
	return changes
}

// addParentCheck queues the check of a child that has been stored, unless it needs none.
func (q *eventQueue) addParentCheck(g *trigger, change rowChange) {
	// A child that keeps its parent needs no check. But if this transaction wrote it, a check may still
	// be pending, which looks for the child under its old key and would take it for deleted. PostgreSQL
	// checks all such rows again, which shows where the key is NOT VALID.
	checksAgain := change.isOwn && (change.rekeyed || g.foreignKey.NotValid)
	isNull := func(slot int) bool { return change.new[slot].IsNull() }
	mayMixNulls := g.foreignKey.MatchFull && slices.ContainsFunc(g.foreignKey.Columns, isNull)
	if change.old != nil && !checksAgain && !mayMixNulls && !differ(change.old, change.new, g.foreignKey.Columns) {
		return
	}
	values := pick(change.new, g.foreignKey.Columns)
	if needsParent(g.foreignKey, values) {
		q.add(event{trigger: g, values: values, key: change.key})
	}
}

// addForChildren queues a check or an action for the children of a parent that has been updated or
// deleted. A key that is equal but looks different, as 1.0 and 1.00 do, has changed.
func (q *eventQueue) addForChildren(g *trigger, change rowChange) {
	slots := g.foreignKey.ParentColumns
	if change.new != nil && identical(change.old, change.new, slots) {
		return
	}
	e := event{trigger: g, values: pick(change.old, slots)}
	if slices.ContainsFunc(e.values, types.Value.IsNull) {
		return
	}
	if g.kind == referentialAction {
		e.parent = slices.Clone(change.new)
	}
	q.add(e)
}

// QueuesValues reports whether an insert into a table may keep some values of its row until a later event.
func QueuesValues(t *catalog.Table) bool {
	checksKeysLater := func(x *catalog.Index) bool { return x.Deferrable || x.Exclusion != nil }
	return len(t.Triggers) > 0 || len(t.ForeignKeys) > 0 || t.Partitioning != nil || slices.ContainsFunc(t.Indexes, checksKeysLater)
}

// queueKeyCheck queues the check of a key of a deferrable or EXCLUDE constraint. It keeps values.
func (w *Writer) queueKeyCheck(x *catalog.Index, values []types.Value) {
	set := &w.triggers
	g := set.keyChecks[x.Constraint]
	if g == nil {
		g = &trigger{kind: keyCheck, table: w.table.ID, id: x.Constraint, deferral: w.constraints[x.Constraint].Deferral}
		for _, k := range x.Keys {
			g.valueTypes = append(g.valueTypes, k.Type)
		}
		if set.keyChecks == nil {
			set.keyChecks = map[catalog.ID]*trigger{}
		}
		set.keyChecks[g.id] = g
	}
	w.session.statement.queue().add(event{trigger: g, values: values})
}

// FinishStatement stores the rows that are batched, and fires the statement's events. Those of deferred
// constraints are left for the commit.
func (s *Session) FinishStatement(ctx context.Context) error {
	q := s.statement.queue()
	for {
		if err := s.Flush(ctx); err != nil {
			return err
		}
		if q.events.len() == 0 {
			return nil
		}
		queued := q.events
		q.events = eventList{}
		q.checkedEarly = 0
		if err := s.eachRound(ctx, &queued, func(round []event) error { return s.Deferred.fireOrPostpone(ctx, round) }); err != nil {
			return err
		}
	}
}

// eventGroup is the events of one constraint's trigger, in one round of firing.
type eventGroup struct {
	events []*event
	fired  int
	action *action // once it has begun
}

func groupEvents(events []event, groups map[*trigger]*eventGroup) {
	for i := range events {
		e := &events[i]
		if e.trigger.kind == userTrigger {
			continue
		}
		if groups[e.trigger] == nil {
			groups[e.trigger] = new(eventGroup)
		}
		group := groups[e.trigger]
		group.events = append(group.events, e)
	}
}

// fireEvents fires some events in their order.
func (s *Session) fireEvents(ctx context.Context, events []event) error {
	groups := map[*trigger]*eventGroup{}
	groupEvents(events, groups)
	outerActions := len(s.actions)
	defer func() {
		for _, a := range s.actions[outerActions:] {
			a.children.free()
		}
		s.actions = slices.Delete(s.actions, outerActions, len(s.actions))
	}()
	for i := range events {
		err := cpu.Check(ctx)
		switch e := &events[i]; {
		case err != nil:
		case e.trigger.kind == userTrigger:
			err = s.fireQueued(ctx, e.queued)
		case e.trigger.kind == referentialAction:
			err = s.actOnNext(ctx, groups[e.trigger])
		default:
			err = s.checkNext(ctx, groups[e.trigger])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) fireQueued(ctx context.Context, queued *queuedCall) error {
	call, changes := queued.call, queued.changes
	if !call.Trigger.EachRow && queued.end != changes.ends {
		return nil
	}
	if hasTransitionTables(call.Trigger) {
		changes.closed = true
		call.OldRows = changes.old
		call.NewRows = changes.new
	}
	if queued.user != s.Catalog.Access.User {
		defer s.Catalog.Access.As(queued.user)()
	}
	_, err := s.fire(ctx, call)
	return err
}

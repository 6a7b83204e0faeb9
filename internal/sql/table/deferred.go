package table

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// allConstraints stands for ALL among the modes of SET CONSTRAINTS.
const allConstraints catalog.ID = 0

// deferred holds the events that wait for the commit. A Savepoint shares its list and its map, so they are
// appended to or replaced, and never changed.
type deferred struct {
	events *eventList          // may be nil
	modes  map[catalog.ID]bool // whether SET CONSTRAINTS has deferred a constraint
}

func (d *deferred) postpones(g *trigger) bool {
	if !g.deferral.Deferrable {
		return false
	}
	for _, id := range [...]catalog.ID{g.id, allConstraints} {
		if late, set := d.modes[id]; set {
			return late
		}
	}
	return g.deferral.InitiallyDeferred
}

func (s *Session) postpone(e event) error {
	if s.deferred.events == nil {
		s.deferred.events = new(eventList)
	}
	s.deferred.events.add(e)
	return s.deferred.events.spillIfFull(s.Txn)
}

// fireOrPostpone fires the events that need not wait for the commit. It overwrites its argument.
func (s *Session) fireOrPostpone(ctx context.Context, events []event) error {
	immediate := events[:0]
	for _, e := range events {
		if !s.deferred.postpones(e.trigger) {
			immediate = append(immediate, e)
		} else if err := s.postpone(e); err != nil {
			return err
		}
	}
	return s.fireEvents(ctx, immediate)
}

// HasDeferredEvents reports whether FireDeferred has anything to do.
func (s *Session) HasDeferredEvents() bool { return s.deferred.events.len() > 0 }

// FireDeferred fires the events that have waited for the commit, and those that they defer in turn.
func (s *Session) FireDeferred(ctx context.Context) error {
	for s.HasDeferredEvents() {
		if err := s.takeDeferred(ctx, s.fireEvents); err != nil {
			return err
		}
	}
	return nil
}

// takeDeferred empties the list of deferred events, and hands them on without those of triggers that
// have been dropped since. The others get the names that their triggers and tables have now.
func (s *Session) takeDeferred(ctx context.Context, use func(context.Context, []event) error) error {
	waiting := s.deferred.events
	s.deferred.events = nil
	return s.eachRound(ctx, waiting, func(round []event) error {
		events := round[:0]
		for _, e := range round {
			if e.trigger.kind == userTrigger {
				t, err := s.latestTable(e.trigger.table)
				if err != nil {
					return err
				}
				e.queued = e.queued.on(t)
				if e.queued == nil {
					continue
				}
			}
			events = append(events, e)
		}
		return use(ctx, events)
	})
}

// on returns the call for a newer descriptor of its table, or nil if the table or the trigger is gone.
// Its rows still fit, since a table with deferred events cannot be altered.
func (q *queuedCall) on(t *catalog.Table) *queuedCall {
	if t == nil {
		return nil
	}
	if t == q.call.Table {
		return q
	}
	i := slices.IndexFunc(t.Triggers, func(g *catalog.Trigger) bool { return g.ID == q.call.Trigger.ID })
	if i < 0 {
		return nil
	}
	renamed := *q
	renamed.call.Table = t
	renamed.call.Trigger = t.Triggers[i]
	return &renamed
}

// SetConstraints runs SET CONSTRAINTS. The events that it no longer postpones fire at once.
func (s *Session) SetConstraints(ctx context.Context, stmt *syntax.SetConstraints) error {
	modes := make(map[catalog.ID]bool)
	if stmt.Names == nil {
		modes[allConstraints] = stmt.Deferred
	} else {
		maps.Copy(modes, s.deferred.modes)
	}
	for _, name := range stmt.Names {
		constraints, err := s.Catalog.Names.Constraints(name)
		if err != nil {
			return err
		}
		for _, k := range constraints {
			if !k.Deferrable && stmt.Deferred {
				return sqlerr.New(sqlerr.WrongObjectType, `constraint "%s" is not deferrable`, k.Name)
			}
			modes[k.ID] = stmt.Deferred
		}
	}
	s.deferred.modes = modes
	if stmt.Deferred {
		return nil
	}
	return s.takeDeferred(ctx, s.fireOrPostpone)
}

// CheckKeysEarly makes the deferred checks of a table's unique keys and EXCLUDE constraints now, and
// forgets them if all pass. Each new key waits for such a check, where PostgreSQL defers only those that
// have met a conflict. So without this, any insert would keep DDL from the table until the commit.
func (s *Session) CheckKeysEarly(ctx context.Context, table catalog.ID) error {
	isCheck := func(g *trigger) bool { return g.kind == keyCheck && g.table == table }
	if !s.deferred.events.has(isCheck) {
		return nil
	}
	others := new(eventList)
	err := s.eachRound(ctx, s.deferred.events, func(round []event) error {
		checks := round[:0]
		for _, e := range round {
			if isCheck(e.trigger) {
				checks = append(checks, e)
			} else {
				others.add(e)
			}
		}
		return cmp.Or(others.spillIfFull(s.Txn), s.fireEvents(ctx, checks))
	})
	if code := sqlerr.CodeOf(err); code == sqlerr.UniqueViolation || code == sqlerr.ExclusionViolation {
		return nil
	}
	if err == nil {
		s.deferred.events = others
	}
	return err
}

// HasDeferred reports whether events of changes to a table wait for the commit.
func (s *Session) HasDeferred(table catalog.ID) bool {
	return s.deferred.events.has(func(g *trigger) bool { return g.firesOn() == table })
}

// firesOn returns the table whose changes fire the trigger.
func (g *trigger) firesOn() catalog.ID {
	if g.foreignKey != nil && g.kind != parentCheck {
		return g.foreignKey.Parent
	}
	return g.table
}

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

// Deferred holds a transaction's events that wait for the commit. A Savepoint shares its list and its map,
// so they are appended to or replaced, and never changed.
type Deferred struct {
	session *Session
	events  *eventList          // may be nil
	modes   map[catalog.ID]bool // whether SET CONSTRAINTS has deferred a constraint
}

func (d *Deferred) postpones(g *trigger) bool {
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

func (d *Deferred) postpone(e event) error {
	if d.events == nil {
		d.events = new(eventList)
	}
	d.events.add(e)
	return d.events.spillIfFull(d.session.Txn)
}

// fireOrPostpone fires the events that need not wait for the commit. It overwrites its argument.
func (d *Deferred) fireOrPostpone(ctx context.Context, events []event) error {
	immediate := events[:0]
	for _, e := range events {
		if !d.postpones(e.trigger) {
			immediate = append(immediate, e)
		} else if err := d.postpone(e); err != nil {
			return err
		}
	}
	return d.session.fireEvents(ctx, immediate)
}

// HasEvents reports whether Fire has anything to do.
func (d *Deferred) HasEvents() bool { return d.events.len() > 0 }

// Fire fires the events that have waited for the commit, and those that they defer in turn.
func (d *Deferred) Fire(ctx context.Context) error {
	for d.HasEvents() {
		if err := d.take(ctx, d.session.fireEvents); err != nil {
			return err
		}
	}
	return nil
}

// take empties the list of deferred events, and hands them on without those of triggers that
// have been dropped since. The others get the names that their triggers and tables have now.
func (d *Deferred) take(ctx context.Context, use func(context.Context, []event) error) error {
	waiting := d.events
	d.events = nil
	return d.session.eachRound(ctx, waiting, func(round []event) error {
		events := round[:0]
		for _, e := range round {
			if e.trigger.kind == userTrigger {
				t, err := d.session.latestTable(e.trigger.table)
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
func (d *Deferred) SetConstraints(ctx context.Context, stmt *syntax.SetConstraints) error {
	modes := make(map[catalog.ID]bool)
	if stmt.Names == nil {
		modes[allConstraints] = stmt.Deferred
	} else {
		maps.Copy(modes, d.modes)
	}
	for _, name := range stmt.Names {
		constraints, err := d.session.Catalog.Names.Constraints(name)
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
	d.modes = modes
	if stmt.Deferred {
		return nil
	}
	return d.take(ctx, d.fireOrPostpone)
}

// CheckKeysEarly makes the deferred checks of a table's unique keys and EXCLUDE constraints now, and
// forgets them if all pass. Each new key waits for such a check, where PostgreSQL defers only those that
// have met a conflict. So without this, any insert would keep DDL from the table until the commit.
func (d *Deferred) CheckKeysEarly(ctx context.Context, table catalog.ID) error {
	isCheck := func(g *trigger) bool { return g.kind == keyCheck && g.table == table }
	if !d.events.has(isCheck) {
		return nil
	}
	others := new(eventList)
	err := d.session.eachRound(ctx, d.events, func(round []event) error {
		checks := round[:0]
		for _, e := range round {
			if isCheck(e.trigger) {
				checks = append(checks, e)
			} else {
				others.add(e)
			}
		}
		return cmp.Or(others.spillIfFull(d.session.Txn), d.session.fireEvents(ctx, checks))
	})
	if code := sqlerr.CodeOf(err); code == sqlerr.UniqueViolation || code == sqlerr.ExclusionViolation {
		return nil
	}
	if err == nil {
		d.events = others
	}
	return err
}

// HasEventsOf reports whether events of changes to a table wait for the commit.
func (d *Deferred) HasEventsOf(table catalog.ID) bool {
	return d.events.has(func(g *trigger) bool { return g.firesOn() == table })
}

// firesOn returns the table whose changes fire the trigger.
func (g *trigger) firesOn() catalog.ID {
	if g.foreignKey != nil && g.kind != parentCheck {
		return g.foreignKey.Parent
	}
	return g.table
}

package table

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// openConstraint locks the table of a constraint's trigger, and returns its writer and the constraint
// as they are now. The writer is nil if either has been dropped.
func (s *Session) openConstraint(ctx context.Context, g *trigger, mode lockmgr.Mode) (*Writer, catalog.Constraint, error) {
	w, err := s.lockRelated(ctx, g.table, mode)
	if w == nil || err != nil {
		return nil, catalog.Constraint{}, err
	}
	k, exists := w.constraints[g.id]
	if !exists {
		return nil, k, nil
	}
	return w, k, nil
}

// checkNext makes the next check of a group. The first looks ahead at all the others.
func (s *Session) checkNext(ctx context.Context, group *eventGroup) error {
	batch := group.events[group.fired:]
	if group.fired > 0 {
		batch = batch[:1]
	}
	group.fired++
	e := batch[0]
	if e.passed {
		return nil
	}
	w, k, err := s.openConstraint(ctx, e.trigger, lockmgr.RowShare)
	if w == nil {
		return err
	}
	if e.trigger.kind == keyCheck {
		return w.checkKeysAhead(ctx, k, batch)
	}
	fk, err := w.openForeignKey(ctx, k.ForeignKey)
	if err != nil {
		return err
	}
	if e.trigger.kind == parentCheck {
		return fk.checkParents(ctx, batch)
	}
	return fk.checkChildren(ctx, batch, e.trigger.kind == restrictCheck)
}

// checkKeysAhead refuses the first event's key if it has a conflict. If no key has one, all have passed.
func (w *Writer) checkKeysAhead(ctx context.Context, k catalog.Constraint, batch []*event) error {
	check := w.checkUnique
	if k.Kind == syntax.Exclude {
		check = w.checkExclusion
	}
	keys := make([][]types.Value, len(batch))
	for i, e := range batch {
		keys[i] = e.values
	}
	err := check(ctx, k.Index, keys)
	if code := sqlerr.CodeOf(err); code == sqlerr.UniqueViolation || code == sqlerr.ExclusionViolation {
		return check(ctx, k.Index, keys[:1])
	}
	for _, e := range batch {
		e.passed = err == nil
	}
	return err
}

func (w *Writer) checkUnique(ctx context.Context, x *catalog.Index, keys [][]types.Value) error {
	s := w.session
	scanner := NewScanner(w.table, x, nil)
	for chunk := range slices.Chunk(keys, maxBatchLocks) {
		locks := make([]lockmgr.Lock, len(chunk))
		for i, values := range chunk {
			locks[i] = w.keyLockOn(w.keep(w.prefix(&index{Index: x, values: values})))
		}
		if err := s.Lock(ctx, lockmgr.Wait, locks...); err != nil {
			return err
		}
		for _, values := range chunk {
			count := 0
			err := scanner.Each(ctx, s.Txn.Latest(), values, func([]byte, []types.Value) error {
				count++
				if count > 1 {
					return w.uniqueViolation(x, values)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// flushIfFull bounds what a long run of inserts keeps in memory.
func (s *Session) flushIfFull(ctx context.Context) error {
	q := s.statement.queue()
	if !s.batch.full() && len(q.events.recent)-q.checkedEarly < maxBatchLocks {
		return nil
	}
	if err := s.Flush(ctx); err != nil {
		return err
	}
	return s.checkParentsEarly(ctx, q)
}

// checkParentsEarly drops the queued checks of children whose parents exist already.
func (s *Session) checkParentsEarly(ctx context.Context, q *eventQueue) error {
	recent := q.events.recent[q.checkedEarly:]
	groups := map[*trigger]*eventGroup{}
	groupEvents(recent, groups)
	for g, group := range groups {
		if g.kind != parentCheck {
			continue
		}
		w, k, err := s.openConstraint(ctx, g, lockmgr.RowShare)
		if w == nil {
			return err
		}
		fk, err := w.openForeignKey(ctx, k.ForeignKey)
		if err != nil {
			return err
		}
		if err := fk.lockParents(ctx, group.events); err != nil {
			return err
		}
	}
	q.events.dropRecent(q.checkedEarly, func(e event) bool { return e.passed })
	q.checkedEarly = len(q.events.recent)
	return nil
}

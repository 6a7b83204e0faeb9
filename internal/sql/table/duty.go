package table

import (
	"context"
	"maps"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A duty is what one constraint requires after rows have changed. It names
// things by ID, because DDL may come between the change and a deferred check.
type duty struct {
	kind       dutyKind
	table      catalog.ID // that has the constraint
	constraint catalog.ID
}

// Duties are done in the order of their kinds, so that a check sees what all
// the actions have done.
type dutyKind uint8

const (
	actOnDelete dutyKind = iota // follow a parent that is gone
	actOnUpdate                 // follow a parent whose key has changed
	checkUnique
	checkChildren // no child may refer to a key that is gone
	checkParent   // a child's parent must exist
)

// item is one row's part in a duty.
type item struct {
	values []types.Value // of the constraint's columns
	key    []byte        // the child's, for checkParent
	parent []types.Value // the parent's new row, for actOnUpdate
}

type task struct {
	duty
	items   []item
	retried int // how many items settleEarly has already tried
}

// obligations are what a statement must do before it ends.
type obligations struct {
	tasks       []*task
	recent      int // parents to check that were added since settleEarly
	triggers    []TriggerCall
	transitions map[transitionKey]*Transition
}

// deferred is what a commit must do. A Mark shares its slice and its map, so
// they are appended to or replaced, never changed.
type deferred struct {
	tasks    []*task
	triggers []TriggerCall
	modes    map[catalog.ID]bool // from SET CONSTRAINTS; ID 0 stands for ALL
}

func (d *deferred) postpones(k catalog.Constraint) bool {
	for _, id := range []catalog.ID{k.ID, 0} {
		if late, set := d.modes[id]; set {
			return late && k.Deferrable
		}
	}
	return k.InitiallyDeferred
}

func (s *Session) owe(d duty, it item) {
	tasks := s.statement.tasks
	i := slices.IndexFunc(tasks, func(t *task) bool { return t.duty == d })
	if i < 0 {
		i, s.statement.tasks = len(tasks), append(tasks, &task{duty: d})
	}
	s.statement.tasks[i].items = append(s.statement.tasks[i].items, it)
}

// FinishStatement stores what is queued, checks and acts on foreign keys, and
// fires AFTER triggers.
func (s *Session) FinishStatement(ctx context.Context) error {
	for {
		if err := s.Flush(ctx); err != nil {
			return err
		}
		if len(s.statement.tasks) == 0 {
			return s.fireQueued(ctx)
		}
		next := slices.MinFunc(s.statement.tasks, func(a, b *task) int { return int(a.kind) - int(b.kind) })
		s.statement.tasks = slices.DeleteFunc(s.statement.tasks, func(t *task) bool { return t == next })
		if err := s.perform(ctx, next); err != nil {
			return err
		}
	}
}

// Nested runs statements in the middle of another, as a function does. They
// see its rows, and leave its obligations for it to finish.
func (s *Session) Nested(ctx context.Context, run func() error) error {
	if err := s.Flush(ctx); err != nil {
		return err
	}
	outer := s.statement
	s.statement = obligations{}
	defer func() { s.statement, s.nestedSinceLock = outer, true }()
	return run()
}

// open returns the writer and the constraint of a duty. The writer is nil if
// either has been dropped.
func (s *Session) open(ctx context.Context, d duty) (*Writer, catalog.Constraint, error) {
	mode := lockmgr.RowShare
	if d.kind <= actOnUpdate {
		mode = lockmgr.RowExclusive
	}
	w, err := s.lockRelated(ctx, d.table, mode)
	if w != nil && err == nil {
		if k, ok := w.constraints[d.constraint]; ok {
			return w, k, nil
		}
	}
	return nil, catalog.Constraint{}, err
}

func (s *Session) perform(ctx context.Context, t *task) error {
	w, k, err := s.open(ctx, t.duty)
	switch {
	case w == nil:
		return err
	case t.kind <= actOnUpdate:
		return w.followParents(ctx, k.ForeignKey, t)
	case s.deferred.postpones(k):
		s.deferred.tasks = append(s.deferred.tasks, t)
		return nil
	case t.kind == checkUnique && k.Kind == syntax.Exclude:
		return w.checkExclusion(ctx, k.Index, t.items)
	case t.kind == checkUnique:
		return w.checkUnique(ctx, k.Index, t.items)
	case t.kind == checkChildren:
		return w.checkChildren(ctx, k.ForeignKey, t.items)
	}
	return w.checkParents(ctx, k.ForeignKey, t.items)
}

// settleEarly forgets the children whose parents exist already, so that a bulk
// load does not pile up checks.
func (s *Session) settleEarly(ctx context.Context) error {
	s.statement.recent = 0
	for _, t := range s.statement.tasks {
		if t.kind != checkParent {
			continue
		}
		w, k, err := s.open(ctx, t.duty)
		if w == nil {
			return err
		}
		orphans, err := w.lockParents(ctx, k.ForeignKey, t.items[t.retried:])
		if err != nil {
			return err
		}
		t.items = append(t.items[:t.retried], orphans...)
		t.retried = len(t.items)
	}
	return nil
}

func (w *Writer) checkUnique(ctx context.Context, x *catalog.Index, items []item) error {
	s := w.session
	scanner := NewScanner(w.table, x, nil)
	for chunk := range slices.Chunk(items, maxBatchLocks) {
		locks := make([]lockmgr.Lock, len(chunk))
		for i, it := range chunk {
			locks[i] = w.lockOn(w.keep(w.prefix(&index{Index: x, values: it.values})), keyLock)
		}
		if err := s.Lock(ctx, lockmgr.Wait, locks...); err != nil {
			return err
		}
		for _, it := range chunk {
			count := 0
			err := scanner.Each(ctx, s.Txn.Latest(), it.values, func([]byte, []types.Value) error {
				if count++; count > 1 {
					return w.uniqueViolation(x, it.values)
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

// BeforeCommit checks the constraints that were deferred.
func (s *Session) BeforeCommit(ctx context.Context) error {
	if len(s.deferred.tasks) == 0 && len(s.deferred.triggers) == 0 {
		return nil
	}
	return s.setModes(ctx, map[catalog.ID]bool{0: false})
}

// SetConstraints runs SET CONSTRAINTS.
func (s *Session) SetConstraints(ctx context.Context, stmt *syntax.SetConstraints) error {
	modes := make(map[catalog.ID]bool)
	if stmt.Names == nil {
		modes[0] = stmt.Deferred
	} else {
		maps.Copy(modes, s.deferred.modes)
	}
	for _, name := range stmt.Names {
		constraints, err := s.Catalog.Constraints(name)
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
	return s.setModes(ctx, modes)
}

// setModes does the deferred duties that the new modes no longer postpone.
func (s *Session) setModes(ctx context.Context, modes map[catalog.ID]bool) error {
	tasks := s.deferred.tasks
	s.statement.triggers = append(s.statement.triggers, s.deferred.triggers...)
	s.deferred = deferred{modes: modes}
	for _, t := range tasks {
		if err := s.perform(ctx, t); err != nil {
			return err
		}
	}
	return s.fireQueued(ctx)
}

// HasDeferred reports whether checks of a table's constraints await the commit.
func (s *Session) HasDeferred(table catalog.ID) bool {
	return slices.ContainsFunc(s.deferred.tasks, func(t *task) bool { return t.table == table && t.kind != checkChildren }) ||
		slices.ContainsFunc(s.deferred.triggers, func(call TriggerCall) bool { return call.Table.ID == table })
}

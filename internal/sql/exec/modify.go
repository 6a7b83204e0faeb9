package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// modify runs INSERT, UPDATE, DELETE and MERGE.
//
// It finds rows in the statement's snapshot, and locks each before it changes
// it. If another transaction has changed the row in between, the conditions are
// tested again on the newest version, and that is the one that is changed.
type modify struct {
	m       *machine
	op      *bind.Modify
	input   operator
	actions []action
	// onConflict is what an upsert does to the row that is in the way.
	onConflict *action
	locker     *rowLocker
	recheck    func() bool
	checks     []func() bool // for op.Checks
	// repeats is set if the statement could reach a row that it has already written.
	repeats bool

	old, new, result, excluded []types.Value

	target table.Target
	writer rowWriter // target, unless the table is etcd.kv
	// ended is set once the last row has been written.
	ended bool
	// changed counts the rows written, and grown those inserted less those deleted, for the statistics.
	changed, grown int64
	// unmatched is set when a MERGE's source row has lost its match and is still to be handled.
	unmatched bool
}

type action struct {
	bind.Action
	applies func() bool
	set     assignments
}

var triggerEvents = map[syntax.MergeAction]syntax.TriggerEvents{
	syntax.MergeInsert: syntax.OnInsert, syntax.MergeUpdate: syntax.OnUpdate, syntax.MergeDelete: syntax.OnDelete,
}

var actionNames = [...]string{syntax.MergeInsert: "INSERT", syntax.MergeUpdate: "UPDATE", syntax.MergeDelete: "DELETE"}

func (c *compiler) modify(n *plan.Node, op *bind.Modify, needed bind.ColumnSet) operator {
	o := &modify{
		m: c.machine, op: op, recheck: c.recheck(op.Recheck), repeats: op.Repeats || c.hasWritingCommonTable(),
		old: c.row(op.Old), new: c.row(op.New), result: c.row(op.Result),
	}
	o.locker = &rowLocker{m: c.machine, table: op.Table, key: &c.registers[op.Key], row: o.old, mode: lockModeOf(op)}
	o.locker.leaves.Hierarchy = op.Hierarchy
	// The new row starts as a copy of the old one.
	read := withAllReads(n, needed)
	o.locker.needed = slices.Concat(op.Old.Slots(read), op.New.Slots(read), op.Result.Slots(read))
	for _, a := range op.Actions {
		o.actions = append(o.actions, c.action(a))
	}
	source := n.Inputs[0]
	if op.Conflict != nil {
		o.onConflict = new(c.action(op.Conflict.Action))
		o.excluded = c.row(op.Conflict.Excluded)
		values, ok := source.Op.(*bind.Values)
		// A stored table tells by itself which rows the statement has written: see table.FoundOwn.
		manyKeys := op.Table.ID == catalog.KeysTable && (!ok || len(values.Rows) > 1)
		o.repeats = o.onConflict.Do == syntax.MergeUpdate && (o.repeats || manyKeys)
	}

	for _, check := range op.Checks {
		o.checks = append(o.checks, c.recheck(check.Recheck))
	}
	needed = withReads(n, needed)
	locks := op.Command == bind.Update || op.Command == bind.Delete
	if op.Table.Kind == catalog.View {
		locks = false
		o.repeats = false
		needed = needed.With(op.Old.Columns()...)
	} else if locks {
		// Locking a row reads all of it, so the scan need not.
		needed = needed.Minus(bind.SetOf(op.Old.Columns()...))
	}
	o.input = c.operator(source, needed)
	// A volatile function in the input must see the rows that have been changed before its call.
	if locks && source.Rows > 1 && !source.Volatile {
		// The whole of the old row is kept, since the input may still be reading it.
		o.input = c.lockAhead(o.input, c.kept(source, needed.With(op.Old.Columns()...)), o.locker)
	}

	change := changeOf(op)
	change.Needed = o.locker.needed
	c.starters = append(c.starters, func() { o.openTarget(change) })
	c.finishers = append(c.finishers, func() { c.options.Statistics.Wrote(op.Table, o.changed, o.grown) })
	c.atEnd(func() {
		o.writer = nil
		o.target = table.Target{}
	})
	return o
}

func (c *compiler) hasWritingCommonTable() bool {
	for t := range c.plan.Common {
		if t.Writes {
			return true
		}
	}
	return false
}

func (c *compiler) action(a bind.Action) action {
	return action{a, c.test(a.Condition), c.assignments(a.Set)}
}

// changeOf tells what the statement may do to its table.
func changeOf(op *bind.Modify) table.Change {
	change := table.Change{OnConflict: op.Conflict != nil, Merge: op.Command == bind.Merge, Hierarchy: op.Hierarchy}
	actions := op.Actions
	if op.Conflict != nil {
		actions = append(slices.Clone(actions), op.Conflict.Action)
	}
	for _, a := range actions {
		change.Events |= triggerEvents[a.Do]
		for _, d := range a.Set {
			if slot, ok := op.New.Slot(d.Column); ok && a.Do == syntax.MergeUpdate {
				change.Assigned = append(change.Assigned, slot)
			}
		}
	}
	return change
}

// openTarget locks the table. That comes before anything runs, since the statement may have to start
// again if the table's definition has changed.
func (o *modify) openTarget(change table.Change) {
	o.changed = 0
	o.grown = 0
	if o.op.Table.ID == catalog.KeysTable {
		o.writer = o.m.env.Keys
		return
	}
	check(o.target.Open(o.m.ctx, o.m.env.Tables, o.op.Table, change))
	o.writer = &o.target
}

func (o *modify) Open() {
	o.unmatched = false
	o.ended = false
	check(o.writer.Begin(o.m.ctx))
	o.input.Open()
}

func (o *modify) Next() bool {
	if o.ended {
		return false
	}
	for o.unmatched || o.input.Next() {
		o.m.tick()
		if o.apply() {
			o.changed++
			return true
		}
	}
	o.ended = true
	check(o.writer.End(o.m.ctx))
	return false
}

// apply handles the current input row, and reports whether a row was written.
func (o *modify) apply() bool {
	if o.op.Command == bind.Insert || o.unmatched || o.locker.key.IsNull() {
		o.unmatched = false
		return o.insert(o.choose(syntax.NotMatchedByTarget))
	}
	match := syntax.Matched
	if o.op.Sourced != bind.NoColumn && o.m.registers[o.op.Sourced].IsNull() {
		match = syntax.NotMatchedBySource
	}
	a := o.choose(match)
	if a == nil || o.alreadyWritten(o.locker.key.Text()) {
		return false
	}
	o.checkUnmodified()
	key, state := o.locker.lock()
	if state != table.Unchanged {
		if match == syntax.Matched && (state == table.Gone || !o.recheck()) {
			// The two rows no longer match. A MERGE handles the target's row now, and the source's next.
			match = syntax.NotMatchedBySource
			o.unmatched = o.op.Command == bind.Merge
		}
		a = o.choose(match)
		if a == nil || state == table.Gone {
			return false
		}
	}
	o.markWritten(o.locker.key.Text())
	if a.Do == syntax.MergeUpdate {
		return o.update(a, key)
	}
	clear(o.new)
	return o.wrote(a, o.old, -1, must(o.writer.Delete(o.m.ctx, key, o.old)))
}

// checkUnmodified refuses a row that a trigger or a function has changed or deleted before the
// statement came to it.
func (o *modify) checkUnmodified() {
	if o.op.Table.Kind == catalog.View {
		return
	}
	o.locker.buffer = append(o.locker.buffer[:0], o.locker.key.Text()...)
	check(o.writer.CheckUnmodified(o.locker.buffer))
}

// choose returns the first action that applies, or nil if that does nothing.
func (o *modify) choose(match syntax.MergeMatch) *action {
	for i := range o.actions {
		if a := &o.actions[i]; a.Match == match && a.applies() {
			if a.Do == syntax.MergeNothing {
				break
			}
			return a
		}
	}
	return nil
}

func (o *modify) update(a *action, key []byte) bool {
	copy(o.new, o.old)
	a.set.run()
	return o.wrote(a, o.new, 0, must(o.writer.Update(o.m.ctx, key, o.old, o.new)))
}

func (o *modify) insert(a *action) bool {
	if a == nil {
		return false
	}
	clear(o.old)
	*o.locker.key = types.Null
	a.set.run()
	if o.onConflict == nil {
		return o.wrote(a, o.new, 1, must(o.writer.Insert(o.m.ctx, o.new)))
	}
	updates := o.onConflict.Do == syntax.MergeUpdate
	key, outcome, err := o.writer.InsertOrFind(o.m.ctx, o.new, o.op.Conflict.Arbiters, updates, o.old)
	check(err)
	if outcome == table.FoundOwn {
		fail(upsertsTwice())
	}
	if outcome == table.Suppressed || outcome == table.Found && !updates {
		return false
	}
	if outcome == table.Found {
		*o.locker.key = types.NewBytes(key)
		copy(o.excluded, o.new)
		if o.alreadyWritten(o.locker.key.Text()) || !o.onConflict.applies() {
			return false
		}
	}
	if o.repeats {
		o.markWritten(string(key))
	}
	if outcome == table.Found {
		return o.update(o.onConflict, key)
	}
	return o.wrote(a, o.new, 1, true)
}

// wrote completes an action, unless a trigger suppressed it.
func (o *modify) wrote(a *action, row []types.Value, growth int64, done bool) bool {
	if !done {
		return false
	}
	o.grown += growth
	if growth >= 0 && o.checks != nil {
		o.checkViews()
	}
	if o.op.Remains != bind.NoColumn {
		o.m.registers[o.op.Remains] = types.Null
		if growth >= 0 {
			o.m.registers[o.op.Remains] = types.NewBool(true)
		}
	}
	if o.op.Command == bind.Merge {
		copy(o.result, row)
		o.m.registers[o.op.ActionName] = types.NewText(actionNames[a.Do])
	}
	return true
}

// checkViews refuses a new row that the views which it was written through would not show.
func (o *modify) checkViews() {
	defer copy(o.old, slices.Clone(o.old))
	copy(o.old, o.new)
	for i, shown := range o.checks {
		if !shown() {
			check(o.m.env.Tables.Flush(o.m.ctx)) // A broken constraint is reported first, and its check may still wait.
			fail(sqlerr.New(sqlerr.WithCheckOptionViolation, `new row violates check option for view "%s"`, o.op.Checks[i].View))
		}
	}
}

// alreadyWritten reports whether the statement has written a row. UPDATE and
// DELETE then skip it, and for the others it is an error.
func (o *modify) alreadyWritten(key string) bool {
	if o.m.written == nil || !o.m.written.has([]byte(key)) {
		return false
	}
	switch o.op.Command {
	case bind.Merge:
		fail(sqlerr.New(sqlerr.CardinalityViolation, "MERGE command cannot affect row a second time").
			WithHint("Ensure that not more than one source row matches any one target row."))
	case bind.Insert:
		fail(upsertsTwice())
	}
	return true
}

func upsertsTwice() error {
	return sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
		WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
}

func (o *modify) markWritten(key string) {
	if !o.repeats {
		return
	}
	if o.m.written == nil {
		o.m.written = o.m.newKeySet("the keys of the rows that a statement has changed")
	}
	o.m.written.add([]byte(key))
}

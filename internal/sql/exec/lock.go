package exec

import (
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// lockBatchRows is how many rows a statement that writes locks in one round trip.
const lockBatchRows = 512

var lockModes = map[syntax.LockStrength]lockmgr.Mode{
	syntax.ForKeyShare: lockmgr.ForKeyShare, syntax.ForShare: lockmgr.ForShare,
	syntax.ForNoKeyUpdate: lockmgr.ForNoKeyUpdate, syntax.ForUpdate: lockmgr.ForUpdate,
}

func lockModeOf(op *bind.Modify) lockmgr.Mode {
	if slices.ContainsFunc(op.Actions, func(a bind.Action) bool { return a.Do == syntax.MergeDelete }) {
		return lockmgr.ForDelete
	}
	return lockmgr.ForNoKeyUpdate
}

// SoleRowLock returns the lock that a run will take on the only row that it reads, if the last plan
// tells which that is.
func (p *Program) SoleRowLock(env *Env, params []types.Value) (*lockmgr.Lock, error) {
	variants := *p.variants.Load()
	if len(variants) == 0 {
		return nil, nil
	}
	key, locker := variants[0].plan.SoleRow(plan.Arguments{Env: env.Values, Params: params})
	switch op := locker.(type) {
	case *bind.Modify:
		return env.Tables.LockIfStored(op.Table, key, lockModeOf(op))
	case *bind.Lock:
		return env.Tables.LockIfStored(op.Targets[0].Scan.Table, key, lockModes[op.Targets[0].Strength])
	}
	return nil, nil
}

// rowLocker locks the row of a table that is in the registers.
type rowLocker struct {
	m     *machine
	table *catalog.Table
	key   *types.Value
	row   []types.Value
	mode  lockmgr.Mode
	wait  syntax.LockWait
	// needed are the slots of row that anything reads. Large values in the others are not loaded.
	needed []int

	leaves table.LeafLocker // whose Hierarchy is nil unless the table is partitioned
	buffer []byte
}

// withAllReads adds to some columns those that a node or any below it reads. A lock overwrites a row that
// its input may still be using, as a join does its outer row.
func withAllReads(n *plan.Node, columns bind.ColumnSet) bind.ColumnSet {
	columns = withReads(n, columns)
	for _, input := range n.Inputs {
		columns = withAllReads(input, columns)
	}
	return columns
}

// locks returns what locks the table's rows in this run.
func (l *rowLocker) locks() tableLocks {
	if l.leaves.Hierarchy == nil {
		return l.m.locksOf(l.table)
	}
	l.leaves.Session = l.m.env.Tables
	return &l.leaves
}

// lock replaces the row in the registers with its newest version, and returns
// the key of that. A row that is skipped counts as gone.
func (l *rowLocker) lock() ([]byte, table.RowState) {
	if l.table.Kind == catalog.View { // its triggers lock what they write
		return nil, table.Unchanged
	}
	if l.wait == syntax.Wait {
		return l.lockAs(lockmgr.Wait)
	}
	return l.lockAs(lockmgr.NoWait)
}

// peek is lock, as far as this member can tell without asking the leader.
func (l *rowLocker) peek() ([]byte, table.RowState) { return l.lockAs(lockmgr.Peek) }

func (l *rowLocker) lockAs(wait lockmgr.WaitPolicy) ([]byte, table.RowState) {
	l.buffer = append(l.buffer[:0], l.key.Text()...)
	key, state, err := l.locks().LockRow(l.m.ctx, l.table, l.m.snapshot, l.buffer, l.mode, wait, l.needed, l.row)
	if errors.Is(err, lockmgr.ErrLockNotAvailable) {
		if l.wait == syntax.SkipLocked {
			return nil, table.Gone
		}
		err = sqlerr.New(sqlerr.LockNotAvailable, `could not obtain lock on row in relation "%s"`, l.table.Name)
	}
	check(err)
	return key, state
}

// recheck compiles the test of whether a row that has changed is still wanted.
func (c *compiler) recheck(r bind.Recheck) func() bool {
	m := c.machine
	recompute := c.assignments(r.Definitions)
	test := c.allOf(r.Conditions)
	return func() bool {
		recompute.run()
		// A subquery in the test shares its registers with the join that it
		// became in the plan, which may be in the middle of its work.
		defer copy(m.registers, slices.Clone(m.registers))
		return test()
	}
}

// lock is FOR UPDATE and its like.
type lock struct {
	operator
	lockers []*rowLocker
	recheck func() bool
	// A row that is never returned must not be locked. So the input is locked in batches only if the
	// caller has promised to read all rows. batched is nil if the plan itself may stop early.
	m                 *machine
	oneByOne, batched operator
	// skipping is the input, if rows may be read ahead for SKIP LOCKED.
	skipping *skipAhead
}

func (c *compiler) lock(n *plan.Node, op *bind.Lock, needed bind.ColumnSet) operator {
	o := &lock{operator: c.input(n, needed), recheck: c.recheck(op.Recheck)}
	m := c.machine
	read := withAllReads(n, needed)
	for _, target := range op.Targets {
		scan := target.Scan
		o.lockers = append(o.lockers, &rowLocker{
			m: m, table: scan.Table, key: &c.registers[scan.Key], row: c.row(scan.Row), mode: lockModes[target.Strength], wait: target.Wait,
			leaves: table.LeafLocker{Hierarchy: scan.Hierarchy}, needed: scan.Row.Slots(read),
		})
		m.starters = append(m.starters, func() { check(m.locksOf(scan.Table).LockTable(m.ctx, scan.Table, lockmgr.RowShare, lockmgr.Wait)) })
	}
	if len(op.Targets) != 1 {
		return o
	}
	source := n.Inputs[0]
	target := op.Targets[0]
	locker := o.lockers[0]
	kept := func() layout { return c.kept(source, withReads(n, needed).With(target.Scan.Row.Columns()...)) }
	switch {
	case target.Wait == syntax.Wait && source.Rows > 1 && c.plan.Source() == n:
		o.m = m
		o.oneByOne = o.operator
		o.batched = c.lockAhead(o.operator, kept(), locker)
	case target.Wait == syntax.SkipLocked && !source.Volatile && locker.table.Kind == catalog.Ordinary:
		o.skipping = &skipAhead{input: o.operator, locker: locker, kept: kept(), wanted: func() bool { return o.stillWanted((*rowLocker).peek) }}
		o.operator = o.skipping
		c.atEnd(o.skipping.reset)
	}
	return o
}

func (o *lock) Open() {
	if o.batched != nil {
		o.operator = o.oneByOne
		if o.m.readsAll {
			o.operator = o.batched
		}
	}
	o.operator.Open()
}

func (o *lock) Next() bool {
	for o.operator.Next() {
		// Skip a row that has changed and no longer qualifies without asking the leader for its lock.
		if len(o.lockers) > 0 && o.lockers[0].wait == syntax.SkipLocked && !o.stillWanted((*rowLocker).peek) {
			continue
		}
		if o.stillWanted((*rowLocker).lock) {
			return true
		}
		if o.skipping != nil {
			o.skipping.lost()
		}
	}
	return false
}

func (o *lock) stillWanted(reread func(*rowLocker) ([]byte, table.RowState)) bool {
	changed := false
	for _, l := range o.lockers {
		_, state := reread(l)
		if state == table.Gone {
			return false
		}
		changed = changed || state == table.Changed
	}
	return !changed || o.recheck()
}

// lockAhead reads rows in batches and locks each batch at once, so that locking
// them one by one afterwards costs no round trip to the leader.
type lockAhead struct {
	input    operator
	locker   *rowLocker
	kept     layout
	row      []types.Value
	batch    rowArray
	position int
	ended    bool
}

func (c *compiler) lockAhead(input operator, kept layout, locker *rowLocker) operator {
	o := &lockAhead{input: input, locker: locker, kept: kept, row: make([]types.Value, kept.width()), batch: rowArray{width: kept.width()}}
	c.atEnd(o.batch.reset)
	return o
}

func (o *lockAhead) Open() {
	o.batch.reset()
	o.position = 0
	o.ended = false
	o.input.Open()
}

func (o *lockAhead) Next() bool {
	if o.position == o.batch.len && !o.fill() {
		return false
	}
	o.kept.restore(o.batch.row(o.position))
	o.position++
	return true
}

// lookAheadBytes bounds the rows that are read ahead to be locked together.
const lookAheadBytes = 256 << 10

const usualKeyBytes = 16

func (o *lockAhead) fill() bool {
	l, m := o.locker, o.locker.m
	if o.batch.len > 0 {
		o.kept.restore(o.batch.row(o.batch.len - 1))
	}
	keys := make([][]byte, 0, o.batch.len)
	o.batch.rewind()
	chunk := make([]byte, 0, cap(keys)*usualKeyBytes) // that holds them
	for !o.ended && o.batch.len < lockBatchRows && o.batch.bytes < lookAheadBytes {
		o.ended = !o.input.Next()
		if !o.ended {
			o.kept.save(o.row)
			o.batch.add(o.row)
			key := l.key.Text()
			if len(chunk)+len(key) > cap(chunk) {
				chunk = make([]byte, 0, max(len(key), 2*cap(chunk)))
			}
			chunk = append(chunk, key...)
			keys = append(keys, slices.Clip(chunk[len(chunk)-len(key):]))
		}
	}
	if len(keys) > 1 {
		check(l.locks().LockRows(m.ctx, l.table, keys, l.mode))
	}
	o.position = 0
	return o.batch.len > 0
}

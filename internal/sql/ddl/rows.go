package ddl

import (
	"maps"
	"slices"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// rowWork is what a statement must do to one table's rows, so that they agree with its new descriptor.
type rowWork struct {
	// stored is the descriptor from before the statement, by which the rows can be read.
	stored *catalog.Table
	// empty is set if the statement has created the table or discarded its rows.
	empty bool

	// rewrite asks for all rows to be written anew, which validates them and builds all indexes too.
	rewrite bool
	// moved is set once the descriptor has the new spans for that.
	moved bool
	// fill computes slots of a rewritten row from the stored row.
	fill map[int]table.Eval

	// validate asks for the rows to be tested against NOT NULL, CHECK and the partition's bounds.
	validate    bool
	indexes     []catalog.ID // to build
	foreignKeys []catalog.ID // to validate

	// partitions is how many the statement indexes, and partitionsBefore how many come before this one.
	partitions, partitionsBefore int
}

// hasRows reports whether a table, by its newest descriptor, may have rows to work on.
func (w *rowWork) hasRows(t *catalog.Table) bool {
	return t != nil && t.Stored() && t.Partitioning == nil && !w.empty
}

// rowPhase gathers a statement's work on rows while it edits drafts, and then does it.
type rowPhase struct {
	tables  []*rowWork
	byTable map[catalog.ID]*rowWork
	tasks   []func()
}

// of returns the work on a table. The first call for a table must come before it is changed.
func (p *rowPhase) of(t *catalog.Table) *rowWork {
	if w := p.byTable[t.ID]; w != nil {
		return w
	}
	if p.byTable == nil {
		p.byTable = map[catalog.ID]*rowWork{}
	}
	w := &rowWork{stored: t, fill: map[int]table.Eval{}}
	p.tables = append(p.tables, w)
	p.byTable[t.ID] = w
	return w
}

// add notes other work, such as filling a table from a query. It is done last.
func (p *rowPhase) add(task func()) { p.tasks = append(p.tasks, task) }

func (p *rowPhase) run(cmd *command) {
	pending := *p
	*p = rowPhase{}
	pending.numberPartitions()
	for _, w := range pending.tables {
		cmd.env.workOn(w.stored)
	}
	for _, w := range pending.tables {
		if w.rewrite || w.validate || w.indexes != nil {
			w.do(cmd, w.updateRows)
		}
	}
	// A foreign key looks into another table, whose rows must be in their new spans by then.
	for _, w := range pending.tables {
		if w.foreignKeys != nil {
			w.do(cmd, w.validateForeignKeys)
		}
	}
	for _, task := range pending.tasks {
		cmd.edit()
		task()
	}
}

// do runs one step with the rights of the table's owner, if the table has rows.
func (w *rowWork) do(cmd *command, step func(*command, *catalog.Table, table.Builder)) {
	cmd.edit() // A function that an earlier step called may have moved the catalog to its own snapshot.
	t := must(cmd.TableByID(w.stored.ID))
	if !w.hasRows(t) {
		return
	}
	defer cmd.maintainAsOwner(t)()
	step(cmd, t, must(cmd.tables.Builder(t)))
}

func (w *rowWork) updateRows(cmd *command, t *catalog.Table, builder table.Builder) {
	assert.That(w.rewrite == (t.Storage != w.stored.Storage), "table %d: rewrite is %t, from span %d to %d", t.ID, w.rewrite, w.stored.Storage, t.Storage)
	if w.rewrite {
		if key := t.ClusteredIndex(); key != nil && w.stored.IndexByID(key.ID) == nil {
			defer w.showBuild(cmd, key.ID)() // The rows are that index's entries.
		}
		w.copyRows(cmd, t, builder)
		return
	}
	if w.validate {
		check(cmd.tables.EachRow(cmd.ctx, t, func(_ []byte, row []types.Value) error { return builder.Verify(cmd.ctx, row) }))
	}
	for _, x := range t.Indexes {
		if slices.Contains(w.indexes, x.ID) {
			w.buildIndex(cmd, builder, x)
		}
	}
}

func (w *rowWork) buildIndex(cmd *command, builder table.Builder, x *catalog.Index) {
	defer w.showBuild(cmd, x.ID)()
	check(builder.BuildIndex(cmd.ctx, x))
}

func (w *rowWork) copyRows(cmd *command, t *catalog.Table, builder table.Builder) {
	row := make([]types.Value, len(t.Columns))
	rowsDone := &cmd.tables.Progress.Rows
	var computed []table.Computed
	for _, slot := range slices.Sorted(maps.Keys(w.fill)) {
		computed = append(computed, table.Computed{Slot: slot, Eval: w.fill[slot]})
	}
	check(cmd.tables.EachRow(cmd.ctx, w.stored, func(_ []byte, old []types.Value) error {
		rowsDone.Add(1)
		copied := copy(row, old)
		clear(row[copied:])
		for slot, c := range t.Columns {
			if c.Dropped {
				row[slot] = types.Null
			}
		}
		if err := cmd.tables.Compute(cmd.ctx, computed, old, row); err != nil {
			return err
		}
		return builder.Add(cmd.ctx, row)
	}))
}

func (w *rowWork) validateForeignKeys(cmd *command, t *catalog.Table, builder table.Builder) {
	for _, fk := range t.ForeignKeys {
		if slices.Contains(w.foreignKeys, fk.ID) {
			check(builder.VerifyForeignKey(cmd.ctx, fk))
		}
	}
}

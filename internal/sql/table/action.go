package table

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// action carries out CASCADE, SET NULL or SET DEFAULT for a group of events. For each parent it runs one
// nested statement on the child table, as PostgreSQL does.
type action struct {
	fk     *foreignKey
	kind   syntax.Action
	change Change
	// sources compute the assigned columns from the parent's new row.
	sources []Computed
	// children were found for the whole group at once. Rows that are stored later are added, so they hold
	// all that refers to the keys, and perhaps rows that no longer do.
	children *children
	// openedAt is the session's count of interruptions when fk was opened. Any later one may have run DDL.
	openedAt int

	statement Statement
	target    Target
	old, new  []types.Value
}

// actOnNext carries out the action for the next event of a group.
func (s *Session) actOnNext(ctx context.Context, group *eventGroup) error {
	rest := group.events[group.fired:]
	group.fired++
	if group.action == nil {
		group.action = new(action)
		s.actions = append(s.actions, group.action)
	}
	a := group.action
	if a.fk == nil || a.openedAt != s.interruptions {
		exists, err := a.open(ctx, s, rest)
		if !exists {
			return err
		}
	}
	if err := a.run(ctx, rest[0]); err != nil || a.kind != syntax.SetDefault {
		return err
	}
	// The default may be the very key that has gone.
	return a.checkDefault(ctx, rest[0])
}

// open prepares the action for the events that are left. It reports whether the foreign key still exists.
func (a *action) open(ctx context.Context, s *Session, events []*event) (exists bool, err error) {
	g := events[0].trigger
	w, k, err := s.openConstraint(ctx, g, lockmgr.RowExclusive)
	if w == nil {
		return false, err
	}
	a.openedAt = s.interruptions
	h, err := s.latestHierarchy(w.table)
	if err != nil {
		return false, err
	}
	if a.fk != nil && a.fk.child.table == w.table && a.fk.hierarchy == h {
		return true, nil
	}
	a.fk, err = w.openForeignKey(ctx, k.ForeignKey)
	if err != nil {
		return false, err
	}
	a.old = w.newRow()
	a.new = w.newRow()
	if err := a.compile(g.events); err != nil {
		return false, err
	}
	mode := lockmgr.ForNoKeyUpdate
	if a.change.Events == syntax.OnDelete {
		mode = lockmgr.ForDelete
	}
	a.children.free()
	a.children, err = a.fk.lockChildren(ctx, events, mode)
	a.change.Hierarchy = a.fk.hierarchy
	return err == nil, err
}

// compile works out what becomes of a child when an event befalls its parent.
func (a *action) compile(parentEvent syntax.TriggerEvents) error {
	fk := a.fk
	a.kind = fk.OnUpdate
	a.change = Change{Events: syntax.OnUpdate, Assigned: fk.Columns}
	if parentEvent == syntax.OnDelete {
		a.kind = fk.OnDelete
		if a.kind == syntax.Cascade {
			a.change = Change{Events: syntax.OnDelete}
		} else if fk.SetColumns != nil {
			a.change.Assigned = fk.SetColumns
		}
	}
	defer fk.child.actAsOwner()()
	a.sources = nil
	for i, slot := range a.change.Assigned {
		if slices.Index(a.change.Assigned, slot) < i {
			return sqlerr.New(sqlerr.SyntaxError, `multiple assignments to same column "%s"`, fk.child.table.Columns[slot].Name)
		}
		source, err := a.source(slot)
		if err != nil {
			return err
		}
		a.sources = append(a.sources, Computed{slot, source})
	}
	return nil
}

func (a *action) source(slot int) (Eval, error) {
	child, parent := a.fk.child, a.fk.parent
	column := child.table.Columns[slot]
	switch a.kind {
	case syntax.Cascade:
		from := parent.table.Columns[a.fk.ParentColumns[slices.Index(a.fk.Columns, slot)]]
		return parent.session.Compiler.Compile(parent.table, &catalog.Expr{Tree: &syntax.ColumnRef{Names: []string{from.Name}}}, column.Type)
	case syntax.SetDefault:
		return child.session.Compiler.CompileDefault(child.table, column)
	}
	return child.session.Compiler.Compile(child.table, &catalog.Expr{Tree: &syntax.Literal{Kind: syntax.NullLiteral}}, column.Type)
}

// run is the nested statement for one parent. Its events join the queue of the statement that caused it.
func (a *action) run(ctx context.Context, e *event) error {
	w, s := a.fk.child, a.fk.child.session
	a.statement = Statement{shared: s.statement.queue()}
	s.statement.markInterrupted()
	s.Enter(&a.statement)
	defer s.Leave(&a.statement)
	defer w.actAsOwner()()
	s.triggerDepth++
	defer func() { s.triggerDepth-- }()

	a.target = Target{writer: w, change: a.change}
	f := a.children.of(e.values)
	slices.SortFunc(f.rows, bytes.Compare)
	f.rows = slices.CompactFunc(f.rows, bytes.Equal)
	rows := f.rows // without those that this statement's own triggers add
	if err := a.target.Begin(ctx); err != nil {
		return err
	}
	for batch := range slices.Chunk(rows, maxBatchLocks) {
		if err := a.children.prefetch(f, batch); err != nil {
			return err
		}
		for _, key := range batch {
			if err := a.changeChild(ctx, f, key, e.parent); err != nil {
				return err
			}
		}
	}
	if err := a.target.End(ctx); err != nil {
		return err
	}
	return s.Flush(ctx)
}

func (a *action) changeChild(ctx context.Context, f *family, key []byte, parent []types.Value) error {
	if err := cmp.Or(cpu.Check(ctx), a.target.CheckUnmodified(key)); err != nil {
		return err
	}
	belongs, err := a.readChild(ctx, f, key)
	if !belongs {
		return err
	}
	if a.change.Events == syntax.OnDelete {
		_, err = a.target.Delete(ctx, key, a.old)
		return err
	}
	copy(a.new, a.old)
	if err := a.fk.child.session.Compute(ctx, a.sources, parent, a.new); err != nil {
		return err
	}
	_, err = a.target.Update(ctx, key, a.old, a.new)
	return err
}

// readChild reads a row into a.old, and reports whether it is still in its family.
func (a *action) readChild(ctx context.Context, f *family, key []byte) (belongs bool, err error) {
	w, leaf := a.fk.childAt(key)
	own := leaf.FromRoot(a.old)
	found, err := w.readLatest(key, own)
	if !found {
		return false, err
	}
	leaf.ToRoot(own, a.old)
	now, err := a.children.familyOf(ctx, a.old)
	return now == f, err
}

// checkDefault refuses a child that SET DEFAULT has left with the key that its parent gave up.
func (a *action) checkDefault(ctx context.Context, e *event) error {
	successor, err := a.fk.parent.rowKeyAt(a.fk.parentKey(e.values))
	if successor != nil || err != nil {
		return err
	}
	f := a.children.of(e.values)
	for _, key := range f.rows {
		belongs, err := a.readChild(ctx, f, key)
		if err != nil {
			return err
		}
		if belongs {
			return a.fk.stillReferenced(e.values, false)
		}
	}
	return nil
}

// ChildrenInAction lists the tables that the actions of foreign keys are in the middle of writing.
func (s *Session) ChildrenInAction() (tables []*catalog.Table) {
	for _, a := range s.actions {
		if a.fk != nil {
			tables = append(tables, a.fk.child.table)
		}
	}
	return tables
}

// showToActions tells the actions that are under way of a row that has been stored, which may be a
// child that they did not find when they looked ahead.
func (s *Session) showToActions(ctx context.Context, t *catalog.Table, key []byte, row []types.Value) error {
	for _, a := range s.actions {
		if a.children == nil {
			continue
		}
		if child := a.asChild(t, key, row); child != nil {
			if err := a.children.add(ctx, key, child); err != nil {
				return err
			}
		}
	}
	return nil
}

// asChild returns a row of t as the child table lays it out, or nil if t stores no rows of that table.
func (a *action) asChild(t *catalog.Table, key []byte, row []types.Value) []types.Value {
	if a.fk.child.table.Storage == t.Storage {
		return row
	}
	if a.fk.hierarchy == nil {
		return nil
	}
	leaf := a.fk.hierarchy.LeafAt(key)
	switch {
	case leaf == nil:
		return nil
	case leaf.SameSlots:
		return row
	}
	child := a.fk.child.newRow()
	leaf.ToRoot(row, child)
	return child
}

// actAsOwner runs the table's defaults and triggers as its owner, until the result is called.
// Whoever changes a parent has not chosen to run the code of its children.
func (w *Writer) actAsOwner() (restore func()) {
	s := w.session
	outer := s.instigator
	s.instigator = cmp.Or(outer, s.Catalog.Access.User)
	restoreUser := s.Catalog.Access.As(w.table.Owner)
	return func() {
		restoreUser()
		s.instigator = outer
	}
}

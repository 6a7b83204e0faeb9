package bind

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// writing is a statement that writes to a table, while it is being bound.
type writing struct {
	*binder
	node *Modify
	// target is the existing row, of the table or of the view that the
	// statement reaches it through.
	target  *source
	scanned *Scan
	scope   *scope
	chain   []viewLevel // the views between the statement and the table
	// defaults has, by slot, the columns of those views whose defaults the row being bound gets.
	defaults map[int]*catalog.Column
}

// startChanging is startWriting for a statement that reads the table's rows too.
func (b *binder) startChanging(command Command, written *syntax.Table, outer *scope, mergeActions ...Command) *writing {
	t := b.relation(written)
	w := b.startWriting(command, t, written.Alias.Name, outer, mergeActions...)
	w.target.identify(written.Alias.Number)
	if w.scanned.Table == t && !written.Only {
		b.expandHierarchy(w.scanned)
	}
	return w
}

func (b *binder) startWriting(command Command, t *catalog.Table, alias string, outer *scope, mergeActions ...Command) *writing {
	actions := append(mergeActions, command)
	alias = cmp.Or(alias, t.Name)
	w := &writing{binder: b, scope: &scope{parent: outer}}
	var scan *Scan
	var checks []ViewCheck
	switch {
	// How a view is written to is decided at each run. A dump creates its triggers after the routines that write to it.
	case HasInsteadTrigger(t, actions...), t.Kind == catalog.View && b.neverRuns:
		w.target = b.rename(b.view(t), syntax.Alias{Name: alias})
		scan = b.throughTriggers(w.target)
	case t.Kind == catalog.View && t.HasOption("security_barrier"):
		panic(b.refuse(nil, sqlerr.Unsupported("writing through a view with security_barrier")))
	case t.Kind == catalog.View:
		w.target = b.rename(b.view(t), syntax.Alias{Name: alias})
		w.chain = b.viewChain(command, t, actions)
		scan = b.tableBehind(command, t, w.target.rel)
		checks = b.viewChecks(w.target.rel, t, false)
	default:
		w.target = b.scan(t, alias)
		scan = w.target.rel.(*Scan)
	}
	b.track(w.target).use.ifRead = true
	w.scanned = scan
	t = b.checkWritable(scan.Table)
	b.query.Writes = true
	w.node = &Modify{Command: command, Table: t, Hierarchy: b.hierarchy(t), Key: scan.Key, Old: scan.Row, New: b.newRow(t, alias), Checks: checks}
	switch command {
	case Delete:
		w.node.Result = w.node.Old
	case Merge:
		w.node.Result = b.newRow(t, alias)
	default:
		w.node.Result = w.node.New
	}
	return w
}

func (b *binder) checkWritable(t *catalog.Table) *catalog.Table {
	switch {
	case t.Writable(), t.Kind == catalog.View: // which has triggers
		return t
	case t.Kind == catalog.Virtual:
		panic(b.errorf(nil, sqlerr.InsufficientPrivilege, "permission denied for table %s", t.Name))
	}
	kind := map[catalog.Kind]string{catalog.MaterializedView: "materialized view", catalog.SequenceKind: "sequence"}[t.Kind]
	panic(b.errorf(nil, sqlerr.WrongObjectType, `cannot change %s "%s"`, cmp.Or(kind, "relation"), t.Name))
}

func (c Command) preposition() string {
	return map[Command]string{Insert: "insert into", Update: "update", Delete: "delete from", Merge: "merge into"}[c]
}

// need records a privilege on some slots of the table, and on the views in between.
func (w *writing) need(privilege Command, slots []int) {
	uses := w.useThrough(w.scanned, privilege)
	uses[len(uses)-1].Slots = slots
	if len(uses) > 1 {
		for _, f := range w.target.fields {
			if slices.Contains(slots, slotBehind(w.chain, f.attnum-1)) {
				uses[0].add(f.attnum - 1)
			}
		}
	}
}

// ownSlot returns the slot of a column in the relation that the statement names.
func (w *writing) ownSlot(target syntax.ColumnTarget) int {
	slot := w.target.table.Slot(target.Name)
	if slot < 0 {
		panic(w.errorf(target, sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, target.Name, w.target.table.Name))
	}
	return slot
}

// slotOf returns the slot of the table that a column of the target shows.
func (w *writing) slotOf(target syntax.ColumnTarget) int {
	own := w.ownSlot(target)
	slot := slotBehind(w.chain, own)
	if slot == computed {
		panic(w.notWritable(w.target.table, own))
	}
	return slot
}

// version returns the target under another name, over another version of its row.
func (w *writing) version(name string, row Row) *source {
	src := &source{name: name, table: w.target.table, row: w.target.row}
	src.fields = mapSlice(w.target.fields, func(f field) field {
		own := f.attnum - 1
		if slot := slotBehind(w.chain, own); slot != computed {
			f.column = row.Column(slot)
		} else {
			f.column = NoColumn
			f.compute = func() *Expr { return w.ifPresent(src, w.computeField(0, own, row)) }
		}
		return f
	})
	return src
}

// returning completes the statement with its RETURNING clause, which may be nil.
func (w *writing) returning(r *syntax.Returning) result {
	if r == nil {
		return result{rel: w.node}
	}
	written := w.version(w.target.name, w.node.Result)
	if w.node.Command != Update {
		written.replaced = w.node.Key
	}
	if w.node.Command == Delete {
		written.key = w.target.key
	}
	s := &scope{parent: w.scope.parent, mergeAction: w.node.ActionName}
	others := slices.DeleteFunc(slices.Clone(w.scope.sources), func(src *source) bool { return src == w.target })
	if w.node.Command == Merge {
		s.sources = append(others, written)
	} else {
		s.sources = append([]*source{written}, others...)
	}
	// A table that is named old or new hides that version of the row.
	addVersion := func(part int, alias, name string, row Row, present ColumnID) {
		src := w.version(cmp.Or(alias, name), row).asVersion(part)
		src.joined = true
		src.present = present
		if w.isResolved(src) || !slices.ContainsFunc(s.sources, func(other *source) bool { return other.name == src.name }) {
			s.add(src)
		} else if alias != "" {
			panic(w.errorf(nil, sqlerr.DuplicateAlias, `table name "%s" specified more than once`, alias))
		}
	}
	w.node.Remains = w.newColumn("remains", types.Bool)
	addVersion(syntax.OldRow, r.OldAlias, "old", w.node.Old, w.node.Key)
	addVersion(syntax.NewRow, r.NewAlias, "new", w.node.New, w.node.Remains)
	return w.project(w.node, w.targets(s, "RETURNING", r.Targets))
}

func (b *binder) mergeAction(s *scope, e syntax.Node) *Expr {
	for at := s; at != nil; at = at.parent {
		if at.mergeAction != NoColumn {
			return b.ref(at.mergeAction)
		}
	}
	panic(b.errorf(e, sqlerr.SyntaxError, "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command"))
}

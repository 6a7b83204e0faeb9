package pgcatalog

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	define(relation{
		id: 2608, name: "pg_depend", byValue: []string{"objid", "refobjid"}, describe: describeDependencies,
		columns: `classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, refobjsubid int4, deptype char`,
	})
	define(relation{
		id: 2609, name: "pg_description", byHolder: []string{"objoid"},
		columns: `objoid oid, classoid oid, objsubid int4, description text`,
		fixed: func(b *builder) {
			b.add(Row{"objoid": plpgsqlID, "classoid": pgExtension, "description": builtin.PLpgSQL.Comment})
		},
		describe: func(b *builder, d catalog.Descriptor) {
			eachComment(d, func(at address, text string) {
				b.add(Row{"objoid": at.id, "classoid": at.class, "objsubid": at.column, "description": text})
			})
		},
	})
	defineText("obj_description(oid)", func(l *lookup, args []types.Value) (string, bool) { return l.comment(idOf(args[0]), 0) })
	defineText("obj_description(oid, name)", func(l *lookup, args []types.Value) (string, bool) { return l.comment(idOf(args[0]), 0) })
	defineText("col_description(oid, int4)", func(l *lookup, args []types.Value) (string, bool) {
		return l.comment(idOf(args[0]), int(args[1].Int()))
	})
	defineText("shobj_description(oid, name)", func(l *lookup, args []types.Value) (string, bool) {
		if u := l.catalog.Access.Role(catalog.RoleID(args[0].Int())); u != nil && args[1].Text() == "pg_authid" {
			return u.Comment, u.Comment != ""
		}
		for _, db := range l.databases() {
			if db.ID == idOf(args[0]) {
				return db.Comment, db.Comment != ""
			}
		}
		return "", false
	})
}

// address names an object, or a column, as pg_depend does.
type address struct {
	class, id catalog.ID
	column    int
}

func addressOf(d catalog.Descriptor) address {
	switch d := d.(type) {
	case *catalog.Table:
		if d.Kind == catalog.Composite {
			return address{pgType, d.RowType, 0}
		}
		return address{pgClass, d.ID, 0}
	case *catalog.Type:
		return address{pgType, d.ID, 0}
	case *catalog.Function:
		return address{pgProc, d.ID, 0}
	case *catalog.Schema:
		return address{pgNamespace, d.ID, 0}
	}
	return address{pgExtension, d.Common().ID, 0}
}

func eachComment(d catalog.Descriptor, visit func(at address, text string)) {
	note := func(at address, text string) {
		if text != "" {
			visit(at, text)
		}
	}
	note(addressOf(d), d.Common().Comment)
	t, ok := d.(*catalog.Table)
	if !ok {
		return
	}
	for slot, c := range t.Columns {
		note(address{pgClass, t.ID, slot + 1}, c.Comment)
	}
	for _, x := range t.Indexes {
		note(address{pgClass, x.ID, 0}, x.Comment)
		note(address{pgConstraint, x.Constraint, 0}, x.ConstraintComment)
	}
	for _, c := range t.Checks {
		note(address{pgConstraint, c.ID, 0}, c.Comment)
	}
	for _, fk := range t.ForeignKeys {
		note(address{pgConstraint, fk.ID, 0}, fk.Comment)
	}
	for _, g := range t.Triggers {
		note(address{pgTrigger, g.ID, 0}, g.Comment)
	}
}

func (l *lookup) comment(id catalog.ID, column int) (comment string, found bool) {
	if d := l.holder(id); d != nil {
		eachComment(d, func(at address, text string) {
			if at.id == id && at.column == column {
				comment = text
				found = true
			}
		})
	}
	return comment, found
}

// The kinds of dependency.
const (
	normal    = "n"
	automatic = "a"
	internal  = "i"
)

func (b *builder) depend(from, on address, kind string) {
	if on.id >= catalog.FirstUserID || on.id == catalog.PublicSchema {
		b.add(Row{
			"classid": from.class, "objid": from.id, "objsubid": from.column,
			"refclassid": on.class, "refobjid": on.id, "refobjsubid": on.column, "deptype": kind,
		})
	}
}

func (b *builder) dependOnType(from address, id catalog.ID) {
	b.depend(from, address{pgType, id, 0}, normal)
}

// dependOnExprs adds what stored expressions use, apart from their own table's columns. Any may be nil.
func (b *builder) dependOnExprs(from address, exprs ...*catalog.Expr) {
	for _, e := range exprs {
		if e != nil {
			b.dependOnUses(from, e.Uses)
		}
	}
}

func (b *builder) dependOnUses(from address, uses []catalog.Use) {
	for _, use := range uses {
		switch holder := b.holder(use.ID); {
		case holder == nil:
		case len(use.Columns) > 0:
			b.dependOnColumns(from, use.ID, use.Columns, normal)
		case holder.Common().ID == use.ID:
			b.depend(from, addressOf(holder), normal)
		case holder.(*catalog.Table).IndexByID(use.ID) != nil:
			b.depend(from, address{pgClass, use.ID, 0}, normal)
		default:
			b.depend(from, address{pgConstraint, use.ID, 0}, normal)
		}
	}
}

func (b *builder) dependOnColumns(from address, table catalog.ID, slots []int, kind string) {
	if len(slots) == 0 {
		b.depend(from, address{pgClass, table, 0}, kind)
	}
	for _, slot := range slices.Compact(slices.Sorted(slices.Values(slots))) {
		b.depend(from, address{pgClass, table, slot + 1}, kind)
	}
}

func describeDependencies(b *builder, d catalog.Descriptor) {
	o := d.Common()
	self := addressOf(d)
	if o.ID < catalog.FirstUserID {
		return
	}
	b.depend(self, address{pgNamespace, o.Schema, 0}, normal)
	switch d := d.(type) {
	case *catalog.Table:
		b.tableDependencies(d)
	case *catalog.Type:
		b.depend(address{pgType, d.ID + 1, 0}, self, internal)
		b.dependOnType(self, d.Base)
		b.dependOnExprs(self, d.Default)
		for _, c := range d.Checks {
			b.depend(address{pgConstraint, c.ID, 0}, self, automatic)
			b.dependOnExprs(address{pgConstraint, c.ID, 0}, c.Expr)
		}
	case *catalog.Function:
		b.dependOnType(self, d.Returns)
		for _, p := range d.Params {
			b.dependOnType(self, p.TypeID)
		}
		b.dependOnExprs(self, catalog.Exprs(d)...)
		b.dependOnUses(self, d.Uses)
	case *catalog.Extension:
		b.depend(self, address{pgNamespace, d.Home, 0}, normal)
	}
}

func (b *builder) tableDependencies(t *catalog.Table) {
	self := address{pgClass, t.ID, 0}
	rowType := address{pgType, t.RowType, 0}
	if s := t.Sequence; s != nil {
		if owner := b.table(s.OwnerTable); owner != nil {
			kind := automatic
			if owner.IsIdentitySequence(t) {
				kind = internal
			}
			b.dependOnColumns(self, owner.ID, []int{s.OwnerColumn}, kind)
		}
		return
	}
	if t.Partition != nil {
		b.depend(self, address{pgClass, t.Partition.Parent, 0}, automatic)
	}
	if t.Kind == catalog.Composite {
		b.depend(self, rowType, internal)
	} else {
		b.depend(rowType, self, internal)
	}
	b.depend(address{pgType, t.RowType + 1, 0}, rowType, internal)
	for slot, c := range t.Columns {
		b.dependOnType(address{pgClass, t.ID, slot + 1}, c.TypeID)
		if e := shownDefault(c); e != nil {
			at := address{pgAttrdef, defaultID(t, slot), 0}
			kind := automatic
			if c.Generated != nil {
				kind = internal
			}
			b.dependOnColumns(at, t.ID, []int{slot}, kind)
			b.dependOnExprs(at, e)
		}
	}
	for _, x := range t.Indexes {
		at := address{pgClass, x.ID, 0}
		b.dependOnExprs(at, x.Exprs()...)
		b.dependOnUses(at, x.Uses)
		if x.Constraint != 0 {
			b.depend(at, address{pgConstraint, x.Constraint, 0}, internal)
		} else {
			b.dependOnColumns(at, t.ID, x.Slots(), automatic)
		}
	}
	for _, k := range t.Constraints() {
		at := address{pgConstraint, k.ID, 0}
		b.dependOnColumns(at, t.ID, k.Columns, automatic)
		if k.Check != nil {
			b.dependOnExprs(at, k.Check.Expr)
		} else if fk := k.ForeignKey; fk != nil {
			b.dependOnColumns(at, fk.Parent, fk.ParentColumns, normal)
			b.depend(at, address{pgClass, fk.ParentIndex, 0}, normal)
		}
	}
	for _, g := range t.Triggers {
		b.depend(address{pgTrigger, g.ID, 0}, self, automatic)
		b.depend(address{pgTrigger, g.ID, 0}, address{pgProc, g.Function, 0}, normal)
		b.dependOnExprs(address{pgTrigger, g.ID, 0}, g.When)
	}
	if t.Query != nil {
		b.ruleDependencies(t)
	}
}

func (b *builder) ruleDependencies(view *catalog.Table) {
	rule := address{pgRewrite, view.ID, 0}
	b.depend(rule, addressOf(view), internal)
	b.dependOnUses(rule, view.Uses)
}

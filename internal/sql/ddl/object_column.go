package ddl

import (
	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// columnObject is a column of a relation, or an attribute of a composite type.
type columnObject struct {
	part
	slot int
}

func findColumn(holder catalog.Descriptor, name string) (object, *sqlerr.Error) {
	t, ok := holder.(*catalog.Table)
	if !ok {
		return nil, doesNotExist(sqlerr.UndefinedColumn, "column", name)
	}
	slot := t.Slot(name)
	if slot < 0 {
		return nil, catalog.NoColumn(t, name)
	}
	return columnObject{part{t.ID}, slot}, nil
}

func (o columnObject) describe(cmd *command) string {
	t := o.table(cmd)
	holder := o.describeHolder(cmd)
	if t.Kind == catalog.Composite {
		holder = "composite " + holder
	}
	return "column " + t.Columns[o.slot].Name + " of " + holder
}

func (o columnObject) dependencies(cmd *command) []dependency {
	t := o.table(cmd)
	c := t.Columns[o.slot]
	needs := dependencyList{cmd: cmd}
	needs.addID(c.TypeID)
	if c.Generated != nil {
		needs.addExprs(c.Generated)
		needs.addColumns(t.ID, c.Generated.Columns, normal)
	}
	for _, source := range c.InheritedFrom {
		needs.add(columnObject{part{source.Table}, source.Attnum - 1}, internal)
	}
	return needs.list
}

func (o columnObject) rename(cmd *command, name string) {
	t := o.table(cmd)
	old := t.Columns[o.slot].Name
	if t.Columns[o.slot].InheritedFrom != nil {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, `cannot rename inherited column "%s"`, old)
	}
	checkOwnsPartitions(cmd, t)
	for _, t := range append([]*catalog.Table{t}, lockDescendants(cmd, t, lockmgr.AccessExclusive, lockmgr.Wait)...) {
		update(cmd, t.ID, func(t *catalog.Table) { renameColumn(t, old, name) })
	}
}

func renameColumn(t *catalog.Table, from, to string) {
	slot := slotsOf(t, []syntax.Ident{{Name: from}}, `column "%s" does not exist`)[0]
	checkColumnName(t, to)
	if t.Slot(to) >= 0 {
		sqlerr.Refuse(sqlerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, to, t.Name)
	}
	t.Columns[slot].Name = to
}

func (o columnObject) setComment(cmd *command, text string) {
	update(cmd, o.holderID, func(t *catalog.Table) { t.Columns[o.slot].Comment = text })
}

func (o columnObject) drop(r *removal) { r.alter(o.holderID).dropColumn(o.slot) }

// defaultObject is a column's default. No statement names it, but it can be dropped on its own,
// with a function or a sequence that it uses.
type defaultObject struct {
	part
	slot int
}

func (o defaultObject) column() columnObject { return columnObject(o) }

func (o defaultObject) describe(cmd *command) string {
	return "default value for " + o.column().describe(cmd)
}

func (o defaultObject) dependencies(cmd *command) []dependency {
	needs := dependencyList{cmd: cmd}
	needs.add(o.column(), automatic)
	needs.addExprs(o.table(cmd).Columns[o.slot].Default)
	return needs.list
}

func (o defaultObject) rename(*command, string)     { assert.Failf("a default has no name") }
func (o defaultObject) setComment(*command, string) { assert.Failf("a default has no comment") }

func (o defaultObject) drop(r *removal) {
	c := r.alter(o.holderID).t.Columns[o.slot]
	c.Default = nil
	c.Identity = catalog.NoIdentity
}

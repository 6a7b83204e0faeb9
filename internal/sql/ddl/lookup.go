package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// These find the parts of a table that is locked already.

func slotOf(t *catalog.Table, column string) int {
	slot := t.Slot(column)
	if slot < 0 {
		check(catalog.NoColumn(t, column))
	}
	return slot
}

// slotsOf returns the slots of columns. The format is for the error about a
// name that no column has.
func slotsOf(t *catalog.Table, columns []syntax.Ident, format string) []int {
	var slots []int
	for _, c := range columns {
		slot := t.Slot(c.Name)
		if slot < 0 {
			sqlerr.Refuse(sqlerr.UndefinedColumn, format, c.Name)
		}
		slots = append(slots, slot)
	}
	return slots
}

func noConstraint(t *catalog.Table, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" of relation "%s" does not exist`, name, t.Name)
}

func constraintOf(t *catalog.Table, name string) catalog.Constraint {
	k, ok := t.Constraint(name)
	if !ok {
		check(noConstraint(t, name))
	}
	return k
}

func constraintByID(t *catalog.Table, id catalog.ID) catalog.Constraint {
	all := t.Constraints()
	return all[slices.IndexFunc(all, func(k catalog.Constraint) bool { return k.ID == id })]
}

func triggerNamed(t *catalog.Table, name string) *catalog.Trigger {
	return find(t.Triggers, func(g *catalog.Trigger) bool { return g.Name == name })
}

func noTrigger(t *catalog.Table, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, `trigger "%s" for table "%s" does not exist`, name, t.Name)
}

func triggerOf(t *catalog.Table, name string) *catalog.Trigger {
	g := triggerNamed(t, name)
	if g == nil {
		check(noTrigger(t, name))
	}
	return g
}

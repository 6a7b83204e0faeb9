package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// A virtual generated column is stored here like any other. It still has PostgreSQL's limits, so
// that a dump restores there, and so that we are free to stop storing it.

func checkVirtualType(c *catalog.Column) {
	switch {
	case !c.Virtual:
	case c.Type.Domain != nil:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `virtual generated column "%s" cannot have a domain type`, c.Name)
	case c.TypeID >= catalog.FirstUserID:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `virtual generated column "%s" cannot have a user-defined type`, c.Name)
	}
}

func (a *alteration) checkVirtualExpression(c *catalog.Column) {
	if !c.Virtual {
		return
	}
	needs := dependencyList{cmd: a.command}
	needs.addExprs(c.Generated)
	for _, slot := range c.Generated.Columns {
		needs.addID(a.t.Columns[slot].TypeID)
	}
	for _, need := range needs.list {
		if _, isRoutine := need.on.(routineObject); isRoutine {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "generation expression uses user-defined function")
		}
		if need.on.isWhole() {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "generation expression uses user-defined type")
		}
	}
}

// refuseVirtual refuses an index or a constraint on any virtual column among the slots.
func refuseVirtual(t *catalog.Table, slots []int, what string) {
	for _, slot := range slots {
		if t.Columns[slot].Virtual {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "%s on virtual generated columns are not supported", what)
		}
	}
}

// checkActionsOnGenerated refuses a foreign key whose actions would assign to a generated column.
func checkActionsOnGenerated(t *catalog.Table, fk *catalog.ForeignKey) {
	const invalid = "invalid %s action for foreign key constraint containing generated column"
	for _, slot := range fk.Columns {
		switch {
		case t.Columns[slot].Generated == nil:
		case fk.OnUpdate != syntax.NoAction && fk.OnUpdate != syntax.Restrict:
			sqlerr.Refuse(sqlerr.SyntaxError, invalid, "ON UPDATE")
		case fk.OnDelete == syntax.SetNull || fk.OnDelete == syntax.SetDefault:
			sqlerr.Refuse(sqlerr.SyntaxError, invalid, "ON DELETE")
		}
	}
	refuseVirtual(t, fk.Columns, "foreign key constraints")
}

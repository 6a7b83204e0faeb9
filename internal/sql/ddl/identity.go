package ddl

import (
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// countFromSequence gives a column a sequence of its own, as its default.
func (a *alteration) countFromSequence(slot int, o syntax.SequenceOptions) {
	c := a.t.Columns[slot]
	name := syntax.Name{Schema: a.t.SchemaName, Name: freeRelationName(a.command, a.t, []string{c.Name}, "seq")}
	if o.Name != nil {
		name.Name = o.Name.Name
	}
	if o.Type != nil {
		refuseAt(o.Type, sqlerr.SyntaxError, "conflicting or redundant options")
	}
	o.Name = nil
	o.OwnedBy = nil // The column owns its sequence whatever is written, as in PostgreSQL.
	sequence := newSequence(a.command, name, a.t.Temporary, false, c.Type)
	sequence.Owner = a.t.Owner
	sequence.Sequence.OwnerTable = a.t.ID
	sequence.Sequence.OwnerColumn = slot
	changeSequence(a.command, sequence, o)
	counter := definition.NewConstant(types.RegClass, types.NewInt(int64(sequence.ID)), nil)
	next := &syntax.Call{Name: syntax.Name{Schema: syntax.SystemSchema, Name: "nextval"}, Args: []syntax.Expr{counter}}
	c.Default, _ = a.store(next, nil, nil, "DEFAULT expressions")
	a.requireNotNull(slot)
}

func checkIdentityType(t *types.Type) {
	if largest(catalog.ID(t.OID)) == 0 {
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
	}
}

func identityKind(def *syntax.IdentityDef) catalog.Identity {
	if def.Always {
		return catalog.IdentityAlways
	}
	return catalog.IdentityByDefault
}

func (a *alteration) addIdentity(slot int, def *syntax.IdentityDef) {
	checkIdentityType(a.t.Columns[slot].Type)
	a.countFromSequence(slot, def.Options)
	a.t.Columns[slot].Identity = identityKind(def)
}

func (a *alteration) columnProblem(slot int, problem string) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `column "%s" of relation "%s" %s`, a.t.Columns[slot].Name, a.t.Name, problem)
}

// makeIdentity is addIdentity for a column that exists.
func (a *alteration) makeIdentity(slot int, def *syntax.IdentityDef) {
	switch c := a.t.Columns[slot]; {
	case !c.NotNull:
		check(a.columnProblem(slot, "must be declared NOT NULL before identity can be added"))
	case c.Identity != catalog.NoIdentity:
		check(a.columnProblem(slot, "is already an identity column"))
	case c.Default != nil || c.Generated != nil:
		check(a.columnProblem(slot, "already has a default value"))
	}
	a.addIdentity(slot, def)
}

const notIdentity = "is not an identity column"

// identitySequence locks the sequence of an identity column, and returns a draft.
func (a *alteration) identitySequence(slot int) *catalog.Table {
	c := a.t.Columns[slot]
	if c.Identity == catalog.NoIdentity {
		check(a.columnProblem(slot, notIdentity))
	}
	return lock[*catalog.Table](a.command, c.IdentitySequence(), lockmgr.ShareRowExclusive)
}

func (a *alteration) setIdentity(slot int, change *syntax.Change) {
	changeSequence(a.command, a.identitySequence(slot), change.Identity.Options)
	if change.SetGenerated {
		a.t.Columns[slot].Identity = identityKind(change.Identity)
	}
}

func (a *alteration) dropIdentity(slot int, optional bool) {
	c := a.t.Columns[slot]
	if c.Identity == catalog.NoIdentity {
		a.absent(optional, a.columnProblem(slot, notIdentity))
		return
	}
	sequence := c.IdentitySequence()
	c.Identity = catalog.NoIdentity
	c.Default = nil
	a.finish()
	dropObjects(a.command, []object{relationObject{whole{sequence}}}, false)
}

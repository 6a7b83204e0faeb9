package ddl

import (
	"math"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sequence"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func createSequence(cmd *command, s *syntax.CreateSequence) {
	if t := newSequence(cmd, s.Name, s.Temporary, s.IfNotExists, types.Int8); t != nil {
		t.Unlogged = s.Unlogged
		changeSequence(cmd, t, s.Options)
	}
}

func alterSequence(cmd *command, s *syntax.AlterSequence) {
	name := syntax.ObjectName{Name: s.Name}
	if target := cmd.resolve(lockmgr.ShareRowExclusive).object(syntax.SequenceObject, name, s.IfExists); target != nil {
		changeSequence(cmd, draft[*catalog.Table](cmd, target.holder()), s.Options)
	}
}

// newSequence starts the descriptor of a sequence, for changeSequence to finish.
func newSequence(cmd *command, name syntax.Name, temporary, ifNotExists bool, typ *types.Type) *catalog.Table {
	t := newRelation(cmd, catalog.SequenceKind, name, temporary, ifNotExists)
	if t != nil {
		t.Sequence = &catalog.Sequence{Counter: sequence.Definition{Increment: 1}, Cache: 1, TypeID: catalog.ID(typ.OID)}
		appendColumn(t, "last_value", types.Int8)
		appendColumn(t, "log_cnt", types.Int8)
		appendColumn(t, "is_called", types.Bool)
	}
	return t
}

// largest returns the largest value of an integer type, or zero for another type.
func largest(id catalog.ID) int64 {
	return map[types.OID]int64{types.Int2.OID: math.MaxInt16, types.Int4.OID: math.MaxInt32, types.Int8.OID: math.MaxInt64}[types.OID(id)]
}

func override[T any](field, with *T) {
	if with != nil {
		*field = *with
	}
}

// changeSequence applies options to a draft, and saves it.
func changeSequence(cmd *command, t *catalog.Table, o syntax.SequenceOptions) {
	if o.Name != nil {
		refuseAt(o.Name, sqlerr.SyntaxError, "invalid sequence option SEQUENCE NAME")
	}
	s, c := t.Sequence, &t.Sequence.Counter
	fresh := c.Key == nil
	setRange(cmd, s, o, fresh)
	if fresh {
		s.Start = c.Min
		if c.Increment < 0 {
			s.Start = c.Max
		}
	}
	override(&s.Start, o.Start)
	override(&s.Cache, o.Cache)
	override(&c.Cycle, o.Cycle)
	if s.Cache < 1 {
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "CACHE (%d) must be greater than zero", s.Cache)
	}
	checkInRange("START", s.Start, c)
	if fresh || o.Restart {
		dropCounter(cmd, s)
		c.Key = catalog.AppendSpan(nil, cmd.Database.ID, cmd.newID())
		c.Start = s.Start
		override(&c.Start, o.RestartWith)
		checkInRange("RESTART", c.Start, c)
	} else {
		last, _, err := cmd.tables.Txn.Manager().Sequences().Peek(cmd.ctx, *c)
		checkInRange("RESTART", must(last, err), c)
	}
	if o.OwnedBy != nil {
		setOwnedBy(cmd, t, *o.OwnedBy)
	}
	cmd.save(t)
}

// dropCounter discards, at commit, how far a sequence has counted.
func dropCounter(cmd *command, s *catalog.Sequence) {
	if s != nil && s.Counter.Key != nil {
		cmd.tables.Txn.DropSpan(s.Counter.Key, catalog.PrefixEnd(slices.Clone(s.Counter.Key)))
	}
}

// setRange sets a sequence's type, step and bounds.
func setRange(cmd *command, s *catalog.Sequence, o syntax.SequenceOptions, fresh bool) {
	c := &s.Counter
	oldTop := largest(s.TypeID)
	if o.Type != nil {
		s.TypeID = catalog.ID(must(cmd.Names.Type(o.Type)).OID)
	}
	top := largest(s.TypeID)
	if top == 0 {
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "sequence type must be smallint, integer, or bigint")
	}
	override(&c.Increment, o.Increment)
	if c.Increment == 0 {
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "INCREMENT must not be zero")
	}
	defaultMin := int64(1)
	defaultMax := top
	if c.Increment < 0 {
		defaultMin, defaultMax = -top-1, -1
	}
	// A bound that was the old type's own moves with the type.
	if fresh || o.NoMax || c.Max == oldTop && top != oldTop {
		c.Max = defaultMax
	}
	if fresh || o.NoMin || c.Min == -oldTop-1 && top != oldTop {
		c.Min = defaultMin
	}
	override(&c.Max, o.Max)
	override(&c.Min, o.Min)
	switch typ := types.ByOID(types.OID(s.TypeID)); {
	case c.Max > top:
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "MAXVALUE (%d) is out of range for sequence data type %s", c.Max, typ)
	case c.Min < -top-1:
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "MINVALUE (%d) is out of range for sequence data type %s", c.Min, typ)
	case c.Min >= c.Max:
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "MINVALUE (%d) must be less than MAXVALUE (%d)", c.Min, c.Max)
	}
}

func checkInRange(what string, value int64, c *sequence.Definition) {
	if value < c.Min {
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "%s value (%d) cannot be less than MINVALUE (%d)", what, value, c.Min)
	}
	if value > c.Max {
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "%s value (%d) cannot be greater than MAXVALUE (%d)", what, value, c.Max)
	}
}

func setOwnedBy(cmd *command, t *catalog.Table, column syntax.ObjectName) {
	s := t.Sequence
	if identityOwner(cmd, t) != nil {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "cannot change ownership of identity sequence")
	}
	s.OwnerTable = 0
	s.OwnerColumn = 0
	if column.Part == "" {
		return
	}
	owner := cmd.resolve(lockmgr.AccessShare).relation(column.Name, catalog.Ordinary, catalog.View)
	if owner.Owner != t.Owner {
		sqlerr.Refuse(sqlerr.ObjectNotInPrerequisiteState, "sequence must have same owner as table it is linked to")
	}
	if owner.Schema != t.Schema {
		sqlerr.Refuse(sqlerr.ObjectNotInPrerequisiteState, "sequence must be in same schema as table it is linked to")
	}
	s.OwnerTable = owner.ID
	s.OwnerColumn = slotOf(owner, column.Part)
}

// identityOwner returns the table whose identity column a relation counts, or nil.
func identityOwner(cmd *command, t *catalog.Table) *catalog.Table {
	if s := t.Sequence; s != nil && s.OwnerTable != 0 {
		if owner := must(cmd.TableByID(s.OwnerTable)); owner.IsIdentitySequence(t) {
			return owner
		}
	}
	return nil
}

func ownedSequences(cmd *command, owner catalog.ID) (owned []*catalog.Table) {
	for _, d := range must(cmd.Dependents(owner)) {
		if t, ok := d.(*catalog.Table); ok && t.Sequence != nil {
			owned = append(owned, t)
		}
	}
	return owned
}

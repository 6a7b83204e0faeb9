package ddl

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func createDomain(cmd *command, s *syntax.CreateDomain) {
	def := s.Column
	base := must(cmd.Names.Type(s.Column.Type))
	if base.Category == types.CategoryPseudo || base.Category == types.CategoryUnknown {
		refuseAt(def.Type, sqlerr.DatatypeMismatch, `"%s" is not a valid base type for a domain`, base)
	}
	if def.Generated != nil || def.Identity != nil {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "specifying GENERATED not supported for domains")
	}
	collationOf(def, base) // All collations sort alike, so a domain need not remember its own.
	if def.Nullable && hasKind(def.Constraints, syntax.NotNull) {
		sqlerr.Refuse(sqlerr.SyntaxError, "conflicting NULL/NOT NULL constraints")
	}
	t := &catalog.Type{Object: newObject(cmd, s.Name, false, 2), Base: catalog.ID(base.OID), Typmod: base.Mod}
	t.Default = cmd.storeDefault(def.Default, t.Name, base)
	if underlying, ok := must(cmd.Object(t.Base)).(*catalog.Type); ok && def.Default == nil {
		t.Default = underlying.Default
	}
	for _, k := range def.Constraints {
		addDomainConstraint(cmd, t, k)
	}
	cmd.save(t)
}

// valueTable returns a table whose one column stands for a domain's value.
func valueTable(cmd *command, t *catalog.Type) *catalog.Table {
	return catalog.ValueTable(must(cmd.StoredType(t.Base, t.Typmod)))
}

func domainCheck(t *catalog.Type, name string) *catalog.Check {
	return find(t.Checks, func(c *catalog.Check) bool { return c.Name == name })
}

// domainConstraintID returns the ID of the constraint with a name, or zero.
func domainConstraintID(t *catalog.Type, name string) catalog.ID {
	if k := domainCheck(t, name); k != nil {
		return k.ID
	}
	if t.NotNull && t.NotNullName == name {
		return t.ID
	}
	return 0
}

// domainConstraintName returns the given name if it is free, or makes one up if it is empty.
func domainConstraintName(cmd *command, t *catalog.Type, given, label string) string {
	if domainConstraintID(t, given) != 0 {
		sqlerr.Refuse(sqlerr.DuplicateObject, `constraint "%s" for domain "%s" already exists`, given, t.Name)
	}
	taken := func(name string) bool {
		return domainConstraintID(t, name) != 0 || hasConstraintElsewhere(cmd, &t.Object, name)
	}
	return cmp.Or(given, freeName(t.Name, nil, label, taken))
}

func addDomainConstraint(cmd *command, t *catalog.Type, def *syntax.Constraint) {
	if def.NoInherit {
		refuseAt(def, sqlerr.InvalidObjectDefinition, "check constraints for domains cannot be marked NO INHERIT")
	}
	switch def.Kind {
	case syntax.NotNull:
		if !t.NotNull {
			t.NotNullName = domainConstraintName(cmd, t, def.Name, "not_null")
			t.NotNull = true
		}
	case syntax.Check:
		name := domainConstraintName(cmd, t, def.Name, "check")
		e, _ := cmd.store(def.Check, valueTable(cmd, t), types.Bool, "check constraints")
		t.Checks = append(t.Checks, &catalog.Check{ID: cmd.newID(), Name: name, Expr: e, NotValid: def.NotValid})
	default:
		refuseAt(def, sqlerr.SyntaxError, "key constraints not possible for domains")
	}
}

func dropDomainConstraint(t *catalog.Type, id catalog.ID) {
	t.Checks = slices.DeleteFunc(t.Checks, func(k *catalog.Check) bool { return k.ID == id })
	if id == t.ID {
		t.NotNull = false
		t.NotNullName = ""
	}
}

func alterDomain(cmd *command, s *syntax.AlterDomain) {
	t := cmd.resolve(lockmgr.AccessExclusive).descriptor(syntax.DomainObject, syntax.ObjectName{Name: s.Name}).(*catalog.Type)
	c := s.Change
	named := domainConstraintID(t, c.Name)
	if named == 0 && (c.Kind == syntax.DropConstraint || c.Kind == syntax.ValidateConstraint) {
		cmd.absent(c.Optional, sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" of domain "%s" does not exist`, c.Name, t.Name))
		return
	}
	checksValues := false
	switch c.Kind {
	case syntax.SetColumnDefault:
		t.Default = cmd.storeDefault(c.Expr, t.Name, valueTable(cmd, t).Columns[0].Type)
	case syntax.SetNotNull:
		checksValues = !t.NotNull
		addDomainConstraint(cmd, t, &syntax.Constraint{Kind: syntax.NotNull})
	case syntax.DropNotNull:
		dropDomainConstraint(t, t.ID)
	case syntax.AddConstraint:
		checksValues = !c.Constraint.NotValid
		addDomainConstraint(cmd, t, c.Constraint)
	case syntax.ValidateConstraint:
		if named == t.ID {
			sqlerr.Refuse(sqlerr.WrongObjectType, `constraint "%s" of domain "%s" is not a check constraint`, c.Name, t.Name)
		}
		checksValues = true
		domainCheck(t, c.Name).NotValid = false
	case syntax.DropConstraint:
		dropDomainConstraint(t, named)
	default:
		refuseAt(c, sqlerr.SyntaxError, "this change is not possible for a domain")
	}
	cmd.save(t)
	if checksValues || c.Kind == syntax.AddConstraint {
		tightenDomain(cmd, t, t.ID, checksValues)
	}
}

// tightenDomain visits the tables that use a domain, or a domain over it. It saves their descriptors
// again, so that writers learn of the stricter rules, and may have their stored values checked.
func tightenDomain(cmd *command, t *catalog.Type, used catalog.ID, checksValues bool) {
	for _, d := range must(cmd.Dependents(used)) {
		if derived, ok := d.(*catalog.Type); ok {
			tightenDomain(cmd, t, derived.ID, checksValues)
		}
		holder, ok := d.(*catalog.Table)
		if !ok || !holder.Stored() && holder.Kind != catalog.Composite {
			continue
		}
		holder = lock[*catalog.Table](cmd, holder.ID, lockmgr.ShareRowExclusive)
		if holder == nil {
			continue
		}
		for slot, c := range holder.Columns {
			if checksValues && holdsType(c.Type, t.ID) {
				cmd.rows.add(func() { verifyDomainColumn(cmd, t, holder, slot) })
			}
		}
		cmd.save(holder)
	}
}

func verifyDomainColumn(cmd *command, t *catalog.Type, holder *catalog.Table, slot int) {
	c := holder.Columns[slot]
	if !holder.Stored() || holdsType(c.Type.Base(), t.ID) {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot alter type "%s" because column "%s.%s" uses it`, t.Name, holder.Name, c.Name)
	}
	var tests []table.Eval
	for _, k := range t.Checks {
		if !k.NotValid {
			tests = append(tests, cmd.compile(valueTable(cmd, t), k.Expr, types.Bool))
		}
	}
	check(cmd.tables.EachRow(cmd.ctx, holder, func(_ []byte, row []types.Value) error {
		if t.NotNull && row[slot].IsNull() {
			return sqlerr.New(sqlerr.NotNullViolation, `column "%s" of table "%s" contains null values`, c.Name, holder.Name)
		}
		for _, test := range tests {
			if passed := must(test(cmd.ctx, row[slot:slot+1])); !passed.IsNull() && !passed.Bool() {
				return sqlerr.New(sqlerr.CheckViolation,
					`column "%s" of table "%s" contains values that violate the new constraint`, c.Name, holder.Name)
			}
		}
		return nil
	}))
}

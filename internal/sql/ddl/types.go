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
	"github.com/quoratedb/quorate/internal/terse"
)

func createComposite(cmd *command, s *syntax.CreateComposite) {
	cmd.reserve(creationSchema(cmd, s.Name, false).ID, catalog.Types, s.Name.Name, false)
	t := newRelation(cmd, catalog.Composite, s.Name, false, false)
	for _, f := range s.Fields {
		c := appendColumn(t, f.Name, must(cmd.Names.Type(f.Type)))
		c.Collation = collationOf(f, c.Type)
	}
	cmd.save(t)
}

func createEnum(cmd *command, s *syntax.CreateEnum) {
	t := &catalog.Type{Object: newObject(cmd, s.Name, false, 2+len(s.Labels))}
	for i, name := range s.Labels {
		check(checkLabel(t, name))
		t.Labels = append(t.Labels, catalog.Label{ID: t.ID + 2 + catalog.ID(i), Name: name, Order: float64(i + 1)})
	}
	cmd.save(t)
}

func labelIndex(t *catalog.Type, name string) int {
	return slices.IndexFunc(t.Labels, func(l catalog.Label) bool { return l.Name == name })
}

func checkLabel(t *catalog.Type, name string) error {
	if len(name) > syntax.MaxNameBytes {
		return sqlerr.New(sqlerr.InvalidName, `invalid enum label "%s"`, name).
			WithDetail("Labels must be %d bytes or less.", syntax.MaxNameBytes)
	}
	if labelIndex(t, name) >= 0 {
		return sqlerr.New(sqlerr.DuplicateObject, `enum label "%s" already exists`, name)
	}
	return nil
}

func alterEnum(cmd *command, s *syntax.AlterEnum) {
	t, _ := cmd.resolve(editMode).descriptor(syntax.TypeObject, syntax.ObjectName{Name: s.Name}).(*catalog.Type)
	if t == nil || t.Base != 0 {
		sqlerr.Refuse(sqlerr.WrongObjectType, "%s is not an enum", s.Name)
	}
	err := checkLabel(t, s.Label)
	if s.IfNotExists && sqlerr.CodeOf(err) == sqlerr.DuplicateObject {
		cmd.notice(sqlerr.DuplicateObject, "%s, skipping", err)
		return
	}
	check(err)
	at := len(t.Labels) - 1
	if s.Other != nil {
		if at = labelIndex(t, *s.Other); at < 0 {
			sqlerr.Refuse(sqlerr.InvalidParameterValue, `"%s" is not an existing enum label`, *s.Other)
		}
	}
	if s.Rename {
		t.Labels[at].Name = s.Label
	} else {
		at += terse.If(s.Before, 0, 1)
		t.Labels = slices.Insert(t.Labels, at, catalog.Label{ID: cmd.newID(), Name: s.Label, Order: orderAt(t.Labels, at)})
	}
	cmd.save(t)
}

// orderAt returns the order of a label that is inserted at an index.
func orderAt(labels []catalog.Label, at int) float64 {
	switch {
	case len(labels) == 0:
		return 1
	case at == 0:
		return labels[0].Order - 1
	case at == len(labels):
		return labels[at-1].Order + 1
	}
	before, after := labels[at-1].Order, labels[at].Order
	middle := (before + after) / 2
	if middle == before || middle == after {
		sqlerr.Refuse(sqlerr.ProgramLimitExceeded, `there is no room for another label after "%s"`, labels[at-1].Name)
	}
	return middle
}

func createDomain(cmd *command, s *syntax.CreateDomain) {
	def, base := s.Column, must(cmd.Names.Type(s.Column.Type))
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

func addDomainConstraint(cmd *command, t *catalog.Type, def *syntax.Constraint) {
	if def.NoInherit {
		refuseAt(def, sqlerr.InvalidObjectDefinition, "check constraints for domains cannot be marked NO INHERIT")
	}
	switch def.Kind {
	case syntax.NotNull:
		t.NotNull = true
	case syntax.Check:
		taken := func(name string) bool { return domainCheck(t, name) != nil }
		if taken(def.Name) {
			sqlerr.Refuse(sqlerr.DuplicateObject, `constraint "%s" for domain "%s" already exists`, def.Name, t.Name)
		}
		e, _ := cmd.store(def.Check, valueTable(cmd, t), types.Bool, "check constraints")
		name := cmp.Or(def.Name, freeName(t.Name, nil, "check", taken))
		t.Checks = append(t.Checks, &catalog.Check{ID: cmd.newID(), Name: name, Expr: e, NotValid: def.NotValid})
	default:
		refuseAt(def, sqlerr.SyntaxError, "key constraints not possible for domains")
	}
}

func alterDomain(cmd *command, s *syntax.AlterDomain) {
	t := cmd.resolve(lockmgr.AccessExclusive).descriptor(syntax.DomainObject, syntax.ObjectName{Name: s.Name}).(*catalog.Type)
	c := s.Change
	named, stricter := domainCheck(t, c.Name), false
	if named == nil && (c.Kind == syntax.DropConstraint || c.Kind == syntax.ValidateConstraint) {
		cmd.absent(c.Optional, sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" of domain "%s" does not exist`, c.Name, t.Name))
		return
	}
	switch c.Kind {
	case syntax.SetColumnDefault:
		t.Default = cmd.storeDefault(c.Expr, t.Name, valueTable(cmd, t).Columns[0].Type)
	case syntax.SetNotNull, syntax.DropNotNull:
		stricter = c.Kind == syntax.SetNotNull
		t.NotNull = stricter
	case syntax.AddConstraint:
		addDomainConstraint(cmd, t, c.Constraint)
		stricter = true
	case syntax.ValidateConstraint:
		named.NotValid, stricter = false, true
	case syntax.DropConstraint:
		t.Checks = slices.DeleteFunc(t.Checks, func(k *catalog.Check) bool { return k == named })
	default:
		refuseAt(c, sqlerr.SyntaxError, "this change is not possible for a domain")
	}
	cmd.save(t)
	if stricter {
		verifyDomain(cmd, t, t.ID)
	}
}

// verifyDomain checks the stored values of a domain in the objects that use it,
// or a domain over it. Their descriptors are saved again, so that writers learn
// of the stricter rules.
func verifyDomain(cmd *command, t *catalog.Type, used catalog.ID) {
	for _, d := range must(cmd.Dependents(used)) {
		if derived, ok := d.(*catalog.Type); ok {
			verifyDomain(cmd, t, derived.ID)
		}
		holder, ok := d.(*catalog.Table)
		if !ok || !holder.Stored() && holder.Kind != catalog.Composite {
			continue
		}
		if holder = lock[*catalog.Table](cmd, holder.ID, lockmgr.ShareRowExclusive); holder == nil {
			continue
		}
		for slot, c := range holder.Columns {
			if holdsType(c.Type, t.ID) {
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

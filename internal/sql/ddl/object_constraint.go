package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// constraintObject is a constraint of a table.
type constraintObject struct {
	part
	id catalog.ID
}

// findConstraint finds a constraint of a table or of a domain.
func findConstraint(holder catalog.Descriptor, name string) (object, *sqlerr.Error) {
	owner := part{holder.Common().ID}
	if t, ok := holder.(*catalog.Table); ok {
		k, found := t.Constraint(name)
		if !found {
			return nil, sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, name, t.Name)
		}
		return constraintObject{owner, k.ID}, nil
	}
	if domain, ok := holder.(*catalog.Type); ok {
		if id := domainConstraintID(domain, name); id != 0 {
			return domainConstraintObject{owner, id}, nil
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" for domain %s does not exist`, name, holder.Common().Name)
}

func (o constraintObject) constraint(cmd *command) catalog.Constraint {
	return constraintByID(o.table(cmd), o.id)
}

func (o constraintObject) describe(cmd *command) string {
	return "constraint " + o.constraint(cmd).Name + " on " + o.describeHolder(cmd)
}

func (o constraintObject) dependencies(cmd *command) []dependency {
	k := o.constraint(cmd)
	needs := dependencyList{cmd: cmd}
	if k.Index == nil { // A key depends on its parent through its index.
		for _, source := range k.InheritedFrom {
			needs.add(constraintObject{part{must(cmd.Holder(source)).Common().ID}, source}, internal)
		}
	}
	switch {
	case k.Index != nil:
		needs.add(indexObject{o.part, k.Index.ID}, automatic)
	case k.Trigger != nil:
		needs.add(triggerObject{o.part, k.Trigger.ID}, internal)
	case k.Check != nil:
		needs.addColumns(o.holderID, k.Columns, automatic)
		needs.addExprs(k.Check.Expr)
	case k.ForeignKey != nil:
		needs.addColumns(o.holderID, k.Columns, automatic)
		needs.add(indexObject{part{k.ForeignKey.Parent}, k.ForeignKey.ParentIndex}, normal)
	}
	return needs.list
}

func (o constraintObject) rename(cmd *command, name string) {
	k := o.constraint(cmd)
	sharesName := k.Kind <= syntax.Check // The copies of a key or a foreign key have names of their own.
	if sharesName && k.Inherited() {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, `cannot rename inherited constraint "%s"`, k.Name)
	}
	if sharesName {
		checkOwnsPartitions(cmd, o.table(cmd))
	}
	copyIn := func(t *catalog.Table, source catalog.ID) catalog.ID {
		if own, found := t.ConstraintUnder(source); found && sharesName {
			return own.ID
		}
		return 0
	}
	updateWithCopies(cmd, o.holderID, o.id, copyIn, func(t *catalog.Table, id catalog.ID) {
		renameConstraint(cmd, t, constraintByID(t, id), checkConstraintName(t, name))
	})
}

func renameConstraint(cmd *command, t *catalog.Table, k catalog.Constraint, to string) {
	switch {
	case k.Index != nil:
		renameIndex(cmd, t, k.Index, to)
	case k.Check != nil:
		k.Check.Name = to
	case k.ForeignKey != nil:
		k.ForeignKey.Name = to
	case k.Trigger != nil:
		k.Trigger.ConstraintName = to
	default:
		t.Columns[k.Columns[0]].NotNullName = to
	}
}

func (o constraintObject) setComment(cmd *command, text string) {
	update(cmd, o.holderID, func(t *catalog.Table) {
		switch k := constraintByID(t, o.id); {
		case k.Index != nil:
			k.Index.ConstraintComment = text
		case k.Check != nil:
			k.Check.Comment = text
		case k.ForeignKey != nil:
			k.ForeignKey.Comment = text
		default:
			check(sqlerr.Unsupported("a comment on a %s constraint", k.Kind))
		}
	})
}

// drop has nothing to do for a key: that is stored in its index, which goes too.
func (o constraintObject) drop(r *removal) {
	t := r.alter(o.holderID).t
	t.Checks = slices.DeleteFunc(t.Checks, func(k *catalog.Check) bool { return k.ID == o.id })
	t.ForeignKeys = slices.DeleteFunc(t.ForeignKeys, func(fk *catalog.ForeignKey) bool { return fk.ID == o.id })
}

// domainConstraintObject is a CHECK constraint of a domain, or its NOT NULL, which has the domain's ID.
// The latter depends on nothing, and so is never a part of a drop's plan.
type domainConstraintObject struct {
	part
	id catalog.ID
}

func (o domainConstraintObject) matches(k *catalog.Check) bool { return k.ID == o.id }

func (o domainConstraintObject) constraint(cmd *command) *catalog.Check {
	return find(must(catalog.Get[*catalog.Type](cmd.Catalog, o.holderID)).Checks, o.matches)
}

func (o domainConstraintObject) describe(cmd *command) string {
	return "constraint " + o.constraint(cmd).Name
}

func (o domainConstraintObject) dependencies(cmd *command) []dependency {
	needs := dependencyList{cmd: cmd}
	needs.addExprs(o.constraint(cmd).Expr)
	return needs.list
}

func (o domainConstraintObject) rename(cmd *command, name string) {
	update(cmd, o.holderID, func(domain *catalog.Type) {
		if domainConstraintID(domain, name) != 0 {
			sqlerr.Refuse(sqlerr.DuplicateObject, `constraint "%s" for domain %s already exists`, name, domain.Name)
		}
		if o.id == domain.ID {
			domain.NotNullName = name
		} else {
			find(domain.Checks, o.matches).Name = name
		}
	})
}

func (o domainConstraintObject) setComment(cmd *command, text string) {
	if o.id == o.holderID {
		check(sqlerr.Unsupported("a comment on a NOT NULL constraint"))
	}
	update(cmd, o.holderID, func(domain *catalog.Type) { find(domain.Checks, o.matches).Comment = text })
}

func (o domainConstraintObject) drop(r *removal) {
	dropDomainConstraint(r.domain(o.holderID), o.id)
}

package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// typeObject is an enum or a domain.
type typeObject struct{ whole }

// findType finds an enum, a domain or a composite type.
func findType(r resolver, _ syntax.ObjectKind, name syntax.ObjectName) (object, *sqlerr.Error) {
	entry := r.lockInSchema(catalog.Types, name.Name)
	if entry.ID == 0 {
		return nil, doesNotExist(sqlerr.UndefinedObject, "type", name.Name)
	}
	d := must(r.cmd.Object(entry.Holder))
	if t, ok := d.(*catalog.Table); ok && t.Kind != catalog.Composite {
		sqlerr.Refuse(sqlerr.WrongObjectType, "%s is a table's row type", name.Name)
	}
	return objectOf(d), nil
}

func findDomain(r resolver, kind syntax.ObjectKind, name syntax.ObjectName) (object, *sqlerr.Error) {
	found, missing := findType(r, kind, name)
	if found == nil {
		return nil, missing
	}
	if t := must(catalog.Get[*catalog.Type](r.cmd.Catalog, found.holder())); t == nil || t.Base == 0 {
		sqlerr.Refuse(sqlerr.WrongObjectType, `"%s" is not a domain`, name.Name)
	}
	return found, nil
}

func (o typeObject) describe(cmd *command) string { return "type " + o.visibleName(cmd, catalog.Types) }

func (o typeObject) dependencies(cmd *command) []dependency {
	t := o.descriptor(cmd).(*catalog.Type)
	needs := dependencyList{cmd, o.whole.dependencies(cmd)}
	needs.addID(t.Base)
	needs.addExprs(t.Default)
	return needs.list
}

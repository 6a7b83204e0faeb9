package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// ALTER DEFAULT PRIVILEGES sets the grants that objects will get when they are created.

var futureClasses = map[syntax.ObjectKind]catalog.Class{
	syntax.TableObject: catalog.TableClass, syntax.SequenceObject: catalog.SequenceClass, syntax.TypeObject: catalog.TypeClass,
	syntax.FunctionObject: catalog.FunctionClass, syntax.RoutineObject: catalog.FunctionClass, syntax.SchemaObject: catalog.SchemaClass,
}

func (g granting) onFutureObjects() {
	kind, scopes := syntax.SchemaObject, g.Objects
	if scopes == nil {
		kind = syntax.DatabaseObject
		scopes = []syntax.ObjectName{{Name: syntax.Name{Name: must(g.CurrentDatabase()).Name}}}
	} else if g.Kind == syntax.SchemaObject {
		sqlerr.Refuse(sqlerr.InvalidGrantOperation, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
	}
	creators := g.Creators
	if creators == nil {
		creators = []string{syntax.CurrentUser}
	}
	for _, name := range creators {
		creator := g.role(name)
		if !g.Access.HasRightsOf(g.Access.User, creator) {
			sqlerr.Refuse(sqlerr.InsufficientPrivilege, "permission denied to change default privileges")
		}
		for _, scope := range scopes {
			d := g.resolve(editMode).permitting(func(catalog.Descriptor) error { return nil }).descriptor(kind, scope)
			g.changeDefaults(d, creator, futureClasses[g.Kind])
			g.save(d)
		}
	}
}

func (g granting) changeDefaults(scope catalog.Descriptor, creator catalog.RoleID, class catalog.Class) {
	all := catalog.DefaultsOf(scope)
	if findDefaults(*all, creator, class) == nil {
		*all = append(*all, catalog.DefaultGrants{ID: g.newID(), Role: creator, Class: class, Grants: withoutDefaults(scope, creator, class)})
	}
	entry := findDefaults(*all, creator, class)
	for _, p := range g.Privileges {
		if p.Columns != nil {
			sqlerr.Refuse(sqlerr.InvalidGrantOperation, "default privileges cannot be set for columns")
		}
		for _, privilege := range privilegesOf(class, p.Name) {
			entry.Grants = g.change(entry.Grants, privilege, 0)
		}
	}
	tidyDefaults(scope)
}

// withoutDefaults returns what the default grants of a database or a schema come to if there are none.
func withoutDefaults(scope catalog.Descriptor, creator catalog.RoleID, class catalog.Class) []catalog.Grant {
	if catalog.ClassOf(scope) == catalog.DatabaseClass {
		return catalog.SortGrants(class.Initial(creator))
	}
	return nil
}

// tidyDefaults drops the default grants that change nothing.
func tidyDefaults(scope catalog.Descriptor) {
	all := catalog.DefaultsOf(scope)
	*all = slices.DeleteFunc(*all, func(d catalog.DefaultGrants) bool {
		return slices.Equal(catalog.SortGrants(d.Grants), withoutDefaults(scope, d.Role, d.Class))
	})
}

// grantDefaults gives a new object the grants that ALTER DEFAULT PRIVILEGES has set.
func grantDefaults(cmd *command, d catalog.Descriptor) {
	o := d.Common()
	class := catalog.ClassOf(d)
	if o.Grants != nil || class == catalog.DatabaseClass || must(cmd.Object(o.ID)) != nil {
		return
	}
	initial := catalog.SortGrants(class.Initial(o.Owner))
	grants := slices.Clone(initial)
	if defaults := findDefaults(must(cmd.CurrentDatabase()).Defaults, o.Owner, class); defaults != nil {
		grants = append([]catalog.Grant{}, defaults.Grants...)
	}
	if home := must(catalog.Get[*catalog.Schema](cmd.Catalog, o.Schema)); home != nil {
		if defaults := findDefaults(home.Defaults, o.Owner, class); defaults != nil {
			for _, g := range defaults.Grants {
				grants = catalog.WithGrant(grants, g)
			}
		}
	}
	if !slices.Equal(catalog.SortGrants(grants), initial) {
		o.Grants = grants
	}
}

func findDefaults(all []catalog.DefaultGrants, role catalog.RoleID, class catalog.Class) *catalog.DefaultGrants {
	for i := range all {
		if all[i].Role == role && all[i].Class == class {
			return &all[i]
		}
	}
	return nil
}

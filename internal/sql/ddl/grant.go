package ddl

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/terse"
)

// granting is a GRANT or REVOKE under way.
type granting struct {
	*command
	*syntax.Grant
	grantees []catalog.RoleID
}

func grantOrRevoke(cmd *command, s *syntax.Grant) {
	g := granting{command: cmd, Grant: s}
	for _, name := range s.Roles {
		switch {
		case name == "" && s.GrantOption && !s.Revoke:
			sqlerr.Refuse(sqlerr.InvalidGrantOperation, "grant options can only be granted to roles")
		case name == "":
			g.grantees = append(g.grantees, catalog.Public)
		default:
			g.grantees = append(g.grantees, terse.If(s.Revoke, cmd.roleOrOrphan, cmd.role)(name))
		}
	}
	switch {
	case s.Grantor != "" && cmd.role(s.Grantor) != cmd.Access.User:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "grantor must be current user")
	case s.Default:
		g.onFutureObjects()
	case s.InSchemas:
		g.onMembers()
	default:
		for _, name := range s.Objects {
			target := cmd.resolve(editMode).withAnyPrivilege().object(s.Kind, name, false)
			if index, ok := target.(indexObject); ok {
				sqlerr.Refuse(sqlerr.WrongObjectType, `"%s" is an index`, index.index(cmd).Name)
			}
			g.on(draftOf(cmd, target))
		}
	}
}

func (g granting) onMembers() {
	for _, name := range g.Objects {
		home := must(g.Names.Schema(name.Name.Name))
		check(g.Access.Check(home, "USAGE"))
		for _, member := range must(g.ObjectsIn(home.ID)) {
			if !isOfKind(member, g.Kind) {
				continue
			}
			check(g.resolve(editMode).withAnyPrivilege().permit(member))
			if d := lock[catalog.Descriptor](g.command, member.Common().ID, editMode); d != nil {
				g.on(d)
			}
		}
	}
}

// isOfKind reports whether ALL ... IN SCHEMA takes in an object.
func isOfKind(d catalog.Descriptor, kind syntax.ObjectKind) bool {
	switch d := d.(type) {
	case *catalog.Table:
		return d.Kind != catalog.Composite && kind == terse.If(d.Sequence != nil, syntax.SequenceObject, syntax.TableObject)
	case *catalog.Function:
		return kind == syntax.RoutineObject || kind == terse.If(d.Procedure, syntax.ProcedureObject, syntax.FunctionObject)
	}
	return false
}

var classNouns = map[catalog.Class]string{
	catalog.DatabaseClass: "database", catalog.SchemaClass: "schema", catalog.TableClass: "relation", catalog.ColumnClass: "column",
	catalog.SequenceClass: "sequence", catalog.FunctionClass: "function", catalog.TypeClass: "type",
}

// privilegesOf returns those of a class that a word stands for.
func privilegesOf(class catalog.Class, word string) []string {
	if word == "all" {
		return class.Privileges()
	}
	name := terse.If(word == "temp", "TEMPORARY", strings.ToUpper(word))
	if slices.Contains(class.Privileges(), name) {
		return []string{name}
	}
	for other := range classNouns {
		if slices.Contains(other.Privileges(), name) {
			sqlerr.Refuse(sqlerr.InvalidGrantOperation, "invalid privilege type %s for %s", name, classNouns[class])
		}
	}
	panic(sqlerr.Refusal{Err: sqlerr.New(sqlerr.SyntaxError, `unrecognized privilege type "%s"`, word)})
}

func (g granting) on(d catalog.Descriptor) {
	class := catalog.ClassOf(d)
	t, _ := d.(*catalog.Table)
	asked, done := 0, 0
	apply := func(grants *[]catalog.Grant, privilege string) {
		asked++
		if grantor, ok := g.Catalog.Access.Grantor(g.Access.User, d, *grants, privilege); ok {
			*grants = g.change(*grants, privilege, grantor)
			done++
		}
	}
	for _, p := range g.Privileges {
		if p.Columns != nil && class != catalog.TableClass {
			sqlerr.Refuse(sqlerr.InvalidGrantOperation, "column privileges are only valid for relations")
		}
		for _, privilege := range privilegesOf(terse.If(p.Columns == nil, class, catalog.ColumnClass), p.Name) {
			for _, name := range p.Columns {
				apply(&t.Columns[slotOf(t, name)].Grants, privilege)
			}
			if p.Columns != nil {
				continue
			}
			d.Common().Grants = catalog.Grants(d)
			apply(&d.Common().Grants, privilege)
			if grantor, ok := g.Catalog.Access.Grantor(g.Access.User, d, nil, privilege); ok && g.Revoke && class == catalog.TableClass {
				for _, c := range t.Columns {
					c.Grants = g.change(c.Grants, privilege, grantor)
				}
			}
		}
	}
	if done == 0 || done < asked && g.Privileges[0].Name != "all" {
		g.warn(terse.If(g.Revoke, privilegeNotRevoked, privilegeNotGranted), `%s privileges %s for "%s"`,
			terse.If(done == 0, "no", "not all"), terse.If(g.Revoke, "could be revoked", "were granted"), d.Common().Name)
	}
	if dropAbandoned(d) && !g.Cascade {
		check(dependentPrivileges())
	}
	g.save(d)
}

// The SQLSTATEs of a GRANT or REVOKE that did less than it said.
const (
	privilegeNotRevoked sqlerr.Code = "01006"
	privilegeNotGranted sqlerr.Code = "01007"
)

func dependentPrivileges() error {
	return sqlerr.New(sqlerr.DependentObjectsStillExist, "dependent privileges exist").WithHint("Use CASCADE to revoke them too.")
}

// change grants or revokes one privilege in a list.
func (g granting) change(grants []catalog.Grant, privilege string, grantor catalog.RoleID) []catalog.Grant {
	for _, role := range g.grantees {
		switch i := slices.IndexFunc(grants, func(held catalog.Grant) bool {
			return held.Role == role && held.Privilege == privilege && held.Grantor == grantor
		}); {
		case !g.Revoke:
			grants = catalog.WithGrant(grants, catalog.Grant{Role: role, Privilege: privilege, Grantable: g.GrantOption, Grantor: grantor})
		case i >= 0 && g.GrantOption:
			grants[i].Grantable = false
		case i >= 0:
			grants = slices.Delete(grants, i, i+1)
		}
	}
	return grants
}

// dropAbandoned removes the grants that no chain of grant options leads to from the owner any
// more, and reports whether there were any.
func dropAbandoned(d catalog.Descriptor) (dropped bool) {
	for _, list := range catalog.GrantLists(d) {
		type option struct {
			role      catalog.RoleID
			privilege string
		}
		options := map[option]bool{}
		founded := func(g catalog.Grant) bool { return g.Grantor == 0 || options[option{g.Grantor, g.Privilege}] }
		for known := -1; known < len(options); {
			known = len(options)
			for _, g := range slices.Concat(d.Common().Grants, *list) {
				if g.Grantable && founded(g) {
					options[option{g.Role, g.Privilege}] = true
				}
			}
		}
		before := len(*list)
		*list = slices.DeleteFunc(*list, func(g catalog.Grant) bool { return !founded(g) })
		dropped = dropped || len(*list) < before
	}
	return dropped
}

var futureClasses = map[syntax.ObjectKind]catalog.Class{
	syntax.TableObject: catalog.TableClass, syntax.SequenceObject: catalog.SequenceClass, syntax.TypeObject: catalog.TypeClass,
	syntax.FunctionObject: catalog.FunctionClass, syntax.RoutineObject: catalog.FunctionClass, syntax.SchemaObject: catalog.SchemaClass,
}

func (g granting) onFutureObjects() {
	kind, scopes := syntax.SchemaObject, g.Objects
	if scopes == nil {
		kind, scopes = syntax.DatabaseObject, []syntax.ObjectName{{Name: syntax.Name{Name: must(g.CurrentDatabase()).Name}}}
	} else if g.Kind == syntax.SchemaObject {
		sqlerr.Refuse(sqlerr.InvalidGrantOperation, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
	}
	for _, name := range terse.If(g.Creators == nil, []string{syntax.CurrentUser}, g.Creators) {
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
	o, class := d.Common(), catalog.ClassOf(d)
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

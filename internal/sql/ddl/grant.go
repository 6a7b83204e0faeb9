package ddl

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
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
		case s.Revoke:
			g.grantees = append(g.grantees, cmd.roleOrOrphan(name))
		default:
			g.grantees = append(g.grantees, cmd.role(name))
		}
	}
	switch {
	case s.Grantor != "" && cmd.role(s.Grantor) != cmd.Access.User:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "grantor must be current user")
	case s.Default:
		g.onFutureObjects()
	case s.InSchemas:
		g.onAllInSchemas()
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

func (g granting) onAllInSchemas() {
	for _, name := range g.Objects {
		home := must(g.Names.Schema(name.Name.Name))
		check(g.Access.Check(home, "USAGE"))
		for _, candidate := range must(g.ObjectsIn(home.ID)) {
			if !isOfKind(candidate, g.Kind) {
				continue
			}
			check(g.resolve(editMode).withAnyPrivilege().permit(candidate))
			if d := lock[catalog.Descriptor](g.command, candidate.Common().ID, editMode); d != nil {
				g.on(d)
			}
		}
	}
}

// isOfKind reports whether ALL ... IN SCHEMA takes in an object.
func isOfKind(d catalog.Descriptor, kind syntax.ObjectKind) bool {
	switch d := d.(type) {
	case *catalog.Table:
		if d.Sequence != nil {
			return kind == syntax.SequenceObject
		}
		return kind == syntax.TableObject && d.Kind != catalog.Composite
	case *catalog.Function:
		if d.Procedure {
			return kind == syntax.RoutineObject || kind == syntax.ProcedureObject
		}
		return kind == syntax.RoutineObject || kind == syntax.FunctionObject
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
	name := strings.ToUpper(word)
	if word == "temp" {
		name = "TEMPORARY"
	}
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
		if p.Columns != nil {
			for _, privilege := range privilegesOf(catalog.ColumnClass, p.Name) {
				for _, name := range p.Columns {
					apply(&t.Columns[slotOf(t, name)].Grants, privilege)
				}
			}
			continue
		}
		for _, privilege := range privilegesOf(class, p.Name) {
			d.Common().Grants = catalog.Grants(d)
			apply(&d.Common().Grants, privilege)
			if grantor, ok := g.Catalog.Access.Grantor(g.Access.User, d, nil, privilege); ok && g.Revoke && class == catalog.TableClass {
				for _, c := range t.Columns {
					c.Grants = g.change(c.Grants, privilege, grantor)
				}
			}
		}
	}
	if done == 0 {
		g.warnIncomplete("no", d)
	} else if done < asked && g.Privileges[0].Name != "all" {
		g.warnIncomplete("not all", d)
	}
	if dropAbandoned(d) && !g.Cascade {
		check(dependentPrivileges())
	}
	g.save(d)
}

func (g granting) warnIncomplete(howMany string, d catalog.Descriptor) {
	if g.Revoke {
		g.warn(privilegeNotRevoked, `%s privileges could be revoked for "%s"`, howMany, d.Common().Name)
	} else {
		g.warn(privilegeNotGranted, `%s privileges were granted for "%s"`, howMany, d.Common().Name)
	}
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
		g.poll(len(grants))
		i := slices.IndexFunc(grants, func(held catalog.Grant) bool {
			return held.Role == role && held.Privilege == privilege && held.Grantor == grantor
		})
		switch {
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
		isSupported := func(g catalog.Grant) bool { return g.Grantor == 0 || options[option{g.Grantor, g.Privilege}] }
		for known := -1; known < len(options); {
			known = len(options)
			for _, g := range slices.Concat(d.Common().Grants, *list) {
				if g.Grantable && isSupported(g) {
					options[option{g.Role, g.Privilege}] = true
				}
			}
		}
		before := len(*list)
		*list = slices.DeleteFunc(*list, func(g catalog.Grant) bool { return !isSupported(g) })
		dropped = dropped || len(*list) < before
	}
	return dropped
}

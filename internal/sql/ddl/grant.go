package ddl

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// role returns the name of a role that must exist.
func (r *runner) role(name string) string {
	if name == syntax.CurrentUser {
		return r.User
	}
	if name != r.User && name != catalog.Superuser && name != catalog.DatabaseOwner {
		refuse(sqlerr.UndefinedObject, `role "%s" does not exist`, name)
	}
	return name
}

func (r *runner) alterOwner(s *syntax.AlterOwner) {
	d := r.locate(s.Kind, s.Object, editMode, false).holder
	r.setOwner(d.Common(), s.To)
	r.save(d)
}

// setOwner gives an object, and its old owner's privileges on it, to a role.
func (r *runner) setOwner(o *catalog.Object, role string) {
	role = r.role(role)
	for i := range o.Grants {
		if o.Grants[i].Role == o.Owner {
			o.Grants[i].Role = role
		}
	}
	o.Owner = role
}

func (r *runner) grant(s *syntax.Grant) {
	for _, name := range s.Objects {
		if !s.InSchemas {
			r.grantOn(s, r.locate(s.Kind, name, editMode, false).holder)
			continue
		}
		for _, member := range must(r.Members(must(r.Schema(name.Name.Name)).ID)) {
			if !isOfKind(member, s.Kind) {
				continue
			}
			if draft := lock[catalog.Descriptor](r, member.Common().ID, editMode); draft != nil {
				r.grantOn(s, draft)
			}
		}
	}
}

// isOfKind reports whether ALL ... IN SCHEMA takes in an object.
func isOfKind(d catalog.Descriptor, kind syntax.ObjectKind) bool {
	switch d := d.(type) {
	case *catalog.Table:
		return d.Kind != catalog.Composite && kind == choose(d.Sequence != nil, syntax.SequenceObject, syntax.TableObject)
	case *catalog.Function:
		return kind == syntax.RoutineObject || kind == choose(d.Procedure, syntax.ProcedureObject, syntax.FunctionObject)
	}
	return false
}

func (r *runner) grantOn(s *syntax.Grant, d catalog.Descriptor) {
	privileges := catalog.Privileges(d)
	if s.Privileges != nil {
		possible := privileges
		privileges = nil
		for _, name := range s.Privileges {
			name = choose(name == "temp", "TEMPORARY", strings.ToUpper(name))
			if !slices.Contains(possible, name) {
				refuse(sqlerr.InvalidGrantOperation, "invalid privilege type %s for %s", name, strings.ToLower(string(s.Kind)))
			}
			privileges = append(privileges, name)
		}
	}
	grants := catalog.Grants(d)
	for _, role := range s.Roles {
		if role != "" {
			role = r.role(role)
		}
		for _, privilege := range privileges {
			switch i := slices.IndexFunc(grants, func(g catalog.Grant) bool { return g.Role == role && g.Privilege == privilege }); {
			case i < 0 && !s.Revoke:
				grants = append(grants, catalog.Grant{Role: role, Privilege: privilege, Grantable: s.GrantOption})
			case i >= 0 && s.GrantOption:
				grants[i].Grantable = !s.Revoke
			case i >= 0 && s.Revoke:
				grants = slices.Delete(grants, i, i+1)
			}
		}
	}
	d.Common().Grants = grants
	r.save(d)
}

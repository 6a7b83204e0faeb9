package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// grantRoles grants or revokes membership.
func (r roleEditor) grantRoles(s *syntax.GrantRole) {
	for _, name := range s.Roles {
		role := r.role(name)
		grantor := r.roleGrantor(s, role)
		for _, member := range s.Members {
			if s.Revoke {
				r.removeMember(s, role, r.role(member), grantor)
			} else {
				r.addMember(role, r.role(member), grantor, s.Options)
			}
		}
	}
}

// roleGrantor returns by whose right the statement grants or revokes a role.
func (r roleEditor) roleGrantor(s *syntax.GrantRole, role catalog.RoleID) catalog.RoleID {
	verb, relation := "grant", "as"
	if s.Revoke {
		verb, relation = "revoke", "granted by"
	}
	name := r.Access.RoleName(role)
	denied := sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to %s role "%s"`, verb, name)
	grantor, administers := r.Access.Administrator(r.Access.User, role)
	switch {
	case role == catalog.DatabaseOwner && !s.Revoke:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `role "%s" cannot have explicit members`, name)
	case r.Access.IsSuperuserRole(role) && !r.Access.IsSuperuser():
		check(denied.WithDetail("Only roles with the SUPERUSER attribute may %s roles with the SUPERUSER attribute.", verb))
	case !administers:
		check(denied.WithDetail(`Only roles with the ADMIN option on role "%s" may %s this role.`, name, verb))
	case s.Grantor != "":
		grantor = r.role(s.Grantor)
		own, ok := r.Access.Administrator(grantor, role)
		if !r.Access.HasRightsOf(r.Access.User, grantor) || !s.Revoke && (!ok || own != grantor) {
			sqlerr.Refuse(sqlerr.InsufficientPrivilege, `permission denied to %s privileges %s role "%s"`, verb, relation, r.Access.RoleName(grantor))
		}
	}
	return grantor
}

func findMembership(u *auth.User, role, grantor catalog.RoleID) int {
	return slices.IndexFunc(u.MemberOf, func(m auth.Membership) bool { return m.Role == role && m.Grantor == grantor })
}

func setMemberOptions(m *auth.Membership, options map[string]bool) {
	for name, field := range map[string]*bool{"admin": &m.Admin, "inherit": &m.Inherit, "set": &m.Set} {
		if on, named := options[name]; named {
			*field = on
		}
	}
}

func (r roleEditor) addMember(role, member, grantor catalog.RoleID, options map[string]bool) {
	if slices.Contains(r.Access.Groups(role), member) {
		sqlerr.Refuse(sqlerr.InvalidGrantOperation, `role "%s" is a member of role "%s"`, r.Access.RoleName(role), r.Access.RoleName(member))
	}
	r.editRole(member, func(u *auth.User) {
		i := findMembership(u, role, grantor)
		if i < 0 {
			u.MemberOf = append(u.MemberOf, auth.Membership{Role: role, Grantor: grantor, Inherit: !u.NoInherit, Set: true})
			setMemberOptions(&u.MemberOf[len(u.MemberOf)-1], options)
			return
		}
		old := u.MemberOf[i]
		setMemberOptions(&u.MemberOf[i], options)
		if old == u.MemberOf[i] {
			r.notice(sqlerr.SuccessfulCompletion, `role "%s" has already been granted membership in role "%s" by role "%s"`,
				u.Name, r.Access.RoleName(role), r.Access.RoleName(grantor))
		}
	})
}

func (r roleEditor) removeMember(s *syntax.GrantRole, role, member, grantor catalog.RoleID) {
	i := findMembership(r.Access.Role(member), role, grantor)
	if i < 0 {
		r.warn(sqlerr.GenericWarning, `role "%s" has not been granted membership in role "%s" by role "%s"`,
			r.Access.RoleName(member), r.Access.RoleName(role), r.Access.RoleName(grantor))
		return
	}
	r.editRole(member, func(u *auth.User) {
		setMemberOptions(&u.MemberOf[i], s.Options)
		if len(s.Options) == 0 {
			u.MemberOf = slices.Delete(u.MemberOf, i, i+1)
		}
	})
	// What was granted by the right of an ADMIN option goes with it.
	founded := map[catalog.RoleID]bool{catalog.Superuser: true}
	for known, users := 0, r.Access.Users().SQLUsers(); known < len(founded); {
		known = len(founded)
		for _, u := range users {
			if slices.ContainsFunc(u.MemberOf, func(m auth.Membership) bool {
				return m.Role == role && m.Admin && (founded[m.Grantor] || r.Access.Role(m.Grantor) == nil)
			}) {
				founded[u.ID] = true
			}
		}
	}
	abandoned := func(m auth.Membership) bool {
		return m.Role == role && !founded[m.Grantor] && r.Access.Role(m.Grantor) != nil
	}
	if r.removeMemberships(abandoned) && !s.Cascade {
		check(dependentPrivileges())
	}
}

// removeMemberships takes those that match from all roles, and reports whether there were any.
func (r roleEditor) removeMemberships(match func(auth.Membership) bool) (found bool) {
	for _, member := range r.Access.Users().SQLUsers() {
		if slices.ContainsFunc(member.MemberOf, match) {
			found = true
			r.editRole(member.ID, func(u *auth.User) { u.MemberOf = slices.DeleteFunc(u.MemberOf, match) })
		}
	}
	return found
}

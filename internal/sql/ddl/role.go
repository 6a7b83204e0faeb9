package ddl

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A roleEditor changes roles. It exists only while the transaction holds the one lock on all of them.
type roleEditor struct{ *command }

func editRoles(cmd *command) roleEditor {
	check(cmd.LockRoles(cmd.ctx))
	return roleEditor{cmd}
}

// isRoleKeyword reports whether a role's name stands for CURRENT_USER or SESSION_USER.
func isRoleKeyword(name string) bool { return name == syntax.CurrentUser || name == syntax.SessionUser }

func (r roleEditor) define(s *syntax.DefineRole) {
	if s.Alter {
		r.alterRole(s)
	} else {
		r.createRole(s)
	}
}

// self returns the current user, who has no attributes left if it has been deleted.
func (cmd *command) self() *auth.User {
	if u := cmd.Access.Role(cmd.Access.User); u != nil {
		return u
	}
	return &auth.User{ID: cmd.Access.User}
}

// role returns a role that must exist.
func (cmd *command) role(name string) catalog.RoleID {
	u := cmd.Access.FindRole(name)
	if name == syntax.CurrentUser || name == syntax.SessionUser {
		id := cmd.Access.User
		if name == syntax.SessionUser {
			id = cmd.Access.SessionUser
		}
		u = cmd.Access.Role(id)
		name = cmd.Access.RoleName(id)
	}
	if u == nil {
		panic(sqlerr.Refusal{Err: catalog.NoRole(name)})
	}
	return u.ID
}

// roleOrOrphan also takes the name of what a deleted role has left behind.
func (cmd *command) roleOrOrphan(name string) catalog.RoleID {
	if id, ok := cmd.Access.Orphan(name); ok && cmd.Access.FindRole(name) == nil {
		return id
	}
	return cmd.role(name)
}

func (r roleEditor) saveRole(before, after *auth.User) {
	if before != nil && after != nil && after.ID == auth.PostgresID && after.HasPassword() && !before.HasPassword() {
		check(r.env.CheckFirstPassword(r.ctx))
	}
	err := r.SaveRole(before, after)
	if errors.Is(err, auth.ErrRootNeeded) {
		sqlerr.Refuse(sqlerr.ObjectInUse, "%v", err)
	}
	check(err)
}

func (r roleEditor) editRole(id catalog.RoleID, change func(*auth.User)) {
	before := r.Access.Users().ByID(id)
	if before == nil {
		panic(sqlerr.Refusal{Err: sqlerr.New(sqlerr.ReservedName, `role name "%s" is reserved`, r.Access.RoleName(id))})
	}
	after := before.Clone()
	change(after)
	r.saveRole(before, after)
}

func denyRole(verb, detail string, args ...any) {
	check(sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s role", verb).WithDetail(detail, args...))
}

// managed returns a role that the current user may alter or drop.
func (r roleEditor) managed(name, verb string) catalog.RoleID {
	id := r.role(name)
	switch _, administers := r.Access.Administrator(r.Access.User, id); {
	case r.Access.IsSuperuser():
	case r.Access.IsSuperuserRole(id):
		denyRole(verb, "Only roles with the SUPERUSER attribute may %s roles with the SUPERUSER attribute.", verb)
	case !administers || !r.self().CreateRole:
		denyRole(verb, `Only roles with the CREATEROLE attribute and the ADMIN option on role "%s" may %s this role.`, r.Access.RoleName(id), verb)
	}
	return id
}

func (r roleEditor) checkRoleName(name string) {
	switch {
	case isRoleKeyword(name):
		sqlerr.Refuse(sqlerr.ReservedName, "%s cannot be used as a role name here", strings.ToUpper(name[1:]))
	case name == "public" || name == "none" || strings.HasPrefix(name, "pg_"):
		sqlerr.Refuse(sqlerr.ReservedName, `role name "%s" is reserved`, name)
	case r.Access.FindRole(name) != nil:
		sqlerr.Refuse(sqlerr.DuplicateObject, `role "%s" already exists`, name)
	case name == auth.Root && !r.Access.IsSuperuser():
		denyRole("create", "Turning on etcd authentication makes the role root a superuser.")
	}
}

func (r roleEditor) createRole(s *syntax.DefineRole) {
	if !r.Access.IsSuperuser() && !r.self().CreateRole {
		denyRole("create", "Only roles with the CREATEROLE attribute may create roles.")
	}
	r.checkRoleName(s.Name)
	u := &auth.User{ID: catalog.RoleID(r.newID()), Name: s.Name, Profile: auth.Profile{NoLogin: !s.Login}}
	r.setAttributes(u, s)
	r.saveRole(nil, u)
	if !r.Access.IsSuperuser() {
		r.addMember(u.ID, r.Access.User, catalog.Superuser, map[string]bool{"admin": true, "inherit": false, "set": false})
	}
	for _, o := range s.Options {
		grant := &syntax.GrantRole{Roles: []string{s.Name}, Members: o.List, Options: map[string]bool{"admin": o.Name == "admin"}}
		if o.Name == "in role" {
			grant.Roles, grant.Members = grant.Members, grant.Roles
		}
		if o.List != nil {
			r.grantRoles(grant)
		}
	}
}

func (r roleEditor) alterRole(s *syntax.DefineRole) {
	id := r.role(s.Name)
	if id != r.Access.User || len(s.Options) != 1 || s.Options[0].Name != "password" {
		r.managed(s.Name, "alter")
	}
	r.editRole(id, func(u *auth.User) {
		r.setAttributes(u, s)
		if id == catalog.Superuser && !u.Superuser() {
			check(sqlerr.New(sqlerr.FeatureNotSupported, "permission denied to alter role").
				WithDetail("The bootstrap superuser must have the SUPERUSER attribute."))
		}
	})
}

var md5Hash = regexp.MustCompile(`^md5[0-9a-f]{32}$`)

func (r roleEditor) setAttributes(u *auth.User, s *syntax.DefineRole) {
	verb := "create"
	if s.Alter {
		verb = "alter"
	}
	self := r.self()
	seen := map[string]bool{}
	for _, o := range s.Options {
		name, off := strings.CutPrefix(o.Name, "no")
		if seen[name] {
			refuseAt(o, sqlerr.SyntaxError, "conflicting or redundant options")
		}
		seen[name] = true
		// Nobody gives an attribute that they lack, or takes it away.
		given := func(held bool) bool {
			if !held && !r.Access.IsSuperuser() && (s.Alter || !off) {
				denyRole(verb, "Only roles with the %[1]s attribute may %[2]s roles with the %[1]s attribute.", strings.ToUpper(name), verb)
			}
			return !off
		}
		switch {
		case name == "superuser":
			u.SetSuperuser(given(false))
		case name == "createdb":
			u.CreateDB = given(self.CreateDB)
		case name == "createrole":
			u.CreateRole = given(self.CreateRole)
		case name == "replication":
			u.Replication = given(self.Replication)
		case name == "bypassrls":
			u.BypassRLS = given(self.BypassRLS)
		case name == "login":
			u.NoLogin = off
		case name == "inherit":
			u.NoInherit = off
		case o.Name == "password" && md5Hash.MatchString(o.Value):
			check(sqlerr.Unsupported("a password hashed with MD5"))
		case o.Name == "password":
			if o.HasValue && o.Value == "" {
				r.notice(sqlerr.SuccessfulCompletion, "empty string is not a valid password, clearing password")
			}
			check(u.SetPassword(r.ctx, o.Value))
		case o.Name == "valid until":
			u.ValidUntil = new(must(types.TimestampTZ.Parse(r.bind.Values, o.Value)).Int())
		case o.Name == "connection limit":
			u.ConnectionLimit = connectionLimit(o.Value)
		case o.List == nil || s.Alter:
			refuseAt(o, sqlerr.SyntaxError, `unrecognized role option "%s"`, o.Name)
		}
	}
}

func (r roleEditor) renameRole(from, to string) {
	switch r.role(from) {
	case r.Access.SessionUser:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "session user cannot be renamed")
	case r.Access.User:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "current user cannot be renamed")
	case catalog.Superuser:
		check(sqlerr.Unsupported("renaming the role %s", auth.Postgres))
	}
	id := r.managed(from, "rename")
	r.checkRoleName(to)
	r.editRole(id, func(u *auth.User) { u.Name = to })
}

func (r roleEditor) dropRole(name string) {
	if isRoleKeyword(name) {
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "cannot use special role specifier in DROP ROLE")
	}
	id := r.role(name)
	switch {
	case id == r.Access.User:
		sqlerr.Refuse(sqlerr.ObjectInUse, "current user cannot be dropped")
	case id == r.Access.SessionUser:
		sqlerr.Refuse(sqlerr.ObjectInUse, "session user cannot be dropped")
	case r.managed(name, "drop") < catalog.RoleID(catalog.FirstUserID):
		sqlerr.Refuse(sqlerr.DependentObjectsStillExist, "cannot drop role %s because it is required by the database system", name)
	}
	r.checkUnused(r.Access.Role(id))
	r.removeMemberships(func(m auth.Membership) bool { return m.Role == id })
	r.saveRole(r.Access.Role(id), nil)
}

func (r roleEditor) checkUnused(u *auth.User) {
	var lines []string
	for _, d := range must(r.Mentioning(u.ID)) {
		relation := "privileges for "
		if d.Common().Owner == u.ID {
			relation = "owner of "
		}
		lines = append(lines, relation+objectOf(d).describe(r.command))
	}
	for _, db := range must(r.Databases()) {
		if db.ID != r.Database.ID && must(r.MentionedIn(db, u.ID)) {
			lines = append(lines, "objects in database "+db.Name)
		}
	}
	for _, member := range r.Access.Users().SQLUsers() {
		for _, m := range member.MemberOf {
			if m.Grantor == u.ID && m.Role != u.ID && member.ID != u.ID {
				lines = append(lines, fmt.Sprintf("privileges for membership of role %s in role %s", member.Name, r.Access.RoleName(m.Role)))
			}
		}
	}
	if lines != nil {
		check(sqlerr.New(sqlerr.DependentObjectsStillExist, `role "%s" cannot be dropped because some objects depend on it`, u.Name).
			WithDetail("%s", strings.Join(lines, "\n")))
	}
}

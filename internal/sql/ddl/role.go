package ddl

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

// roleStatement runs a statement if it is about roles, and reports whether it was.
func (r *runner) roleStatement(stmt syntax.Definition) bool {
	var run func()
	switch s := stmt.(type) {
	case *syntax.DefineRole:
		run = func() { terse.If(s.Alter, r.alterRole, r.createRole)(s) }
	case *syntax.GrantRole:
		run = func() { r.grantRoles(s) }
	case *syntax.AlterSettings:
		run = terse.If(s.Role != "", func() { r.alterRoleSettings(s) }, nil)
	case *syntax.Drop:
		run = terse.If(s.Kind == syntax.RoleObject, func() { r.dropRoles(s) }, nil)
	case *syntax.Rename:
		run = terse.If(s.Kind == syntax.RoleObject, func() { r.renameRole(s) }, nil)
	case *syntax.Comment:
		run = terse.If(s.Kind == syntax.RoleObject, func() {
			r.editRole(r.managed(s.Object.Name.Name, "alter"), func(u *auth.User) { u.Comment = s.Text })
		}, nil)
	}
	if run != nil {
		check(r.LockRoles(r.ctx))
		run()
	}
	return run != nil
}

// self returns the current user, who has no attributes left if it has been deleted.
func (r *runner) self() *auth.User {
	if u := r.Role(r.User); u != nil {
		return u
	}
	return &auth.User{ID: r.User}
}

// role returns a role that must exist.
func (r *runner) role(name string) catalog.RoleID {
	u := r.FindRole(name)
	if name == syntax.CurrentUser || name == syntax.SessionUser {
		id := terse.If(name == syntax.CurrentUser, r.User, r.SessionUser)
		u, name = r.Role(id), r.RoleName(id)
	}
	if u == nil {
		panic(sqlerr.Refusal{Err: catalog.NoRole(name)})
	}
	return u.ID
}

// roleOrOrphan also takes the name of what a deleted role has left behind.
func (r *runner) roleOrOrphan(name string) catalog.RoleID {
	if id, ok := r.Orphan(name); ok && r.FindRole(name) == nil {
		return id
	}
	return r.role(name)
}

func (r *runner) saveRole(before, after *auth.User) {
	if before != nil && after != nil && after.ID == auth.PostgresID && after.HasPassword() && !before.HasPassword() {
		check(r.env.CheckFirstPassword(r.ctx))
	}
	err := r.SaveRole(before, after)
	if errors.Is(err, auth.ErrRootNeeded) {
		sqlerr.Refuse(sqlerr.ObjectInUse, "%v", err)
	}
	check(err)
}

func (r *runner) editRole(id catalog.RoleID, change func(*auth.User)) {
	before := r.Users().ByID(id)
	if before == nil {
		panic(sqlerr.Refusal{Err: sqlerr.New(sqlerr.ReservedName, `role name "%s" is reserved`, r.RoleName(id))})
	}
	after := before.Clone()
	change(after)
	r.saveRole(before, after)
}

func denyRole(verb, detail string, args ...any) {
	check(sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s role", verb).WithDetail(detail, args...))
}

// managed returns a role that the current user may alter or drop.
func (r *runner) managed(name, verb string) catalog.RoleID {
	id := r.role(name)
	switch _, administers := r.Administrator(r.User, id); {
	case r.IsSuperuser():
	case r.Unlimited(id):
		denyRole(verb, "Only roles with the SUPERUSER attribute may %s roles with the SUPERUSER attribute.", verb)
	case !administers || !r.self().CreateRole:
		denyRole(verb, `Only roles with the CREATEROLE attribute and the ADMIN option on role "%s" may %s this role.`, r.RoleName(id), verb)
	}
	return id
}

func (r *runner) checkRoleName(name string) {
	switch {
	case name == syntax.CurrentUser || name == syntax.SessionUser:
		sqlerr.Refuse(sqlerr.ReservedName, "%s cannot be used as a role name here", strings.ToUpper(name[1:]))
	case name == "public" || name == "none" || strings.HasPrefix(name, "pg_"):
		sqlerr.Refuse(sqlerr.ReservedName, `role name "%s" is reserved`, name)
	case r.FindRole(name) != nil:
		sqlerr.Refuse(sqlerr.DuplicateObject, `role "%s" already exists`, name)
	case name == auth.Root && !r.IsSuperuser():
		denyRole("create", "Turning on etcd authentication makes the role root a superuser.")
	}
}

func (r *runner) createRole(s *syntax.DefineRole) {
	if !r.IsSuperuser() && !r.self().CreateRole {
		denyRole("create", "Only roles with the CREATEROLE attribute may create roles.")
	}
	r.checkRoleName(s.Name)
	u := &auth.User{ID: catalog.RoleID(r.newID()), Name: s.Name, Profile: auth.Profile{NoLogin: !s.Login}}
	r.setAttributes(u, s)
	r.saveRole(nil, u)
	if !r.IsSuperuser() {
		r.addMember(u.ID, r.User, catalog.Superuser, map[string]bool{"admin": true, "inherit": false, "set": false})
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

func (r *runner) alterRole(s *syntax.DefineRole) {
	id := r.role(s.Name)
	if id != r.User || len(s.Options) != 1 || s.Options[0].Name != "password" {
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

func (r *runner) setAttributes(u *auth.User, s *syntax.DefineRole) {
	self, seen := r.self(), map[string]bool{}
	for _, o := range s.Options {
		name, off := strings.CutPrefix(o.Name, "no")
		if seen[name] {
			refuseAt(o, sqlerr.SyntaxError, "conflicting or redundant options")
		}
		seen[name] = true
		// Nobody gives an attribute that they lack, or takes it away.
		given := func(held bool) bool {
			verb := terse.If(s.Alter, "alter", "create")
			if !held && !r.IsSuperuser() && (s.Alter || !off) {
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
			check(u.SetPassword(o.Value))
		case o.Name == "valid until":
			u.ValidUntil = new(must(types.TimestampTZ.Parse(r.bind.Values, o.Value)).Int())
		case o.Name == "connection limit":
			u.ConnectionLimit = connectionLimit(o.Value)
		case o.List == nil || s.Alter:
			refuseAt(o, sqlerr.SyntaxError, `unrecognized role option "%s"`, o.Name)
		}
	}
}

func (r *runner) renameRole(s *syntax.Rename) {
	switch id := r.role(s.Object.Name.Name); id {
	case r.SessionUser, r.User:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "%s user cannot be renamed", terse.If(id == r.SessionUser, "session", "current"))
	case catalog.Superuser:
		check(sqlerr.Unsupported("renaming the role %s", auth.Postgres))
	}
	id := r.managed(s.Object.Name.Name, "rename")
	r.checkRoleName(s.To)
	r.editRole(id, func(u *auth.User) { u.Name = s.To })
}

func (r *runner) dropRoles(s *syntax.Drop) {
	for _, object := range s.Objects {
		name := object.Name.Name
		if name == syntax.CurrentUser || name == syntax.SessionUser {
			sqlerr.Refuse(sqlerr.InvalidParameterValue, "cannot use special role specifier in DROP ROLE")
		}
		switch u := r.FindRole(name); {
		case u == nil:
			r.absent(s.IfExists, catalog.NoRole(name))
		case u.ID == r.User || u.ID == r.SessionUser:
			sqlerr.Refuse(sqlerr.ObjectInUse, "%s user cannot be dropped", terse.If(u.ID == r.User, "current", "session"))
		case r.managed(name, "drop") < catalog.RoleID(catalog.FirstUserID):
			sqlerr.Refuse(sqlerr.DependentObjectsStillExist, "cannot drop role %s because it is required by the database system", name)
		default:
			r.dropRole(u)
		}
	}
}

func (r *runner) dropRole(u *auth.User) {
	var lines []string
	for _, d := range must(r.Mentioning(u.ID)) {
		what := "database " + d.Common().Name
		if catalog.ClassOf(d) != catalog.DatabaseClass {
			what = r.describeObject(d)
		}
		lines = append(lines, terse.If(d.Common().Owner == u.ID, "owner of ", "privileges for ")+what)
	}
	for _, db := range must(r.Databases()) {
		if db.ID != r.Database.ID && must(r.MentionedIn(db, u.ID)) {
			lines = append(lines, "objects in database "+db.Name)
		}
	}
	for _, member := range r.Users().SQLUsers() {
		for _, m := range member.MemberOf {
			if m.Grantor == u.ID && m.Role != u.ID && member.ID != u.ID {
				lines = append(lines, fmt.Sprintf("privileges for membership of role %s in role %s", member.Name, r.RoleName(m.Role)))
			}
		}
	}
	if lines != nil {
		check(sqlerr.New(sqlerr.DependentObjectsStillExist, `role "%s" cannot be dropped because some objects depend on it`, u.Name).
			WithDetail("%s", strings.Join(lines, "\n")))
	}
	r.removeMemberships(func(m auth.Membership) bool { return m.Role == u.ID })
	r.saveRole(r.Role(u.ID), nil)
}

func (r *runner) alterRoleSettings(s *syntax.AlterSettings) {
	id := r.role(s.Role)
	if id != r.User {
		r.managed(s.Role, "alter")
	}
	var database catalog.ID
	if s.Database != "" {
		database = must(r.FindDatabase(s.Database)).ID
	}
	r.editRole(id, func(u *auth.User) { u.Settings = r.withSetting(u.Settings, database, s.Set) })
}

// withSetting sets or resets one of the values that sessions start with.
func (r *runner) withSetting(settings []auth.Setting, database catalog.ID, s *syntax.Set) []auth.Setting {
	replaced := func(old auth.Setting) bool {
		return old.Database == uint32(database) && (s.Name == "all" || strings.EqualFold(old.Name, s.Name))
	}
	if s.Values == nil {
		return slices.DeleteFunc(settings, replaced)
	}
	setting := must(r.env.CheckSetting(s))
	setting.Database = uint32(database)
	if i := slices.IndexFunc(settings, replaced); i >= 0 {
		return slices.Replace(settings, i, i+1, setting)
	}
	return append(settings, setting)
}

package pgcatalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const pgAuthID catalog.ID = 1260

func init() {
	const attributes = `rolname name, rolsuper bool, rolinherit bool, rolcreaterole bool, rolcreatedb bool, rolcanlogin bool, rolreplication bool, `
	const userColumns = `usename name, usesysid oid, usecreatedb bool, usesuper bool, userepl bool, usebypassrls bool, passwd text=********,
		valuntil timestamptz, useconfig text[]`
	define(relation{
		id: pgAuthID, name: "pg_authid", secret: true, personal: true,
		columns: `oid oid, ` + attributes + `rolbypassrls bool, rolconnlimit int4=-1, rolpassword text, rolvaliduntil timestamptz`,
		fixed:   eachRole(func(b *builder, u *auth.User) { b.add(roleRow(u), Row{"rolpassword": u.SCRAM}) }),
	})
	define(relation{
		name: "pg_roles", personal: true,
		columns: attributes + `rolconnlimit int4=-1, rolpassword text=********, rolvaliduntil timestamptz, rolbypassrls bool,
			rolconfig text[], oid oid`,
		fixed: eachRole(func(b *builder, u *auth.User) { b.add(roleRow(u), Row{"rolconfig": configuration(u.Settings, 0)}) }),
	})
	for _, name := range []string{"pg_user", "pg_shadow"} {
		secret := name == "pg_shadow"
		define(relation{name: name, columns: userColumns, secret: secret, personal: true, fixed: eachRole(func(b *builder, u *auth.User) {
			if !u.NoLogin {
				var password Row
				if secret {
					password = Row{"passwd": u.SCRAM}
				}
				b.add(password, Row{
					"usename": u.Name, "usesysid": u.ID, "usecreatedb": u.CreateDB, "usesuper": u.Superuser(), "userepl": u.Replication,
					"usebypassrls": u.BypassRLS, "valuntil": optional(u.ValidUntil), "useconfig": configuration(u.Settings, 0),
				})
			}
		})})
	}
	define(relation{name: "pg_group", columns: `groname name, grosysid oid, grolist oid[]`, fixed: listGroups})
	define(relation{
		id: 1261, name: "pg_auth_members",
		columns: `oid oid, roleid oid, member oid, grantor oid, admin_option bool, inherit_option bool, set_option bool`,
		fixed: eachMembership(func(b *builder, u *auth.User, m auth.Membership) {
			grantor := m.Grantor
			if b.catalog.Access.Role(m.Grantor) == nil {
				grantor = catalog.Superuser
			}
			b.add(Row{
				"oid": len(b.rows) + 1, "roleid": m.Role, "member": u.ID, "grantor": grantor,
				"admin_option": m.Admin, "inherit_option": m.Inherit, "set_option": m.Set,
			})
		}),
	})
	define(relation{id: 2964, name: "pg_db_role_setting", personal: true, columns: `setdatabase oid, setrole oid, setconfig text[]`, fixed: listSettings})
	define(relation{name: "information_schema.enabled_roles", personal: true, columns: `role_name name`, fixed: eachRole(func(b *builder, u *auth.User) {
		if b.catalog.Access.HasRightsOf(b.catalog.Access.User, u.ID) {
			b.add(Row{"role_name": u.Name})
		}
	})})
	define(relation{
		name: "information_schema.applicable_roles", personal: true, columns: `grantee name, role_name name, is_grantable varchar`,
		fixed: eachMembership(func(b *builder, u *auth.User, m auth.Membership) {
			if b.catalog.Access.HasRightsOf(b.catalog.Access.User, u.ID) {
				b.add(Row{"grantee": u.Name, "role_name": m.Role, "is_grantable": yesNo(m.Admin)})
			}
		}),
	})
	defineValue("pg_get_userbyid(oid) name", func(l *lookup, args []types.Value) any {
		if name, found := l.roleName(catalog.RoleID(args[0].Int())); found {
			return name
		}
		return fmt.Sprintf("unknown (OID=%d)", args[0].Int())
	})
}

// orphans returns the deleted roles that something here still refers to.
func (l *lookup) orphans() map[catalog.RoleID]bool {
	found := map[catalog.RoleID]bool{}
	note := func(found map[catalog.RoleID]bool, d catalog.Descriptor) {
		for _, id := range catalog.RolesIn(d) {
			if l.catalog.Access.Role(id) == nil {
				found[id] = true
			}
		}
	}
	local, err := catalog.Memo(l.catalog.Snapshot, "orphans", func() (map[catalog.RoleID]bool, error) {
		all, err := l.catalog.Everything()
		local := map[catalog.RoleID]bool{}
		for _, d := range all {
			note(local, d)
		}
		return local, err
	})
	l.note(err)
	maps.Copy(found, local)
	for _, db := range l.databases() {
		note(found, db)
	}
	return found
}

func (l *lookup) roleName(id catalog.RoleID) (name string, found bool) {
	return l.catalog.Access.RoleName(id), l.catalog.Access.Role(id) != nil || l.orphans()[id]
}

// roleID returns the role of a name, which must exist.
func (l *lookup) roleID(name string) catalog.RoleID {
	if u := l.catalog.Access.FindRole(name); u != nil {
		return u.ID
	}
	l.note(catalog.NoRole(name))
	return 0
}

// eachRole includes the orphans, since pg_dump insists on knowing each owner.
func eachRole(describe func(*builder, *auth.User)) func(*builder) {
	return func(b *builder) {
		for _, u := range b.catalog.Access.Roles() {
			describe(b, u)
		}
		for _, id := range slices.Sorted(maps.Keys(b.orphans())) {
			describe(b, &auth.User{ID: id, Name: b.catalog.Access.RoleName(id), Profile: auth.Profile{NoLogin: true}})
		}
	}
}

func eachMembership(describe func(*builder, *auth.User, auth.Membership)) func(*builder) {
	return func(b *builder) {
		for _, u := range b.catalog.Access.Roles() {
			for _, m := range u.MemberOf {
				if b.catalog.Access.Role(m.Role) != nil {
					describe(b, u, m)
				}
			}
		}
	}
}

func roleRow(u *auth.User) Row {
	row := Row{
		"oid": u.ID, "rolname": u.Name, "rolsuper": u.Superuser(), "rolinherit": !u.NoInherit, "rolcreaterole": u.CreateRole,
		"rolcreatedb": u.CreateDB, "rolcanlogin": !u.NoLogin, "rolreplication": u.Replication, "rolbypassrls": u.BypassRLS,
		"rolvaliduntil": optional(u.ValidUntil),
	}
	if u.ConnectionLimit != nil {
		row["rolconnlimit"] = *u.ConnectionLimit
	}
	return row
}

func optional[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

func listGroups(b *builder) {
	members := map[catalog.RoleID][]catalog.RoleID{}
	eachMembership(func(_ *builder, u *auth.User, m auth.Membership) { members[m.Role] = append(members[m.Role], u.ID) })(b)
	for _, u := range b.catalog.Access.Roles() {
		if u.NoLogin {
			b.add(Row{"groname": u.Name, "grosysid": u.ID, "grolist": append([]catalog.RoleID{}, members[u.ID]...)})
		}
	}
}

// configuration returns the settings for one database, or for all, as name=value.
func configuration(settings []auth.Setting, database catalog.ID) (items []string) {
	for _, s := range settings {
		if s.Database == uint32(database) {
			items = append(items, s.Name+"="+s.Value)
		}
	}
	return items
}

func listSettings(b *builder) {
	add := func(database catalog.ID, role catalog.RoleID, items []string) {
		if items != nil {
			b.add(Row{"setdatabase": database, "setrole": role, "setconfig": items})
		}
	}
	roles := b.catalog.Access.Roles()
	for _, db := range append(b.databases(), new(catalog.Database)) { // the last stands for all
		add(db.ID, 0, configuration(db.Settings, 0))
		for _, u := range roles {
			add(db.ID, u.ID, configuration(u.Settings, db.ID))
		}
	}
}

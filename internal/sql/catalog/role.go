package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// RoleID is the OID of a role. Roles are the cluster's users, which etcd's API has too. They
// are no rows of the catalog, and a Catalog shows the newest whatever its snapshot.
type RoleID = auth.UserID

// The roles that exist from the start, under PostgreSQL's numbers.
const (
	Public        RoleID = 0 // everyone, as a grantee
	Superuser            = auth.PostgresID
	Monitor       RoleID = 3373
	readSettings  RoleID = 3374
	ReadAllStats  RoleID = 3375
	scanTables    RoleID = 3377
	checkpoint    RoleID = 4544
	SignalBackend RoleID = 4200
	DatabaseOwner RoleID = 6171 // whoever owns the current database
	ReadAllData   RoleID = 6181
	WriteAllData  RoleID = 6182
	Maintain      RoleID = 6337
)

var predefined = []*auth.User{
	group(Monitor, "pg_monitor", readSettings, ReadAllStats, scanTables),
	// These three allow what is open to everyone here.
	group(readSettings, "pg_read_all_settings"), group(scanTables, "pg_stat_scan_tables"), group(checkpoint, "pg_checkpoint"),
	group(ReadAllStats, "pg_read_all_stats"),
	group(SignalBackend, "pg_signal_backend"),
	group(DatabaseOwner, "pg_database_owner"),
	group(ReadAllData, "pg_read_all_data"),
	group(WriteAllData, "pg_write_all_data"),
	group(Maintain, "pg_maintain"),
}

func group(id RoleID, name string, memberOf ...RoleID) *auth.User {
	u := &auth.User{ID: id, Name: name, Profile: auth.Profile{NoLogin: true}}
	for _, role := range memberOf {
		u.MemberOf = append(u.MemberOf, auth.Membership{Role: role, Grantor: Superuser, Inherit: true, Set: true})
	}
	return u
}

func findPredefined(match func(*auth.User) bool) *auth.User {
	if i := slices.IndexFunc(predefined, match); i >= 0 {
		return predefined[i]
	}
	return nil
}

// Users returns the cluster's users, with the transaction's own changes.
func (a *Access) Users() *auth.State { return a.catalog.generation.version.users }

// Role returns a role, or nil.
func (a *Access) Role(id RoleID) *auth.User {
	if u := a.Users().ByID(id); u != nil {
		return u
	}
	return findPredefined(func(u *auth.User) bool { return u.ID == id })
}

// FindRole returns the role of a name, or nil.
func (a *Access) FindRole(name string) *auth.User {
	if u := findPredefined(func(u *auth.User) bool { return u.Name == name }); u != nil {
		return u
	}
	return a.Users().SQLUser(name)
}

// NoRole is the error for a name that no role has.
func NoRole(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, `role "%s" does not exist`, name)
}

// Roles lists the roles.
func (a *Access) Roles() []*auth.User {
	users := slices.DeleteFunc(a.Users().SQLUsers(), func(u *auth.User) bool { return a.FindRole(u.Name) != u })
	return slices.Concat(predefined, users)
}

// etcd's API deletes a user without a look at the tables. What still refers to one shows this
// name, and gives nobody any right, until it is reassigned or dropped.
const orphanFormat = "deleted_%d"

// RoleName returns the name of a role, also of one that has been deleted.
func (a *Access) RoleName(id RoleID) string {
	if u := a.Role(id); u != nil {
		return u.Name
	}
	return fmt.Sprintf(orphanFormat, id)
}

// Orphan returns the deleted role that RoleName calls so.
func (a *Access) Orphan(name string) (id RoleID, ok bool) {
	_, err := fmt.Sscanf(name, orphanFormat, &id)
	return id, err == nil && id != Public && a.RoleName(id) == name
}

// SetRole sets the role that the session has chosen.
func (a *Access) SetRole(id RoleID) {
	a.setRole = id
	if a.asOwnerDepth == 0 {
		a.User = id
	}
}

// As makes an object's owner the current user, until the result is called. Code that one role
// wrote must not run with the rights of another who did not ask for it.
func (a *Access) As(owner RoleID) (restore func()) {
	outer := a.User
	a.User = owner
	a.asOwnerDepth++
	return func() {
		a.User = outer
		a.asOwnerDepth--
		a.SetRole(a.setRole)
	}
}

// ActsAsOwner reports whether As is in force.
func (a *Access) ActsAsOwner() bool { return a.asOwnerDepth > 0 }

// IsSuperuser reports whether the current user is one.
func (a *Access) IsSuperuser() bool { return a.IsSuperuserRole(a.User) }

// IsSuperuserRole reports whether a role is a superuser.
func (a *Access) IsSuperuserRole(role RoleID) bool {
	if role == Superuser {
		return true
	}
	u := a.Users().ByID(role)
	return u != nil && u.Superuser()
}

// KeyUser returns the etcd user whose permissions on keys are the current user's.
func (a *Access) KeyUser() (name string, unrestricted bool) {
	if u := a.Users().ByID(a.User); u != nil {
		return u.Name, u.Superuser()
	}
	return "", false
}

// reach lists a role and those that it is a member of, through memberships that count.
func (a *Access) reach(member RoleID, counts func(auth.Membership) bool) (roles []RoleID) {
	seen := map[RoleID]bool{}
	add := func(id RoleID) {
		if a.Role(id) != nil && !seen[id] {
			seen[id] = true
			roles = append(roles, id)
		}
	}
	add(member)
	db, _ := a.catalog.CurrentDatabase() // If it cannot be read, nobody counts as its owner.
	for i := 0; i < len(roles); i++ {    //nolint:intrange // The list grows.
		for _, m := range a.Role(roles[i]).MemberOf {
			if counts(m) {
				add(m.Role)
			}
		}
		if db != nil && db.Owner == roles[i] {
			add(DatabaseOwner)
		}
	}
	return roles
}

// Inherited lists the roles whose privileges a role has, itself first.
func (a *Access) Inherited(member RoleID) []RoleID {
	roles, _ := recallInVersion(a.catalog.Snapshot, question{topic: "inherited", id: ID(member)}, func() ([]RoleID, error) {
		return a.reach(member, func(m auth.Membership) bool { return m.Inherit }), nil
	})
	return roles
}

// Groups lists a role and all that it is a member of.
func (a *Access) Groups(member RoleID) []RoleID {
	return a.reach(member, func(auth.Membership) bool { return true })
}

// HasRightsOf reports whether member may do what role may, without SET ROLE.
func (a *Access) HasRightsOf(member, role RoleID) bool {
	return a.IsSuperuserRole(member) || slices.Contains(a.Inherited(member), role)
}

// CanBecome reports whether member may SET ROLE to role.
func (a *Access) CanBecome(member, role RoleID) bool {
	return a.IsSuperuserRole(member) || slices.Contains(a.reach(member, func(m auth.Membership) bool { return m.Set }), role)
}

// Administrator returns the role by whose right member may grant role to others.
func (a *Access) Administrator(member, role RoleID) (RoleID, bool) {
	if a.IsSuperuserRole(member) {
		return Superuser, true
	}
	for _, id := range a.Inherited(member) {
		if slices.ContainsFunc(a.Role(id).MemberOf, func(m auth.Membership) bool { return m.Role == role && m.Admin }) {
			return id, true
		}
	}
	return 0, false
}

// LockRoles makes the transaction the only one that changes roles.
func (e *Editor) LockRoles(ctx context.Context) error {
	return e.lock(ctx, lockmgr.Wait, lockmgr.Lock{Key: rolesRow.key(sharedDatabase), Mode: lockmgr.Exclusive})
}

// SaveRole replaces a role. Before is nil for a new one, and after to drop one.
func (e *Editor) SaveRole(before, after *auth.User) error {
	if err := e.txn.ChangeUser(before, after); err != nil {
		return err
	}
	if err := e.touch(e.Database.ID); err != nil { // which keeps what it shows to this transaction
		return err
	}
	return e.refresh()
}

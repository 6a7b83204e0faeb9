package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/txn"
)

// authorize refuses an object that a statement names, before it is locked. Only its owner may
// name it, unless the statement has asked for less.
func (r *runner) authorize(d catalog.Descriptor) {
	if r.suffices == nil {
		check(r.CheckOwner(d))
	} else {
		check(r.suffices(d))
	}
}

// asking returns a runner for looking up objects with another right than ownership.
func (r *runner) asking(right func(catalog.Descriptor) error) *runner {
	lookup := *r
	lookup.suffices = right
	return &lookup
}

// needing is asking for any one of some privileges on the whole object.
func (r *runner) needing(privileges ...string) *runner {
	return r.asking(func(d catalog.Descriptor) error { return r.Check(d, privileges...) })
}

// needingAny is needing, but a privilege on a column will do. Without privileges, any will.
func (r *runner) needingAny(privileges ...string) *runner {
	return r.asking(func(d catalog.Descriptor) error {
		if r.AllowsAny(d, privileges...) {
			return nil
		}
		return catalog.Denied(d)
	})
}

// mayDrop lets the owner of a schema drop all that is in it.
func (r *runner) mayDrop(d catalog.Descriptor) error {
	if home := must(r.Object(d.Common().Schema)); home != nil && r.Owns(home) {
		return nil
	}
	return r.CheckOwner(d)
}

// lockPrivileges lists those that each let a table be locked in a mode.
func lockPrivileges(mode txn.Mode) []string {
	privileges := []string{"MAINTAIN", "UPDATE", "DELETE", "TRUNCATE"}
	if mode <= txn.RowExclusive {
		privileges = append(privileges, "INSERT")
	}
	if mode == txn.AccessShare {
		privileges = append(privileges, "SELECT")
	}
	return privileges
}

func (r *runner) checkMayCreateIn(home *catalog.Schema) {
	if !home.Temporary {
		check(r.Check(home, "CREATE"))
	} else if r.Restricted {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, "cannot create temporary table within security-restricted operation")
	} else if err := r.CheckDatabase("TEMPORARY"); sqlerr.CodeOf(err) == sqlerr.InsufficientPrivilege {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, `permission denied to create temporary tables in database "%s"`, r.Database.Name)
	} else {
		check(err)
	}
}

// maintainAsOwner runs the functions that a relation's definition calls as its owner, until the
// result is called. They may leave behind no setting or temporary object for the caller to trip over.
func (r *runner) maintainAsOwner(t *catalog.Table) (restore func()) {
	outer, restoreSettings, restoreUser := r.Restricted, r.env.KeepSettings(), r.As(t.Owner)
	r.Restricted = true
	return func() {
		r.Restricted = outer
		restoreSettings()
		restoreUser()
	}
}

// checkCanBecome refuses to give something to a role that the current user could not act as.
func (r *runner) checkCanBecome(role catalog.RoleID) {
	if !r.CanBecome(r.User, role) {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, `must be able to SET ROLE "%s"`, r.RoleName(role))
	}
}

// checkNewDatabase refuses a current user who may not create a database for an owner.
func (r *runner) checkNewDatabase(owner catalog.RoleID) {
	if !r.IsSuperuser() && !r.self().CreateDB {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, "permission denied to create database")
	}
	r.checkCanBecome(owner)
}

// grantDefaults gives a new object the grants that ALTER DEFAULT PRIVILEGES has set.
func (r *runner) grantDefaults(d catalog.Descriptor) {
	o, class := d.Common(), catalog.ClassOf(d)
	if o.Grants != nil || class == catalog.DatabaseClass || must(r.Object(o.ID)) != nil {
		return
	}
	initial := catalog.SortGrants(class.Initial(o.Owner))
	grants := slices.Clone(initial)
	if defaults := findDefaults(must(r.CurrentDatabase()).Defaults, o.Owner, class); defaults != nil {
		grants = append([]catalog.Grant{}, defaults.Grants...)
	}
	if home := must(catalog.Get[*catalog.Schema](r.Catalog, o.Schema)); home != nil {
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

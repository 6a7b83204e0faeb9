package catalog

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// Access says who one session acts as, and answers what that role or any other may do.
type Access struct {
	// User is the role whose privileges count now, and SessionUser the one that SET ROLE goes by.
	User, SessionUser RoleID
	// Restricted is set while a relation is maintained as its owner.
	Restricted bool

	catalog      *Catalog
	setRole      RoleID // by SET ROLE
	asOwnerDepth int    // calls of As in force
}

// Allows reports whether a role has a privilege on a whole object.
func (a *Access) Allows(role RoleID, d Descriptor, privilege string) bool {
	if a.IsSuperuserRole(role) {
		return true
	}
	roles := a.Inherited(role)
	o := d.Common()
	class := ClassOf(d)
	switch {
	case slices.Contains(roles, ReadAllData) && (privilege == "SELECT" || class == SchemaClass && privilege == "USAGE"),
		slices.Contains(roles, WriteAllData) && (isWrite(privilege) || class == SchemaClass && privilege == "USAGE"),
		slices.Contains(roles, Maintain) && privilege == "MAINTAIN":
		return true
	case o.Grants != nil:
		return holds(roles, o.Grants, privilege, false)
	case a.catalog.cache.system.objects[o.ID] != nil:
		// etcd's keys go by etcd's permissions, row by row.
		return privilege == "SELECT" || privilege == "USAGE" || isWrite(privilege) && o.ID == KeysTable
	}
	return class.public(privilege) || slices.Contains(roles, o.Owner) || o.ID == a.catalog.Names.TempSchema
}

func isWrite(privilege string) bool {
	return privilege == "INSERT" || privilege == "UPDATE" || privilege == "DELETE"
}

func holds(roles []RoleID, grants []Grant, privilege string, toGrant bool) bool {
	return slices.ContainsFunc(grants, func(g Grant) bool {
		return g.Privilege == privilege && (g.Grantable || !toGrant) && (g.Role == Public || slices.Contains(roles, g.Role))
	})
}

// WholeRow is a slot that no privilege on columns covers.
const WholeRow = -1

// AllowsColumns reports whether a role has a privilege on each of some slots of a relation or,
// given none, on any.
func (a *Access) AllowsColumns(role RoleID, t *Table, privilege string, slots []int) bool {
	if a.Allows(role, t, privilege) {
		return true
	}
	roles := a.Inherited(role)
	granted := func(column *Column) bool { return holds(roles, column.Grants, privilege, false) }
	if len(slots) == 0 {
		return slices.ContainsFunc(t.Columns, granted)
	}
	return !slices.ContainsFunc(slots, func(slot int) bool { return slot < 0 || slot >= len(t.Columns) || !granted(t.Columns[slot]) })
}

// AllowsAny reports whether the current user has any of some privileges on an object or on one of
// its columns. Given none, any privilege counts, and so does owning it.
func (a *Access) AllowsAny(d Descriptor, privileges ...string) bool {
	if privileges == nil {
		return a.Owns(d) || a.AllowsAny(d, ClassOf(d).Privileges()...)
	}
	return slices.ContainsFunc(privileges, func(privilege string) bool {
		if t, ok := d.(*Table); ok {
			return a.AllowsColumns(a.User, t, privilege, nil)
		}
		return a.Allows(a.User, d, privilege)
	})
}

// Grantor returns by whose right a role may grant a privilege on an object, which is zero for the
// owner's. A column's own grants count too, if they are given.
func (a *Access) Grantor(role RoleID, d Descriptor, column []Grant, privilege string) (RoleID, bool) {
	if a.HasRightsOf(role, d.Common().Owner) {
		return 0, true
	}
	for _, id := range a.Inherited(role) {
		if holds([]RoleID{id}, slices.Concat(d.Common().Grants, column), privilege, true) {
			return id, true
		}
	}
	return 0, false
}

// Owns reports whether the current user has the rights of an object's owner.
func (a *Access) Owns(d Descriptor) bool { return a.HasRightsOf(a.User, d.Common().Owner) }

// Check refuses a current user who has none of the privileges on a whole object.
func (a *Access) Check(d Descriptor, privileges ...string) error {
	for _, privilege := range privileges {
		if a.Allows(a.User, d, privilege) {
			return nil
		}
	}
	return Denied(d)
}

// CheckOwner refuses a current user who does not own an object.
func (a *Access) CheckOwner(d Descriptor) error {
	if a.Owns(d) {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "must be owner of %s %s", Noun(d), d.Common().Name)
}

// CheckDatabase is Check for the current database.
func (a *Access) CheckDatabase(privilege string) error {
	db, err := a.catalog.CurrentDatabase()
	if err != nil {
		return err
	}
	return a.Check(db, privilege)
}

// Denied is the error for a missing privilege.
func Denied(d Descriptor) *sqlerr.Error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s %s", Noun(d), d.Common().Name)
}

// Noun returns what messages call an object.
func Noun(d Descriptor) string {
	switch d := d.(type) {
	case *Database:
		return "database"
	case *Schema:
		return "schema"
	case *Extension:
		return "extension"
	case *Function:
		if d.Procedure {
			return "procedure"
		} else if d.Aggregate != nil {
			return "aggregate"
		}
		return "function"
	case *Table:
		if d.Kind != Composite {
			return d.Kind.Noun()
		}
	}
	return "type"
}

// CheckColumns refuses a role for which AllowsColumns does not hold today, however old the
// snapshot that t is from. A relation that has been dropped keeps the privileges that it had last.
func (a *Access) CheckColumns(role RoleID, t *Table, privilege string, slots []int) error {
	if a.IsSuperuserRole(role) {
		return nil
	}
	present, err := a.catalog.Present()
	if err != nil {
		return err
	}
	now, err := present.TableByID(t.ID)
	if now == nil && err == nil {
		now, err = present.dropped(t.ID)
	}
	if err != nil || now != nil && present.Access.AllowsColumns(role, now, privilege, slots) {
		return err
	}
	return Denied(t)
}

// CheckSelect refuses a current user who may not read all of a relation today.
func (a *Access) CheckSelect(t *Table) error {
	return a.CheckColumns(a.User, t, "SELECT", []int{WholeRow})
}

// RoleThrough returns whose privileges count for what is read through a view, which may be nil.
//
// In the past it is always the current user. An old definition of a view, or the old rows that it
// filters by, may show what the owner has since hidden, so it must not run with the owner's privileges.
func (a *Access) RoleThrough(view *Table) RoleID {
	if view == nil || view.HasOption("security_invoker") || a.catalog.store.reader.Past() {
		return a.User
	}
	return view.Owner
}

// CheckCall refuses a current user who may not call a routine today. For the reason given at
// RoleThrough, only its owner may call a past routine that was SECURITY DEFINER or has been dropped.
func (a *Access) CheckCall(f *Function) error {
	if !a.catalog.store.reader.Past() || a.IsSuperuser() {
		return a.Check(f, "EXECUTE")
	}
	present, err := a.catalog.Present()
	if err != nil {
		return err
	}
	switch now, err := Get[*Function](present, f.ID); {
	case err != nil:
		return err
	case now == nil, f.SecurityDefiner:
		return cmp.Or(a.CheckOwner(f), a.CheckOwner(cmp.Or(now, f)))
	default:
		return a.Check(now, "EXECUTE")
	}
}

// mayLookIn reports whether names may be looked up in a schema.
func (a *Access) mayLookIn(s *Schema) bool {
	if a.IsSuperuser() || s.ID == a.catalog.Names.TempSchema {
		return true
	}
	if present, err := a.catalog.Present(); err == nil {
		if now, _ := Get[*Schema](present, s.ID); now != nil {
			return present.Access.Allows(a.User, now, "USAGE")
		}
	}
	return a.Owns(s) || !a.catalog.store.reader.Past() && a.Allows(a.User, s, "USAGE")
}

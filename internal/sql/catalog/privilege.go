package catalog

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// Allows reports whether a role has a privilege on a whole object.
func (c *Catalog) Allows(role RoleID, d Descriptor, privilege string) bool {
	if c.Unlimited(role) {
		return true
	}
	roles, o, class := c.Inherited(role), d.Common(), ClassOf(d)
	switch {
	case slices.Contains(roles, ReadAllData) && (privilege == "SELECT" || class == SchemaClass && privilege == "USAGE"),
		slices.Contains(roles, WriteAllData) && (isWrite(privilege) || class == SchemaClass && privilege == "USAGE"),
		slices.Contains(roles, Maintain) && privilege == "MAINTAIN":
		return true
	case o.Grants != nil:
		return holds(roles, o.Grants, privilege, false)
	case c.cache.system.objects[o.ID] != nil:
		// etcd's keys go by etcd's permissions, row by row.
		return privilege == "SELECT" || privilege == "USAGE" || isWrite(privilege) && o.ID == KeysTable
	}
	return class.public(privilege) || slices.Contains(roles, o.Owner) || o.ID == c.TempSchema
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
func (c *Catalog) AllowsColumns(role RoleID, t *Table, privilege string, slots []int) bool {
	if c.Allows(role, t, privilege) {
		return true
	}
	roles := c.Inherited(role)
	granted := func(column *Column) bool { return holds(roles, column.Grants, privilege, false) }
	if len(slots) == 0 {
		return slices.ContainsFunc(t.Columns, granted)
	}
	return !slices.ContainsFunc(slots, func(slot int) bool { return slot < 0 || slot >= len(t.Columns) || !granted(t.Columns[slot]) })
}

// AllowsAny reports whether the current user has any of some privileges on an object or on one of
// its columns. Given none, any privilege counts, and so does owning it.
func (c *Catalog) AllowsAny(d Descriptor, privileges ...string) bool {
	if privileges == nil {
		return c.Owns(d) || c.AllowsAny(d, ClassOf(d).Privileges()...)
	}
	return slices.ContainsFunc(privileges, func(privilege string) bool {
		if t, ok := d.(*Table); ok {
			return c.AllowsColumns(c.User, t, privilege, nil)
		}
		return c.Allows(c.User, d, privilege)
	})
}

// Grantor returns by whose right a role may grant a privilege on an object, which is zero for the
// owner's. A column's own grants count too, if they are given.
func (c *Catalog) Grantor(role RoleID, d Descriptor, column []Grant, privilege string) (RoleID, bool) {
	if c.HasRightsOf(role, d.Common().Owner) {
		return 0, true
	}
	for _, id := range c.Inherited(role) {
		if holds([]RoleID{id}, slices.Concat(d.Common().Grants, column), privilege, true) {
			return id, true
		}
	}
	return 0, false
}

// Owns reports whether the current user has the rights of an object's owner.
func (c *Catalog) Owns(d Descriptor) bool { return c.HasRightsOf(c.User, d.Common().Owner) }

// Check refuses a current user who has none of the privileges on a whole object.
func (c *Catalog) Check(d Descriptor, privileges ...string) error {
	for _, privilege := range privileges {
		if c.Allows(c.User, d, privilege) {
			return nil
		}
	}
	return Denied(d)
}

// CheckOwner refuses a current user who does not own an object.
func (c *Catalog) CheckOwner(d Descriptor) error {
	if c.Owns(d) {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "must be owner of %s %s", Noun(d), d.Common().Name)
}

// CheckDatabase is Check for the current database.
func (c *Catalog) CheckDatabase(privilege string) error {
	db, err := c.CurrentDatabase()
	if err != nil {
		return err
	}
	return c.Check(db, privilege)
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
func (c *Catalog) CheckColumns(role RoleID, t *Table, privilege string, slots []int) error {
	if c.Unlimited(role) {
		return nil
	}
	present, err := c.Present()
	if err != nil {
		return err
	}
	now, err := present.TableByID(t.ID)
	if now == nil && err == nil {
		now, err = present.dropped(t.ID)
	}
	if err != nil || now != nil && present.AllowsColumns(role, now, privilege, slots) {
		return err
	}
	return Denied(t)
}

// CheckSelect refuses a current user who may not read all of a relation today.
func (c *Catalog) CheckSelect(t *Table) error {
	return c.CheckColumns(c.User, t, "SELECT", []int{WholeRow})
}

// The past lends no rights. Its definitions, and the rows that they filter by, may show what their
// owner has since hidden.

// Reader returns whose privileges count for what is read through a view, which may be nil.
func (c *Catalog) Reader(view *Table) RoleID {
	if view == nil || view.HasOption("security_invoker") || c.store.reader.Past() {
		return c.User
	}
	return view.Owner
}

// CheckCall refuses a current user who may not call a routine today.
func (c *Catalog) CheckCall(f *Function) error {
	if !c.store.reader.Past() || c.IsSuperuser() {
		return c.Check(f, "EXECUTE")
	}
	present, err := c.Present()
	if err != nil {
		return err
	}
	switch now, err := Get[*Function](present, f.ID); {
	case err != nil:
		return err
	case now == nil, f.SecurityDefiner:
		return cmp.Or(c.CheckOwner(f), c.CheckOwner(cmp.Or(now, f)))
	default:
		return c.Check(now, "EXECUTE")
	}
}

// Present returns the catalog as of this statement, at least. It is good until the next call.
func (c *Catalog) Present() (*Catalog, error) {
	if c.store.reader.Fresh() {
		return c, nil
	}
	if c.present == nil {
		c.present = c.Fork()
	}
	c.present.TempSchema = c.TempSchema
	return c.present, c.present.Use(c.store.reader.Present())
}

// mayLookIn reports whether names may be looked up in a schema.
func (c *Catalog) mayLookIn(s *Schema) bool {
	if c.IsSuperuser() || s.ID == c.TempSchema {
		return true
	}
	if present, err := c.Present(); err == nil {
		if now, _ := Get[*Schema](present, s.ID); now != nil {
			return present.Allows(c.User, now, "USAGE")
		}
	}
	return c.Owns(s) || !c.store.reader.Past() && c.Allows(c.User, s, "USAGE")
}

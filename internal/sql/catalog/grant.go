package catalog

import (
	"cmp"
	"slices"
)

// Grant is one privilege that a role holds.
type Grant struct {
	Role      RoleID `json:",omitempty"`
	Privilege string
	Grantable bool   `json:",omitempty"`
	Grantor   RoleID `json:",omitempty"` // zero for the object's owner
}

// Class is a kind of object with its own privileges, as pg_default_acl spells it.
type Class byte

// The classes.
const (
	DatabaseClass Class = 'd'
	SchemaClass   Class = 'n'
	TableClass    Class = 'r'
	ColumnClass   Class = 'c'
	SequenceClass Class = 'S'
	FunctionClass Class = 'f'
	TypeClass     Class = 'T'
)

// ClassOf returns the class of an object.
func ClassOf(d Descriptor) Class {
	switch d := d.(type) {
	case *Database:
		return DatabaseClass
	case *Schema:
		return SchemaClass
	case *Function:
		return FunctionClass
	case *Table:
		if d.Sequence != nil {
			return SequenceClass
		} else if d.Kind != Composite {
			return TableClass
		}
	}
	return TypeClass
}

var privileges = map[Class][]string{
	DatabaseClass: {"CREATE", "TEMPORARY", "CONNECT"},
	SchemaClass:   {"USAGE", "CREATE"},
	TableClass:    {"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN"},
	ColumnClass:   {"INSERT", "SELECT", "UPDATE", "REFERENCES"},
	SequenceClass: {"SELECT", "UPDATE", "USAGE"},
	FunctionClass: {"EXECUTE"},
	TypeClass:     {"USAGE"},
}

// Privileges returns those that the class has, in the order in which an ACL lists them.
func (k Class) Privileges() []string { return privileges[k] }

// public reports whether everyone starts with a privilege.
func (k Class) public(privilege string) bool {
	return k == FunctionClass || k == TypeClass || k == DatabaseClass && privilege != "CREATE"
}

// Initial returns the grants of an object that nobody has changed them on.
func (k Class) Initial(owner RoleID) []Grant {
	var public, own []Grant
	for _, privilege := range k.Privileges() {
		own = append(own, Grant{Role: owner, Privilege: privilege})
		if k.public(privilege) {
			public = append(public, Grant{Privilege: privilege})
		}
	}
	return append(public, own...)
}

// Grants returns a copy of an object's grants.
func Grants(d Descriptor) []Grant {
	if o := d.Common(); o.Grants != nil {
		return slices.Clone(o.Grants)
	}
	return ClassOf(d).Initial(d.Common().Owner)
}

// WithGrant adds a grant, next to the others between the same two roles.
func WithGrant(grants []Grant, added Grant) []Grant {
	at := len(grants)
	for i, g := range grants {
		if g.Role != added.Role || g.Grantor != added.Grantor {
			continue
		} else if g.Privilege == added.Privilege {
			grants[i].Grantable = g.Grantable || added.Grantable
			return grants
		}
		at = i + 1
	}
	return slices.Insert(grants, at, added)
}

// SortGrants puts grants in one order, so that they can be compared.
func SortGrants(grants []Grant) []Grant {
	slices.SortFunc(grants, func(a, b Grant) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Privilege, b.Privilege))
	})
	return grants
}

// DefaultGrants are for the objects of a class that a role creates. A database's replace the
// initial grants, and a schema's add to them.
type DefaultGrants struct {
	ID     ID
	Role   RoleID
	Class  Class
	Grants []Grant
}

// DefaultsOf returns where a database or a schema keeps its default grants, and else nil.
func DefaultsOf(d Descriptor) *[]DefaultGrants {
	switch d := d.(type) {
	case *Database:
		return &d.Defaults
	case *Schema:
		return &d.Defaults
	}
	return nil
}

// GrantLists returns each list of grants in a descriptor.
func GrantLists(d Descriptor) []*[]Grant {
	lists := []*[]Grant{&d.Common().Grants}
	if t, ok := d.(*Table); ok {
		for _, c := range t.Columns {
			lists = append(lists, &c.Grants)
		}
	} else if defaults := DefaultsOf(d); defaults != nil {
		for i := range *defaults {
			lists = append(lists, &(*defaults)[i].Grants)
		}
	}
	return lists
}

// RolesIn lists the roles that a descriptor refers to, perhaps repeatedly.
func RolesIn(d Descriptor) []RoleID {
	roles := []RoleID{d.Common().Owner}
	for _, list := range GrantLists(d) {
		for _, g := range *list {
			roles = append(roles, g.Role, g.Grantor)
		}
	}
	if defaults := DefaultsOf(d); defaults != nil {
		for _, entry := range *defaults {
			roles = append(roles, entry.Role)
		}
	}
	return slices.DeleteFunc(roles, func(id RoleID) bool { return id == Public })
}

package catalog

import "slices"

// DatabaseOwner is the role that stands for the owner of the current database.
const DatabaseOwner = "pg_database_owner"

// Privileges returns the privileges that exist on an object, in the order in
// which an ACL lists them.
func Privileges(d Descriptor) []string {
	switch d := d.(type) {
	case *Database:
		return []string{"CREATE", "TEMPORARY", "CONNECT"}
	case *Schema:
		return []string{"USAGE", "CREATE"}
	case *Function:
		return []string{"EXECUTE"}
	case *Table:
		if d.Sequence != nil {
			return []string{"SELECT", "UPDATE", "USAGE"}
		}
		if d.Kind != Composite {
			return []string{"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN"}
		}
	}
	return []string{"USAGE"}
}

// Grants returns a copy of an object's grants, or else the defaults of its kind.
func Grants(d Descriptor) []Grant {
	o := d.Common()
	if o.Grants != nil {
		return slices.Clone(o.Grants)
	}
	var public, own []Grant
	for _, privilege := range Privileges(d) {
		own = append(own, Grant{Role: o.Owner, Privilege: privilege})
		if d.space() == Functions || d.space() == Types || d.space() == Databases && privilege != "CREATE" {
			public = append(public, Grant{Privilege: privilege})
		}
	}
	return append(public, own...)
}

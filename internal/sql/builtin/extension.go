package builtin

import "slices"

// An Extension is built in, but its types and functions have no names in a
// database until CREATE EXTENSION gives them a schema.
type Extension struct{ Name, Version, Comment string }

// Extensions lists those that can be created.
var Extensions = []Extension{
	{"amcheck", "1.5", "functions for verifying relation integrity"},
	{"btree_gin", "1.3", "support for indexing common datatypes in GIN"},
	{"btree_gist", "1.8", "support for indexing common datatypes in GiST"},
	{"citext", "1.8", "data type for case-insensitive character strings"},
	{"fuzzystrmatch", "1.2", "determine similarities and distance between strings"},
	{"hstore", "1.8", "data type for storing sets of (key, value) pairs"},
	{"pg_trgm", "1.6", "text similarity measurement and index searching based on trigrams"},
	{"pgcrypto", "1.4", "cryptographic functions"},
	{"unaccent", "1.1", "text search dictionary that removes accents"},
	{"uuid-ossp", "1.1", "generate universally unique identifiers (UUIDs)"},
}

// PLpgSQL is the extension that every database has.
var PLpgSQL = Extension{Name: "plpgsql", Version: "1.0", Comment: "PL/pgSQL procedural language"}

// FindExtension returns the extension of a name, or nil.
func FindExtension(name string) *Extension {
	if i := slices.IndexFunc(Extensions, func(e Extension) bool { return e.Name == name }); i >= 0 {
		return &Extensions[i]
	}
	return nil
}

var extensionFunctions = overloads{byName: map[string][]*Function{}}

// LookupInExtensions returns the overloads that extensions have for a name.
func LookupInExtensions(name string) []*Function { return extensionFunctions.byName[name] }

// extension is the Option of a function that belongs to the one of that name.
type extension string

func (e extension) apply(f *Function) { f.Extension = string(e) }

// InExtension is the Option of a function that another package declares for an extension.
func InExtension(name string) Option { return extension(name) }

// ExtensionFunctions returns the functions of all extensions.
func ExtensionFunctions() []*Function { return extensionFunctions.all }

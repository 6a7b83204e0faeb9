package ddl

import (
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/terse"
)

// newObject starts the descriptor of an object in the schema that its name
// says, with count IDs of which the first is its own.
func (r *runner) newObject(name syntax.Name, temporary bool, count int) catalog.Object {
	return catalog.Object{Schema: r.homeOf(name, temporary).ID, ID: r.newIDs(count), Name: name.Name, Owner: r.User, Recent: true}
}

// homeOf returns the schema in which an object of the given name is created.
func (r *runner) homeOf(name syntax.Name, temporary bool) *catalog.Schema {
	if name.Schema == catalog.TempAlias || temporary && name.Schema == "" {
		r.checkMayCreateIn(&catalog.Schema{Temporary: true})
		return r.tempSchema()
	}
	var home *catalog.Schema
	if name.Schema != "" {
		must(r.Find(catalog.Relations, name)) // refuses another database
		s, err := r.Schema(name.Schema)
		home = must(s, sqlerr.At(err, name.Pos()))
	} else if path := must(r.Path()); len(path) > 0 {
		home = path[0]
	} else {
		refuseAt(name, sqlerr.InvalidSchemaName, "no schema has been selected to create in")
	}
	switch {
	case home.ID < catalog.FirstUserID && home.ID != catalog.PublicSchema:
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, `permission denied to create "%s.%s"`, home.Name, name.Name)
	case home.Temporary && home.ID != r.TempSchema:
		refuseAt(name, sqlerr.InvalidTableDefinition, "cannot create relations in temporary schemas of other sessions")
	case temporary && !home.Temporary:
		refuseAt(name, sqlerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema")
	}
	r.checkMayCreateIn(home)
	return home
}

// newRelation starts the descriptor of a relation. It returns nil if the name
// is taken and ifNotExists is set.
func (r *runner) newRelation(kind catalog.Kind, name syntax.Name, temporary, ifNotExists bool) *catalog.Table {
	t := &catalog.Table{Object: r.newObject(name, temporary, 3), Kind: kind, Database: r.Database.ID}
	if !r.reserve(t.Schema, catalog.Relations, t.Name, ifNotExists) {
		return nil
	}
	t.Temporary = t.Schema == r.TempSchema
	if kind != catalog.SequenceKind {
		t.RowType = t.ID + 1
	}
	if kind == catalog.Ordinary || kind == catalog.MaterializedView {
		t.Storage = t.ID
	}
	return t
}

// reserve claims a name, and reports whether it was free.
func (r *runner) reserve(schema catalog.ID, space catalog.Space, name string, ifNotExists bool) bool {
	if must(r.Reserve(r.ctx, schema, space, name)).ID == 0 {
		return true
	}
	r.present(ifNotExists, catalog.Taken(space, name))
	return false
}

// freeName makes up a name such as orders_customer_fkey, as PostgreSQL does: by
// shortening the longer part, and numbering the label until the name is free.
func freeName(owner string, columns []string, label string, taken func(string) bool) string {
	for n := 0; ; n++ {
		first, second, suffix := owner, strings.Join(columns, "_"), "_"+label
		if n > 0 {
			suffix += strconv.Itoa(n)
		}
		separator := terse.If(second == "", "", "_")
		for len(first)+len(separator)+len(second)+len(suffix) > syntax.MaxNameBytes {
			longer := terse.If(len(first) > len(second), &first, &second)
			*longer = syntax.Clip(*longer, len(*longer)-1)
		}
		if name := first + separator + second + suffix; !taken(name) {
			return name
		}
	}
}

func hasConstraint(t *catalog.Table, name string) bool {
	_, ok := t.Constraint(name)
	return ok
}

// freeRelationName makes up a name for an index or a sequence of t.
func (r *runner) freeRelationName(t *catalog.Table, columns []string, label string) string {
	return freeName(t.Name, columns, label, func(name string) bool {
		return hasConstraint(t, name) || hasIndex(t, name) || must(r.Named(t.Schema, catalog.Relations, name)).ID != 0
	})
}

func hasIndex(t *catalog.Table, name string) bool {
	return t.FindIndex(func(x *catalog.Index) bool { return x.Name == name }) != nil
}

// constraintName returns the given name if it is free, or makes one up if it is empty.
func constraintName(t *catalog.Table, given string, slots []int, label string) string {
	if given == "" {
		return freeName(t.Name, t.ColumnNames(slots), label, func(name string) bool { return hasConstraint(t, name) })
	}
	if hasConstraint(t, given) {
		sqlerr.Refuse(sqlerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, given, t.Name)
	}
	return given
}

// fullName returns an object's name with its schema.
func (r *runner) fullName(o *catalog.Object) syntax.Name {
	return syntax.Name{Schema: must(r.SchemaName(o.Schema)), Name: o.Name}
}

package ddl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// newObject starts the descriptor of an object in the schema that its name
// says, with count IDs of which the first is its own.
func newObject(cmd *command, name syntax.Name, temporary bool, count int) catalog.Object {
	return catalog.Object{Schema: creationSchema(cmd, name, temporary).ID, ID: cmd.newIDs(count), Name: name.Name, Owner: cmd.Access.User}
}

// creationSchema returns the schema in which an object of the given name is created.
func creationSchema(cmd *command, name syntax.Name, temporary bool) *catalog.Schema {
	if name.Schema == catalog.TempAlias || temporary && name.Schema == "" {
		cmd.checkMayCreateIn(&catalog.Schema{Temporary: true})
		return tempSchema(cmd)
	}
	var home *catalog.Schema
	if name.Schema != "" {
		must(cmd.Names.Find(catalog.Relations, name)) // refuses another database
		s, err := cmd.Names.Schema(name.Schema)
		home = must(s, sqlerr.At(err, name.Pos()))
	} else if path := must(cmd.Names.Path()); len(path) > 0 {
		home = path[0]
	} else {
		refuseAt(name, sqlerr.InvalidSchemaName, "no schema has been selected to create in")
	}
	switch {
	case home.ID < catalog.FirstUserID && home.ID != catalog.PublicSchema:
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, `permission denied to create "%s.%s"`, home.Name, name.Name)
	case home.Temporary && home.ID != cmd.Names.TempSchema:
		refuseAt(name, sqlerr.InvalidTableDefinition, "cannot create relations in temporary schemas of other sessions")
	case temporary && !home.Temporary:
		refuseAt(name, sqlerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema")
	}
	cmd.checkMayCreateIn(home)
	return home
}

// newRelation starts the descriptor of a relation. It returns nil if the name
// is taken and ifNotExists is set.
func newRelation(cmd *command, kind catalog.Kind, name syntax.Name, temporary, ifNotExists bool) *catalog.Table {
	t := &catalog.Table{Object: newObject(cmd, name, temporary, 3), Kind: kind, Database: cmd.Database.ID}
	if !cmd.reserve(t.Schema, catalog.Relations, t.Name, ifNotExists) {
		return nil
	}
	t.Temporary = t.Schema == cmd.Names.TempSchema
	if kind != catalog.SequenceKind {
		t.RowType = t.ID + 1
	}
	if kind == catalog.Ordinary || kind == catalog.MaterializedView {
		t.Storage = t.ID
	}
	return t
}

// reserve claims a name, and reports whether it was free.
func (cmd *command) reserve(schema catalog.ID, space catalog.Space, name string, ifNotExists bool) bool {
	if must(cmd.Reserve(cmd.ctx, schema, space, name)).ID == 0 {
		return true
	}
	cmd.present(ifNotExists, catalog.Taken(space, name))
	return false
}

// freeName makes up a name such as orders_customer_fkey, as PostgreSQL does: by
// shortening the longer part, and numbering the label until the name is free.
func freeName(owner string, columns []string, label string, taken func(string) bool) string {
	for n := 0; ; n++ {
		first := owner
		second := strings.Join(columns, "_")
		suffix := "_" + label
		if n > 0 {
			suffix += strconv.Itoa(n)
		}
		separator := "_"
		if second == "" {
			separator = ""
		}
		for len(first)+len(separator)+len(second)+len(suffix) > syntax.MaxNameBytes {
			if len(first) > len(second) {
				first = syntax.Clip(first, len(first)-1)
			} else {
				second = syntax.Clip(second, len(second)-1)
			}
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

// hasConstraintElsewhere reports whether another object in o's schema has a constraint of the name.
// A name that is written may repeat such a one, but a name that is made up does not.
func hasConstraintElsewhere(cmd *command, o *catalog.Object, name string) bool {
	isOther := func(d catalog.Descriptor) bool { return d.Common().ID != o.ID }
	return slices.ContainsFunc(must(cmd.WithConstraint(o.Schema, name)), isOther)
}

// freeRelationName makes up a name for an index or a sequence of t.
func freeRelationName(cmd *command, t *catalog.Table, columns []string, label string) string {
	return freeName(t.Name, columns, label, func(name string) bool {
		namesConstraint := label != "idx" && label != "seq"
		if namesConstraint && (hasConstraint(t, name) || hasConstraintElsewhere(cmd, &t.Object, name)) {
			return true
		}
		return hasIndex(t, name) || must(cmd.Named(t.Schema, catalog.Relations, name)).ID != 0
	})
}

func hasIndex(t *catalog.Table, name string) bool {
	return t.FindIndex(func(x *catalog.Index) bool { return x.Name == name }) != nil
}

// constraintName returns the given name if it is free, or makes one up if it is empty.
func (a *alteration) constraintName(given string, slots []int, label string) string {
	if given != "" {
		return checkConstraintName(a.t, given)
	}
	return freeName(a.t.Name, a.t.ColumnNames(slots), label, func(name string) bool {
		return hasConstraint(a.t, name) || hasConstraintElsewhere(a.command, &a.t.Object, name)
	})
}

// checkConstraintName returns the name, if t has no such constraint yet.
func checkConstraintName(t *catalog.Table, name string) string {
	if hasConstraint(t, name) {
		sqlerr.Refuse(sqlerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, name, t.Name)
	}
	return name
}

// fullName returns an object's name with its schema.
func (cmd *command) fullName(o *catalog.Object) syntax.Name {
	return syntax.Name{Schema: must(cmd.SchemaName(o.Schema)), Name: o.Name}
}

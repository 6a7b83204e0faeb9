package catalog

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// TempAlias is how a session names its own temporary schema.
const TempAlias = "pg_temp"

// Names resolves the names that one session writes, and shortens those that it is shown.
type Names struct {
	SearchPath []string
	// TempSchema is the ID of the session's temporary schema, or zero if it
	// has never made one. A rollback may have taken the schema away again.
	TempSchema ID

	catalog *Catalog
}

// FindSchema returns the schema of the given name, or nil.
func (n *Names) FindSchema(name string) (*Schema, error) {
	if name == TempAlias {
		return Get[*Schema](n.catalog, n.TempSchema)
	}
	e, err := n.catalog.entry(nameRow(0, Schemas, name))
	if err != nil || e.ID == 0 {
		return nil, err
	}
	return Get[*Schema](n.catalog, e.ID)
}

// Schema is FindSchema for a schema that must exist.
func (n *Names) Schema(name string) (*Schema, error) {
	s, err := n.FindSchema(name)
	if s == nil && err == nil {
		err = sqlerr.New(sqlerr.InvalidSchemaName, `schema "%s" does not exist`, name)
	}
	return s, err
}

// SchemaName returns the name of a schema that a descriptor refers to.
func (c *Snapshot) SchemaName(id ID) (string, error) {
	s, err := Get[*Schema](c, id)
	if err != nil {
		return "", err
	}
	if s == nil {
		return "", missing("schema", id)
	}
	return s.Name, nil
}

func missing(noun string, id ID) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the catalog refers to %s %d, which does not exist", noun, id)
}

// Path returns the schemas of the search path that exist, and that the user may look in.
func (n *Names) Path() ([]*Schema, error) {
	n.catalog.dependOnContext()
	var path []*Schema
	for _, name := range n.SearchPath {
		personal := name == "$user"
		if personal {
			name = n.catalog.Access.RoleName(n.catalog.Access.User)
		}
		s, err := n.FindSchema(name)
		if err != nil {
			return nil, err
		}
		// A user may well be named etcd or quorate.
		if s != nil && !slices.Contains(path, s) && (!personal || !s.ID.native()) && n.catalog.Access.mayLookIn(s) {
			path = append(path, s)
		}
	}
	return path, nil
}

// FullPath is Path with the schemas that are searched first unless it names
// them: the temporary one, and pg_catalog.
func (n *Names) FullPath() ([]*Schema, error) {
	path, err := n.Path()
	if err != nil {
		return nil, err
	}
	for _, id := range []ID{SystemSchema, n.TempSchema} {
		s, err := Get[*Schema](n.catalog, id)
		if err != nil {
			return nil, err
		}
		if s != nil && !slices.Contains(path, s) {
			path = slices.Insert(path, 0, s)
		}
	}
	return path, nil
}

// searched returns the schemas in which a name is looked for.
func (n *Names) searched(name syntax.Name) ([]*Schema, error) {
	n.catalog.dependOnContext()
	if name.Database != "" && name.Database != n.catalog.Database.Name {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, `cross-database references are not implemented: "%s.%s"`,
			name.Database, name).At(name.Pos())
	}
	if name.Schema == "" {
		return n.FullPath()
	}
	s, err := n.FindSchema(name.Schema)
	if s == nil {
		return nil, err
	} else if !n.catalog.Access.mayLookIn(s) {
		return nil, Denied(s).At(name.Pos())
	}
	return []*Schema{s}, nil
}

// Named returns what a name stands for in one schema, which is zero for nothing.
func (c *Snapshot) Named(schema ID, space Space, name string) (Entry, error) {
	if t := types.ByName(name); t != nil && space == Types {
		if e, err := c.builtinType(schema, t); e.ID != 0 || err != nil {
			return e, err
		}
	}
	return c.entry(nameRow(schema, space, name))
}

// Find is Named along the search path, unless the name has a schema. A resolved name is not looked
// up at all, and needs no privilege on its schema, which was checked when it was stored.
func (n *Names) Find(space Space, name syntax.Name) (Entry, error) {
	if name.ID != 0 {
		return Entry{ID: ID(name.ID)}, nil
	}
	return lookUpName(n, equal, func(n *Names) (Entry, error) { return n.find(space, name) })
}

func (n *Names) find(space Space, name syntax.Name) (Entry, error) {
	schemas, err := n.searched(name)
	for _, s := range schemas {
		if e, err := n.catalog.Named(s.ID, space, name.Name); e.ID != 0 || err != nil {
			return e, err
		}
	}
	return Entry{}, err
}

// NoRelation is the error for a name that no relation has.
func NoRelation(name syntax.Name) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, name).At(name.Pos())
}

// RelationID returns the ID of the relation or index of the given name.
func (n *Names) RelationID(name syntax.Name) (ID, error) {
	e, err := n.Find(Relations, name)
	if e.ID == 0 && err == nil {
		err = NoRelation(name)
	}
	return e.ID, err
}

// Relation returns the relation of the given name.
func (n *Names) Relation(name syntax.Name) (*Table, error) {
	id, err := n.RelationID(name)
	if err != nil {
		return nil, err
	}
	t, err := n.catalog.TableByID(id)
	switch {
	case err != nil:
		return nil, err
	case t == nil:
		return nil, sqlerr.New(sqlerr.WrongObjectType, `cannot open relation "%s"`, name.Name).
			WithDetail("This operation is not supported for indexes.").At(name.Pos())
	case t.Temporary && t.Schema != n.TempSchema:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot access temporary tables of other sessions")
	case t.Temporary:
		n.catalog.store.tracker.noteForSession(func(n *Names) bool { return t.Schema == n.TempSchema })
	}
	return t, nil
}

// RelationName returns the name of a relation or index as regclass prints it.
func (n *Names) RelationName(id ID) (name string, found bool, err error) {
	d, err := n.catalog.Holder(id)
	t, ok := d.(*Table)
	if !ok {
		return "", false, err
	}
	name = t.Name
	if id != t.ID {
		x := t.IndexByID(id)
		if x == nil {
			return "", false, nil
		}
		name = x.Name
	}
	shortest, err := n.Shortest(Relations, syntax.Name{Schema: t.SchemaName, Name: name})
	return shortest.Quoted(), true, err
}

// Shortest returns a name without its schema, if the search path finds the
// same object that way.
func (n *Names) Shortest(space Space, name syntax.Name) (syntax.Name, error) {
	bare := syntax.Name{Position: name.Position, Name: name.Name}
	if space == Functions {
		path, err := n.FullPath()
		if slices.ContainsFunc(path, func(s *Schema) bool { return s.Name == name.Schema }) {
			return bare, err
		}
		return name, err
	}
	home, err := n.FindSchema(name.Schema)
	if home == nil {
		return name, err
	}
	meant, err := n.catalog.Named(home.ID, space, name.Name)
	if err != nil {
		return name, err
	}
	if found, err := n.Find(space, bare); err != nil || found != meant {
		return name, err
	}
	return bare, nil
}

// Functions returns the user-defined routines of the given name, leaving out
// any that one with the same input types hides from earlier on the path.
func (n *Names) Functions(name syntax.Name) ([]*Function, error) {
	if name.ID != 0 {
		f, err := Get[*Function](n.catalog, ID(name.ID))
		if f == nil {
			return nil, cmp.Or(err, missing("function", ID(name.ID)))
		}
		return []*Function{f}, nil
	}
	// What a plan keeps of a function is its whole descriptor, so another version of it is no match.
	same := func(a, b []*Function) bool {
		return slices.EqualFunc(a, b, func(f, g *Function) bool { return f == g || reflect.DeepEqual(f, g) })
	}
	return lookUpName(n, same, func(n *Names) ([]*Function, error) { return n.visibleFunctions(name) })
}

func (n *Names) visibleFunctions(name syntax.Name) ([]*Function, error) {
	schemas, err := n.searched(name)
	var all []*Function
	for _, s := range schemas {
		// Anyone can write to a temporary schema, so it must be named.
		if s.ID == SystemSchema || s.Temporary && name.Schema == "" {
			continue
		}
		overloads, err := n.catalog.holders(nameRow(s.ID, Functions, name.Name+"\x00"))
		if err != nil {
			return nil, err
		}
		for _, d := range overloads {
			f := d.(*Function)
			if !slices.ContainsFunc(all, func(g *Function) bool { return slices.Equal(f.InputTypes(), g.InputTypes()) }) {
				all = append(all, f)
			}
		}
	}
	return all, err
}

// BeforeBuiltIns returns those of users' overloads of a name that the search path has before pg_catalog.
func (n *Names) BeforeBuiltIns(name syntax.Name, overloads []*builtin.Function) ([]*builtin.Function, error) {
	if len(overloads) == 0 || name.Schema != "" || name.ID != 0 || len(builtin.Lookup(name.Name)) == 0 {
		return nil, nil
	}
	path, err := n.FullPath()
	if err != nil {
		return nil, err
	}
	earlier := path[:slices.IndexFunc(path, func(s *Schema) bool { return s.ID == SystemSchema })]
	var preferred []*builtin.Function
	for _, f := range overloads {
		defined, err := Get[*Function](n.catalog, ID(f.OID))
		if err != nil {
			return nil, err
		}
		if defined != nil && slices.ContainsFunc(earlier, func(s *Schema) bool { return s.ID == defined.Schema }) {
			preferred = append(preferred, f)
		}
	}
	return preferred, nil
}

// Constraints returns the constraints of the given name in the first schema
// that has any.
func (n *Names) Constraints(name syntax.Name) ([]Constraint, error) {
	schemas, err := n.searched(name)
	if err != nil {
		return nil, err
	}
	for _, s := range schemas {
		holders, err := n.catalog.WithConstraint(s.ID, name.Name)
		if err != nil {
			return nil, err
		}
		var found []Constraint
		for _, d := range holders {
			if t, ok := d.(*Table); ok {
				k, _ := t.Constraint(name.Name)
				found = append(found, k)
			}
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" does not exist`, name.Name)
}

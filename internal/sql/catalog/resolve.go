package catalog

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// TempAlias is how a session names its own temporary schema.
const TempAlias = "pg_temp"

// FindSchema returns the schema of the given name, or nil.
func (c *Catalog) FindSchema(name string) (*Schema, error) {
	if name == TempAlias {
		return Get[*Schema](c, c.TempSchema)
	}
	e, err := c.entry(nameRow(0, Schemas, name))
	if err != nil || e.ID == 0 {
		return nil, err
	}
	return Get[*Schema](c, e.ID)
}

// Schema is FindSchema for a schema that must exist.
func (c *Catalog) Schema(name string) (*Schema, error) {
	s, err := c.FindSchema(name)
	if s == nil && err == nil {
		err = sqlerr.New(sqlerr.InvalidSchemaName, `schema "%s" does not exist`, name)
	}
	return s, err
}

// SchemaName returns the name of a schema that a descriptor refers to.
func (c *Catalog) SchemaName(id ID) (string, error) {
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
func (c *Catalog) Path() ([]*Schema, error) {
	c.dependOnView()
	var path []*Schema
	for _, name := range c.SearchPath {
		personal := name == "$user"
		if personal {
			name = c.RoleName(c.User)
		}
		s, err := c.FindSchema(name)
		if err != nil {
			return nil, err
		}
		// A user may well be named etcd or quorate.
		if s != nil && !slices.Contains(path, s) && (!personal || !s.ID.native()) && c.mayLookIn(s) {
			path = append(path, s)
		}
	}
	return path, nil
}

// FullPath is Path with the schemas that are searched first unless it names
// them: the temporary one, and pg_catalog.
func (c *Catalog) FullPath() ([]*Schema, error) {
	path, err := c.Path()
	if err != nil {
		return nil, err
	}
	for _, id := range []ID{SystemSchema, c.TempSchema} {
		s, err := Get[*Schema](c, id)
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
func (c *Catalog) searched(name syntax.Name) ([]*Schema, error) {
	c.dependOnView()
	if name.Database != "" && name.Database != c.Database.Name {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, `cross-database references are not implemented: "%s.%s"`,
			name.Database, name).At(name.Pos())
	}
	if name.Schema == "" {
		return c.FullPath()
	}
	s, err := c.FindSchema(name.Schema)
	if s == nil {
		return nil, err
	} else if !c.mayLookIn(s) {
		return nil, Denied(s).At(name.Pos())
	}
	return []*Schema{s}, nil
}

// Named returns what a name stands for in one schema, which is zero for nothing.
func (c *Catalog) Named(schema ID, space Space, name string) (Entry, error) {
	if t := types.ByName(name); t != nil && space == Types {
		if e, err := c.builtinType(schema, t); e.ID != 0 || err != nil {
			return e, err
		}
	}
	return c.entry(nameRow(schema, space, name))
}

// Find is Named along the search path, unless the name has a schema. A resolved name is not looked
// up at all, and needs no privilege on its schema, which was checked when it was stored.
func (c *Catalog) Find(space Space, name syntax.Name) (Entry, error) {
	if name.ID != 0 {
		return Entry{ID: ID(name.ID)}, nil
	}
	return lookUpName(c, equal, func(c *Catalog) (Entry, error) { return c.find(space, name) })
}

func (c *Catalog) find(space Space, name syntax.Name) (Entry, error) {
	schemas, err := c.searched(name)
	for _, s := range schemas {
		if e, err := c.Named(s.ID, space, name.Name); e.ID != 0 || err != nil {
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
func (c *Catalog) RelationID(name syntax.Name) (ID, error) {
	e, err := c.Find(Relations, name)
	if e.ID == 0 && err == nil {
		err = NoRelation(name)
	}
	return e.ID, err
}

// Relation returns the relation of the given name.
func (c *Catalog) Relation(name syntax.Name) (*Table, error) {
	id, err := c.RelationID(name)
	if err != nil {
		return nil, err
	}
	t, err := c.TableByID(id)
	switch {
	case err != nil:
		return nil, err
	case t == nil:
		return nil, sqlerr.New(sqlerr.WrongObjectType, `cannot open relation "%s"`, name.Name).
			WithDetail("This operation is not supported for indexes.").At(name.Pos())
	case t.Temporary && t.Schema != c.TempSchema:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot access temporary tables of other sessions")
	case t.Temporary:
		c.store.tracker.noteCondition(func(c *Catalog) bool { return t.Schema == c.TempSchema })
	}
	return t, nil
}

// RelationName returns the name of a relation or index as regclass prints it.
func (c *Catalog) RelationName(id ID) (name string, found bool, err error) {
	d, err := c.Holder(id)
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
	shortest, err := c.Shortest(Relations, syntax.Name{Schema: t.SchemaName, Name: name})
	return shortest.Quoted(), true, err
}

// Shortest returns a name without its schema, if the search path finds the
// same object that way.
func (c *Catalog) Shortest(space Space, name syntax.Name) (syntax.Name, error) {
	bare := syntax.Name{Position: name.Position, Name: name.Name}
	if space == Functions {
		path, err := c.FullPath()
		if slices.ContainsFunc(path, func(s *Schema) bool { return s.Name == name.Schema }) {
			return bare, err
		}
		return name, err
	}
	home, err := c.FindSchema(name.Schema)
	if home == nil {
		return name, err
	}
	meant, err := c.Named(home.ID, space, name.Name)
	if err != nil {
		return name, err
	}
	if found, err := c.Find(space, bare); err != nil || found != meant {
		return name, err
	}
	return bare, nil
}

// Functions returns the user-defined routines of the given name, leaving out
// any that one with the same input types hides from earlier on the path.
func (c *Catalog) Functions(name syntax.Name) ([]*Function, error) {
	if name.ID != 0 {
		f, err := Get[*Function](c, ID(name.ID))
		if f == nil {
			return nil, cmp.Or(err, missing("function", ID(name.ID)))
		}
		return []*Function{f}, nil
	}
	// What a plan keeps of a function is its whole descriptor, so another version of it is no match.
	same := func(a, b []*Function) bool {
		return slices.EqualFunc(a, b, func(f, g *Function) bool { return f == g || reflect.DeepEqual(f, g) })
	}
	return lookUpName(c, same, func(c *Catalog) ([]*Function, error) { return c.visibleFunctions(name) })
}

func (c *Catalog) visibleFunctions(name syntax.Name) ([]*Function, error) {
	schemas, err := c.searched(name)
	var all []*Function
	for _, s := range schemas {
		// Anyone can write to a temporary schema, so it must be named.
		if s.ID == SystemSchema || s.Temporary && name.Schema == "" {
			continue
		}
		overloads, err := c.holders(nameRow(s.ID, Functions, name.Name+"\x00"))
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

// Constraints returns the constraints of the given name in the first schema
// that has any.
func (c *Catalog) Constraints(name syntax.Name) ([]Constraint, error) {
	schemas, err := c.searched(name)
	if err != nil {
		return nil, err
	}
	for _, s := range schemas {
		members, err := c.Members(s.ID)
		if err != nil {
			return nil, err
		}
		var found []Constraint
		for _, d := range members {
			if t, ok := d.(*Table); ok {
				if k, ok := t.Constraint(name.Name); ok {
					found = append(found, k)
				}
				for _, g := range t.Triggers {
					if g.Constraint && g.Name == name.Name {
						found = append(found, Constraint{ID: g.ID, Name: g.Name, Deferral: g.Deferral})
					}
				}
			}
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" does not exist`, name.Name)
}

package catalog

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// A Pin holds the names in a stored definition to the objects that they meant when it was stored.
//
// A definition is stored as text, and bound anew for whoever uses it. Its names carry their schemas,
// but that is not enough:
//
//  1. A table has CHECK (public.ok(a)), which means ok(anyelement).
//  2. A role that may create in public adds ok(integer), which fits better.
//  3. A superuser inserts a row, and so runs that role's code.
//
// So under a pin a name reaches only what is built in, and what the definition depends on.
type Pin struct {
	Uses []ID
	// Partial is set if format 1 may have left relations out of Uses: see format1.go.
	Partial bool
	// Routine is set for a body from format 1, whose Uses may lack functions too.
	Routine *Function
}

// Pin returns the pin of a stored expression, or nil for one that is part of the running statement.
func (e *Expr) Pin() *Pin {
	if e.Text == "" {
		return nil
	}
	return &Pin{Uses: e.Uses}
}

// QueryPin returns the pin of a view's query.
func (t *Table) QueryPin() *Pin { return &Pin{Uses: t.usedIDs()} }

// Pin returns the pin of a body in standard SQL, or nil for a quoted body, whose names follow the
// search path.
func (f *Function) Pin() *Pin {
	switch {
	case f.Standard:
		return &Pin{Uses: f.usedIDs()}
	case f.Language == "sql" && !f.Quoted && f.looksStandard():
		return &Pin{Uses: f.usedIDs(), Partial: true, Routine: f}
	}
	return nil
}

// ConditionPin returns the pin of a trigger's WHEN condition.
func (g *Trigger) ConditionPin() *Pin {
	return &Pin{Uses: g.When.Uses, Partial: !g.When.Resolved}
}

func (o *Object) usedIDs() []ID {
	ids := make([]ID, len(o.Uses))
	for i, use := range o.Uses {
		ids[i] = use.ID
	}
	return ids
}

// Pin has names looked up under a pin, or under none if it is nil, until the result is called.
// Pinned names need no privilege on their schemas, which was checked when they were stored,
// unless they are in a body from format 1, which may be a quoted one.
func (c *Catalog) Pin(pin *Pin) (restore func()) {
	outer := c.pin
	c.pin = pin
	return func() { c.pin = outer }
}

// pinnedFunctions is Functions under a pin.
func (c *Catalog) pinnedFunctions(name syntax.Name) ([]*Function, error) {
	var reached []*Function
	// A stored call of a user's function has a schema, unless it is written like a column, as row.f.
	if name.Schema != "" || builtin.Lookup(name.Name) == nil {
		for _, id := range c.pin.Uses {
			f, err := Get[*Function](c, id)
			if err != nil {
				return nil, err
			}
			if f == nil || f.Name != name.Name || slices.Contains(reached, f) {
				continue
			}
			schema, err := c.SchemaName(f.Schema)
			if err != nil {
				return nil, err
			}
			if name.Schema == "" || name.Schema == schema || name.Schema == TempAlias && f.Schema == c.TempSchema {
				reached = append(reached, f)
			}
		}
	}
	if reached != nil || c.pin.Routine == nil {
		return reached, nil
	}
	return c.unlistedFunctions(name)
}

// pinnedRelation finds a name without a schema among the relations that the definition depends on.
// Such names are left in strings, as in nextval('counter').
func (c *Catalog) pinnedRelation(name string) (Entry, error) {
	for _, id := range c.pin.Uses {
		t, err := c.TableByID(id)
		if err != nil {
			return Entry{}, err
		}
		if t != nil && t.Name == name {
			return Entry{id, id}, nil
		}
	}
	return Entry{}, nil
}

// PinnedName returns the name to look up for a type or a relation. Under a pin, one without a schema
// means what is built in, or else what the pin reaches, even if something earlier on the search
// path has that name too.
func (c *Catalog) PinnedName(space Space, name syntax.Name) (syntax.Name, error) {
	if c.pin == nil || name.Schema != "" {
		return name, nil
	}
	home, _, err := c.findReached(space, name.Name)
	name.Schema = home
	return name, err
}

// MayName reports whether the names that are being looked up may stand for a type.
func (c *Catalog) MayName(typeID ID) (bool, error) {
	if c.pin == nil || typeID < FirstUserID {
		return true, nil
	}
	holder, err := c.Holder(typeID)
	return holder != nil && c.pinReaches(holder), err
}

package catalog

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Format 1 stored some definitions with too little in Uses for a [Pin] to go by. It left out:
//
//   - a type that is called as a cast, as in positive(x);
//   - a relation in a plain string, as in nextval('counter'), in a body or a trigger's condition;
//   - an overload of a built-in function in a body, and all that a replaced body names.
//
// Such a name is still looked for along the search path, but reaches only what cannot have been put
// there since to capture it. Whatever has got its name after format 1 is marked [Object.Recent].

// pinReaches reports whether a name in the pinned definition may stand for d.
func (c *Catalog) pinReaches(d Descriptor) bool {
	o, routine := d.Common(), c.pin.Routine
	if slices.Contains(c.pin.Uses, o.ID) || c.Unlimited(o.Owner) || routine != nil && o.Owner == routine.Owner {
		return true
	}
	if _, isFunction := d.(*Function); isFunction {
		// An overload needs no earlier schema to capture a call, so it must also predate the caller.
		return !o.Recent && o.ID < routine.ID
	}
	return !o.Recent
}

// unlistedFunctions returns what a name may stand for in a body from format 1, whose Uses lack it.
func (c *Catalog) unlistedFunctions(name syntax.Name) ([]*Function, error) {
	visible, err := c.visibleFunctions(name)
	reached := slices.DeleteFunc(slices.Clone(visible), func(f *Function) bool { return !c.pinReaches(f) })
	if len(reached) > 0 || name.Schema == "" && isBuiltIn(Functions, name.Name) {
		return reached, err
	}
	// Nothing else has the name, so the body was replaced to call a function that is younger than it.
	return slices.DeleteFunc(visible, func(f *Function) bool { return f.Recent }), err
}

// findReached finds a type or a relation in pg_catalog, or else the first one on the search path
// that the pin reaches. It returns an empty schema and a zero entry if there is none.
func (c *Catalog) findReached(space Space, name string) (schema string, _ Entry, _ error) {
	e, err := c.Named(SystemSchema, space, name)
	if e.ID != 0 || err != nil {
		return syntax.SystemSchema, e, err
	}
	path, err := c.FullPath()
	if err != nil {
		return "", Entry{}, err
	}
	for _, s := range path {
		e, err := c.Named(s.ID, space, name)
		if err != nil {
			return "", Entry{}, err
		}
		if e.ID == 0 {
			continue
		}
		holder, err := c.Object(e.Holder)
		if err != nil {
			return "", Entry{}, err
		}
		if holder == nil || c.pinReaches(holder) {
			return s.Name, e, nil
		}
	}
	return "", Entry{}, nil
}

// looksStandard reports whether a body from format 1 may have been written in standard SQL, which
// that format does not record. It stored such a body without space around it or a last semicolon,
// gave the names of users' objects their schemas, and listed those in Uses. But a routine that was
// replaced kept the Uses of its first body, even if it had none.
func (f *Function) looksStandard() bool {
	if strings.Trim(f.Body, " \t\r\n;") != f.Body {
		return false
	}
	if len(f.Uses) > 0 {
		return true
	}
	statements, err := syntax.Parse(f.Body)
	if err != nil {
		return false
	}
	standard := true
	for _, parsed := range statements {
		switch parsed.Statement.(type) {
		case *syntax.Query, *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Merge:
		default:
			return false
		}
		EditNames(parsed.Statement, func(space Space, name *syntax.Name) {
			standard = standard && (name.Schema != "" || isBuiltIn(space, name.Name))
		})
	}
	return standard
}

// isBuiltIn reports whether a name is that of a built-in function or type.
func isBuiltIn(space Space, name string) bool {
	isType := types.ByName(name) != nil
	return space == Types && isType || space == Functions && (isType || builtin.Lookup(name) != nil)
}

package catalog

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Extension returns the extension of a name, or nil if it has not been created.
func (c *Snapshot) Extension(name string) (*Extension, error) {
	e, err := c.entry(nameRow(0, Extensions, name))
	if err != nil || e.ID == 0 {
		return nil, err
	}
	return Get[*Extension](c, e.ID)
}

// ExtensionOfType returns the extension that a built-in type has come with, or nil.
func (c *Snapshot) ExtensionOfType(id ID) (*Extension, error) {
	if t := types.ByOID(types.OID(id)); t != nil && t.Extension != "" {
		return c.Extension(t.Extension)
	}
	return nil, nil
}

// builtinType is Named for the types that are built in.
func (c *Snapshot) builtinType(schema ID, t *types.Type) (Entry, error) {
	id := ID(t.OID)
	if t.Extension == "" && schema == SystemSchema {
		return Entry{id, id}, nil
	}
	e, err := c.ExtensionOfType(id)
	if e == nil || e.Home != schema {
		return Entry{}, err
	}
	return Entry{id, e.ID}, nil
}

// ExtensionFunctions returns the functions of an extension that a name reaches.
func (n *Names) ExtensionFunctions(name syntax.Name) ([]*builtin.Function, error) {
	functions := builtin.LookupInExtensions(name.Name)
	if functions == nil {
		return nil, nil
	}
	e, err := n.catalog.Extension(functions[0].Extension)
	if e == nil {
		return nil, err
	}
	visible, err := lookUpName(n, equal, func(n *Names) (bool, error) {
		schemas, err := n.searched(name)
		return slices.ContainsFunc(schemas, func(s *Schema) bool { return s.ID == e.Home }), err
	})
	if !visible {
		return nil, err
	}
	return functions, nil
}

// TypeSchema returns the name of a type's schema, which is "" for PostgreSQL's own.
func (c *Snapshot) TypeSchema(t *types.Type) (string, error) {
	e, err := c.ExtensionOfType(ID(t.OID))
	if e == nil {
		return t.Schema, err
	}
	return c.SchemaName(e.Home)
}

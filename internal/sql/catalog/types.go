package catalog

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// missingTypes are PostgreSQL's types that Quorate lacks.
var missingTypes = strings.Fields(`box circle line lseg path polygon macaddr8 xml pg_lsn`)

// Type returns the type that a name stands for, with its modifier.
func (n *Names) Type(name *syntax.TypeName) (*types.Type, error) {
	t, err := n.namedType(name)
	if err == nil && name.Modifiers != nil {
		t, err = modified(t, name.Modifiers)
	}
	if err != nil {
		return nil, sqlerr.At(err, name.Pos())
	}
	if !name.Array {
		return t, nil
	}
	if t = types.ArrayOf(t); t == nil {
		return nil, sqlerr.New(sqlerr.UndefinedObject, `type "%s[]" does not exist`, name.Name).At(name.Pos())
	}
	return t, nil
}

// standardDomains are the types of information_schema's columns, which tools cast to.
var standardDomains = map[string]*types.Type{
	"sql_identifier": types.Name, "character_data": types.Varchar, "yes_or_no": types.Varchar,
	"cardinal_number": types.Int4, "time_stamp": types.TimestampTZ,
}

func (n *Names) namedType(name *syntax.TypeName) (*types.Type, error) {
	if t := standardDomains[name.Name.Name]; t != nil && name.Schema == "information_schema" && !name.OfColumn {
		return t, nil
	}
	if name.OfColumn {
		t, err := n.Relation(syntax.Name{Schema: name.Database, Name: name.Schema})
		if err != nil {
			return nil, err
		}
		if slot := t.Slot(name.Name.Name); slot >= 0 {
			return t.Columns[slot].Type, nil
		}
		return nil, NoColumn(t, name.Name.Name)
	}
	e, err := n.Find(Types, name.Name)
	if elem := name.Name; e.ID == 0 && err == nil && strings.HasPrefix(elem.Name, "_") {
		elem.Name = elem.Name[1:]
		if e, err = n.Find(Types, elem); e.ID != 0 {
			e.ID++
		}
	}
	switch {
	case err != nil:
		return nil, err
	case e.ID != 0:
		return n.catalog.StoredType(e.ID, types.NoMod)
	case slices.Contains(missingTypes, name.Name.Name):
		return nil, sqlerr.Unsupported("the type %s", name.Name.Name)
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, `type "%s" does not exist`, name.Name)
}

// NoColumn is the error for a name that no column of t has.
func NoColumn(t *Table, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, t.Name)
}

func modified(t *types.Type, modifiers []int32) (*types.Type, error) {
	if t.Is(types.Interval) {
		precision := -1
		if len(modifiers) > 1 {
			precision = int(modifiers[1])
		}
		return t.WithIntervalFields(syntax.IntervalFields(modifiers[0]), precision)
	}
	args := make([]int, len(modifiers))
	for i, m := range modifiers {
		args[i] = int(m)
	}
	return t.WithModifiers(args)
}

// StoredType returns a type that a descriptor refers to.
func (c *Snapshot) StoredType(id ID, typmod int32) (*types.Type, error) {
	t, err := c.TypeByOID(types.OID(id))
	switch {
	case err != nil:
		return nil, err
	case t == nil:
		return nil, missing("type", id)
	case typmod == types.NoMod:
		return t, nil
	}
	return t.WithMod(typmod), nil
}

// TypeByOID returns the type with the given OID, or nil.
func (c *Snapshot) TypeByOID(oid types.OID) (*types.Type, error) {
	if ID(oid) < FirstUserID {
		return types.ByOID(oid), nil
	}
	return recall(c, question{topic: "type", id: ID(oid)}, func() (*types.Type, error) {
		d, err := c.Holder(ID(oid))
		if d == nil {
			return nil, err
		}
		t, err := c.TypeOf(d)
		switch {
		case t == nil || t.OID == oid:
			return t, err
		case t.ArrayOID == oid:
			return types.ArrayOf(t), nil
		}
		return nil, nil
	})
}

// TypeOf returns the type that a descriptor defines, or nil.
func (c *Snapshot) TypeOf(d Descriptor) (*types.Type, error) {
	o := d.Common()
	if o.Schema == 0 {
		return nil, nil
	}
	schema, err := c.SchemaName(o.Schema)
	if err != nil {
		return nil, err
	}
	identity := func(id ID) types.Identity {
		return types.Identity{OID: types.OID(id), ArrayOID: types.OID(id + 1), Schema: schema, Name: o.Name}
	}
	switch d := d.(type) {
	case *Table:
		if d.RowType == 0 {
			return nil, nil
		}
		var fields []types.Field
		for _, slot := range d.LiveSlots() {
			fields = append(fields, types.Field{Name: d.Columns[slot].Name, Type: d.Columns[slot].Type, Slot: slot})
		}
		return types.NewComposite(identity(d.RowType), fields), nil
	case *Type:
		if d.Base != 0 {
			return c.domain(identity(d.ID), d)
		}
		labels := make([]types.Label, len(d.Labels))
		for i, l := range d.Labels {
			labels[i] = types.Label{Name: l.Name, Order: l.Order}
		}
		return types.NewEnum(identity(d.ID), labels), nil
	}
	return nil, nil
}

func (c *Snapshot) domain(identity types.Identity, d *Type) (*types.Type, error) {
	base, err := c.StoredType(d.Base, d.Typmod)
	if err != nil {
		return nil, err
	}
	domain := types.Domain{Base: base, NotNull: d.NotNull}
	if d.Default != nil {
		domain.Default = d.Default
	}
	for _, check := range d.Checks {
		domain.Checks = append(domain.Checks, types.Check{Name: check.Name, Expr: check.Expr})
	}
	return types.NewDomain(identity, domain), nil
}

// Collations gives the IDs of the collations, which all sort by code point.
var Collations = map[string]ID{
	"default": 100, "pg_c_utf8": 811, "C": 950, "POSIX": 951, "ucs_basic": 962, "C.UTF-8": 963, "C.utf8": 964,
}

package catalog

import (
	"cmp"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// DefinitionNames returns what the objects in stored definitions are called in this session.
func (n *Names) DefinitionNames() definition.Names { return definitionNames{n.catalog} }

// Deparse returns a stored expression with today's names. t is the table that it belongs to, which
// may be a draft, or nil.
func (n *Names) Deparse(values types.Env, e syntax.Expr, t *Table) (syntax.Expr, error) {
	var owner *definition.Owner
	if t != nil {
		rowType, err := n.catalog.TypeByOID(types.OID(t.RowType))
		if err != nil {
			return nil, err
		}
		owner = &definition.Owner{Name: t.Name, Columns: namesBySlot(t), RowType: rowType}
	}
	return definition.Deparser{Names: n.DefinitionNames(), Values: values}.Expr(e, owner)
}

func namesBySlot(t *Table) []string {
	names := make([]string, len(t.Columns))
	for _, slot := range t.LiveSlots() {
		names[slot] = t.Columns[slot].Name
	}
	return names
}

type definitionNames struct{ c *Catalog }

func (n definitionNames) table(stored syntax.Name) *Table {
	if stored.ID == 0 {
		return sqlerr.Must(n.c.Names.Relation(stored))
	}
	return mustExist[*Table](n.c, "relation", ID(stored.ID))
}

// mustExist returns a descriptor that a definition refers to, or that holds what it refers to.
func mustExist[T Descriptor](c *Catalog, noun string, id ID) T {
	d, ok := sqlerr.Must(c.Holder(id)).(T)
	if !ok {
		sqlerr.Check(missing(noun, id))
	}
	return d
}

func (n definitionNames) Relation(stored syntax.Name) (full, short syntax.Name) {
	t := n.table(stored)
	full = syntax.Name{Schema: t.SchemaName, Name: t.Name}
	return full, sqlerr.Must(n.c.Names.Shortest(Relations, full))
}

func (n definitionNames) Columns(relation syntax.Name) []string {
	return namesBySlot(n.table(relation))
}

func (n definitionNames) RowType(relation syntax.Name) *types.Type {
	return sqlerr.Must(n.c.TypeByOID(types.OID(n.table(relation).RowType)))
}

func (n definitionNames) Type(id syntax.ObjectID) *types.Type {
	return sqlerr.Must(n.c.StoredType(ID(id), types.NoMod))
}

func (n definitionNames) TypeName(t *types.Type) syntax.Name {
	name := syntax.Name{Schema: cmp.Or(sqlerr.Must(n.c.TypeSchema(t)), syntax.SystemSchema), Name: t.Name}
	if syntax.IsKeywordType(name) {
		return name
	}
	return sqlerr.Must(n.c.Names.Shortest(Types, name))
}

func (n definitionNames) Slots(t *types.Type) []int {
	return mustExist[*Table](n.c, "type", ID(t.OID)).LiveSlots()
}

func (n definitionNames) Constraint(id syntax.ObjectID) string {
	return mustExist[*Table](n.c, "constraint", ID(id)).FindIndex(func(x *Index) bool { return x.Constraint == ID(id) }).Name
}

func (n definitionNames) OperatorSchema(extension syntax.ObjectID) string {
	if extension == 0 {
		return ""
	}
	return sqlerr.Must(n.c.Names.Shortest(Functions, syntax.Name{Schema: n.homeOf(extension)})).Schema
}

func (n definitionNames) homeOf(extension syntax.ObjectID) string {
	return sqlerr.Must(n.c.SchemaName(mustExist[*Extension](n.c, "extension", ID(extension)).Home))
}

// Function leaves out the schema if the same call without it would choose the same function.
func (n definitionNames) Function(call *syntax.Call) syntax.Name {
	var meant types.OID
	name := call.Name
	if name.ID != 0 {
		f := mustExist[*Function](n.c, "function", ID(name.ID))
		meant = types.OID(f.ID)
		name = syntax.Name{Schema: sqlerr.Must(n.c.SchemaName(f.Schema)), Name: f.Name}
	} else {
		meant = sqlerr.Must(definition.BuiltIn(call)).OID
		name.Schema = cmp.Or(name.Schema, syntax.SystemSchema)
		if call.Callee.Extension != 0 {
			name.Schema = n.homeOf(call.Callee.Extension)
		}
	}
	bare := syntax.Name{Name: name.Name}
	if n.chosenBy(bare, call) == meant {
		return bare
	}
	return name
}

// chosenBy returns the function that a name would mean for the arguments of a call, or zero.
func (n definitionNames) chosenBy(name syntax.Name, call *syntax.Call) types.OID {
	options := builtin.CallOptions{Names: call.ArgNames, Variadic: call.Variadic}
	for _, f := range sqlerr.Must(n.c.Names.Functions(name)) {
		options.Extra = append(options.Extra, sqlerr.Must(f.Declaration(n.c)))
	}
	options.Extra = append(options.Extra, sqlerr.Must(n.c.Names.ExtensionFunctions(name))...)
	options.Preferred = sqlerr.Must(n.c.Names.BeforeBuiltIns(name, options.Extra))
	var args []*types.Type
	for _, id := range call.Callee.Passed {
		args = append(args, n.Type(id))
	}
	chosen, err := builtin.ResolveFunction(name.Name, args, options)
	if err != nil {
		return 0
	}
	return chosen.Func.OID
}

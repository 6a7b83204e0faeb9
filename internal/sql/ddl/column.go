package ddl

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxColumns counts dropped columns too, as PostgreSQL's limit does.
const maxColumns = 1600

var (
	systemColumns = []string{"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"}
	serialTypes   = map[string]*types.Type{
		"smallserial": types.Int2, "serial2": types.Int2, "serial": types.Int4,
		"serial4": types.Int4, "bigserial": types.Int8, "serial8": types.Int8,
	}
)

func checkColumnName(t *catalog.Table, name string) {
	if t.Stored() && slices.Contains(systemColumns, name) {
		sqlerr.Refuse(sqlerr.DuplicateColumn, `column name "%s" conflicts with a system column name`, name)
	}
}

func checkColumnType(t *catalog.Table, name string, typ *types.Type) {
	if typ.Category == types.CategoryPseudo || typ.Category == types.CategoryUnknown ||
		typ.IsArray() && typ.Elem.Category == types.CategoryPseudo {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, name, typ)
	}
	if holdsType(typ, t.RowType) {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "composite type %s cannot be made a member of itself", t.Name)
	}
}

// holdsType reports whether values of a type can hold those of another.
func holdsType(t *types.Type, id catalog.ID) bool {
	return catalog.ID(t.OID) == id || t.Elem != nil && holdsType(t.Elem, id) || t.Domain != nil && holdsType(t.Domain.Base, id) ||
		slices.ContainsFunc(t.Fields, func(f types.Field) bool { return holdsType(f.Type, id) })
}

func checkCollation(name string) {
	if name != "" && catalog.Collations[name] == 0 {
		check(sqlerr.Unsupported(`the collation "%s"`, name))
	}
}

// collationOf returns the collation that a definition names for a type, or "" for the default.
func collationOf(def *syntax.ColumnDef, typ *types.Type) string {
	if def.Collation == nil {
		return ""
	}
	checkCollatable(typ, def.Collation.Name)
	if def.Collation.Name == "default" {
		return ""
	}
	return def.Collation.Name
}

func checkCollatable(typ *types.Type, collation string) {
	checkCollation(collation)
	if !typ.IsCollatable() {
		sqlerr.Refuse(sqlerr.DatatypeMismatch, "collations are not supported by type %s", typ)
	}
}

func appendColumn(t *catalog.Table, name string, typ *types.Type) *catalog.Column {
	checkColumnName(t, name)
	checkColumnType(t, name, typ)
	if t.Slot(name) >= 0 {
		sqlerr.Refuse(sqlerr.DuplicateColumn, `column "%s" specified more than once`, name)
	}
	if len(t.Columns) == maxColumns {
		sqlerr.Refuse(sqlerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
	}
	c := &catalog.Column{Name: name}
	c.SetType(typ)
	t.Columns = append(t.Columns, c)
	return c
}

// addColumn adds a column, but not yet its constraints or its generation.
func (a *alteration) addColumn(def *syntax.ColumnDef) *catalog.Column {
	typ := serialTypes[def.Type.Name.Name]
	serial := typ != nil && def.Type.Schema == ""
	if !serial {
		typ = must(a.Names.Type(def.Type))
	} else if def.Type.Array {
		refuseAt(def.Type, sqlerr.FeatureNotSupported, "array of serial is not implemented")
	} else if def.Default != nil || def.Identity != nil || def.Generated != nil {
		sqlerr.Refuse(sqlerr.SyntaxError, `multiple default values specified for column "%s" of table "%s"`, def.Name, a.t.Name)
	}
	impliesNotNull := serial || def.Identity != nil || hasKind(def.Constraints, syntax.NotNull) || hasKind(def.Constraints, syntax.PrimaryKey)
	if def.Nullable && impliesNotNull {
		refuseAt(def, sqlerr.SyntaxError, `conflicting NULL/NOT NULL declarations for column "%s" of table "%s"`, def.Name, a.t.Name)
	}
	checkStorage(typ, def.Storage)
	checkCompression(typ, def.Compression)

	slot := len(a.t.Columns)
	c := appendColumn(a.t, def.Name, typ)
	c.Collation = collationOf(def, typ)
	c.Virtual = def.Generated != nil && !def.Stored
	checkVirtualType(c)
	switch {
	case serial:
		a.countFromSequence(slot, syntax.SequenceOptions{})
	case def.Identity != nil:
		a.addIdentity(slot, def.Identity)
	default:
		c.Default = a.storeDefault(def.Default, def.Name, typ)
	}
	return c
}

// storeDefault returns the stored form of a default, which may be nil.
func (cmd *command) storeDefault(e syntax.Expr, column string, typ *types.Type) *catalog.Expr {
	if l, ok := e.(*syntax.Literal); e == nil || ok && l.Kind == syntax.NullLiteral && typ.Domain == nil && typ.Mod == types.NoMod {
		return nil
	}
	syntax.Walk(e, func(n syntax.Node) bool {
		if _, ok := n.(*syntax.ColumnRef); ok {
			refuseAt(n, sqlerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression")
		}
		return true
	})
	const clause = "DEFAULT expressions"
	if copied, ok := e.(*copiedExpr); ok {
		return copied.storeIn(cmd, nil)
	}
	if _, err := bind.Expression(&cmd.bind, e, nil, typ, clause); sqlerr.CodeOf(err) == sqlerr.DatatypeMismatch {
		actual := must(bind.Expression(&cmd.bind, e, nil, nil, clause)).Expr.Type
		check(sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" is of type %s but default expression is of type %s`,
			column, typ, actual).WithHint("You will need to rewrite or cast the expression."))
	}
	// Length and domain are checked when the default is used.
	stored, _ := cmd.store(e, nil, typ.Base().Bare(), clause)
	return stored
}

// setGenerated makes a column computed, unless e is nil.
func (a *alteration) setGenerated(slot int, e syntax.Expr) {
	if e == nil {
		return
	}
	c := a.t.Columns[slot]
	c.Generated, _ = a.storeImmutable(e, a.t, c.Type, "column generation expressions", "generation expression is not immutable")
	a.checkVirtualExpression(c)
	for _, other := range a.t.Columns {
		for i := 0; other.Generated != nil && i < len(other.Generated.Columns); i++ {
			if source := a.t.Columns[other.Generated.Columns[i]]; source.Generated != nil {
				sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `cannot use generated column "%s" in column generation expression`, source.Name)
			}
		}
	}
	a.work.rewrite = true
}

// appendToRows is ALTER TABLE ADD COLUMN. Rows are rewritten only if they do
// not all get the same value.
func (a *alteration) appendToRows(c *syntax.Change) {
	def := c.Column
	if a.t.Slot(def.Name) >= 0 {
		a.present(c.Optional, sqlerr.New(sqlerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, def.Name, a.t.Name))
		return
	}
	refuseStoredRows(a.command, a.t)
	slot := len(a.t.Columns)
	column := a.addColumn(def)
	a.setGenerated(slot, def.Generated)
	a.addConstraints(def.Constraints)
	a.arrangeIndexes()
	if column.Generated != nil || column.Default == nil && column.Type.Domain == nil {
		return
	}
	value := bind.DefaultOf(column)
	eval := a.compile(a.work.stored, value, column.Type)
	a.work.fill[slot] = eval // A later change may yet ask for a rewrite.
	bound := must(a.bindStored(value, nil, column.Type))
	if a.work.rewrite || column.Type.Domain != nil || bound.Expr.Volatility() == builtin.Volatile {
		a.work.rewrite = true
	} else if v := must(eval(a.ctx, make([]types.Value, slot))); !v.IsNull() {
		column.Missing = types.AppendValue(nil, v)
	}
}

// refuseStoredRows refuses to change the shape of t's rows while they are stored as values.
func refuseStoredRows(cmd *command, t *catalog.Table) {
	holder := holderOfRows(cmd, t)
	switch {
	case holder == "":
	case t.Kind == catalog.Composite:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot alter type "%s" because %s uses it`, t.Name, holder)
	default:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot alter table "%s" because %s uses its row type`, t.Name, holder)
	}
}

// holderOfRows describes a domain, a column or an index key that holds rows of t, or returns "".
func holderOfRows(cmd *command, t *catalog.Table) string {
	holder := keyHolding(t, t.RowType)
	for _, d := range must(cmd.Dependents(t.ID)) {
		switch other := d.(type) {
		case *catalog.Type:
			if holdsType(must(cmd.StoredType(other.Base, other.Typmod)), t.RowType) {
				return fmt.Sprintf(`domain "%s"`, other.Name)
			}
		case *catalog.Table:
			switch c := find(other.Columns, func(c *catalog.Column) bool { return holdsType(c.Type, t.RowType) }); {
			case c == nil:
				holder = cmp.Or(holder, keyHolding(other, t.RowType))
			case other.Kind == catalog.View: // It stores nothing, but its own rows may be stored.
				holder = cmp.Or(holder, holderOfRows(cmd, other))
			default:
				return fmt.Sprintf(`column "%s.%s"`, other.Name, c.Name)
			}
		}
	}
	return holder
}

// keyHolding describes a key of one of t's indexes that holds values of a type, or returns "".
func keyHolding(t *catalog.Table, typ catalog.ID) string {
	for _, x := range t.Indexes {
		i := slices.IndexFunc(x.Keys, func(k catalog.IndexKey) bool { return holdsType(k.Type, typ) })
		if i >= 0 && x.ColumnNames != nil {
			return fmt.Sprintf(`column "%s.%s"`, x.Name, x.ColumnNames[i])
		}
		if i >= 0 {
			return fmt.Sprintf(`index "%s"`, x.Name)
		}
	}
	return ""
}

func (a *alteration) setDefault(c *catalog.Column, e syntax.Expr) {
	if c.Generated != nil {
		sqlerr.Refuse(sqlerr.SyntaxError, `column "%s" of relation "%s" is a generated column`, c.Name, a.t.Name)
	}
	if c.Identity != catalog.NoIdentity {
		sqlerr.Refuse(sqlerr.SyntaxError, `column "%s" of relation "%s" is an identity column`, c.Name, a.t.Name)
	}
	c.Default = a.storeDefault(e, c.Name, c.Type)
}

func (a *alteration) setExpression(slot int, change *syntax.Change) {
	switch c := a.t.Columns[slot]; {
	case c.Generated == nil:
		a.absent(change.Optional, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			`column "%s" of relation "%s" is not a generated column`, c.Name, a.t.Name))
	case change.Expr == nil && c.Virtual:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "ALTER TABLE / DROP EXPRESSION is not supported for virtual generated columns")
	case change.Expr == nil:
		c.Generated = nil
	case c.Virtual && len(a.t.Checks) > 0:
		sqlerr.Refuse(sqlerr.FeatureNotSupported,
			"ALTER TABLE / SET EXPRESSION is not supported for virtual generated columns in tables with check constraints")
	default:
		a.setGenerated(slot, change.Expr)
	}
}

func (a *alteration) dropColumn(slot int) {
	c := &catalog.Column{Name: fmt.Sprintf("........pg.dropped.%d........", slot+1), Dropped: true}
	c.SetType(types.Int4) // its values are skipped, and its own type may go
	a.t.Columns[slot] = c
}

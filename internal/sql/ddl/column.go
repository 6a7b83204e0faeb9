package ddl

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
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
	slot, column := len(a.t.Columns), a.addColumn(def)
	a.setGenerated(slot, def.Generated)
	a.addConstraints(def.Constraints)
	a.arrangeIndexes()
	if column.Default == nil && column.Type.Domain == nil {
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

// refuseStoredRows refuses to change the shape of t's rows while a column of
// another table holds them as values.
func refuseStoredRows(cmd *command, t *catalog.Table) {
	for _, d := range must(cmd.Dependents(t.ID)) {
		if other, ok := d.(*catalog.Table); ok && other.Query == nil {
			if c := find(other.Columns, func(c *catalog.Column) bool { return holdsType(c.Type, t.RowType) }); c != nil {
				sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot alter table "%s" because column "%s.%s" uses its row type`,
					t.Name, other.Name, c.Name)
			}
		} else if domain, ok := d.(*catalog.Type); ok {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot alter table "%s" because domain "%s" uses its row type`, t.Name, domain.Name)
		}
	}
}

func (a *alteration) setDefault(c *catalog.Column, e syntax.Expr) {
	if c.Identity != catalog.NoIdentity || c.Generated != nil {
		sqlerr.Refuse(sqlerr.SyntaxError, `column "%s" of relation "%s" is %s column`,
			c.Name, a.t.Name, terse.If(c.Generated != nil, "a generated", "an identity"))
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
	default:
		a.setGenerated(slot, change.Expr)
	}
}

// setType is ALTER COLUMN TYPE.
func (a *alteration) setType(slot int, change *syntax.Change) {
	c, typ := a.t.Columns[slot], must(a.Names.Type(change.Type))
	checkColumnType(a.t, c.Name, typ)
	if c.Generated != nil && change.Expr != nil {
		sqlerr.Refuse(sqlerr.InvalidColumnDefinition, "cannot specify USING when altering type of generated column")
	}
	if stored := a.work.stored.Columns[slot]; stored.TypeID != c.TypeID || stored.Typmod != c.Typmod {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot alter type of column "%s" twice`, c.Name)
	}
	a.refuseRetyping(slot)
	refuseStoredRows(a.command, a.t)
	source := cmp.Or(change.Expr, columnRef(c.Name))
	bound, err := bind.Expression(&a.bind, source, a.work.stored, typ, "transform expressions")
	if sqlerr.CodeOf(err) == sqlerr.DatatypeMismatch {
		a.refuseConversion(c, typ, change.Expr != nil)
	}
	if same := must(bound, err).Expr.Kind == bind.ColumnRef && bound.Slots[0] == slot; !same {
		a.work.rewrite = true
		a.work.fill[slot] = a.compile(a.work.stored, &catalog.Expr{Tree: source}, typ)
	}
	c.SetType(typ)
	c.Collation = collationOf(change.Column, typ)
	checkVirtualType(c)
	if c.Default != nil {
		if _, err := a.bindStored(c.Default, nil, typ); err != nil {
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `default for column "%s" cannot be cast automatically to type %s`, c.Name, typ)
		}
	}
	if c.Identity != catalog.NoIdentity {
		checkIdentityType(typ)
		changeSequence(a.command, a.identitySequence(slot), syntax.SequenceOptions{Type: change.Type})
	}
	// As in PostgreSQL, checks and indexes choose their functions and operators anew for the new type.
	a.retypeIndexes(slot)
	for _, k := range a.t.Checks {
		if slices.Contains(k.Expr.Columns, slot) {
			k.Expr, _ = a.store(a.deparse(k.Expr.Tree, a.t), a.t, types.Bool, "check constraints")
		}
	}
	a.work.validate = a.work.validate || len(a.t.Checks) > 0
	a.finish()
	a.retypeForeignKeys(slot)
}

func (a *alteration) refuseConversion(c *catalog.Column, typ *types.Type, using bool) {
	if using {
		check(sqlerr.New(sqlerr.DatatypeMismatch, `result of USING clause for column "%s" cannot be cast automatically to type %s`,
			c.Name, typ).WithHint("You might need to add an explicit cast."))
	}
	check(sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" cannot be cast automatically to type %s`, c.Name, typ).
		WithHint(`You might need to specify "USING %s::%s".`, syntax.QuoteIdent(c.Name), typ.Format()))
}

// refuseRetyping refuses a new type for a column that a definition reads and could not follow.
func (a *alteration) refuseRetyping(slot int) {
	for _, d := range dependents(a.command, columnObject{part{a.t.ID}, slot}) {
		if d.kind != normal {
			continue
		}
		user := "by a view or rule"
		switch d.object.(type) {
		case columnObject:
			user = "by a generated column"
		case triggerObject:
			user = "in a trigger definition"
		case routineObject:
			user = "by a function or procedure"
		}
		check(sqlerr.New(sqlerr.FeatureNotSupported, "cannot alter type of a column used %s", user).
			WithDetail(`%s depends on column "%s"`, d.object.describe(a.command), a.t.Columns[slot].Name))
	}
}

func (a *alteration) retypeIndexes(slot int) {
	for _, x := range a.t.Indexes {
		if !slices.Contains(x.Slots(), slot) {
			continue
		}
		a.work.rewrite = a.work.rewrite || x.Exprs() != nil
		if x.Where != nil {
			a.setPredicate(x, a.deparse(x.Where.Tree, a.t))
		}
		for i := range x.Keys {
			if k := &x.Keys[i]; k.Expr != nil {
				a.setKeyExpr(k, a.deparse(k.Expr.Tree, a.t))
			} else {
				k.Type = a.t.Columns[k.Column].Type
			}
			if x.Exclusion != nil {
				checkExclusionKey(x, x.Keys[i], i)
			}
		}
		a.resolveClasses(x)
	}
}

// retypeForeignKeys checks again the foreign keys from and to a column.
func (a *alteration) retypeForeignKeys(slot int) {
	for _, id := range append([]catalog.ID{a.t.ID}, a.t.ReferencedBy...) {
		child := lock[*catalog.Table](a.command, id, lockmgr.ShareRowExclusive)
		for _, fk := range child.ForeignKeys {
			if id == a.t.ID && slices.Contains(fk.Columns, slot) || fk.Parent == a.t.ID && slices.Contains(fk.ParentColumns, slot) {
				checkKeyTypes(fk, child, lock[*catalog.Table](a.command, fk.Parent, lockmgr.ShareRowExclusive))
				if a.work.rewrite && !fk.NotValid {
					work := a.rows.of(child)
					work.foreignKeys = append(work.foreignKeys, fk.ID)
				}
			}
		}
	}
}

func (a *alteration) dropColumn(slot int) {
	c := &catalog.Column{Name: fmt.Sprintf("........pg.dropped.%d........", slot+1), Dropped: true}
	c.SetType(types.Int4) // its values are skipped, and its own type may go
	a.t.Columns[slot] = c
}

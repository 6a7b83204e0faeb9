package ddl

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// store resolves an expression over the columns of a table, which may be nil, and returns it in the
// form that descriptors hold.
func (cmd *command) store(e syntax.Expr, over *catalog.Table, want *types.Type, clause string) (*catalog.Expr, *bind.Scalar) {
	if copied, ok := e.(*copiedExpr); ok {
		stored := copied.storeIn(cmd, over)
		return stored, must(bind.Expression(&cmd.bind, stored.Tree, over, want, clause))
	}
	tree, bound := resolveLocked(cmd, func() (syntax.Expr, *bind.Scalar, error) {
		return bind.ResolveExpression(&cmd.bind, e, over, want, clause)
	})
	// Casts that are written out add to its depth, and a dump must still parse.
	must(syntax.ParseExpr(syntax.FormatExpr(cmd.deparse(tree, over))))
	return must(catalog.NewExpr(cmd.Catalog, tree)), bound
}

// resolveLocked resolves a definition, and locks what it uses. Which objects those are is known only
// afterwards, so this could happen:
//
//  1. CREATE VIEW resolves a name to a column.
//  2. Another transaction drops the column, on which nothing depends yet, and commits.
//  3. CREATE VIEW gets its lock, and stores a reference to a slot that is gone.
//
// So it resolves again if an object has changed by the time that it is locked.
func resolveLocked[Tree syntax.Node, Bound any](cmd *command, resolve func() (Tree, Bound, error)) (Tree, Bound) {
	locked := map[catalog.ID]bool{}
	for {
		tree, bound, err := resolve()
		check(err)
		var seen []catalog.Descriptor
		for _, use := range must(catalog.UsesOf(cmd.Catalog, tree)) {
			if holder := must(cmd.Holder(use.ID)); holder != nil && !locked[holder.Common().ID] {
				seen = append(seen, holder)
			}
		}
		changed := false
		for _, d := range seen {
			id := d.Common().ID
			check(cmd.Lock(cmd.ctx, id, lockmgr.AccessShare, lockmgr.Wait))
			locked[id] = true
			changed = changed || must(cmd.Object(id)) != d
		}
		if !changed {
			return tree, bound
		}
	}
}

// storeImmutable is store for an expression whose result is kept.
func (cmd *command) storeImmutable(e syntax.Expr, over *catalog.Table, want *types.Type, clause, problem string) (*catalog.Expr, *types.Type) {
	stored, bound := cmd.store(e, over, want, clause)
	if bound.Expr.Volatility() != builtin.Immutable {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "%s", problem)
	}
	return stored, bound.Expr.Type
}

// deparse returns a stored expression as a user would write it today.
func (cmd *command) deparse(tree syntax.Expr, over *catalog.Table) syntax.Expr {
	return must(cmd.Names.Deparse(cmd.bind.Values, tree, over))
}

// A copiedExpr stands in a statement for an expression of another table, which LIKE or a partition
// takes over. It keeps its meaning, and reads the columns that have the same names.
type copiedExpr struct {
	syntax.Expr
	from *catalog.Table
}

func (e *copiedExpr) storeIn(cmd *command, t *catalog.Table) *catalog.Expr {
	tree := editOwnColumns(e.Expr, func(c *syntax.Column) { c.Slot = slotOf(t, e.from.Columns[c.Slot].Name) })
	return must(catalog.NewExpr(cmd.Catalog, tree))
}

// editOwnColumns returns a copy of a stored expression in which edit has seen each column of its table.
func editOwnColumns(tree syntax.Expr, edit func(*syntax.Column)) syntax.Expr {
	tree = syntax.Clone(tree)
	syntax.Walk(tree, func(n syntax.Node) bool {
		if c, ok := n.(*syntax.Column); ok && c.Name == "" && c.Slot != syntax.WholeRow {
			edit(c)
		}
		return true
	})
	return tree
}

// signatureOf returns a key for comparing the expressions of two tables. It has columns by name, since
// the same column may have another slot in each.
func signatureOf(e syntax.Expr) string {
	copied, ok := e.(*copiedExpr)
	if !ok {
		return syntax.FormatExpr(e)
	}
	return string(definition.Encode(editOwnColumns(copied.Expr, func(c *syntax.Column) {
		c.Name = copied.from.Columns[c.Slot].Name
		c.Slot = 0
	})))
}

// storeQuery resolves the query of a view, and gives it to t in the form that descriptors hold.
func (cmd *command) storeQuery(t *catalog.Table, q *syntax.Query) *bind.Query {
	tree, bound := resolveLocked(cmd, func() (syntax.Statement, *bind.Query, error) { return bind.ResolveStatement(&cmd.bind, q, nil) })
	if bound.Writes {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "views must not contain data-modifying statements in WITH")
	}
	if len(bound.Params) > 0 {
		sqlerr.Refuse(sqlerr.UndefinedParameter, "there is no parameter $1")
	}
	deparser := definition.Deparser{Names: cmd.Names.DefinitionNames(), Values: cmd.bind.Values}
	must(syntax.ParseQuery(syntax.Format{}.Query(must(deparser.Query(tree.(*syntax.Query), syntax.OutputNames(tree))))))

	t.Uses = must(catalog.UsesOf(cmd.Catalog, tree))
	t.Query = &catalog.Query{Encoded: definition.Encode(tree)}
	for _, output := range bound.Outputs {
		t.Query.Origins = append(t.Query.Origins, catalog.Origin{Table: output.Table, Attnum: output.Attnum})
	}
	return bound
}

// storeBody resolves a body in standard SQL, and gives it to f in the form that descriptors hold.
func (cmd *command) storeBody(f *catalog.Function, written *syntax.StandardBody) {
	params := inputTypes(cmd.Catalog, f)
	if slices.ContainsFunc(params, isPolymorphic) {
		sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "SQL function with unquoted function body cannot have polymorphic arguments")
	}
	env := cmd.bind
	env.Variables = must(cmd.env.Parameters(f))
	body := &syntax.StandardBody{Atomic: written.Atomic}
	for i, statement := range written.Statements() {
		tree, bound := resolveLocked(cmd, func() (syntax.Statement, *bind.Query, error) { return bind.ResolveStatement(&env, statement, params) })
		if len(bound.Params) > len(params) {
			sqlerr.Refuse(sqlerr.UndefinedParameter, "there is no parameter $%d", len(bound.Params))
		}
		if i == len(written.Steps)-1 {
			checkResult(cmd, f, bound)
		}
		var step syntax.Node = tree
		if _, isReturn := written.Steps[i].(syntax.Expr); isReturn && len(syntax.TargetsOf(tree)) == 1 {
			step = syntax.TargetsOf(tree)[0].Expr
		} else if isReturn { // It had a star, which only a select list can hold written out.
			body.Atomic = true
		}
		body.Steps = append(body.Steps, step)
	}
	f.Uses = must(catalog.UsesOf(cmd.Catalog, body))
	f.Standard = &catalog.StandardBody{Encoded: definition.Encode(body)}
}

// checkResult refuses a last statement that cannot give the one plain value that a function returns.
func checkResult(cmd *command, f *catalog.Function, last *bind.Query) {
	want := must(cmd.StoredType(f.Returns, types.NoMod))
	if f.Procedure || want.Category == types.CategoryPseudo || want.Base().Category == types.CategoryComposite {
		return
	}
	mismatch := sqlerr.New(sqlerr.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", want)
	if len(last.Outputs) != 1 {
		check(mismatch.WithDetail("Final statement must return exactly one column."))
	}
	actual := last.Outputs[0].Type
	if _, ok := builtin.FindCast(actual, want, builtin.Assignment); !ok {
		check(mismatch.WithDetail("Actual return type is %s.", actual))
	}
}

func inputTypes(c *catalog.Catalog, f *catalog.Function) (inputs []*types.Type) {
	for _, id := range f.InputTypes() {
		inputs = append(inputs, must(c.StoredType(id, types.NoMod)))
	}
	return inputs
}

func isPolymorphic(t *types.Type) bool {
	return t.Category == types.CategoryPseudo && strings.HasPrefix(t.Name, "any")
}

// storeParamDefault gives a parameter its default. That of a polymorphic parameter has a type of its
// own, unless it is an untyped literal, which each call reads as the type that it has settled on.
func (cmd *command) storeParamDefault(p *catalog.Param, written syntax.Expr) {
	t := must(cmd.StoredType(p.TypeID, types.NoMod))
	if isPolymorphic(t) && isUntypedLiteral(written) {
		p.Default = must(catalog.NewExpr(cmd.Catalog, written))
		return
	}
	stored, bound := cmd.store(written, nil, defaultType(t), "DEFAULT expressions")
	p.Default = stored
	if isPolymorphic(t) {
		p.DefaultType = catalog.ID(bound.Expr.Type.OID)
	}
}

func isUntypedLiteral(e syntax.Expr) bool {
	l, ok := e.(*syntax.Literal)
	return ok && (l.Kind == syntax.StringLiteral || l.Kind == syntax.NullLiteral)
}

// storeCondition stores a trigger's WHEN clause, whose columns are those of OLD and NEW.
func (cmd *command) storeCondition(t *catalog.Table, when syntax.Expr) *catalog.Expr {
	tree, _ := resolveLocked(cmd, func() (syntax.Expr, *bind.Scalar, error) { return bind.ResolveTriggerCondition(&cmd.bind, when, t) })
	return must(catalog.NewExpr(cmd.Catalog, tree))
}

// storeCallee finds one of an aggregate's functions, and stores it as a call without arguments.
func (cmd *command) storeCallee(name syntax.Name, args []*types.Type) (*catalog.Expr, *builtin.Call) {
	tree, call, err := bind.ResolveCallee(&cmd.bind, name, args)
	check(err)
	if f := must(catalog.Get[*catalog.Function](cmd.Catalog, catalog.ID(call.Func.OID))); f != nil {
		check(cmd.Access.Check(f, "EXECUTE"))
	}
	return must(catalog.NewExpr(cmd.Catalog, tree)), call
}

func (cmd *command) compile(over *catalog.Table, e *catalog.Expr, want *types.Type) table.Eval {
	return must(cmd.tables.Compiler.Compile(over, e, want))
}

// bindStored binds a stored expression.
func (cmd *command) bindStored(e *catalog.Expr, over *catalog.Table, want *types.Type) (*bind.Scalar, error) {
	return bind.Expression(&cmd.bind, e.Tree, over, want, storedClause)
}

package bind

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A definition is resolved in three steps, on a private copy of its tree:
//
//  1. Its FROM items are numbered.
//  2. It is bound like any statement, while a [recorder] notes what each part turned out to mean.
//  3. The tree is rewritten from those notes: see rewrite.go.
//
// So there is one set of rules for names, and a definition means what the same text would have
// meant as a statement. The result is bound once more before it is stored, as it will be at each use.

// ResolveStatement returns the form in which a query or a change of rows is stored, and that form
// bound. The bound form only tells what the statement is, and must not be run.
func ResolveStatement(env *Env, stmt syntax.Statement, params []*types.Type) (syntax.Statement, *Query, error) {
	return resolve(env, stmt, func(b *binder, tree syntax.Statement) (*Query, error) { return b.bindStatement(tree, params) })
}

// ResolveExpression is [ResolveStatement] for what [Expression] binds.
func ResolveExpression(env *Env, e syntax.Expr, over *catalog.Table, want *types.Type, clause string) (syntax.Expr, *Scalar, error) {
	return resolve(env, e, func(b *binder, tree syntax.Expr) (*Scalar, error) { return b.expression(tree, over, want, clause) })
}

// ResolveTriggerCondition is [ResolveStatement] for what [TriggerCondition] binds.
func ResolveTriggerCondition(env *Env, e syntax.Expr, t *catalog.Table) (syntax.Expr, *Scalar, error) {
	return resolve(env, e, func(b *binder, tree syntax.Expr) (*Scalar, error) { return b.triggerCondition(tree, t) })
}

// CheckStatement binds a statement, through all its views, without the intent to run it.
func CheckStatement(env *Env, stmt syntax.Statement, params []*types.Type) (*Query, error) {
	b := newBinder(env)
	b.neverRuns = true
	return b.bindStatement(stmt, params)
}

func resolve[Tree syntax.Node, Bound any](env *Env, written Tree, bind func(*binder, Tree) (Bound, error)) (tree Tree, bound Bound, err error) {
	defer sqlerr.Catch(&err)
	tree = syntax.Clone(written)
	numberItems(tree, syntax.OwnRow+1)

	first := newBinder(env)
	first.record = newRecorder(env.Catalog)
	first.neverRuns = true
	first.opaqueViews = true
	sqlerr.Must(bind(first, tree))
	tree = first.record.apply(tree).(Tree)

	second := newBinder(env)
	second.neverRuns = true
	second.opaqueViews = true
	bound, err = bind(second, tree)
	return tree, bound, err
}

// numberItems numbers the FROM items of each statement in a tree, counting on from those around it.
func numberItems(n syntax.Node, next int) {
	for _, item := range syntax.FromItems(n) {
		syntax.AliasOf(item).Number = next
		next++
	}
	syntax.EachChild(n, func(child syntax.Node) { numberItems(child, next) })
}

package bind

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// The clauses that other code tests for, as error messages name them.
const (
	selectClause    = "SELECT"
	whereClause     = "WHERE"
	joinClause      = "JOIN conditions"
	groupClause     = "GROUP BY"
	havingClause    = "HAVING"
	valuesClause    = "VALUES"
	setClause       = "UPDATE"
	windowClause    = "window definitions"
	functionsClause = "functions in FROM"
)

// exprIn binds an expression that makes up a clause.
func (b *binder) exprIn(s *scope, clause string, e syntax.Expr) *Expr {
	outer := s.clause
	s.clause = clause
	bound := b.expr(s, e)
	s.clause = outer
	return bound
}

// condition binds a boolean clause, which may be absent.
func (b *binder) condition(s *scope, clause string, e syntax.Expr) *Expr {
	if e == nil {
		return nil
	}
	return b.require(b.exprIn(s, clause, e), types.Bool, strings.Replace(clause, joinClause, "JOIN/ON", 1))
}

func (b *binder) exprs(s *scope, exprs []syntax.Expr) []*Expr {
	return mapSlice(exprs, func(e syntax.Expr) *Expr { return b.expr(s, e) })
}

func (b *binder) expr(s *scope, e syntax.Expr) *Expr {
	b.task.Descend(exprStackBytes)
	defer b.task.Ascend(exprStackBytes)
	b.countExpanded()
	before := b.parts
	bound := b.unplaced(s, e)
	// Shorthand that repeats an operand could double it at each level of nesting.
	if size(bound) > maxExprParts {
		panic(b.errorf(e, sqlerr.StatementTooComplex, "expression has more than %d parts", maxExprParts))
	}
	b.addParts(max(before+size(bound)-b.parts, 0))
	if bound.Kind == MakeRow {
		b.check(e, bound.Type.CheckNesting())
	}
	// As in PostgreSQL, an error about an expression points at its start.
	if start := e.Pos() + 1; bound.position == 0 || start > 0 && start < bound.position {
		bound.position = start
	}
	if len(bound.Args) > 0 && bound.Args[0].position > 0 {
		bound.position = min(bound.position, bound.Args[0].position)
	}
	b.record.expr(e, bound)
	return bound
}

func (b *binder) unplaced(s *scope, e syntax.Expr) *Expr {
	switch e := e.(type) {
	case *syntax.Literal:
		return b.lift(s, e, b.literal(e))
	case *syntax.Param:
		return b.param(e)
	case *syntax.ColumnRef:
		return b.columnRef(s, e)
	case *syntax.Column:
		return b.resolvedColumn(s, e.ColumnKey)
	case *syntax.Constant:
		return b.constant(e)
	case *syntax.Invalid:
		panic(b.invalid(e))
	case *syntax.Operator:
		return b.operatorExpr(s, e)
	case *syntax.And:
		return NewCondition(And, b.booleans(s, "AND", e.Terms...)...)
	case *syntax.Or:
		return NewCondition(Or, b.booleans(s, "OR", e.Terms...)...)
	case *syntax.Not:
		return NewCondition(Not, b.booleans(s, "NOT", e.Expr)...)
	case *syntax.Is:
		return b.is(s, e)
	case *syntax.IsDistinct:
		return negateIf(e.Not, b.isDistinct(e, b.expr(s, e.Left), b.expr(s, e.Right)))
	case *syntax.Between:
		return b.between(s, e)
	case *syntax.In:
		return b.in(s, e)
	case *syntax.Quantified:
		return b.quantified(s, e)
	case *syntax.Subquery:
		return b.scalarQuery(s, e)
	case *syntax.Exists:
		return s.queryExpr(Exists, types.Bool, e, result{rel: b.subquery(s, e, e.Query).rel})
	case *syntax.Array:
		return b.array(s, e, nil)
	case *syntax.Row:
		row := newRow(mapSlice(b.expandAll(s, b.rowFields(e)), func(t target) *Expr { return t.expr }))
		row.constructor = true
		return row
	case *syntax.Case:
		return b.caseExpr(s, e)
	case *syntax.Cast:
		return b.castExpr(s, e)
	case *syntax.Collate:
		return b.collate(s, e)
	case *syntax.Subscript:
		return b.subscript(s, e, b.expr(s, e.Expr), e.Indexes)
	case *syntax.Field:
		if e.Star {
			panic(b.refuse(e, sqlerr.Unsupported(`row expansion via "*" here`)))
		}
		row := b.expr(s, e.Expr)
		b.record.field(e, row.Type)
		return b.field(e, row, b.fieldName(e))
	case *syntax.Call:
		return b.call(s, e)
	case *syntax.JSONCall:
		return b.jsonCall(s, e)
	case *syntax.Conditional:
		return b.conditional(s, e)
	case *syntax.Grouping:
		return b.groupingExpr(s, e)
	case *syntax.SessionValue:
		return b.sessionValue(e)
	case *syntax.Default:
		panic(b.errorf(e, sqlerr.SyntaxError, "DEFAULT is not allowed in this context"))
	case *syntax.GroupingSet:
		panic(b.errorf(e, sqlerr.SyntaxError, "grouping sets are allowed only in GROUP BY"))
	}
	panic(fmt.Sprintf("bind: unexpected expression %T", e))
}

func (b *binder) literal(e *syntax.Literal) *Expr {
	value := b.literalValue(e)
	b.record.literal(e, value)
	return value
}

func (b *binder) literalValue(e *syntax.Literal) *Expr {
	t := types.Numeric
	switch e.Kind {
	case syntax.NullLiteral:
		return NewConst(types.Unknown, types.Null)
	case syntax.BoolLiteral:
		return NewBool(e.Text == "true")
	case syntax.StringLiteral:
		return NewConst(types.Unknown, types.NewText(e.Text))
	case syntax.BitLiteral:
		t = types.Bit
	case syntax.IntegerLiteral:
		if n, err := strconv.ParseInt(e.Text, 10, 64); err == nil {
			if n < math.MinInt32 || n > math.MaxInt32 {
				return newInt(types.Int8, n)
			}
			return newInt(types.Int4, n)
		}
	}
	v, err := t.Parse(b.literalEnv, e.Text)
	b.check(e, err)
	b.grow(v.Size() - types.ValueBytes)
	return NewConst(t, v)
}

// lift turns a literal into a parameter, where that is asked for and safe. In
// other clauses a literal can be a column's number, or must match another.
func (b *binder) lift(s *scope, e *syntax.Literal, value *Expr) *Expr {
	if !b.lifting || b.needsConstants || b.stored > 0 || e.Ordinal == 0 {
		return value
	}
	switch s.clause {
	case whereClause, joinClause, valuesClause, setClause, "LIMIT", "OFFSET":
		b.query.Params = append(b.query.Params, value.Type)
		b.query.Lifted = append(b.query.Lifted, e.Ordinal)
		return &Expr{Kind: Param, Type: value.Type, Index: len(b.query.Params) - 1}
	}
	return value
}

func (b *binder) param(e *syntax.Param) *Expr {
	if !b.takesParams || b.stored > 0 || e.Number < 1 || e.Number > maxParams {
		panic(b.errorf(e, sqlerr.UndefinedParameter, "there is no parameter $%d", e.Number))
	}
	for len(b.query.Params) < e.Number {
		b.query.Params = append(b.query.Params, types.Unknown)
	}
	return &Expr{Kind: Param, Type: b.query.Params[e.Number-1], Index: e.Number - 1}
}

func newInt(t *types.Type, n int64) *Expr { return NewConst(t, types.NewInt(n)) }

func newCase(condition, then, otherwise *Expr) *Expr {
	return &Expr{Kind: Case, Type: otherwise.Type, Args: []*Expr{condition, then, otherwise}}
}

func negateIf(not bool, e *Expr) *Expr {
	if not {
		return NewCondition(Not, e)
	}
	return e
}

func (b *binder) booleans(s *scope, construct string, terms ...syntax.Expr) []*Expr {
	return mapSlice(terms, func(e syntax.Expr) *Expr { return b.require(b.expr(s, e), types.Bool, construct) })
}

// let lets body use a value many times that is computed only once.
func (b *binder) let(value *Expr, body func(*Expr) *Expr) *Expr {
	if !value.Volatile() && !value.HasSubquery() && size(value) <= 8 {
		return body(value)
	}
	column := b.newColumn("", value.Type)
	ref := b.ref(column)
	b.record.alias(ref, value)
	result := body(ref)
	return &Expr{Kind: Let, Type: result.Type, Column: column, Args: []*Expr{value, result}}
}

func size(e *Expr) int {
	if e.parts == 0 {
		e.parts = 1
		for _, arg := range e.Args {
			e.parts += size(arg)
		}
	}
	return e.parts
}

func (b *binder) is(s *scope, e *syntax.Is) *Expr {
	arg := b.expr(s, e.Expr)
	if e.Test != syntax.IsNull {
		construct := "IS "
		if e.Not {
			construct = "IS NOT "
		}
		names := map[syntax.IsTest]string{syntax.IsTrue: "TRUE", syntax.IsFalse: "FALSE", syntax.IsUnknown: "UNKNOWN"}
		arg = b.require(arg, types.Bool, construct+names[e.Test])
	}
	switch {
	case e.Test == syntax.IsTrue || e.Test == syntax.IsFalse:
		return negateIf(e.Not, NewCondition(Coalesce, negateIf(e.Test == syntax.IsFalse, arg), NewBool(false)))
	case e.Not:
		return NewCondition(IsNotNull, arg)
	}
	return NewCondition(IsNull, arg)
}

func (b *binder) caseExpr(s *scope, e *syntax.Case) *Expr {
	defer b.forbidSets(s, e, "CASE")()
	arms := func(test func(syntax.Expr) *Expr) *Expr {
		conditions := make([]*Expr, len(e.Whens))
		// ELSE comes first, since it has the first say in the common type.
		results := []*Expr{NewConst(types.Unknown, types.Null)}
		for i, when := range e.Whens {
			conditions[i] = b.require(test(when.Condition), types.Bool, "CASE/WHEN")
			results = append(results, b.expr(s, when.Result))
		}
		if e.Else != nil {
			results[0] = b.expr(s, e.Else)
		}
		results, t := b.unify("CASE", results)
		bound := &Expr{Kind: Case, Type: t}
		for i, condition := range conditions {
			bound.Args = append(bound.Args, condition, results[i+1])
		}
		bound.Args = append(bound.Args, results[0])
		return bound
	}
	if e.Operand == nil {
		return arms(func(when syntax.Expr) *Expr { return b.expr(s, when) })
	}
	return b.let(b.unknownAsText(b.expr(s, e.Operand)), func(operand *Expr) *Expr {
		return arms(func(when syntax.Expr) *Expr { return b.operator(when, "=", operand, b.expr(s, when)) })
	})
}

func (b *binder) conditional(s *scope, e *syntax.Conditional) *Expr {
	if e.Name == "merge_action" {
		return b.mergeAction(s, e)
	}
	construct := strings.ToUpper(e.Name)
	if e.Name == "coalesce" {
		defer b.forbidSets(s, e, construct)()
	}
	args := b.exprs(s, e.Args)
	if e.Name == "nullif" {
		equal := b.operator(e, "=", args[0], args[1])
		return b.let(equal.Args[0], func(value *Expr) *Expr {
			return newCase(equal.WithArgs(value, equal.Args[1]), NewConst(value.Type, types.Null), value)
		})
	}
	args, t := b.unify(construct, args)
	kind := map[string]Kind{"coalesce": Coalesce, "greatest": Greatest, "least": Least}[e.Name]
	if kind != Coalesce && !t.Ordered() {
		panic(b.errorf(nil, sqlerr.UndefinedFunction, "could not identify a comparison function for type %s", t))
	}
	return &Expr{Kind: kind, Type: t, Args: args}
}

func (b *binder) castExpr(s *scope, e *syntax.Cast) *Expr {
	to := b.resolveType(e.Type)
	if array, ok := e.Expr.(*syntax.Array); ok && to.Base().IsArray() {
		return b.explicit(e, b.array(s, array, to.Base()), to)
	}
	return b.explicit(e, b.expr(s, e.Expr), to)
}

// collate accepts the collations that order text as Quorate always does.
func (b *binder) collate(s *scope, e *syntax.Collate) *Expr {
	arg := b.unknownAsText(b.expr(s, e.Expr))
	t := arg.Type.Base()
	if t.IsArray() {
		t = t.Elem.Base()
	}
	if t.Category != types.Text.Category {
		panic(b.errorf(e, sqlerr.DatatypeMismatch, "collations are not supported by type %s", arg.Type))
	}
	if catalog.Collations[e.Collation.Name] == 0 {
		panic(b.refuse(e, sqlerr.Unsupported(`collation "%s"`, e.Collation.Name)))
	}
	return arg
}

func (b *binder) sessionValue(e *syntax.SessionValue) *Expr {
	name := e.Name
	switch name {
	case "current_timestamp":
		name = "now"
	case "current_role", "user":
		name = "current_user"
	case "current_catalog":
		name = "current_database"
	}
	value := b.builtinCall(e, name)
	if e.Precision < 0 {
		return value
	}
	t, err := value.Type.WithModifiers([]int{int(e.Precision)})
	b.check(e, err)
	return b.explicit(e, value, t)
}

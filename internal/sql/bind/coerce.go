package bind

import (
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func typesOf(exprs []*Expr) []*types.Type {
	return mapSlice(exprs, func(e *Expr) *types.Type { return e.Type })
}

// cast converts e to a type, or returns nil if the context allows no such cast.
func (b *binder) cast(e *Expr, to *types.Type, context builtin.CastContext) *Expr {
	if e.Type.Is(to) && (to.Mod < 0 || to.Mod == e.Type.Mod) {
		return e
	}
	if to.Domain != nil {
		// The constraints are checked when the statement runs, also those on a literal.
		e = b.cast(e, to.Base(), context)
		if e == nil {
			return nil
		}
	} else if e.Type.IsUnknown() {
		e = b.readUnknown(e, to)
		if e.Type.Is(to) && to.Mod < 0 {
			return e
		}
	}
	if e.Kind == MakeRow && e.Type.Is(types.Record) && len(to.Fields) > 0 {
		return b.castRow(e, to, context)
	}
	cast, ok := builtin.FindCast(e.Type, to, context)
	switch {
	case !ok:
		return nil
	case cast.Convert == nil:
		return e.As(to)
	}
	return &Expr{Kind: Cast, Type: to, Args: []*Expr{e}, Cast: &Conversion{cast, to}, position: e.position}
}

// readUnknown gives a type to a quoted literal or an untyped parameter. Any
// modifier is left for the cast that follows, whose rules depend on the context.
func (b *binder) readUnknown(e *Expr, to *types.Type) *Expr {
	as := to.Bare()
	if to.Is(types.Interval) {
		as = to // its fields decide how a bare number is read
	}
	if e.Kind != Const {
		return b.typeParam(e, as)
	}
	typed := e.As(as)
	if !e.Value.IsNull() {
		v, err := as.Parse(b.literalEnv, e.Value.Text())
		b.check(e, err)
		b.grow(v.Size() - types.ValueBytes)
		typed.Value = v
	}
	b.record.typedLiteral(typed)
	return typed
}

// typeParam fixes the type of e, if it is a parameter that has none yet.
func (b *binder) typeParam(e *Expr, t *types.Type) *Expr {
	if e.Kind != Param || !e.Type.IsUnknown() {
		return e
	}
	if !t.Is(types.Interval) {
		t = t.Bare()
	}
	if known := b.query.Params[e.Index]; !known.IsUnknown() && !known.Is(t) {
		panic(b.refuse(e, sqlerr.New(sqlerr.AmbiguousParameter, "inconsistent types deduced for parameter $%d", e.Index+1).
			WithDetail("%s versus %s", known, t)))
	}
	b.query.Params[e.Index] = t
	return e.As(t)
}

func (b *binder) castRow(e *Expr, to *types.Type, context builtin.CastContext) *Expr {
	if len(e.Args) != len(to.Fields) {
		amount := "few"
		if len(e.Args) > len(to.Fields) {
			amount = "many"
		}
		panic(b.refuse(e, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type record to %s", to).
			WithDetail("Input has too %s columns.", amount)))
	}
	b.record.rowCast(e, to)
	fields := make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		if fields[i] = b.cast(arg, to.Fields[i].Type, context); fields[i] == nil {
			panic(b.refuse(arg, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type record to %s", to).
				WithDetail("Cannot cast type %s to %s in column %d.", arg.Type, to.Fields[i].Type, i+1)))
		}
	}
	return e.WithArgs(fields...).As(to)
}

// implicit makes a cast that resolution has already found to be possible.
func (b *binder) implicit(e *Expr, to *types.Type) *Expr {
	if cast := b.cast(e, to, builtin.Implicit); cast != nil {
		return cast
	}
	panic(b.errorf(e, sqlerr.CannotCoerce, "could not convert type %s to %s", e.Type, to))
}

func (b *binder) explicit(at syntax.Node, e *Expr, to *types.Type) *Expr {
	if cast := b.cast(e, to, builtin.Explicit); cast != nil {
		return cast.As(to)
	}
	panic(b.errorf(at, sqlerr.CannotCoerce, "cannot cast type %s to %s", e.Type, to))
}

// assign casts a value that is to be stored in the named column.
func (b *binder) assign(e *Expr, to *types.Type, column string) *Expr {
	if cast := b.cast(e, to, builtin.Assignment); cast != nil {
		return cast
	}
	subject := "the target"
	if column != "" {
		subject = `column "` + column + `"`
	}
	panic(b.refuse(e, sqlerr.New(sqlerr.DatatypeMismatch, "%s is of type %s but expression is of type %s", subject, to, e.Type).
		WithHint("You will need to rewrite or cast the expression.")))
}

// require casts the argument of a construct that takes only one type.
func (b *binder) require(e *Expr, t *types.Type, construct string) *Expr {
	if cast := b.cast(e, t, builtin.Assignment); cast != nil {
		return cast
	}
	panic(b.errorf(e, sqlerr.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, t, e.Type))
}

// unknownAsText makes text of a value whose type nothing else has decided.
func (b *binder) unknownAsText(e *Expr) *Expr {
	if e.Type.IsUnknown() {
		return b.implicit(e, types.Text)
	}
	return e
}

// commonType picks the type that all the expressions are cast to. It keeps a
// modifier that they all share.
func (b *binder) commonType(construct string, exprs []*Expr) *types.Type {
	common, err := builtin.CommonType(construct, typesOf(exprs))
	for n := 2; err != nil; n++ {
		// Point at the first expression that does not fit those before it.
		n = min(n, len(exprs))
		_, err := builtin.CommonType(construct, typesOf(exprs[:n]))
		b.check(exprs[n-1], err)
	}
	for _, e := range exprs {
		if !sameType(e.Type, exprs[0].Type) || !e.Type.Is(common) || !e.Type.SameFields(common) {
			return common.Bare()
		}
	}
	return exprs[0].Type
}

// unify casts expressions to their common type.
func (b *binder) unify(construct string, exprs []*Expr) ([]*Expr, *types.Type) {
	t := b.commonType(construct, exprs)
	return mapSlice(exprs, func(e *Expr) *Expr {
		b.record.cast(e, t)
		return b.implicit(e, t)
	}), t
}

// typeUnknownField gives a type to a query's field that is still unknown. Until then
// nothing else has seen the expression behind it, so it can change in place.
func (b *binder) typeUnknownField(f *field, t *types.Type) {
	if f.unknown == nil {
		return
	}
	*f.unknown = *b.readUnknown(f.unknown, t.Base())
	f.typ = f.unknown.Type
	f.unknown = nil
	b.query.Columns[f.column].Type = f.typ
}

func (b *binder) unknownsAsText(r result) result {
	for i := range r.fields {
		b.typeUnknownField(&r.fields[i], types.Text)
	}
	return r
}

func (b *binder) resolveType(name *syntax.TypeName) *types.Type {
	t, err := b.env.Catalog.Names.Type(name)
	b.check(name, err)
	b.record.typeName(name, t)
	return t
}

// comparable refuses a type whose values cannot be grouped or sorted. The
// operator is "equality" or "ordering".
func (b *binder) comparable(e *Expr, operator string) {
	if e.Type.Ordered() {
		return
	}
	err := sqlerr.New(sqlerr.UndefinedFunction, "could not identify an %s operator for type %s", operator, e.Type)
	if operator == "ordering" {
		err = err.WithHint("Use an explicit ordering operator or modify the query.")
	}
	panic(b.refuse(e, err))
}

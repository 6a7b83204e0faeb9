package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const asOfClause = "AS OF SYSTEM TIME"

// Past finds the state that AS OF SYSTEM TIME names.
type Past interface {
	// At computes a moment, and returns its revision and the catalog there.
	At(moment *Scalar) (mvcc.Revision, *catalog.Catalog, error)
}

// Moment binds the expression after AS OF SYSTEM TIME, to a bigint, a timestamptz, an interval or text.
func Moment(env *Env, e syntax.Expr) (_ *Scalar, err error) {
	defer sqlerr.Catch(&err)
	return newBinder(env).moment(e), nil
}

func (b *binder) moment(written syntax.Expr) *Scalar {
	b.inMoment = true
	e := b.exprIn(&scope{standalone: true}, asOfClause, written)
	b.inMoment = false
	want, ok := map[types.Category]*types.Type{
		types.CategoryNumeric: types.Int8, types.CategoryDateTime: types.TimestampTZ, types.CategoryTimespan: types.Interval,
		types.CategoryString: types.Text, types.CategoryUnknown: types.Text,
	}[e.Type.Base().Category]
	if e.Kind == Param && e.Type.IsUnknown() {
		want = types.Int8
	} else if !ok {
		panic(b.errorf(written, sqlerr.DatatypeMismatch, "%s takes a revision, a timestamp or a negative interval", asOfClause))
	}
	return &Scalar{Expr: b.assign(e, want, ""), Columns: b.query.Columns}
}

// enterPast has names mean what they did at a moment, and scans read that revision, until the returned
// function is called. A moment that waits for parameters is taken as the present, for now.
func (b *binder) enterPast(written syntax.Expr) (back func()) {
	if b.record != nil {
		panic(b.refuse(written, sqlerr.Unsupported(asOfClause+" in a stored definition")))
	}
	b.readsPast = true
	moment := b.moment(written)
	if b.arguments != nil {
		moment.Expr = b.withArguments(moment.Expr)
	} else if moment.Expr.Contains(func(e *Expr) bool { return e.Kind == Param }) {
		return func() {}
	}
	outer := b.env
	outerRevision := b.asOf
	then := *b.env
	var err error
	b.asOf, then.Catalog, err = b.env.Past.At(moment)
	b.check(written, err)
	b.env = &then
	return func() {
		b.env = outer
		b.asOf = outerRevision
	}
}

// A function runs at its session's snapshot, which AS OF SYSTEM TIME on one table does not move. If
// it read a table, the result would mix today's rows with those of the past. So a view that is read in
// the past can call only immutable functions. Those, and the functions in the statement's own text,
// fail if they come to read a table.

// routines returns the user's functions for the call that is being bound. FROM is bound first, so
// readsPast is set before any call that can be given a value from the past.
func (b *binder) routines() Routines {
	if b.asOf != 0 {
		return b.env.Routines.InPast(b.env.Catalog, b.asOf)
	}
	if b.readsPast && b.stored == 0 && !b.inMoment {
		return b.env.Routines.BesidePast()
	}
	return b.env.Routines
}

// checkCallInThePast refuses the functions that a view cannot call AS OF SYSTEM TIME.
func (b *binder) checkCallInThePast(f *builtin.Function) error {
	isUsers := catalog.ID(f.OID) >= catalog.FirstUserID
	mayReadPresent := f.ReadsStore || isUsers && f.Volatility != builtin.Immutable
	if b.asOf == 0 || !mayReadPresent {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "a view that calls the function %s cannot be read %s", f.Name, asOfClause).
		WithHint(WholeTransactionHint)
}

// WholeTransactionHint tells how to have functions read the past.
const WholeTransactionHint = "Put the whole transaction in the past, with BEGIN " + asOfClause + "."

func (b *binder) withArguments(e *Expr) *Expr {
	if e.Kind == Param {
		return NewConst(e.Type, b.arguments[e.Index])
	}
	return e.MapArgs(b.withArguments)
}

// rebinder returns the Rebind of a query.
func rebinder(env Env, stmt syntax.Statement, first *Query) func([]types.Value) (*Query, error) {
	return func(arguments []types.Value) (*Query, error) {
		var params []*types.Type
		if !env.LiftLiterals {
			params = first.Params
		}
		b := newBinder(&env)
		b.arguments = append([]types.Value{}, arguments...)
		q, err := b.bindStatement(stmt, params)
		sameType := func(a, b Output) bool { return a.Type.Is(b.Type) }
		if err == nil && (!slices.EqualFunc(q.Outputs, first.Outputs, sameType) || !slices.EqualFunc(q.Params, first.Params, (*types.Type).Is)) {
			err = sqlerr.New(sqlerr.FeatureNotSupported, "the table had other columns at that time than the statement was prepared for").
				WithHint("Write the time into the statement, instead of passing it as a parameter.")
		}
		return q, err
	}
}

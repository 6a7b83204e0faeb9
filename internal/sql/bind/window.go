package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (b *binder) windowFunction(s *scope, e *syntax.Call, call *Expr) *Expr {
	switch {
	case e.Over == nil:
		panic(b.errorf(e, sqlerr.WrongObjectType, "window function %s requires an OVER clause", e.Name))
	case e.WithinGroup:
		panic(b.errorf(e, sqlerr.WrongObjectType, "window function %s cannot have WITHIN GROUP", e.Name))
	case e.Filter != nil:
		panic(b.errorf(e, sqlerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions"))
	}
	return b.addWindowCall(s, e, WindowCall{Call: call.Call, Args: call.Args}, call.Type)
}

func (b *binder) windowAggregate(s *scope, e *syntax.Call, call *Expr) *Expr {
	b.checkAggregateForm(e, call)
	if e.WithinGroup {
		panic(b.errorf(e, sqlerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", e.Name))
	}
	filter := b.condition(s, "FILTER", e.Filter)
	return b.addWindowCall(s, e, WindowCall{Call: call.Call, Args: call.Args, Filter: filter}, call.Type)
}

// addWindowCall files a call under its window, and returns a reference to its result.
func (b *binder) addWindowCall(s *scope, e *syntax.Call, call WindowCall, t *types.Type) *Expr {
	switch {
	case e.Distinct:
		panic(b.errorf(e, sqlerr.FeatureNotSupported, "DISTINCT is not implemented for window functions"))
	case e.OrderBy != nil:
		panic(b.errorf(e, sqlerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions"))
	case s.clause != selectClause:
		panic(b.errorf(e, sqlerr.WindowingError, "window functions are not allowed in %s", s.clause))
	}
	for c := range ColumnsOf(call.Args).Intersect(s.windowColumns()).All() {
		panic(b.errorf(findRef(call.Args, c), sqlerr.WindowingError, "window function calls cannot be nested"))
	}
	spec := b.windowSpec(s.namedWindows, e.Over)
	partitionBy := mapSlice(spec.PartitionBy, func(e syntax.Expr) SortKey {
		key := b.unknownAsText(b.exprIn(s, windowClause, e))
		b.comparable(key, "equality")
		return SortKey{Expr: key}
	})
	orderBy := mapSlice(spec.OrderBy, func(item syntax.OrderItem) SortKey {
		return b.sortKey(b.unknownAsText(b.exprIn(s, windowClause, item.Expr)), item)
	})
	call.Frame = b.frame(s, spec, orderBy)

	i := slices.IndexFunc(s.windows, func(w *Window) bool {
		return slices.EqualFunc(w.PartitionBy, partitionBy, SortKey.Equal) && slices.EqualFunc(w.OrderBy, orderBy, SortKey.Equal)
	})
	if i < 0 {
		i = len(s.windows)
		if i == maxOutputs {
			panic(b.errorf(e, sqlerr.StatementTooComplex, "a query can have at most %d different windows", maxOutputs))
		}
		s.windows = append(s.windows, &Window{PartitionBy: partitionBy, OrderBy: orderBy})
	}
	w := s.windows[i]
	if same := slices.IndexFunc(w.Calls, call.equal); same >= 0 && s.mayMerge(slices.Concat(call.Args, call.Filter.Terms(And))...) {
		return NewRef(w.Calls[same].Column, t)
	}
	call.Column = b.newColumn(call.Call.Func.Name, t)
	w.Calls = append(w.Calls, call)
	return b.ref(call.Column)
}

func (c WindowCall) equal(other WindowCall) bool {
	same := func(a, b FrameBound) bool { return a.Kind == b.Kind && a.Offset.Equal(b.Offset) }
	return sameFunction(c.Call, other.Call) && c.Filter.Equal(other.Filter) &&
		slices.EqualFunc(c.Args, other.Args, func(a, b *Expr) bool { return a.Equal(b) && a.Type.Is(b.Type) }) &&
		c.Frame.Unit == other.Frame.Unit && c.Frame.Exclude == other.Frame.Exclude &&
		same(c.Frame.Start, other.Frame.Start) && same(c.Frame.End, other.Frame.End)
}

// windowSpec fills in what a window takes from the one that it builds on.
func (b *binder) windowSpec(named []*syntax.Window, w *syntax.Window) syntax.Window {
	if w.Base == "" {
		return *w
	}
	b.task.PollSteps(len(named))
	i := slices.IndexFunc(named, func(n *syntax.Window) bool { return n.Name == w.Base })
	if i < 0 {
		panic(b.errorf(w, sqlerr.UndefinedObject, `window "%s" does not exist`, w.Base))
	}
	spec := b.windowSpec(named[:i], named[i])
	switch {
	case w.Bare:
		return spec
	case w.PartitionBy != nil:
		panic(b.errorf(w, sqlerr.WindowingError, `cannot override PARTITION BY clause of window "%s"`, w.Base))
	case w.OrderBy != nil && spec.OrderBy != nil:
		panic(b.errorf(w, sqlerr.WindowingError, `cannot override ORDER BY clause of window "%s"`, w.Base))
	case spec.Frame != nil:
		panic(b.errorf(w, sqlerr.WindowingError, `cannot copy window "%s" because it has a frame clause`, w.Base))
	case w.OrderBy != nil:
		spec.OrderBy = w.OrderBy
	}
	spec.Position = w.Position
	spec.Frame = w.Frame
	return spec
}

func (b *binder) checkWindowNames(named []*syntax.Window) {
	if len(named) > maxOutputs {
		panic(b.errorf(named[maxOutputs], sqlerr.StatementTooComplex, "a query can have at most %d named windows", maxOutputs))
	}
	for i, w := range named {
		if slices.ContainsFunc(named[:i], func(n *syntax.Window) bool { return n.Name == w.Name }) {
			panic(b.errorf(w, sqlerr.WindowingError, `window "%s" is already defined`, w.Name))
		}
		b.windowSpec(named[:i], w)
	}
}

func (b *binder) frame(s *scope, spec syntax.Window, orderBy []SortKey) Frame {
	f := spec.Frame
	if f == nil {
		return Frame{Start: FrameBound{Kind: syntax.UnboundedPreceding}, End: FrameBound{Kind: syntax.CurrentRow}}
	}
	if f.Unit == syntax.FrameGroups && len(orderBy) == 0 {
		panic(b.errorf(spec, sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause"))
	}
	unit := map[syntax.FrameUnit]string{syntax.FrameRange: "RANGE", syntax.FrameRows: "ROWS", syntax.FrameGroups: "GROUPS"}[f.Unit]
	bound := func(written syntax.FrameBound) FrameBound {
		if written.Offset == nil {
			return FrameBound{Kind: written.Kind}
		}
		offset := b.rowIndependent(s, "window "+unit, unit, written.Offset)
		if f.Unit != syntax.FrameRange {
			return FrameBound{Kind: written.Kind, Offset: b.require(offset, types.Int8, unit)}
		}
		if len(orderBy) != 1 {
			panic(b.errorf(spec, sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column"))
		}
		return b.rangeBound(written.Kind, orderBy[0], offset)
	}
	return Frame{Unit: f.Unit, Start: bound(f.Start), End: bound(f.End), Exclude: f.Exclude}
}

// rangeBound works out a RANGE bound in a type that is wide enough not to
// overflow or wrap around.
func (b *binder) rangeBound(kind syntax.BoundKind, order SortKey, offset *Expr) FrameBound {
	var keyType, offsetType *types.Type
	switch t := order.Expr.Type.Base(); t.OID {
	case types.Int2.OID, types.Int4.OID, types.Int8.OID:
		keyType, offsetType = types.Numeric, types.Int8
		if !t.Is(types.Int8) && !offset.Type.Is(types.Int8) {
			keyType, offsetType = types.Int8, types.Int4
		}
	case types.Float4.OID, types.Float8.OID:
		keyType, offsetType = types.Float8, types.Float8
	case types.Numeric.OID:
		keyType, offsetType = types.Numeric, types.Numeric
	case types.Date.OID, types.Timestamp.OID:
		keyType, offsetType = types.Timestamp, types.Interval
	case types.TimestampTZ.OID:
		keyType, offsetType = types.TimestampTZ, types.Interval
	case types.Time.OID, types.Interval.OID:
		keyType, offsetType = types.Interval, types.Interval
	default:
		panic(b.errorf(offset, sqlerr.FeatureNotSupported, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s", t))
	}
	cast := b.cast(offset, offsetType, builtin.Implicit)
	if cast == nil {
		panic(b.errorf(offset, sqlerr.FeatureNotSupported,
			"RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and offset type %s", order.Expr.Type, offset.Type))
	}
	operator := "+"
	if (kind == syntax.Preceding) != order.Order.Desc {
		operator = "-"
	}
	key := b.implicit(order.Expr, keyType)
	return FrameBound{Kind: kind, Offset: cast, Key: key, Edge: b.operator(offset, operator, key, cast)}
}

func (s *scope) windowColumns() ColumnSet {
	var columns ColumnSet
	for _, w := range s.windows {
		for _, call := range w.Calls {
			columns = columns.With(call.Column)
		}
	}
	return columns
}

// applyWindow sorts the input for a window and puts the window over it. A
// volatile key is computed once, so that both see the same value.
func (b *binder) applyWindow(input Rel, w *Window) Rel {
	var computed []Definition
	computeOnce := func(k SortKey) SortKey {
		if k.Expr.Volatile() {
			computed = append(computed, Definition{b.newColumn("", k.Expr.Type), k.Expr})
			k.Expr = b.ref(computed[len(computed)-1].Column)
		}
		return k
	}
	partitionBy := mapSlice(w.PartitionBy, computeOnce)
	orderBy := mapSlice(w.OrderBy, computeOnce)
	input = sorted(Projected(input, computed), slices.Concat(partitionBy, orderBy))
	return &Window{Input: input, PartitionBy: partitionBy, OrderBy: orderBy, Calls: w.Calls}
}

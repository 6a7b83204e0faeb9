package bind

import (
	"slices"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

var setOperatorNames = map[syntax.SetOperator]string{
	syntax.Union: "UNION", syntax.Intersect: "INTERSECT", syntax.Except: "EXCEPT",
}

func (b *binder) values(v *syntax.Values, outer *scope) result {
	s := &scope{parent: outer, clause: valuesClause}
	rows := make([][]*Expr, len(v.Rows))
	for i, row := range v.Rows {
		rows[i] = mapSlice(b.expandAll(s, row), func(t target) *Expr { return t.expr })
		if len(rows[i]) != len(rows[0]) {
			panic(b.errorf(row[0], sqlerr.SyntaxError, "VALUES lists must all be the same length"))
		}
	}
	fields := make([]field, len(rows[0]))
	for c := range fields {
		column, t := b.unify("VALUES", mapSlice(rows, func(row []*Expr) *Expr { return row[c] }))
		for i, e := range column {
			rows[i][c] = e
		}
		fields[c] = b.newField("column"+strconv.Itoa(c+1), t)
	}
	return result{&Values{Columns: result{fields: fields}.columns(), Rows: rows}, fields}
}

func (b *binder) setOperation(op *syntax.SetOperation, outer *scope) result {
	return b.combine(op, b.statement(op.Left, outer), b.statement(op.Right, outer))
}

func (b *binder) combine(op *syntax.SetOperation, left, right result) result {
	r := result{fields: b.commonFields(op, left, right)}
	branches := []Branch{b.convert(left, r.fields), b.convert(right, r.fields)}
	if op.Operator != syntax.Union {
		r.rel = b.matchCounts(op, branches, r.columns())
		return r
	}
	// A long chain of unions is one operator, where no cast stands between them.
	first := branches[0].Rel
	if inner, ok := first.(*Aggregate); ok && !op.All && isUnion(op.Left) {
		first = inner.Input
	}
	if inner, ok := first.(*Append); ok && isUnion(op.Left) {
		branches = append(slices.Clone(inner.Branches), branches[1])
	}
	r.rel = &Append{Branches: branches, Columns: r.columns()}
	if !op.All {
		r.rel = distinct(r.rel, r.columns())
	}
	return r
}

func isUnion(q *syntax.Query) bool {
	op, ok := q.Body.(*syntax.SetOperation)
	return ok && op.Operator == syntax.Union
}

// commonFields makes the columns of a set operation.
func (b *binder) commonFields(op *syntax.SetOperation, left, right result) []field {
	name := setOperatorNames[op.Operator]
	if len(left.fields) != len(right.fields) {
		var at syntax.Node = op.Right
		if len(right.fields) > 0 {
			at = right.fields[0].written()
		}
		panic(b.errorf(at, sqlerr.SyntaxError, "each %s query must have the same number of columns", name))
	}
	fields := make([]field, len(left.fields))
	for i, f := range left.fields {
		fields[i] = b.newField(f.name, b.commonType(name, []*Expr{f.written(), right.fields[i].written()}))
		if op.Operator != syntax.Union || !op.All {
			b.comparable(fields[i].ref(), "equality")
		}
	}
	return fields
}

// convert casts the fields of a query to the types of others.
func (b *binder) convert(r result, to []field) Branch {
	targets := make([]target, len(to))
	for i := range to {
		b.typeUnknownField(&r.fields[i], to[i].typ)
		targets[i].expr = b.implicit(r.fields[i].written(), to[i].typ)
	}
	return b.project(r.rel, targets).branch()
}

// matchCounts binds INTERSECT and EXCEPT: it counts how often each row
// occurs on either side, and repeats it as often as the operator says.
func (b *binder) matchCounts(op *syntax.SetOperation, branches []Branch, columns []ColumnID) Rel {
	for i, branch := range branches {
		flag := Definition{b.newColumn("is_left", types.Bool), NewBool(i == 0)}
		branches[i] = Branch{Projected(branch.Rel, []Definition{flag}), append(branch.Columns, flag.Column)}
	}
	isLeft := b.newColumn("is_left", types.Bool)
	count := func(name string, side *Expr) AggregateCall {
		return AggregateCall{Column: b.newColumn(name, types.Int8), Call: b.builtinCall(op, "count").Call, Filter: side}
	}
	counts := &Aggregate{
		Input:   &Append{Branches: branches, Columns: append(slices.Clone(columns), isLeft)},
		GroupBy: columns,
		Calls:   []AggregateCall{count("in_left", b.ref(isLeft)), count("in_right", NewCondition(Not, b.ref(isLeft)))},
	}
	left := b.ref(counts.Calls[0].Column)
	right := b.ref(counts.Calls[1].Column)
	zero := newInt(types.Int8, 0)
	if !op.All {
		inRight := negateIf(op.Operator == syntax.Except, b.operator(op, ">", right, zero))
		return Filtered(counts, []*Expr{b.operator(op, ">", left, zero), inRight})
	}
	copies := &Expr{Kind: Least, Type: types.Int8, Args: []*Expr{left, right}}
	if op.Operator == syntax.Except {
		copies = b.operator(op, "-", left, right)
	}
	series := b.builtinCall(op, "generate_series", newInt(types.Int8, 1), copies)
	return &ProjectSet{Input: counts, Calls: []SetCall{{series, []ColumnID{b.newColumn("copy", types.Int8)}}}}
}

// orderSetOperation applies the clauses that follow a set operation.
func (b *binder) orderSetOperation(q *syntax.Query, r result, outer *scope) result {
	b.forbidLocking(q, "UNION/INTERSECT/EXCEPT")
	s := &scope{parent: outer, clause: "ORDER BY", sources: []*source{{fields: r.fields}}}
	targets := mapSlice(r.fields, func(f field) target { return target{expr: f.ref(), origin: f} })
	keys := mapSlice(q.OrderBy, func(item syntax.OrderItem) SortKey {
		i := b.keyTarget(s, &targets, item.Expr, "ORDER BY", "ordering")
		if targets[i].hidden {
			panic(b.refuse(targets[i].expr, sqlerr.New(sqlerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
				WithDetail("Only result column names can be used, not expressions or functions.").
				WithHint("Add the expression/function to every SELECT, or move the UNION into a FROM clause.")))
		}
		b.record.output(item.Expr, i)
		return b.sortKey(targets[i].expr, item)
	})
	r.rel = b.limit(s, sorted(r.rel, keys), q, keys)
	return r
}

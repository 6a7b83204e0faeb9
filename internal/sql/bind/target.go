package bind

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// target is an expression of a select list, or one that is computed beside it
// for ORDER BY or DISTINCT ON.
type target struct {
	expr *Expr
	// origin has the name of the output, and the table column that it shows.
	origin field
	hidden bool
}

// targets binds a select list.
func (b *binder) targets(s *scope, clause string, list []syntax.Target) []target {
	s.clause = clause
	targets := make([]target, 0, len(list))
	for i, item := range list {
		expanded := b.expandOne(s, item.Expr)
		if item.Alias != "" && len(expanded) == 1 {
			expanded[0].origin.name = item.Alias
		}
		if len(expanded) == 1 {
			b.record.outputName(&list[i], expanded[0].origin.name)
		}
		targets = append(targets, expanded...)
	}
	if len(targets) > maxOutputs {
		panic(b.errorf(nil, sqlerr.TooManyColumns, "target lists can have at most %d entries", maxOutputs))
	}
	return targets
}

func (b *binder) expandAll(s *scope, exprs []syntax.Expr) []target {
	return slices.Concat(mapSlice(exprs, func(e syntax.Expr) []target { return b.expandOne(s, e) })...)
}

// expandOne binds an expression in a place where a star stands for many.
func (b *binder) expandOne(s *scope, e syntax.Expr) []target {
	show := func(f field) target {
		ref := b.read(f)
		ref.position = e.Pos() + 1
		return target{expr: ref, origin: field{name: f.name, table: f.table, attnum: f.attnum}}
	}
	switch e := e.(type) {
	case *syntax.ColumnRef:
		if value := b.variable(s, e, b.env.Variables); value != nil {
			if e.Star {
				return b.expandRow(e, value)
			}
			return []target{{expr: value, origin: field{name: e.Names[len(e.Names)-1]}}}
		}
		if e.Star {
			return mapSlice(b.star(s, e), show)
		}
		if f, ok := b.findField(s, e); ok {
			return []target{show(f)}
		}
	case *syntax.Column:
		if f, ok := s.fieldByKey(e.ColumnKey); ok {
			return []target{show(f)}
		}
	case *syntax.Field:
		if e.Star {
			return b.expandRow(e, b.expr(s, e.Expr))
		}
	}
	bound := b.expr(s, e)
	name := outputName(e, bound)
	name = cmp.Or(name, definition.NoName)
	return []target{{expr: bound, origin: field{name: name}}}
}

// expandRow returns a target for each field of a row.
func (b *binder) expandRow(star syntax.Expr, row *Expr) []target {
	if len(row.Type.Base().Fields) == 0 {
		panic(b.errorf(nil, sqlerr.WrongObjectType, "type %s is not composite", row.Type))
	}
	b.record.rowStar(star, row.Type)
	return mapSlice(fieldsOf(row), func(f *Expr) target { return target{expr: f, origin: field{name: f.Name}} })
}

// outputName returns the name that PostgreSQL gives a column without an alias, or "".
func outputName(e syntax.Expr, bound *Expr) string {
	return syntax.ImpliedName(e, func() (name string) {
		bound.Contains(func(part *Expr) bool {
			if part.Kind == ScalarQuery {
				name = part.Name
			}
			return name != ""
		})
		return name
	})
}

// findTarget returns the index of the output that a name or a number in a
// clause refers to, or -1 if it is an expression of its own.
func (b *binder) findTarget(targets []target, e syntax.Expr, clause string) int {
	found := -1
	switch e := e.(type) {
	case *syntax.ColumnRef:
		for i, t := range targets {
			switch {
			case e.Star || len(e.Names) != 1 || t.hidden || t.origin.name != e.Names[0]:
			case found < 0:
				found = i
			case !t.expr.Equal(targets[found].expr):
				panic(b.errorf(e, sqlerr.AmbiguousColumn, `%s "%s" is ambiguous`, clause, e.Names[0]))
			}
		}
	case *syntax.Output:
		found = e.Index
	case *syntax.Literal:
		n, err := strconv.ParseInt(e.Text, 10, 32)
		if e.Kind != syntax.IntegerLiteral || err != nil {
			panic(b.errorf(e, sqlerr.SyntaxError, "non-integer constant in %s", clause))
		}
		if n < 1 || int(n) > len(targets) || targets[n-1].hidden {
			panic(b.errorf(e, sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, n))
		}
		found = int(n) - 1
	}
	return found
}

// project gives each target a column, computing those that are not one already.
func (b *binder) project(input Rel, targets []target) result {
	var definitions []Definition
	var taken ColumnSet
	defined := ShapeOf(input).Defined
	fields := mapSlice(targets, func(t target) field {
		f := t.origin
		f.typ = t.expr.Type
		f.column = t.expr.Column
		f.position = t.expr.position
		// A column of an outer query is copied: an outer join may set this one to NULL.
		// So is a repeated one: a grouping set may hold one copy and not the other.
		if t.expr.Kind != ColumnRef || !defined.Has(f.column) || taken.Has(f.column) {
			f.column = b.newColumn(f.name, f.typ)
			definitions = append(definitions, Definition{f.column, t.expr})
		}
		taken = taken.With(f.column)
		if f.typ.IsUnknown() {
			f.unknown = t.expr
		}
		return f
	})
	return result{Projected(input, definitions), fields}
}

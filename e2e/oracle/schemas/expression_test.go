package schemas

import (
	"slices"
	"strings"
)

// No expression here can fail, so a result never depends on the order of evaluation. Failures come
// from constraints, domains and triggers.

var builtinTypes = []string{"int4", "int4", "int4", "int8", "int2", "text", "text", "varchar(2)", "numeric(4,1)", "bool", "_int4"}

// scope holds the columns that an expression may name, written as it must name them.
type scope []column

func (r *relation) scope(qualifier string) scope {
	columns := slices.Clone(r.columns)
	for i := range columns {
		columns[i].name = qualifier + columns[i].name
	}
	return columns
}

// family groups the types that share their constants and operators.
func family(typ string) string {
	switch {
	case strings.HasPrefix(typ, "int"):
		return "int4"
	case strings.HasPrefix(typ, "varchar"):
		return "text"
	case strings.HasPrefix(typ, "numeric"):
		return "numeric"
	}
	return typ
}

func (s scope) ofFamily(typ string) scope {
	return filter(s, func(c column) bool { return family(c.typ) == family(typ) })
}

// columnType picks a type for a column.
func (g *generator) columnType() string {
	if len(g.schema.types) > 0 && g.oneIn(3) {
		return pick(g, g.schema.types).name
	}
	return pick(g, builtinTypes)
}

// constant writes a value of a type, which is not NULL.
func (g *generator) constant(typ string) string {
	typ = g.schema.underlying(typ)
	switch family(typ) {
	case "int4":
		return sprintf("%d", g.IntN(8))
	case "numeric":
		return g.choose("0", "1.0", "1.5", "2", "2.25", "7.00")
	case "text":
		return g.choose("'a'", "'b'", "'c'", "'A'", "'ab'", "''")
	case "bool":
		return g.choose("true", "false")
	case "_int4":
		return g.choose("'{}'", "'{1}'", "'{1,2}'", "'{3,2}'") + "::int4[]"
	}
	t := g.schema.userType(typ)
	require(t != nil)
	if t.kind == "e" {
		return sprintf("'%s'::%s", pick(g, t.members), t.name)
	}
	return sprintf("ROW(%s)::%s", list(t.members, func(string) string { return g.constant("int4") }), t.name)
}

// value is a constant, or now and then NULL.
func (g *generator) value(typ string) string {
	if g.oneIn(12) {
		return "NULL"
	}
	return g.constant(typ)
}

// expression writes an immutable expression of a type's family.
func (g *generator) expression(typ string, s scope, depth int) string {
	typ = family(g.schema.underlying(typ))
	if depth == 0 || g.oneIn(3) {
		return g.operand(typ, s)
	}
	inner := func(typ string) string { return g.expression(typ, s, depth-1) }
	if f := g.functionReturning(typ); f != nil && g.oneIn(2) {
		return sprintf("%s(%s)", g.spelling(f.name), inner(f.parameter))
	}
	switch choice := g.IntN(5); {
	case typ == "bool":
		return "(" + g.condition(s, depth-1) + ")"
	case choice == 0:
		return sprintf("coalesce(%s, %s)", inner(typ), g.constant(typ))
	case choice == 1:
		return sprintf("CASE WHEN %s THEN %s ELSE %s END", g.condition(s, depth-1), inner(typ), inner(typ))
	case typ == "int4" && choice == 2:
		return g.integerOf(s)
	case typ == "int4":
		return sprintf("((%s %s %s) %% 8)", inner(typ), g.choose("+", "-"), inner(typ))
	case typ == "text":
		return sprintf(g.choose("lower(%s)", "upper(%s)", "left(%s || 'a', 2)"), inner(typ))
	}
	return g.operand(typ, s)
}

// operand is a column where there is one of the type, or a constant.
func (g *generator) operand(typ string, s scope) string {
	if candidates := s.ofFamily(typ); len(candidates) > 0 && !g.oneIn(5) {
		return pick(g, candidates).name
	}
	return g.constant(typ)
}

// integerOf makes an integer out of a column of any type.
func (g *generator) integerOf(s scope) string {
	if len(s) == 0 {
		return g.constant("int4")
	}
	c := pick(g, s)
	if t := g.schema.userType(c.typ); t != nil && t.kind == "c" {
		return sprintf("(%s).%s", c.name, pick(g, t.members))
	}
	switch family(c.typ) {
	case "text":
		return sprintf("length(%s)", c.name)
	case "_int4":
		return sprintf("(%s)[1]", c.name)
	}
	return sprintf("num_nulls(%s)", c.name)
}

// functionReturning picks an immutable function, or returns nil.
func (g *generator) functionReturning(typ string) *routine {
	candidates := filter(g.schema.routines, func(f *routine) bool { return f.volatility == "i" && family(f.result) == typ })
	if len(candidates) == 0 {
		return nil
	}
	return pick(g, candidates)
}

// spelling leaves a name to the search path where that is sure to find it.
func (g *generator) spelling(name string) string {
	if g.oneIn(4) {
		return name
	}
	return strings.TrimPrefix(name, "public.")
}

func (g *generator) condition(s scope, depth int) string {
	if depth > 0 && g.oneIn(4) {
		return sprintf("(%s %s %s)", g.condition(s, depth-1), g.choose("AND", "OR"), g.condition(s, depth-1))
	}
	c := pick(g, s)
	left := c.name
	if g.oneIn(4) {
		left = g.expression(c.typ, s, depth)
	}
	switch g.IntN(8) {
	case 0:
		return left + g.choose(" IS NULL", " IS NOT NULL")
	case 1:
		return sprintf("%s IN (%s, %s)", left, g.constant(c.typ), g.constant(c.typ))
	case 2:
		return sprintf("%s IS DISTINCT FROM %s", left, g.expression(c.typ, s, depth))
	case 3:
		return sprintf("%s %s %s", left, g.choose("=", "<>", "<", ">="), g.expression(c.typ, s, depth))
	}
	return sprintf("%s %s %s", left, g.choose("=", "=", "<>", "<", "<=", ">", ">="), g.constant(c.typ))
}

// lenientCondition holds for most values, so that a check does not refuse every row.
func (g *generator) lenientCondition(s scope) string {
	c := pick(g, s)
	if family(c.typ) == "bool" {
		return sprintf("%s OR %s", c.name, g.condition(s, 1))
	}
	return sprintf("%s <> %s OR %s", c.name, g.constant(c.typ), g.condition(s, 2))
}

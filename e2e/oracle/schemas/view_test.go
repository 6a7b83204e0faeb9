package schemas

import "strings"

func (g *generator) readable() *relation { return pick(g, g.schema.relationsOf("rpvm")) }

func (g *generator) createView() step {
	require(len(g.schema.relationsOf("vm")) < 5)
	name := g.namespace() + "." + g.newRelationName("v")
	if g.oneIn(6) {
		return ddl("CREATE MATERIALIZED VIEW %s AS %s", name, g.selection())
	}
	if g.oneIn(4) {
		r := g.readable()
		return ddl("CREATE VIEW %s AS SELECT * FROM %s WHERE %s WITH %s CHECK OPTION",
			name, r.name, g.lenientCondition(r.columns), g.choose("LOCAL", "CASCADED"))
	}
	return ddl("CREATE VIEW %s AS %s", name, g.selection())
}

func (g *generator) alterView() step {
	v := pick(g, g.schema.relationsOf("vm"))
	if v.kind == "m" {
		return ddl("REFRESH MATERIALIZED VIEW %s", v.name)
	}
	c := pick(g, v.ordinaryColumns())
	return ddl("ALTER VIEW %s ALTER %s SET DEFAULT %s", v.name, c.name, g.constant(c.typ))
}

// selection writes a query. Its first column is called id, as in every relation.
func (g *generator) selection() string {
	left, right := g.readable(), g.readable()
	from := g.spelling(left.name)
	switch g.IntN(8) {
	case 0:
		return "SELECT * FROM " + from
	case 1:
		both := append(left.scope("l."), right.scope("r.")...)
		c := pick(g, left.columns)
		return sprintf("SELECT l.id, %s FROM %s l %s JOIN %s r ON l.%s = r.%s",
			g.outputs(both), from, g.choose("INNER", "LEFT"), right.name, c.name, pick(g, right.scope("").ofFamily(c.typ)).name)
	case 2:
		return sprintf("SELECT id, %s FROM %s l JOIN %s r USING (id)", g.outputs(append(left.scope("l."), right.scope("r.")...)), from, right.name)
	case 3:
		return sprintf("SELECT id, %s FROM %s GROUP BY id", g.outputs(left.columns), from)
	case 4:
		c := pick(g, left.columns)
		return sprintf("SELECT id, %s FROM %s l WHERE EXISTS (SELECT FROM %s r WHERE l.%s = %s)",
			g.outputs(left.columns), from, right.name, c.name, g.expression(c.typ, right.scope("r."), 1))
	case 5:
		return sprintf("SELECT min(id) AS id, count(*) AS c1 FROM %s GROUP BY %s", from, pick(g, left.columns).name)
	}
	return sprintf("SELECT id, %s FROM %s WHERE %s", g.outputs(left.columns), from, g.condition(left.columns, 2))
}

func (g *generator) outputs(s scope) string {
	if g.forTwins { // An update through a view must not move a row, which would fire other triggers.
		s = filter(s, func(c column) bool { return !strings.HasSuffix(c.name, "id") })
	}
	var outputs []string
	for i, c := range some(g, s, 3) {
		output := c.name
		if g.oneIn(3) {
			output = g.expression(c.typ, s, 2)
		}
		outputs = append(outputs, sprintf("%s AS c%d", output, i+1))
	}
	return strings.Join(outputs, ", ")
}

func (g *generator) query() step {
	return g.remember(step{sql: g.selection()})
}

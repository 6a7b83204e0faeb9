package schemas

import "strings"

// oneRowMark ends a statement that itself writes one row at most.
const oneRowMark = " /* one row */"

// writable picks a table, or less often a view.
func (g *generator) writable() *relation {
	if g.oneIn(6) {
		return pick(g, g.schema.relationsOf("v"))
	}
	return g.table()
}

// newID is mostly unused. The small ones are those that other columns can refer to.
func (g *generator) newID() int {
	if g.oneIn(2) {
		return g.IntN(8)
	}
	g.lastID++
	return 7 + g.lastID
}

func (g *generator) existingID() int {
	if g.oneIn(4) {
		return 8 + g.IntN(g.lastID+1)
	}
	return g.IntN(8)
}

func (g *generator) returning() string {
	return g.maybe(3, g.choose("RETURNING *", "RETURNING *", "RETURNING old.*, new.*"))
}

func (r *relation) assignable() scope {
	return filter(r.ordinaryColumns(), func(c column) bool { return !c.computed })
}

func (g *generator) insertion(r *relation, rowCount int) string {
	columns := filter(r.assignable(), func(column) bool { return !g.oneIn(6) })
	rows := make([]string, rowCount)
	for i := range rows {
		values := []string{sprintf("%d", g.newID())}
		for _, c := range columns {
			values = append(values, g.valueOrDefault(c))
		}
		rows[i] = "(" + strings.Join(values, ", ") + ")"
	}
	names := append([]string{"id"}, each(columns, nameOf)...)
	return sprintf("INSERT INTO %s AS t (%s) VALUES %s", g.spelling(r.name), strings.Join(names, ", "), strings.Join(rows, ", "))
}

func (g *generator) valueOrDefault(c column) string {
	if g.oneIn(12) {
		return "DEFAULT"
	}
	return g.value(c.typ)
}

func (g *generator) insert() step {
	if g.oneIn(3) {
		return step{sql: g.insertion(g.writable(), 2+g.IntN(2)) + g.returning()}
	}
	return g.remember(step{sql: g.insertion(g.writable(), 1) + g.returning() + oneRowMark})
}

func (g *generator) insertSelect() step {
	target, source := g.writable(), g.readable()
	c := pick(g, target.assignable())
	g.lastID += 8
	return step{sql: sprintf("INSERT INTO %s (id, %s) SELECT id + %d, %s FROM %s WHERE id BETWEEN 0 AND 7 AND %s",
		target.name, c.name, g.lastID, g.expression(c.typ, source.columns, 1), source.name, g.condition(source.columns, 1))}
}

// fill gives a table the ids that it lacks among those that others can refer to.
func (g *generator) fill() step {
	t := g.table()
	n := scope{{name: "n", typ: "int4"}}
	values := each(t.assignable(), func(c column) string { return ", " + g.expression(c.typ, n, 1) })
	names := each(t.assignable(), func(c column) string { return ", " + c.name })
	return step{sql: sprintf("INSERT INTO %s (id%s) SELECT n%s FROM generate_series(0, 7) AS n WHERE n NOT IN (SELECT id FROM %[1]s WHERE id < 8) ORDER BY n",
		t.name, strings.Join(names, ""), strings.Join(values, ""))}
}

func (g *generator) upsert() step {
	t := g.table()
	insertion := g.insertion(t, 1)
	if g.oneIn(3) {
		return step{sql: insertion + " ON CONFLICT DO NOTHING" + g.returning() + oneRowMark}
	}
	both := append(t.scope("t."), t.scope("excluded.")...)
	return g.remember(step{sql: sprintf("%s ON CONFLICT (%s) DO UPDATE SET %s%s%s%s", insertion, strings.Join(pick(g, t.keys()).columns, ", "),
		g.assignments(t, both), g.maybe(3, "WHERE "+g.condition(both, 1)), g.returning(), oneRowMark)})
}

func (g *generator) assignments(r *relation, s scope) string {
	return list(some(g, r.assignable(), 2), func(c column) string {
		if g.oneIn(2) {
			return c.name + " = " + g.valueOrDefault(c)
		}
		return c.name + " = " + g.expression(c.typ, s, 1)
	})
}

// rowFilter picks by id or by any condition.
func (g *generator) rowFilter(r *relation) string {
	if g.oneIn(2) {
		return sprintf("id = %d", g.existingID())
	}
	return g.condition(r.columns, 1)
}

func (g *generator) update() step {
	r := g.writable()
	return g.remember(step{sql: sprintf("UPDATE %s SET %s WHERE %s%s", g.spelling(r.name), g.assignments(r, r.columns), g.rowFilter(r), g.returning())})
}

// updateID changes keys that children refer to, and moves rows between partitions.
func (g *generator) updateID() step { return g.updateIDOf(g.writable()) }

// A row that moves to another partition fires other triggers than one that is updated in place.
func (g *generator) updateIDWithoutTriggers() step {
	return g.updateIDOf(pick(g, filter(g.schema.relationsOf("r"), func(r *relation) bool { return len(r.triggers) == 0 })))
}

func (g *generator) updateIDOf(r *relation) step {
	return step{sql: sprintf("UPDATE %s SET id = %d WHERE id = %d%s", r.name, g.newID(), g.existingID(), g.returning())}
}

func (g *generator) delete() step {
	r := g.writable()
	return g.remember(step{sql: sprintf("DELETE FROM %s WHERE %s%s", g.spelling(r.name), g.rowFilter(r), g.returning())})
}

func (g *generator) merge() step {
	target, source := g.writable(), g.readable()
	both := append(target.scope("t."), source.scope("s.")...)
	c := pick(g, target.assignable())
	clauses := some(g, []string{
		sprintf("WHEN MATCHED AND %s THEN UPDATE SET %s", g.condition(both, 1), g.assignments(target, both)),
		sprintf("WHEN MATCHED AND %s THEN DELETE", g.condition(both, 1)),
		sprintf("WHEN NOT MATCHED THEN INSERT (id, %s) VALUES (s.id, %s)", c.name, g.expression(c.typ, source.scope("s."), 1)),
	}, 3)
	if g.oneIn(4) { // This stands alone, since the plan decides whether its rows come before the others.
		clauses = []string{sprintf("WHEN NOT MATCHED BY SOURCE AND %s THEN DELETE", g.condition(target.scope("t."), 1))}
	}
	return step{sql: sprintf("MERGE INTO %s t USING %s s ON t.id = s.id %s%s",
		target.name, source.name, strings.Join(clauses, " "), g.maybe(3, "RETURNING merge_action(), t.*"))}
}

func (g *generator) moveRows() step {
	source, target := g.table(), g.table()
	c := pick(g, target.assignable())
	return step{sql: sprintf("WITH moved AS (DELETE FROM %s WHERE %s RETURNING *) INSERT INTO %s (id, %s) SELECT id, %s FROM moved",
		source.name, g.rowFilter(source), target.name, c.name, g.expression(c.typ, source.columns, 1))}
}

func (g *generator) truncate() step {
	return step{sql: sprintf("TRUNCATE %s%s", g.table().name, g.maybe(2, "CASCADE"))}
}

// remember keeps a statement for repeat.
func (g *generator) remember(s step) step {
	const kept = 20
	g.lastQueries = append(g.lastQueries, s)
	g.lastQueries = g.lastQueries[max(len(g.lastQueries)-kept, 0):]
	return s
}

func (g *generator) repeat() step { return pick(g, g.lastQueries) }

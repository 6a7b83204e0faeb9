package schemas

import "strings"

// createIndex probes with conditions that the new index can serve.
func (g *generator) createIndex() step {
	r := pick(g, g.schema.relationsOf("rpm"))
	definition, conditions := g.indexDefinition(r, g.choose("btree", "btree", "btree", "hash", "gin"))
	s := neutralDDL("CREATE INDEX %s ON %s %s", g.uniqueName("x"), r.name, definition)
	for _, condition := range conditions {
		s.probes = append(s.probes, sprintf("SELECT * FROM %s WHERE %s", r.name, condition))
	}
	return s
}

func (g *generator) createUniqueIndex() step {
	t := g.table()
	definition, _ := g.indexDefinition(t, "btree")
	return neutralDDL("CREATE UNIQUE INDEX ON %s %s", t.name, definition)
}

func (g *generator) indexDefinition(r *relation, method string) (definition string, conditions []string) {
	columns, operators := some(g, r.columns, 2), []string{"=", "<", ">="}
	switch method {
	case "hash":
		columns, operators = columns[:1], []string{"="}
	case "gin":
		columns, operators = some(g, r.scope("").ofFamily("_int4"), 1), []string{"@>", "&&", "<@"}
	}
	predicate := "true"
	if g.oneIn(4) {
		predicate = g.condition(r.columns, 1)
	}

	var keys []string
	for _, c := range columns {
		key := c.name
		if g.oneIn(3) {
			key = "(" + g.expression(c.typ, r.columns, 2) + ")"
		}
		for _, operator := range operators {
			conditions = append(conditions, sprintf("%s %s %s AND %s", key, operator, g.constant(c.typ), predicate))
		}
		if method == "btree" {
			key += g.maybe(4, g.choose("DESC", "NULLS FIRST"))
		}
		keys = append(keys, key)
	}

	definition = sprintf("USING %s (%s)", method, strings.Join(keys, ", "))
	if method == "btree" {
		definition += g.maybe(6, sprintf("INCLUDE (%s)", pick(g, r.columns).name))
	}
	if predicate != "true" {
		definition += " WHERE " + predicate
	}
	return definition, conditions
}

func (g *generator) alterIndex() step {
	r := pick(g, g.schema.relationsOf("rpm"))
	index := pick(g, r.indexes)
	switch g.IntN(4) {
	case 0:
		return neutralDDL("ALTER INDEX %s RENAME TO %s", index, g.uniqueName("x"))
	case 1:
		require(!g.forTwins || g.txStatus == idle) // A partitioned table is reindexed outside any transaction.
		return neutralDDL("REINDEX %s", g.choose("INDEX "+index, "TABLE "+r.name))
	}
	return ddl("DROP INDEX %s%s", index, g.maybe(3, "CASCADE"))
}

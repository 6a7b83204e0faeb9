package schemas

import (
	"slices"
	"strings"
)

func (g *generator) constraintName(t *relation) string {
	return g.newName("k", each(t.constraints, func(k constraint) string { return k.name })...)
}

func (g *generator) addCheck() step {
	t := g.table()
	return ddl("ALTER TABLE %s ADD CONSTRAINT %s CHECK (%s)%s", t.name, g.constraintName(t), g.lenientCondition(t.columns), g.maybe(3, "NOT VALID"))
}

func (g *generator) deferral() string {
	return g.choose("", "", "", " DEFERRABLE", " DEFERRABLE INITIALLY DEFERRED")
}

func (g *generator) addKey() step {
	t := g.table()
	kind := g.choose("UNIQUE", "UNIQUE", "UNIQUE NULLS NOT DISTINCT", "PRIMARY KEY")
	return ddl("ALTER TABLE %s ADD %s (%s)%s", t.name, kind, list(some(g, t.columns, 2), nameOf), g.deferral())
}

func (g *generator) addForeignKey() step {
	child, parent := g.table(), g.table()
	// PostgreSQL takes a table to be in use if its key leads to one of its own partitions.
	require(child == parent || g.schema.rootOf(child) != g.schema.rootOf(parent))
	key := pick(g, parent.keys())
	referring := each(key.columns, func(name string) string {
		return pick(g, child.ordinaryColumns().ofFamily(parent.column(name).typ)).name
	})
	return ddl("ALTER TABLE %s ADD FOREIGN KEY (%s) %s%s", child.name, strings.Join(referring, ", "), g.references(parent, key), g.maybe(3, "NOT VALID"))
}

func (g *generator) references(parent *relation, key constraint) string {
	action := func() string {
		return g.choose("CASCADE", "CASCADE", "CASCADE", "SET NULL", "SET DEFAULT", "RESTRICT", "NO ACTION")
	}
	return sprintf("REFERENCES %s (%s)%s ON UPDATE %s ON DELETE %s%s",
		parent.name, strings.Join(key.columns, ", "), g.maybe(6, "MATCH FULL"), action(), action(), g.deferral())
}

// addReferringColumn gives a table's rows parents at once, so that later writes have something to cascade to.
func (g *generator) addReferringColumn() step {
	child, parent := g.table(), pick(g, g.schema.relationsOf("r"))
	require(len(child.columns) < 7 && parent.parent == "")
	key := pick(g, filter(parent.keys(), func(k constraint) bool { return slices.Equal(k.columns, []string{"id"}) }))
	name := g.newName("c", each(child.columns, nameOf)...)
	return ddl("ALTER TABLE %s ADD %s int4 %s; UPDATE %[1]s AS child SET %[2]s = (SELECT max(id) FROM %[4]s WHERE id <= child.id %% 8)",
		child.name, name, g.references(parent, key), parent.name)
}

func (g *generator) alterConstraint() step {
	t := g.table()
	k := pick(g, t.constraints)
	switch g.IntN(5) {
	case 0:
		return neutralDDL("ALTER TABLE %s RENAME CONSTRAINT %s TO %s", t.name, k.name, g.constraintName(t))
	case 1:
		return neutralDDL("ALTER TABLE %s VALIDATE CONSTRAINT %s", t.name, k.name)
	case 2:
		k = pick(g, filter(t.constraints, func(k constraint) bool { return k.kind == "f" }))
		return ddl("ALTER TABLE %s ALTER CONSTRAINT %s %s", t.name, k.name,
			g.choose("DEFERRABLE", "NOT DEFERRABLE", "DEFERRABLE INITIALLY DEFERRED", "ENFORCED"))
	}
	return ddl("ALTER TABLE %s DROP CONSTRAINT %s%s", t.name, k.name, g.maybe(2, "CASCADE"))
}

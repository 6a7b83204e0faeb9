package schemas

func (g *generator) newTypeName(prefix string) string {
	return g.newName(prefix, each(g.schema.types, func(t *userType) string { return t.name })...)
}

func (g *generator) createType() step {
	require(len(g.schema.types) < 6)
	switch g.IntN(4) {
	case 0:
		return neutralDDL("CREATE TYPE %s.%s AS ENUM ('l1', 'l2', 'l3')", g.namespace(), g.newTypeName("e"))
	case 1:
		return neutralDDL("CREATE TYPE %s.%s AS (a1 int4, a2 int4)", g.namespace(), g.newTypeName("r"))
	}
	base := g.columnType()
	over := g.schema.userType(base)
	require(over == nil || over.kind != "e") // PostgreSQL finds no operators for a domain over an enum.
	return neutralDDL("CREATE DOMAIN %s.%s AS %s%s%s CHECK (%s)", g.namespace(), g.newTypeName("d"), base,
		g.maybe(3, "DEFAULT "+g.constant(base)), g.maybe(6, "NOT NULL"), g.domainCheck(base))
}

func (g *generator) domainCheck(base string) string {
	return g.lenientCondition(scope{{name: "VALUE", typ: g.schema.underlying(base)}})
}

func (g *generator) alterDomain() step {
	d := pick(g, g.schema.typesOf("d"))
	var action string
	switch g.IntN(7) {
	case 0:
		action = g.choose("SET NOT NULL", "DROP NOT NULL")
	case 1:
		action = g.choose("DROP DEFAULT", "SET DEFAULT "+g.constant(d.base))
	case 2:
		action = "DROP CONSTRAINT " + pick(g, d.members)
	case 3:
		action = "VALIDATE CONSTRAINT " + pick(g, d.members)
	case 4:
		action = sprintf("RENAME CONSTRAINT %s TO %s", pick(g, d.members), g.newName("k", d.members...))
	default:
		action = sprintf("ADD CHECK (%s)%s", g.domainCheck(d.base), g.maybe(3, "NOT VALID"))
	}
	return ddl("ALTER DOMAIN %s %s", d.name, action)
}

func (g *generator) alterType() step {
	t := pick(g, g.schema.typesOf("ec"))
	member := pick(g, t.members)
	if t.kind == "e" {
		label := g.newName("l", t.members...)
		if g.oneIn(2) {
			return ddl("ALTER TYPE %s RENAME VALUE '%s' TO '%s'", t.name, member, label)
		}
		return neutralDDL("ALTER TYPE %s ADD VALUE '%s' %s '%s'", t.name, label, g.choose("BEFORE", "AFTER"), member)
	}
	attribute := g.newName("a", t.members...)
	switch g.IntN(4) {
	case 0:
		return ddl("ALTER TYPE %s ADD ATTRIBUTE %s int4", t.name, attribute)
	case 1:
		require(len(t.members) > 1)
		return ddl("ALTER TYPE %s DROP ATTRIBUTE %s", t.name, member)
	}
	return neutralDDL("ALTER TYPE %s RENAME ATTRIBUTE %s TO %s", t.name, member, attribute)
}

func (g *generator) renameType() step {
	t := pick(g, g.schema.types)
	return neutralDDL("ALTER TYPE %s %s", t.name, g.renameOrMove(g.newTypeName(unqualified(t.name)[:1])))
}

func (g *generator) dropTypeOrRoutine() step {
	if g.oneIn(2) {
		return ddl("DROP TYPE %s%s", pick(g, g.schema.types).name, g.maybe(2, "CASCADE"))
	}
	f := pick(g, g.schema.routines)
	return ddl("DROP ROUTINE %s(%s)%s", f.name, f.parameter, g.maybe(2, "CASCADE"))
}

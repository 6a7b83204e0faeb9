package schemas

import (
	"slices"
	"strings"
)

// maxTables keeps the writes of an episode on few enough tables to fill them.
const maxTables = 5

func (g *generator) table() *relation { return pick(g, g.schema.relationsOf("rp")) }

// ordinaryColumns are all but id, which no step drops, renames or retypes.
func (r *relation) ordinaryColumns() scope {
	return filter(r.columns, func(c column) bool { return c.name != "id" })
}

func (g *generator) requireRoomForTable() {
	roots := filter(g.schema.relationsOf("rp"), func(r *relation) bool { return r.parent == "" })
	require(len(roots) < maxTables)
}

// newColumns writes the definitions of a new table's columns.
func (g *generator) newColumns() (definitions []string, columns scope) {
	definitions, columns = []string{"id int4"}, scope{{name: "id", typ: "int4"}}
	for range 2 + g.IntN(3) {
		definition, c := g.newColumn(columns)
		definitions = append(definitions, definition)
		columns = append(columns, c)
	}
	return definitions, columns
}

func (g *generator) newColumn(others scope) (definition string, c column) {
	typ := g.columnType()
	c = column{name: g.newName("c", each(others, nameOf)...), typ: g.schema.underlying(typ)}
	definition = c.name + " " + typ
	switch g.IntN(10) {
	case 0:
		c.computed = true
		inputs := filter(others, func(c column) bool { return !c.computed })
		definition += sprintf(" GENERATED ALWAYS AS (%s) %s", g.expression(typ, inputs, 2), g.choose("STORED", "STORED", "STORED", "VIRTUAL"))
	case 1, 2, 3:
		definition += sprintf(" DEFAULT (%s)", g.expression(typ, nil, 0))
	case 4:
		if f := g.functionReturning(family(c.typ)); f != nil {
			definition += sprintf(" DEFAULT %s(%s)", g.spelling(f.name), g.constant(f.parameter))
		}
	}
	definition += g.maybe(10, "NOT NULL")
	definition += g.maybe(10, sprintf("CHECK (%s)", g.lenientCondition(scope{c})))
	return definition, c
}

func (g *generator) createTable() step {
	g.requireRoomForTable()
	definitions, columns := g.newColumns()
	key, partitioning := "id", ""
	if g.oneIn(3) {
		by := pick(g, columns)
		partitioning = sprintf(" PARTITION BY %s (%s)", g.choose("RANGE", "LIST", "HASH"), by.name)
		if by.name != "id" {
			key += ", " + by.name
		}
	}
	if !g.oneIn(4) {
		definitions = append(definitions, sprintf("%s (%s)%s", g.choose("PRIMARY KEY", "PRIMARY KEY", "UNIQUE"), key, g.maybe(12, "DEFERRABLE")))
	}
	if partitioning == "" && g.oneIn(4) {
		definitions = append(definitions, sprintf("UNIQUE (%s)", pick(g, columns[1:]).name))
	}
	return ddl("CREATE TABLE %s.%s (%s)%s", g.namespace(), g.newRelationName("t"), strings.Join(definitions, ", "), partitioning)
}

func (g *generator) copyTable() step {
	g.requireRoomForTable()
	name := g.namespace() + "." + g.newRelationName("t")
	source := g.table()
	if g.oneIn(3) {
		return ddl("CREATE TABLE %s AS TABLE %s", name, source.name)
	}
	included := g.choose("ALL", "ALL", "DEFAULTS", "CONSTRAINTS", "INDEXES", "GENERATED", "ALL EXCLUDING INDEXES")
	return ddl("CREATE TABLE %s (LIKE %s INCLUDING %s)", name, source.name, included)
}

func (g *generator) addColumn() step {
	t := g.table()
	require(len(t.columns) < 7)
	definition, _ := g.newColumn(t.columns)
	return ddl("ALTER TABLE %s ADD %s", t.name, definition)
}

func (g *generator) dropColumn() step {
	t := g.table()
	require(len(t.columns) > 2)
	return ddl("ALTER TABLE %s DROP %s%s", t.name, pick(g, t.ordinaryColumns()).name, g.maybe(2, "CASCADE"))
}

func (g *generator) alterColumn() step {
	t := g.table()
	c := pick(g, t.ordinaryColumns())
	var action string
	switch g.IntN(8) {
	case 0:
		action = g.choose("SET NOT NULL", "DROP NOT NULL")
	case 1:
		action = "DROP DEFAULT"
	case 2, 3:
		action = "SET DEFAULT " + g.expression(c.typ, nil, 0)
	case 4:
		require(t.parent == "") // On a partition, PostgreSQL 18 loses the constraints that the column inherits.
		c = pick(g, filter(t.columns, func(c column) bool { return c.computed }))
		action = g.choose("DROP EXPRESSION", sprintf("SET EXPRESSION AS (%s)", g.expression(c.typ, t.columns, 2)))
	case 5:
		action = "TYPE " + g.typeOfFamily(c.typ)
	default:
		typ := g.columnType()
		action = sprintf("TYPE %s USING %s", typ, g.expression(typ, t.columns, 1))
	}
	// With a new type, PostgreSQL drops the partitions' indexes and makes up other names for them.
	// Ours keep their names, and the twin tables cover this case.
	hasOtherIndex := slices.ContainsFunc(t.indexes, func(name string) bool { return !strings.HasSuffix(name, "_pkey") })
	require(!strings.HasPrefix(action, "TYPE") || t.kind != "p" || !hasOtherIndex)
	return ddl("ALTER TABLE %s ALTER %s %s", t.name, c.name, action)
}

// typeOfFamily picks a type or a domain that takes the values of a type.
func (g *generator) typeOfFamily(typ string) string {
	all := slices.Concat(builtinTypes, each(g.schema.types, func(t *userType) string { return t.name }))
	return pick(g, filter(all, func(other string) bool { return family(g.schema.underlying(other)) == family(typ) }))
}

func (g *generator) renameColumn() step {
	r := pick(g, g.schema.relationsOf("rpvm"))
	return neutralDDL("ALTER TABLE %s RENAME %s TO %s", r.name, pick(g, r.ordinaryColumns()).name, g.newName("c", each(r.columns, nameOf)...))
}

var relationKeywords = map[string]string{"r": "TABLE", "p": "TABLE", "v": "VIEW", "m": "MATERIALIZED VIEW"}

func (g *generator) renameRelation() step {
	r := pick(g, g.schema.relationsOf("rpvm"))
	return neutralDDL("ALTER %s %s %s", relationKeywords[r.kind], r.name, g.renameOrMove(g.newRelationName(unqualified(r.name)[:1])))
}

func (g *generator) renameOrMove(newName string) string {
	if g.oneIn(3) {
		return "SET SCHEMA " + g.choose("public", "other")
	}
	return "RENAME TO " + newName
}

func (g *generator) dropRelation() step {
	r := pick(g, g.schema.relationsOf("rpvm"))
	return ddl("DROP %s %s%s", relationKeywords[r.kind], r.name, g.maybe(2, "CASCADE"))
}

package schemas

import (
	"slices"
	"strings"
)

func (g *generator) partitionsOf(parent *relation) []*relation {
	return filter(g.schema.relations, func(r *relation) bool { return r.parent == parent.name })
}

func (g *generator) bound(parent *relation) string {
	strategy, key, _ := strings.Cut(parent.partitionKey, " ")
	typ := parent.column(strings.Trim(key, "()")).typ
	switch {
	case strategy == "HASH":
		modulus := pick(g, []int{2, 2, 2, 4})
		return sprintf("FOR VALUES WITH (MODULUS %d, REMAINDER %d)", modulus, g.IntN(modulus))
	case g.oneIn(3):
		return "DEFAULT"
	case strategy == "LIST":
		return sprintf("FOR VALUES IN (%s, %s)", g.value(typ), g.constant(typ))
	}
	return sprintf("FOR VALUES FROM (%s) TO (%s)", g.choose("MINVALUE", g.constant(typ)), g.choose("MAXVALUE", g.constant(typ)))
}

func (g *generator) createPartition() step {
	parent := pick(g, g.schema.relationsOf("p"))
	require(len(g.partitionsOf(parent)) < 3)
	subpartitioning := g.maybe(10, sprintf("PARTITION BY %s (id)", g.choose("RANGE", "LIST", "HASH")))
	return ddl("CREATE TABLE %s.%s PARTITION OF %s %s%s", g.namespace(), g.uniqueName("p"), parent.name, g.bound(parent), subpartitioning)
}

// attachOrDetach attaches the tables that were partitions once, and any that has the right columns.
func (g *generator) attachOrDetach() step {
	parent := pick(g, g.schema.relationsOf("p"))
	if g.oneIn(2) {
		partition := pick(g, g.partitionsOf(parent))
		require(!g.hasReferringPartition(partition))
		return ddl("ALTER TABLE %s DETACH PARTITION %s", parent.name, partition.name)
	}
	candidates := filter(g.schema.relationsOf("rp"), func(r *relation) bool {
		return r != parent && r.parent == "" && len(r.columns) == len(parent.columns)
	})
	return ddl("ALTER TABLE %s ATTACH PARTITION %s %s", parent.name, pick(g, candidates).name, g.bound(parent))
}

// hasReferringPartition reports whether any partition has a foreign key to a table. PostgreSQL 18
// silently drops such a key, if inherited, when it detaches the table that is referred to.
func (g *generator) hasReferringPartition(table *relation) bool {
	refers := func(k constraint) bool { return unqualified(k.references) == unqualified(table.name) }
	return slices.ContainsFunc(g.schema.relations, func(r *relation) bool { return r.parent != "" && slices.ContainsFunc(r.constraints, refers) })
}

// createTwinTable makes a plain table in the reference. The subject's is partitioned by id, and
// has a place for every row. Its partitions are in a schema that the generator does not see.
func (g *generator) createTwinTable() step {
	g.requireRoomForTable()
	definitions, _ := g.newColumns()
	if g.oneIn(2) {
		definitions = append(definitions, "PRIMARY KEY (id)")
	}
	name := g.namespace() + "." + g.newRelationName("t")
	s := ddl("CREATE TABLE %s (%s)", name, strings.Join(definitions, ", "))
	s.subjectSQL = s.sql + g.partitionFully(name, 2)
	return s
}

// partitionFully writes a PARTITION BY clause, and the statements that create the partitions.
func (g *generator) partitionFully(parent string, levels int) string {
	low, high := g.IntN(8), 8+g.IntN(30)
	strategy := g.choose("RANGE", "LIST", "HASH")
	bounds := map[string][]string{
		"RANGE": {sprintf("FOR VALUES FROM (MINVALUE) TO (%d)", low), sprintf("FOR VALUES FROM (%d) TO (%d)", low, high), "DEFAULT"},
		"LIST":  {sprintf("FOR VALUES IN (%d, %d, NULL)", low, high), sprintf("FOR VALUES IN (%d, %d)", low-1, high+1), "DEFAULT"},
		"HASH": {"FOR VALUES WITH (MODULUS 2, REMAINDER 0)", "FOR VALUES WITH (MODULUS 4, REMAINDER 1)",
			"FOR VALUES WITH (MODULUS 4, REMAINDER 3)"},
	}[strategy]
	text := sprintf(" PARTITION BY %s (id)", strategy)
	for _, bound := range bounds {
		name := "fixed." + g.uniqueName("p")
		text += sprintf("; CREATE TABLE %s PARTITION OF %s %s", name, parent, bound)
		if levels > 1 && g.oneIn(4) {
			text += g.partitionFully(name, levels-1)
		}
	}
	return text
}

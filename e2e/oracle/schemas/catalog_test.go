package schemas

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// schema is what the generator knows of a database. All names of schema objects are qualified.
type schema struct {
	relations []*relation
	types     []*userType
	routines  []*routine
}

type relation struct {
	name string
	// kind is pg_class.relkind: r, p, v or m, or S for a sequence.
	kind string
	// parent is the table that a partition belongs to. partitionKey is as pg_get_partkeydef gives it.
	parent, partitionKey string
	columns              []column
	constraints          []constraint
	indexes, triggers    []string
}

type column struct {
	name string
	// typ is the column's type, or for a domain the type underneath.
	typ string
	// computed columns take no value but DEFAULT.
	computed bool
}

type constraint struct {
	name, kind string
	columns    []string
	// references is the parent of a foreign key, named as the search path needs.
	references string
}

type userType struct {
	name string
	// kind is pg_type.typtype: d, e or c.
	kind string
	// base is the type under a domain.
	base string
	// members are a domain's constraints, an enum's labels or a composite type's attributes.
	members []string
}

type routine struct {
	name, parameter, result string
	// kind is pg_proc.prokind, and volatility is provolatile.
	kind, volatility string
}

const generatedSchemas = `n.nspname IN ('public', 'other')`

// catalogQueries read the schema. Both servers must give the same rows, so they also select what
// the generator does not need.
var catalogQueries = []string{
	`SELECT n.nspname || '.' || c.relname, c.relkind, pn.nspname || '.' || p.relname, pg_get_partkeydef(c.oid),
		pg_get_expr(c.relpartbound, c.oid), c.reloptions
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_inherits i ON i.inhrelid = c.oid
		LEFT JOIN pg_class p ON p.oid = i.inhparent LEFT JOIN pg_namespace pn ON pn.oid = p.relnamespace
	WHERE c.relkind IN ('r', 'p', 'v', 'm', 'S') AND ` + generatedSchemas + ` ORDER BY 1`,

	`SELECT n.nspname || '.' || c.relname, a.attname, tn.nspname || '.' || t.typname, a.attgenerated <> '' OR a.attidentity = 'a',
		format_type(a.atttypid, a.atttypmod), a.attnotnull, a.atthasdef, a.attidentity, a.attgenerated
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
		JOIN pg_type t ON t.oid = a.atttypid JOIN pg_namespace tn ON tn.oid = t.typnamespace
	WHERE c.relkind IN ('r', 'p', 'v', 'm', 'c') AND a.attnum > 0 AND NOT a.attisdropped AND ` + generatedSchemas + ` ORDER BY 1, a.attnum`,

	`SELECT n.nspname || '.' || c.relname, k.conname, k.contype,
		(SELECT string_agg(a.attname, ' ' ORDER BY array_position(k.conkey, a.attnum)) FROM pg_attribute a
		WHERE a.attrelid = c.oid AND a.attnum = ANY (k.conkey)),
		k.convalidated, k.condeferrable, k.condeferred, k.confupdtype, k.confdeltype, k.confmatchtype, k.confrelid::regclass::text
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_constraint k ON k.conrelid = c.oid
	WHERE ` + generatedSchemas + ` ORDER BY 1, 2`,

	`SELECT n.nspname || '.' || c.relname, n.nspname || '.' || x.relname, i.indisunique, i.indisvalid, i.indpred IS NULL, i.indnatts
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_index i ON i.indrelid = c.oid JOIN pg_class x ON x.oid = i.indexrelid
	WHERE ` + generatedSchemas + ` ORDER BY 1, 2`,

	`SELECT n.nspname || '.' || c.relname, t.tgname, t.tgenabled, t.tgtype
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_trigger t ON t.tgrelid = c.oid
	WHERE NOT t.tgisinternal AND ` + generatedSchemas + ` ORDER BY 1, 2`,

	`SELECT n.nspname || '.' || t.typname, t.typtype, bn.nspname || '.' || b.typname,
		concat((SELECT string_agg(conname, ' ' ORDER BY conname) FROM pg_constraint WHERE contypid = t.oid),
			(SELECT string_agg(enumlabel, ' ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid)),
		t.typnotnull, t.typdefault IS NULL
	FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace LEFT JOIN pg_class c ON c.oid = t.typrelid
		LEFT JOIN pg_type b ON b.oid = t.typbasetype LEFT JOIN pg_namespace bn ON bn.oid = b.typnamespace
	WHERE (t.typtype IN ('d', 'e') OR c.relkind = 'c') AND ` + generatedSchemas + ` ORDER BY 1`,

	`SELECT n.nspname || '.' || p.proname, an.nspname || '.' || a.typname, rn.nspname || '.' || r.typname, p.prokind, p.provolatile
	FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
		JOIN pg_type a ON a.oid = p.proargtypes[0] JOIN pg_namespace an ON an.oid = a.typnamespace
		JOIN pg_type r ON r.oid = p.prorettype JOIN pg_namespace rn ON rn.oid = r.typnamespace
	WHERE ` + generatedSchemas + ` ORDER BY 1, 2`,
}

// parseSchema builds a schema from the answers to catalogQueries.
func parseSchema(answers []postgres.Outcome) *schema {
	relations, columns, constraints, indexes, triggers, types, routines := answers[0], answers[1], answers[2], answers[3], answers[4], answers[5], answers[6]
	s := &schema{}
	for _, row := range types.Values {
		s.types = append(s.types, &userType{name: row[0], kind: row[1], base: typeName(row[2]), members: strings.Fields(row[3])})
	}
	for _, row := range relations.Values {
		s.relations = append(s.relations, &relation{name: row[0], kind: row[1], parent: orEmpty(row[2]), partitionKey: orEmpty(row[3])})
	}
	for _, row := range columns.Values {
		if r := s.relation(row[0]); r != nil {
			r.columns = append(r.columns, column{name: row[1], typ: s.underlying(typeName(row[2])), computed: row[3] == "t"})
		} else {
			composite := s.userType(row[0])
			composite.members = append(composite.members, row[1])
		}
	}
	for _, row := range constraints.Values {
		r := s.relation(row[0])
		r.constraints = append(r.constraints, constraint{name: row[1], kind: row[2], columns: strings.Fields(orEmpty(row[3])), references: row[10]})
	}
	for _, row := range indexes.Values {
		r := s.relation(row[0])
		r.indexes = append(r.indexes, row[1])
	}
	for _, row := range triggers.Values {
		r := s.relation(row[0])
		r.triggers = append(r.triggers, row[1])
	}
	for _, row := range routines.Values {
		s.routines = append(s.routines, &routine{name: row[0], parameter: typeName(row[1]), result: typeName(row[2]), kind: row[3], volatility: row[4]})
	}
	return s
}

func orEmpty(value string) string {
	if value == "NULL" {
		return ""
	}
	return value
}

func typeName(qualified string) string { return strings.TrimPrefix(qualified, "pg_catalog.") }

func unqualified(name string) string { return name[strings.IndexByte(name, '.')+1:] }

func (s *schema) relation(name string) *relation {
	return find(s.relations, func(r *relation) bool { return r.name == name })
}

func (s *schema) userType(name string) *userType {
	return find(s.types, func(t *userType) bool { return t.name == name })
}

func (s *schema) rootOf(r *relation) *relation {
	if r.parent == "" {
		return r
	}
	return s.rootOf(s.relation(r.parent))
}

// underlying looks through domains.
func (s *schema) underlying(typ string) string {
	if t := s.userType(typ); t != nil && t.kind == "d" {
		return s.underlying(t.base)
	}
	return typ
}

// relationsOf returns the relations whose kind is among the given letters.
func (s *schema) relationsOf(kinds string) []*relation {
	return filter(s.relations, func(r *relation) bool { return strings.Contains(kinds, r.kind) })
}

func (s *schema) typesOf(kinds string) []*userType {
	return filter(s.types, func(t *userType) bool { return strings.Contains(kinds, t.kind) })
}

// scans returns queries that read all the data.
func (s *schema) scans() []string {
	queries := []string{"TABLE fixed.audit"}
	for _, r := range s.relationsOf("rpvm") {
		queries = append(queries, "TABLE "+r.name)
	}
	return queries
}

func (r *relation) column(name string) column {
	return find(r.columns, func(c column) bool { return c.name == name })
}

// keys returns the primary and unique keys.
func (r *relation) keys() []constraint {
	return filter(r.constraints, func(k constraint) bool { return k.kind == "p" || k.kind == "u" })
}

// find returns the first item that matches, or the zero value.
func find[T any](items []T, matches func(T) bool) (found T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return found
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

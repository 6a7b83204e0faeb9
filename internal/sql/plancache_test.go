package sql_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/testcluster"
)

const planSchema = `
	CREATE SCHEMA first;
	CREATE TYPE mood AS ENUM ('sad');
	CREATE DOMAIN positive AS int CHECK (VALUE > 0);
	CREATE TABLE t (a positive, m mood, at timestamptz);
	CREATE TABLE p (a int) PARTITION BY LIST (a);
	CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
	CREATE VIEW v AS SELECT * FROM t;
	CREATE FUNCTION f(numeric) RETURNS int LANGUAGE sql AS 'SELECT 1';
	CREATE TABLE other (a int)`

func runOrFail(t *testing.T, conn *pgconn.PgConn, query string) {
	t.Helper()
	if output := sqltest.Run(t.Context(), conn, query); strings.Contains(output, "ERROR") {
		t.Fatalf("%s: %s", query, output)
	}
}

func plansMade(t *testing.T, registry *prometheus.Registry) float64 {
	t.Helper()
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == "quorate_sql_plan_cache_misses_total" {
			return family.GetMetric()[0].GetCounter().GetValue()
		}
	}
	t.Fatal("plans are not counted")
	return 0
}

// One session plans a query. Another changes something, and then runs the same text.
func TestWhatMakesANewPlan(t *testing.T) {
	const query = "SELECT f(v.a), timestamptz '2020-01-01' FROM v, p WHERE m = 'sad'"
	for _, c := range []struct {
		change string
		plans  float64
	}{
		{"SELECT", 0},
		{"CREATE TEMP TABLE scratch (a int)", 0},
		{"CREATE TABLE new (m mood); DROP TABLE new", 0},
		{"ALTER TABLE other ADD b int; CREATE INDEX ON other (b)", 0},
		{"CREATE VIEW above AS SELECT * FROM v", 0},
		{"CREATE FUNCTION g(int) RETURNS int LANGUAGE sql AS 'SELECT 1'", 0},
		{"CREATE TABLE first.v (a int, m mood)", 0},
		{"SET search_path = first, public", 0},
		{"CREATE ROLE someone SUPERUSER; SET ROLE someone", 0},
		{"BEGIN; CREATE TABLE uncommitted (a int)", 0},
		{"BEGIN; ALTER TABLE t ADD b int; ROLLBACK", 0},
		{"SET extra_float_digits = 0", 0},

		{"SET timezone = 'Asia/Tokyo'", 1},
		{"CREATE INDEX ON t (a)", 1},
		{"BEGIN; ALTER TABLE t ADD b int", 1},
		{"ALTER TYPE mood ADD VALUE 'glad'", 1},
		{"ALTER DOMAIN positive SET NOT NULL", 1},
		{"CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)", 1},
		{"CREATE INDEX ON p1 (a)", 1},
		{"CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT 2'", 1},
		{"CREATE TEMP TABLE p (a int)", 1},
		{"CREATE TABLE first.v (a int, m mood); SET search_path = first, public", 1},
	} {
		t.Run(c.change, func(t *testing.T) {
			engine := sqltest.NewEngine(t, testcluster.Single(t))
			registry := prometheus.NewRegistry()
			registry.MustRegister(engine.Collectors()...)
			url := sqltest.ServeEngine(t, engine, pgwire.Options{})
			first, second := sqltest.Connect(t, url), sqltest.Connect(t, url)
			runOrFail(t, first, planSchema)
			runOrFail(t, first, query)
			runOrFail(t, second, c.change)
			before := plansMade(t, registry)
			runOrFail(t, second, query)
			runOrFail(t, second, query)
			if made := plansMade(t, registry) - before; made != c.plans {
				t.Errorf("made %v plans, want %v", made, c.plans)
			}
		})
	}
}

func TestDescriptorsAreDecodedOnce(t *testing.T) {
	member := testcluster.Single(t)
	conn := sqltest.Connect(t, sqltest.Serve(t, member, pgwire.Options{}))
	runOrFail(t, conn, planSchema)
	c := catalog.NewCache(member.Txns, member.Node.Memory()).Open(&catalog.Database{Object: catalog.Object{ID: catalog.DefaultDatabase}})
	table := func() *catalog.Table {
		tx := member.Txns.Begin()
		defer tx.Rollback()
		if err := c.Use(tx.Latest()); err != nil {
			t.Fatal(err)
		}
		found, err := c.Names.Relation(syntax.Name{Name: "t"})
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	before := table()
	runOrFail(t, conn, "CREATE TEMP TABLE scratch (m mood); ALTER TABLE other ADD b int")
	if table() != before {
		t.Error("DDL on other objects had the table decoded again")
	}
	runOrFail(t, conn, "ALTER TYPE mood ADD VALUE 'glad'")
	if labels := table().Columns[1].Type.Labels; len(labels) != 2 {
		t.Errorf("the column's type has the labels %v", labels)
	}
}

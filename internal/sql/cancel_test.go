package sql_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// TestCancel runs statements that would each spend minutes in one call, or in binding or planning, and lets
// statement_timeout end them. The bound is loose, for a busy machine: e2e/resilience/greedy holds them to a second.
func TestCancel(t *testing.T) {
	const (
		timeout = 100 * time.Millisecond
		bound   = 10 * time.Second
		huge    = "(repeat('7', 130000) || '.1')::numeric"
		setup   = `create extension hstore; create extension citext; create extension unaccent;
			 create table t (a int primary key, b int);
			create table v as select jsonb_agg(g) list, jsonb_object_agg(g, g) object, array_agg(g::text) texts,
				hstore(array_agg(g::text), array_agg(g::text)) pairs from generate_series(1, 100000) g`
		deepJSON = `(repeat('[', 990) || '"' || repeat('a', 10000000) || '"' || repeat(']', 990))`
	)
	cases := map[string]string{
		"numeric input":   "select ('{' || repeat('1e131000,', 3000) || '1}')::numeric[]",
		"numeric output":  "select array_fill(" + huge + ", '{1500}')::text",
		"numeric casts":   "select array_fill(('0.' || repeat('3', 16000))::numeric, '{30000}')::float8[]",
		"numeric to JSON": "select to_json(array_fill(" + huge + ", '{1500}'))",
		"numeric powers":  "select sum(power(('9.' || repeat('3', 16000))::numeric, 4100.5 - g)) from generate_series(1, 3000) g",
		"jsonb input":     "select ('[' || repeat('1e131000,', 1500) || '1]')::jsonb",
		"jsonb @>":        "select list @> list from v",
		"jsonb ?&":        "select object ?& texts from v",
		"json path":       "select " + deepJSON + "::json #> array_fill('0'::text, '{990}')",
		"json nulls":      "select json_strip_nulls(" + deepJSON + "::json)",
		"hstore ->":       "select pairs -> texts from v",
		"array_position":  "select array_position(array_fill('b'::citext, '{100000}'), repeat('a', 1000000)::citext)",
		"array_remove":    "select array_remove(array_fill('b'::citext, '{1000000}'), repeat('a', 1000000)::citext)",
		"array @>":        "select array_fill('b'::citext, '{1000000}') @> array[repeat('a', 1000000)::citext]",
		"btrim":           "select btrim(repeat('é', 500000 + g), repeat('ü', 500000) || 'é') from generate_series(1, 10000) g",
		"translate":       "select translate(repeat('a', 500000 + g), repeat('b', 500000), '') from generate_series(1, 10000) g",
		"LIKE":            "select repeat('a', 3000000) like '%' || repeat('a_', 50000) || 'b%'",
		"regexp_replace":  "select regexp_replace(repeat('a', 10000000), 'a*b|a', 'x', 'g')",
		"wide classes":    "select count(*) from generate_series(1, 1000) g where 'a' ~ (repeat('[^a]', 20000) || g)",
		"unaccent":        "select unaccent(repeat('é', 50000000))",
		"a nested loop":   "select count(*) from generate_series(1, 100000) a, generate_series(1, 100000) b where a + b < 0",
		"parsing":         strings.Repeat("select 1 + 1;", 500000) + "a syntax error",
		"binding":         "select from t order by " + chain("a + {i}", ", ", 60000),
		"planning":        "select from t t0" + chain(", t t{i}", "", 990) + " where " + chain("t0.a + t{i}.a <> t{p}.b", " and ", 990),
		"COPY":            "copy (select generate_series(1, 1e12) offset 1e11) to stdout",
		"GRANT":           "grant select (" + chain("a", ",", 30000) + ") on t to " + chain("public", ",", 30000),
	}
	url, _ := sqltest.StartWithBudget(t, 4<<30)
	conn := sqltest.Connect(t, url)
	if got := sqlState(t, conn, setup+fmt.Sprint("; set statement_timeout = ", timeout.Milliseconds())); got != "ok" {
		t.Fatal(got)
	}
	for name, statement := range cases {
		t.Run(name, func(t *testing.T) {
			start := time.Now()
			got := sqlState(t, conn, statement)
			elapsed := time.Since(start)
			if got != "57014" || elapsed > bound {
				t.Errorf("got %s after %v, want a timeout", got, elapsed)
			}
		})
	}
}

// Work that has no place to poll is refused if it would take long.
func TestWorkThatCannotPollIsBounded(t *testing.T) {
	url, _ := sqltest.StartWithBudget(t, 4<<30)
	conn := sqltest.Connect(t, url)
	for statement, want := range map[string]string{
		"select to_char(now(), repeat('a', 40000))":                                      "54000",
		"select to_char(1, repeat('9', 40000))":                                          "54000",
		"select now() at time zone (repeat('a', 300) || '+1')":                           "22023",
		`select 'a' ~* repeat('[B-\U0001e000]', 20000)`:                                  "2201B",
		"select from generate_series(1, 2) g order by array_fill(1e131000 + g, '{100}')": "54000",
		"select distinct array_fill(1e131000 + g, '{100}') from generate_series(1, 2) g": "54000",
	} {
		if got := sqlState(t, conn, statement); got != want {
			t.Errorf("%s: got %s, want %s", statement, got, want)
		}
	}
}

package sql_test

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// nest wraps a text in itself so many times. The wrapper has a %s where it goes.
func nest(wrapper, innermost string, times int) string {
	before, after, _ := strings.Cut(wrapper, "%s")
	return strings.Repeat(before, times) + innermost + strings.Repeat(after, times)
}

// chain joins copies of a text, in which {i} counts from 1 and {p} is the number before.
func chain(link, separator string, count int) string {
	links := make([]string, count)
	for i := range links {
		links[i] = strings.NewReplacer("{i}", fmt.Sprint(i+1), "{p}", fmt.Sprint(i)).Replace(link)
	}
	return strings.Join(links, separator)
}

func sqlState(t *testing.T, conn *pgconn.PgConn, query string) string {
	t.Helper()
	_, err := conn.Exec(t.Context(), query).ReadAll()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	if err != nil {
		t.Fatal(err)
	}
	return "ok"
}

// viewsOver makes v1 to v150, each with the one before in the place of {v}, and then reads them all.
func viewsOver(body string) string {
	link := "create view v{i} as " + strings.ReplaceAll(body, "{v}", "v{p}") + ";"
	return "create view v0 as select 1 a;" + chain(link, "", 150) + "table v150"
}

func recursion(body string) string {
	return "create function f(n int) returns int language plpgsql as $$ begin " + body + " end $$; select f(1)"
}

// TestDepth runs under a limit on the real stack, so an estimate below half the truth ends the test's process.
func TestDepth(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(2 * cpu.MaxStackBytes))
	const tooDeep = "54001"
	const table = "create table t (a int primary key); insert into t values (1);"
	cases := []struct{ name, script, want string }{
		{"sum", "select " + nest("(%s + a)", "a", 1900) + " from (values (1)) v(a)", "ok"},
		{"long sum", table + "select a" + strings.Repeat(" + a", 3900) + " from t", "ok"},
		{"calls", table + "select " + nest("abs(%s)", "a", 3900) + " from t", "ok"},
		{"cases", table + "select " + nest("case when a = 1 then %s end", "a", 3900) + " from t", "ok"},
		{"subqueries", "select " + nest("(select %s)", "1", 1000), "ok"},
		{"derived tables", nest("select * from (%s) s", "select 1 a", 1000), "ok"},
		{"unions", "select 1" + strings.Repeat(" union all select 1", 1500), "ok"},
		{"a routine 500 deep", recursion("if n = 500 then return n; end if; return f(n + 1);"), "ok"},

		{"views of derived tables", viewsOver(nest("select a from (%s) s", "select a from {v}", 100)), tooDeep},
		{"views of expressions", viewsOver("select " + nest("abs(%s)", "(select a from {v})", 100) + " a"), tooDeep},
		{"views of subqueries", viewsOver("select " + nest("(select %s)", "(select a from {v})", 50) + " a"), tooDeep},
		{"views of EXISTS", viewsOver("select 1 a where " + nest("exists (select where %s)", "exists (table {v})", 50)), tooDeep},
		{"views of WITH", viewsOver(nest("with w as materialized (%s) table w", "table {v}", 50)), tooDeep},
		{"views of joins", viewsOver("select {v}.a from {v}" + chain(" left join v0 x{i} on true", "", 50)), tooDeep},
		{"views of FROM lists", viewsOver("select {v}.a from {v}" + chain(", v0 x{i}", "", 50)), tooDeep},
		{"views that double", viewsOver("select x.a from {v} x, {v} y"), tooDeep},
		{"views that double without columns", "create view d0 as select;" +
			chain("create view d{i} as select from d{p} x, d{p} y;", "", 40) + "table d40", tooDeep},
		{"inlined WITH queries", "with w0 as (select 1 a)" + chain(", w{i} as (table w{p})", "", 10000) + " table w10000", tooDeep},
		{"materialized WITH queries", "with w0 as (select 1 a)" + chain(", w{i} as materialized (table w{p})", "", 10000) + " table w10000", tooDeep},
		{"BETWEEN", table + "select " + nest("(%s between false and true)", "(a = 1)", 100) + " from t", "ok"},

		{"a routine", recursion("return f(n + 1);"), tooDeep},
		{"a routine with a deep expression", recursion("return " + nest("abs(%s)", "f(n + 1)", 1000) + ";"), tooDeep},
		{"a routine with a deep query", recursion("return (" + nest("select * from (%s) s offset 0", "select f(n + 1)", 300) + ");"), tooDeep},
		{"a routine with deep blocks", recursion(nest("begin %s exception when division_by_zero then null; end;", "return f(n + 1);", 300)), tooDeep},
		{"a routine with deep loops", recursion(nest("for i in 1..1 loop %s end loop;", "return f(n + 1);", 300)), tooDeep},
		{"a routine with loops over queries", recursion(nest("for n in select 1 loop %s end loop;", "return f(n + 1);", 300)), tooDeep},
		{"EXECUTE", recursion("execute 'select f(1)';"), tooDeep},
		{"a SQL function", "create function f() returns int return 1; create or replace function f() returns int return f(); select f()", tooDeep},
		{"a trigger", table + `create function g() returns trigger language plpgsql as $$ begin insert into t values (new.a + 1); return new; end $$;
			create trigger g before insert on t for each row execute function g(); insert into t values (2)`, tooDeep},
		{"a domain that checks itself", "create domain d int; alter domain d add check (value::text::d > 0); select 1::d", tooDeep},
		{"a domain whose check has a literal of it", "create domain d int; alter domain d add check ('{1}'::d[] is null); select 1::d", "23514"},

		{"domains", "create domain d0 int;" + chain("create domain d{i} d{p};", "", 300), tooDeep},
		{"composite types", "create type c0 as (a int);" + chain("create type c{i} as (a c{p}[]);", "", 300), tooDeep},
		{"row types that grow from below", "create view c0 as select;" +
			chain("create view c{i} as select; create or replace view c{p} as select null::c{i}[] a;", "", 300), tooDeep},
		{"composite types that double", "create type c0 as (a int);" + chain("create type c{i} as (a c{p}, b c{p});", "", 40), tooDeep},
		{"records that double", nest("select row(a, a) a from (%s) s", "select 1 a", 40), tooDeep},
		{"a recursive query's records", "with recursive r(a) as (select row(1) union all select row(a) from r) select count(*) from r", tooDeep},
		{"a variable's records", "do $$ declare r record := row(1); begin loop select r as a into r; end loop; end $$", tooDeep},
	}
	url, _ := sqltest.StartWithBudget(t, 4<<30) // so that memory is not what runs out first
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if got := sqlState(t, sqltest.Connect(t, url), "begin;"+c.script+";rollback"); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

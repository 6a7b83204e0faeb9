-- Each kind of definition is shown and run, before and after all that it names is renamed.
create schema s;
> CREATE SCHEMA
create type mood as enum ('sad','ok','happy');
> CREATE TYPE
create type pair as (a int, b text, m mood);
> CREATE TYPE
create table t (id int primary key, x int, y text, v varchar(10), d date, ts timestamptz, p pair, arr int[], j jsonb, m mood);
> CREATE TABLE
create table u (id int, x bigint, z text);
> CREATE TABLE
insert into t values (1, 10, 'a', 'va', '2020-02-03', '2020-01-01 00:00+00', (1,'b','ok'), '{1,2}', '{"k":1}', 'ok');
> INSERT 0 1
insert into u values (1, 10, 'z'), (2, 20, 'zz');
> INSERT 0 2
create function f(int) returns int immutable language sql as 'select $1+1';
> CREATE FUNCTION
create function f(anyelement, b int default 3) returns text immutable language sql as 'select ''any''';
> CREATE FUNCTION
create function srf(int) returns setof pair begin atomic select $1, 'x', 'ok'::mood; end;
> CREATE FUNCTION
create function rec(out a int, out b text) language sql as $$select 1, 'x'$$;
> CREATE FUNCTION
create view v1 as select * from t;
> CREATE VIEW
create view v2 as select * from t join u using (id, x);
> CREATE VIEW
create view v3 as select * from t natural full join u;
> CREATE VIEW
create view v4 as select j.* from (t join u using (id, x)) j(a, b, c);
> CREATE VIEW
create view v5 as select (p).*, (t.p).m as mm, t as whole, to_json(row(t.*)) as r, f(x), f(y) as f1, f(y, b => 2) as f2 from t;
> CREATE VIEW
create view v6 as select x, count(*), sum(x) filter (where y in ('a','b')) from t where x between 1 and 20 and v in ('va','vb') and id in (x, 1, 2) group by 1 having count(*) > 0 order by 2 desc, x limit 5;
> CREATE VIEW
create view v7 as with recursive r(n) as (select 1 union all select n+1 from r where n < 3), q as (select * from u) select n, z from r, q order by n, z;
> CREATE VIEW
create view v8 as select * from srf(1) with ordinality, generate_series(1,2) g, rec() r(ra, rb), lateral (select g + 1 as h) l;
> CREATE VIEW
create view v9 as select id from t union select id from u order by 1;
> CREATE VIEW
create view v10 as values (1,'a'),(2,'b');
> CREATE VIEW
create view v11 as select id, y, rank() over w, sum(x) over (partition by m order by id rows between 1 preceding and current row) from t window w as (order by d);
> CREATE VIEW
create view v12 as select case m when 'ok' then 1 end, coalesce(v, 'x'), nullif(x, 1.5), arr[1], j->>'k' as k, j['k'] as kk, '(1,x,sad)'::pair as c, row(2,'y','happy')::pair as rp, array['ok'::mood] as am, '{sad}'::mood[] as am2, extract(year from d) as yr, int4range(1,3) @> x as r, '[1,4)'::int4range as rg, '(1,2)'::point as pt, concat('a', x) from t;
> CREATE VIEW
create view v13 as select y from t where exists (select 1 from u where u.id = t.id) and x = any (select x from u) and id not in (select 5) group by id;
> CREATE VIEW
create view v14 as select u.id, t.id as tid, t.tableoid::regclass::text = 'x' as q from t cross join u for update of t;
> CREATE VIEW
create view v15 as select relname from pg_class c where c.oid = 't'::regclass;
> CREATE VIEW
create view v16 as select k.id from t left join u using (id) as k;
> CREATE VIEW
create view v17 as select x, y, grouping(x, y) from t group by rollup (x, y) order by 3;
> CREATE VIEW
create view v18 as select distinct on (y) y as x, x as y from t order by y, 1;
> CREATE VIEW
create view v19 as select * from rows from (unnest(array[1,2]), generate_series(1,1)) q(a,b), json_to_record('{"a":1}') as r(a2 int);
> CREATE VIEW
create view v20 as select 1 as a, 'x' as b, null as c, -1 as d, 1.5 as e, 1e10 as f, true, interval '1' day as i, 'abc'::varchar(2) as vc, 3000000000 as big, now() > '2020-01-01' as n, b'01' as bits;
> CREATE VIEW
create view v21 as select * from (select 1 as a) x natural join (select 2 as b) y;
> CREATE VIEW
create function b1(n int, q pair) returns text begin atomic insert into u values (n, n, (q).b); update u set z = z || 'x' where id = n returning z; select z || q.b from u where id = n; end;
> CREATE FUNCTION
create function b2(x int) returns int return x + (select max(t.x) from t);
> CREATE FUNCTION
create procedure b3(int) begin atomic insert into t (id, p.a, arr[1]) values ($1, 2, 3) on conflict (id) do update set x = excluded.id, p.b = 'c' where t.x is null; delete from u using t where u.id = t.id + 100; merge into u using t on t.id = u.id when matched then update set z = t.y when not matched then insert values (t.id); end;
> CREATE PROCEDURE
create table c (a int check (a > 0 and f(a) < 100), b varchar(5) default 'x' check (b in ('x','y')), m mood default 'ok', g int generated always as (f(a) * 2) stored, s serial, d date default '2020-03-04', p pair default row(1,'a','ok'));
> CREATE TABLE
create index on c (f(a), lower(b)) where m <> 'sad';
> CREATE INDEX
create function tg() returns trigger language plpgsql as $$begin raise info 'fired'; return new; end$$;
> CREATE FUNCTION
create trigger g before update on t for each row when (old.x is distinct from new.x and new.m = 'ok' and old.* is not null) execute function tg();
> CREATE TRIGGER
create domain dom as text default 'q' check (value <> '' and f(length(value)) < 9);
> CREATE DOMAIN
select relname, pg_get_viewdef(oid, true) from pg_class where relname ~ '^v[0-9]' order by oid;
> relname:name | pg_get_viewdef:text
> v1 |  SELECT id,
>     x,
>     y,
>     v,
>     d,
>     ts,
>     p,
>     arr,
>     j,
>     m
>    FROM t;
> v2 |  SELECT t.id,
>     u.x,
>     t.y,
>     t.v,
>     t.d,
>     t.ts,
>     t.p,
>     t.arr,
>     t.j,
>     t.m,
>     u.z
>    FROM t
>      JOIN u USING (id, x);
> v3 |  SELECT id,
>     x,
>     t.y,
>     t.v,
>     t.d,
>     t.ts,
>     t.p,
>     t.arr,
>     t.j,
>     t.m,
>     u.z
>    FROM t
>      FULL JOIN u USING (id, x);
> v4 |  SELECT j.a,
>     j.b,
>     j.c,
>     j.v,
>     j.d,
>     j.ts,
>     j.p,
>     j.arr,
>     j.j,
>     j.m,
>     j.z
>    FROM (t t(a, b, y, v, d, ts, p, arr, j, m)
>      JOIN u u(a, b, z) USING (a, b)) j(a, b, c, v, d, ts, p, arr, j, m, z);
> v5 |  SELECT (p).a AS a,
>     (p).b AS b,
>     (p).m AS m,
>     (p).m AS mm,
>     t.*::t AS whole,
>     to_json(ROW(id, x, y, v, d, ts, p, arr, j, m)) AS r,
>     f(x) AS f,
>     f(y) AS f1,
>     f(y, b => 2) AS f2
>    FROM t;
> v6 |  SELECT x,
>     count(*) AS count,
>     sum(x) FILTER (WHERE y = ANY (ARRAY['a'::text, 'b'::text])) AS sum
>    FROM t
>   WHERE x >= 1 AND x <= 20 AND (v::text = ANY (ARRAY['va'::character varying, 'vb'::character varying]::text[])) AND ((id = ANY (ARRAY[1, 2])) OR id = x)
>   GROUP BY x
>  HAVING count(*) > 0
>   ORDER BY (count(*)) DESC, x
>  LIMIT 5;
> v7 |  WITH RECURSIVE r(n) AS (
>          SELECT 1 AS "?column?"
>         UNION ALL
>          SELECT r_1.n + 1
>            FROM r r_1
>           WHERE r_1.n < 3
>         ), q AS (
>          SELECT u.id,
>             u.x,
>             u.z
>            FROM u
>         )
>  SELECT r.n,
>     q.z
>    FROM r,
>     q
>   ORDER BY r.n, q.z;
> v8 |  SELECT srf.a,
>     srf.b,
>     srf.m,
>     srf.ordinality,
>     g.g,
>     r.ra,
>     r.rb,
>     l.h
>    FROM srf(1) WITH ORDINALITY srf(a, b, m, ordinality),
>     generate_series(1, 2) g(g),
>     rec() r(ra, rb),
>     LATERAL ( SELECT g.g + 1 AS h) l;
> v9 |  SELECT t.id
>    FROM t
> UNION
>  SELECT u.id
>    FROM u
>   ORDER BY 1;
> v10 |  VALUES (1,'a'::text), (2,'b'::text);
> v11 |  SELECT id,
>     y,
>     rank() OVER w AS rank,
>     sum(x) OVER (PARTITION BY m ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) AS sum
>    FROM t
>   WINDOW w AS (ORDER BY d);
> v12 |  SELECT
>         CASE m
>             WHEN 'ok'::mood THEN 1
>             ELSE NULL::integer
>         END AS "case",
>     COALESCE(v, 'x'::character varying) AS "coalesce",
>     NULLIF(x::numeric, 1.5) AS "nullif",
>     arr[1] AS arr,
>     j ->> 'k'::text AS k,
>     j['k'::text] AS kk,
>     '(1,x,sad)'::pair AS c,
>     ROW(2, 'y'::text, 'happy'::mood)::pair AS rp,
>     ARRAY['ok'::mood] AS am,
>     '{sad}'::mood[] AS am2,
>     EXTRACT(year FROM d) AS yr,
>     int4range(1, 3) @> x AS r,
>     '[1,4)'::int4range AS rg,
>     '(1,2)'::point AS pt,
>     concat('a', x) AS concat
>    FROM t;
> v13 |  SELECT y
>    FROM t
>   WHERE (EXISTS ( SELECT 1
>            FROM u
>           WHERE u.id = t.id)) AND (x IN ( SELECT u.x
>            FROM u)) AND NOT (id IN ( SELECT 5))
>   GROUP BY id;
> v14 |  SELECT u.id,
>     t.id AS tid,
>     t.tableoid::regclass::text = 'x'::text AS q
>    FROM t
>      CROSS JOIN u
>  FOR UPDATE OF t;
> v15 |  SELECT relname
>    FROM pg_class c
>   WHERE oid = 't'::regclass::oid;
> v16 |  SELECT t.id
>    FROM t
>      LEFT JOIN u USING (id) AS k;
> v17 |  SELECT x,
>     y,
>     GROUPING(x, y) AS "grouping"
>    FROM t
>   GROUP BY ROLLUP(x, y)
>   ORDER BY (GROUPING(x, y));
> v18 |  SELECT DISTINCT ON (t.x) y AS x,
>     x AS y
>    FROM t
>   ORDER BY t.x, t.y;
> v19 |  SELECT q.a,
>     q.b,
>     r.a2
>    FROM ROWS FROM(unnest(ARRAY[1, 2]), generate_series(1, 1)) q(a, b),
>     json_to_record('{"a":1}'::json) r(a2 integer);
> v20 |  SELECT 1 AS a,
>     'x'::text AS b,
>     NULL::text AS c,
>     '-1'::integer AS d,
>     1.5 AS e,
>     '10000000000'::numeric AS f,
>     true AS "?column?",
>     '1 day'::interval day AS i,
>     'abc'::character varying(2) AS vc,
>     '3000000000'::bigint AS big,
>     now() > '2020-01-01 00:00:00+00'::timestamp with time zone AS n,
>     '01'::"bit" AS bits;
> v21 |  SELECT x.a,
>     y.b
>    FROM ( SELECT 1 AS a) x
>      CROSS JOIN ( SELECT 2 AS b) y;
select pg_get_functiondef(oid) from pg_proc where proname ~ '^b[0-9]' order by oid;
> pg_get_functiondef:text
> CREATE OR REPLACE FUNCTION public.b1(n integer, q pair)
>  RETURNS text
>  LANGUAGE sql
> BEGIN ATOMIC
>  INSERT INTO u (id, x, z)
>    VALUES (b1.n, b1.n, (b1.q).b);
>  UPDATE u SET z = (u.z || 'x'::text)
>    WHERE (u.id = b1.n)
>    RETURNING u.z;
>  SELECT (u.z || (b1.q).b)
>     FROM u
>    WHERE (u.id = b1.n);
> END
>
> CREATE OR REPLACE FUNCTION public.b2(x integer)
>  RETURNS integer
>  LANGUAGE sql
> RETURN (x + (SELECT max(t.x) AS max FROM t))
>
> CREATE OR REPLACE PROCEDURE public.b3(IN integer)
>  LANGUAGE sql
> BEGIN ATOMIC
>  INSERT INTO t (id, p.a, arr[1])
>    VALUES ($1, 2, 3) ON CONFLICT(id) DO UPDATE SET x = excluded.id, p.b = 'c'::text
>    WHERE (t.x IS NULL);
>  DELETE FROM u
>     USING t
>    WHERE (u.id = (t.id + 100));
>  MERGE INTO u
>     USING t
>     ON (t.id = u.id)
>     WHEN MATCHED
>      THEN UPDATE SET z = t.y
>     WHEN NOT MATCHED
>      THEN INSERT (id)
>       VALUES (t.id);
> END
>
select pg_get_constraintdef(oid) from pg_constraint where contype = 'c' and oid > 16000 order by oid;
> pg_get_constraintdef:text
> CHECK (((a > 0) AND (f(a) < 100)))
> CHECK (((b)::text = ANY ((ARRAY['x'::character varying, 'y'::character varying])::text[])))
> CHECK (((VALUE <> ''::text) AND (f(length(VALUE)) < 9)))
select pg_get_expr(adbin, adrelid) from pg_attrdef order by adnum;
> pg_get_expr:text
> 'x'::character varying
> 'ok'::mood
> (f(a) * 2)
> nextval('c_s_seq'::regclass)
> '2020-03-04'::date
> ROW(1, 'a'::text, 'ok'::mood)
select indexdef from pg_indexes where tablename ~ '^c' and schemaname !~ '^pg';
> indexdef:text
> CREATE INDEX c_f_lower_idx ON public.c USING btree (f(a), lower((b)::text)) WHERE (m <> 'sad'::mood)
select pg_get_triggerdef(oid) from pg_trigger where tgname = 'g';
> pg_get_triggerdef:text
> CREATE TRIGGER g BEFORE UPDATE ON public.t FOR EACH ROW WHEN (((old.x IS DISTINCT FROM new.x) AND (new.m = 'ok'::mood) AND (old.* IS NOT NULL))) EXECUTE FUNCTION tg()
select typdefault from pg_type where typname = 'dom';
> typdefault:text
> 'q'::text
select * from v1 order by v1::text;
> id:int4 | x:int4 | y:text | v:varchar | d:date | ts:timestamptz | p:user-defined | arr:_int4 | j:jsonb | m:user-defined
> 1 | 10 | a | va | 2020-02-03 | 2020-01-01 00:00:00+00 | (1,b,ok) | {1,2} | {"k": 1} | ok
select * from v2 order by v2::text;
> id:int4 | x:int8 | y:text | v:varchar | d:date | ts:timestamptz | p:user-defined | arr:_int4 | j:jsonb | m:user-defined | z:text
> 1 | 10 | a | va | 2020-02-03 | 2020-01-01 00:00:00+00 | (1,b,ok) | {1,2} | {"k": 1} | ok | z
select * from v3 order by v3::text;
> id:int4 | x:int8 | y:text | v:varchar | d:date | ts:timestamptz | p:user-defined | arr:_int4 | j:jsonb | m:user-defined | z:text
> 1 | 10 | a | va | 2020-02-03 | 2020-01-01 00:00:00+00 | (1,b,ok) | {1,2} | {"k": 1} | ok | z
> 2 | 20 | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | zz
select * from v4 order by v4::text;
> a:int4 | b:int8 | c:text | v:varchar | d:date | ts:timestamptz | p:user-defined | arr:_int4 | j:jsonb | m:user-defined | z:text
> 1 | 10 | a | va | 2020-02-03 | 2020-01-01 00:00:00+00 | (1,b,ok) | {1,2} | {"k": 1} | ok | z
select * from v5 order by v5::text;
> a:int4 | b:text | m:user-defined | mm:user-defined | whole:user-defined | r:json | f:int4 | f1:text | f2:text
> 1 | b | ok | ok | (1,10,a,va,2020-02-03,"2020-01-01 00:00:00+00","(1,b,ok)","{1,2}","{""k"": 1}",ok) | {"f1":1,"f2":10,"f3":"a","f4":"va","f5":"2020-02-03","f6":"2020-01-01T00:00:00+00:00","f7":{"a":1,"b":"b","m":"ok"},"f8":[1,2],"f9":{"k": 1},"f10":"ok"} | 11 | any | any
select * from v6 order by v6::text;
> x:int4 | count:int8 | sum:int8
> 10 | 1 | 10
select * from v7 order by v7::text;
> n:int4 | z:text
> 1 | z
> 1 | zz
> 2 | z
> 2 | zz
> 3 | z
> 3 | zz
select * from v8 order by v8::text;
> a:int4 | b:text | m:user-defined | ordinality:int8 | g:int4 | ra:int4 | rb:text | h:int4
> 1 | x | ok | 1 | 1 | 1 | x | 2
> 1 | x | ok | 1 | 2 | 1 | x | 3
select * from v9 order by v9::text;
> id:int4
> 1
> 2
select * from v10 order by v10::text;
> column1:int4 | column2:text
> 1 | a
> 2 | b
select * from v11 order by v11::text;
> id:int4 | y:text | rank:int8 | sum:int8
> 1 | a | 1 | 10
select * from v12 order by v12::text;
> case:int4 | coalesce:varchar | nullif:numeric | arr:int4 | k:text | kk:jsonb | c:user-defined | rp:user-defined | am:user-defined | am2:user-defined | yr:numeric | r:bool | rg:int4range | pt:point | concat:text
> 1 | va | 10 | 1 | 1 | 1 | (1,x,sad) | (2,y,happy) | {ok} | {sad} | 2020 | f | [1,4) | (1,2) | a10
select * from v13 order by v13::text;
> y:text
> a
select * from v14 order by v14::text;
> id:int4 | tid:int4 | q:bool
> 1 | 1 | f
> 2 | 1 | f
select * from v15 order by v15::text;
> relname:name
> t
select * from v16 order by v16::text;
> id:int4
> 1
select * from v17 order by v17::text;
> x:int4 | y:text | grouping:int4
> NULL | NULL | 3
> 10 | NULL | 1
> 10 | a | 0
select * from v18 order by v18::text;
> x:text | y:int4
> a | 10
select * from v19 order by v19::text;
> a:int4 | b:int4 | a2:int4
> 1 | 1 | NULL
> 2 | NULL | NULL
select * from v20 order by v20::text;
> a:int4 | b:text | c:text | d:int4 | e:numeric | f:numeric | ?column?:bool | i:interval | vc:varchar | big:int8 | n:bool | bits:bit
> 1 | x | NULL | -1 | 1.5 | 10000000000 | t | 1 day | ab | 3000000000 | t | 01
select * from v21 order by v21::text;
> a:int4 | b:int4
> 1 | 2
-- Names are swapped, reused and moved, and better overloads appear.
alter table t rename x to tmp;
> ALTER TABLE
alter table t rename y to x;
> ALTER TABLE
alter table t rename tmp to y;
> ALTER TABLE
alter table t rename id to ident;
> ALTER TABLE
alter table u add column y int;
> ALTER TABLE
alter table u add column ident int;
> ALTER TABLE
alter table u add column extra int;
> ALTER TABLE
alter table t rename to u2;
> ALTER TABLE
alter table u2 set schema s;
> ALTER TABLE
alter table s.u2 rename to u;
> ALTER TABLE
alter type mood rename value 'ok' to 'fine';
> ALTER TYPE
alter type mood rename to feeling;
> ALTER TYPE
alter type pair rename attribute a to aa;
> ALTER TYPE
alter type pair set schema s;
> ALTER TYPE
alter function f(int) rename to g;
> ALTER FUNCTION
create function g(bigint) returns int language sql as 'select 0';
> CREATE FUNCTION
create function f(text) returns text language sql as $$select 'captured'$$;
> CREATE FUNCTION
create function lower(varchar) returns text language sql as $$select 'captured'$$;
> CREATE FUNCTION
alter sequence c_s_seq rename to cs;
> ALTER SEQUENCE
alter table c rename a to aa;
> ALTER TABLE
select relname, pg_get_viewdef(oid, true) from pg_class where relname ~ '^v[0-9]' order by oid;
> relname:name | pg_get_viewdef:text
> v1 |  SELECT ident AS id,
>     y AS x,
>     x AS y,
>     v,
>     d,
>     ts,
>     p,
>     arr,
>     j,
>     m
>    FROM s.u;
> v2 |  SELECT u.id,
>     u_1.x,
>     u.x_1 AS y,
>     u.v,
>     u.d,
>     u.ts,
>     u.p,
>     u.arr,
>     u.j,
>     u.m,
>     u_1.z
>    FROM s.u u(id, x, x_1, v, d, ts, p, arr, j, m)
>      JOIN u u_1 USING (id, x);
> v3 |  SELECT id,
>     x,
>     u.x_1 AS y,
>     u.v,
>     u.d,
>     u.ts,
>     u.p,
>     u.arr,
>     u.j,
>     u.m,
>     u_1.z
>    FROM s.u u(id, x, x_1, v, d, ts, p, arr, j, m)
>      FULL JOIN u u_1 USING (id, x);
> v4 |  SELECT j.a,
>     j.b,
>     j.c,
>     j.v,
>     j.d,
>     j.ts,
>     j.p,
>     j.arr,
>     j.j,
>     j.m,
>     j.z
>    FROM (s.u u(a, b, x, v, d, ts, p, arr, j, m)
>      JOIN u u_1(a, b, z, y, ident, extra) USING (a, b)) j(a, b, c, v, d, ts, p, arr, j, m, z, y, ident, extra);
> v5 |  SELECT (p).aa AS a,
>     (p).b AS b,
>     (p).m AS m,
>     (p).m AS mm,
>     u.*::s.u AS whole,
>     to_json(ROW(ident, y, x, v, d, ts, p, arr, j, m)) AS r,
>     g(y) AS f,
>     public.f(x) AS f1,
>     f(x, b => 2) AS f2
>    FROM s.u;
> v6 |  SELECT y AS x,
>     count(*) AS count,
>     sum(y) FILTER (WHERE x = ANY (ARRAY['a'::text, 'b'::text])) AS sum
>    FROM s.u
>   WHERE y >= 1 AND y <= 20 AND (v::text = ANY (ARRAY['va'::character varying, 'vb'::character varying]::text[])) AND ((ident = ANY (ARRAY[1, 2])) OR ident = y)
>   GROUP BY y
>  HAVING count(*) > 0
>   ORDER BY (count(*)) DESC, y
>  LIMIT 5;
> v7 |  WITH RECURSIVE r(n) AS (
>          SELECT 1 AS "?column?"
>         UNION ALL
>          SELECT r_1.n + 1
>            FROM r r_1
>           WHERE r_1.n < 3
>         ), q AS (
>          SELECT u.id,
>             u.x,
>             u.z
>            FROM u
>         )
>  SELECT r.n,
>     q.z
>    FROM r,
>     q
>   ORDER BY r.n, q.z;
> v8 |  SELECT srf.a,
>     srf.b,
>     srf.m,
>     srf.ordinality,
>     g.g,
>     r.ra,
>     r.rb,
>     l.h
>    FROM srf(1) WITH ORDINALITY srf(a, b, m, ordinality),
>     generate_series(1, 2) g(g),
>     rec() r(ra, rb),
>     LATERAL ( SELECT g.g + 1 AS h) l;
> v9 |  SELECT u.ident AS id
>    FROM s.u
> UNION
>  SELECT u.id
>    FROM u
>   ORDER BY 1;
> v10 |  VALUES (1,'a'::text), (2,'b'::text);
> v11 |  SELECT ident AS id,
>     x AS y,
>     rank() OVER w AS rank,
>     sum(y) OVER (PARTITION BY m ORDER BY ident ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) AS sum
>    FROM s.u
>   WINDOW w AS (ORDER BY d);
> v12 |  SELECT
>         CASE m
>             WHEN 'fine'::feeling THEN 1
>             ELSE NULL::integer
>         END AS "case",
>     COALESCE(v, 'x'::character varying) AS "coalesce",
>     NULLIF(y::numeric, 1.5) AS "nullif",
>     arr[1] AS arr,
>     j ->> 'k'::text AS k,
>     j['k'::text] AS kk,
>     '(1,x,sad)'::s.pair AS c,
>     ROW(2, 'y'::text, 'happy'::feeling)::s.pair AS rp,
>     ARRAY['fine'::feeling] AS am,
>     '{sad}'::feeling[] AS am2,
>     EXTRACT(year FROM d) AS yr,
>     int4range(1, 3) @> y AS r,
>     '[1,4)'::int4range AS rg,
>     '(1,2)'::point AS pt,
>     concat('a', y) AS concat
>    FROM s.u;
> v13 |  SELECT x AS y
>    FROM s.u
>   WHERE (EXISTS ( SELECT 1
>            FROM u u_1
>           WHERE u_1.id = u.ident)) AND (y IN ( SELECT u_1.x
>            FROM u u_1)) AND NOT (ident IN ( SELECT 5))
>   GROUP BY ident;
> v14 |  SELECT u_1.id,
>     u.ident AS tid,
>     u.tableoid::regclass::text = 'x'::text AS q
>    FROM s.u
>      CROSS JOIN u u_1
>  FOR UPDATE OF u;
> v15 |  SELECT relname
>    FROM pg_class c
>   WHERE oid = 's.u'::regclass::oid;
> v16 |  SELECT u.id
>    FROM s.u u(id, y, x, v, d, ts, p, arr, j, m)
>      LEFT JOIN u u_1 USING (id) AS k;
> v17 |  SELECT y AS x,
>     x AS y,
>     GROUPING(y, x) AS "grouping"
>    FROM s.u
>   GROUP BY ROLLUP(y, x)
>   ORDER BY (GROUPING(y, x));
> v18 |  SELECT DISTINCT ON (y) x,
>     y
>    FROM s.u
>   ORDER BY y, x;
> v19 |  SELECT q.a,
>     q.b,
>     r.a2
>    FROM ROWS FROM(unnest(ARRAY[1, 2]), generate_series(1, 1)) q(a, b),
>     json_to_record('{"a":1}'::json) r(a2 integer);
> v20 |  SELECT 1 AS a,
>     'x'::text AS b,
>     NULL::text AS c,
>     '-1'::integer AS d,
>     1.5 AS e,
>     '10000000000'::numeric AS f,
>     true AS "?column?",
>     '1 day'::interval day AS i,
>     'abc'::character varying(2) AS vc,
>     '3000000000'::bigint AS big,
>     now() > '2020-01-01 00:00:00+00'::timestamp with time zone AS n,
>     '01'::"bit" AS bits;
> v21 |  SELECT x.a,
>     y.b
>    FROM ( SELECT 1 AS a) x
>      CROSS JOIN ( SELECT 2 AS b) y;
select pg_get_functiondef(oid) from pg_proc where proname ~ '^b[0-9]' order by oid;
> pg_get_functiondef:text
> CREATE OR REPLACE FUNCTION public.b1(n integer, q s.pair)
>  RETURNS text
>  LANGUAGE sql
> BEGIN ATOMIC
>  INSERT INTO u (id, x, z)
>    VALUES (b1.n, b1.n, (b1.q).b);
>  UPDATE u SET z = (u.z || 'x'::text)
>    WHERE (u.id = b1.n)
>    RETURNING u.z;
>  SELECT (u.z || (b1.q).b)
>     FROM u
>    WHERE (u.id = b1.n);
> END
>
> CREATE OR REPLACE FUNCTION public.b2(x integer)
>  RETURNS integer
>  LANGUAGE sql
> RETURN (x + (SELECT max(u.y) AS max FROM s.u))
>
> CREATE OR REPLACE PROCEDURE public.b3(IN integer)
>  LANGUAGE sql
> BEGIN ATOMIC
>  INSERT INTO s.u (ident, p.aa, arr[1])
>    VALUES ($1, 2, 3) ON CONFLICT(ident) DO UPDATE SET y = excluded.ident, p.b = 'c'::text
>    WHERE (u.y IS NULL);
>  DELETE FROM u
>     USING s.u u_1
>    WHERE (u.id = (u_1.ident + 100));
>  MERGE INTO u
>     USING s.u u_1
>     ON (u_1.ident = u.id)
>     WHEN MATCHED
>      THEN UPDATE SET z = u_1.x
>     WHEN NOT MATCHED
>      THEN INSERT (id)
>       VALUES (u_1.ident);
> END
>
select pg_get_constraintdef(oid) from pg_constraint where contype = 'c' and oid > 16000 order by oid;
> pg_get_constraintdef:text
> CHECK (((aa > 0) AND (g(aa) < 100)))
> CHECK (((b)::text = ANY ((ARRAY['x'::character varying, 'y'::character varying])::text[])))
> CHECK (((VALUE <> ''::text) AND (g(length(VALUE)) < 9)))
select pg_get_expr(adbin, adrelid) from pg_attrdef order by adnum;
> pg_get_expr:text
> 'x'::character varying
> 'fine'::feeling
> (g(aa) * 2)
> nextval('cs'::regclass)
> '2020-03-04'::date
> ROW(1, 'a'::text, 'fine'::feeling)
select indexdef from pg_indexes where tablename ~ '^c' and schemaname !~ '^pg';
> indexdef:text
> CREATE INDEX c_f_lower_idx ON public.c USING btree (g(aa), lower((b)::text)) WHERE (m <> 'sad'::feeling)
select pg_get_triggerdef(oid) from pg_trigger where tgname = 'g';
> pg_get_triggerdef:text
> CREATE TRIGGER g BEFORE UPDATE ON s.u FOR EACH ROW WHEN (((old.y IS DISTINCT FROM new.y) AND (new.m = 'fine'::feeling) AND (old.* IS NOT NULL))) EXECUTE FUNCTION tg()
select typdefault from pg_type where typname = 'dom';
> typdefault:text
> 'q'::text
select * from v1 order by v1::text;
> id:int4 | x:int4 | y:text | v:varchar | d:date | ts:timestamptz | p:user-defined | arr:_int4 | j:jsonb | m:user-defined
> 1 | 10 | a | va | 2020-02-03 | 2020-01-01 00:00:00+00 | (1,b,fine) | {1,2} | {"k": 1} | fine
select * from v2 order by v2::text;
> id:int4 | x:int8 | y:text | v:varchar | d:date | ts:timestamptz | p:user-defined | arr:_int4 | j:jsonb | m:user-defined | z:text
> 1 | 10 | a | va | 2020-02-03 | 2020-01-01 00:00:00+00 | (1,b,fine) | {1,2} | {"k": 1} | fine | z
select * from v3 order by v3::text;
> id:int4 | x:int8 | y:text | v:varchar | d:date | ts:timestamptz | p:user-defined | arr:_int4 | j:jsonb | m:user-defined | z:text
> 1 | 10 | a | va | 2020-02-03 | 2020-01-01 00:00:00+00 | (1,b,fine) | {1,2} | {"k": 1} | fine | z
> 2 | 20 | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | zz
select * from v4 order by v4::text;
> a:int4 | b:int8 | c:text | v:varchar | d:date | ts:timestamptz | p:user-defined | arr:_int4 | j:jsonb | m:user-defined | z:text
> 1 | 10 | a | va | 2020-02-03 | 2020-01-01 00:00:00+00 | (1,b,fine) | {1,2} | {"k": 1} | fine | z
select * from v5 order by v5::text;
> a:int4 | b:text | m:user-defined | mm:user-defined | whole:user-defined | r:json | f:int4 | f1:text | f2:text
> 1 | b | fine | fine | (1,10,a,va,2020-02-03,"2020-01-01 00:00:00+00","(1,b,fine)","{1,2}","{""k"": 1}",fine) | {"f1":1,"f2":10,"f3":"a","f4":"va","f5":"2020-02-03","f6":"2020-01-01T00:00:00+00:00","f7":{"aa":1,"b":"b","m":"fine"},"f8":[1,2],"f9":{"k": 1},"f10":"fine"} | 11 | any | any
select * from v6 order by v6::text;
> x:int4 | count:int8 | sum:int8
> 10 | 1 | 10
select * from v7 order by v7::text;
> n:int4 | z:text
> 1 | z
> 1 | zz
> 2 | z
> 2 | zz
> 3 | z
> 3 | zz
select * from v8 order by v8::text;
> a:int4 | b:text | m:user-defined | ordinality:int8 | g:int4 | ra:int4 | rb:text | h:int4
> 1 | x | fine | 1 | 1 | 1 | x | 2
> 1 | x | fine | 1 | 2 | 1 | x | 3
select * from v9 order by v9::text;
> id:int4
> 1
> 2
select * from v10 order by v10::text;
> column1:int4 | column2:text
> 1 | a
> 2 | b
select * from v11 order by v11::text;
> id:int4 | y:text | rank:int8 | sum:int8
> 1 | a | 1 | 10
select * from v12 order by v12::text;
> case:int4 | coalesce:varchar | nullif:numeric | arr:int4 | k:text | kk:jsonb | c:user-defined | rp:user-defined | am:user-defined | am2:user-defined | yr:numeric | r:bool | rg:int4range | pt:point | concat:text
> 1 | va | 10 | 1 | 1 | 1 | (1,x,sad) | (2,y,happy) | {fine} | {sad} | 2020 | f | [1,4) | (1,2) | a10
select * from v13 order by v13::text;
> y:text
> a
select * from v14 order by v14::text;
> id:int4 | tid:int4 | q:bool
> 1 | 1 | f
> 2 | 1 | f
select * from v15 order by v15::text;
> relname:name
> u
select * from v16 order by v16::text;
> id:int4
> 1
select * from v17 order by v17::text;
> x:int4 | y:text | grouping:int4
> NULL | NULL | 3
> 10 | NULL | 1
> 10 | a | 0
select * from v18 order by v18::text;
> x:text | y:int4
> a | 10
select * from v19 order by v19::text;
> a:int4 | b:int4 | a2:int4
> 1 | 1 | NULL
> 2 | NULL | NULL
select * from v20 order by v20::text;
> a:int4 | b:text | c:text | d:int4 | e:numeric | f:numeric | ?column?:bool | i:interval | vc:varchar | big:int8 | n:bool | bits:bit
> 1 | x | NULL | -1 | 1.5 | 10000000000 | t | 1 day | ab | 3000000000 | t | 01
select * from v21 order by v21::text;
> a:int4 | b:int4
> 1 | 2
select b1(7, (1,'b','sad')), b2(1);
> b1:text | b2:int4
> bxb | 11
call b3(9);
> CALL
call b3(9);
> CALL
select * from public.u order by id;
> id:int4 | x:int8 | z:text | y:int4 | ident:int4 | extra:int4
> 1 | 10 | a | NULL | NULL | NULL
> 2 | 20 | zz | NULL | NULL | NULL
> 7 | 7 | bx | NULL | NULL | NULL
> 9 | NULL | NULL | NULL | NULL | NULL
insert into c (aa) values (1) returning *;
> aa:int4 | b:varchar | m:user-defined | g:int4 | s:int4 | d:date | p:user-defined
> 1 | x | fine | 4 | 1 | 2020-03-04 | (1,a,fine)
> INSERT 0 1

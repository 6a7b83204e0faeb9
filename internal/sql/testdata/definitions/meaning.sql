-- Constants are read when a definition is created.
SET DateStyle = 'ISO, DMY';
> SET
SET TimeZone = 'Asia/Tokyo';
> SET
CREATE TABLE e (d date DEFAULT '02/03/2020' CHECK ('01/03/2020' BETWEEN d - 5 AND d::timestamp), ts timestamptz DEFAULT '2020-01-01 09:00', n int);
> CREATE TABLE
CREATE VIEW ev AS SELECT '02/03/2020' IN (d, ts) AS hit, '2020-01-01 09:00'::timestamptz = ts AS same FROM e;
> CREATE VIEW
CREATE FUNCTION ef(d date DEFAULT '02/03/2020') RETURNS int RETURN d - '01/03/2020';
> CREATE FUNCTION
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.n = 1; RETURN NEW; END $$;
> CREATE FUNCTION
CREATE TRIGGER g BEFORE INSERT ON e FOR EACH ROW WHEN (NEW.d = '02/03/2020') EXECUTE FUNCTION note();
> CREATE TRIGGER
CREATE DOMAIN spring AS date DEFAULT '02/03/2020' CHECK (VALUE > '01/03/2020');
> CREATE DOMAIN
SET DateStyle = 'ISO, MDY';
> SET
SET TimeZone = 'UTC';
> SET
INSERT INTO e DEFAULT VALUES RETURNING *;
> d:date | ts:timestamptz | n:int4
> 2020-03-02 | 2020-01-01 00:00:00+00 | 1
> INSERT 0 1
SELECT *, ef() FROM ev;
> hit:bool | same:bool | ef:int4
> t | t | 1
SELECT '2020-02-01'::spring;
> ERROR 23514: value for domain spring violates check constraint "spring_check"
SELECT pg_get_viewdef('ev', true);
> pg_get_viewdef:text
>  SELECT '2020-03-02'::date = d OR '2020-03-01 15:00:00+00'::timestamp with time zone = ts AS hit,
>     '2020-01-01 00:00:00+00'::timestamp with time zone = ts AS same
>    FROM e;
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'e'::regclass;
> pg_get_constraintdef:text
> CHECK ((('2020-03-01'::date >= (d - 5)) AND ('2020-03-01 00:00:00'::timestamp without time zone <= (d)::timestamp without time zone)))
SELECT pg_get_functiondef('ef'::regproc);
> pg_get_functiondef:text
> CREATE OR REPLACE FUNCTION public.ef(d date DEFAULT '2020-03-02'::date)
>  RETURNS integer
>  LANGUAGE sql
> RETURN (d - '2020-03-01'::date)
>
-- The search path of whoever uses a definition plays no part.
CREATE SCHEMA early;
> CREATE SCHEMA
CREATE SEQUENCE counter START 100;
> CREATE SEQUENCE
CREATE FUNCTION tag(text) RETURNS text IMMUTABLE RETURN 'public';
> CREATE FUNCTION
CREATE TABLE t (a int, s text);
> CREATE TABLE
INSERT INTO t VALUES (1, 'A');
> INSERT 0 1
CREATE VIEW v AS SELECT tag(s), lower(s::varchar), a::text FROM t;
> CREATE VIEW
CREATE FUNCTION next() RETURNS bigint RETURN nextval('counter');
> CREATE FUNCTION
CREATE SEQUENCE early.counter;
> CREATE SEQUENCE
CREATE FUNCTION early.tag(text) RETURNS text IMMUTABLE RETURN 'early';
> CREATE FUNCTION
CREATE FUNCTION early.lower(varchar) RETURNS text IMMUTABLE RETURN 'early';
> CREATE FUNCTION
CREATE TABLE early.t (s text);
> CREATE TABLE
CREATE TEMP TABLE t (s text);
> CREATE TABLE
SET search_path = early, public;
> SET
SELECT *, next() FROM v;
> tag:text | lower:text | a:text | next:int8
> public | a | 1 | 100
SELECT pg_get_viewdef('v', true), pg_get_function_sqlbody('next'::regproc);
> pg_get_viewdef:text | pg_get_function_sqlbody:text
>  SELECT public.tag(s) AS tag,
>     lower(s::character varying::text) AS lower,
>     a::text AS a
>    FROM public.t; | RETURN nextval('public.counter'::regclass)
SET search_path = '';
> SET
SELECT *, public.next() FROM public.v;
> tag:text | lower:text | a:text | next:int8
> public | a | 1 | 101
RESET search_path;
> RESET
DROP TABLE pg_temp.t;
> DROP TABLE
ALTER SEQUENCE counter RENAME TO tally;
> ALTER SEQUENCE
ALTER SCHEMA early RENAME TO late;
> ALTER SCHEMA
ALTER TABLE t SET SCHEMA late;
> ERROR 42P07: relation "t" already exists in schema "late"
DROP TABLE late.t;
> DROP TABLE
ALTER TABLE t SET SCHEMA late;
> ALTER TABLE
ALTER SCHEMA late RENAME TO later;
> ALTER SCHEMA
SELECT *, next() FROM v;
> tag:text | lower:text | a:text | next:int8
> public | a | 1 | 102
SELECT pg_get_viewdef('v', true), pg_get_function_sqlbody('next'::regproc);
> pg_get_viewdef:text | pg_get_function_sqlbody:text
>  SELECT tag(s) AS tag,
>     lower(s::character varying::text) AS lower,
>     a::text AS a
>    FROM later.t; | RETURN nextval('tally'::regclass)
-- Columns that are added later stay out of stars, joins and aliases.
CREATE TABLE a AS SELECT 1 AS x, 2 AS y;
> SELECT 1
CREATE TABLE b AS SELECT 1 AS x, 3 AS z, 4 AS u;
> SELECT 1
CREATE VIEW star AS SELECT * FROM a, LATERAL (SELECT z FROM b WHERE u = y + 2) s;
> CREATE VIEW
CREATE VIEW nat AS SELECT * FROM a NATURAL JOIN b;
> CREATE VIEW
CREATE VIEW fullj AS SELECT * FROM a FULL JOIN b USING (x);
> CREATE VIEW
CREATE VIEW aliased AS SELECT c3, c4 FROM (a CROSS JOIN b) j (c1, c2, c3, c4);
> CREATE VIEW
CREATE VIEW whole AS SELECT to_json(a) AS a, to_json(j) AS j FROM a, (SELECT x AS k FROM b) j;
> CREATE VIEW
CREATE FUNCTION add_a() RETURNS a BEGIN ATOMIC INSERT INTO a VALUES (7, 8) RETURNING a; END;
> CREATE FUNCTION
ALTER TABLE a ADD z int DEFAULT 50;
> ALTER TABLE
ALTER TABLE b ADD y int DEFAULT 60;
> ALTER TABLE
ALTER TABLE b RENAME x TO bx;
> ALTER TABLE
TABLE star;
> x:int4 | y:int4 | z:int4
> 1 | 2 | 3
TABLE nat;
> x:int4 | y:int4 | z:int4 | u:int4
> 1 | 2 | 3 | 4
TABLE fullj;
> x:int4 | y:int4 | z:int4 | u:int4
> 1 | 2 | 3 | 4
TABLE aliased;
> c3:int4 | c4:int4
> 1 | 3
TABLE whole;
> a:json | j:json
> {"x":1,"y":2,"z":50} | {"k":1}
SELECT add_a();
> add_a:user-defined
> (7,8,50)
SELECT pg_get_viewdef('nat', true), pg_get_viewdef('fullj', true), pg_get_viewdef('aliased', true), pg_get_viewdef('star', true);
> pg_get_viewdef:text | pg_get_viewdef:text | pg_get_viewdef:text | pg_get_viewdef:text
>  SELECT a.x,
>     a.y,
>     b.z,
>     b.u
>    FROM a
>      JOIN b b(x, z, u, y) USING (x); |  SELECT x,
>     a.y,
>     b.z,
>     b.u
>    FROM a
>      FULL JOIN b b(x, z, u, y) USING (x); |  SELECT j.c3,
>     j.c4
>    FROM (a
>      CROSS JOIN b) j(c1, c2, z, c3, c4, u, y); |  SELECT a.x,
>     a.y,
>     s.z
>    FROM a,
>     LATERAL ( SELECT b.z
>            FROM b
>           WHERE b.u = (a.y + 2)) s;
CREATE TABLE c (p int, q int, r int);
> CREATE TABLE
INSERT INTO c VALUES (1, 2, 3);
> INSERT 0 1
CREATE VIEW cv AS SELECT three FROM c AS k (one, two, three);
> CREATE VIEW
ALTER TABLE c DROP q;
> ALTER TABLE
TABLE cv;
> three:int4
> 3
SELECT pg_get_viewdef('cv', true);
> pg_get_viewdef:text
>  SELECT three
>    FROM c k(one, three);
CREATE VIEW narrow AS SELECT 1 AS x;
> CREATE VIEW
CREATE VIEW wide AS SELECT c2 FROM (narrow CROSS JOIN c) j (c1, c2);
> CREATE VIEW
CREATE OR REPLACE VIEW narrow AS SELECT 1 AS x, 20 AS y;
> CREATE VIEW
TABLE wide;
> c2:int4
> 1
-- A common table cannot capture a table that takes its name.
CREATE VIEW common AS WITH w AS (SELECT 5 AS p) SELECT c.p, w.p AS wp FROM c, w;
> CREATE VIEW
ALTER TABLE c RENAME TO w;
> ALTER TABLE
TABLE common;
> p:int4 | wp:int4
> 1 | 5
SELECT pg_get_viewdef('common', true);
> pg_get_viewdef:text
>  WITH w AS (
>          SELECT 5 AS p
>         )
>  SELECT w.p,
>     w_1.p AS wp
>    FROM public.w,
>     w w_1;
-- Constants and rows follow their composite type.
CREATE TYPE pair AS (a int, b text, c int);
> CREATE TYPE
CREATE VIEW pairs AS SELECT '(1,x,2)'::pair::text AS k, ROW(3, 'y', 4)::pair::text AS r, (ARRAY['(5,z,6)'::pair])[1].c, '{"(7,w,8)"}'::pair[]::text AS arr;
> CREATE VIEW
ALTER TYPE pair DROP ATTRIBUTE b;
> ALTER TYPE
ALTER TYPE pair ADD ATTRIBUTE d int;
> ALTER TYPE
ALTER TYPE pair RENAME ATTRIBUTE c TO cc;
> ALTER TYPE
SELECT r, c FROM pairs;
> r:text | c:int4
> (3,4,) | 6
ALTER TYPE pair DROP ATTRIBUTE cc;
> ERROR 2BP01: cannot drop column cc of composite type pair because other objects depend on it
ALTER TYPE pair ALTER ATTRIBUTE cc TYPE text;
> ERROR 0A000: cannot alter type of a column used by a view or rule
-- What a definition uses cannot be dropped or retyped.
CREATE TYPE mood AS ENUM ('sad', 'ok');
> CREATE TYPE
CREATE FUNCTION f(int) RETURNS int IMMUTABLE RETURN $1;
> CREATE FUNCTION
CREATE FUNCTION f(text) RETURNS int IMMUTABLE RETURN -1;
> CREATE FUNCTION
CREATE FUNCTION f(bigint) RETURNS int IMMUTABLE RETURN -2;
> CREATE FUNCTION
CREATE TABLE d (id int PRIMARY KEY, a int CHECK (f(a) > -2), b int, c int, unused int);
> CREATE TABLE
CREATE INDEX ON d (f(b));
> CREATE INDEX
CREATE PROCEDURE put(n int) BEGIN ATOMIC INSERT INTO d (id, c) VALUES (n, n) ON CONFLICT ON CONSTRAINT d_pkey DO NOTHING; END;
> CREATE PROCEDURE
CREATE VIEW moods AS SELECT 'ok'::mood > 'sad' AS better;
> CREATE VIEW
CREATE FUNCTION rd() RETURNS int RETURN (SELECT max(b) FROM d);
> CREATE FUNCTION
DROP FUNCTION f(text);
> DROP FUNCTION
DROP FUNCTION f(int);
> ERROR 2BP01: cannot drop function f(integer) because other objects depend on it
DROP TYPE mood;
> ERROR 2BP01: cannot drop type mood because other objects depend on it
ALTER TABLE d DROP c;
> ERROR 2BP01: cannot drop column c of table d because other objects depend on it
ALTER TABLE d ALTER b TYPE bigint;
> ERROR 0A000: cannot alter type of a column used by a function or procedure
ALTER TABLE d DROP unused;
> ALTER TABLE
ALTER TABLE d DROP CONSTRAINT d_pkey;
> ERROR 2BP01: cannot drop constraint d_pkey on table d because other objects depend on it
ALTER TABLE d RENAME CONSTRAINT d_pkey TO d_key;
> ALTER TABLE
CALL put(1);
> CALL
CALL put(1);
> CALL
SELECT pg_get_function_sqlbody('put'::regproc);
> pg_get_function_sqlbody:text
> BEGIN ATOMIC
>  INSERT INTO d (id, c)
>    VALUES (put.n, put.n) ON CONFLICT ON CONSTRAINT d_key DO NOTHING;
> END
DROP SEQUENCE tally;
> ERROR 2BP01: cannot drop sequence tally because other objects depend on it
CREATE VIEW idx AS SELECT 'd_f_idx'::regclass::text AS i;
> CREATE VIEW
DROP INDEX d_f_idx;
> ERROR 2BP01: cannot drop index d_f_idx because other objects depend on it
-- A new type has a check choose its function anew.
ALTER TABLE d ALTER a TYPE bigint;
> ERROR 23514: check constraint "d_a_check" of relation "d" is violated by some row
UPDATE d SET a = NULL;
> UPDATE 1
ALTER TABLE d DROP b CASCADE;
> ALTER TABLE
SELECT to_regproc('rd'), to_regclass('idx');
> to_regproc:regproc | to_regclass:regclass
> NULL | NULL
CREATE OR REPLACE FUNCTION ef(other date DEFAULT NULL) RETURNS int RETURN 1;
> ERROR 42P13: cannot change name of input parameter "d"
-- Copies keep their meaning, in other slots.
CREATE TABLE parent (gone int, k int, s varchar CHECK (s IN ('a', 'b') AND f(k) > 0), g int GENERATED ALWAYS AS (f(k) + 1) STORED, n int) PARTITION BY LIST (k);
> CREATE TABLE
ALTER TABLE parent DROP gone;
> ALTER TABLE
CREATE INDEX ON parent (lower(s), f(k)) WHERE k > 0;
> CREATE INDEX
CREATE TRIGGER g BEFORE INSERT ON parent FOR EACH ROW WHEN (NEW.s = 'a') EXECUTE FUNCTION note();
> CREATE TRIGGER
CREATE FUNCTION lower(varchar) RETURNS text IMMUTABLE RETURN 'captured';
> CREATE FUNCTION
CREATE TABLE part PARTITION OF parent DEFAULT;
> CREATE TABLE
CREATE TABLE twin (first int, LIKE parent INCLUDING ALL);
> CREATE TABLE
INSERT INTO parent (k, s) VALUES (1, 'a'), (2, 'b') RETURNING *;
> k:int4 | s:varchar | g:int4 | n:int4
> 1 | a | 2 | 1
> 2 | b | 3 | NULL
> INSERT 0 2
INSERT INTO twin (k, s) VALUES (1, 'c');
> ERROR 23514: new row for relation "twin" violates check constraint "parent_check"
SELECT indexdef FROM pg_indexes WHERE tablename IN ('part', 'twin') ORDER BY 1;
> indexdef:text
> CREATE INDEX part_lower_f_idx ON public.part USING btree (lower((s)::text), f(k)) WHERE (k > 0)
> CREATE INDEX twin_lower_f_idx ON public.twin USING btree (lower((s)::text), f(k)) WHERE (k > 0)
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid IN ('part'::regclass, 'twin'::regclass) ORDER BY 1;
> pg_get_constraintdef:text
> CHECK ((((s)::text = ANY ((ARRAY['a'::character varying, 'b'::character varying])::text[])) AND (f(k) > 0)))
> CHECK ((((s)::text = ANY ((ARRAY['a'::character varying, 'b'::character varying])::text[])) AND (f(k) > 0)))
-- A view may be defined over a materialized view that has no rows yet.
CREATE MATERIALIZED VIEW m AS SELECT * FROM w WITH NO DATA;
> CREATE MATERIALIZED VIEW
CREATE MATERIALIZED VIEW mm AS SELECT * FROM m WITH NO DATA;
> CREATE MATERIALIZED VIEW
CREATE VIEW vm AS SELECT * FROM mm;
> CREATE VIEW
ALTER TABLE w RENAME p TO pp;
> ALTER TABLE
TABLE vm;
> ERROR 55000: materialized view "mm" has not been populated
REFRESH MATERIALIZED VIEW m;
> REFRESH MATERIALIZED VIEW
REFRESH MATERIALIZED VIEW mm;
> REFRESH MATERIALIZED VIEW
TABLE vm;
> p:int4 | r:int4
> 1 | 3
-- An aggregate keeps its functions.
CREATE FUNCTION step(int, int) RETURNS int RETURN $1 + $2;
> CREATE FUNCTION
CREATE AGGREGATE total(int) (SFUNC = step, STYPE = int, INITCOND = '0');
> CREATE AGGREGATE
ALTER FUNCTION step RENAME TO plus;
> ALTER FUNCTION
CREATE FUNCTION step(int, int) RETURNS int RETURN 0;
> CREATE FUNCTION
SELECT total(n) FROM generate_series(1, 3) n;
> total:int4
> 6
SELECT aggtransfn FROM pg_aggregate WHERE aggfnoid = 'total'::regproc;
> aggtransfn:regproc
> plus
-- Nobody can make up a stored tree.
SELECT '{}'::pg_node_tree;
> ERROR 0A000: cannot accept a value of type pg_node_tree
CREATE TRIGGER h BEFORE INSERT ON e FOR EACH ROW WHEN (EXISTS (SELECT)) EXECUTE FUNCTION note();
> ERROR 0A000: cannot use subquery in trigger WHEN condition
CREATE TRIGGER h BEFORE INSERT ON e FOR EACH ROW WHEN (NEW.n) EXECUTE FUNCTION note();
> ERROR 42804: argument of WHEN must be type boolean, not type integer
-- The last statement of a body must give its result.
CREATE FUNCTION badret() RETURNS int RETURN 'a'::text;
> ERROR 42P13: return type mismatch in function declared to return integer
CREATE FUNCTION strret() RETURNS int RETURN '1';
> ERROR 42P13: return type mismatch in function declared to return integer
CREATE FUNCTION empty() RETURNS void BEGIN ATOMIC END;
> CREATE FUNCTION
SELECT empty(), pg_get_function_sqlbody('empty'::regproc);
> empty:void | pg_get_function_sqlbody:text
> NULL | BEGIN ATOMIC
> END
-- Shorthand, and names of what is built in.
CREATE VIEW jt AS SELECT * FROM JSON_TABLE('[{"a":1}]'::jsonb, '$[*]' COLUMNS (n FOR ORDINALITY, a int)) j;
> CREATE VIEW
TABLE jt;
> n:int4 | a:int4
> 1 | 1
CREATE VIEW misc AS SELECT 'now'::regproc::text AS p, 'pg_tables'::regclass::text AS c, int4(1.5) AS i, text(x) AS t, table_name FROM a, information_schema.tables WHERE table_name = 'a';
> CREATE VIEW
TABLE misc;
> p:text | c:text | i:int4 | t:text | table_name:name
> now | pg_tables | 2 | 1 | a
> now | pg_tables | 2 | 7 | a
CREATE VIEW tr AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n % 2 + 1 FROM r) SEARCH DEPTH FIRST BY n SET o CYCLE n SET c USING p SELECT n, c FROM r;
> CREATE VIEW
TABLE tr;
> n:int4 | c:bool
> 1 | f
> 2 | f
> 1 | t

CREATE VIEW among AS SELECT 'a' = ANY ((SELECT ARRAY['a'])::text[]) AS found;
> CREATE VIEW
SELECT pg_get_viewdef('among', true);
> pg_get_viewdef:text
>  SELECT 'a'::text = ANY ((( SELECT ARRAY['a'::text] AS "array"))::text[]) AS found;

-- As in a dump, a body may come before the key or the trigger that it needs.
SET check_function_bodies = off;
> SET
CREATE TABLE late_key (k int, n int);
> CREATE TABLE
CREATE VIEW sums AS SELECT sum(n) AS n FROM late_key;
> CREATE VIEW
CREATE PROCEDURE early() BEGIN ATOMIC INSERT INTO late_key VALUES (1, 1) ON CONFLICT (k) DO UPDATE SET n = late_key.n + 1; INSERT INTO sums VALUES (5); END;
> CREATE PROCEDURE
CALL early();
> ERROR 42P10: there is no unique or exclusion constraint matching the ON CONFLICT specification
ALTER TABLE late_key ADD PRIMARY KEY (k);
> ALTER TABLE
CREATE TRIGGER g INSTEAD OF INSERT ON sums FOR EACH ROW EXECUTE FUNCTION note();
> CREATE TRIGGER
CALL early();
> CALL
CALL early();
> CALL
TABLE sums;
> n:int8
> 2

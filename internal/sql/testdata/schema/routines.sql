CREATE TABLE t (id int PRIMARY KEY, name text, changes int DEFAULT 0);
> CREATE TABLE
INSERT INTO t VALUES (1, 'a'), (2, 'b');
> INSERT 0 2
-- Functions in SQL.
CREATE FUNCTION plus(a int, b int DEFAULT 10) RETURNS int LANGUAGE sql IMMUTABLE STRICT RETURN a + $2;
> CREATE FUNCTION
CREATE FUNCTION named(id int) RETURNS SETOF t LANGUAGE sql STABLE AS 'SELECT * FROM t WHERE id >= named.id ORDER BY id';
> CREATE FUNCTION
CREATE FUNCTION split(n int, OUT half int, OUT rest int) LANGUAGE sql AS 'SELECT n / 2, n % 2';
> CREATE FUNCTION
CREATE FUNCTION first(VARIADIC anyarray) RETURNS anyelement LANGUAGE sql AS 'SELECT $1[1]';
> CREATE FUNCTION
CREATE FUNCTION total(VARIADIC ns int[]) RETURNS bigint LANGUAGE sql AS 'SELECT sum(n) FROM unnest(ns) n';
> CREATE FUNCTION
SELECT plus(1), plus(b => 2, a => 1), plus(NULL), split(5), total(1, 2, 3), public.plus(0, 0);
> plus:int4 | plus:int4 | plus:int4 | split:record | total:int8 | plus:int4
> 11 | 3 | NULL | (2,1) | 6 | 0
SELECT * FROM named(2), split(7);
> id:int4 | name:text | changes:int4 | half:int4 | rest:int4
> 2 | b | 0 | 3 | 1
CREATE OR REPLACE FUNCTION plus(a int, b int DEFAULT 10) RETURNS text LANGUAGE sql RETURN 'x';
> ERROR 42P13: cannot change return type of existing function
CREATE INDEX ON t (plus(id));
> CREATE INDEX
DROP FUNCTION plus;
> ERROR 2BP01: cannot drop function plus(integer,integer) because other objects depend on it
-- Control flow.
CREATE FUNCTION factorial_of(n int) RETURNS numeric LANGUAGE plpgsql AS $$ BEGIN IF n <= 1 THEN RETURN 1; END IF; RETURN n * factorial_of(n - 1); END $$;
> CREATE FUNCTION
SELECT factorial_of(20);
> factorial_of:numeric
> 2432902008176640000
CREATE FUNCTION tour() RETURNS TABLE (step text, n int) LANGUAGE plpgsql AS $$
DECLARE
  r record;
  whole t%ROWTYPE;
  list int[] := '{5,6}';
  item t.id%TYPE;
BEGIN
  <<counting>> FOR i IN REVERSE 9..1 BY 2 LOOP
    CONTINUE WHEN i = 7;
    LOOP EXIT counting WHEN i < 4; EXIT; END LOOP;
    step := 'count'; n := i; RETURN NEXT;
  END LOOP;
  FOR r IN SELECT * FROM t ORDER BY id LOOP
    step := r.name; n := r.id; RETURN NEXT;
  END LOOP;
  list[3] := 7;
  FOREACH item IN ARRAY list LOOP
    CASE item WHEN 5, 6 THEN step := 'low'; ELSE step := 'high'; END CASE;
    n := item; RETURN NEXT;
  END LOOP;
  SELECT * INTO whole FROM t WHERE id = 99;
  RETURN QUERY SELECT 'found ' || found, whole.id;
  UPDATE t SET name = name;
  GET DIAGNOSTICS n = ROW_COUNT;
  EXECUTE 'SELECT ''dyn'' || $1' INTO step USING n;
  RETURN NEXT;
END $$;
> CREATE FUNCTION
SELECT * FROM tour();
> step:text | n:int4
> count | 9
> count | 5
> a | 1
> b | 2
> low | 5
> low | 6
> high | 7
> found false | NULL
> dyn2 | 2
-- An exception undoes its block.
DO $$
DECLARE detail text;
BEGIN
  INSERT INTO t VALUES (3, 'kept');
  BEGIN
    INSERT INTO t VALUES (4, 'undone');
    INSERT INTO t VALUES (1, 'duplicate');
  EXCEPTION WHEN division_by_zero THEN NULL;
  WHEN integrity_constraint_violation THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RAISE NOTICE '% 100%%: %', SQLSTATE, detail;
  END;
  CREATE TABLE made (a int);
  INSERT INTO made SELECT id FROM t;
END $$;
> DO
SELECT * FROM made ORDER BY a;
> a:int4
> 1
> 2
> 3
DO $$ BEGIN RAISE 'no %', 1 USING ERRCODE = 'check_violation', HINT = 'try'; END $$;
> ERROR 23514: no 1
DO $$ DECLARE n int; BEGIN SELECT id INTO STRICT n FROM t; END $$;
> ERROR P0003: query returned more than one row
DO $$ DECLARE id int; BEGIN PERFORM id FROM t; END $$;
> ERROR 42702: column reference "id" is ambiguous
DO $$ BEGIN SELECT 1; END $$;
> ERROR 42601: query has no destination for result data
DO $$ BEGIN ASSERT 1 > 2, 'order'; END $$;
> ERROR P0004: order
CREATE FUNCTION forever() RETURNS int LANGUAGE sql AS 'SELECT 1';
> CREATE FUNCTION
CREATE OR REPLACE FUNCTION forever() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN forever(); END';
> CREATE FUNCTION
DO $$ BEGIN PERFORM forever(); EXCEPTION WHEN statement_too_complex THEN RAISE NOTICE 'too deep'; END $$;
> DO
CREATE PROCEDURE double(INOUT n int) LANGUAGE plpgsql AS 'BEGIN n := n * 2; END';
> CREATE PROCEDURE
CALL double(4);
> n:int4
> 8
> CALL
DO $$ DECLARE m int := 3; BEGIN CALL double(m); RAISE NOTICE '%', m; END $$;
> DO
-- Triggers.
CREATE TABLE audit (n serial, what text);
> CREATE TABLE
CREATE FUNCTION count_changes() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF NEW.name = 'skip' THEN RETURN NULL; END IF; NEW.changes := OLD.changes + 1; RETURN NEW; END $$;
> CREATE FUNCTION
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit (what) VALUES (concat_ws(' ', TG_OP, TG_LEVEL, TG_ARGV[0], OLD, NEW)); RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER counting BEFORE UPDATE OF name ON t FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) EXECUTE FUNCTION count_changes();
> CREATE TRIGGER
CREATE TRIGGER each_row AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note('row');
> CREATE TRIGGER
CREATE TRIGGER once AFTER DELETE OR TRUNCATE ON t EXECUTE FUNCTION note();
> CREATE TRIGGER
UPDATE t SET name = CASE id WHEN 1 THEN 'z' WHEN 2 THEN 'skip' ELSE name END RETURNING *;
> id:int4 | name:text | changes:int4
> 1 | z | 1
> 3 | kept | 0
> UPDATE 2
DELETE FROM t WHERE id = 1;
> DELETE 1
ALTER TABLE t DISABLE TRIGGER each_row;
> ALTER TABLE
INSERT INTO t VALUES (9);
> INSERT 0 1
TRUNCATE t;
> TRUNCATE TABLE
SELECT what FROM audit ORDER BY n;
> what:text
> UPDATE ROW row (1,a,0) (1,z,1)
> UPDATE ROW row (3,kept,0) (3,kept,0)
> DELETE ROW row (1,z,1)
> DELETE STATEMENT
> TRUNCATE STATEMENT
DROP FUNCTION note;
> ERROR 2BP01: cannot drop function note() because other objects depend on it
-- Aggregates.
CREATE FUNCTION times(a int, b int) RETURNS int LANGUAGE sql STRICT RETURN a * b;
> CREATE FUNCTION
CREATE FUNCTION shown(a int) RETURNS text LANGUAGE sql RETURN '=' || a;
> CREATE FUNCTION
CREATE AGGREGATE product(int) (SFUNC = times, STYPE = int, FINALFUNC = shown);
> CREATE AGGREGATE
SELECT product(nullif(n, 3)) FROM generate_series(1, 5) n;
> product:text
> =40
DROP FUNCTION times;
> ERROR 2BP01: cannot drop function times(integer,integer) because other objects depend on it
-- A body in standard SQL keeps its meaning.
CREATE TABLE pinned (a int, b int);
> CREATE TABLE
INSERT INTO pinned VALUES (1, 2);
> INSERT 0 1
CREATE FUNCTION first_pinned() RETURNS int BEGIN ATOMIC SELECT pinned.a::integer FROM pinned; END;
> CREATE FUNCTION
CREATE PROCEDURE add_pinned(n int) BEGIN ATOMIC INSERT INTO pinned VALUES (first_pinned() + n); END;
> CREATE PROCEDURE
CREATE TEMP TABLE pinned AS SELECT 7 AS a;
> SELECT 1
CALL add_pinned(4);
> CALL
SELECT first_pinned(), max(a) FROM public.pinned;
> first_pinned:int4 | max:int4
> 1 | 5
DROP PROCEDURE add_pinned;
> DROP PROCEDURE
ALTER TABLE public.pinned DROP COLUMN a;
> ERROR 2BP01: cannot drop column a of table public.pinned because other objects depend on it
ALTER TABLE public.pinned DROP COLUMN b;
> ALTER TABLE
DROP TABLE public.pinned;
> ERROR 2BP01: cannot drop table public.pinned because other objects depend on it
-- An aggregate may step by the function of an operator.
CREATE AGGREGATE plain_sum(int) (sfunc = int4pl, stype = int);
> CREATE AGGREGATE
SELECT aggtransfn FROM pg_aggregate WHERE aggfnoid = 'plain_sum'::regproc;
> aggtransfn:regproc
> int4pl

-- A part of a variable keeps to its domain, however deep it lies.
CREATE DOMAIN short AS int[] CHECK (cardinality(VALUE) < 3);
> CREATE DOMAIN
CREATE TYPE pair AS (a int, b int);
> CREATE TYPE
CREATE DOMAIN ordered AS pair CHECK ((VALUE).a < (VALUE).b);
> CREATE DOMAIN
CREATE TYPE holder AS (s short, o ordered);
> CREATE TYPE
DO $$ DECLARE r holder; BEGIN r.s[1] := 1; r.s[2] := 1; RAISE INFO '%', r; r.s[3] := 1; END $$;
> INFO: ("{1,1}",)
> ERROR 23514: value for domain short violates check constraint "short_check"
DO $$ DECLARE r holder; BEGIN r.o := ROW(1, 2); r.o.a := 5; END $$;
> ERROR 23514: value for domain ordered violates check constraint "ordered_check"
DO $$ DECLARE r ordered[]; BEGIN r[1] := ROW(1, 2); r[1].a := 5; END $$;
> ERROR 23514: value for domain ordered violates check constraint "ordered_check"
DO $$ DECLARE r holder; BEGIN r.s[1:3] := '{1,2,3}'; END $$;
> ERROR 23514: value for domain short violates check constraint "short_check"
DO $$ DECLARE a int[] := '{1,2,3}'; i int := 2; BEGIN a[i:3] := '{7,8}'; a[:1] := ARRAY[0]; a[3:] := ARRAY[4.2]; RAISE INFO '%', a; END $$;
> INFO: {0,7,4}
> DO
-- A column's domain is checked when all of its parts have been assigned.
CREATE TABLE parts (o ordered, s short);
> CREATE TABLE
INSERT INTO parts (o.a, o.b) VALUES (1, 2);
> INSERT 0 1
INSERT INTO parts (o.a, o.b) VALUES (2, 1);
> ERROR 23514: value for domain ordered violates check constraint "ordered_check"
UPDATE parts SET o.a = 9, s[1] = 1, o.b = 10;
> UPDATE 1
UPDATE parts SET o.a = 20, o.b = 15;
> ERROR 23514: value for domain ordered violates check constraint "ordered_check"
UPDATE parts SET s[2] = 1, s[3] = 1;
> ERROR 23514: value for domain short violates check constraint "short_check"
SELECT * FROM parts;
> o:user-defined | s:_int4
> (9,10) | {1}
-- Variables follow a type that is altered while they hold a value of it.
CREATE TABLE t (a int, b int);
> CREATE TABLE
INSERT INTO t VALUES (1, 2);
> INSERT 0 1
DO $$ DECLARE r t; BEGIN SELECT * INTO r FROM t; ALTER TABLE t ADD c text; UPDATE t SET c = 'x'; INSERT INTO t SELECT r.*; END $$;
> DO
SELECT * FROM t ORDER BY c;
> a:int4 | b:int4 | c:text
> 1 | 2 | x
> 1 | 2 | NULL
DO $$ DECLARE r t; BEGIN SELECT * INTO r FROM t WHERE c = 'x'; ALTER TABLE t ALTER a TYPE text; RAISE INFO '%', r.a; END $$;
> INFO: 1
> DO
DO $$ DECLARE r t; rs t[]; n record; BEGIN SELECT * INTO r FROM t WHERE c = 'x'; rs := ARRAY[r]; SELECT r AS f INTO n; ALTER TABLE t DROP a; RAISE INFO '% % % %', r.b, r, rs, n; END $$;
> INFO: 2 (2,x) {"(2,x)"} ("(2,x)")
> DO
CREATE DOMAIN small AS int;
> CREATE DOMAIN
DO $$ DECLARE z small[]; BEGIN ALTER DOMAIN small ADD CHECK (VALUE < 10); z := ARRAY[20]; END $$;
> ERROR 23514: value for domain small violates check constraint "small_check"
-- Each call tells the types of polymorphic variables.
CREATE FUNCTION less(x anyelement) RETURNS anyelement LANGUAGE plpgsql AS $$ DECLARE y x%TYPE; BEGIN y := x - 5; RETURN y; END $$;
> CREATE FUNCTION
SELECT less(1.5), less(7);
> less:numeric | less:int4
> -3.5 | 2
CREATE FUNCTION total(a anyarray) RETURNS anyelement LANGUAGE plpgsql AS $$ DECLARE r ALIAS FOR $0; e r%TYPE; BEGIN r := 0; FOREACH e IN ARRAY a LOOP r := r + e; END LOOP; RETURN r; END $$;
> CREATE FUNCTION
SELECT total(ARRAY[1, 2]), total(ARRAY[1.5]);
> total:int4 | total:numeric
> 3 | 1.5
CREATE FUNCTION untyped(a anyelement) RETURNS int LANGUAGE plpgsql AS $$ DECLARE r anyelement; BEGIN RETURN 1; END $$;
> ERROR 0A000: variable "r" has pseudo-type anyelement
CREATE FUNCTION both_forms(a anyelement, OUT x anyelement, OUT y anyarray) LANGUAGE plpgsql AS $$ BEGIN x := a + 1; y := ARRAY[x, x]; END $$;
> CREATE FUNCTION
SELECT * FROM both_forms(1);
> x:int4 | y:_int4
> 2 | {2,2}
SELECT both_forms(1.5);
> both_forms:record
> (2.5,"{2.5,2.5}")
CREATE FUNCTION twice(a anyelement) RETURNS TABLE (x anyelement, n int) LANGUAGE plpgsql AS $$ BEGIN x := a; n := 1; RETURN NEXT; RETURN QUERY SELECT a, 2; END $$;
> CREATE FUNCTION
SELECT * FROM twice('a'::text);
> x:text | n:int4
> a | 1
> a | 2
SELECT twice(1.5);
> twice:record
> (1.5,1)
> (1.5,2)
CREATE FUNCTION numbered(a anyarray) RETURNS TABLE (x anyelement, n bigint) LANGUAGE sql AS 'SELECT * FROM unnest(a) WITH ORDINALITY';
> CREATE FUNCTION
SELECT x + 1, n FROM numbered(ARRAY[5, 6]);
> ?column?:int4 | n:int8
> 6 | 1
> 7 | 2
CREATE FUNCTION alone(a anyelement) RETURNS TABLE (x anyelement) LANGUAGE sql AS 'SELECT a';
> CREATE FUNCTION
SELECT * FROM alone(1);
> x:int4
> 1
SELECT * FROM alone(ROW(1, 2)::pair);
> a:int4 | b:int4
> 1 | 2
CREATE PROCEDURE next_of(INOUT a anyelement, OUT b anyelement) LANGUAGE plpgsql AS $$ BEGIN b := a + 1; END $$;
> CREATE PROCEDURE
CALL next_of(1, NULL);
> a:int4 | b:int4
> 1 | 2
> CALL
-- EXECUTE runs its statement to the end, and INTO takes the first of any number of rows.
CREATE SEQUENCE q;
> CREATE SEQUENCE
DO $$ DECLARE x int; n int; BEGIN EXECUTE 'SELECT nextval(''q'') FROM generate_series(1, 5)' INTO x; GET DIAGNOSTICS n = row_count; RAISE INFO '% % %', x, n, currval('q'); END $$;
> INFO: 1 5 5
> DO
DO $$ DECLARE x int; BEGIN EXECUTE 'UPDATE t SET b = 3 RETURNING b' INTO x; RAISE INFO '%', x; END $$;
> INFO: 3
> DO
DO $$ DECLARE x int; BEGIN EXECUTE 'SELECT b FROM t' INTO STRICT x; END $$;
> ERROR P0003: query returned more than one row
DO $$ DECLARE x int; BEGIN EXECUTE 'SELECT 1 INTO x'; END $$;
> ERROR 0A000: EXECUTE of SELECT ... INTO is not implemented
-- The fields of a returned row are not cast.
CREATE FUNCTION gives(query text) RETURNS SETOF pair LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY EXECUTE query; END $$;
> CREATE FUNCTION
SELECT * FROM gives('SELECT 1, 2');
> a:int4 | b:int4
> 1 | 2
SELECT * FROM gives('SELECT 1, 2.5');
> ERROR 42804: structure of query does not match function result type
SELECT * FROM gives('SELECT 1 WHERE false');
> ERROR 42804: structure of query does not match function result type
SELECT * FROM gives('SELECT ROW(1, 2)::pair');
> ERROR 42804: structure of query does not match function result type
CREATE FUNCTION rounds() RETURNS pair LANGUAGE plpgsql AS $$ BEGIN RETURN ROW(1, 2.5); END $$;
> CREATE FUNCTION
SELECT * FROM rounds();
> ERROR 42804: returned record type does not match expected record type

DO $$ DECLARE x int; y x%TYPE[] := '{1}'; z t.b%TYPE ARRAY := y; BEGIN RAISE INFO '%', pg_typeof(y || z); END $$;
> INFO: integer[]
> DO

-- A domain is checked wherever a value of it is made.
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
> CREATE DOMAIN
CREATE DOMAIN present AS int NOT NULL;
> CREATE DOMAIN
CREATE DOMAIN small AS positive CONSTRAINT b CHECK (VALUE < 10) CONSTRAINT a CHECK (VALUE <> 50);
> CREATE DOMAIN
CREATE TYPE pair AS (x positive, y present);
> CREATE TYPE
CREATE TYPE nest AS (p pair, list positive[]);
> CREATE TYPE
CREATE TYPE plain AS (x int, y int);
> CREATE TYPE
CREATE DOMAIN ordered AS plain CHECK ((VALUE).x <= (VALUE).y);
> CREATE DOMAIN
CREATE DOMAIN short AS positive[] CHECK (cardinality(VALUE) < 3);
> CREATE DOMAIN
CREATE TABLE t (id int, p pair, list positive[], n nest, o ordered, s short);
> CREATE TABLE

-- Those of the base come first, then its own by name. The message names the outermost domain.
SELECT (-1)::small;
> ERROR 23514: value for domain small violates check constraint "positive_check"
SELECT 50::small;
> ERROR 23514: value for domain small violates check constraint "a"
SELECT 5::small, NULL::small;
> small:int4 | small:int4
> 5 | NULL

-- Text input.
INSERT INTO t (p) VALUES ('(-1,1)');
> ERROR 23514: value for domain positive violates check constraint "positive_check"
INSERT INTO t (p) VALUES ('(1,)');
> ERROR 23502: domain present does not allow null values
INSERT INTO t (list) VALUES ('{1,0}');
> ERROR 23514: value for domain positive violates check constraint "positive_check"
INSERT INTO t (n) VALUES ('("(1,1)","{1,-1}")');
> ERROR 23514: value for domain positive violates check constraint "positive_check"
INSERT INTO t (o) VALUES ('(2,1)');
> ERROR 23514: value for domain ordered violates check constraint "ordered_check"
INSERT INTO t (s) VALUES ('{1,2,3}');
> ERROR 23514: value for domain short violates check constraint "short_check"
INSERT INTO t (s) VALUES ('{0}');
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT '{1,NULL}'::present[];
> ERROR 23502: domain present does not allow null values
SELECT '{"(0,1)"}'::pair[];
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT '{"{1,2}","{3}"}'::short[];
> short:user-defined
> {"{1,2}","{3}"}
SELECT '{"{1,2,3}"}'::short[];
> ERROR 23514: value for domain short violates check constraint "short_check"
SELECT v::pair FROM (VALUES ('(0,1)')) s(v);
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT v::present[] FROM (VALUES ('{NULL}')) s(v);
> ERROR 23502: domain present does not allow null values
SELECT pg_input_is_valid('(0,1)', 'pair'), pg_input_is_valid('{1}', 'positive[]'), pg_input_is_valid('0', 'positive');
> pg_input_is_valid:bool | pg_input_is_valid:bool | pg_input_is_valid:bool
> f | t | f

-- Casts of rows and arrays.
SELECT ROW(0, 1)::pair;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT ROW(1, NULL)::pair;
> ERROR 23502: domain present does not allow null values
SELECT ARRAY[1, 0]::positive[];
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT a::present[] FROM (VALUES (ARRAY[1, NULL])) s(a);
> ERROR 23502: domain present does not allow null values
SELECT a::small[] FROM (VALUES (ARRAY[1, 20]::positive[])) s(a);
> ERROR 23514: value for domain small violates check constraint "b"
SELECT a::positive[] FROM (VALUES (ARRAY[1.2, 0.2])) s(a);
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT ARRAY[ROW(1, 1), ROW(0, 1)]::pair[];
> ERROR 23514: value for domain positive violates check constraint "positive_check"

-- JSON and hstore.
SELECT jsonb_populate_record(NULL::pair, '{"x": -1, "y": 1}');
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT json_populate_record(NULL::pair, '{"x": 1}');
> ERROR 23502: domain present does not allow null values
SELECT json_populate_record(NULL::pair, '{"x": 1, "y": null}');
> ERROR 23502: domain present does not allow null values
SELECT json_populate_record('(1,2)'::pair, '{"x": 3}');
> json_populate_record:user-defined
> (3,2)
SELECT * FROM jsonb_populate_recordset(NULL::nest, '[{"list": [1, 0]}]');
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT * FROM jsonb_populate_record(NULL::nest, '{"p": {"x": 0, "y": 1}}');
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT jsonb_populate_record(NULL::ordered, '{"x": 2, "y": 1}');
> ERROR 23514: value for domain ordered violates check constraint "ordered_check"
SELECT * FROM jsonb_to_record('{"a": 0}') AS r(a positive);
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT * FROM json_to_recordset('[{}]') AS r(a present);
> ERROR 23502: domain present does not allow null values
SELECT JSON_VALUE('0', '$' RETURNING positive ERROR ON ERROR);
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT JSON_VALUE('0', '$' RETURNING positive);
> json_value:int4
> NULL
SELECT JSON_QUERY('[0]', '$' RETURNING positive[] ERROR ON ERROR);
> ERROR 23514: value for domain positive violates check constraint "positive_check"
CREATE EXTENSION hstore;
> CREATE EXTENSION
SELECT populate_record(NULL::pair, 'x=>0, y=>1');
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT '(1,1)'::pair #= 'y=>NULL';
> ERROR 23502: domain present does not allow null values

-- Assignment to a field or an element.
INSERT INTO t VALUES (1, '(1,1)', '{1}', '("(1,1)",{1})', '(1,2)', '{1,2}');
> INSERT 0 1
UPDATE t SET p.x = 0;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
UPDATE t SET p.y = NULL;
> ERROR 23502: domain present does not allow null values
UPDATE t SET list[2] = 0;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
UPDATE t SET list[1:2] = ARRAY[1, 0];
> ERROR 23514: value for domain positive violates check constraint "positive_check"
UPDATE t SET list[1:2] = '{1,0}';
> ERROR 23514: value for domain positive violates check constraint "positive_check"
UPDATE t SET n.list[1] = 0;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
UPDATE t SET o.x = 3;
> ERROR 23514: value for domain ordered violates check constraint "ordered_check"
UPDATE t SET s[3] = 1;
> ERROR 23514: value for domain short violates check constraint "short_check"
UPDATE t SET s[1] = 0;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
UPDATE t SET list = list || 0;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
UPDATE t SET list = array_replace(list, 1, 0);
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT * FROM t;
> id:int4 | p:user-defined | list:user-defined | n:user-defined | o:user-defined | s:user-defined
> 1 | (1,1) | {1} | ("(1,1)",{1}) | (1,2) | {1,2}

-- Routines.
DO $$DECLARE v positive := 0; BEGIN END$$;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
DO $$DECLARE v present; BEGIN END$$;
> ERROR 23502: domain present does not allow null values
DO $$DECLARE v pair := ROW(1, 1); BEGIN v.x := 0; END$$;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
DO $$DECLARE v positive[]; BEGIN v[1] := 0; END$$;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
DO $$DECLARE v positive[]; BEGIN v := ARRAY[0]; END$$;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
DO $$DECLARE v ordered := ROW(1, 2); BEGIN v.x := 3; END$$;
> ERROR 23514: value for domain ordered violates check constraint "ordered_check"
DO $$DECLARE v pair; BEGIN SELECT 0, 1 INTO v; END$$;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
DO $$DECLARE v pair; BEGIN SELECT 1 INTO v; END$$;
> ERROR 23502: domain present does not allow null values
DO $$DECLARE v pair; BEGIN v := '(0,1)'::text; END$$;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
DO $$DECLARE v present := 1; BEGIN SELECT 1 INTO v WHERE false; END$$;
> ERROR 23502: domain present does not allow null values
DO $$DECLARE v positive; BEGIN FOREACH v IN ARRAY ARRAY[1, 0] LOOP END LOOP; END$$;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
DO $$DECLARE v positive; BEGIN FOR v IN SELECT 0 LOOP END LOOP; END$$;
> ERROR 23514: value for domain positive violates check constraint "positive_check"
CREATE FUNCTION zero() RETURNS positive LANGUAGE sql AS 'SELECT 0';
> CREATE FUNCTION
SELECT zero();
> ERROR 23514: value for domain positive violates check constraint "positive_check"
CREATE FUNCTION zero_pair() RETURNS pair LANGUAGE sql AS 'SELECT 0, 1';
> CREATE FUNCTION
SELECT zero_pair();
> ERROR 23514: value for domain positive violates check constraint "positive_check"
CREATE FUNCTION zeros() RETURNS SETOF positive LANGUAGE plpgsql AS $$BEGIN RETURN NEXT 1; RETURN NEXT 0; END$$;
> CREATE FUNCTION
SELECT zeros();
> ERROR 23514: value for domain positive violates check constraint "positive_check"
CREATE FUNCTION zero_list() RETURNS positive[] LANGUAGE plpgsql AS $$BEGIN RETURN ARRAY[0]; END$$;
> CREATE FUNCTION
SELECT zero_list();
> ERROR 23514: value for domain positive violates check constraint "positive_check"
CREATE FUNCTION nothing() RETURNS present LANGUAGE plpgsql AS $$BEGIN RETURN NULL; END$$;
> CREATE FUNCTION
SELECT nothing();
> ERROR 23502: domain present does not allow null values
CREATE FUNCTION takes(v positive DEFAULT 0) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
> CREATE FUNCTION
SELECT takes(0);
> ERROR 23514: value for domain positive violates check constraint "positive_check"
SELECT takes();
> ERROR 23514: value for domain positive violates check constraint "positive_check"
CREATE FUNCTION keep(positive, int) RETURNS positive LANGUAGE sql AS 'SELECT $1';
> CREATE FUNCTION
CREATE AGGREGATE starts_wrong(int) (sfunc = keep, stype = positive, initcond = '0');
> ERROR 23514: value for domain positive violates check constraint "positive_check"
CREATE TABLE guarded (v positive);
> CREATE TABLE
CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.v := 0; RETURN NEW; END$$;
> CREATE FUNCTION
CREATE TRIGGER spoil BEFORE INSERT ON guarded FOR EACH ROW EXECUTE FUNCTION spoil();
> CREATE TRIGGER
INSERT INTO guarded VALUES (1);
> ERROR 23514: value for domain positive violates check constraint "positive_check"

-- A check may make values of its own domain.
CREATE DOMAIN countdown AS int;
> CREATE DOMAIN
CREATE FUNCTION smaller(n int) RETURNS bool LANGUAGE plpgsql AS $$BEGIN RETURN n = 0 OR (n - 1)::countdown IS NOT NULL; END$$;
> CREATE FUNCTION
ALTER DOMAIN countdown ADD CHECK (smaller(VALUE) AND VALUE < 4);
> ALTER DOMAIN
SELECT 3::countdown;
> countdown:int4
> 3
SELECT 4::countdown;
> ERROR 23514: value for domain countdown violates check constraint "countdown_check"

-- Statements that were prepared earlier see a new constraint, and a new version of its function.
CREATE DOMAIN late AS int;
> CREATE DOMAIN
PREPARE by_cast(int) AS SELECT $1::late;
> PREPARE
PREPARE by_parameter(late) AS SELECT $1;
> PREPARE
EXECUTE by_cast(0);
> late:int4
> 0
EXECUTE by_parameter(0);
> ?column?:int4
> 0
CREATE FUNCTION fine(int) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN $1 <> 0; END';
> CREATE FUNCTION
ALTER DOMAIN late ADD CHECK (fine(VALUE));
> ALTER DOMAIN
EXECUTE by_cast(0);
> ERROR 23514: value for domain late violates check constraint "late_check"
EXECUTE by_parameter(0);
> ERROR 23514: value for domain late violates check constraint "late_check"
CREATE OR REPLACE FUNCTION fine(int) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN true; END';
> CREATE FUNCTION
EXECUTE by_cast(0);
> late:int4
> 0

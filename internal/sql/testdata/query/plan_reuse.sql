-- A plan holds no constant that another setting would change.
SET extra_float_digits = 0;
> SET
SELECT (0.1::float8 + 0.2::float8)::text, ARRAY[0.1::float8 + 0.2::float8]::text, to_json(0.1::float8 + 0.2::float8), 'x' || (0.1::float8 + 0.2::float8);
> text:text | array:text | to_json:json | ?column?:text
> 0.3 | {0.3} | 0.3 | x0.3
RESET extra_float_digits;
> RESET
SELECT (0.1::float8 + 0.2::float8)::text, ARRAY[0.1::float8 + 0.2::float8]::text, to_json(0.1::float8 + 0.2::float8), 'x' || (0.1::float8 + 0.2::float8);
> text:text | array:text | to_json:json | ?column?:text
> 0.30000000000000004 | {0.30000000000000004} | 0.30000000000000004 | x0.30000000000000004
SELECT 'a'::bytea::text;
> text:text
> \x61
SET bytea_output = 'escape';
> SET
SELECT 'a'::bytea::text;
> text:text
> a
SELECT extract(month FROM '01/02/2020'::date), extract(epoch FROM '2020-01-01'::timestamptz);
> extract:numeric | extract:numeric
> 1 | 1577836800.000000
SET datestyle = 'ISO, DMY';
> SET
SET timezone = 'Asia/Tokyo';
> SET
SELECT extract(month FROM '01/02/2020'::date), extract(epoch FROM '2020-01-01'::timestamptz);
> extract:numeric | extract:numeric
> 2 | 1577804400.000000
RESET ALL;
> RESET
SET timezone = 'UTC';
> SET
SELECT '-1 2:03:04'::interval = '-1 day +2:03:04'::interval, '1 day'::interval::text;
> ?column?:bool | text:text
> t | 1 day
SET intervalstyle = 'iso_8601';
> SET
SELECT '-1 2:03:04'::interval = '-1 day +2:03:04'::interval, '1 day'::interval::text;
> ?column?:bool | text:text
> t | P1D
RESET intervalstyle;
> RESET

-- A prepared statement keeps the constants that it was parsed with, through DDL on other objects too.
CREATE TABLE t (a int);
> CREATE TABLE
INSERT INTO t VALUES (1);
> INSERT 0 1
PREPARE p AS SELECT extract(epoch FROM '2020-01-01'::timestamptz), extract(month FROM '01/02/2020'::date) FROM t;
> PREPARE
EXECUTE p;
> extract:numeric | extract:numeric
> 1577836800.000000 | 1
SET timezone = 'Asia/Tokyo';
> SET
SET datestyle = 'ISO, DMY';
> SET
EXECUTE p;
> extract:numeric | extract:numeric
> 1577836800.000000 | 1
CREATE TABLE other (a int);
> CREATE TABLE
CREATE INDEX ON other (a);
> CREATE INDEX
EXECUTE p;
> extract:numeric | extract:numeric
> 1577836800.000000 | 1

-- A change to what it uses has it parsed again.
ALTER TABLE t ADD b int;
> ALTER TABLE
EXECUTE p;
> extract:numeric | extract:numeric
> 1577804400.000000 | 2

-- A new object that hides one of its names takes that one's place.
CREATE SCHEMA first;
> CREATE SCHEMA
SET search_path = first, public;
> SET
SELECT a FROM t;
> a:int4
> 1
CREATE TABLE first.t AS SELECT 2 AS a;
> SELECT 1
SELECT a FROM t;
> a:int4
> 2
CREATE TEMP TABLE t AS SELECT 3 AS a;
> SELECT 1
SELECT a FROM t;
> a:int4
> 3
DROP TABLE t;
> DROP TABLE
SELECT a FROM t;
> a:int4
> 2
ALTER SCHEMA first RENAME TO second;
> ALTER SCHEMA
SELECT a FROM t;
> a:int4
> 1
CREATE FUNCTION f(numeric) RETURNS text LANGUAGE sql AS $$SELECT 'numeric'$$;
> CREATE FUNCTION
SELECT f(1), length(point(1, 2)::text);
> f:text | length:int4
> numeric | 5
CREATE FUNCTION f(int) RETURNS text LANGUAGE sql AS $$SELECT 'int'$$;
> CREATE FUNCTION
SELECT f(1), length(point(1, 2)::text);
> f:text | length:int4
> int | 5
CREATE OR REPLACE FUNCTION f(int) RETURNS text LANGUAGE sql AS $$SELECT 'replaced'$$;
> CREATE FUNCTION
SELECT f(1), length(point(1, 2)::text);
> f:text | length:int4
> replaced | 5
SELECT abs('1');
> abs:float8
> 1
CREATE FUNCTION abs(text) RETURNS text LANGUAGE sql AS $$SELECT 'mine'$$;
> CREATE FUNCTION
SELECT abs('1');
> abs:text
> mine

-- So does a change to a type, or to a view, at any depth.
CREATE TYPE mood AS ENUM ('sad');
> CREATE TYPE
CREATE TYPE holder AS (m mood);
> CREATE TYPE
CREATE TABLE deep (h holder[]);
> CREATE TABLE
INSERT INTO deep VALUES ('{(sad)}');
> INSERT 0 1
CREATE VIEW inner_view AS SELECT 1 AS n;
> CREATE VIEW
CREATE VIEW outer_view AS SELECT n FROM inner_view;
> CREATE VIEW
SELECT h::text, n FROM deep, outer_view;
> h:text | n:int4
> {(sad)} | 1
ALTER TYPE mood RENAME VALUE 'sad' TO 'glad';
> ALTER TYPE
SELECT h::text, n FROM deep, outer_view;
> h:text | n:int4
> {(glad)} | 1
CREATE OR REPLACE VIEW inner_view AS SELECT 2 AS n;
> CREATE VIEW
SELECT h::text, n FROM deep, outer_view;
> h:text | n:int4
> {(glad)} | 2
BEGIN;
> BEGIN
CREATE OR REPLACE VIEW inner_view AS SELECT 3 AS n;
> CREATE VIEW
SELECT h::text, n FROM deep, outer_view;
> h:text | n:int4
> {(glad)} | 3
SAVEPOINT s;
> SAVEPOINT
CREATE OR REPLACE VIEW inner_view AS SELECT 4 AS n;
> CREATE VIEW
SELECT h::text, n FROM deep, outer_view;
> h:text | n:int4
> {(glad)} | 4
ROLLBACK TO s;
> ROLLBACK
SELECT h::text, n FROM deep, outer_view;
> h:text | n:int4
> {(glad)} | 3
ROLLBACK;
> ROLLBACK
SELECT h::text, n FROM deep, outer_view;
> h:text | n:int4
> {(glad)} | 2

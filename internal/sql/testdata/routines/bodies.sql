-- The names and the result of a body in SQL are checked when it is created.
CREATE TABLE t (a int, b text);
> CREATE TABLE
CREATE DOMAIN small AS int CHECK (VALUE < 10);
> CREATE DOMAIN
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS 'SELECT a FROM missing';
> ERROR 42P01: relation "missing" does not exist
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS 'SELECT missing FROM t; SELECT 1';
> ERROR 42703: column "missing" does not exist
CREATE FUNCTION bad(int) RETURNS int LANGUAGE sql AS 'SELECT $2';
> ERROR 42P02: there is no parameter $2
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS 'SELECT b FROM t';
> ERROR 42P13: return type mismatch in function declared to return integer
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS 'SELECT NULL';
> ERROR 42P13: return type mismatch in function declared to return integer
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS 'SELECT 1, 2';
> ERROR 42P13: return type mismatch in function declared to return integer
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS '';
> ERROR 42P13: return type mismatch in function declared to return integer
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS 'DELETE FROM t';
> ERROR 42P13: return type mismatch in function declared to return integer
CREATE FUNCTION bad() RETURNS t LANGUAGE sql AS 'SELECT 1';
> ERROR 42P13: return type mismatch in function declared to return t
CREATE FUNCTION bad() RETURNS SETOF t LANGUAGE sql AS 'SELECT b, a FROM t';
> ERROR 42P13: return type mismatch in function declared to return t
CREATE FUNCTION bad(OUT x int, OUT y int) LANGUAGE sql AS 'SELECT 1, 2, 3';
> ERROR 42P13: return type mismatch in function declared to return record
CREATE FUNCTION bad() RETURNS int RETURN now();
> ERROR 42P13: return type mismatch in function declared to return integer
CREATE PROCEDURE bad() LANGUAGE sql AS 'INSERT INTO missing VALUES (1)';
> ERROR 42P01: relation "missing" does not exist
CREATE FUNCTION casts() RETURNS small LANGUAGE sql AS 'SELECT 1.4';
> CREATE FUNCTION
CREATE FUNCTION to_text() RETURNS text LANGUAGE sql AS 'SELECT 1';
> CREATE FUNCTION
CREATE FUNCTION whole() RETURNS t LANGUAGE sql AS 'SELECT ROW(1, ''x''::text)';
> CREATE FUNCTION
CREATE FUNCTION columns(r t) RETURNS TABLE (x bigint, y varchar) LANGUAGE sql AS 'SELECT r.a, r.b';
> CREATE FUNCTION
CREATE FUNCTION lists() RETURNS bigint[] LANGUAGE sql AS 'SELECT ARRAY[1]';
> CREATE FUNCTION
CREATE FUNCTION anything() RETURNS record LANGUAGE sql AS 'SELECT 1, 2';
> CREATE FUNCTION
CREATE FUNCTION countdown(n int) RETURNS int LANGUAGE sql AS 'SELECT CASE WHEN n = 0 THEN 0 ELSE countdown(n - 1) END';
> CREATE FUNCTION
CREATE PROCEDURE gives(INOUT x int) LANGUAGE sql AS 'SELECT x + 1';
> CREATE PROCEDURE
SELECT casts(), to_text(), whole(), columns(ROW(2, 'y')), lists(), anything(), countdown(3);
> casts:int4 | to_text:text | whole:user-defined | columns:record | lists:_int8 | anything:record | countdown:int4
> 1 | 1 | (1,x) | (2,y) | {1} | (1,2) | 0
CALL gives(1);
> x:int4
> 2
> CALL
-- The check goes by the SET clauses.
CREATE SCHEMA other;
> CREATE SCHEMA
CREATE TABLE other.hidden AS SELECT 5 AS a;
> SELECT 1
CREATE FUNCTION finds() RETURNS int SET search_path = other LANGUAGE sql AS 'SELECT a FROM hidden';
> CREATE FUNCTION
SELECT finds();
> finds:int4
> 5
-- These are checked only when they run.
CREATE FUNCTION generic(anyelement) RETURNS int LANGUAGE sql AS 'SELECT a FROM missing';
> CREATE FUNCTION
SET check_function_bodies = off;
> SET
CREATE FUNCTION early() RETURNS int LANGUAGE sql AS 'SELECT a FROM later';
> CREATE FUNCTION
CREATE TABLE later AS SELECT 6 AS a;
> SELECT 1
SELECT early();
> early:int4
> 6

-- What Quorate lacks is refused by name, never taken for something else.
SET datestyle = 'German';
> ERROR 0A000: the value "German" for parameter "DateStyle" is not supported
SET client_encoding = 'LATIN1';
> ERROR 0A000: the value "LATIN1" for parameter "client_encoding" is not supported
SET standard_conforming_strings = off;
> ERROR 0A000: the value "off" for parameter "standard_conforming_strings" is not supported
BEGIN;
> BEGIN
DECLARE c CURSOR FOR SELECT generate_series(1, 3);
> DECLARE CURSOR
MOVE 2 IN c;
> MOVE 2
FETCH PRIOR FROM c;
> ERROR 55000: cursor can only scan forward
ROLLBACK;
> ROLLBACK

-- Limits.
SELECT repeat('x', 300000000);
> ERROR 54000: requested length too large
SELECT array_fill(repeat('x', 1000000), '{1000000}');
> ERROR 54000: requested length too large
SELECT array_fill(0, '{100000,100000}');
> ERROR 54000: array size exceeds the maximum allowed (16777216)
SELECT (repeat('[', 1001) || repeat(']', 1001))::jsonb;
> ERROR 54001: JSON is nested more than 1000 levels deep
SELECT format('%999999999s', 'x');
> ERROR 54000: requested length too large
SELECT exp(100000.0);
> ERROR 22003: value overflows numeric format

-- Stored values of a composite type keep their shape.
CREATE TYPE shaped AS (a int);
> CREATE TYPE
CREATE TABLE holds_shape (s shaped);
> CREATE TABLE
ALTER TYPE shaped ADD ATTRIBUTE b int;
> ERROR 0A000: cannot alter type "shaped" because column "holds_shape.s" uses it
ALTER TYPE shaped ALTER ATTRIBUTE a TYPE text;
> ERROR 0A000: cannot alter type "shaped" because column "holds_shape.s" uses it

-- A function of PostgreSQL's that Quorate lacks is told from one that nobody has.
SELECT xpath('/a', 'b');
> ERROR 0A000: the function xpath is not supported
SELECT no_such_function(1);
> ERROR 42883: function no_such_function(integer) does not exist

-- The text of a body can be run again after its table has taken the name of the proposed row.
-- PostgreSQL shows a text that it then refuses as ambiguous.
CREATE TABLE totals (k int PRIMARY KEY, n int);
> CREATE TABLE
CREATE FUNCTION tally() RETURNS int BEGIN ATOMIC
  INSERT INTO totals VALUES (1, 5) ON CONFLICT (k) DO UPDATE SET n = totals.n * 10 + excluded.n RETURNING n; END;
> CREATE FUNCTION
ALTER TABLE totals RENAME TO excluded;
> ALTER TABLE
DO $$ BEGIN EXECUTE pg_get_functiondef('tally'::regproc); END $$;
> DO
SELECT tally(), tally(), tally();
> tally:int4 | tally:int4 | tally:int4
> 5 | 55 | 555

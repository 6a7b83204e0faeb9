-- An index needs the extension of its operator class, be that named or the default.
CREATE EXTENSION pg_trgm;
> CREATE EXTENSION
CREATE EXTENSION btree_gist;
> CREATE EXTENSION
CREATE TABLE words (w text) PARTITION BY LIST (w);
> CREATE TABLE
CREATE TABLE words_rest PARTITION OF words DEFAULT;
> CREATE TABLE
CREATE INDEX ON words USING gin (w gin_trgm_ops);
> CREATE INDEX
CREATE TABLE booked (room int, during int4range, EXCLUDE USING gist (room WITH =, during WITH &&));
> CREATE TABLE
DROP EXTENSION pg_trgm;
> ERROR 2BP01: cannot drop extension pg_trgm because other objects depend on it
DROP EXTENSION btree_gist;
> ERROR 2BP01: cannot drop extension btree_gist because other objects depend on it
DROP EXTENSION pg_trgm, btree_gist CASCADE;
> DROP EXTENSION
SELECT count(*) FROM pg_indexes WHERE schemaname = 'public';
> count:int8
> 0
INSERT INTO booked VALUES (1, '[1,3)'), (1, '[2,4)');
> INSERT 0 2

-- A constraint does not go silently with what its index calls.
CREATE FUNCTION folded(text) RETURNS text IMMUTABLE RETURN lower($1);
> CREATE FUNCTION
CREATE TABLE names (n text, EXCLUDE (folded(n) WITH =));
> CREATE TABLE
DROP FUNCTION folded;
> ERROR 2BP01: cannot drop function folded(text) because other objects depend on it
INSERT INTO names VALUES ('a');
> INSERT 0 1
DROP FUNCTION folded CASCADE;
> DROP FUNCTION
INSERT INTO names VALUES ('A');
> INSERT 0 1

-- A type cannot change under its values in an index or a materialized view.
CREATE TYPE keyed AS (a int, b int);
> CREATE TYPE
CREATE TABLE t (a int);
> CREATE TABLE
CREATE UNIQUE INDEX ON t ((ROW(a, a)::keyed));
> CREATE INDEX
ALTER TYPE keyed ALTER ATTRIBUTE a TYPE text;
> ERROR 0A000: cannot alter type "keyed" because column "t_row_idx.row" uses it
CREATE TYPE kept AS (a int, b int);
> CREATE TYPE
CREATE MATERIALIZED VIEW m AS SELECT (1, 2)::kept AS k;
> SELECT 1
ALTER TYPE kept ALTER ATTRIBUTE a TYPE date;
> ERROR 0A000: cannot alter type "kept" because column "m.k" uses it
CREATE TYPE nested AS (a int);
> CREATE TYPE
CREATE VIEW v AS SELECT NULL::nested AS n;
> CREATE VIEW
CREATE TABLE holder (r v);
> CREATE TABLE
ALTER TYPE nested ALTER ATTRIBUTE a TYPE text;
> ERROR 0A000: cannot alter type "nested" because column "holder.r" uses it

-- A materialized view would go with the session.
CREATE TEMP TABLE passing (a int);
> CREATE TABLE
CREATE MATERIALIZED VIEW lost AS TABLE passing;
> ERROR 0A000: materialized views must not use temporary tables or views

-- The default of a polymorphic parameter counts as an argument, so it keeps its type.
CREATE FUNCTION same(x anyelement DEFAULT 1) RETURNS anyelement LANGUAGE sql AS 'SELECT x';
> CREATE FUNCTION
CREATE VIEW one AS SELECT same();
> CREATE VIEW
CREATE OR REPLACE FUNCTION same(x anyelement DEFAULT 'a'::text) RETURNS anyelement LANGUAGE sql AS 'SELECT x';
> ERROR 42P13: cannot change data type of existing parameter default value
CREATE OR REPLACE FUNCTION same(x anyelement DEFAULT 2) RETURNS anyelement LANGUAGE sql AS 'SELECT x';
> CREATE FUNCTION
TABLE one;
> same:int4
> 2

CREATE FUNCTION either(a anyelement, b anyelement DEFAULT NULL) RETURNS anyelement LANGUAGE sql AS 'SELECT coalesce(b, a)';
> CREATE FUNCTION
SELECT either(1), either('2020-01-02'::date), either(1, 2);
> either:int4 | either:date | either:int4
> 1 | 2020-01-02 | 2
CREATE FUNCTION padded(a anycompatible, b anycompatible DEFAULT 0.5) RETURNS anycompatible LANGUAGE sql AS 'SELECT a + b';
> CREATE FUNCTION
SELECT padded(1), padded(1, 2);
> padded:numeric | padded:int4
> 1.5 | 3
CREATE FUNCTION unlike(a anyelement, b anyelement DEFAULT 1) RETURNS text LANGUAGE sql AS 'SELECT b::text';
> CREATE FUNCTION
SELECT unlike(5);
> unlike:text
> 1
SELECT unlike('a'::text);
> ERROR 42804: arguments declared "anyelement" are not all alike
CREATE FUNCTION many(a anyelement, VARIADIC b anyarray DEFAULT ARRAY[1, 2]) RETURNS anyarray LANGUAGE sql AS 'SELECT a || b';
> CREATE FUNCTION
SELECT many(0), many(0, 5);
> many:_int4 | many:_int4
> {0,1,2} | {0,5}

-- A function's only output names its column in FROM, and a view keeps that name.
CREATE FUNCTION single(OUT a int) LANGUAGE sql AS 'SELECT 1';
> CREATE FUNCTION
SELECT a, single FROM single();
> a:int4 | single:int4
> 1 | 1
SELECT x.a, x FROM single() x;
> a:int4 | x:int4
> 1 | 1
CREATE VIEW singled AS SELECT * FROM single();
> CREATE VIEW
CREATE OR REPLACE FUNCTION single(OUT z int) LANGUAGE sql AS 'SELECT 2';
> CREATE FUNCTION
SELECT a FROM singled;
> a:int4
> 2
SELECT pg_get_viewdef('singled');
> pg_get_viewdef:text
>  SELECT a
>    FROM single() single(a);

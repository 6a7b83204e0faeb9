-- The first release ran this script, and format1-unrecorded.zip is its data directory afterwards.
CREATE TYPE state AS ENUM ('new', 'open', 'done');
CREATE TABLE listed (s state) PARTITION BY LIST (s);
CREATE TABLE listed_1 PARTITION OF listed FOR VALUES IN ('new', NULL, 'new');
CREATE TABLE listed_rest PARTITION OF listed DEFAULT;
CREATE TABLE ranged (s state, n numeric, f float8) PARTITION BY RANGE (s, n, f);
SET extra_float_digits = -10;
CREATE TABLE ranged_1 PARTITION OF ranged FOR VALUES FROM ('new', 1.50, 1.23456789) TO ('done', MAXVALUE, MAXVALUE);
CREATE TABLE arrays (s state[]) PARTITION BY LIST (s);
CREATE TABLE arrays_1 PARTITION OF arrays FOR VALUES IN ('{new}');
CREATE TABLE arrays_2 PARTITION OF arrays FOR VALUES IN ('{done}');
ALTER TYPE state RENAME VALUE 'new' TO 'fresh';

CREATE EXTENSION pg_trgm;
CREATE TABLE words (w text, n int);
CREATE INDEX ON words USING gin (w gin_trgm_ops);
CREATE INDEX ON words USING gin (n);

CREATE FUNCTION single(OUT a int) LANGUAGE sql AS 'SELECT 1';
CREATE VIEW singled AS SELECT *, x.x + 1 AS next FROM single() x;


CREATE FUNCTION either(a anyelement, b anyelement DEFAULT NULL) RETURNS anyelement LANGUAGE sql AS 'SELECT coalesce(b, a)';
CREATE FUNCTION same(x anyelement DEFAULT 1) RETURNS anyelement LANGUAGE sql AS 'SELECT x';

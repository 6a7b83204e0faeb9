-- A user's function is nothing special for having the name of a built-in one.
CREATE SCHEMA s;
CREATE FUNCTION longer(text, text) RETURNS text STRICT IMMUTABLE LANGUAGE sql AS $$SELECT CASE WHEN length($2) > length($1) THEN $2 ELSE $1 END$$;
CREATE AGGREGATE s.max(text) (sfunc = longer, stype = text);
CREATE AGGREGATE s.min(text) (sfunc = longer, stype = text);
CREATE TABLE t (a text PRIMARY KEY);
INSERT INTO t SELECT 'a' || g FROM generate_series(1, 1000) g;
INSERT INTO t VALUES ('z'), ('longest');
ANALYZE t;
SELECT s.max(a) FROM t;
SELECT s.min(a), min(a) FROM t;
SELECT max(a) OVER (), s.max(a) OVER () FROM t LIMIT 1;
SET search_path = s, public;
SELECT max(a) FROM t;
RESET search_path;

CREATE FUNCTION rank(int) RETURNS int LANGUAGE sql AS 'SELECT $1 * 2';
CREATE FUNCTION lag(text, text) RETURNS text LANGUAGE sql AS 'SELECT $1 || $2';
CREATE FUNCTION s.row_number() RETURNS int LANGUAGE sql AS 'SELECT 7';
CREATE FUNCTION s.merge_action() RETURNS int LANGUAGE sql AS 'SELECT 8';
SELECT rank(4), lag('a'::text, 'b'::text), s.row_number(), s.merge_action(), rank() OVER ();
SELECT * FROM rank(5);
CREATE AGGREGATE s.rank(text) (sfunc = longer, stype = text);
SELECT s.rank(a) OVER (ORDER BY a) FROM (VALUES ('x'), ('yy')) v(a);
CREATE FUNCTION s.unnest(int, int) RETURNS SETOF int LANGUAGE sql AS 'SELECT $1 + $2';
SELECT * FROM s.unnest(1, 2);
CREATE FUNCTION s.generate_series() RETURNS SETOF int LANGUAGE sql AS 'SELECT 3';
CREATE FUNCTION s.unnest() RETURNS SETOF int LANGUAGE sql AS 'SELECT 4';
SELECT * FROM s.generate_series(), s.unnest();

-- Window functions are resolved like any others.
SELECT rank();
SELECT * FROM row_number();
SELECT rank(1, 2) OVER ();
SELECT lag('a') OVER ();
SELECT lag(1, 1, 2.5) OVER (), lead(1::int2) OVER ();
SELECT rank('b') WITHIN GROUP (ORDER BY a), dense_rank('a2') WITHIN GROUP (ORDER BY a DESC) FROM t;
SELECT prokind, count(*) FROM pg_proc WHERE proname IN ('lag', 'cume_dist') AND pronamespace = 11 GROUP BY 1 ORDER BY 1;

-- NOT moves into an operator that has a negator.
SELECT count(*) FROM t WHERE NOT a LIKE 'a%';
SELECT count(*) FROM t WHERE NOT a !~* '^A1';
SELECT (1, 2) ~~ (1, 2);
SELECT ('a'::text, 'b'::text) ~~ ('a', 'b');

-- A user's function is nothing special for having the name of a built-in one.
CREATE SCHEMA s;
> CREATE SCHEMA
CREATE FUNCTION longer(text, text) RETURNS text STRICT IMMUTABLE LANGUAGE sql AS $$SELECT CASE WHEN length($2) > length($1) THEN $2 ELSE $1 END$$;
> CREATE FUNCTION
CREATE AGGREGATE s.max(text) (sfunc = longer, stype = text);
> CREATE AGGREGATE
CREATE AGGREGATE s.min(text) (sfunc = longer, stype = text);
> CREATE AGGREGATE
CREATE TABLE t (a text PRIMARY KEY);
> CREATE TABLE
INSERT INTO t SELECT 'a' || g FROM generate_series(1, 1000) g;
> INSERT 0 1000
INSERT INTO t VALUES ('z'), ('longest');
> INSERT 0 2
ANALYZE t;
> ANALYZE
SELECT s.max(a) FROM t;
> max:text
> longest
SELECT s.min(a), min(a) FROM t;
> min:text | min:text
> longest | a1
SELECT max(a) OVER (), s.max(a) OVER () FROM t LIMIT 1;
> max:text | max:text
> z | longest
SET search_path = s, public;
> SET
SELECT max(a) FROM t;
> max:text
> z
RESET search_path;
> RESET

CREATE FUNCTION rank(int) RETURNS int LANGUAGE sql AS 'SELECT $1 * 2';
> CREATE FUNCTION
CREATE FUNCTION lag(text, text) RETURNS text LANGUAGE sql AS 'SELECT $1 || $2';
> CREATE FUNCTION
CREATE FUNCTION s.row_number() RETURNS int LANGUAGE sql AS 'SELECT 7';
> CREATE FUNCTION
CREATE FUNCTION s.merge_action() RETURNS int LANGUAGE sql AS 'SELECT 8';
> CREATE FUNCTION
SELECT rank(4), lag('a'::text, 'b'::text), s.row_number(), s.merge_action(), rank() OVER ();
> rank:int4 | lag:text | row_number:int4 | merge_action:int4 | rank:int8
> 8 | ab | 7 | 8 | 1
SELECT * FROM rank(5);
> rank:int4
> 10
CREATE AGGREGATE s.rank(text) (sfunc = longer, stype = text);
> CREATE AGGREGATE
SELECT s.rank(a) OVER (ORDER BY a) FROM (VALUES ('x'), ('yy')) v(a);
> rank:text
> x
> yy
CREATE FUNCTION s.unnest(int, int) RETURNS SETOF int LANGUAGE sql AS 'SELECT $1 + $2';
> CREATE FUNCTION
SELECT * FROM s.unnest(1, 2);
> unnest:int4
> 3
CREATE FUNCTION s.generate_series() RETURNS SETOF int LANGUAGE sql AS 'SELECT 3';
> CREATE FUNCTION
CREATE FUNCTION s.unnest() RETURNS SETOF int LANGUAGE sql AS 'SELECT 4';
> CREATE FUNCTION
SELECT * FROM s.generate_series(), s.unnest();
> generate_series:int4 | unnest:int4
> 3 | 4

-- Window functions are resolved like any others.
SELECT rank();
> ERROR 42809: window function rank requires an OVER clause
SELECT * FROM row_number();
> ERROR 42809: window function row_number requires an OVER clause
SELECT rank(1, 2) OVER ();
> ERROR 42809: WITHIN GROUP is required for ordered-set aggregate rank
SELECT lag('a') OVER ();
> ERROR 42804: could not determine polymorphic type because input has type unknown
SELECT lag(1, 1, 2.5) OVER (), lead(1::int2) OVER ();
> lag:numeric | lead:int2
> 2.5 | NULL
SELECT rank('b') WITHIN GROUP (ORDER BY a), dense_rank('a2') WITHIN GROUP (ORDER BY a DESC) FROM t;
> rank:int8 | dense_rank:int8
> 1001 | 890
SELECT prokind, count(*) FROM pg_proc WHERE proname IN ('lag', 'cume_dist') AND pronamespace = 11 GROUP BY 1 ORDER BY 1;
> prokind:char | count:int8
> a | 1
> w | 4

-- NOT moves into an operator that has a negator.
SELECT count(*) FROM t WHERE NOT a LIKE 'a%';
> count:int8
> 2
SELECT count(*) FROM t WHERE NOT a !~* '^A1';
> count:int8
> 112
SELECT (1, 2) ~~ (1, 2);
> ERROR 42883: operator does not exist: integer ~~ integer
SELECT ('a'::text, 'b'::text) ~~ ('a', 'b');
> ERROR 0A000: could not determine interpretation of row comparison operator ~~

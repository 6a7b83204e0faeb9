-- Volatile calls that are written twice are made twice.
CREATE SEQUENCE s;
> CREATE SEQUENCE
SELECT max(nextval('s')), max(nextval('s')) FROM generate_series(1, 2);
> max:int8 | max:int8
> 3 | 4
SELECT nextval('s'), nextval('s');
> nextval:int8 | nextval:int8
> 5 | 6
SELECT count(*) FILTER (WHERE nextval('s') % 2 = 0), count(*) FILTER (WHERE nextval('s') % 2 = 0) FROM generate_series(1, 4);
> count:int8 | count:int8
> 0 | 4
SELECT setval('s', 100);
> setval:int8
> 100
SELECT sum(nextval('s')) FROM generate_series(1, 2) HAVING sum(nextval('s')) > 0;
> sum:numeric
> 204
SELECT currval('s');
> currval:int8
> 104
SELECT (SELECT nextval('s')), (SELECT nextval('s'));
> nextval:int8 | nextval:int8
> 105 | 106
SELECT sum(nextval('s')) OVER (), sum(nextval('s')) OVER ();
> sum:numeric | sum:numeric
> 107 | 108
SELECT unnest(ARRAY[nextval('s')]), unnest(ARRAY[nextval('s')]);
> unnest:int8 | unnest:int8
> 109 | 110
SELECT setval('s', 100);
> setval:int8
> 100
SELECT nextval('s') = 1 OR nextval('s') = 102;
> ?column?:bool
> t
SELECT 1 WHERE (nextval('s') > 0 AND false) OR (nextval('s') > 1000 AND true);
> ?column?:int4

-- But a key of ORDER BY, DISTINCT ON or GROUP BY is the output that it repeats.
SELECT setval('s', 200);
> setval:int8
> 200
SELECT DISTINCT max(nextval('s')) FROM generate_series(1, 2) ORDER BY max(nextval('s'));
> max:int8
> 202
SELECT nextval('s') FROM generate_series(1, 2) ORDER BY nextval('s') DESC;
> nextval:int8
> 204
> 203
SELECT nextval('s') FROM generate_series(1, 2) GROUP BY nextval('s') ORDER BY 1;
> nextval:int8
> 205
> 206
SELECT n, n FROM (SELECT nextval('s') n) v WHERE n = n;
> n:int8 | n:int8
> 207 | 207

-- A subquery runs for each row if it is correlated, and else once.
CREATE TABLE few AS SELECT g % 3 AS a FROM generate_series(1, 9) g;
> SELECT 9
CREATE TABLE many AS SELECT g FROM generate_series(1, 2000) g;
> SELECT 2000
ANALYZE few, many;
> ANALYZE
SELECT count(DISTINCT (SELECT nextval('s'))) FROM few;
> count:int8
> 1
SELECT count(DISTINCT (SELECT nextval('s') + count(*) * 0 FROM many WHERE g > few.a)) FROM few;
> count:int8
> 9
SELECT count(DISTINCT (WITH c AS (SELECT nextval('s') + few.a * 0 AS n) SELECT max(n) FROM c, many)) FROM few;
> count:int8
> 9
CREATE FUNCTION count_calls(state int8, g int) RETURNS int8 LANGUAGE sql AS $$SELECT nextval('s')$$;
> CREATE FUNCTION
CREATE AGGREGATE last_call(int) (sfunc = count_calls, stype = int8);
> CREATE AGGREGATE
SELECT count(DISTINCT (SELECT last_call(g) FROM many WHERE g > 1990 + few.a)) FROM few;
> count:int8
> 9

-- A stable function follows what volatile ones change.
SELECT count(DISTINCT x) FROM (SELECT (SELECT current_setting('a.b', true) || count(*) FROM many WHERE g > few.a) x, set_config('a.b', random()::text, true) FROM few) s;
> count:int8
> 8
SELECT set_config('a.b', g::text, true), current_setting('a.b') FROM generate_series(1, 3) g;
> set_config:text | current_setting:text
> 1 | 1
> 2 | 2
> 3 | 3
SELECT set_config('timezone', z, true), to_timestamp(0)::text FROM unnest(ARRAY['Asia/Tokyo', 'UTC']) z;
> set_config:text | to_timestamp:text
> Asia/Tokyo | 1970-01-01 09:00:00+09
> UTC | 1970-01-01 00:00:00+00
SELECT set_config('extra_float_digits', d, true), (0.1::float8 + 0.2::float8 * length(d))::text FROM unnest(ARRAY['0', '1']) d;
> set_config:text | text:text
> 0 | 0.3
> 1 | 0.30000000000000004
SELECT g, g = ANY (current_setting('a.list')::int[]) FROM generate_series(1, 3) g WHERE set_config('a.list', array_fill(g, ARRAY[20])::text, true) <> '';
> g:int4 | ?column?:bool
> 1 | t
> 2 | t
> 3 | t
CREATE FUNCTION last_number() RETURNS int8 STABLE LANGUAGE plpgsql AS $$BEGIN RETURN currval('s'); END$$;
> CREATE FUNCTION
SELECT nextval('s') = last_number() FROM generate_series(1, 2);
> ?column?:bool
> t
> t
CREATE TABLE noted (v text);
> CREATE TABLE
CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM set_config('a.b', NEW.v || '+', false); RETURN NEW; END$$;
> CREATE FUNCTION
CREATE TRIGGER bump BEFORE INSERT ON noted FOR EACH ROW EXECUTE FUNCTION bump();
> CREATE TRIGGER
SET a.b = 'x';
> SET
INSERT INTO noted SELECT current_setting('a.b') FROM generate_series(1, 3) RETURNING v;
> v:text
> x
> x+
> x++
> INSERT 0 3
BEGIN;
> BEGIN
DECLARE c NO SCROLL CURSOR FOR SELECT current_setting('a.b') FROM generate_series(1, 3);
> DECLARE CURSOR
FETCH c;
> current_setting:text
> x+++
> FETCH 1
SET a.b = 'later';
> SET
FETCH c;
> current_setting:text
> later
> FETCH 1
COMMIT;
> COMMIT

-- Rows compare field by field only where they are written as constructors.
CREATE TYPE pair AS (n int, label text);
> CREATE TYPE
SELECT ROW(1, NULL)::pair IN (ROW(1, NULL)::pair), ROW(1, NULL)::pair = ROW(1, NULL)::pair, ROW(1, NULL)::pair IN (ROW(1, NULL)::pair, ROW(2, '')::pair);
> ?column?:bool | ?column?:bool | ?column?:bool
> NULL | t | t
SELECT a = b, a IN (b), a < b FROM (SELECT 1, NULL::int) a, (SELECT 1, NULL::int) b;
> ?column?:bool | ?column?:bool | ?column?:bool
> t | t | f

-- SEARCH and CYCLE.
CREATE TABLE edge (src int, dst int);
> CREATE TABLE
INSERT INTO edge VALUES (1, 2), (1, 3), (2, 4), (3, 5), (4, 1);
> INSERT 0 5
CREATE VIEW walk AS WITH RECURSIVE w (node) AS (SELECT 1 UNION ALL SELECT dst FROM w JOIN edge ON src = node)
  SEARCH DEPTH FIRST BY node SET seq CYCLE node SET looped USING path SELECT node, looped, path::text FROM w ORDER BY seq;
> CREATE VIEW
TABLE walk;
> node:int4 | looped:bool | path:text
> 1 | f | {(1)}
> 2 | f | {(1),(2)}
> 4 | f | {(1),(2),(4)}
> 1 | t | {(1),(2),(4),(1)}
> 3 | f | {(1),(3)}
> 5 | f | {(1),(3),(5)}
WITH RECURSIVE w AS (SELECT * FROM edge WHERE src = 1 UNION SELECT e.* FROM edge e, w WHERE e.src = w.dst)
  SEARCH BREADTH FIRST BY dst SET seq CYCLE src, dst SET looped TO 'Y' DEFAULT 'N' USING path SELECT * FROM w ORDER BY seq, src;
> src:int4 | dst:int4 | seq:record | looped:text | path:_record
> 1 | 2 | (0,2) | N | {"(1,2)"}
> 1 | 3 | (0,3) | N | {"(1,3)"}
> 2 | 4 | (1,4) | N | {"(1,2)","(2,4)"}
> 3 | 5 | (1,5) | N | {"(1,3)","(3,5)"}
> 4 | 1 | (2,1) | N | {"(1,2)","(2,4)","(4,1)"}
> 1 | 2 | (3,2) | Y | {"(1,2)","(2,4)","(4,1)","(1,2)"}
> 1 | 3 | (3,3) | N | {"(1,2)","(2,4)","(4,1)","(1,3)"}
> 3 | 5 | (4,5) | N | {"(1,2)","(2,4)","(4,1)","(1,3)","(3,5)"}
WITH w AS (SELECT 1 AS n) CYCLE n SET looped USING path TABLE w;
> ERROR 42601: WITH query is not recursive

SELECT count(*), (SELECT count(*) FROM edge TABLESAMPLE SYSTEM (0)) FROM edge e TABLESAMPLE BERNOULLI (100) REPEATABLE (1);
> count:int8 | count:int8
> 5 | 0
CREATE TABLE many AS SELECT generate_series(1, 5000) AS n;
> SELECT 5000
SELECT count(*) BETWEEN 350 AND 650, sum(n) = (SELECT sum(n) FROM many TABLESAMPLE BERNOULLI (10) REPEATABLE (7)) FROM many TABLESAMPLE BERNOULLI (10) REPEATABLE (7);
> ?column?:bool | ?column?:bool
> t | t
SELECT * FROM edge TABLESAMPLE BERNOULLI (101);
> ERROR 2202H: sample percentage must be between 0 and 100

-- Hypothetical rows.
SELECT rank(3) WITHIN GROUP (ORDER BY n), dense_rank(3) WITHIN GROUP (ORDER BY n NULLS FIRST), percent_rank(2.5) WITHIN GROUP (ORDER BY n DESC),
  cume_dist(2, 'a') WITHIN GROUP (ORDER BY n, s) FILTER (WHERE s < 'z'), rank(NULL) WITHIN GROUP (ORDER BY n)
FROM (VALUES (1, 'z'), (2, 'a'), (2, 'b'), (NULL, 'c'), (5, 'd')) t (n, s);
> rank:int8 | dense_rank:int8 | percent_rank:float8 | cume_dist:float8 | rank:int8
> 4 | 4 | 0.4 | 0.4 | 5

-- Assignment to parts.
CREATE TABLE part (doc jsonb, list int[]);
> CREATE TABLE
INSERT INTO part VALUES (NULL, NULL);
> INSERT 0 1
UPDATE part SET doc['a'][2]['b'] = '1', doc['c'] = NULL, list[2:3] = '{7,8,9}' RETURNING *;
> doc:jsonb | list:_int4
> {"a": [null, null, {"b": 1}], "c": null} | [2:3]={7,8}
> UPDATE 1
UPDATE part SET doc['a'][-1] = '"x"', list[5:6] = '{1,2}', list[:2] = '{0}' RETURNING *;
> doc:jsonb | list:_int4
> {"a": [null, null, "x"], "c": null} | [2:6]={0,8,NULL,1,2}
> UPDATE 1
UPDATE part SET doc['c']['d'] = '1';
> ERROR 22023: cannot replace existing key
UPDATE part SET doc['a'][-9] = '1';
> ERROR 22023: path element at position 2 is out of range: -9
UPDATE part SET list[1:3] = '{1}';
> ERROR 2202E: source array too small

SELECT name, utc_offset, is_dst FROM pg_timezone_names WHERE name IN ('Asia/Kolkata', 'UTC') ORDER BY 1;
> name:text | utc_offset:interval | is_dst:bool
> Asia/Kolkata | 05:30:00 | f
> UTC | 00:00:00 | f
SELECT * FROM pg_timezone_abbrevs WHERE abbrev IN ('CEST', 'JST') ORDER BY 1;
> abbrev:text | utc_offset:interval | is_dst:bool
> CEST | 02:00:00 | t
> JST | 09:00:00 | f
SELECT timestamptz '2024-01-01 12:00Z' AT TIME ZONE 'america/port-au-prince';
> timezone:timestamp
> 2024-01-01 07:00:00

-- Frames slide without being added up again.
SELECT n, min(x) OVER w, max(x::text) OVER w, sum(x) OVER w, avg(x) OVER w, bool_or(x > 4) OVER w FROM (SELECT n, nullif(n * 7 % 5, 2) * 1.5 AS x FROM generate_series(1, 9) n) t
WINDOW w AS (ORDER BY n ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING);
> n:int4 | min:numeric | max:text | sum:numeric | avg:numeric | bool_or:bool
> 1 | 6.0 | 6.0 | 6.0 | 6.0000000000000000 | t
> 2 | 1.5 | 6.0 | 7.5 | 3.7500000000000000 | t
> 3 | 1.5 | 6.0 | 12.0 | 4.0000000000000000 | t
> 4 | 0.0 | 6.0 | 12.0 | 3.0000000000000000 | t
> 5 | 0.0 | 4.5 | 6.0 | 2.0000000000000000 | t
> 6 | 0.0 | 6.0 | 10.5 | 3.5000000000000000 | t
> 7 | 0.0 | 6.0 | 7.5 | 2.5000000000000000 | t
> 8 | 1.5 | 6.0 | 12.0 | 4.0000000000000000 | t
> 9 | 1.5 | 6.0 | 12.0 | 4.0000000000000000 | t

-- An index serves a comparison in which its column is cast, also as the clocks change.
SET TIME ZONE 'America/New_York';
> SET
SET enable_seqscan = off;
> SET
CREATE TABLE tick AS SELECT n, timestamp '2024-11-02 22:00' + n * interval '30 minutes' AS at, date '2024-03-05' + n AS day FROM generate_series(-5, 15) n;
> SELECT 21
CREATE INDEX ON tick (n);
> CREATE INDEX
CREATE INDEX ON tick (at);
> CREATE INDEX
CREATE INDEX ON tick (day);
> CREATE INDEX
SELECT (SELECT array_agg(n ORDER BY n) FROM tick WHERE at = timestamptz '2024-11-03 06:00Z'), (SELECT count(*) FROM tick WHERE at > timestamptz '2024-11-03 05:10Z'),
  (SELECT count(*) FROM tick WHERE day <= timestamptz '2024-03-10 04:59Z'), (SELECT count(*) FROM tick WHERE day < timestamp 'infinity' AND day > timestamp '2024-03-10 01:00'),
  (SELECT count(*) FROM tick WHERE n > -2.5 AND n <= 3.5::float8), (SELECT count(*) FROM tick WHERE n < 'NaN'::numeric AND n > -1e30), (SELECT count(*) FROM tick WHERE n = 2.0);
> array_agg:_int4 | count:int8 | count:int8 | count:int8 | count:int8 | count:int8 | count:int8
> {6} | 10 | 10 | 10 | 6 | 21 | 1

-- A label is renamed inside stored constants at any depth.
CREATE TYPE mood AS ENUM ('sad', 'ok');
> CREATE TYPE
CREATE TYPE state AS (note text, moods mood[]);
> CREATE TYPE
CREATE TABLE diary (s state DEFAULT '(sad,"{sad,ok}")');
> CREATE TABLE
CREATE VIEW states AS SELECT '{"(sad,{sad})"}'::state[]::text AS s;
> CREATE VIEW
ALTER TYPE mood RENAME VALUE 'sad' TO 'so so';
> ALTER TYPE
INSERT INTO diary DEFAULT VALUES RETURNING s::text, (SELECT s FROM states);
> s:text | s:text
> (sad,"{""so so"",ok}") | {"(sad,\"{\"\"so so\"\"}\")"}
> INSERT 0 1

SELECT length(normalize('é', NFD)), 'é' IS NFD NORMALIZED, 'é' IS NOT NORMALIZED;
> length:int4 | is_normalized:bool | ?column?:bool
> 2 | f | f
SELECT (date '2024-01-01', date '2024-01-03') OVERLAPS (date '2024-01-02', interval '1 day'), ~ inet '10.0.0.1', inet '10.1.2.3' & '255.0.0.0', inet_merge('10.0.0.1', '10.0.0.9');
> overlaps:bool | ?column?:inet | ?column?:inet | inet_merge:cidr
> t | 245.255.255.254 | 10.0.0.0 | 10.0.0.0/28
SELECT interval '2024-01-01';
> ERROR 22007: invalid input syntax for type interval: "2024-01-01"
SELECT * FROM unnest(ARRAY[ROW(1, 'a'::text)]) AS t (a int, b text);
> a:int4 | b:text
> 1 | a

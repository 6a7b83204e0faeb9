-- partitions_read runs a query, and lists the partitions that it opened.
CREATE FUNCTION partitions_read(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  RETURN (SELECT string_agg(DISTINCT name #>> '{}', ' ') FROM jsonb_path_query(plan, 'strict $.** ? (@."Actual Loops" > 0 && @."Node Type" like_regex "Scan")."Relation Name"') name);
END $$;
> CREATE FUNCTION
CREATE TABLE ev (day date, n int) PARTITION BY RANGE (day);
> CREATE TABLE
DO $$ BEGIN FOR d IN 0..364 LOOP EXECUTE format('CREATE TABLE d%s PARTITION OF ev FOR VALUES FROM (%L) TO (%L)', d, date '2026-01-01' + d, date '2026-01-02' + d); END LOOP; END $$;
> DO
CREATE TABLE other PARTITION OF ev DEFAULT;
> CREATE TABLE
INSERT INTO ev SELECT date '2026-01-01' + g % 365, g FROM generate_series(0, 3649) g;
> INSERT 0 3650
ANALYZE ev;
> ANALYZE

-- A query for one day reads one of 365 partitions, however the day is given.
SELECT q, partitions_read('SELECT * FROM ev WHERE ' || q) FROM unnest(ARRAY[
  $$day = '2026-01-05'$$, $$'2026-01-05' = day AND n > 0$$, $$day >= '2026-01-05' AND day < '2026-01-06'$$,
  $$day = date '2026-01-01' + 4$$, $$day = to_date('2026-01-05', 'YYYY-MM-DD')$$, $$day = (SELECT date '2026-01-05')$$,
  $$day = timestamp '2026-01-05'$$, $$day = timestamptz '2026-01-05'$$,
  $$day IN ('2026-01-05', '2026-01-07', NULL)$$, $$day = ANY ('{2026-01-05, 2030-01-01}')$$,
  $$day = '2026-01-05' OR day BETWEEN '2026-02-01' AND '2026-02-02'$$, $$day >= '2026-12-30'$$,
  $$day IS NULL$$, $$day = NULL$$, $$day < '2026-01-05' AND day > '2026-01-09'$$
]) q;
> q:text | partitions_read:text
> day = '2026-01-05' | d4
> '2026-01-05' = day AND n > 0 | d4
> day >= '2026-01-05' AND day < '2026-01-06' | d4
> day = date '2026-01-01' + 4 | d4
> day = to_date('2026-01-05', 'YYYY-MM-DD') | d4
> day = (SELECT date '2026-01-05') | d4
> day = timestamp '2026-01-05' | d4
> day = timestamptz '2026-01-05' | d4
> day IN ('2026-01-05', '2026-01-07', NULL) | d4 d6
> day = ANY ('{2026-01-05, 2030-01-01}') | d4 other
> day = '2026-01-05' OR day BETWEEN '2026-02-01' AND '2026-02-02' | d31 d32 d4
> day >= '2026-12-30' | d363 d364 other
> day IS NULL | other
> day = NULL | NULL
> day < '2026-01-05' AND day > '2026-01-09' | NULL
SELECT partitions_read($$UPDATE ev SET n = n WHERE day = '2026-01-05'$$), partitions_read($$DELETE FROM ev WHERE day = '2026-01-06' AND n < 0$$),
  partitions_read($$SELECT * FROM ev WHERE day = '2026-01-07' FOR UPDATE$$);
> partitions_read:text | partitions_read:text | partitions_read:text
> d4 | d5 | d6
PREPARE one_day (date) AS SELECT count(*), min(n) FROM ev WHERE day = $1;
> PREPARE
EXECUTE one_day ('2026-01-05');
> count:int8 | min:int4
> 10 | 4
EXECUTE one_day ('2026-03-01');
> count:int8 | min:int4
> 10 | 59
EXECUTE one_day (NULL);
> count:int8 | min:int4
> 0 | NULL
SELECT partitions_read($$SELECT (SELECT count(*) FROM ev WHERE day = wanted) FROM (VALUES (date '2026-01-02'), ('2026-01-04')) v (wanted)$$);
> partitions_read:text
> d1 d3

-- In the order of the key, LIMIT stops at the first partition that has enough.
ALTER TABLE ev DETACH PARTITION other;
> ALTER TABLE
CREATE INDEX ON ev (day);
> CREATE INDEX
SELECT partitions_read('SELECT * FROM ev ORDER BY day LIMIT 15'), partitions_read('SELECT * FROM ev ORDER BY day DESC LIMIT 1');
> partitions_read:text | partitions_read:text
> d0 d1 | d364

-- Lists, hashes and levels.
CREATE TABLE l (k text, n bigint) PARTITION BY LIST (k);
> CREATE TABLE
CREATE TABLE l_ab PARTITION OF l FOR VALUES IN ('a', 'b');
> CREATE TABLE
CREATE TABLE l_null PARTITION OF l FOR VALUES IN (NULL);
> CREATE TABLE
CREATE TABLE l_c PARTITION OF l FOR VALUES IN ('c') PARTITION BY HASH (n);
> CREATE TABLE
CREATE TABLE l_c0 PARTITION OF l_c FOR VALUES WITH (MODULUS 2, REMAINDER 0);
> CREATE TABLE
CREATE TABLE l_c1 PARTITION OF l_c FOR VALUES WITH (MODULUS 2, REMAINDER 1);
> CREATE TABLE
CREATE TABLE l_rest PARTITION OF l DEFAULT;
> CREATE TABLE
SELECT q, partitions_read('SELECT * FROM l WHERE ' || q) FROM unnest(ARRAY[
  $$k = 'a'$$, $$k = 'z'$$, $$k = 'a'::varchar$$, $$k IS NULL$$, $$k IS NOT NULL$$, $$k <> 'c'$$, $$k NOT IN ('a', 'b')$$, $$k > 'b'$$,
  $$k = 'c' AND n = 1$$, $$k = 'c' AND n = 3::int2$$, $$n = 1$$, $$k = 'c' AND n > 1$$, $$k = 'a' OR k IS NULL$$, $$k = 'a' OR n + 1 = 1$$
]) q;
> q:text | partitions_read:text
> k = 'a' | l_ab
> k = 'z' | l_rest
> k = 'a'::varchar | l_ab
> k IS NULL | l_null
> k IS NOT NULL | l_ab l_c0 l_c1 l_rest
> k <> 'c' | l_ab l_rest
> k NOT IN ('a', 'b') | l_c0 l_c1 l_rest
> k > 'b' | l_c0 l_c1 l_rest
> k = 'c' AND n = 1 | l_c0
> k = 'c' AND n = 3::int2 | l_c1
> n = 1 | l_ab l_c0 l_null l_rest
> k = 'c' AND n > 1 | l_c0 l_c1
> k = 'a' OR k IS NULL | l_ab l_null
> k = 'a' OR n + 1 = 1 | l_ab l_c0 l_c1 l_null l_rest

-- ONLY leaves a partitioned table without rows.
INSERT INTO l VALUES ('a', 1), ('c', 2);
> INSERT 0 2
SELECT count(*) FROM ONLY l;
> count:int8
> 0
SELECT tableoid, ctid FROM ONLY l FOR UPDATE;
> tableoid:oid | ctid:tid
SELECT * FROM ONLY l_ab;
> k:text | n:int8
> a | 1
UPDATE ONLY l SET n = 0;
> UPDATE 0
DELETE FROM ONLY l;
> DELETE 0
CREATE VIEW nothing AS SELECT * FROM ONLY l;
> CREATE VIEW
DELETE FROM nothing;
> DELETE 0
MERGE INTO ONLY l USING (VALUES ('a')) v (k) ON l.k = v.k WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (v.k, 5);
> MERGE 1
SELECT * FROM l * ORDER BY n;
> k:text | n:int8
> a | 1
> c | 2
> a | 5

-- Keys of each kind compare as their type does.
CREATE TABLE typed (c char(3), m numeric, f float8, i interval) PARTITION BY LIST (c);
> CREATE TABLE
CREATE TABLE typed_a PARTITION OF typed FOR VALUES IN ('a') PARTITION BY LIST (m);
> CREATE TABLE
CREATE TABLE typed_1 PARTITION OF typed_a FOR VALUES IN (1.0) PARTITION BY LIST (f);
> CREATE TABLE
CREATE TABLE typed_0 PARTITION OF typed_1 FOR VALUES IN (0, 'NaN') PARTITION BY LIST (i);
> CREATE TABLE
CREATE TABLE typed_day PARTITION OF typed_0 FOR VALUES IN ('1 day');
> CREATE TABLE
INSERT INTO typed VALUES ('a ', 1.000, '-0', '24 hours'), ('a', 1, 'NaN', '1 day');
> INSERT 0 2
SELECT count(*) FROM typed WHERE c = 'a     ' AND m = 1 AND f IN (0, 'NaN') AND i = '1440 minutes';
> count:int8
> 2
SELECT count(*) FROM typed WHERE c = 'a'::text AND m = 1::float8 AND f >= 0::float4;
> count:int8
> 2
CREATE TABLE padded (c char(3)) PARTITION BY HASH (c);
> CREATE TABLE
CREATE TABLE padded0 PARTITION OF padded FOR VALUES WITH (MODULUS 2, REMAINDER 0);
> CREATE TABLE
CREATE TABLE padded1 PARTITION OF padded FOR VALUES WITH (MODULUS 2, REMAINDER 1);
> CREATE TABLE
INSERT INTO padded SELECT n FROM generate_series(1, 20) n;
> INSERT 0 20
SELECT sum((SELECT count(*) FROM padded WHERE c = n::text::bpchar)) FROM generate_series(1, 20) n;
> sum:numeric
> 20


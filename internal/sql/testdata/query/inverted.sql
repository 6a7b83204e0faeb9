-- Every search here goes through an inverted index.
CREATE EXTENSION pg_trgm;
> CREATE EXTENSION
CREATE EXTENSION btree_gin;
> CREATE EXTENSION
CREATE TABLE doc (id int PRIMARY KEY, owner int, body jsonb, tags text[], title text, words tsvector);
> CREATE TABLE
CREATE INDEX ON doc USING gin (body);
> CREATE INDEX
CREATE INDEX ON doc USING gin (owner, tags);
> CREATE INDEX
INSERT INTO doc SELECT i, i % 7, jsonb_build_object('n', i % 10, 'deep', jsonb_build_object('list', jsonb_build_array(i % 3, 'x')), 'k' || i % 50, null),
  ARRAY['t' || i % 5, 'u' || i % 11], 'title ' || md5(i::text), to_tsvector('simple', 'w' || i % 13 || ' v' || i) FROM generate_series(1, 1000) i;
> INSERT 0 1000
INSERT INTO doc VALUES (1001, 1, '["k7", 1.0]', '{}', 'The Quick Fox', ''), (1002, NULL, NULL, NULL, NULL, NULL), (1003, 1, '"k7"', '{NULL}', '', 'w1');
> INSERT 0 3
CREATE INDEX ON doc USING gin (title gin_trgm_ops);
> CREATE INDEX
CREATE INDEX CONCURRENTLY ON doc USING gist (words);
> CREATE INDEX
CREATE INDEX ON doc USING gin ((body -> 'deep') jsonb_path_ops) WHERE owner = 3;
> CREATE INDEX
SET enable_seqscan = off;
> SET
CREATE VIEW found AS
SELECT 'contains' AS test, count(*), sum(id) FROM doc WHERE body @> '{"n": 3.0, "deep": {"list": [1]}}'
UNION ALL SELECT 'contained', count(*), sum(id) FROM doc WHERE '1' <@ body
UNION ALL SELECT 'empty', count(*), sum(id) FROM doc WHERE body @> '{}'
UNION ALL SELECT 'empty member', count(*), sum(id) FROM doc WHERE body @> '{"deep": {}}'
UNION ALL SELECT 'key', count(*), sum(id) FROM doc WHERE body ? 'k7'
UNION ALL SELECT 'any key', count(*), sum(id) FROM doc WHERE body ?| ARRAY(SELECT 'k' || generate_series(5, 45))
UNION ALL SELECT 'all keys', count(*), sum(id) FROM doc WHERE body ?& '{n,k9}'
UNION ALL SELECT 'partial', count(*), sum(id) FROM doc WHERE body -> 'deep' @> '{"list": [2]}' AND owner = 3
UNION ALL SELECT 'elements', count(*), sum(id) FROM doc WHERE tags @> '{t1,u2}' AND owner = 2
UNION ALL SELECT 'overlap', count(*), sum(id) FROM doc WHERE tags && '{t1,u2,NULL}'
UNION ALL SELECT 'within', count(*), sum(id) FROM doc WHERE tags <@ '{t1,u2}'
UNION ALL SELECT 'either', count(*), sum(id) FROM doc WHERE tags = '{}' OR body ? 'k1'
UNION ALL SELECT 'text', count(*), sum(id) FROM doc WHERE words @@ 'w1 & !v1 & (v14 | v9:*)'
UNION ALL SELECT 'negation', count(*), sum(id) FROM doc WHERE words @@ '!w1 | v1'
UNION ALL SELECT 'like', count(*), sum(id) FROM doc WHERE title LIKE '%abc%'
UNION ALL SELECT 'ilike', count(*), sum(id) FROM doc WHERE title ILIKE 'the qu_ck%x'
UNION ALL SELECT 'short', count(*), sum(id) FROM doc WHERE title LIKE '%ff%'
UNION ALL SELECT 'similar', count(*), sum(id) FROM doc WHERE title % 'quick fix'
UNION ALL SELECT 'join', count(*), sum(id) FROM unnest('{t1,u3,NULL}'::text[]) t JOIN doc ON tags @> ARRAY[t];
> CREATE VIEW
SELECT * FROM found ORDER BY 1;
> test:text | count:int8 | sum:int8
> all keys | 20 | 9680
> any key | 822 | 412004
> contained | 1 | 1001
> contains | 33 | 16269
> either | 21 | 10521
> elements | 3 | 1623
> empty | 1000 | 500500
> empty member | 1000 | 500500
> ilike | 1 | 1001
> join | 291 | 145018
> key | 22 | 11644
> like | 4 | 812
> negation | 925 | 463387
> overlap | 273 | 135684
> partial | 47 | 23500
> short | 100 | 42691
> similar | 1 | 1001
> text | 9 | 6756
> within | 19 | 10244
BEGIN;
> BEGIN
UPDATE doc SET body = body || '{"n": 3}', tags = tags || '{u2}', words = words || 'v14' WHERE id % 4 = 0;
> UPDATE 250
UPDATE doc SET id = -id, owner = 3 WHERE id % 9 = 0;
> UPDATE 111
DELETE FROM doc WHERE id % 6 = 1;
> DELETE 168
COMMIT;
> COMMIT
ALTER TABLE doc DROP CONSTRAINT doc_pkey;
> ALTER TABLE
SELECT * FROM found ORDER BY 1;
> test:text | count:int8 | sum:int8
> all keys | 14 | 4022
> any key | 681 | 250133
> contained | 1 | 1001
> contains | 84 | 42168
> either | 14 | 5060
> elements | 8 | 4398
> empty | 833 | 305279
> empty member | 833 | 305279
> ilike | 1 | 1001
> join | 242 | 88845
> key | 14 | 5714
> like | 4 | 236
> negation | 770 | 283172
> overlap | 408 | 154188
> partial | 47 | 23500
> short | 81 | 29250
> similar | 1 | 1001
> text | 24 | 10041
> within | 16 | 5687

CREATE TABLE part (n int, tags int[]) PARTITION BY RANGE (n);
> CREATE TABLE
CREATE TABLE low PARTITION OF part FOR VALUES FROM (0) TO (50);
> CREATE TABLE
CREATE TABLE high PARTITION OF part DEFAULT;
> CREATE TABLE
CREATE INDEX ON part USING gin (tags);
> CREATE INDEX
INSERT INTO part SELECT i, ARRAY[i % 30] FROM generate_series(1, 100) i;
> INSERT 0 100
SELECT n FROM part WHERE tags @> '{7}' ORDER BY 1;
> n:int4
> 7
> 37
> 67
> 97
CREATE INDEX ON part USING gin (n gin_trgm_ops);
> ERROR 42804: operator class "gin_trgm_ops" does not accept data type integer

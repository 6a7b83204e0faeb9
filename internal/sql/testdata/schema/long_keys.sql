-- An index refuses a long key, unless it stores a digest or a part of it.
CREATE FUNCTION noise(bytes int) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT string_agg(md5(g::text), '' ORDER BY g) FROM generate_series(1, bytes / 32) g $$;
> CREATE FUNCTION
CREATE FUNCTION state(statement text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN EXECUTE statement; RETURN 'ok'; EXCEPTION WHEN OTHERS THEN RETURN SQLSTATE; END $$;
> CREATE FUNCTION
CREATE TABLE t (k text PRIMARY KEY, plain text, single text UNIQUE, free text, apart text, EXCLUDE (apart WITH =));
> CREATE TABLE
CREATE INDEX ON t (plain);
> CREATE INDEX
INSERT INTO t VALUES (noise(2600), noise(2600), noise(2600), noise(20000), noise(2600));
> INSERT 0 1
INSERT INTO t VALUES (repeat('abc', 5000), repeat('abc', 5000), repeat('abc', 5000));
> INSERT 0 1
SELECT s, state(s) FROM unnest(ARRAY['INSERT INTO t (k) VALUES (noise(20000))', 'INSERT INTO t (k, plain) VALUES (1, noise(20000))', 'INSERT INTO t (k, single) VALUES (1, noise(20000))', 'INSERT INTO t (k, apart) VALUES (1, noise(20000))', 'INSERT INTO t (k) VALUES (noise(20000)) ON CONFLICT DO NOTHING', 'UPDATE t SET k = free WHERE free IS NOT NULL', 'UPDATE t SET plain = free', 'CREATE INDEX ON t (free)', 'CREATE INDEX ON t (lower(free))', 'CREATE INDEX ON t (free) WHERE length(free) < 100', 'ALTER TABLE t ADD UNIQUE (free)', 'ALTER TABLE t ALTER plain TYPE text USING free', 'ALTER TABLE t DROP CONSTRAINT t_pkey, ALTER k TYPE text USING k || noise(20000), ADD PRIMARY KEY (k)', 'CREATE INDEX ON t USING gin ((ARRAY[left(free, 1000)]))']) s;
> s:text | state:text
> INSERT INTO t (k) VALUES (noise(20000)) | 54000
> INSERT INTO t (k, plain) VALUES (1, noise(20000)) | 54000
> INSERT INTO t (k, single) VALUES (1, noise(20000)) | 54000
> INSERT INTO t (k, apart) VALUES (1, noise(20000)) | 54000
> INSERT INTO t (k) VALUES (noise(20000)) ON CONFLICT DO NOTHING | 54000
> UPDATE t SET k = free WHERE free IS NOT NULL | 54000
> UPDATE t SET plain = free | 54000
> CREATE INDEX ON t (free) | 54000
> CREATE INDEX ON t (lower(free)) | 54000
> CREATE INDEX ON t (free) WHERE length(free) < 100 | ok
> ALTER TABLE t ADD UNIQUE (free) | 54000
> ALTER TABLE t ALTER plain TYPE text USING free | 54000
> ALTER TABLE t DROP CONSTRAINT t_pkey, ALTER k TYPE text USING k || noise(20000), ADD PRIMARY KEY (k) | 54000
> CREATE INDEX ON t USING gin ((ARRAY[left(free, 1000)])) | ok
SELECT count(*) FROM t WHERE k = noise(20000) OR plain > noise(20000);
> count:int8
> 0

-- A hash index takes values of any length, and tells apart those that begin alike.
CREATE TABLE h (id int PRIMARY KEY, body text, apart text, EXCLUDE USING hash (apart WITH =));
> CREATE TABLE
CREATE INDEX h_body ON h USING hash (body);
> CREATE INDEX
INSERT INTO h SELECT g, noise(100000) || g, noise(100000) || g FROM generate_series(1, 9) g;
> INSERT 0 9
INSERT INTO h SELECT g, left(noise(128), g) FROM generate_series(58, 68) g;
> INSERT 0 11
SELECT state('INSERT INTO h (id, apart) VALUES (0, noise(100000) || 3)');
> state:text
> 23P01
SET enable_seqscan = off;
> SET
SELECT id FROM h WHERE body = noise(100000) || 3;
> id:int4
> 3
SELECT id FROM h WHERE body IN (noise(100000), noise(100000) || 5, left(noise(128), 61), left(noise(128), 62), left(noise(128), 63)) ORDER BY id;
> id:int4
> 5
> 61
> 62
> 63
SELECT id FROM h WHERE body > noise(100000) || 6 ORDER BY body;
> id:int4
> 7
> 8
> 9
SELECT id FROM h ORDER BY body DESC LIMIT 4;
> id:int4
> 9
> 8
> 7
> 6
SELECT id FROM h WHERE body = ANY (ARRAY[noise(100000) || 1, noise(100000) || 2, noise(100000) || 3, noise(100000) || 4]) ORDER BY body;
> id:int4
> 1
> 2
> 3
> 4
UPDATE h SET body = body || 'x' WHERE id = 3;
> UPDATE 1
REINDEX INDEX CONCURRENTLY h_body;
> REINDEX
DELETE FROM h WHERE body = noise(100000) || '3x' RETURNING id;
> id:int4
> 3
> DELETE 1

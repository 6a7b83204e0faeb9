CREATE TABLE kind (name text PRIMARY KEY);
> CREATE TABLE
INSERT INTO kind VALUES ('a'), ('b');
> INSERT 0 2
CREATE TABLE p (id int, n serial, kind text REFERENCES kind ON DELETE CASCADE, CHECK (n > 0), PRIMARY KEY (id)) PARTITION BY RANGE (id);
> CREATE TABLE
CREATE TABLE low PARTITION OF p FOR VALUES FROM (MINVALUE) TO (10);
> CREATE TABLE
CREATE TABLE bad PARTITION OF p FOR VALUES FROM (9) TO (20);
> ERROR 42P17: partition "bad" would overlap partition "low"
CREATE UNIQUE INDEX ON p (n);
> ERROR 0A000: unique constraint on partitioned table must include all partitioning columns
CREATE INDEX ON p (kind DESC, n);
> CREATE INDEX
-- A table is attached with its rows, and its columns in any order.
CREATE TABLE high (kind text, n int NOT NULL, id int NOT NULL, CONSTRAINT p_n_check CHECK (n > 0));
> CREATE TABLE
INSERT INTO high VALUES ('a', 100, 15);
> INSERT 0 1
ALTER TABLE p ATTACH PARTITION high FOR VALUES FROM (16) TO (20);
> ERROR 23514: partition constraint of relation "high" is violated by some row
ALTER TABLE p ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
> ALTER TABLE
INSERT INTO p (id, kind) VALUES (1, 'b'), (11, 'b'), (2, 'a') RETURNING *;
> id:int4 | n:int4 | kind:text
> 1 | 1 | b
> 11 | 2 | b
> 2 | 3 | a
> INSERT 0 3
INSERT INTO p (id) VALUES (30);
> ERROR 23514: no partition of relation "p" found for row
INSERT INTO p (id) VALUES (15);
> ERROR 23505: duplicate key value violates unique constraint "high_pkey"
INSERT INTO low (id) VALUES (15);
> ERROR 23514: new row for relation "low" violates partition constraint
INSERT INTO p (id, kind) VALUES (16, 'c');
> ERROR 23503: insert or update on table "high" violates foreign key constraint "p_kind_fkey"
INSERT INTO p (id) VALUES (15) ON CONFLICT (id) DO UPDATE SET n = p.n + 1 RETURNING *;
> id:int4 | n:int4 | kind:text
> 15 | 101 | a
> INSERT 0 1
SELECT * FROM p ORDER BY id DESC;
> id:int4 | n:int4 | kind:text
> 15 | 101 | a
> 11 | 2 | b
> 2 | 3 | a
> 1 | 1 | b
SELECT kind, n FROM p WHERE kind > '' ORDER BY kind DESC, n LIMIT 3;
> kind:text | n:int4
> b | 1
> b | 2
> a | 3
SELECT * FROM p WHERE id = 11 FOR UPDATE;
> id:int4 | n:int4 | kind:text
> 11 | 2 | b
-- A row moves with its key.
CREATE TABLE rest PARTITION OF p DEFAULT;
> CREATE TABLE
UPDATE p SET id = id + 20 WHERE kind = 'b' RETURNING id;
> id:int4
> 21
> 31
> UPDATE 2
SELECT (SELECT count(*) FROM low), (SELECT count(*) FROM high), (SELECT count(*) FROM rest);
> count:int8 | count:int8 | count:int8
> 1 | 1 | 2
DELETE FROM kind WHERE name = 'a';
> DELETE 1
-- Changes to the parent reach the partitions.
ALTER TABLE p ADD note text NOT NULL DEFAULT 'x', DROP kind;
> ALTER TABLE
ALTER TABLE p RENAME n TO number;
> ALTER TABLE
ALTER TABLE p ALTER number TYPE bigint;
> ALTER TABLE
SELECT * FROM rest ORDER BY id;
> id:int4 | number:int8 | note:text
> 21 | 1 | x
> 31 | 2 | x
SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid IN (SELECT inhrelid FROM pg_inherits) ORDER BY 1;
> indexrelid:text
> high_pkey
> low_pkey
> rest_pkey
ALTER TABLE p DETACH PARTITION rest;
> ALTER TABLE
DROP TABLE low;
> DROP TABLE
INSERT INTO p (id) VALUES (12);
> INSERT 0 1
SELECT id FROM p;
> id:int4
> 12
TRUNCATE p;
> TRUNCATE TABLE
SELECT count(*) FROM high;
> count:int8
> 0
CREATE TABLE l (code text) PARTITION BY LIST (code);
> CREATE TABLE
CREATE TABLE l1 PARTITION OF l FOR VALUES IN ('a', NULL);
> CREATE TABLE
INSERT INTO l VALUES (NULL), ('a');
> INSERT 0 2
INSERT INTO l VALUES ('b');
> ERROR 23514: no partition of relation "l" found for row
SELECT relname, relkind, pg_get_expr(relpartbound, oid), pg_get_partkeydef(oid) FROM pg_class WHERE relname IN ('p', 'high', 'l', 'l1') ORDER BY 1;
> relname:name | relkind:char | pg_get_expr:text | pg_get_partkeydef:text
> high | r | FOR VALUES FROM (10) TO (20) | NULL
> l | p | NULL | LIST (code)
> l1 | r | FOR VALUES IN ('a', NULL) | NULL
> p | p | NULL | RANGE (id)
DROP TABLE l;
> DROP TABLE
SELECT to_regclass('l1');
> to_regclass:regclass
> NULL

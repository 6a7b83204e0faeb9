CREATE TABLE item (id int PRIMARY KEY, name varchar(5) UNIQUE, stock int NOT NULL DEFAULT 10, tags int[]);
> CREATE TABLE
INSERT INTO item VALUES (1, 'nut', 5), (2, 'bolt', DEFAULT) RETURNING *;
> id:int4 | name:varchar | stock:int4 | tags:_int4
> 1 | nut | 5 | NULL
> 2 | bolt | 10 | NULL
> INSERT 0 2
INSERT INTO item (name, id) SELECT 'n' || n, n FROM generate_series(3, 4) n RETURNING id, stock;
> id:int4 | stock:int4
> 3 | 10
> 4 | 10
> INSERT 0 2
INSERT INTO item (id, tags[2], tags[3]) VALUES ('5', 7, 8) RETURNING tags;
> tags:_int4
> [2:3]={7,8}
> INSERT 0 1
INSERT INTO item VALUES (6, 'too long');
> ERROR 22001: value too long for type character varying(5)
INSERT INTO item (id) VALUES (true);
> ERROR 42804: column "id" is of type integer but expression is of type boolean
INSERT INTO item (id) VALUES (6, 7);
> ERROR 42601: INSERT has more expressions than target columns
INSERT INTO item (id, id) VALUES (6, 7);
> ERROR 42701: column "id" specified more than once
INSERT INTO item (size) VALUES (6);
> ERROR 42703: column "size" of relation "item" does not exist

-- A statement does not see its own writes.
INSERT INTO item (id) SELECT id + 10 FROM item;
> INSERT 0 5
UPDATE item SET id = id + 100 WHERE id > 10;
> UPDATE 5
DELETE FROM item WHERE id > 100 AND id < (SELECT max(id) FROM item) + 1;
> DELETE 5

-- All assignments read the old row.
UPDATE item SET stock = id, id = stock + 1, tags[1] = stock WHERE id = 1 RETURNING old.id, new.id, stock, tags;
> id:int4 | id:int4 | stock:int4 | tags:_int4
> 1 | 6 | 1 | {5}
> UPDATE 1
UPDATE item SET (name, stock) = (SELECT 'pin', max(i.stock) + item.id FROM item i) WHERE id = 3 RETURNING *;
> id:int4 | name:varchar | stock:int4 | tags:_int4
> 3 | pin | 13 | NULL
> UPDATE 1
UPDATE item SET (name, stock) = (NULL, DEFAULT) WHERE id = 3 RETURNING *;
> id:int4 | name:varchar | stock:int4 | tags:_int4
> 3 | NULL | 10 | NULL
> UPDATE 1
UPDATE item SET stock = 1, stock = 2;
> ERROR 42601: multiple assignments to same column "stock"

-- A row that a join finds twice changes once.
UPDATE item SET stock = stock + 1 FROM (VALUES (2), (2), (4)) v (n) WHERE id = n;
> UPDATE 2
DELETE FROM item USING (VALUES (5, 'x'), (5, 'x')) v (n, note) WHERE id = n RETURNING id, note;
> id:int4 | note:text
> 5 | x
> DELETE 1
SELECT * FROM item ORDER BY id;
> id:int4 | name:varchar | stock:int4 | tags:_int4
> 2 | bolt | 11 | NULL
> 3 | NULL | 10 | NULL
> 4 | n4 | 11 | NULL
> 6 | nut | 1 | {5}

-- ON CONFLICT.
INSERT INTO item VALUES (2, 'new'), (7, 'bolt'), (8, 'cog'), (8, 'cog') ON CONFLICT DO NOTHING RETURNING id;
> id:int4
> 8
> INSERT 0 1
INSERT INTO item AS i VALUES (2, 'x', 100), (9, 'y', 1) ON CONFLICT (id) DO UPDATE SET stock = i.stock + excluded.stock RETURNING id, stock, old.stock, xmax = 0 AS inserted;
> id:int4 | stock:int4 | stock:int4 | inserted:bool
> 2 | 111 | 11 | f
> 9 | 1 | NULL | t
> INSERT 0 2
INSERT INTO item VALUES (20, 'bolt', 1) ON CONFLICT ON CONSTRAINT item_name_key DO UPDATE SET stock = 0 WHERE excluded.stock > 1;
> INSERT 0 0
INSERT INTO item VALUES (20, 'bolt') ON CONFLICT (id) DO NOTHING;
> ERROR 23505: duplicate key value violates unique constraint "item_name_key"
INSERT INTO item VALUES (30), (30) ON CONFLICT (id) DO UPDATE SET stock = 0;
> ERROR 21000: ON CONFLICT DO UPDATE command cannot affect row a second time
INSERT INTO item VALUES (2) ON CONFLICT (stock) DO NOTHING;
> ERROR 42P10: there is no unique or exclusion constraint matching the ON CONFLICT specification
INSERT INTO item VALUES (2) ON CONFLICT (id) DO UPDATE SET stock = stock + 1;
> ERROR 42702: column reference "stock" is ambiguous
CREATE UNIQUE INDEX ON item (upper(name)) WHERE stock > 0;
> CREATE INDEX
INSERT INTO item VALUES (21, 'COG') ON CONFLICT (upper(name)) WHERE stock > 0 DO UPDATE SET tags = '{1}' RETURNING id, tags;
> id:int4 | tags:_int4
> 8 | {1}
> INSERT 0 1

-- A writing common table runs once, to its end, read or not.
CREATE TABLE gone (id int);
> CREATE TABLE
WITH removed AS (DELETE FROM item WHERE id > 7 RETURNING id), saved AS (INSERT INTO gone SELECT id FROM removed) SELECT count(*) FROM item;
> count:int8
> 6
SELECT id FROM gone ORDER BY 1;
> id:int4
> 8
> 9
WITH bump AS (UPDATE gone SET id = id + 1 RETURNING id) SELECT 1 AS one FROM bump LIMIT 0;
> one:int4
SELECT id FROM gone ORDER BY 1;
> id:int4
> 9
> 10
WITH w AS (DELETE FROM gone) SELECT * FROM w;
> ERROR 0A000: WITH query "w" does not have a RETURNING clause
SELECT (WITH w AS (DELETE FROM gone RETURNING id) SELECT 1);
> ERROR 0A000: WITH clause containing a data-modifying statement must be at the top level

-- MERGE.
WITH m AS (MERGE INTO item i USING (VALUES (2, -111), (3, 5), (40, 1), (41, -1)) s (id, delta) ON i.id = s.id WHEN MATCHED AND i.stock + delta <= 0 THEN DELETE WHEN MATCHED THEN UPDATE SET stock = stock + delta WHEN NOT MATCHED AND delta < 0 THEN DO NOTHING WHEN NOT MATCHED THEN INSERT (id, stock) VALUES (s.id, delta) WHEN NOT MATCHED BY SOURCE AND i.id = 4 THEN UPDATE SET stock = 0 RETURNING merge_action(), i.id, i.stock, s.delta) SELECT * FROM m ORDER BY id;
> merge_action:text | id:int4 | stock:int4 | delta:int4
> DELETE | 2 | 111 | -111
> UPDATE | 3 | 15 | 5
> UPDATE | 4 | 0 | NULL
> INSERT | 40 | 1 | 1
MERGE INTO item USING (VALUES (3), (3)) s (n) ON id = n WHEN MATCHED THEN UPDATE SET stock = 1;
> ERROR 21000: MERGE command cannot affect row a second time
MERGE INTO item USING gone ON false WHEN MATCHED THEN DELETE WHEN MATCHED THEN DO NOTHING;
> ERROR 42601: unreachable WHEN clause specified after unconditional WHEN clause
SELECT * FROM item ORDER BY id;
> id:int4 | name:varchar | stock:int4 | tags:_int4
> 3 | NULL | 15 | NULL
> 4 | n4 | 0 | NULL
> 6 | nut | 1 | {5}
> 40 | NULL | 1 | NULL

-- Identity and generated columns take no values.
CREATE TABLE ticket (id int GENERATED ALWAYS AS IDENTITY, n int, twice int GENERATED ALWAYS AS (n * 2) STORED);
> CREATE TABLE
INSERT INTO ticket (n) VALUES (1), (2) RETURNING *;
> id:int4 | n:int4 | twice:int4
> 1 | 1 | 2
> 2 | 2 | 4
> INSERT 0 2
INSERT INTO ticket DEFAULT VALUES RETURNING *;
> id:int4 | n:int4 | twice:int4
> 3 | NULL | NULL
> INSERT 0 1
INSERT INTO ticket (id) VALUES (9);
> ERROR 428C9: cannot insert a non-DEFAULT value into column "id"
INSERT INTO ticket (id) OVERRIDING SYSTEM VALUE VALUES (9) RETURNING id;
> id:int4
> 9
> INSERT 0 1
UPDATE ticket SET twice = 1;
> ERROR 428C9: column "twice" can only be updated to DEFAULT
UPDATE ticket SET n = 5 WHERE id = 1 RETURNING *;
> id:int4 | n:int4 | twice:int4
> 1 | 5 | 10
> UPDATE 1

-- Rows can be locked only where each stands for a row of a table.
SELECT i.id FROM item i LEFT JOIN gone g ON g.id = i.id ORDER BY 1 LIMIT 1 FOR UPDATE OF i SKIP LOCKED;
> id:int4
> 3
SELECT i.id FROM item i LEFT JOIN gone g ON g.id = i.id FOR UPDATE;
> ERROR 0A000: FOR UPDATE cannot be applied to the nullable side of an outer join
SELECT count(*) FROM item FOR SHARE;
> ERROR 0A000: FOR SHARE is not allowed with aggregate functions
SELECT id FROM item FOR UPDATE OF gone;
> ERROR 42P01: relation "gone" in FOR UPDATE clause not found in FROM clause

-- A view of one table can be written through.
CREATE VIEW low AS SELECT stock AS left_over, id FROM item WHERE stock < 5;
> CREATE VIEW
INSERT INTO low VALUES (2, 50), (9, 51) RETURNING *;
> left_over:int4 | id:int4
> 2 | 50
> 9 | 51
> INSERT 0 2
UPDATE low SET left_over = left_over + 1 WHERE id >= 50 RETURNING *;
> left_over:int4 | id:int4
> 3 | 50
> UPDATE 1
DELETE FROM low WHERE id >= 50 RETURNING id, new IS NULL AS gone;
> id:int4 | gone:bool
> 50 | t
> DELETE 1
CREATE VIEW total AS SELECT sum(stock) FROM item;
> CREATE VIEW
DELETE FROM total;
> ERROR 55000: cannot delete from view "total"

-- Writes reach partitions whose columns are in another order.
CREATE TABLE p (k int, id int, note text, PRIMARY KEY (k, id)) PARTITION BY LIST (k);
> CREATE TABLE
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
> CREATE TABLE
CREATE TABLE p2 (note text, gone int, id int NOT NULL, k int NOT NULL) PARTITION BY RANGE (id);
> CREATE TABLE
CREATE TABLE p2a (id int NOT NULL, note text, gone int, k int NOT NULL);
> CREATE TABLE
ALTER TABLE p2 ATTACH PARTITION p2a FOR VALUES FROM (0) TO (100);
> ALTER TABLE
ALTER TABLE p2 DROP gone;
> ALTER TABLE
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES IN (2, 3);
> ALTER TABLE
INSERT INTO p VALUES (1, 1, 'a'), (2, 2, 'b') RETURNING *;
> k:int4 | id:int4 | note:text
> 1 | 1 | a
> 2 | 2 | b
> INSERT 0 2
INSERT INTO p VALUES (4, 1, 'a');
> ERROR 23514: no partition of relation "p" found for row
INSERT INTO p VALUES (2, 100, 'a');
> ERROR 23514: no partition of relation "p2" found for row
INSERT INTO p2 VALUES ('a', 1, 1);
> ERROR 23514: new row for relation "p2" violates partition constraint
INSERT INTO p VALUES (2, 2, 'c'), (1, 1, 'd'), (3, 3, 'e') ON CONFLICT (k, id) DO UPDATE SET note = p.note || excluded.note RETURNING old.note, new.*;
> note:text | k:int4 | id:int4 | note:text
> b | 2 | 2 | bc
> a | 1 | 1 | ad
> NULL | 3 | 3 | e
> INSERT 0 3
INSERT INTO p VALUES (2, 2, 'c') ON CONFLICT ON CONSTRAINT p_pkey DO NOTHING;
> INSERT 0 0
INSERT INTO p VALUES (2, 2, 'c') ON CONFLICT (k, id) DO UPDATE SET k = 1;
> ERROR 0A000: invalid ON UPDATE specification
INSERT INTO p VALUES (2, 9, 'c'), (2, 9, 'd') ON CONFLICT (k, id) DO UPDATE SET note = 'twice';
> ERROR 21000: ON CONFLICT DO UPDATE command cannot affect row a second time
UPDATE p SET k = 3 - k WHERE k < 3 RETURNING old.k, new.*;
> k:int4 | k:int4 | id:int4 | note:text
> 1 | 2 | 1 | ad
> 2 | 1 | 2 | bc
> UPDATE 2
UPDATE p2 SET k = 1;
> ERROR 23514: new row for relation "p2" violates partition constraint
UPDATE p SET k = 2, id = 1 WHERE k = 1;
> ERROR 23505: duplicate key value violates unique constraint "p2a_pkey"
MERGE INTO p USING (VALUES (1, 1), (2, 3), (3, 0), (7, 2)) v (id, k) ON p.id = v.id
  WHEN MATCHED AND v.k = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET k = v.k WHEN NOT MATCHED THEN INSERT VALUES (v.k, v.id, 'new');
> MERGE 4
SELECT tableoid::regclass, * FROM p ORDER BY id FOR UPDATE;
> tableoid:regclass | k:int4 | id:int4 | note:text
> p1 | 1 | 1 | ad
> p2a | 3 | 2 | bc
> p2a | 2 | 7 | new
DELETE FROM p USING p AS other WHERE p.k = other.k + 1 AND other.id = 7 RETURNING p.*;
> k:int4 | id:int4 | note:text
> 3 | 2 | bc
> DELETE 1
BEGIN;
> BEGIN
DECLARE c CURSOR FOR SELECT * FROM p ORDER BY id DESC FOR UPDATE;
> DECLARE CURSOR
FETCH c;
> k:int4 | id:int4 | note:text
> 2 | 7 | new
> FETCH 1
UPDATE p SET note = 'current' WHERE CURRENT OF c;
> UPDATE 1
COMMIT;
> COMMIT
UPDATE p SET note = note || '!' WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM p WHERE id = 7);
> UPDATE 1
SELECT * FROM p ORDER BY id;
> k:int4 | id:int4 | note:text
> 1 | 1 | ad
> 2 | 7 | current!

-- A foreign key's action may move a row to another partition.
CREATE TABLE kinds (k int PRIMARY KEY);
> CREATE TABLE
INSERT INTO kinds VALUES (1), (2);
> INSERT 0 2
ALTER TABLE p ADD FOREIGN KEY (k) REFERENCES kinds ON UPDATE CASCADE ON DELETE CASCADE;
> ALTER TABLE
CREATE FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '% % on %', TG_LEVEL, TG_OP, TG_TABLE_NAME; RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER whole AFTER UPDATE OR DELETE ON p EXECUTE FUNCTION report();
> CREATE TRIGGER
CREATE TRIGGER part AFTER UPDATE OR DELETE ON p1 EXECUTE FUNCTION report();
> CREATE TRIGGER
CREATE TRIGGER each_row AFTER INSERT OR UPDATE OR DELETE ON p FOR EACH ROW EXECUTE FUNCTION report();
> CREATE TRIGGER
UPDATE kinds SET k = 3 WHERE k = 1;
> UPDATE 1
SELECT tableoid::regclass, * FROM p ORDER BY id;
> tableoid:regclass | k:int4 | id:int4 | note:text
> p2a | 3 | 1 | ad
> p2a | 2 | 7 | current!
UPDATE kinds SET k = 1 WHERE k = 2;
> UPDATE 1
SELECT tableoid::regclass, * FROM p ORDER BY id;
> tableoid:regclass | k:int4 | id:int4 | note:text
> p2a | 3 | 1 | ad
> p1 | 1 | 7 | current!
UPDATE kinds SET k = 9 WHERE k = 1;
> ERROR 23514: no partition of relation "p" found for row
DELETE FROM kinds WHERE k = 3;
> DELETE 1
SELECT tableoid::regclass, * FROM p ORDER BY id;
> tableoid:regclass | k:int4 | id:int4 | note:text
> p1 | 1 | 7 | current!
ALTER TABLE p DROP CONSTRAINT p_k_fkey, ADD FOREIGN KEY (k) REFERENCES kinds;
> ALTER TABLE
DELETE FROM kinds;
> ERROR 23503: update or delete on table "kinds" violates foreign key constraint "p_k_fkey" on table "p"
ALTER TABLE p DETACH PARTITION p1;
> ALTER TABLE
DELETE FROM kinds;
> ERROR 23503: update or delete on table "kinds" violates foreign key constraint "p_k_fkey" on table "p1"
ALTER TABLE p ATTACH PARTITION p1 FOR VALUES IN (1);
> ALTER TABLE
TRUNCATE kinds;
> ERROR 0A000: cannot truncate a table referenced in a foreign key constraint
TRUNCATE kinds, p;
> TRUNCATE TABLE


-- The referenced table reaches each partition, however that came by the key.
INSERT INTO kinds VALUES (1), (2), (5);
> INSERT 0 3
CREATE TABLE p5 (k int NOT NULL REFERENCES kinds, id int NOT NULL, note text);
> CREATE TABLE
INSERT INTO p5 VALUES (5, 1);
> INSERT 0 1
ALTER TABLE p ATTACH PARTITION p5 FOR VALUES IN (5);
> ALTER TABLE
DELETE FROM kinds WHERE k = 5;
> ERROR 23503: update or delete on table "kinds" violates foreign key constraint "p_k_fkey" on table "p"
DO $$ BEGIN ALTER TABLE kinds ALTER k TYPE bigint USING k + 10; EXCEPTION WHEN foreign_key_violation THEN RAISE NOTICE 'refused'; END $$;
> DO
SET client_min_messages = warning;
> SET
TRUNCATE kinds CASCADE;
> TRUNCATE TABLE
SELECT count(*) FROM p;
> count:int8
> 0
INSERT INTO kinds VALUES (2);
> INSERT 0 1
INSERT INTO p VALUES (2, 2);
> INSERT 0 1
ALTER TABLE p DETACH PARTITION p2;
> ALTER TABLE
DROP TABLE p;
> DROP TABLE
DELETE FROM kinds;
> ERROR 23503: update or delete on table "kinds" violates foreign key constraint "p_k_fkey" on table "p2"
DROP TABLE kinds;
> ERROR 2BP01: cannot drop table kinds because other objects depend on it
DROP TABLE p2;
> DROP TABLE
DELETE FROM kinds;
> DELETE 1

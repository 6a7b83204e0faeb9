CREATE TABLE parent (id int PRIMARY KEY, code text UNIQUE);
> CREATE TABLE
CREATE TABLE plain (p bigint REFERENCES parent);
> CREATE TABLE
CREATE TABLE cascading (id int PRIMARY KEY, code varchar(5) REFERENCES parent (code) ON DELETE CASCADE ON UPDATE CASCADE);
> CREATE TABLE
CREATE TABLE grandchild (c int REFERENCES cascading ON DELETE SET NULL);
> CREATE TABLE
CREATE TABLE defaulting (p int DEFAULT 1 REFERENCES parent ON DELETE SET DEFAULT ON UPDATE RESTRICT);
> CREATE TABLE
CREATE INDEX ON defaulting (p);
> CREATE INDEX
INSERT INTO parent VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
> INSERT 0 4
INSERT INTO plain VALUES (4), (NULL);
> INSERT 0 2
INSERT INTO plain VALUES (9);
> ERROR 23503: insert or update on table "plain" violates foreign key constraint "plain_p_fkey"
UPDATE plain SET p = 9;
> ERROR 23503: insert or update on table "plain" violates foreign key constraint "plain_p_fkey"
DELETE FROM parent WHERE id = 4;
> ERROR 23503: update or delete on table "parent" violates foreign key constraint "plain_p_fkey" on table "plain"
UPDATE parent SET id = 9 WHERE id = 4;
> ERROR 23503: update or delete on table "parent" violates foreign key constraint "plain_p_fkey" on table "plain"
-- Actions follow through several tables.
INSERT INTO cascading VALUES (1, 'b'), (2, 'b'), (3, 'c');
> INSERT 0 3
INSERT INTO grandchild VALUES (1), (3);
> INSERT 0 2
INSERT INTO defaulting VALUES (2);
> INSERT 0 1
UPDATE parent SET code = 'bb' WHERE id = 2;
> UPDATE 1
UPDATE parent SET code = 'too long' WHERE id = 2;
> ERROR 22001: value too long for type character varying(5)
UPDATE parent SET id = 20 WHERE id = 2;
> ERROR 23001: update or delete on table "parent" violates RESTRICT setting of foreign key constraint "defaulting_p_fkey" on table "defaulting"
SELECT * FROM cascading ORDER BY id;
> id:int4 | code:varchar
> 1 | bb
> 2 | bb
> 3 | c
DELETE FROM parent WHERE id = 2;
> DELETE 1
SELECT (SELECT array_agg(id) FROM cascading), (SELECT array_agg(c ORDER BY c) FROM grandchild), (SELECT p FROM defaulting);
> array_agg:_int4 | array_agg:_int4 | p:int4
> {3} | {3,NULL} | 1
DELETE FROM parent WHERE id = 1;
> ERROR 23503: update or delete on table "parent" violates foreign key constraint "defaulting_p_fkey" on table "defaulting"
-- A statement's rows may refer to one another in any order.
CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree ON DELETE CASCADE);
> CREATE TABLE
CREATE INDEX ON tree (up);
> CREATE INDEX
INSERT INTO tree SELECT n, nullif(n + 1, 3001) FROM generate_series(1, 3000) n;
> INSERT 0 3000
DELETE FROM tree WHERE id = 2990;
> DELETE 1
SELECT count(*) FROM tree;
> count:int8
> 10
-- Deferred keys, and savepoints.
CREATE TABLE late (p int REFERENCES parent DEFERRABLE INITIALLY DEFERRED);
> CREATE TABLE
BEGIN;
> BEGIN
INSERT INTO late VALUES (50), (51);
> INSERT 0 2
INSERT INTO parent VALUES (50);
> INSERT 0 1
DELETE FROM late WHERE p = 51;
> DELETE 1
SAVEPOINT s;
> SAVEPOINT
INSERT INTO late VALUES (52);
> INSERT 0 1
ROLLBACK TO s;
> ROLLBACK
DELETE FROM parent WHERE id = 50;
> DELETE 1
INSERT INTO parent VALUES (50);
> INSERT 0 1
COMMIT;
> COMMIT
INSERT INTO late VALUES (53);
> ERROR 23503: insert or update on table "late" violates foreign key constraint "late_p_fkey"
BEGIN;
> BEGIN
INSERT INTO late VALUES (53);
> INSERT 0 1
TRUNCATE late;
> ERROR 55006: cannot TRUNCATE "late" because it has pending trigger events
ROLLBACK;
> ROLLBACK
-- Several columns.
CREATE TABLE pair (a int, b int, PRIMARY KEY (a, b));
> CREATE TABLE
CREATE TABLE full_match (x int, y int, FOREIGN KEY (x, y) REFERENCES pair (b, a) MATCH FULL);
> CREATE TABLE
CREATE TABLE partly (x int, y int, FOREIGN KEY (x, y) REFERENCES pair ON DELETE SET NULL (y));
> CREATE TABLE
INSERT INTO pair VALUES (1, 2), (3, 4);
> INSERT 0 2
INSERT INTO full_match VALUES (2, 1), (NULL, NULL);
> INSERT 0 2
INSERT INTO full_match VALUES (1, 2);
> ERROR 23503: insert or update on table "full_match" violates foreign key constraint "full_match_x_y_fkey"
INSERT INTO full_match VALUES (1, NULL);
> ERROR 23503: insert or update on table "full_match" violates foreign key constraint "full_match_x_y_fkey"
INSERT INTO partly VALUES (3, 4), (9, NULL);
> INSERT 0 2
DELETE FROM pair WHERE a = 3;
> DELETE 1
SELECT * FROM partly ORDER BY x;
> x:int4 | y:int4
> 3 | NULL
> 9 | NULL
-- Keys that are added later.
CREATE TABLE orphans AS SELECT 99 AS p;
> SELECT 1
ALTER TABLE orphans ADD FOREIGN KEY (p) REFERENCES parent;
> ERROR 23503: insert or update on table "orphans" violates foreign key constraint "orphans_p_fkey"
ALTER TABLE orphans ADD FOREIGN KEY (p) REFERENCES parent NOT VALID;
> ALTER TABLE
ALTER TABLE orphans VALIDATE CONSTRAINT orphans_p_fkey;
> ERROR 23503: insert or update on table "orphans" violates foreign key constraint "orphans_p_fkey"
CREATE TABLE bad (p text REFERENCES parent);
> ERROR 42804: foreign key constraint "bad_p_fkey" cannot be implemented
CREATE TABLE bad (p int REFERENCES plain);
> ERROR 42704: there is no primary key for referenced table "plain"
CREATE TABLE bad (p int REFERENCES plain (p));
> ERROR 42830: there is no unique constraint matching given keys for referenced table "plain"
TRUNCATE pair;
> ERROR 0A000: cannot truncate a table referenced in a foreign key constraint
TRUNCATE pair CASCADE;
> TRUNCATE TABLE
DROP TABLE pair;
> ERROR 2BP01: cannot drop table pair because other objects depend on it
DROP TABLE full_match;
> DROP TABLE
DROP TABLE pair CASCADE;
> DROP TABLE
INSERT INTO partly VALUES (7, 7);
> INSERT 0 1

-- Whatever indexes the child has, the parent's side of the key finds all of its rows.
CREATE EXTENSION btree_gin;
> CREATE EXTENSION
CREATE EXTENSION btree_gist;
> CREATE EXTENSION
CREATE TABLE shelves (id int PRIMARY KEY);
> CREATE TABLE
CREATE TABLE books (shelf int CONSTRAINT on_shelf REFERENCES shelves ON UPDATE CASCADE, tags text[], lent int4range);
> CREATE TABLE
CREATE INDEX ON books USING gin (shelf, tags);
> CREATE INDEX
CREATE INDEX ON books USING brin (shelf);
> CREATE INDEX
CREATE INDEX ON books (shelf) WHERE tags IS NULL;
> CREATE INDEX
CREATE INDEX ON books ((shelf + 1));
> CREATE INDEX
INSERT INTO shelves VALUES (1), (2);
> INSERT 0 2
INSERT INTO books VALUES (1, '{a}', 'empty'), (2, '{}', NULL);
> INSERT 0 2
DELETE FROM shelves WHERE id = 1;
> ERROR 23503: update or delete on table "shelves" violates foreign key constraint "on_shelf" on table "books"
UPDATE shelves SET id = id + 10;
> UPDATE 2
ALTER TABLE books ADD EXCLUDE USING gist (shelf WITH =, lent WITH &&);
> ALTER TABLE
UPDATE shelves SET id = id + 10;
> UPDATE 2
SELECT shelf FROM books ORDER BY 1;
> shelf:int4
> 21
> 22

-- An old orphan under a NOT VALID key may get another primary key. A new one cannot slip its check that way.
CREATE TABLE shelf (id int PRIMARY KEY);
> CREATE TABLE
CREATE TABLE book (id int PRIMARY KEY, shelf int);
> CREATE TABLE
INSERT INTO book VALUES (1, 99);
> INSERT 0 1
ALTER TABLE book ADD FOREIGN KEY (shelf) REFERENCES shelf DEFERRABLE INITIALLY DEFERRED NOT VALID;
> ALTER TABLE
UPDATE book SET id = 2;
> UPDATE 1
BEGIN;
> BEGIN
INSERT INTO book VALUES (3, 98);
> INSERT 0 1
UPDATE book SET id = 4 WHERE id = 3;
> UPDATE 1
COMMIT;
> ERROR 23503: insert or update on table "book" violates foreign key constraint "book_shelf_fkey"

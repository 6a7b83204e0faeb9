-- A statement refuses a row that its own triggers or functions have changed.
CREATE TABLE t (id int PRIMARY KEY, a int);
> CREATE TABLE
CREATE INDEX ON t (a);
> CREATE INDEX
INSERT INTO t VALUES (1, 0), (2, 0);
> INSERT 0 2
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN IF pg_trigger_depth() = 1 THEN EXECUTE tg_argv[0]; END IF; RETURN coalesce(NEW, OLD); END $$;
> CREATE FUNCTION
CREATE TRIGGER meddle BEFORE UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION meddle('UPDATE t SET a = a WHERE id = 1');
> CREATE TRIGGER
UPDATE t SET a = 1 WHERE id = 1;
> ERROR 27000: tuple to be updated was already modified by an operation triggered by the current command
DELETE FROM t WHERE id = 1;
> ERROR 27000: tuple to be deleted was already modified by an operation triggered by the current command
INSERT INTO t VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET a = 1;
> ERROR 27000: tuple to be updated was already modified by an operation triggered by the current command
UPDATE t SET a = 1 WHERE id = 2;
> UPDATE 1

-- That holds for a row that it has yet to reach, but not for one that it has left behind.
CREATE OR REPLACE TRIGGER meddle BEFORE UPDATE OR DELETE ON t FOR EACH ROW WHEN (OLD.id = 1) EXECUTE FUNCTION meddle('UPDATE t SET a = 7 WHERE id = 2');
> CREATE TRIGGER
UPDATE t SET a = 2 FROM (VALUES (1), (2)) v (i) WHERE id = i;
> ERROR 27000: tuple to be updated was already modified by an operation triggered by the current command
CREATE OR REPLACE TRIGGER meddle BEFORE UPDATE OR DELETE ON t FOR EACH ROW WHEN (OLD.id = 1) EXECUTE FUNCTION meddle('DELETE FROM t WHERE id = 2');
> CREATE TRIGGER
DELETE FROM t;
> ERROR 27000: tuple to be updated was already modified by an operation triggered by the current command
CREATE OR REPLACE TRIGGER meddle BEFORE UPDATE ON t FOR EACH ROW WHEN (OLD.id = 2) EXECUTE FUNCTION meddle('UPDATE t SET a = 7 WHERE id = 1');
> CREATE TRIGGER
UPDATE t SET a = 3;
> UPDATE 2
SELECT * FROM t ORDER BY id;
> id:int4 | a:int4
> 1 | 7
> 2 | 3

-- A change that has been rolled back does not count.
CREATE OR REPLACE TRIGGER meddle BEFORE UPDATE ON t FOR EACH ROW
  EXECUTE FUNCTION meddle('DO $x$ BEGIN UPDATE t SET a = 8; RAISE $y$undo$y$; EXCEPTION WHEN raise_exception THEN END $x$');
> CREATE TRIGGER
UPDATE t SET a = 4;
> UPDATE 2
DROP TRIGGER meddle ON t;
> DROP TRIGGER

-- The statement's snapshot is older than its BEFORE STATEMENT triggers.
CREATE TRIGGER meddle BEFORE UPDATE OR DELETE ON t EXECUTE FUNCTION meddle('UPDATE t SET a = 9 WHERE id = 2');
> CREATE TRIGGER
UPDATE t SET a = 5;
> ERROR 27000: tuple to be updated was already modified by an operation triggered by the current command
DELETE FROM t;
> ERROR 27000: tuple to be deleted was already modified by an operation triggered by the current command
MERGE INTO t USING (VALUES (2)) v (i) ON id = i WHEN MATCHED THEN DELETE;
> ERROR 27000: tuple to be updated or deleted was already modified by an operation triggered by the current command
INSERT INTO t VALUES (2, 1) ON CONFLICT (id) DO UPDATE SET a = 1;
> ERROR 21000: ON CONFLICT DO UPDATE command cannot affect row a second time
CREATE OR REPLACE TRIGGER meddle BEFORE UPDATE ON t EXECUTE FUNCTION meddle('INSERT INTO t VALUES (3, 0)');
> CREATE TRIGGER
UPDATE t SET a = 6;
> UPDATE 2
DROP TRIGGER meddle ON t;
> DROP TRIGGER

-- Functions count as triggers do.
CREATE FUNCTION touch(int) RETURNS int LANGUAGE sql AS 'UPDATE t SET a = a WHERE id = $1 RETURNING 1';
> CREATE FUNCTION
UPDATE t SET a = touch(id) WHERE id = 1;
> ERROR 27000: tuple to be updated was already modified by an operation triggered by the current command
DELETE FROM t WHERE id = 1 AND touch(id) = 1;
> ERROR 27000: tuple to be deleted was already modified by an operation triggered by the current command
UPDATE t SET a = 1 WHERE id = 1 RETURNING touch(id);
> touch:int4
> 1
> UPDATE 1

-- ON CONFLICT finds the rows of its own statement under their new keys too.
INSERT INTO t VALUES (1, 0), (10, 0) ON CONFLICT (id) DO UPDATE SET id = 10;
> ERROR 21000: ON CONFLICT DO UPDATE command cannot affect row a second time
WITH new AS (INSERT INTO t VALUES (20, 0) RETURNING id) INSERT INTO t SELECT id FROM new ON CONFLICT (id) DO UPDATE SET a = 1;
> ERROR 21000: ON CONFLICT DO UPDATE command cannot affect row a second time

-- The action of a foreign key is a statement like any other.
CREATE TABLE c (n int PRIMARY KEY, t int REFERENCES t ON DELETE CASCADE);
> CREATE TABLE
INSERT INTO c VALUES (1, 1), (2, 1);
> INSERT 0 2
CREATE TRIGGER meddle BEFORE DELETE ON c FOR EACH ROW EXECUTE FUNCTION meddle('');
> CREATE TRIGGER
CREATE FUNCTION sibling() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE c SET t = NULL WHERE n > OLD.n; RETURN OLD; END $$;
> CREATE FUNCTION
CREATE TRIGGER sibling BEFORE DELETE ON c FOR EACH ROW EXECUTE FUNCTION sibling();
> CREATE TRIGGER
DELETE FROM t WHERE id = 1;
> ERROR 27000: tuple to be updated was already modified by an operation triggered by the current command

-- A volatile function sees the rows that its statement has changed so far.
CREATE TABLE guest (id int PRIMARY KEY, admitted bool DEFAULT false);
> CREATE TABLE
INSERT INTO guest SELECT generate_series(1, 5);
> INSERT 0 5
CREATE FUNCTION admitted() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM guest WHERE admitted';
> CREATE FUNCTION
UPDATE guest SET admitted = true WHERE admitted() < 2;
> UPDATE 2
DELETE FROM guest WHERE admitted() > 1 AND admitted;
> DELETE 1
UPDATE guest SET admitted = true WHERE NOT admitted RETURNING admitted();
> admitted:int8
> 2
> 3
> 4
> UPDATE 3
INSERT INTO guest SELECT 10 + admitted(), true FROM generate_series(1, 3) RETURNING id;
> id:int4
> 14
> 15
> 16
> INSERT 0 3
INSERT INTO guest VALUES (20 + admitted(), true), (20 + admitted(), true) RETURNING id;
> id:int4
> 27
> 28
> INSERT 0 2
MERGE INTO guest USING generate_series(100, 103) i ON id = i WHEN NOT MATCHED AND admitted() < 12 THEN INSERT VALUES (i, true);
> MERGE 3
UPDATE guest SET admitted = false WHERE (SELECT admitted() + 0 * id) > 9;
> UPDATE 3

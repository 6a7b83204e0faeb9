CREATE FUNCTION say() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE INFO '% % % % on % at depth %: % -> %', tg_name, tg_when, tg_level, tg_op, tg_table_name, pg_trigger_depth(), OLD, NEW;
  RETURN coalesce(NEW, OLD);
END $$;
> CREATE FUNCTION

-- UPDATE OF goes by the columns that the statement assigns, and by the generated ones that follow from them.
CREATE TABLE g (id int PRIMARY KEY, a int, b int GENERATED ALWAYS AS (a * 2) STORED, c int);
> CREATE TABLE
INSERT INTO g VALUES (1, 1);
> INSERT 0 1
CREATE TRIGGER after_row AFTER UPDATE OF b ON g FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER whole AFTER UPDATE OF b ON g FOR EACH STATEMENT EXECUTE FUNCTION say();
> CREATE TRIGGER
UPDATE g SET a = 2;
> INFO: after_row AFTER ROW UPDATE on g at depth 1: (1,1,2,) -> (1,2,4,)
> INFO: whole AFTER STATEMENT UPDATE on g at depth 1: <NULL> -> <NULL>
> UPDATE 1
UPDATE g SET c = 2;
> UPDATE 1
UPDATE g SET b = DEFAULT;
> INFO: after_row AFTER ROW UPDATE on g at depth 1: (1,2,4,2) -> (1,2,4,2)
> INFO: whole AFTER STATEMENT UPDATE on g at depth 1: <NULL> -> <NULL>
> UPDATE 1
INSERT INTO g VALUES (1, 3) ON CONFLICT (id) DO UPDATE SET a = excluded.a;
> INFO: after_row AFTER ROW UPDATE on g at depth 1: (1,2,4,2) -> (1,3,6,2)
> INFO: whole AFTER STATEMENT UPDATE on g at depth 1: <NULL> -> <NULL>
> INSERT 0 1
INSERT INTO g VALUES (1, 3) ON CONFLICT (id) DO UPDATE SET c = excluded.a;
> INSERT 0 1
MERGE INTO g USING (SELECT 1 i) s ON id = i WHEN MATCHED THEN UPDATE SET a = 4;
> INFO: after_row AFTER ROW UPDATE on g at depth 1: (1,3,6,3) -> (1,4,8,3)
> INFO: whole AFTER STATEMENT UPDATE on g at depth 1: <NULL> -> <NULL>
> MERGE 1
MERGE INTO g USING (SELECT 1 i) s ON id = i WHEN MATCHED AND a < 0 THEN UPDATE SET a = 5 WHEN MATCHED THEN UPDATE SET c = 5;
> INFO: after_row AFTER ROW UPDATE on g at depth 1: (1,4,8,3) -> (1,4,8,5)
> INFO: whole AFTER STATEMENT UPDATE on g at depth 1: <NULL> -> <NULL>
> MERGE 1
CREATE VIEW gv AS SELECT c AS x, a AS y FROM g;
> CREATE VIEW
UPDATE gv SET x = 6;
> UPDATE 1
UPDATE gv SET y = 6;
> INFO: after_row AFTER ROW UPDATE on g at depth 1: (1,4,8,6) -> (1,6,12,6)
> INFO: whole AFTER STATEMENT UPDATE on g at depth 1: <NULL> -> <NULL>
> UPDATE 1
-- A BEFORE trigger could assign any source. It sees no generated values.
CREATE TRIGGER before_row BEFORE UPDATE OF b ON g FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
UPDATE g SET c = 7;
> INFO: before_row BEFORE ROW UPDATE on g at depth 1: (1,6,12,6) -> (1,6,,7)
> INFO: after_row AFTER ROW UPDATE on g at depth 1: (1,6,12,6) -> (1,6,12,7)
> INFO: whole AFTER STATEMENT UPDATE on g at depth 1: <NULL> -> <NULL>
> UPDATE 1

-- A nested update of other columns does not change what the outer one assigns.
CREATE TABLE t (id int PRIMARY KEY, a int, b int);
> CREATE TABLE
INSERT INTO t VALUES (1, 0, 0), (2, 0, 0), (9, 0, 0);
> INSERT 0 3
CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN IF NEW.id <> 9 THEN UPDATE t SET b = b + 1 WHERE id = 9; END IF; RETURN NEW; END $$;
> CREATE FUNCTION
CREATE TRIGGER bump BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION bump();
> CREATE TRIGGER
CREATE TRIGGER of_a AFTER UPDATE OF a ON t FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
UPDATE t SET a = 1 WHERE id < 9;
> INFO: of_a AFTER ROW UPDATE on t at depth 1: (1,0,0) -> (1,1,0)
> INFO: of_a AFTER ROW UPDATE on t at depth 1: (2,0,0) -> (2,1,0)
> UPDATE 2
DROP TRIGGER bump ON t;
> DROP TRIGGER
-- Nor does another part of the same statement.
WITH one AS (UPDATE t SET b = 5 WHERE id = 1 RETURNING id) UPDATE t SET a = 2 FROM one WHERE t.id = one.id + 1;
> INFO: of_a AFTER ROW UPDATE on t at depth 1: (2,1,0) -> (2,2,0)
> UPDATE 1

-- WHEN is tested as the row changes, and outside the trigger.
CREATE TABLE w (a int);
> CREATE TABLE
CREATE TRIGGER outermost AFTER INSERT ON w FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER outermost_before BEFORE INSERT ON w FOR EACH ROW WHEN (pg_trigger_depth() < 1) EXECUTE FUNCTION say();
> CREATE TRIGGER
INSERT INTO w VALUES (1);
> INFO: outermost_before BEFORE ROW INSERT on w at depth 1: <NULL> -> (1)
> INFO: outermost AFTER ROW INSERT on w at depth 1: <NULL> -> (1)
> INSERT 0 1
DROP TRIGGER outermost ON w;
> DROP TRIGGER
DROP TRIGGER outermost_before ON w;
> DROP TRIGGER
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON w INITIALLY DEFERRED FOR EACH ROW WHEN (current_setting('app.audit', true) = 'on') EXECUTE FUNCTION say();
> CREATE TRIGGER
BEGIN;
> BEGIN
SET LOCAL app.audit = 'on';
> SET
INSERT INTO w VALUES (2);
> INSERT 0 1
SET LOCAL app.audit = 'off';
> SET
INSERT INTO w VALUES (3);
> INSERT 0 1
COMMIT;
> INFO: late AFTER ROW INSERT on w at depth 1: <NULL> -> (2)
> COMMIT
DROP TRIGGER late ON w;
> DROP TRIGGER
CREATE FUNCTION size_of_w() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM w';
> CREATE FUNCTION
CREATE TRIGGER fourth AFTER INSERT ON w FOR EACH ROW WHEN (size_of_w() = 4) EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER never AFTER INSERT ON w FOR EACH STATEMENT WHEN (size_of_w() = 0) EXECUTE FUNCTION say();
> CREATE TRIGGER
INSERT INTO w VALUES (4), (5);
> INFO: fourth AFTER ROW INSERT on w at depth 1: <NULL> -> (4)
> INSERT 0 2

-- Statement triggers fire once for each kind of change, in PostgreSQL's order, even without rows.
CREATE TABLE s (id int PRIMARY KEY, a int);
> CREATE TABLE
CREATE TRIGGER b BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON s EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER a AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON s EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER br BEFORE INSERT OR UPDATE OR DELETE ON s FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER ar AFTER INSERT OR UPDATE OR DELETE ON s FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
DELETE FROM s WHERE false;
> INFO: b BEFORE STATEMENT DELETE on s at depth 1: <NULL> -> <NULL>
> INFO: a AFTER STATEMENT DELETE on s at depth 1: <NULL> -> <NULL>
> DELETE 0
INSERT INTO s VALUES (1, 1), (2, 2);
> INFO: b BEFORE STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on s at depth 1: <NULL> -> (1,1)
> INFO: br BEFORE ROW INSERT on s at depth 1: <NULL> -> (2,2)
> INFO: ar AFTER ROW INSERT on s at depth 1: <NULL> -> (1,1)
> INFO: ar AFTER ROW INSERT on s at depth 1: <NULL> -> (2,2)
> INFO: a AFTER STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INSERT 0 2
INSERT INTO s VALUES (2, 0), (3, 3) ON CONFLICT (id) DO UPDATE SET a = 9;
> INFO: b BEFORE STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INFO: b BEFORE STATEMENT UPDATE on s at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on s at depth 1: <NULL> -> (2,0)
> INFO: br BEFORE ROW UPDATE on s at depth 1: (2,2) -> (2,9)
> INFO: br BEFORE ROW INSERT on s at depth 1: <NULL> -> (3,3)
> INFO: ar AFTER ROW UPDATE on s at depth 1: (2,2) -> (2,9)
> INFO: ar AFTER ROW INSERT on s at depth 1: <NULL> -> (3,3)
> INFO: a AFTER STATEMENT UPDATE on s at depth 1: <NULL> -> <NULL>
> INFO: a AFTER STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INSERT 0 2
INSERT INTO s VALUES (2, 0) ON CONFLICT DO NOTHING;
> INFO: b BEFORE STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on s at depth 1: <NULL> -> (2,0)
> INFO: a AFTER STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INSERT 0 0
MERGE INTO s USING (VALUES (1)) v (i) ON id = i WHEN MATCHED AND a < 0 THEN DELETE WHEN MATCHED THEN UPDATE SET a = 0 WHEN NOT MATCHED THEN INSERT VALUES (i);
> INFO: b BEFORE STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INFO: b BEFORE STATEMENT UPDATE on s at depth 1: <NULL> -> <NULL>
> INFO: b BEFORE STATEMENT DELETE on s at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on s at depth 1: (1,1) -> (1,0)
> INFO: ar AFTER ROW UPDATE on s at depth 1: (1,1) -> (1,0)
> INFO: a AFTER STATEMENT DELETE on s at depth 1: <NULL> -> <NULL>
> INFO: a AFTER STATEMENT UPDATE on s at depth 1: <NULL> -> <NULL>
> INFO: a AFTER STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> MERGE 1
WITH first AS (INSERT INTO s VALUES (4, 4) RETURNING id) INSERT INTO s SELECT id + 1 FROM first;
> INFO: b BEFORE STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on s at depth 1: <NULL> -> (4,4)
> INFO: br BEFORE ROW INSERT on s at depth 1: <NULL> -> (5,)
> INFO: ar AFTER ROW INSERT on s at depth 1: <NULL> -> (4,4)
> INFO: ar AFTER ROW INSERT on s at depth 1: <NULL> -> (5,)
> INFO: a AFTER STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INSERT 0 1
WITH gone AS (DELETE FROM s WHERE id = 5) INSERT INTO s VALUES (6, 6);
> INFO: b BEFORE STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on s at depth 1: <NULL> -> (6,6)
> INFO: b BEFORE STATEMENT DELETE on s at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on s at depth 1: (5,) -> <NULL>
> INFO: ar AFTER ROW INSERT on s at depth 1: <NULL> -> (6,6)
> INFO: a AFTER STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INFO: ar AFTER ROW DELETE on s at depth 1: (5,) -> <NULL>
> INFO: a AFTER STATEMENT DELETE on s at depth 1: <NULL> -> <NULL>
> INSERT 0 1
WITH x AS (INSERT INTO s VALUES (7, 7)), y AS (DELETE FROM s WHERE id = 6) SELECT 1;
> INFO: b BEFORE STATEMENT DELETE on s at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on s at depth 1: (6,6) -> <NULL>
> INFO: b BEFORE STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on s at depth 1: <NULL> -> (7,7)
> INFO: ar AFTER ROW DELETE on s at depth 1: (6,6) -> <NULL>
> INFO: a AFTER STATEMENT DELETE on s at depth 1: <NULL> -> <NULL>
> INFO: ar AFTER ROW INSERT on s at depth 1: <NULL> -> (7,7)
> INFO: a AFTER STATEMENT INSERT on s at depth 1: <NULL> -> <NULL>
> ?column?:int4
> 1
TRUNCATE s;
> INFO: b BEFORE STATEMENT TRUNCATE on s at depth 1: <NULL> -> <NULL>
> INFO: a AFTER STATEMENT TRUNCATE on s at depth 1: <NULL> -> <NULL>
> TRUNCATE TABLE

-- A deferred trigger fires at the commit unless it is dropped, rolled back or made immediate before.
CREATE TABLE d (a int);
> CREATE TABLE
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON d INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
BEGIN;
> BEGIN
INSERT INTO d VALUES (1);
> INSERT 0 1
SAVEPOINT s;
> SAVEPOINT
INSERT INTO d VALUES (2);
> INSERT 0 1
SET CONSTRAINTS late IMMEDIATE;
> INFO: late AFTER ROW INSERT on d at depth 1: <NULL> -> (1)
> INFO: late AFTER ROW INSERT on d at depth 1: <NULL> -> (2)
> SET CONSTRAINTS
ROLLBACK TO s;
> ROLLBACK
INSERT INTO d VALUES (3);
> INSERT 0 1
TRUNCATE d;
> ERROR 55006: cannot TRUNCATE "d" because it has pending trigger events
ROLLBACK TO s;
> ROLLBACK
INSERT INTO d VALUES (4);
> INSERT 0 1
COMMIT;
> INFO: late AFTER ROW INSERT on d at depth 1: <NULL> -> (1)
> INFO: late AFTER ROW INSERT on d at depth 1: <NULL> -> (4)
> COMMIT
BEGIN;
> BEGIN
INSERT INTO d VALUES (5);
> INSERT 0 1
DROP TRIGGER late ON d;
> DROP TRIGGER
COMMIT;
> COMMIT

-- What a deferred trigger defers in turn still waits until that trigger has ended.
CREATE TABLE parent (id int PRIMARY KEY);
> CREATE TABLE
CREATE TABLE child (id int REFERENCES parent INITIALLY DEFERRED);
> CREATE TABLE
CREATE FUNCTION child_first() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO child VALUES (NEW.a); INSERT INTO parent SELECT NEW.a WHERE NEW.a > 0; RETURN NULL; END $$;
> CREATE FUNCTION
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON d INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION child_first();
> CREATE TRIGGER
INSERT INTO d VALUES (6);
> INSERT 0 1
DO $$ BEGIN INSERT INTO d VALUES (-6); END $$;
> ERROR 23503: insert or update on table "child" violates foreign key constraint "child_id_fkey"
TABLE child;
> id:int4
> 6

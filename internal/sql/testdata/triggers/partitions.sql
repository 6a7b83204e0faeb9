CREATE FUNCTION say() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE INFO '% % % % on % at depth %: % -> %', tg_name, tg_when, tg_level, tg_op, tg_table_name, pg_trigger_depth(), OLD, NEW;
  RETURN coalesce(NEW, OLD);
END $$;
> CREATE FUNCTION
CREATE FUNCTION old_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE INFO '% old: %', tg_name, (SELECT array_agg(o::text ORDER BY o::text) FROM o); RETURN NULL; END $$;
> CREATE FUNCTION
CREATE FUNCTION new_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE INFO '% new: %', tg_name, (SELECT array_agg(n::text ORDER BY n::text) FROM n); RETURN NULL; END $$;
> CREATE FUNCTION

-- A row that moves has the BEFORE UPDATE triggers of its partition, and is then deleted and inserted.
CREATE TABLE p (k int, a int) PARTITION BY LIST (k);
> CREATE TABLE
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
> CREATE TABLE
CREATE TABLE rest PARTITION OF p FOR VALUES IN (2, 3) PARTITION BY LIST (k);
> CREATE TABLE
CREATE TABLE p2 (a int, k int);
> CREATE TABLE
ALTER TABLE rest ATTACH PARTITION p2 FOR VALUES IN (2);
> ALTER TABLE
CREATE TABLE p3 PARTITION OF rest FOR VALUES IN (3);
> CREATE TABLE
INSERT INTO p VALUES (1, 10);
> INSERT 0 1
CREATE TRIGGER br BEFORE INSERT OR UPDATE OR DELETE ON p FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER ar AFTER INSERT OR UPDATE OR DELETE ON p FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER of_a AFTER UPDATE OF a ON p FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER whole AFTER INSERT OR UPDATE OR DELETE ON p EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER part AFTER INSERT OR UPDATE OR DELETE ON p2 EXECUTE FUNCTION say();
> CREATE TRIGGER
UPDATE p SET k = 2 RETURNING *;
> INFO: br BEFORE ROW UPDATE on p1 at depth 1: (1,10) -> (2,10)
> INFO: br BEFORE ROW DELETE on p1 at depth 1: (1,10) -> <NULL>
> INFO: br BEFORE ROW INSERT on p2 at depth 1: <NULL> -> (10,2)
> INFO: ar AFTER ROW DELETE on p1 at depth 1: (1,10) -> <NULL>
> INFO: ar AFTER ROW INSERT on p2 at depth 1: <NULL> -> (10,2)
> INFO: whole AFTER STATEMENT UPDATE on p at depth 1: <NULL> -> <NULL>
> k:int4 | a:int4
> 2 | 10
> UPDATE 1
UPDATE p SET a = 11;
> INFO: br BEFORE ROW UPDATE on p2 at depth 1: (10,2) -> (11,2)
> INFO: ar AFTER ROW UPDATE on p2 at depth 1: (10,2) -> (11,2)
> INFO: of_a AFTER ROW UPDATE on p2 at depth 1: (10,2) -> (11,2)
> INFO: whole AFTER STATEMENT UPDATE on p at depth 1: <NULL> -> <NULL>
> UPDATE 1
UPDATE p SET k = k;
> INFO: br BEFORE ROW UPDATE on p2 at depth 1: (11,2) -> (11,2)
> INFO: ar AFTER ROW UPDATE on p2 at depth 1: (11,2) -> (11,2)
> INFO: whole AFTER STATEMENT UPDATE on p at depth 1: <NULL> -> <NULL>
> UPDATE 1
UPDATE rest SET k = 3;
> INFO: br BEFORE ROW UPDATE on p2 at depth 1: (11,2) -> (11,3)
> INFO: br BEFORE ROW DELETE on p2 at depth 1: (11,2) -> <NULL>
> INFO: br BEFORE ROW INSERT on p3 at depth 1: <NULL> -> (3,11)
> INFO: ar AFTER ROW DELETE on p2 at depth 1: (11,2) -> <NULL>
> INFO: ar AFTER ROW INSERT on p3 at depth 1: <NULL> -> (3,11)
> UPDATE 1
UPDATE rest SET k = 1;
> INFO: br BEFORE ROW UPDATE on p3 at depth 1: (3,11) -> (1,11)
> INFO: br BEFORE ROW DELETE on p3 at depth 1: (3,11) -> <NULL>
> ERROR 23514: new row for relation "rest" violates partition constraint
UPDATE p3 SET k = 2;
> INFO: br BEFORE ROW UPDATE on p3 at depth 1: (3,11) -> (2,11)
> ERROR 23514: new row for relation "p3" violates partition constraint
UPDATE p SET k = 4;
> INFO: br BEFORE ROW UPDATE on p3 at depth 1: (3,11) -> (4,11)
> INFO: br BEFORE ROW DELETE on p3 at depth 1: (3,11) -> <NULL>
> ERROR 23514: no partition of relation "p" found for row
MERGE INTO p USING (VALUES (3)) v (i) ON k = i WHEN MATCHED THEN UPDATE SET k = 1;
> INFO: br BEFORE ROW UPDATE on p3 at depth 1: (3,11) -> (1,11)
> INFO: br BEFORE ROW DELETE on p3 at depth 1: (3,11) -> <NULL>
> INFO: br BEFORE ROW INSERT on p1 at depth 1: <NULL> -> (1,11)
> INFO: ar AFTER ROW DELETE on p3 at depth 1: (3,11) -> <NULL>
> INFO: ar AFTER ROW INSERT on p1 at depth 1: <NULL> -> (1,11)
> INFO: whole AFTER STATEMENT UPDATE on p at depth 1: <NULL> -> <NULL>
> MERGE 1
DROP TRIGGER br ON p;
> DROP TRIGGER
DROP TRIGGER ar ON p;
> DROP TRIGGER
DROP TRIGGER of_a ON p;
> DROP TRIGGER
DROP TRIGGER whole ON p;
> DROP TRIGGER

-- What the trigger makes of the row decides where it goes.
CREATE FUNCTION assign() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.k := tg_argv[0]; NEW.a := 99; RETURN NEW; END $$;
> CREATE FUNCTION
CREATE TRIGGER assign BEFORE UPDATE ON p FOR EACH ROW EXECUTE FUNCTION assign(2);
> CREATE TRIGGER
UPDATE p SET a = 0 RETURNING *;
> k:int4 | a:int4
> 2 | 99
> UPDATE 1
UPDATE p SET k = 4;
> UPDATE 1
SELECT tableoid::regclass, * FROM p;
> tableoid:regclass | k:int4 | a:int4
> p2 | 2 | 99
DROP TRIGGER assign ON p;
> DROP TRIGGER
CREATE TRIGGER assign BEFORE INSERT ON p FOR EACH ROW EXECUTE FUNCTION assign(2);
> CREATE TRIGGER
INSERT INTO p VALUES (1, 1);
> ERROR 0A000: moving row to another partition during a BEFORE FOR EACH ROW trigger is not supported
DROP TRIGGER assign ON p;
> DROP TRIGGER
CREATE TRIGGER assign BEFORE INSERT ON p1 FOR EACH ROW EXECUTE FUNCTION assign(2);
> CREATE TRIGGER
INSERT INTO p VALUES (1, 1);
> ERROR 23514: new row for relation "p1" violates partition constraint
DROP TRIGGER assign ON p1;
> DROP TRIGGER

-- A trigger can stop either half of the move.
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER stay BEFORE DELETE ON p2 FOR EACH ROW EXECUTE FUNCTION refuse();
> CREATE TRIGGER
UPDATE p SET k = 1;
> UPDATE 0
TABLE p;
> k:int4 | a:int4
> 2 | 99
DROP TRIGGER stay ON p2;
> DROP TRIGGER
CREATE TRIGGER closed BEFORE INSERT ON p1 FOR EACH ROW EXECUTE FUNCTION refuse();
> CREATE TRIGGER
UPDATE p SET k = 1;
> UPDATE 0
TABLE p;
> k:int4 | a:int4
DROP TRIGGER closed ON p1;
> DROP TRIGGER

-- ON CONFLICT moves no rows.
ALTER TABLE p ADD UNIQUE (k);
> ALTER TABLE
INSERT INTO p VALUES (2, 0);
> INSERT 0 1
INSERT INTO p VALUES (2, 0) ON CONFLICT (k) DO UPDATE SET k = 3;
> ERROR 0A000: invalid ON UPDATE specification
INSERT INTO p VALUES (2, 1) ON CONFLICT (k) DO UPDATE SET a = p.a + excluded.a + 1 RETURNING *;
> k:int4 | a:int4
> 2 | 2
> INSERT 0 1

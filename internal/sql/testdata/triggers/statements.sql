CREATE FUNCTION say() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE INFO '% % % % on % at depth %: % -> %', tg_name, tg_when, tg_level, tg_op, tg_table_name, pg_trigger_depth(), OLD, NEW; RETURN coalesce(NEW, OLD); END $$;
> CREATE FUNCTION
CREATE FUNCTION tables() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE before text; after text; BEGIN IF tg_op <> 'INSERT' THEN SELECT string_agg(o::text, ' ') INTO before FROM o; END IF; IF tg_op <> 'DELETE' THEN SELECT string_agg(n::text, ' ') INTO after FROM n; END IF; RAISE INFO '% on %: % -> %', tg_op, tg_table_name, before, after; RETURN NULL; END $$;
> CREATE FUNCTION
CREATE PROCEDURE watch(t text) LANGUAGE plpgsql AS $$ BEGIN EXECUTE format('CREATE TRIGGER br BEFORE INSERT OR UPDATE OR DELETE ON %1$s FOR EACH ROW EXECUTE FUNCTION say(); CREATE TRIGGER ar AFTER INSERT OR UPDATE OR DELETE ON %1$s FOR EACH ROW EXECUTE FUNCTION say(); CREATE TRIGGER bs BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s EXECUTE FUNCTION say(); CREATE TRIGGER ast AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s EXECUTE FUNCTION say(); CREATE TRIGGER ti AFTER INSERT ON %1$s REFERENCING NEW TABLE n EXECUTE FUNCTION tables(); CREATE TRIGGER tu AFTER UPDATE ON %1$s REFERENCING OLD TABLE o NEW TABLE n EXECUTE FUNCTION tables(); CREATE TRIGGER td AFTER DELETE ON %1$s REFERENCING OLD TABLE o EXECUTE FUNCTION tables()', t); END $$;
> CREATE PROCEDURE
-- Each kind of statement, on a table that has each kind of trigger.
CREATE TABLE t (id int PRIMARY KEY, a int, twice int GENERATED ALWAYS AS (a * 2) STORED);
> CREATE TABLE
CALL watch('t');
> CALL
INSERT INTO t VALUES (1, 1), (2, 2);
> INFO: bs BEFORE STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (1,1,)
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (2,2,)
> INFO: ar AFTER ROW INSERT on t at depth 1: <NULL> -> (1,1,2)
> INFO: ar AFTER ROW INSERT on t at depth 1: <NULL> -> (2,2,4)
> INFO: ast AFTER STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: INSERT on t: <NULL> -> (1,1,2) (2,2,4)
> INSERT 0 2
INSERT INTO t VALUES (2, 5), (3, 3) ON CONFLICT (id) DO UPDATE SET a = excluded.a RETURNING *;
> INFO: bs BEFORE STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: bs BEFORE STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (2,5,)
> INFO: br BEFORE ROW UPDATE on t at depth 1: (2,2,4) -> (2,5,)
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (3,3,)
> INFO: ar AFTER ROW UPDATE on t at depth 1: (2,2,4) -> (2,5,10)
> INFO: ar AFTER ROW INSERT on t at depth 1: <NULL> -> (3,3,6)
> INFO: ast AFTER STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on t: (2,2,4) -> (2,5,10)
> INFO: ast AFTER STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: INSERT on t: <NULL> -> (3,3,6)
> id:int4 | a:int4 | twice:int4
> 2 | 5 | 10
> 3 | 3 | 6
> INSERT 0 2
INSERT INTO t VALUES (2, 6) ON CONFLICT (id) DO UPDATE SET a = excluded.a WHERE false;
> INFO: bs BEFORE STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: bs BEFORE STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (2,6,)
> INFO: ast AFTER STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on t: <NULL> -> <NULL>
> INFO: ast AFTER STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: INSERT on t: <NULL> -> <NULL>
> INSERT 0 0
INSERT INTO t VALUES (2, 6), (4, 4) ON CONFLICT DO NOTHING;
> INFO: bs BEFORE STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (2,6,)
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (4,4,)
> INFO: ar AFTER ROW INSERT on t at depth 1: <NULL> -> (4,4,8)
> INFO: ast AFTER STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: INSERT on t: <NULL> -> (4,4,8)
> INSERT 0 1
MERGE INTO t USING (VALUES (1), (2), (5)) v (id) ON t.id = v.id WHEN MATCHED AND t.id = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET a = 0 WHEN NOT MATCHED THEN INSERT VALUES (v.id, 5);
> INFO: bs BEFORE STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: bs BEFORE STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: bs BEFORE STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on t at depth 1: (1,1,2) -> <NULL>
> INFO: br BEFORE ROW UPDATE on t at depth 1: (2,5,10) -> (2,0,)
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (5,5,)
> INFO: ar AFTER ROW DELETE on t at depth 1: (1,1,2) -> <NULL>
> INFO: ar AFTER ROW UPDATE on t at depth 1: (2,5,10) -> (2,0,0)
> INFO: ar AFTER ROW INSERT on t at depth 1: <NULL> -> (5,5,10)
> INFO: ast AFTER STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: DELETE on t: (1,1,2) -> <NULL>
> INFO: ast AFTER STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on t: (2,5,10) -> (2,0,0)
> INFO: ast AFTER STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: INSERT on t: <NULL> -> (5,5,10)
> MERGE 3
MERGE INTO t USING (VALUES (2)) v (id) ON t.id = v.id WHEN MATCHED THEN DO NOTHING WHEN NOT MATCHED BY SOURCE AND t.id = 5 THEN DELETE;
> INFO: bs BEFORE STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on t at depth 1: (5,5,10) -> <NULL>
> INFO: ar AFTER ROW DELETE on t at depth 1: (5,5,10) -> <NULL>
> INFO: ast AFTER STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: DELETE on t: (5,5,10) -> <NULL>
> MERGE 1
WITH d AS (DELETE FROM t WHERE id = 2 RETURNING *) INSERT INTO t (id, a) SELECT id + 10, a FROM d;
> INFO: bs BEFORE STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: bs BEFORE STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on t at depth 1: (2,0,0) -> <NULL>
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (12,0,)
> INFO: ar AFTER ROW DELETE on t at depth 1: (2,0,0) -> <NULL>
> INFO: ar AFTER ROW INSERT on t at depth 1: <NULL> -> (12,0,0)
> INFO: ast AFTER STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: DELETE on t: (2,0,0) -> <NULL>
> INFO: ast AFTER STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: INSERT on t: <NULL> -> (12,0,0)
> INSERT 0 1
WITH i AS (INSERT INTO t VALUES (6, 6)), j AS (INSERT INTO t VALUES (7, 7)) INSERT INTO t VALUES (8, 8);
> INFO: bs BEFORE STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (8,8,)
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (7,7,)
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (6,6,)
> INFO: ar AFTER ROW INSERT on t at depth 1: <NULL> -> (8,8,16)
> INFO: ar AFTER ROW INSERT on t at depth 1: <NULL> -> (7,7,14)
> INFO: ar AFTER ROW INSERT on t at depth 1: <NULL> -> (6,6,12)
> INFO: ast AFTER STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: INSERT on t: <NULL> -> (8,8,16) (7,7,14) (6,6,12)
> INSERT 0 1
WITH u AS (UPDATE t SET a = 9 WHERE id = 6 RETURNING id), d AS (DELETE FROM t WHERE id = 7) SELECT * FROM u;
> INFO: bs BEFORE STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on t at depth 1: (6,6,12) -> (6,9,)
> INFO: bs BEFORE STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on t at depth 1: (7,7,14) -> <NULL>
> INFO: ar AFTER ROW UPDATE on t at depth 1: (6,6,12) -> (6,9,18)
> INFO: ast AFTER STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on t: (6,6,12) -> (6,9,18)
> INFO: ar AFTER ROW DELETE on t at depth 1: (7,7,14) -> <NULL>
> INFO: ast AFTER STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: DELETE on t: (7,7,14) -> <NULL>
> id:int4
> 6
WITH u AS (UPDATE t SET a = 1 WHERE id = 6 RETURNING id) SELECT * FROM u LIMIT 0;
> INFO: bs BEFORE STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on t at depth 1: (6,9,18) -> (6,1,)
> INFO: ar AFTER ROW UPDATE on t at depth 1: (6,9,18) -> (6,1,2)
> INFO: ast AFTER STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on t: (6,9,18) -> (6,1,2)
> id:int4
UPDATE t SET id = id + 100 WHERE id = 8;
> INFO: bs BEFORE STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on t at depth 1: (8,8,16) -> (108,8,)
> INFO: ar AFTER ROW UPDATE on t at depth 1: (8,8,16) -> (108,8,16)
> INFO: ast AFTER STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on t: (8,8,16) -> (108,8,16)
> UPDATE 1
UPDATE t SET a = 1 WHERE false;
> INFO: bs BEFORE STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: ast AFTER STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on t: <NULL> -> <NULL>
> UPDATE 0
UPDATE t SET a = 2 FROM (VALUES (6), (6)) v (id) WHERE t.id = v.id;
> INFO: bs BEFORE STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on t at depth 1: (6,1,2) -> (6,2,)
> INFO: ar AFTER ROW UPDATE on t at depth 1: (6,1,2) -> (6,2,4)
> INFO: ast AFTER STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on t: (6,1,2) -> (6,2,4)
> UPDATE 1
DO $$ BEGIN EXECUTE 'EXPLAIN ANALYZE DELETE FROM t WHERE id = 6'; END $$;
> INFO: bs BEFORE STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on t at depth 1: (6,2,4) -> <NULL>
> INFO: ar AFTER ROW DELETE on t at depth 1: (6,2,4) -> <NULL>
> INFO: ast AFTER STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: DELETE on t: (6,2,4) -> <NULL>
> DO
-- Actions of foreign keys, and TRUNCATE.
CREATE TABLE c (id int PRIMARY KEY, x int REFERENCES t ON DELETE SET NULL ON UPDATE CASCADE, y int DEFAULT 4 REFERENCES t ON DELETE SET DEFAULT ON UPDATE SET NULL);
> CREATE TABLE
INSERT INTO c VALUES (1, 3, 4), (2, 12, 3);
> INSERT 0 2
CALL watch('c');
> CALL
UPDATE t SET id = 13 WHERE id = 12;
> INFO: bs BEFORE STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on t at depth 1: (12,0,0) -> (13,0,)
> INFO: bs BEFORE STATEMENT UPDATE on c at depth 2: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on c at depth 2: (2,12,3) -> (2,13,3)
> INFO: ar AFTER ROW UPDATE on t at depth 1: (12,0,0) -> (13,0,0)
> INFO: ast AFTER STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on t: (12,0,0) -> (13,0,0)
> INFO: ar AFTER ROW UPDATE on c at depth 1: (2,12,3) -> (2,13,3)
> INFO: ast AFTER STATEMENT UPDATE on c at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on c: (2,12,3) -> (2,13,3)
> UPDATE 1
DELETE FROM t WHERE id = 3;
> INFO: bs BEFORE STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on t at depth 1: (3,3,6) -> <NULL>
> INFO: bs BEFORE STATEMENT UPDATE on c at depth 2: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on c at depth 2: (1,3,4) -> (1,,4)
> INFO: br BEFORE ROW UPDATE on c at depth 2: (2,13,3) -> (2,13,4)
> INFO: ar AFTER ROW DELETE on t at depth 1: (3,3,6) -> <NULL>
> INFO: ast AFTER STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: DELETE on t: (3,3,6) -> <NULL>
> INFO: ar AFTER ROW UPDATE on c at depth 1: (1,3,4) -> (1,,4)
> INFO: ar AFTER ROW UPDATE on c at depth 1: (2,13,3) -> (2,13,4)
> INFO: ast AFTER STATEMENT UPDATE on c at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on c: (1,3,4) (2,13,3) -> (1,,4) (2,13,4)
> DELETE 1
INSERT INTO t VALUES (13, 0) ON CONFLICT (id) DO UPDATE SET id = 14;
> INFO: bs BEFORE STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: bs BEFORE STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (13,0,)
> INFO: br BEFORE ROW UPDATE on t at depth 1: (13,0,0) -> (14,0,)
> INFO: bs BEFORE STATEMENT UPDATE on c at depth 2: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on c at depth 2: (2,13,4) -> (2,14,4)
> INFO: ar AFTER ROW UPDATE on t at depth 1: (13,0,0) -> (14,0,0)
> INFO: ast AFTER STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on t: (13,0,0) -> (14,0,0)
> INFO: ast AFTER STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: INSERT on t: <NULL> -> <NULL>
> INFO: ar AFTER ROW UPDATE on c at depth 1: (2,13,4) -> (2,14,4)
> INFO: ast AFTER STATEMENT UPDATE on c at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on c: (2,13,4) -> (2,14,4)
> INSERT 0 1
MERGE INTO t USING (VALUES (14)) v (id) ON t.id = v.id WHEN MATCHED THEN DELETE;
> INFO: bs BEFORE STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on t at depth 1: (14,0,0) -> <NULL>
> INFO: bs BEFORE STATEMENT UPDATE on c at depth 2: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on c at depth 2: (2,14,4) -> (2,,4)
> INFO: ar AFTER ROW DELETE on t at depth 1: (14,0,0) -> <NULL>
> INFO: ast AFTER STATEMENT DELETE on t at depth 1: <NULL> -> <NULL>
> INFO: DELETE on t: (14,0,0) -> <NULL>
> INFO: ar AFTER ROW UPDATE on c at depth 1: (2,14,4) -> (2,,4)
> INFO: ast AFTER STATEMENT UPDATE on c at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on c: (2,14,4) -> (2,,4)
> MERGE 1
TRUNCATE t CASCADE;
> INFO: bs BEFORE STATEMENT TRUNCATE on t at depth 1: <NULL> -> <NULL>
> INFO: bs BEFORE STATEMENT TRUNCATE on c at depth 1: <NULL> -> <NULL>
> INFO: ast AFTER STATEMENT TRUNCATE on t at depth 1: <NULL> -> <NULL>
> INFO: ast AFTER STATEMENT TRUNCATE on c at depth 1: <NULL> -> <NULL>
> TRUNCATE TABLE
TRUNCATE c, t;
> INFO: bs BEFORE STATEMENT TRUNCATE on c at depth 1: <NULL> -> <NULL>
> INFO: bs BEFORE STATEMENT TRUNCATE on t at depth 1: <NULL> -> <NULL>
> INFO: ast AFTER STATEMENT TRUNCATE on c at depth 1: <NULL> -> <NULL>
> INFO: ast AFTER STATEMENT TRUNCATE on t at depth 1: <NULL> -> <NULL>
> TRUNCATE TABLE
CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE CASCADE);
> CREATE TABLE
INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2), (4, 1);
> INSERT 0 4
CALL watch('tree');
> CALL
DELETE FROM tree WHERE id = 1;
> INFO: bs BEFORE STATEMENT DELETE on tree at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on tree at depth 1: (1,) -> <NULL>
> INFO: br BEFORE ROW DELETE on tree at depth 2: (2,1) -> <NULL>
> INFO: br BEFORE ROW DELETE on tree at depth 2: (4,1) -> <NULL>
> INFO: ar AFTER ROW DELETE on tree at depth 1: (1,) -> <NULL>
> INFO: br BEFORE ROW DELETE on tree at depth 2: (3,2) -> <NULL>
> INFO: ar AFTER ROW DELETE on tree at depth 1: (2,1) -> <NULL>
> INFO: ar AFTER ROW DELETE on tree at depth 1: (4,1) -> <NULL>
> INFO: ar AFTER ROW DELETE on tree at depth 1: (3,2) -> <NULL>
> INFO: ast AFTER STATEMENT DELETE on tree at depth 1: <NULL> -> <NULL>
> INFO: DELETE on tree: (1,) (2,1) (4,1) (3,2) -> <NULL>
> DELETE 1
-- Views.
CREATE VIEW simple AS SELECT id, a FROM t WHERE a > 0 WITH CHECK OPTION;
> CREATE VIEW
CREATE TRIGGER on_view BEFORE INSERT OR UPDATE OR DELETE ON simple EXECUTE FUNCTION say();
> CREATE TRIGGER
INSERT INTO simple VALUES (1, 1);
> INFO: bs BEFORE STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on t at depth 1: <NULL> -> (1,1,)
> INFO: ar AFTER ROW INSERT on t at depth 1: <NULL> -> (1,1,2)
> INFO: ast AFTER STATEMENT INSERT on t at depth 1: <NULL> -> <NULL>
> INFO: INSERT on t: <NULL> -> (1,1,2)
> INSERT 0 1
UPDATE simple SET a = 0;
> INFO: bs BEFORE STATEMENT UPDATE on t at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on t at depth 1: (1,1,2) -> (1,0,)
> ERROR 44000: new row violates check option for view "simple"
CREATE TRIGGER instead INSTEAD OF INSERT OR UPDATE OR DELETE ON simple FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER view_after AFTER INSERT OR UPDATE OF id OR DELETE ON simple EXECUTE FUNCTION say();
> CREATE TRIGGER
INSERT INTO simple VALUES (2, -2) RETURNING *;
> INFO: on_view BEFORE STATEMENT INSERT on simple at depth 1: <NULL> -> <NULL>
> INFO: instead INSTEAD OF ROW INSERT on simple at depth 1: <NULL> -> (2,-2)
> INFO: view_after AFTER STATEMENT INSERT on simple at depth 1: <NULL> -> <NULL>
> id:int4 | a:int4
> 2 | -2
> INSERT 0 1
UPDATE simple SET a = 0 RETURNING *;
> INFO: on_view BEFORE STATEMENT UPDATE on simple at depth 1: <NULL> -> <NULL>
> INFO: instead INSTEAD OF ROW UPDATE on simple at depth 1: (1,1) -> (1,0)
> id:int4 | a:int4
> 1 | 0
> UPDATE 1
DELETE FROM simple RETURNING *;
> INFO: on_view BEFORE STATEMENT DELETE on simple at depth 1: <NULL> -> <NULL>
> INFO: instead INSTEAD OF ROW DELETE on simple at depth 1: (1,1) -> <NULL>
> INFO: view_after AFTER STATEMENT DELETE on simple at depth 1: <NULL> -> <NULL>
> id:int4 | a:int4
> 1 | 1
> DELETE 1
MERGE INTO simple s USING (VALUES (1), (2)) v (id) ON s.id = v.id WHEN MATCHED THEN UPDATE SET id = 7 WHEN NOT MATCHED THEN INSERT VALUES (v.id, 0);
> INFO: on_view BEFORE STATEMENT INSERT on simple at depth 1: <NULL> -> <NULL>
> INFO: on_view BEFORE STATEMENT UPDATE on simple at depth 1: <NULL> -> <NULL>
> INFO: instead INSTEAD OF ROW UPDATE on simple at depth 1: (1,1) -> (7,1)
> INFO: instead INSTEAD OF ROW INSERT on simple at depth 1: <NULL> -> (2,0)
> INFO: view_after AFTER STATEMENT UPDATE on simple at depth 1: <NULL> -> <NULL>
> INFO: view_after AFTER STATEMENT INSERT on simple at depth 1: <NULL> -> <NULL>
> MERGE 2
-- Partitions.
CREATE TABLE p (id int, a int) PARTITION BY LIST (id);
> CREATE TABLE
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
> CREATE TABLE
CREATE TABLE p2 (a int, id int);
> CREATE TABLE
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES IN (2);
> ALTER TABLE
CALL watch('p');
> CALL
CREATE TRIGGER leaf AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON p2 EXECUTE FUNCTION say();
> CREATE TRIGGER
INSERT INTO p VALUES (1, 10), (2, 20);
> INFO: bs BEFORE STATEMENT INSERT on p at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on p1 at depth 1: <NULL> -> (1,10)
> INFO: br BEFORE ROW INSERT on p2 at depth 1: <NULL> -> (20,2)
> INFO: ar AFTER ROW INSERT on p1 at depth 1: <NULL> -> (1,10)
> INFO: ar AFTER ROW INSERT on p2 at depth 1: <NULL> -> (20,2)
> INFO: ast AFTER STATEMENT INSERT on p at depth 1: <NULL> -> <NULL>
> INFO: INSERT on p: <NULL> -> (1,10) (2,20)
> INSERT 0 2
UPDATE p SET id = 2;
> INFO: bs BEFORE STATEMENT UPDATE on p at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on p1 at depth 1: (1,10) -> (2,10)
> INFO: br BEFORE ROW DELETE on p1 at depth 1: (1,10) -> <NULL>
> INFO: br BEFORE ROW INSERT on p2 at depth 1: <NULL> -> (10,2)
> INFO: br BEFORE ROW UPDATE on p2 at depth 1: (20,2) -> (20,2)
> INFO: ar AFTER ROW DELETE on p1 at depth 1: (1,10) -> <NULL>
> INFO: ar AFTER ROW INSERT on p2 at depth 1: <NULL> -> (10,2)
> INFO: ar AFTER ROW UPDATE on p2 at depth 1: (20,2) -> (20,2)
> INFO: ast AFTER STATEMENT UPDATE on p at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on p: (1,10) (2,20) -> (2,10) (2,20)
> UPDATE 2
DELETE FROM p2 WHERE a = 20;
> INFO: br BEFORE ROW DELETE on p2 at depth 1: (20,2) -> <NULL>
> INFO: ar AFTER ROW DELETE on p2 at depth 1: (20,2) -> <NULL>
> INFO: leaf AFTER STATEMENT DELETE on p2 at depth 1: <NULL> -> <NULL>
> DELETE 1
TRUNCATE p;
> INFO: bs BEFORE STATEMENT TRUNCATE on p at depth 1: <NULL> -> <NULL>
> INFO: ast AFTER STATEMENT TRUNCATE on p at depth 1: <NULL> -> <NULL>
> INFO: leaf AFTER STATEMENT TRUNCATE on p2 at depth 1: <NULL> -> <NULL>
> TRUNCATE TABLE
-- A cascade into a partitioned table is a statement on that table.
CREATE TABLE owner (id int PRIMARY KEY);
> CREATE TABLE
INSERT INTO owner VALUES (1), (2), (3);
> INSERT 0 3
ALTER TABLE p ADD FOREIGN KEY (a) REFERENCES owner ON DELETE CASCADE ON UPDATE CASCADE;
> ALTER TABLE
INSERT INTO p VALUES (1, 1), (2, 1), (2, 2);
> INFO: bs BEFORE STATEMENT INSERT on p at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on p1 at depth 1: <NULL> -> (1,1)
> INFO: br BEFORE ROW INSERT on p2 at depth 1: <NULL> -> (1,2)
> INFO: br BEFORE ROW INSERT on p2 at depth 1: <NULL> -> (2,2)
> INFO: ar AFTER ROW INSERT on p1 at depth 1: <NULL> -> (1,1)
> INFO: ar AFTER ROW INSERT on p2 at depth 1: <NULL> -> (1,2)
> INFO: ar AFTER ROW INSERT on p2 at depth 1: <NULL> -> (2,2)
> INFO: ast AFTER STATEMENT INSERT on p at depth 1: <NULL> -> <NULL>
> INFO: INSERT on p: <NULL> -> (1,1) (2,1) (2,2)
> INSERT 0 3
UPDATE owner SET id = 4 WHERE id = 2;
> INFO: bs BEFORE STATEMENT UPDATE on p at depth 2: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on p2 at depth 2: (2,2) -> (4,2)
> INFO: ar AFTER ROW UPDATE on p2 at depth 1: (2,2) -> (4,2)
> INFO: ast AFTER STATEMENT UPDATE on p at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on p: (2,2) -> (2,4)
> UPDATE 1
DELETE FROM owner WHERE id = 1;
> INFO: bs BEFORE STATEMENT DELETE on p at depth 2: <NULL> -> <NULL>
> INFO: br BEFORE ROW DELETE on p1 at depth 2: (1,1) -> <NULL>
> INFO: br BEFORE ROW DELETE on p2 at depth 2: (1,2) -> <NULL>
> INFO: ar AFTER ROW DELETE on p1 at depth 1: (1,1) -> <NULL>
> INFO: ar AFTER ROW DELETE on p2 at depth 1: (1,2) -> <NULL>
> INFO: ast AFTER STATEMENT DELETE on p at depth 1: <NULL> -> <NULL>
> INFO: DELETE on p: (1,1) (2,1) -> <NULL>
> DELETE 1
CREATE TABLE k (id int REFERENCES owner ON UPDATE CASCADE) PARTITION BY LIST (id);
> CREATE TABLE
CREATE TABLE k3 PARTITION OF k FOR VALUES IN (3);
> CREATE TABLE
CREATE TABLE k5 PARTITION OF k FOR VALUES IN (5);
> CREATE TABLE
INSERT INTO k VALUES (3);
> INSERT 0 1
CALL watch('k');
> CALL
UPDATE owner SET id = 5 WHERE id = 3;
> INFO: bs BEFORE STATEMENT UPDATE on p at depth 2: <NULL> -> <NULL>
> INFO: bs BEFORE STATEMENT UPDATE on k at depth 2: <NULL> -> <NULL>
> INFO: br BEFORE ROW UPDATE on k3 at depth 2: (3) -> (5)
> INFO: br BEFORE ROW DELETE on k3 at depth 2: (3) -> <NULL>
> INFO: br BEFORE ROW INSERT on k5 at depth 2: <NULL> -> (5)
> INFO: ast AFTER STATEMENT UPDATE on p at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on p: <NULL> -> <NULL>
> INFO: ar AFTER ROW DELETE on k3 at depth 1: (3) -> <NULL>
> INFO: ar AFTER ROW INSERT on k5 at depth 1: <NULL> -> (5)
> INFO: ast AFTER STATEMENT UPDATE on k at depth 1: <NULL> -> <NULL>
> INFO: UPDATE on k: (3) -> (5)
> UPDATE 1
SELECT tableoid::regclass, id FROM k;
> tableoid:regclass | id:int4
> k5 | 5
CREATE TRIGGER leaf_tables AFTER INSERT ON p2 REFERENCING NEW TABLE n EXECUTE FUNCTION tables();
> CREATE TRIGGER
INSERT INTO p VALUES (2, 5);
> INFO: bs BEFORE STATEMENT INSERT on p at depth 1: <NULL> -> <NULL>
> INFO: br BEFORE ROW INSERT on p2 at depth 1: <NULL> -> (5,2)
> INFO: ar AFTER ROW INSERT on p2 at depth 1: <NULL> -> (5,2)
> INFO: ast AFTER STATEMENT INSERT on p at depth 1: <NULL> -> <NULL>
> INFO: INSERT on p: <NULL> -> (2,5)
> INSERT 0 1
INSERT INTO p2 VALUES (5, 2);
> INFO: br BEFORE ROW INSERT on p2 at depth 1: <NULL> -> (5,2)
> INFO: ar AFTER ROW INSERT on p2 at depth 1: <NULL> -> (5,2)
> INFO: leaf AFTER STATEMENT INSERT on p2 at depth 1: <NULL> -> <NULL>
> INFO: INSERT on p2: <NULL> -> (5,2)
> INSERT 0 1
CREATE TRIGGER each_row AFTER INSERT ON p2 REFERENCING NEW TABLE n FOR EACH ROW EXECUTE FUNCTION tables();
> ERROR 0A000: ROW triggers with transition tables are not supported on partitions
CREATE TRIGGER each_row AFTER INSERT ON p REFERENCING NEW TABLE n FOR EACH ROW EXECUTE FUNCTION tables();
> ERROR 0A000: "p" is a partitioned table
CREATE TABLE p3 (id int, a int);
> CREATE TABLE
CREATE TRIGGER each_row AFTER INSERT ON p3 REFERENCING NEW TABLE n FOR EACH ROW EXECUTE FUNCTION tables();
> CREATE TRIGGER
ALTER TABLE p ATTACH PARTITION p3 FOR VALUES IN (3);
> ERROR 0A000: trigger "each_row" prevents table "p3" from becoming a partition
-- MERGE needs a view's trigger for each of its actions.
CREATE VIEW joined AS SELECT a.id, b.id AS next FROM owner a JOIN owner b ON b.id = a.id + 1;
> CREATE VIEW
CREATE TRIGGER instead INSTEAD OF UPDATE OR DELETE ON joined FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
MERGE INTO joined j USING (VALUES (4), (4), (9)) v (id) ON j.id = v.id WHEN MATCHED THEN UPDATE SET next = 0 RETURNING merge_action(), j.*;
> INFO: instead INSTEAD OF ROW UPDATE on joined at depth 1: (4,5) -> (4,0)
> INFO: instead INSTEAD OF ROW UPDATE on joined at depth 1: (4,5) -> (4,0)
> merge_action:text | id:int4 | next:int4
> UPDATE | 4 | 0
> UPDATE | 4 | 0
> MERGE 2
MERGE INTO joined j USING (VALUES (9)) v (id) ON j.id = v.id WHEN NOT MATCHED BY SOURCE THEN DELETE WHEN NOT MATCHED THEN DO NOTHING;
> INFO: instead INSTEAD OF ROW DELETE on joined at depth 1: (4,5) -> <NULL>
> MERGE 1

CREATE FUNCTION say() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE INFO '% % % % on % at depth %: % -> %', tg_name, tg_when, tg_level, tg_op, tg_table_name, pg_trigger_depth(), OLD, NEW; RETURN coalesce(NEW, OLD); END $$;
> CREATE FUNCTION
-- Constraint triggers fire at the commit, in the order of their events, or when they are made immediate.
CREATE TABLE t (id int PRIMARY KEY, a int);
> CREATE TABLE
CREATE CONSTRAINT TRIGGER late AFTER INSERT OR UPDATE OF a OR DELETE ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE CONSTRAINT TRIGGER soon AFTER INSERT ON t DEFERRABLE FOR EACH ROW WHEN (new.a > 1) EXECUTE FUNCTION say();
> CREATE TRIGGER
BEGIN;
> BEGIN
INSERT INTO t VALUES (1, 1), (2, 2);
> INFO: soon AFTER ROW INSERT on t at depth 1: <NULL> -> (2,2)
> INSERT 0 2
UPDATE t SET a = 3 WHERE id = 1;
> UPDATE 1
UPDATE t SET id = 4 WHERE id = 2;
> UPDATE 1
DELETE FROM t WHERE id = 1;
> DELETE 1
COMMIT;
> INFO: late AFTER ROW INSERT on t at depth 1: <NULL> -> (1,1)
> INFO: late AFTER ROW INSERT on t at depth 1: <NULL> -> (2,2)
> INFO: late AFTER ROW UPDATE on t at depth 1: (1,1) -> (1,3)
> INFO: late AFTER ROW DELETE on t at depth 1: (1,3) -> <NULL>
> COMMIT
BEGIN;
> BEGIN
SET CONSTRAINTS ALL DEFERRED;
> SET CONSTRAINTS
INSERT INTO t VALUES (5, 5);
> INSERT 0 1
SAVEPOINT s;
> SAVEPOINT
INSERT INTO t VALUES (6, 6);
> INSERT 0 1
SET CONSTRAINTS soon IMMEDIATE;
> INFO: soon AFTER ROW INSERT on t at depth 1: <NULL> -> (5,5)
> INFO: soon AFTER ROW INSERT on t at depth 1: <NULL> -> (6,6)
> SET CONSTRAINTS
ROLLBACK TO s;
> ROLLBACK
INSERT INTO t VALUES (7, 7);
> INSERT 0 1
COMMIT;
> INFO: late AFTER ROW INSERT on t at depth 1: <NULL> -> (5,5)
> INFO: soon AFTER ROW INSERT on t at depth 1: <NULL> -> (5,5)
> INFO: late AFTER ROW INSERT on t at depth 1: <NULL> -> (7,7)
> INFO: soon AFTER ROW INSERT on t at depth 1: <NULL> -> (7,7)
> COMMIT
BEGIN;
> BEGIN
INSERT INTO t VALUES (8, 0);
> INSERT 0 1
TRUNCATE t;
> ERROR 55006: cannot TRUNCATE "t" because it has pending trigger events
ROLLBACK;
> ROLLBACK
BEGIN;
> BEGIN
INSERT INTO t VALUES (8, 0);
> INSERT 0 1
ALTER TABLE t ADD b int;
> ERROR 55006: cannot ALTER TABLE "t" because it has pending trigger events
ROLLBACK;
> ROLLBACK
BEGIN;
> BEGIN
INSERT INTO t VALUES (8, 0);
> INSERT 0 1
CREATE INDEX ON t (a);
> ERROR 55006: cannot CREATE INDEX "t" because it has pending trigger events
ROLLBACK;
> ROLLBACK
BEGIN;
> BEGIN
INSERT INTO t VALUES (8, 0);
> INSERT 0 1
DROP TRIGGER late ON t;
> DROP TRIGGER
COMMIT;
> COMMIT
-- One that defers more, and one that runs with the role that made the change.
CREATE TABLE chain (n int);
> CREATE TABLE
GRANT ALL ON chain TO PUBLIC;
> GRANT
CREATE FUNCTION more() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE INFO '% %', new.n, current_user = 'pg_monitor'; IF new.n % 10 < 2 THEN INSERT INTO chain VALUES (new.n + 1); END IF; RETURN NULL; END $$;
> CREATE FUNCTION
CREATE CONSTRAINT TRIGGER more AFTER INSERT ON chain INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION more();
> CREATE TRIGGER
BEGIN;
> BEGIN
SET LOCAL ROLE pg_monitor;
> SET
INSERT INTO chain VALUES (0);
> INSERT 0 1
RESET ROLE;
> RESET
INSERT INTO chain VALUES (10);
> INSERT 0 1
COMMIT;
> INFO: 0 t
> INFO: 10 f
> INFO: 1 t
> INFO: 11 f
> INFO: 2 t
> INFO: 12 f
> COMMIT
BEGIN;
> BEGIN
INSERT INTO chain VALUES (20);
> INSERT 0 1
SET CONSTRAINTS ALL IMMEDIATE;
> INFO: 20 f
> INFO: 21 f
> INFO: 22 f
> SET CONSTRAINTS
COMMIT;
> COMMIT
-- A trigger that makes constraints immediate.
CREATE FUNCTION hurry() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN SET CONSTRAINTS ALL IMMEDIATE; RAISE INFO 'hurried'; RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TRIGGER hurry AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION hurry();
> CREATE TRIGGER
BEGIN;
> BEGIN
INSERT INTO chain VALUES (2);
> INSERT 0 1
SET CONSTRAINTS soon DEFERRED;
> SET CONSTRAINTS
INSERT INTO t VALUES (9, 9), (10, 10);
> INFO: 2 f
> INFO: soon AFTER ROW INSERT on t at depth 2: <NULL> -> (9,9)
> INFO: soon AFTER ROW INSERT on t at depth 2: <NULL> -> (10,10)
> INFO: hurried
> INFO: hurried
> INSERT 0 2
COMMIT;
> COMMIT
DROP TRIGGER hurry ON t;
> DROP TRIGGER
-- Which triggers fire in a replica.
CREATE TABLE r (a int);
> CREATE TABLE
CREATE TRIGGER plain AFTER INSERT ON r EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER always AFTER INSERT ON r EXECUTE FUNCTION say();
> CREATE TRIGGER
CREATE TRIGGER replica AFTER INSERT ON r EXECUTE FUNCTION say();
> CREATE TRIGGER
ALTER TABLE r ENABLE ALWAYS TRIGGER always, ENABLE REPLICA TRIGGER replica;
> ALTER TABLE
INSERT INTO r VALUES (1);
> INFO: always AFTER STATEMENT INSERT on r at depth 1: <NULL> -> <NULL>
> INFO: plain AFTER STATEMENT INSERT on r at depth 1: <NULL> -> <NULL>
> INSERT 0 1
SET session_replication_role = replica;
> SET
INSERT INTO r VALUES (1);
> INFO: always AFTER STATEMENT INSERT on r at depth 1: <NULL> -> <NULL>
> INFO: replica AFTER STATEMENT INSERT on r at depth 1: <NULL> -> <NULL>
> INSERT 0 1
RESET session_replication_role;
> RESET
-- Transition tables in dynamic SQL, and not in the functions that a trigger calls.
CREATE FUNCTION counts() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE c int; r record; BEGIN EXECUTE 'SELECT count(*) FROM added WHERE a > $1' INTO c USING 1; RAISE INFO '%', c; FOR r IN EXECUTE 'SELECT * FROM added' LOOP RAISE INFO '%', r; END LOOP; CREATE TEMP TABLE saved AS SELECT * FROM added; RETURN NULL; END $$;
> CREATE FUNCTION
CREATE TABLE d (a int);
> CREATE TABLE
CREATE TRIGGER counts AFTER INSERT ON d REFERENCING NEW TABLE added EXECUTE FUNCTION counts();
> CREATE TRIGGER
INSERT INTO d VALUES (1), (2), (3);
> INFO: 2
> INFO: (1)
> INFO: (2)
> INFO: (3)
> INSERT 0 3
SELECT count(*) FROM saved;
> count:int8
> 3
-- A BEFORE trigger's row.
CREATE TABLE shape (a int NOT NULL, b varchar(2));
> CREATE TABLE
CREATE FUNCTION returns_what() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN CASE new.a WHEN 1 THEN RETURN ROW(1); WHEN 2 THEN RETURN 5; WHEN 3 THEN new.b := 'long'; WHEN 4 THEN new.a := NULL; WHEN 5 THEN RETURN old; WHEN 7 THEN RETURN ROW(8, 'x'::varchar(2)); END CASE; RETURN new; END $$;
> CREATE FUNCTION
CREATE TRIGGER what BEFORE INSERT ON shape FOR EACH ROW EXECUTE FUNCTION returns_what();
> CREATE TRIGGER
INSERT INTO shape VALUES (1);
> ERROR 42804: returned row structure does not match the structure of the triggering table
INSERT INTO shape VALUES (2);
> ERROR 42804: cannot return non-composite value from function returning composite type
INSERT INTO shape VALUES (3);
> ERROR 22001: value too long for type character varying(2)
INSERT INTO shape VALUES (4);
> ERROR 23502: null value in column "a" of relation "shape" violates not-null constraint
INSERT INTO shape VALUES (5);
> INSERT 0 0
INSERT INTO shape VALUES (7) RETURNING *;
> a:int4 | b:varchar
> 8 | x
> INSERT 0 1
CREATE TRIGGER same BEFORE UPDATE ON shape FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
> CREATE TRIGGER
UPDATE shape SET a = a;
> UPDATE 0
UPDATE shape SET a = a + 1;
> UPDATE 1
